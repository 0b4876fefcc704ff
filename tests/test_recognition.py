from dataclasses import replace

import cv2
import numpy as np
import pytest
from conftest import PEOPLE, VISITORS, right_name, side_by_side
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFilter

import mien
from mien._core.geometry.boxes import iou
from mien.media.photo import Photo
from mien.methods.registry import ready_method

S06, S12, STRANGER = (VISITORS / f"{name}.png" for name in ("s06-6", "s12-5", "stranger-s34-1"))


@pytest.fixture
def gallery(enrolled, method):
    with mien.Gallery(enrolled(method)) as opened:
        yield opened


def names(faces):
    return [face.name for face in faces]


def test_visitors_are_named_and_strangers_are_not(gallery):
    reports = list(gallery.identify_all(VISITORS))
    assert len(reports) == 20
    for report in reports:
        assert names(report.faces) == [right_name(report.file)], report.file
        scores = [candidate.score for candidate in report.faces[0].candidates]
        assert len(scores) == 5
        assert scores == sorted(scores, reverse=True)


def test_a_photo_scores_alike_alone_and_in_a_batch(gallery):
    batch = [list(report.faces) for report in gallery.identify_all([S06, S12] * 4)]
    assert batch == [gallery.identify(S06), gallery.identify(S12)] * 4


def test_a_group_is_named_from_left_to_right(gallery):
    assert names(gallery.identify(side_by_side(S12, STRANGER, S06))) == ["s12", None, "s06"]


def test_only_a_doubtful_second_face_loses_the_name(gallery):
    photo = side_by_side(S06, PEOPLE / "s06/2.png")
    faces = gallery.identify(photo)
    assert names(faces) == ["s06", "s06"]
    gallery.set_threshold(min(face.score for face in faces) - 0.16, 0.01, trials=1)
    other, closest = sorted(gallery.identify(photo), key=lambda face: face.score)
    assert (closest.name, other.name) == ("s06", None)
    assert other.reason == "another face is closer to s06"


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda face: face.resize((17, 21)), "too small"),
        (lambda face: face.filter(ImageFilter.GaussianBlur(6)), "too blurred"),
        (lambda face: face.point(lambda value: value // 80), "too dark"),
        (lambda face: Image.new("L", face.size, 128), "too blurred"),
    ],
)
def test_a_face_that_cannot_be_judged_has_a_reason_and_no_name(gallery, spoil, reason):
    (face,) = gallery.identify(spoil(Image.open(S06)), cropped=True)
    assert (face.name, face.reason) == (None, reason)


def test_a_dim_photo_is_still_named(gallery):
    assert names(gallery.identify(side_by_side(S06).point(lambda value: value // 7))) == ["s06"]


def test_false_alarms_move_the_threshold(gallery):
    lax, usual, strict = (gallery.identify(S06, false_alarms=s)[0] for s in (0.2, 0.01, 1e-6))
    assert lax.threshold < usual.threshold < strict.threshold
    everyone = (face for report in gallery.identify_all(PEOPLE) for face in report.faces)
    assert gallery.threshold() <= min(face.threshold for face in everyone)


@pytest.mark.parametrize("cropped", [False, True])
def test_one_photo_of_one_person_is_enough(method, cropped):
    with mien.Gallery(method=method) as gallery:
        gallery.enroll("Ada", PEOPLE / "s12/4.png", cropped=cropped)
        reports = gallery.identify_all(VISITORS, cropped=cropped)
        assert [report.file for report in reports if report.faces[0].name] == [str(S12)]


def test_verify_is_symmetric_and_tells_people_apart(method):
    same = mien.verify(S12, PEOPLE / "s12/4.png", method=method)
    assert same.same
    assert same.score == mien.verify(PEOPLE / "s12/4.png", S12, method=method).score
    assert not mien.verify(S12, STRANGER, method=method).same


def test_verify_names_the_photo_that_has_no_face(method):
    with pytest.raises(mien.FaceError, match="second photo: no face"):
        mien.verify(S06, Image.new("L", (99, 99)), method=method)


def test_a_face_that_fills_a_24_megapixel_photo_is_found(gallery):
    assert names(gallery.identify(Image.open(S06).resize((4440, 5400)))) == ["s06"]


def test_small_faces_beside_a_large_one_are_found(models):
    photo = Image.new("L", (1600, 1200), 90)
    photo.paste(Image.open(S06).resize((552, 672)), (100, 100))
    photo.paste(Image.open(S12).resize((46, 56)), (1200, 500))
    assert len(mien.locate(photo, method="neural")) == 2


def test_neural_agrees_with_opencv(models, shared):
    """Also the check on real faces that reduced precision changes nothing."""
    detector = cv2.FaceDetectorYN.create(next(models.glob("face_det*")), "", (250, 250), 0.8)
    embedder = cv2.FaceRecognizerSF.create(models / "sface-twin.onnx", "")
    method, cosines, offsets = ready_method("neural"), [], []
    for path in sorted(shared.glob("data/lfw/A*/*.jpg"))[:30]:
        bgr, photo = cv2.imread(path), Photo(path)
        faces = method.faces(photo)
        theirs = detector.detect(bgr)[1][0]
        box = np.r_[theirs[:2], theirs[:2] + theirs[2:4]]
        shared_area = iou(box, np.array([face.box for face in faces]))
        ours = faces[shared_area.argmax()]
        assert shared_area.max() > 0.85
        offsets.append(np.abs(ours.points.ravel() - theirs[4:14]).max())
        ours = replace(ours, points=theirs[4:14].reshape(5, 2).astype(float))
        vector = embedder.feature(embedder.alignCrop(bgr, theirs))[0]
        cosines.append(
            method.embedder.embed(photo, ours).embedding @ vector / np.linalg.norm(vector)
        )
    assert np.median(offsets) < 2  # Those of a doubtful face are found again, and differ more.
    assert np.median(cosines) > 0.995
    assert min(cosines) > 0.9  # A dim face is brightened first, which OpenCV does not do.


def test_drawing_leaves_the_photo_alone(gallery):
    photo = side_by_side(S06, STRANGER).convert("RGB")
    before = photo.tobytes()
    picture = mien.draw(photo, gallery.identify(photo))
    assert picture.size == photo.size
    assert picture.tobytes() != before == photo.tobytes()
    pixels = np.array(photo)
    assert mien.draw(pixels, gallery.identify(pixels)).tobytes() == picture.tobytes()
    assert pixels.tobytes() == before


@given(st.lists(st.integers(-50, 90), min_size=6, max_size=6), st.integers(1, 40))
def test_marks_may_overhang_any_picture(numbers, side):
    box, eyes = tuple(numbers[:4]), (tuple(numbers[4:]),) * 2
    faces = [mien.Face(box, eyes, "A long name"), mien.Location(box, eyes)]
    picture = mien.draw(np.zeros((side, 2 * side, 3), np.uint8), faces)
    assert picture.size == (2 * side, side)
    assert picture.getbbox()  # The name is moved into view.


def test_a_crowd_is_named_as_its_faces_are_one_by_one(models, monkeypatch):
    photos = sorted(PEOPLE.glob("*/*.png"))
    rows = [np.asarray(side_by_side(*photos[start::5])) for start in range(5)]
    with mien.Gallery(method="neural") as gallery:
        gallery.enroll_folder(PEOPLE)
        together = gallery.identify(np.vstack(rows))
        monkeypatch.setattr("mien._core.threads._CROWD", 999)
        assert together == gallery.identify(np.vstack(rows))
    assert len(together) == 40
    assert len({face.name for face in together} - {None}) == 10

"""Faces that are turned, small, covered or no faces at all, with both embedders."""

import io
import itertools
from collections import Counter

import numpy as np
import pytest
from conftest import VISITORS
from PIL import Image, ImageDraw, ImageFilter

import mien
from mien.archive import Archive

NAMES = [f"P{number:02}" for number in range(1, 16)]


@pytest.fixture(params=["models", "second_models"])
def either_models(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def sitter(shared):
    def photo(name, series=2, pose="+0+0"):
        pattern = f"data/pointing04/Person{name[1:]}/person{name[1:]}{series}??{pose}.jpg"
        return Image.open(next(shared.glob(pattern))).convert("RGB")

    return photo


@pytest.fixture
def studio(either_models, sitter):
    with mien.Gallery(method="neural") as gallery:
        for name in NAMES:
            gallery.enroll(name, [sitter(name, 1, pose) for pose in ("+0+0", "+0+15", "+0-15")])
        yield gallery


@pytest.fixture(scope="module")
def press(shared):
    """Three photos each of 60 people."""
    fourths = sorted(shared.glob("data/lfw/*/*_0004.jpg"))
    people = [sorted(fourth.parent.glob("*.jpg"))[:3] for fourth in fourths[:60]]
    return [[Image.open(path).convert("RGB") for path in paths] for paths in people]


def names(faces):
    return [face.name for face in faces]


def groups(folder, photos):
    """The group of each face, by photo."""
    for number, photo in enumerate(photos):
        photo.save(folder / f"{number:02}.png")
    with mien.Gallery(method="neural") as gallery:
        return [[face.group for face in report.faces] for report in Archive(gallery).scan(folder)]


def upside_down(photo):
    return photo.rotate(180)


def sunglasses(photo):
    pen = ImageDraw.Draw(photo := photo.copy())
    for x in (104, 146):
        pen.ellipse((x - 18, 102, x + 18, 126), "#181818")
    return photo


def covered(photo):
    ImageDraw.Draw(photo := sunglasses(photo)).rounded_rectangle((84, 125, 166, 190), 20, "#aac8e1")
    return photo


def test_a_turned_face_is_named_and_boxed_in_the_photos_own_frame(studio, sitter):
    for name, degrees in itertools.product(NAMES, (45, -45, 90, 180, 270)):
        (upright,) = mien.locate(photo := sitter(name))
        mark = Image.new("L", photo.size)
        ImageDraw.Draw(mark).ellipse(upright.box, 255)
        (face,) = studio.identify(photo.rotate(degrees, expand=True, fillcolor="grey"))
        assert face.name == name, degrees
        assert face.box == pytest.approx(mark.rotate(degrees, expand=True).getbbox(), abs=25)


def test_every_face_of_a_group_photo_that_lies_sideways_is_named(studio, sitter):
    row = np.hstack([sitter(name) for name in NAMES[:6]])
    assert sorted(names(studio.identify(np.rot90(row)))) == NAMES[:6]


def test_small_faces_beside_a_large_one_are_named_at_24_megapixels(studio, sitter):
    canvas = Image.new("RGB", (6000, 4000), "#96a0aa")
    canvas.paste(sitter("P10").resize((1536, 1152)))
    for place, name in enumerate(NAMES[:3]):
        canvas.paste(sitter(name).resize((112, 84), Image.LANCZOS), (4100 + 600 * place, 3400))
    canvas.save(file := io.BytesIO(), "JPEG", quality=92)
    assert names(studio.identify(file.getvalue())) == ["P10", *NAMES[:3]]


def test_every_plain_view_in_a_collage_is_named(models, sitter):
    with mien.Gallery(method="neural") as gallery:
        gallery.enroll("Ada", [sitter("P01", 1, pose) for pose in ("+0+0", "+0+15", "+0-15")])
        collage = np.hstack([sitter("P01", 2, pose) for pose in ("+0+0", "+0+15", "+15+0")])
        assert names(gallery.identify(collage)) == ["Ada"] * 3


@pytest.mark.parametrize("spoil", [upside_down, sunglasses, covered])
@pytest.mark.parametrize(
    ("embedder", "people"), [("models", 1), ("models", 5), ("models", 20), ("second_models", 5)]
)
def test_strangers_are_not_named_for_sharing_a_flaw(request, embedder, press, spoil, people):
    request.getfixturevalue(embedder)
    with mien.Gallery(method="neural") as gallery:
        for number, photos in enumerate(press[:people]):
            gallery.enroll(str(number), map(spoil, photos))
        reports = gallery.identify_all([spoil(photo) for photos in press[20:] for photo in photos])
        assert sum(any(names(report.faces)) for report in reports) <= 1


@pytest.mark.parametrize("spoil", [upside_down, covered])
def test_verify_does_not_match_two_people_by_their_flaw(either_models, press, spoil):
    same = 0
    for first, second in itertools.pairwise(photos[0] for photos in press[:30]):
        try:
            same += mien.verify(spoil(first), spoil(second), method="neural").same
        except mien.FaceError as error:
            assert "too unclear" in str(error) or "no face" in str(error)
    assert same <= 1  # Two of these people are alike, and score right at the threshold.


def test_a_sharp_look_alike_is_unknown(models, shared):
    alike, others = ("237", "601"), ("000", "004", "008", "012")
    muct = {name: sorted(shared.glob(f"data/muct/{name}/*.jpg")) for name in (*alike, *others)}
    for known, stranger in (alike, alike[::-1]):
        with mien.Gallery(method="neural") as gallery:
            for name in (known, *others):
                gallery.enroll(name, muct[name][:3])
            own, theirs = ([gallery.identify(p)[0] for p in muct[n]] for n in (known, stranger))
            assert {*names(own)} == {known}
            assert {*names(theirs)} == {None}
            assert max(face.score for face in theirs) > gallery.threshold()


def test_quality_falls_as_a_face_is_spoilt(enrolled, method):
    photo = Image.open(VISITORS / "s06-6.png")
    with mien.Gallery(enrolled(method)) as gallery:
        blurred = (photo.filter(ImageFilter.GaussianBlur(radius)) for radius in (0, 2, 8))
        sharp, soft, lost = (gallery.identify(each, cropped=True)[0] for each in blurred)
    assert 1 >= sharp.quality > soft.quality > 0.25 > lost.quality >= 0


def test_event_photos_make_no_large_group(either_models, shared):
    with mien.Gallery(method="neural") as gallery:
        reports = Archive(gallery).scan(shared / "data/wider_val/images")
    sizes = Counter(face.group for report in reports for face in report.faces)
    assert sizes.pop(None) > 1000
    assert max(sizes.values()) <= 8


def test_upside_down_people_are_not_grouped_together(either_models, sitter, tmp_path):
    assert groups(tmp_path, (upside_down(sitter(name)) for name in NAMES)) == [[None]] * 15


def test_a_tiny_archive_keeps_two_people_apart(either_models, sitter, tmp_path):
    a, b, c, d = groups(tmp_path, (sitter(n, s) for n in ("P02", "P09") for s in (1, 2)))
    assert a == b != c == d != [None] != a


def test_copies_of_an_ornament_are_no_group(either_models, shared, tmp_path):
    ornament = Image.open(shared / "data/dlib_faces/2008_004176.jpg").crop((362, 30, 418, 98))
    canvas = Image.new("RGB", (900, 300), "#bebec3")
    for place in range(5):
        canvas.paste(ornament.resize((90 + 11 * place, 109 + 13 * place)), (20 + 170 * place, 60))
    assert not any(groups(tmp_path, [canvas])[0])


@pytest.mark.parametrize("enlarge", [1, 4])
def test_a_forgotten_face_is_painted_out_of_a_neighbours_crop(models, tmp_path, enlarge):
    """Ada is tinted red, so that her pixels can be counted."""
    ada, bob = (Image.open(VISITORS / f"{n}-5.png").convert("RGB") for n in ("s06", "s12"))
    ada = Image.fromarray((np.asarray(ada) * (1, 0.8, 0.7)).astype(np.uint8))
    pair = Image.fromarray(np.hstack([np.asarray(ada)[:, :80], np.asarray(bob)[:, 8:]]))
    pair.resize((pair.width * enlarge, pair.height * enlarge)).save(tmp_path / "pair.png")

    def red_pixels(jpeg):
        red, _, blue = np.asarray(Image.open(io.BytesIO(jpeg)), int).T
        return (red - blue > 25).sum()

    with mien.Gallery(method="neural") as gallery:
        ((left, right),) = (report.faces for report in Archive(gallery).scan(tmp_path))
        gallery.move_faces([left.id], "Ada")
        gallery.move_faces([right.id], "Bob")
        before = red_pixels(gallery.face_picture(right.id))
        gallery.forget("Ada")
        assert red_pixels(gallery.face_picture(right.id)) < before / 4
        gallery.rebuild()
        assert names(gallery.identify(VISITORS / "s12-5.png")) == ["Bob"]

import csv

import cv2
import numpy as np
import pytest
from conftest import PEOPLE
from hypothesis import given
from hypothesis import strategies as st

from mien.detect.cascade import Cascade
from mien.detect.pupils import TYPICAL_EYES, find_pupils, iris_sides, separability, valleys
from mien.media.photo import Photo

generators = st.integers(0, 2**32).map(np.random.default_rng)


@given(generators)
def test_valleys_and_separability_stay_in_range(rng):
    image = rng.uniform(0, 16, (40, 40)).astype(np.float32)
    assert valleys(image).min() >= 0
    assert np.allclose(separability(image, 4), separability(2 * image + 3, 4), atol=1e-3)


def test_a_dark_disc_separates_fully_and_a_bright_one_not_at_all():
    outside = (np.hypot(*np.mgrid[-20:21, -20:21]) > 4).astype(np.float32) * 10
    assert separability(outside, 4)[20, 20] == pytest.approx(1, abs=1e-3)
    assert separability(10 - outside, 4)[20, 20] == 0


@given(generators)
def test_two_dark_discs_are_found_to_within_a_pixel(rng):
    box = np.array([30.0, 20, 158, 148])
    eyes = (box[:2] + TYPICAL_EYES * 128 + rng.uniform(-4, 4, (2, 2))).round()
    image = np.full((170, 200), 200, np.uint8)
    for x, y in eyes.astype(int).tolist():
        cv2.circle(image, (x, y), 4, 30, -1)
    assert np.abs(find_pupils(Photo(image), box) - eyes).max() <= 1


def test_a_featureless_box_has_no_pupils():
    assert find_pupils(Photo(np.zeros((99, 99), np.uint8)), np.array([0, 0, 90.0, 90])) is None


def test_noise_and_a_single_disc_have_no_pupils():
    box = np.array([0, 0, 128.0, 128])
    noise = np.random.default_rng(0).integers(0, 256, (128, 128), np.uint8)
    one_eye = cv2.circle(np.full((128, 128), 200, np.uint8), (40, 50), 4, 30, -1)
    assert find_pupils(Photo(noise), box) is None
    assert find_pupils(Photo(one_eye), box) is None


def test_the_iris_edges_answer_a_disc_and_not_a_lid():
    y, x = np.mgrid[-20:21, -20:21]
    sides = iris_sides((np.hypot(x, y) > 4.4).astype(np.float32))
    assert sides[20, 20] > 0.4
    assert sides[20].argmax() == 20
    assert np.allclose(iris_sides((y > 0).astype(np.float32)), 0, atol=1e-6)


def test_the_mirror_image_has_the_mirrored_pupils():
    photo = Photo(PEOPLE / "s05/1.png")
    (face,) = Cascade().detect(photo)
    last = photo.size[0] - 1
    box = face.box.copy()
    box[::2] = last - face.box[2::-2]
    mirrored = find_pupils(Photo(photo.scaled(1)[:, ::-1].copy()), box)
    assert face.eyes_found
    assert np.allclose((last, 0) + (-1, 1) * mirrored[::-1], face.eyes, atol=0.5)


def test_a_face_with_a_hidden_eye_is_kept_and_marked():
    pixels = Photo(PEOPLE / "s05/1.png").scaled(1).copy()
    (face,) = Cascade().detect(Photo(pixels))
    x, y = face.eyes[0].round().astype(int)
    pixels[y - 9 : y + 7, x - 12 : x + 12] = 70
    (hidden,) = Cascade().detect(Photo(pixels))
    assert not hidden.eyes_found
    assert np.array_equal(hidden.eyes, hidden.typical_eyes)


def test_closed_eyes_give_the_lids_or_nothing(shared):
    for path in sorted(shared.glob("data/yale/*.sleepy")):
        (face,) = Cascade().detect(Photo(path))
        assert np.abs(face.eyes - face.typical_eyes).max() < 0.1 * face.size


def test_marked_pupils_are_found(shared):
    with (shared / "data/muct/muct76-opencv.csv").open() as file:
        marked = {row[0]: row[2:] for row in csv.reader(file)}
    errors = []
    for folder in sorted(shared.glob("data/muct/*/"))[1::2]:
        path = min(folder.glob("*a-*.jpg"))
        truth = np.array(
            sorted(np.array(marked[path.stem], float).reshape(-1, 2)[[31, 36]].tolist())
        )
        face = max(Cascade().detect(Photo(path)), key=lambda face: face.size)
        errors.append(np.hypot(*(face.eyes - truth).T).max() / np.hypot(*(truth[1] - truth[0])))
    assert np.mean(np.array(errors) <= 0.05) >= 0.85

"""The detector makes no closer pass for mere texture, and yet finds small and turned faces."""

import numpy as np
import pytest
from conftest import VISITORS
from PIL import Image

import mien
from mien.detect.refinement import Refiner
from mien.detect.yunet_network import YuNetNetwork


def scene(size, place, height=130):
    photo = Image.new("RGB", size, (90, 110, 80))
    face = Image.open(VISITORS / "s06-6.png").resize((height * 92 // 112, height))
    photo.paste(face, [round(s * (a - b)) for s, a, b in zip(place, size, face.size, strict=True)])
    return np.asarray(photo)


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize("place", [(0.02, 0.02), (0.5, 0.98)])
@pytest.mark.parametrize("size", [(800, 600), (360, 640)])
def test_a_small_face_is_found_in_every_turn_wherever_it_lies(models, size, place, turns):
    photo = np.rot90(scene(size, place), -turns).copy()
    (face,) = mien.locate(photo, method="neural")
    x1, y1, x2, y2 = face.box
    assert tuple(photo[(y1 + y2) // 2, (x1 + x2) // 2]) != (90, 110, 80)


@pytest.mark.parametrize(("crop_score", "is_closer"), [(0.1, False), (0.5, True)])
def test_a_weak_hint_earns_a_closer_pass_only_if_its_crop_bears_it_out(
    models, monkeypatch, crop_score, is_closer
):
    shapes, hint = [], np.array([[0.2, 50, 50, 65, 68, *[55] * 10]])

    def network(_, pixels):
        shapes.append(pixels.shape[:2])
        return hint if len(shapes) == 1 else hint[:0]

    monkeypatch.setattr(YuNetNetwork, "__call__", network)
    monkeypatch.setattr(Refiner, "score", lambda *_: crop_score)
    assert not mien.locate(np.full((600, 800, 3), (90, 110, 80), np.uint8), method="neural")
    assert ((600, 800) in shapes) == is_closer


@pytest.mark.parametrize("height", [44, 50, 56])
def test_a_grey_face_too_small_for_the_first_pass_is_found(models, height):
    green = scene((800, 600), (0.3, 0.6), height)[..., 1]
    assert len(mien.locate(green, method="neural")) == 1

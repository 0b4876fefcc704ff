"""Files that earlier versions wrote keep working. Never write these fixtures again.

All come from `examples/`. The model's seven points are the cascade's pupils and a nose and a mouth
at fixed places below them, and it keeps one mode of identity and one of light. The cascade's
backgrounds were synthetic.
"""

import shutil

import numpy as np
import pytest
from conftest import ROOT, VISITORS

import mien
from mien import aam
from mien.archive import GroupedFace, write_sidecar
from mien.media.photo import Photo

FIXTURES = ROOT / "tests/fixtures"
MODEL, CASCADE, SIDECAR = (
    FIXTURES / name for name in ("aam-format-1.npz", "cascade.xml", "s12-5.png.xmp")
)
PHOTO, ROUGH_EYES = VISITORS / "s06-5.png", [(28, 52), (62, 52)]


def named(name, box=(8, 22, 84, 98)):
    return GroupedFace(box, ((0, 0), (0, 0)), 1, 1, name, True, None)


def test_a_model_of_format_1_fits_as_it_did():
    model = aam.AAM.load(MODEL)
    fit = model.fit(PHOTO, ROUGH_EYES)
    xs = 23.45, 56.52, 40.16, 32.81, 51.06, 41.81, 42.06
    ys = 58.55, 58.26, 78.25, 92.80, 92.06, 89.38, 95.47
    assert fit.points == pytest.approx(np.column_stack([xs, ys]), abs=0.1)
    assert (fit.converged, fit.likeness) == (True, pytest.approx(0.877, abs=0.005))
    face = aam.Portrait(model, Photo(PHOTO).scaled(1), fit.points)
    assert face.angles == pytest.approx([-2.24, -0.41], abs=0.2)
    assert face.relit().pixels.mean() == pytest.approx(144.2, abs=0.3)


def test_a_model_of_format_1_opens_whole(tmp_path):
    aam.AAM.load(MODEL).save(tmp_path / "again.npz")
    with np.load(MODEL) as old, np.load(tmp_path / "again.npz") as new:
        assert old["model.parts"] == 1
        assert [name for name in old if not np.array_equal(old[name], new[name])] == []


def test_a_trained_cascade_finds_what_it_did(tmp_path):
    recipe = tmp_path / "mine.toml"
    recipe.write_text(f"detector = '{CASCADE}'\n[[stage]]\nuse = 'Eigenfaces'")
    (face,) = mien.locate(VISITORS / "s12-5.png", method=str(recipe))
    assert face.box == pytest.approx((0, 17, 92, 108), abs=2)


def test_the_regions_of_a_sidecar_are_still_known_as_ours(tmp_path):
    photo = shutil.copy(VISITORS / "s12-5.png", tmp_path)
    shutil.copy(SIDECAR, tmp_path)
    assert write_sidecar(photo, [named("s12")]) is None
    text = write_sidecar(photo, [named("Ada")]).read_text()
    assert text == SIDECAR.read_text().replace(">s12<", ">Ada<")

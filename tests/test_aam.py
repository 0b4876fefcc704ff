"""The appearance model's mathematics, and its landmark files."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.aam import Marked, read_marked
from mien.aam.checks import checked_shapes
from mien.aam.mesh import Frame, morph
from mien.aam.shapes import ShapeModel, aligned_to, as_points, completed, procrustes_mean
from mien.errors import DataError

generators = st.integers(0, 2**32).map(np.random.default_rng)
CSV = "name,tag,x00,y00,x01,y01,x02,y02\na,0,10,20,30,40.5,0,0\n"


def noise(random, *shape):
    return random.normal(size=shape) + 1j * random.normal(size=shape)


def family(random, count=12):
    return noise(random, 15) + 0.05 * noise(random, count, 15)


@given(generators)
def test_procrustes_ignores_similarities(random):
    shapes = family(random)
    moved = shapes * noise(random, 12, 1) + noise(random, 12, 1)
    mean = procrustes_mean(shapes)
    assert abs(np.vdot(mean, procrustes_mean(moved))) == pytest.approx(1)
    assert np.allclose(aligned_to(mean, moved), aligned_to(mean, shapes))


@given(generators)
def test_a_full_shape_model_is_orthonormal_and_gives_its_shapes_back(random):
    shapes = family(random, 8)
    model = ShapeModel.learn(procrustes_mean(shapes), shapes, 1)
    assert np.allclose(model.project(model.basis), np.eye(len(model.basis)), atol=1e-6)
    assert np.allclose(model.plausible(shapes), shapes, atol=1e-4)


@given(generators)
def test_a_hidden_point_follows_the_mode_that_the_others_show(random):
    shapes = noise(random, 15) + np.linspace(-0.3, 0.3, 30)[:, None] * noise(random, 15)
    hidden = shapes.copy()
    hidden[1, 4] = np.nan
    assert np.abs(completed(hidden) - shapes).max() < 0.03


@given(generators)
def test_the_warp_of_an_affine_copy_is_that_affine_map(random):
    frame = Frame.around(0.5 * noise(random, 15), 12, 0.3)
    a, b = 8 + noise(random, 2) * (1, 0.3) - (0, 8)

    def affine(places):
        return a * places + b * places.conj() + 50 + 50j

    ramps = np.dstack(np.indices((100, 100))[::-1]).astype(np.float32)
    shape = affine(frame.mean)
    assert np.allclose(frame.weights.sum(axis=0), 1, atol=1e-4)
    assert np.allclose(
        frame.warp([ramps], shape[None])[0], as_points(affine(frame.places)), 0, 0.05
    )
    moves = 0.1 * noise(random, 15)
    assert np.allclose(frame.compose(shape, moves), affine(frame.mean + moves))


def test_morph_carries_each_point_to_its_target():
    ramp = np.indices((30, 40))[1].astype(np.float32)
    corners = np.array([0, 39, 29j, 39 + 29j])
    result = morph(ramp, np.append(corners, 10 + 10j), np.append(corners, 25 + 12j), (40, 30))
    assert result[12, 25] == pytest.approx(10)
    assert np.allclose(result[0], ramp[0], atol=0.05)


@pytest.fixture
def folder(tmp_path):
    from PIL import Image

    Image.new("L", (100, 50)).save(tmp_path / "a.png")
    return tmp_path


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.pts", "version: 1\nn_points:  3\n{\n11 21\n31 41.5\n-1 -1\n}"),
        ("A.PTS", "\ufeffversion: 1\r\nn_points: 3\r\n{\r\n11\t21\r\n\r\n31 41.5\r\n0 0\r\n}\r\n"),
        ("a.asf", "# points\n3\n0 0 .1 .4 0 0 1\n0 0 .3 .81 1 0 2\n0 0 0 0 2 1 2\n# host\na.png"),
        ("all.csv", CSV),
        ("all.csv", "Landmarks\n\n" + CSV.replace(",", ";") + ";;\n"),
    ],
)
def test_every_format_gives_the_same_points(folder, name, text):
    (folder / name).write_bytes(text.encode())
    (face,) = read_marked(folder)
    assert np.allclose(face.points, [(10, 20), (30, 40.5), (np.nan, np.nan)], equal_nan=True)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.pts", b"n_points: 3\n{\n1 2\n}", r"a\.pts: 3 points are announced"),
        ("a.pts", b"", r"a\.pts: expected"),
        ("a.asf", "3".encode("utf-16"), r"a\.asf is not UTF-8"),
        ("all.csv", CSV.replace("30", "x").encode(), r"all\.csv: line 2"),
        ("b.pts", b"n_points: 1\n{\n1 2\n}", "no photo with landmarks"),
    ],
)
def test_a_bad_landmark_file_is_named(folder, name, data, message):
    (folder / name).write_bytes(data)
    with pytest.raises(DataError, match=message):
        read_marked(folder)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda shape: shape[:-1], "has 14 points; the others have 15"),
        (np.conj, "is mirrored"),
        (np.real, "is collapsed"),
        (np.ones_like, "is collapsed"),
        (lambda shape: shape * np.nan, "has fewer than 3 visible"),
    ],
)
def test_a_bad_shape_is_named(spoil, message):
    shapes = list(50 * family(np.random.default_rng(0)))
    shapes[0] = spoil(shapes[0])
    with pytest.raises(DataError, match=f"face0 {message}"):
        checked_shapes([Marked(f"face{n}", as_points(shape)) for n, shape in enumerate(shapes)])

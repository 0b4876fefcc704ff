"""The settings that take the trained normalisers into deep shadow, and the warp to one shape."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from PIL import Image
from scipy.ndimage import gaussian_filter
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from mien import aam, light
from mien.classify import NearestNeighbour
from mien.errors import UsageError

IMAGES = np.random.default_rng(0).uniform(0.2, 0.8, (6, 28, 24))
LEVEL = 1 / 255
sides = st.tuples(st.integers(1, 12), st.integers(1, 12))
quick = settings(max_examples=20, derandomize=True, deadline=None)


@quick
@given(sides, sides)
def test_windows_ignore_grey_maps_commute_with_mirroring_and_blend_to_one(shape, grid):
    images = np.random.default_rng(0).random((3, *shape))
    method = light.HistogramFitting(grid=grid).fit(images)
    fitted = method.transform(images)
    assert_allclose(method.transform(images**3), fitted)
    mirrored = light.HistogramFitting(grid=grid).fit_transform(images[..., ::-1])
    assert_allclose(mirrored, fitted[..., ::-1])
    assert_allclose(method.fit(np.full_like(images, 0.3)).transform(images), 0.3)


def test_one_window_gives_each_pixel_the_reference_grey_of_its_rank():
    fitted = light.HistogramFitting(grid=(1, 1)).fit(IMAGES[:1]).transform(IMAGES[1:2] ** 2)
    expected = np.sort(IMAGES[0], None)[IMAGES[1].ravel().argsort().argsort()]
    assert_allclose(fitted.ravel(), expected, atol=0.01)


def test_windows_lift_a_shadow_from_above_and_halves_do_not():
    shaded = IMAGES * np.repeat([0.2, 1], 14)[:, None]
    halves, windows = (
        np.abs(light.HistogramFitting(grid=grid).fit(IMAGES).transform(shaded) - IMAGES).mean()
        for grid in (None, (7, 3))
    )
    assert windows < halves / 3


def test_the_ratio_of_powers_matches_a_direct_version():
    powers = (IMAGES + LEVEL) ** 0.1
    reference, own = (
        gaussian_filter(images, 3, axes=(-2, -1)) + LEVEL for images in (powers.mean(0), powers)
    )
    found = light.RatioImage(rounds=0, gamma=0.1).fit_transform(IMAGES)
    assert_allclose(found, powers * reference / own)


def test_only_the_gain_model_inverts_a_deep_shadow():
    shadow = np.geomspace(0.02, 1, 24)
    lit = (IMAGES + LEVEL) * shadow - LEVEL
    labels = {"y": np.tile(range(4), 2), "lights": np.repeat(["even", "side"], 4)}
    gain, line = (
        light.XieLam(frontal="even", model=model).fit(np.vstack([IMAGES[:4], lit[:4]]), **labels)
        for model in ("gain", "line")
    )
    assert_allclose(gain.transform(lit[4:]), IMAGES[4:])
    assert np.abs(line.transform(lit[4:]) - IMAGES[4:]).max() > 0.2


@pytest.mark.parametrize(
    "method",
    [light.RatioImage(gamma=0), light.HistogramFitting(grid=(0, 2)), light.XieLam(model="log")],
    ids=repr,
)
def test_a_wrong_setting_is_refused(method):
    with pytest.raises(UsageError, match=r"gamma|grid|model"):
        method.fit(IMAGES, np.arange(6) // 2)


def test_the_settings_recognise_most_of_yale_b_in_its_hardest_light(shared):
    people = sorted((shared / "data/yaleb").glob("*/"))[1::2]

    def stack(pattern):
        files = [file for person in people for file in person.glob(pattern)]
        return np.array([Image.open(f) for f in files]), [f.parent.name for f in files]

    gallery, probes = stack("*A+00[05]E*[01]0.*"), stack("*A?110E+15.*")
    for plain, mended in (
        (light.HistogramFitting(), light.HistogramFitting(grid=(15, 12))),
        (light.RatioImage(), light.RatioImage(gamma=0.1)),
    ):
        before, after = (
            make_pipeline(stage, NearestNeighbour()).fit(*gallery).score(*probes)
            for stage in (plain, mended)
        )
        assert after > max(before + 0.1, 0.7)


SQUARE = np.array([(14, 12), (34, 12), (34, 28), (14, 28)], float)
Y, X = np.indices((40, 48))


def test_faces_are_warped_to_the_mean_shape_and_back():
    moves = np.array([(3, -2), (-3, 2)])
    faces = np.array([np.sin((X - x) / 7) * np.cos((Y - y) / 9) for x, y in moves])
    points = SQUARE + moves[:, None]
    common = aam.CommonShape.learn(FunctionTransformer(), faces, points)
    assert_allclose(common.mean, SQUARE)
    free = common.transform(faces, points, warp_back=False)
    expected = np.sin(X / 7) * np.cos(Y / 9)
    assert np.abs(free - expected)[:, 12:29, 14:35].max() < 0.01
    assert np.abs(common.transform(faces, points) - faces).mean() < 0.005


def test_a_shadow_that_follows_the_shape_is_removed_only_with_the_warp():
    moves = np.array([-4, -2, 0, 2, 4])
    points = SQUARE + np.outer(moves, (1, 0))[:, None]
    even = np.full((5, 40, 48), 0.6)
    lit = even * (0.6 + 0.4 * np.tanh((X - 24 - moves[:, None, None]) / 2))
    faces = np.vstack([even, lit])
    labels = {"y": np.tile(range(5), 2), "lights": np.repeat(["even", "side"], 5)}
    method = light.XieLam(frontal="even", model="gain")
    common = aam.CommonShape.learn(method, faces, np.vstack([points, points]), **labels)
    warped, plain = common.transform(lit, points), method.fit(faces, **labels).transform(lit)
    assert np.abs(warped - even)[:, 12:29].max() < 0.01
    assert np.abs(plain - even)[:, 12:29].max() > 0.2


@pytest.mark.parametrize("points", [SQUARE, [SQUARE[:3]], [SQUARE * np.nan], [SQUARE] * 2])
def test_points_that_do_not_suit_the_faces_are_refused(points):
    common = aam.CommonShape.learn(light.HistogramFitting(), [X / 48], [SQUARE])
    with pytest.raises(UsageError, match="points"):
        common.transform([X / 48], points)

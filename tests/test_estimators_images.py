"""Feature extractors and light normalisers against their invariants and direct versions."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import pdist

from mien import features, light
from mien._core.linalg import resized


def textures(count=6, shape=(28, 22), seed=0):
    return np.random.default_rng(seed).uniform(0.2, 0.8, (count, *shape))


IMAGES = textures()
FLAT = np.full((1, 28, 22), 0.3)
SIDE_LIGHT = np.linspace(0.2, 1, 22)
shapes = st.tuples(st.integers(1, 20), st.integers(1, 20))


def test_wavelet_band_is_eight_times_the_block_means():
    images = textures(shape=(96, 48))
    means = images.reshape(6, 6, 16, 6, 8).mean(axis=(2, 4))
    assert_allclose(features.WaveletBand().transform(images), 8 * means.reshape(6, 36))


def test_resizing_matches_opencv():
    expected = cv2.resize(IMAGES[0], (9, 12), interpolation=cv2.INTER_AREA)
    assert_allclose(resized(IMAGES, (12, 9))[0], expected, atol=1e-6)


def test_dct_block_matches_opencv_and_keeps_distances():
    assert_allclose(features.DCTBlock().transform(IMAGES)[0], cv2.dct(IMAGES[0])[:5, :5].ravel())
    assert_allclose(pdist(features.DCTBlock(28).transform(IMAGES)), pdist(IMAGES.reshape(6, -1)))


def test_lbp_matches_a_loop_over_pixels():
    def changes(bits):
        return sum(bits[place] != bits[place - 1] for place in range(8))

    uniform = [code for code in range(256) if changes(f"{code:08b}") <= 2]
    ring = [(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)]
    image, counts = np.pad(IMAGES[1], 1, "edge"), np.zeros((4, 2, 59))
    for y, x in np.ndindex(28, 22):
        around = [image[y + 1 + down, x + 1 + across] for down, across in ring]
        code = sum(2**bit for bit, value in enumerate(around) if value >= IMAGES[1, y, x])
        counts[y // 7, x // 11, uniform.index(code) if code in uniform else 58] += 1
    found = features.LBPHistograms(grid=(4, 2), radius=1).transform(IMAGES)
    assert_allclose(found[1] ** 2, counts.ravel() / 77)


@pytest.mark.parametrize(
    ("method", "change", "tolerance"),
    [
        (features.LBPHistograms(), np.sqrt, 0),
        (features.Gabor(), lambda images: images / 2 + 0.2, 1e-3),
        (light.BlockEqualisation(), np.sqrt, 0),
        (light.HistogramFitting().fit(IMAGES), np.sqrt, 0),
        (light.TanTriggs(), lambda images: images / 3, 1e-8),
        (light.Gradientfaces(), lambda images: images / 2 + 0.2, 1e-8),
        (light.WeberFace(epsilon=1e-9), lambda images: images / 3, 1e-8),
        (light.RatioImage().fit(IMAGES), lambda images: images / 2, 0.01),
    ],
)
def test_ignores_its_kind_of_light(method, change, tolerance):
    assert_allclose(method.transform(change(IMAGES)), method.transform(IMAGES), atol=tolerance)
    assert method.transform(IMAGES).std() > 0.05


@pytest.mark.parametrize(
    "method",
    [
        light.TanTriggs(),
        light.Gradientfaces(),
        light.Gradientfaces(output="vector"),
        light.WeberFace(),
    ],
)
def test_filters_give_zero_for_a_flat_image(method):
    assert not method.transform(FLAT).any()


@given(shapes)
def test_block_equalisation_weighs_every_pixel_fully(shape):
    method = light.BlockEqualisation()
    assert_allclose(method.transform(np.ones((1, *shape))), 0.5)
    result = method.transform(textures(2, shape))
    assert result.shape == (2, *shape) and result.min() >= 0 and result.max() <= 1


def test_block_equalisation_blends_the_ranks_in_four_blocks():
    image, expected = IMAGES[0], 0
    for top, down in ((4, 3 / 8), (8, 5 / 8)):
        for left, across in ((8, 7 / 8), (12, 1 / 8)):
            rank = (image[top : top + 8, left : left + 8] < image[10, 12]).sum()
            expected += down * across * (rank + 0.5) / 64
    assert light.BlockEqualisation(8).transform(IMAGES)[0, 10, 12] == pytest.approx(expected)


def test_tan_triggs_and_weber_face_follow_their_formulas():
    band = gaussian_filter(IMAGES[0] ** 0.2, 1) - gaussian_filter(IMAGES[0] ** 0.2, 2)
    band /= np.mean(abs(band) ** 0.1) ** 10
    band /= np.mean(np.minimum(10, abs(band)) ** 0.1) ** 10
    assert_allclose(light.TanTriggs().transform(IMAGES)[0], 10 * np.tanh(band / 10))
    smooth = gaussian_filter(IMAGES[0] * 255, 1)
    contrast = np.sum((smooth[5, 7] - smooth[4:7, 6:9]) / (smooth[5, 7] + 0.01))
    assert light.WeberFace().transform(IMAGES)[0, 5, 7] == pytest.approx(np.arctan(2 * contrast))


def test_gradientfaces_find_a_ramps_direction():
    down, across = np.mgrid[:28, :22] / 100
    ramp = (np.sin(2) * down + np.cos(2) * across)[None]
    assert light.Gradientfaces().transform(ramp)[0, 14, 11] == pytest.approx(2)
    vectors = light.Gradientfaces(output="vector").transform(ramp)
    assert_allclose(vectors[0, [14, 42], 11], [np.cos(2), np.sin(2)])


@given(shapes)
def test_histogram_fitting_commutes_with_mirroring(shape):
    images = textures(3, shape)
    method = light.HistogramFitting().fit(images)
    assert_allclose(method.transform(images[..., ::-1]), method.transform(images)[..., ::-1])


def test_histogram_fitting_leaves_a_fitting_face_and_lifts_a_dark_side():
    face = np.concatenate([IMAGES[:1], IMAGES[:1, :, ::-1]], axis=2)
    method = light.HistogramFitting().fit(face)
    assert_allclose(method.transform(face), face, atol=0.01)
    lifted = method.transform(face * np.repeat([0.2, 1], 22))
    assert_allclose(lifted[..., :11], face[..., :11], atol=0.01)


def test_ratio_image_keeps_the_mean_and_removes_shading():
    method = light.RatioImage().fit(IMAGES)
    mean = IMAGES.mean(axis=0, keepdims=True)
    assert_allclose(method.transform(mean), mean)
    shaded = IMAGES * SIDE_LIGHT
    assert abs(method.transform(shaded) - IMAGES).mean() < abs(shaded - IMAGES).mean() / 8


def under_three_lights(faces):
    lit = [faces * SIDE_LIGHT + 0.05, faces, faces * SIDE_LIGHT[::-1] + 0.02]
    return np.concatenate(lit), np.tile(np.arange(len(faces)), 3)


@pytest.mark.parametrize("labelled", [True, False])
def test_xie_lam_inverts_its_model_for_unseen_people(labelled):
    images, people = under_three_lights(textures(12))
    lights = np.repeat(["right", "even", "left"], 12) if labelled else None
    method = light.XieLam(n_lights=3, ridge=0).fit(images, people, lights=lights)
    frontal = method.lights_ == method.frontal_
    assert_array_equal([method.gains_[frontal] - 1, method.offsets_[frontal]], 0)
    unseen = textures(4, seed=1)
    restored = method.transform(under_three_lights(unseen)[0])
    assert_allclose(restored, np.tile(unseen, (3, 1, 1)), atol=1e-8)

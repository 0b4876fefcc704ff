import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, ndimage, signal

from mien._core.geometry.warp import similarity, transform, warp
from mien._core.linalg import class_means, principal_axes, unit
from mien.detect.detection import non_maximum_suppression
from mien.features import gabor
from mien.subspace.regional import RegionalDiscriminant

generators = st.integers(0, 2**32).map(np.random.default_rng)


@given(generators)
def test_similarity_is_the_least_squares_solution(rng):
    points, targets = rng.normal(0, 50, (2, 5, 2))
    rows = [row for x, y in points for row in ((x, -y, 1, 0), (y, x, 0, 1))]
    a, b, dx, dy = np.linalg.lstsq(rows, targets.ravel())[0]
    assert np.allclose(similarity(points, targets), [[a, -b, dx], [b, a, dy]])


def test_coinciding_points_cannot_be_aligned():
    with pytest.raises(ValueError, match="coincide"):
        similarity(np.ones((2, 2)), np.eye(2))


@given(st.floats(0.15, 2), st.floats(-3, 3), st.sampled_from([1, 0.5]))
def test_a_spot_lands_where_the_matrix_sends_it(scale, angle, pixels_scale):
    spot = np.array([[130.0, 90.0]])
    y, x = np.mgrid[:200, :300]
    image = (255 * np.exp(-((x - 130) ** 2 + (y - 90) ** 2) / 72)).round().astype(np.uint8)
    step = scale * np.array([np.cos(angle), np.sin(angle)])
    matrix = similarity(np.vstack([spot, (131, 90)]), np.add((40, 50), [(0, 0), step]))
    copy = cv2.resize(image, None, fx=pixels_scale, fy=pixels_scale, interpolation=cv2.INTER_AREA)
    found = ndimage.center_of_mass(warp(copy, matrix, (80, 100), pixels_scale))[::-1]
    assert np.allclose(found, transform(spot, matrix)[0], atol=0.1)


@given(generators, st.integers(1, 12), st.integers(1, 12))
def test_principal_axes_match_the_svd(rng, count, width):
    rows = rng.normal(size=(count, width))
    axes, values = principal_axes(rows)
    _, singular, right = np.linalg.svd(rows, full_matrices=False)
    assert np.allclose(values, singular**2)
    assert np.allclose(np.abs(axes @ right.T), np.eye(len(values)), atol=1e-6)


@given(generators)
def test_class_means(rng):
    labels = rng.permutation(np.r_[0:4, rng.integers(0, 4, 9)])
    rows = rng.normal(size=(13, 3))
    assert np.allclose(class_means(rows, labels), [rows[labels == k].mean(0) for k in range(4)])


def test_a_zero_vector_stays_zero():
    assert unit(np.array([[0.0, 0], [3, 4]])).tolist() == [[0, 0], [0.6, 0.8]]


def test_one_box_is_kept_for_each_face():
    boxes = np.array([(0, 0, 100, 100), (5, 5, 105, 105), (20, 20, 40, 40), (90, 0, 190, 100)])
    assert non_maximum_suppression(boxes, np.array([0.7, 0.9, 0.6, 0.8])) == [1, 3]


def test_gabor_magnitudes_match_a_direct_convolution():
    image = np.random.default_rng(0).normal(size=(70, 60))
    wavelength, angle = gabor.WAVELENGTHS[1], 2 * np.pi / gabor.DIRECTIONS
    y, x = np.mgrid[-14:15, -14:15]
    envelope = np.exp(-(x**2 + y**2) / (2 * (0.6 * wavelength) ** 2))
    wave = np.exp(2j * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / wavelength)
    kernel = envelope * (wave - np.average(wave, weights=envelope)) / envelope.sum()
    direct = np.abs(signal.convolve2d(image, kernel, "valid"))
    assert np.allclose(gabor.gabor_magnitudes(image)[1, 2, 14:-14, 14:-14], direct, atol=1e-3)


@given(generators, st.floats(0.2, 5), st.floats(-3, 3))
def test_the_gabor_grid_ignores_gain_and_offset(rng, gain, offset):
    image = rng.normal(size=(24, 16))
    assert np.allclose(gabor.gabor_grid(gain * image + offset), gabor.gabor_grid(image), atol=1e-3)


def test_mirrored_features_are_those_of_the_mirror_image():
    image = np.random.default_rng(0).normal(size=(40, 32))
    expected = gabor.gabor_grid(image[:, ::-1])
    assert np.allclose(gabor.mirrored(gabor.gabor_grid(image)), expected, atol=0.01)


def test_a_flat_image_has_finite_features():
    assert np.isfinite(gabor.gabor_grid(np.ones((16, 16)))).all()


def test_one_region_is_whitening_by_the_shrunk_within_person_scatter():
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(5), 3)
    vectors, probes = rng.normal(size=(15, 32)), rng.normal(size=(4, 32))
    matcher = RegionalDiscriminant(grid=(4, 4), shift=0)
    fitted = matcher.fit(vectors, labels)

    means = class_means(vectors, labels)
    scatter = (vectors - means[labels]).T @ (vectors - means[labels])
    shrunk = np.eye(32) + matcher.damping * scatter / (np.trace(scatter) / 10)
    whiten = np.linalg.inv(linalg.sqrtm(shrunk))
    ours, theirs = (unit((rows - fitted["centre"].ravel()) @ whiten) for rows in (probes, means))
    blurred = matcher._blurred(fitted["centre"]) - fitted["centre"]
    bland = unit(blurred.ravel() @ whiten)
    shared = np.outer((ours @ bland).clip(0), (theirs @ bland).clip(0))
    assert shared.any() and not shared.all()
    assert np.allclose(matcher.scores(fitted, probes), ours @ theirs.T - 5 * shared, atol=1e-5)


@pytest.mark.parametrize("vectors", [np.zeros((1, 128)), np.ones((3, 128)), np.eye(2, 128)])
def test_the_discriminant_copes_with_flat_and_duplicate_faces(vectors):
    matcher = RegionalDiscriminant(grid=(8, 8))
    fitted = matcher.fit(vectors, np.arange(len(vectors)))
    assert np.isfinite(matcher.scores(fitted, vectors)).all()

"""The goal-directed search for eye edges."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from mien import edges
from mien.errors import UsageError

EYES = np.array([(30, 40), (70, 40)])
ANGLES = np.linspace(0, 2 * np.pi, 12, endpoint=False)
OUTLINES = EYES[:, None] + np.column_stack([9 * np.cos(ANGLES), 4 * np.sin(ANGLES)])


def face(eyes=EYES, noise=0.02, seed=0):
    """Two eyes, with brows and nostrils that could pass for them."""
    image = np.full((110, 100), 0.7)
    for x, y in np.asarray(eyes).tolist():
        cv2.ellipse(image, (x, y), (9, 4), 0, 0, 360, 0.2, -1)
        cv2.ellipse(image, (x, y - 14), (11, 2), 0, 0, 360, 0.4, -1)
        cv2.ellipse(image, (x // 3 + 33, y + 32), (4, 3), 0, 0, 360, 0.2, -1)
    return image + np.random.default_rng(seed).normal(0, noise, image.shape)


def tuned(noise):
    return edges.tune_to_eyes([face(noise=noise, seed=n) for n in range(2)], [OUTLINES] * 2)


@pytest.fixture(scope="module")
def search():
    return tuned(0.02)


def test_a_lying_edge_is_a_lid_and_an_upright_one_a_side():
    step = np.repeat([0.0, 1.0], 10)[:, None] * np.ones(14)
    lids, sides = edges.eye_edges(step)
    assert_array_equal(lids.sum(axis=0), 1)
    assert not sides.any()
    assert_array_equal(edges.eye_edges(step.T), [sides.T, lids.T])


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.floats(0, 3))
def test_the_f_measure_matches_all_pairs_of_pixels(seed, tolerance):
    found, marked = np.random.default_rng(seed).random((2, 14, 17)) < 0.1
    near = cdist(np.argwhere(found), np.argwhere(marked)) <= tolerance
    precision, recall = near.any(axis=1).mean(), near.any(axis=0).mean()
    expected = 2 * precision * recall / (precision + recall) if near.any() else 0
    assert edges.edge_f_measure(found, marked, tolerance) == pytest.approx(expected)


def test_noise_calls_for_a_wider_filter(search):
    noisy = tuned(0.3)
    assert noisy.lam > search.lam
    assert search.f_measure > max(0.9, noisy.f_measure)


@pytest.mark.parametrize("eyes", [EYES, [(25, 46), (68, 37)], [(36, 33), (72, 39)]])
def test_the_eyes_are_found_whatever_the_gain(search, eyes):
    for image in (face(eyes, seed=9), 40 * face(eyes, seed=9) + 7):
        centres = [(hull.min(axis=0) + hull.max(axis=0)) / 2 for hull in search.find(image)]
        assert_allclose(centres, eyes, atol=1.5)


@pytest.mark.parametrize("image", [np.ones((110, 100)), np.ones((1, 1)), face(EYES[:1], 0)[:60]])
def test_no_pair_is_none(search, image):
    assert search.find(image) is None


@pytest.mark.parametrize(
    "outlines", [OUTLINES, [OUTLINES] * 2, [OUTLINES + 90], [OUTLINES * np.nan], [OUTLINES * 0]]
)
def test_wrong_outlines_are_refused(outlines):
    with pytest.raises(UsageError):
        edges.tune_to_eyes([face()], outlines)

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, ndimage

from mien import UsageError, edges

generators = st.integers(0, 2**32).map(np.random.default_rng)
lams, taus = st.floats(0.1, 40), st.floats(0, 1)
Y, X = np.mgrid[:64, :80]
DISC = (np.hypot(X - 40, Y - 30) < 18).astype(float)
SQUARE = np.array([(20, 20), (40, 20), (40, 40), (20, 40)])


@pytest.mark.parametrize("lam, tau", [(4, 0), (16, 0.1), (8, 0.5), (4, 0.5), (4, 1)])
def test_the_filters_sample_the_inverse_transform_of_their_response(lam, tau):
    def response(w):
        return 1 / (1 + lam * (1 - tau) * w**2 + lam * tau * w**4)

    x = np.arange(1, 7)
    r = [integrate.quad(response, 0, np.inf, weight="cos", wvar=k)[0] for k in x]
    g = [-integrate.quad(lambda w: w * response(w), 0, np.inf, weight="sin", wvar=k)[0] for k in x]
    centre = integrate.quad(response, 0, np.inf)[0]
    ours_r, ours_g = edges.smoothing_filter(lam, tau), edges.edge_filter(lam, tau)
    middle = len(ours_r) // 2
    assert np.allclose(ours_r[middle + x] / ours_r[middle], np.divide(r, centre), atol=1e-5)
    assert np.allclose(ours_g[middle + x] / ours_g[middle + 1], np.divide(g, g[0]), atol=1e-5)


@given(lams, taus)
def test_r_is_even_and_g_is_odd_and_measures_slope(lam, tau):
    r, g = edges.smoothing_filter(lam, tau), edges.edge_filter(lam, tau)
    assert np.allclose(r, r[::-1]) and r.sum() == pytest.approx(1)
    assert np.allclose(g, -g[::-1])
    y, x = np.mgrid[:131, :141]
    assert np.allclose(edges.gradient(2 * x - 3 * y, lam, tau)[:, 65, 70], (2, -3))


@pytest.mark.parametrize("tau, nudge", [(0.5, 1e-9), (0.5, -1e-9), (0.5, 1e-13), (0, 1e-12)])
def test_the_filters_vary_continuously_between_their_cases(tau, nudge):
    assert np.allclose(
        edges.gradient(DISC, 8, tau), edges.gradient(DISC, 8, tau + nudge), atol=1e-4
    )


def test_steering():
    slopes = edges.gradient(Y > 30)
    angles = np.arange(8) * np.pi / 8
    responses = edges.steer(slopes, angles)
    assert np.allclose(responses[0], 0)
    assert responses[:, 30, 40].argmax() == 4
    assert np.allclose(edges.steer(slopes, angles + np.pi), -responses)


def test_a_step_gives_one_thin_line():
    found = edges.edge_map(X > 30)
    assert found[:, 30].all() and found.sum() == len(X)


@given(generators)
def test_linking_is_propagation_from_the_strong_pixels(rng):
    ridges = rng.random((12, 17))
    expected = ndimage.binary_propagation(ridges >= 0.95, np.ones((3, 3)), ridges > 0.6)
    assert np.array_equal(edges.link(ridges, 0.6, 0.95), expected)


@given(generators)
def test_contours_hold_each_pixel_once_and_in_order(rng):
    mask = rng.random((9, 14)) < 0.4
    contours = edges.trace(mask)
    assert sorted(p for c in contours for p in c.points.tolist()) == np.argwhere(mask.T).tolist()
    assert all(np.abs(np.diff(c.points, axis=0)).max(initial=1) == 1 for c in contours)


def test_a_disc_gives_one_closed_contour_and_a_step_an_open_one():
    (ring,), (line,) = (edges.trace(edges.edge_map(image)) for image in (DISC, X > 30))
    assert ring.closed and not line.closed
    assert np.allclose(np.hypot(*(ring.points - (40, 30)).T), 18, atol=1)
    assert ring.curvature > line.curvature == 0


def test_prominent_edges_are_long_strong_and_straight():
    long, short = (Y == 5) & (X < 70), (Y == 15) & (X < 9)
    drawn = long | short | cv2.circle(np.zeros(X.shape), (40, 40), 5, 1).astype(bool)
    assert np.array_equal(edges.prominent_edges(drawn, drawn), long)
    assert np.array_equal(edges.prominent_edges(drawn, drawn, keep=0.6), long | short)
    assert np.array_equal(edges.prominent_edges(drawn, drawn, keep=1), drawn)
    equal = long | np.roll(long, 20, axis=0)
    assert np.array_equal(edges.prominent_edges(equal, 1 + long), long)


def test_a_hill_is_the_membrane_filter():
    point = (X == 40) & (Y == 30)
    expected = np.exp(-(abs(X - 40) + abs(Y - 30)) / 2)
    assert np.allclose(edges.hill_image(point, 4), expected / expected.sum(), atol=1e-4)
    assert edges.hill_image(point).sum() == pytest.approx(1)
    assert np.allclose(edges.hill_image(point, 0), point)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (20, 30)])
def test_a_flat_image_has_no_edges(shape):
    flat = np.full((1, *shape), 0.3)
    assert not edges.Hills(keep=0.3).transform(flat).any()
    assert not edges.ShapeDescriptors((2, 2)).transform(flat).any()


def letter(corners, linear=((1, 0), (0, 1))):
    points = (np.array(corners) - 30) @ np.transpose(linear) + 100
    image = cv2.fillPoly(np.zeros((800, 880), np.uint8), [np.int32(points * 4)], 255)
    return cv2.resize(image, (220, 200), interpolation=cv2.INTER_AREA)


def turn(angle):
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


L = [(0, 0), (18, 0), (18, 50), (45, 50), (45, 68), (0, 68)]
T = [(0, 0), (60, 0), (60, 18), (39, 18), (39, 68), (21, 68), (21, 18), (0, 18)]


def test_the_descriptor_ignores_place_contrast_and_direction():
    image = letter(L)
    contour, expected = edges.outline(image), edges.shape_descriptor(image)
    moved = 9 - 0.3 * np.roll(image, (7, -11), (0, 1))
    assert np.allclose(edges.shape_descriptor(moved), expected, atol=1e-3)
    assert np.allclose(edges.shape_descriptor(image, contour[::-1]), expected, atol=1e-6)
    assert np.allclose(edges.shape_descriptor(image, np.roll(contour, 31, 0)), expected, atol=0.02)


@given(st.floats(0, 6.3), st.floats(0.5, 1.2), st.floats(-0.6, 0.6))
def test_an_affine_map_keeps_a_shape_nearest_to_itself(angle, scale, shear):
    probe = edges.shape_descriptor(letter(L, scale * turn(angle) @ [[1, shear], [0, 1]]))
    same, other = (np.linalg.norm(probe - edges.shape_descriptor(letter(c))) for c in (L, T))
    assert same < other / 2


@pytest.mark.parametrize("angle", [0.3, 1.2, 2.5, 4.0])
def test_the_turn_is_recovered(angle):
    first, second = (edges.shape_signature(letter(L, turn(a)), affine=False) for a in (0, angle))
    assert edges.turn_between(first, second) == pytest.approx(angle % np.pi, abs=0.08)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: edges.shape_descriptor(np.ones((9, 9))), "flat"),
        (lambda: edges.shape_descriptor(np.ones((64, 64)), SQUARE), "flat"),
        (lambda: edges.shape_descriptor(DISC, edges.outline(DISC)[:60]), "open"),
        (lambda: edges.shape_descriptor(DISC, SQUARE / 10), "too small"),
        (lambda: edges.shape_descriptor(DISC, np.zeros((0, 2))), "too small"),
        (lambda: edges.shape_descriptor(DISC, [(1, 1)]), "too small"),
        (lambda: edges.shape_descriptor((X == 4) & (Y == 4)), "too small"),
        (lambda: edges.shape_descriptor(DISC, [1, 2, 3]), "points"),
        (lambda: edges.edge_map(np.zeros((9, 9, 3))), "grey image"),
        (lambda: edges.edge_map(DISC * np.nan), "NaN"),
        (lambda: edges.edge_map(DISC, lam=0), "lam"),
        (lambda: edges.edge_map(DISC, tau=2), "tau"),
        (lambda: edges.edge_map(DISC, high=80), "high"),
        (lambda: edges.prominent_edges(DISC, DISC, keep=0), "keep"),
        (lambda: edges.prominent_edges(DISC, DISC.T), "shape"),
        (lambda: edges.Hills(lam="4").transform(DISC[None]), "lam"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(UsageError, match=message):
        call()

"""The generalised edge filters in lambda-tau space: a reconstruction, after Gökmen and Jain (1997).

Smoothing g means minimising the integral of (f - g)² + lam ((1 - tau) f'² + tau f''²). So `lam`
sets the scale, and `tau` moves from a membrane (0) to a thin plate (1). The solution is the
convolution of g with a filter R, and the edge filter G is the derivative of R.
"""

import cmath
import math

import cv2
import numpy as np
from numpy.typing import ArrayLike

from mien._core.linalg import Array
from mien.errors import UsageError

LAM, TAU = 4.0, 0.5
LEAST_EDGE_LAM, MOST_LAM = 0.01, 1e6
_DECAY_LENGTHS = 8


def smoothing_filter(lam: float = LAM, tau: float = TAU) -> Array:
    """Sample the smoothing filter R at whole pixels.

    Args:
        lam: The scale of the filter, up to 1e6. Higher values smooth more.
        tau: The kind of smoothness, from a membrane (0) to a thin plate (1).

    Returns:
        A symmetric one-dimensional kernel of odd length that sums to 1.
    """
    _, r, _ = _sampled(lam, tau, least_lam=0)
    return r / float(r.sum())


def edge_filter(lam: float = LAM, tau: float = TAU) -> Array:
    """Sample the edge filter G, the derivative of R, at whole pixels.

    Args:
        lam: The scale of the filter, from 0.01 to 1e6. Higher values ignore finer detail.
        tau: The kind of smoothness, from a membrane (0) to a thin plate (1).

    Returns:
        An antisymmetric kernel of odd length. Convolving a ramp of slope 1 with it gives 1.
    """
    x, _, g = _sampled(lam, tau, LEAST_EDGE_LAM)
    return g / -float(x @ g)


def smooth(image: ArrayLike, lam: float = LAM, tau: float = TAU) -> Array:
    """Convolve an image with the `smoothing_filter` along both axes, reflecting its border.

    Args:
        image: A grey image of shape (height, width).
        lam: The scale of the filter, up to 1e6. Higher values smooth more.
        tau: The kind of smoothness, from a membrane (0) to a thin plate (1).

    Returns:
        The smoothed image in float64, of the same shape and on the same scale.
    """
    r = smoothing_filter(lam, tau)
    return _convolved(as_image(image), r, r)


def gradient(image: ArrayLike, lam: float = LAM, tau: float = TAU) -> Array:
    """Differentiate an image along each axis, while smoothing it along the other.

    Args:
        image: A grey image of shape (height, width).
        lam: The scale of the filter, from 0.01 to 1e6. Higher values ignore finer detail.
        tau: The kind of smoothness, from a membrane (0) to a thin plate (1).

    Returns:
        The slopes along x and along y in grey levels a pixel, of shape (2, height, width).
    """
    grey = as_image(image)
    grey = grey - grey.flat[0]  # A flat image then has no slope, not even by rounding.
    r, g = smoothing_filter(lam, tau), edge_filter(lam, tau)
    return np.stack([_convolved(grey, g, r), _convolved(grey, r, g)])


def steer(slopes: Array, angle: ArrayLike) -> Array:
    """Compute the slope of an image towards any direction.

    Args:
        slopes: The result of `gradient`, of shape (2, height, width).
        angle: One angle or an array of them, in radians from x towards y.

    Returns:
        An array with the shape of `angle` followed by (height, width).
    """
    return np.tensordot(np.stack([np.cos(angle), np.sin(angle)]), slopes, (0, 0))


def hill_image(edges: ArrayLike, spread: float = LAM) -> Array:
    """Spread edges into hills, so that near misses still overlap.

    A reconstruction, after Yilmaz and Gökmen (2001).

    Args:
        edges: An edge map of shape (height, width).
        spread: The `lam` of the membrane filter. A hill falls by a factor of e over about its
            square root in pixels.

    Returns:
        A float64 image of the same shape, with no value below 0.
    """
    return smooth(edges, spread, tau=0).clip(0)


def as_image(image: ArrayLike) -> Array:
    """Return a finite two-dimensional array as float64, or raise a `UsageError`."""
    grey = np.asarray(image)
    if grey.ndim != 2 or not grey.size or grey.dtype.kind not in "biuf":
        raise UsageError(
            f"A grey image is numbers of shape (height, width), not {grey.dtype} of {grey.shape}."
        )
    if not np.isfinite(grey).all():
        raise UsageError("The image contains NaN or infinity.")
    return grey.astype(np.float64, copy=False)


def _sampled(lam: float, tau: float, least_lam: float) -> tuple[Array, Array, Array]:
    """Positions, and R and G there up to a factor."""
    if not (least_lam <= lam <= MOST_LAM and 0 <= tau <= 1):
        raise UsageError(
            f"lam must be from {least_lam} to {MOST_LAM:g} and tau from 0 to 1, "
            f"not {lam!r} and {tau!r}."
        )
    plate, membrane = lam * tau, max(lam * (1 - tau), 1e-18)
    # The frequency response is 1 / ((1 + (slow w)²) (1 + (fast w)²)). The two decay lengths are
    # complex where the filter rings, which makes one formula of three cases.
    slow = cmath.sqrt((membrane + cmath.sqrt(membrane**2 - 4 * plate)) / 2)
    fast = math.sqrt(plate) / slow
    radius = math.ceil(_DECAY_LENGTHS / (1 / slow).real)
    x = np.arange(-radius, radius + 1.0)
    z = np.abs(x)
    decay = np.exp(-z / slow)
    if fast == 0:
        r, g = decay, decay
    elif cmath.isclose(slow, fast, rel_tol=1e-6):
        r, g = (1 + z / slow) * decay, z * decay
    else:
        fast_decay = np.exp(-z / fast)
        r = (slow * decay - fast * fast_decay) / (slow - fast)
        g = (decay - fast_decay) / (slow - fast)
    return x, r.real, -np.sign(x) * g.real


def _convolved(image: Array, across: Array, down: Array) -> Array:
    flipped = across[::-1].copy(), down[::-1].copy()  # OpenCV correlates instead of convolving.
    return np.asarray(cv2.sepFilter2D(image, -1, *flipped, borderType=cv2.BORDER_REFLECT))

"""The gradient-based shape descriptor: a reconstruction, after Çapar, Kurt and Gökmen (2009).

The object is first warped to a fixed size, which scales the filter to it. With `affine`, that
warp also gives it equal second moments, which leaves of any affine map only a rotation.
"""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from mien._core.geometry.warp import transform
from mien._core.linalg import Array
from mien.edges.filters import as_image, gradient, steer
from mien.errors import UsageError

POINTS, DIRECTIONS, FREQUENCIES = 64, 8, 8
_SIDE, _SPREAD = 96, 12  # The warped object's canvas, and its standard deviation on that.
_LAM = 4.0
_LEAST_AREA = 8
_OPEN_GAP = 2.5  # A contour is open if its last step is this many times the longest other one.
_FINE_POINTS, _STAIRCASE = 256, 5


def outline(image: ArrayLike) -> Array:
    """Find the outer contour of the largest object that differs from the image's border.

    Args:
        image: A grey image of shape (height, width). Otsu's threshold separates object from ground.

    Returns:
        The contour's pixels as (x, y) in order, of shape (count, 2).

    Raises:
        UsageError: The image is flat.
    """
    grey = as_image(image)
    if grey.min() == grey.max():
        raise UsageError("The image is flat, so it has no outline.")
    levels = np.round(255 * (grey - grey.min()) / np.ptp(grey)).astype(np.uint8)
    mask = np.asarray(cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[1])
    if np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]]).mean() > 0.5:
        mask = 1 - mask
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return np.asarray(max(contours, key=cv2.contourArea)[:, 0], float)


def shape_signature(
    image: ArrayLike, contour: ArrayLike | None = None, *, affine: bool = True
) -> Array:
    """Measure the size of the slope at 64 points of a closed contour, in each of 8 directions.

    Args:
        image: A grey image of shape (height, width).
        contour: Points (x, y) in order around the object, of shape (count, 2). None takes the
            image's `outline`.
        affine: Whether to undo stretch and shear as well as position and size.

    Returns:
        An array of shape (64, 8).

    Raises:
        UsageError: The contour is open or encloses fewer than 8 pixels.
    """
    grey = as_image(image)
    points = _closed(outline(grey) if contour is None else contour)
    matrix = _normaliser(points, affine)
    shrink = 1 / np.sqrt(np.linalg.det(matrix[:, :2]))
    if shrink > 1:
        grey = np.asarray(cv2.GaussianBlur(grey, (0, 0), shrink / 2))
    grey = grey - grey.flat[0]
    warped = cv2.warpAffine(grey, matrix, (_SIDE, _SIDE), borderMode=cv2.BORDER_REPLICATE)

    # Pixel steps make a slanted side seem longer, so smooth them away before measuring along it.
    fine = _resampled(transform(points, matrix), _FINE_POINTS)
    fine = np.mean([np.roll(fine, k - _STAIRCASE // 2, axis=0) for k in range(_STAIRCASE)], axis=0)
    x, y = _resampled(fine, POINTS).T[:, None].astype(np.float32)
    slopes = np.vstack([cv2.remap(g, x, y, cv2.INTER_LINEAR) for g in gradient(warped, _LAM)])
    return np.abs(steer(slopes, np.arange(DIRECTIONS) * np.pi / DIRECTIONS)).T


def shape_descriptor(
    image: ArrayLike, contour: ArrayLike | None = None, *, affine: bool = True
) -> Array:
    """Summarise an object's `shape_signature` by its low Fourier magnitudes.

    Args:
        image: A grey image of shape (height, width).
        contour: Points (x, y) in order around the object, of shape (count, 2). None takes the
            image's `outline`.
        affine: Whether to undo stretch and shear as well as position and size.

    Returns:
        136 numbers to compare by distance. They ignore contrast, position, size and rotation.
    """
    spectrum = np.abs(np.fft.fft2(shape_signature(image, contour, affine=affine)))
    if spectrum[0, 0] == 0:
        raise UsageError("The image is flat along the contour.")
    descriptor: Array = spectrum[np.arange(-FREQUENCIES, FREQUENCIES + 1)].ravel() / spectrum[0, 0]
    return descriptor


def turn_between(signature: Array, turned: Array) -> float:
    """Estimate the rotation between two views of an object.

    Args:
        signature: The `shape_signature` of the first view, made with `affine=False`.
        turned: That of the second view.

    Returns:
        The angle in radians from x towards y, from 0 up to pi.
    """
    finer = 16
    product = np.fft.rfft2(turned) * np.fft.rfft2(signature).conj()
    correlation = np.fft.irfft2(product, (POINTS, DIRECTIONS * finer))
    return float(correlation.max(axis=0).argmax() * np.pi / (DIRECTIONS * finer))


def _closed(contour: ArrayLike) -> Array:
    """The contour's points, always running the same way round."""
    points = np.asarray(contour, float)
    if points.ndim != 2 or points.shape[1] != 2 or not np.isfinite(points).all():
        raise UsageError("A contour is finite (x, y) points, of shape (count, 2).")
    area = cv2.contourArea(points.astype(np.float32), oriented=True) if len(points) else 0
    steps = _steps(points)
    if len(points) > 2 and steps[-1] > _OPEN_GAP * steps[:-1].max():
        raise UsageError(f"The contour is open: its ends are {steps[-1]:.0f} pixels apart.")
    if abs(area) < _LEAST_AREA:
        raise UsageError(f"The contour is too small: it must enclose {_LEAST_AREA} pixels.")
    return points if area > 0 else points[::-1]


def _normaliser(points: Array, affine: bool) -> Array:
    moments = cv2.moments(points.astype(np.float32))
    area = moments["m00"]
    centre = np.array([moments["m10"], moments["m01"]]) / area
    second = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    variances, axes = np.linalg.eigh(second / area)
    if variances.min() <= 0:
        raise UsageError("The contour crosses itself.")
    linear = _SPREAD * axes / np.sqrt(variances if affine else variances.mean()) @ axes.T
    return np.column_stack([linear, (_SIDE - 1) / 2 - linear @ centre])


def _resampled(points: Array, count: int) -> Array:
    """Points equally far apart along a closed contour."""
    along = np.append(0, np.cumsum(_steps(points)))
    wanted = np.linspace(0, along[-1], count, endpoint=False)
    return np.column_stack([np.interp(wanted, along, np.append(v, v[0])) for v in points.T])


def _steps(points: Array) -> Array:
    lengths: Array = np.linalg.norm(np.roll(points, -1, axis=0) - points, axis=1)
    return lengths

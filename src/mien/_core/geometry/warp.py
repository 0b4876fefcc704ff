"""Similarity transforms, as 2 x 3 matrices."""

import cmath
import math

import cv2
import numpy as np
from numpy.typing import NDArray

from mien._core.linalg import Array


def similarity(points: Array, targets: Array) -> Array:
    """The least-squares turn, scale and shift of `points` onto `targets`. It never mirrors."""
    source, target = points @ (1, 1j), targets @ (1, 1j)
    source_mean, target_mean = source.sum() / len(source), target.sum() / len(target)
    source = source - source_mean
    spread = np.vdot(source, source).real
    if spread == 0:
        raise ValueError("cannot align by points that all coincide")
    turn = np.vdot(source, target) / spread
    return _matrix(turn, target_mean - turn * source_mean)


def _matrix(turn: complex, shift: complex) -> Array:
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def placing(centre: Array, size: tuple[int, int], scale: float, angle: float = 0) -> Array:
    """The transform that scales, turns and brings `centre` to the middle of a picture.

    `size` is the picture's (width, height), and `angle` is clockwise in radians.
    """
    turn = cmath.rect(scale, angle)
    return _matrix(turn, complex(size[0] - 1, size[1] - 1) / 2 - turn * complex(*centre))


def inverse(matrix: Array) -> Array:
    """The transform that undoes `matrix`."""
    return np.asarray(cv2.invertAffineTransform(matrix))


def scale_of(matrix: Array) -> float:
    """The factor by which a similarity transform multiplies lengths."""
    return math.hypot(matrix[0, 0], matrix[1, 0])


def transform(points: Array, matrix: Array) -> Array:
    """Apply a 2 x 3 matrix to points of shape (..., 2)."""
    return points @ matrix[:, :2].T + matrix[:, 2]


def rescale(points: Array, factor: float) -> Array:
    """Where pixel centres lie after the image is resized by `factor`."""
    return (points + 0.5) * factor - 0.5


def warp(
    pixels: NDArray[np.uint8], matrix: Array, size: tuple[int, int], pixels_scale: float = 1
) -> NDArray[np.uint8]:
    """Resample an image through `matrix` to `size` (width, height), repeating its border.

    `pixels` may be a copy resized by `pixels_scale` of the image that `matrix` refers to.
    """
    shift = matrix[:, :2].sum(axis=1) * (0.5 / pixels_scale - 0.5) + matrix[:, 2]
    matrix = np.column_stack([matrix[:, :2] / pixels_scale, shift])
    # Bilinear sampling aliases when it shrinks much, so sample finer and average.
    finer = max(1, round(1 / scale_of(matrix)))
    matrix *= finer
    matrix[:, 2] += (finer - 1) / 2
    fine_size = size[0] * finer, size[1] * finer
    warped = cv2.warpAffine(pixels, matrix, fine_size, borderMode=cv2.BORDER_REPLICATE)
    if finer > 1:
        warped = cv2.resize(warped, size, interpolation=cv2.INTER_AREA)
    return np.asarray(warped)

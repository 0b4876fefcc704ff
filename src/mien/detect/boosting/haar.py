"""The 162,336 upright Haar features of a 24 x 24 window, scaled as OpenCV scales them.

Each is the outer product of two profiles, one down and one across. So a matrix product on each
side of a window gives all of its features at once, and training needs no integral images.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mien._core.linalg import Array, Labels
from mien.media.photo import Pixels

WINDOW = 24
_LEAST_CONTRAST = 10  # OpenCV's scanner rejects a window whose standard deviation is no higher.


class _Profile(NamedTuple):
    """Cells of one length, side by side, each with a weight."""

    start: int
    cell: int
    weights: tuple[int, ...]

    @property
    def length(self) -> int:
        return self.cell * len(self.weights)

    def sampled(self) -> Labels:
        after = WINDOW - self.start - self.length
        return np.pad(np.repeat(self.weights, self.cell), (self.start, after))


_PROFILES = [
    _Profile(start, cell, weights)
    for weights in ((1,), (1, -1), (1, -2, 1))
    for cell in range(1, WINDOW + 1)
    for start in range(WINDOW - cell * len(weights) + 1)
]
_SAMPLED = np.array([profile.sampled() for profile in _PROFILES], np.float32)
_CELLS = np.array([len(profile.weights) for profile in _PROFILES])
_DOWN, _ACROSS = np.nonzero(np.isin(np.outer(_CELLS, _CELLS), (2, 3, 4)))
COUNT = len(_DOWN)


def has_contrast(windows: Pixels) -> NDArray[np.bool_]:
    """Whether each window has enough contrast for OpenCV's scanner to consider it."""
    return _contrast(windows) > _LEAST_CONTRAST


def normalised(windows: Pixels) -> Array:
    """Remove the mean and contrast of windows, as OpenCV's scanner does.

    Args:
        windows: Grey `uint8` windows, of shape (windows, 24, 24).

    Returns:
        Rows of shape (windows, 576), whose products with `kernels` are the features.
    """
    rows = windows.reshape(len(windows), WINDOW**2).astype(np.float32)
    rows -= rows.mean(axis=1, keepdims=True)
    rows /= (WINDOW - 2) ** 2 * np.maximum(_contrast(windows), _LEAST_CONTRAST)[:, None]
    return rows


def kernels(features: Labels) -> Array:
    """The weight of each pixel, a row for each feature."""
    down, across = _SAMPLED[_DOWN[features]], _SAMPLED[_ACROSS[features]]
    return (down[:, :, None] * across[:, None]).reshape(-1, WINDOW**2)


def all_features(row: Array) -> Array:
    """The value of every Haar feature on one normalised window."""
    values: Array = (_SAMPLED @ row.reshape(WINDOW, WINDOW) @ _SAMPLED.T)[_DOWN, _ACROSS]
    return values


def deviations(rows: Array) -> Array:
    """Every feature's standard deviation over the rows, from the covariance of their pixels."""
    centred = rows - rows.mean(axis=0)
    covariance = (centred.T @ centred / len(rows)).reshape((WINDOW,) * 4)
    by_axis = covariance.transpose(0, 2, 1, 3).reshape(WINDOW**2, -1)
    pairs = (_SAMPLED[:, :, None] * _SAMPLED[:, None]).reshape(-1, WINDOW**2)
    variances: Array = (pairs @ by_axis @ pairs.T)[_DOWN, _ACROSS]
    return np.sqrt(np.maximum(variances, 1e-12))


def rectangles(feature: int) -> list[tuple[int, int, int, int, int]]:
    """The feature as two or three of x, y, width, height, weight: the whole, then corrections."""
    down, across = _PROFILES[_DOWN[feature]], _PROFILES[_ACROSS[feature]]
    found = [(across.start, down.start, across.length, down.length, 1)]
    for (row, column), weight in np.ndenumerate(np.outer(down.weights, across.weights)):
        if weight != 1:
            corner = across.start + column * across.cell, down.start + row * down.cell
            found.append((*corner, across.cell, down.cell, int(weight) - 1))
    return found


def _contrast(windows: Pixels) -> Array:
    deviation: Array = windows[:, 1:-1, 1:-1].std(axis=(1, 2), dtype=np.float32)
    return deviation

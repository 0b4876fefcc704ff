"""Edge maps one pixel thin, by non-maximum suppression and hysteresis."""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from mien._core.linalg import Array
from mien.edges.filters import LAM, TAU, gradient
from mien.errors import UsageError

type Mask = NDArray[np.bool_]

HIGH, LOW = 0.8, 0.4
_NOISE = 1e-9  # Rounding leaves up to this share of the strongest slope in flat parts.


def edge_map(
    image: ArrayLike, lam: float = LAM, tau: float = TAU, high: float = HIGH, low: float = LOW
) -> Mask:
    """Find edges that are one pixel thin.

    Args:
        image: A grey image of shape (height, width).
        lam: The scale of the filter, from 0.01 to 1e6. Higher values ignore finer detail.
        tau: The kind of smoothness, from a membrane (0) to a thin plate (1).
        high: The quantile of the gradient's strength, from 0 to 1, at which an edge starts.
        low: The share of that strength, from 0 to 1, down to which an edge continues.

    Returns:
        A boolean map of the image's shape.
    """
    if not (0 <= high <= 1 and 0 <= low <= 1):
        raise UsageError(f"high and low must be from 0 to 1, not {high!r} and {low!r}.")
    slopes = gradient(image, lam, tau)
    strength = np.hypot(*slopes)
    threshold = max(float(np.quantile(strength, high)), _NOISE * strength.max())
    return link(thin(slopes), low * threshold, threshold)


def thin(slopes: Array) -> Array:
    """Suppress the gradient wherever it does not peak across the edge.

    Args:
        slopes: The result of `gradient`, of shape (2, height, width).

    Returns:
        The gradient's strength at its peaks and 0 elsewhere, of shape (height, width).
    """
    strength = np.hypot(*slopes)
    # Rounding makes the two equal sides of a clean step tie, so that just one of them is kept.
    levels = np.pad(np.round(strength / (_NOISE * strength.max() or 1)), 1, "edge")
    width = levels.shape[1]
    sector = np.round(np.arctan2(slopes[1], slopes[0]) / (np.pi / 4)).astype(int) % 4
    step = np.array([1, width + 1, width, width - 1])[sector]
    here = np.arange(levels.size).reshape(levels.shape)[1:-1, 1:-1]
    behind, level, ahead = levels.take([here - step, here, here + step])
    return np.where((level > behind) & (level >= ahead), strength, 0)


def link(ridges: Array, low: float, high: float) -> Mask:
    """Join weak edges to strong ones, by hysteresis.

    Args:
        ridges: The result of `thin`.
        low: The strength that every edge pixel must exceed.
        high: The strength that at least one pixel of a connected edge must reach.

    Returns:
        A boolean map of the same shape.
    """
    weak = ridges > low
    count, labels = cv2.connectedComponents(weak.astype(np.uint8))
    kept = np.zeros(count, bool)
    kept[labels[weak & (ridges >= high)].astype(int)] = True
    linked: Mask = kept[labels.astype(int)]
    return linked

"""Distances and angles between landmarks (after Kanade 1973; Brunelli and Poggio 1993)."""

import numpy as np

from mien._core.linalg import Array
from mien.aam.model import AAM
from mien.aam.shapes import RIGID, Shapes, as_complex

_MOST_POINTS = 30
_POINT_NOISE = 0.01


def geometric_features(model: AAM, points: Array) -> Array:
    """Measure the line between each two of up to 30 well-spread landmarks.

    Length and direction are taken against the line between the eyes, so no similarity transform
    changes them, and each is standardised over the model's shapes.

    Args:
        model: The appearance model that the points belong to.
        points: The landmarks as (x, y), of shape (points, 2), such as `Fit.points`.

    Returns:
        One row with the lengths of all the lines, then their directions.
    """
    mean, shape = model.mean, model.whole.shape
    chosen = [0]
    while len(chosen) < min(_MOST_POINTS, len(mean)):
        chosen.append(int(np.abs(mean[:, None] - mean[chosen]).min(axis=1).argmax()))
    first, second = np.array(chosen)[np.array(np.triu_indices(len(chosen), 1))]
    usual = mean[first] - mean[second]

    def measured(shapes: Shapes) -> Array:
        eye_line = np.diff(shapes @ model.eye_weights.T)
        lines = (shapes[:, first] - shapes[:, second]) / eye_line
        return np.hstack([np.abs(lines) - np.abs(usual), np.angle(lines * usual.conj())])

    variances = np.square(measured(mean + shape.basis[RIGID:] * shape.deviations[:, None])).sum(0)
    return np.asarray(measured(as_complex(points)[None])[0] / np.sqrt(variances + _POINT_NOISE**2))

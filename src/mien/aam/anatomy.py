"""What the points of an unknown scheme stand for, worked out from where they lie.

Places are in eye distances from the middle between the eyes, with y downwards.
"""

import numpy as np

from mien._core.linalg import Array, Labels
from mien.aam.bands import EYES
from mien.aam.mesh import carriers
from mien.aam.shapes import Shapes, aligned_to

_EYE_REACH = 0.3, 0.14
_LEAST_PART = 4
# Each part is bounded by its left, right, top and bottom edge.
_PARTS = {
    "eyes and brows": (-1, 1, -0.6, 0.2),
    "left eye": (-0.85, -0.16, -0.16, 0.2),
    "right eye": (0.16, 0.85, -0.16, 0.2),
    "nose": (-0.45, 0.45, -0.15, 0.85),
    "mouth": (-0.62, 0.62, 0.85, 1.48),
}
_MOST_ASYMMETRY = 0.05


def eye_weights(mean: Shapes) -> Array:
    """The matrix that gives each eye's centre from a shape, as the mean of the points on it.

    `mean` has the detector's eyes at `EYES`. Without points there, the eyes follow the others.
    """
    offsets = mean - EYES[:, None]
    near = np.hypot(offsets.real / _EYE_REACH[0], offsets.imag / _EYE_REACH[1]) < 1
    if not near.any(axis=1).all():
        return carriers(mean, EYES)
    return np.asarray(near / near.sum(axis=1, keepdims=True))


def parts(mean: Shapes) -> list[Labels]:
    """The points of each part of the face, where there are enough for a model."""
    x, y = mean.real, mean.imag
    found = [
        np.flatnonzero((left < x) & (x < right) & (top < y) & (y <= bottom))
        for left, right, top, bottom in _PARTS.values()
    ]
    return [points for points in found if len(points) >= _LEAST_PART]


def mirror_order(mean: Shapes, shapes: Shapes) -> Labels | None:
    """Each point's partner on the other side, or None if the scheme is not symmetric."""
    from scipy.optimize import linear_sum_assignment

    def paired(shape: Shapes, image: Shapes) -> tuple[Labels, float]:
        costs = np.abs(shape[:, None] - image) ** 2
        rows, order = linear_sum_assignment(costs)
        return order, float(np.sqrt(costs[rows, order].mean()))

    # Turned faces would mislead, so only the most symmetric ones count.
    upright = aligned_to(mean, shapes)
    upright -= upright.real.mean(axis=1, keepdims=True)
    ranks = np.argsort([paired(shape, -shape.conj())[1] for shape in upright])
    frontal = upright[ranks[: len(ranks) // 5 + 1]].mean(axis=0)
    order, asymmetry = paired(frontal, -frontal.conj())
    mutual = (order[order] == np.arange(len(order))).all()
    return order if mutual and asymmetry < _MOST_ASYMMETRY else None


def depth(places: Shapes) -> Array:
    """How far a plain head stands out: a rounded skull, a nose and two sockets."""
    x, y = places.real, places.imag
    # Products are many times faster than the powers 3 and 4, and training lights 200 heads.
    across, down = np.abs(x / 1.1), np.square((y - 0.7) / 2.1)
    within = 1 - across * across * across - down * down
    skull = 0.7 * np.sqrt(np.logaddexp(0, 12 * within) / 12)
    ridge = np.interp(y, (-0.2, 0.55, 0.8, 1.2, 1.5), (0.03, 0.25, 0.12, 0.06, 0)) * np.exp(
        -((x / 0.2) ** 2)
    )
    sockets = 0.1 * np.exp(-(((np.abs(x) - 0.45) / 0.3) ** 2) - (y / 0.2) ** 2)
    return np.asarray(skull + ridge - sockets)

"""Comparing faces with one person's, which takes no gallery and works with every method."""

from collections.abc import Sequence

import numpy as np

from mien._core.linalg import Array
from mien.gallery.thresholds import Calibration
from mien.methods.contracts import Method

Faces = Sequence[Array | None] | Array
"""Embeddings."""


def similarity_to(method: Method, person: Faces, others: Faces) -> Array:
    """The score of each of `others` against a gallery of one person."""
    matcher = method.pairwise.matcher
    fitted = matcher.fit(np.asarray(person), np.zeros(len(person), int))
    return matcher.scores(fitted, np.asarray(others))[:, 0]


def pair_scores(method: Method, these: Faces, those: Faces) -> Array:
    """A row for each of `these` and a column for each of `those`, the same in either order."""

    def against(faces: Faces, others: Faces) -> Array:
        return np.array([similarity_to(method, [face], others) for face in faces])

    return (against(these, those) + against(those, these).T) / 2


def least_similarity(
    method: Method, false_alarms: float, tries: int = 1, quality: float = 1
) -> float:
    """The similarity that no more than this share of strangers reach in so many tries.

    `quality` is that of the better side of the comparison.
    """
    usual = Calibration(method.pairwise.impostors, tries).usual(false_alarms)
    return round(usual + float(poor_pair(method, quality)), 4)


def poor_pair(method: Method, qualities: Array | float) -> Array:
    """What two faces need more if even the better of them has this quality."""
    return Calibration(method.pairwise.impostors, 1).poor_pair(qualities)

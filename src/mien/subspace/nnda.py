"""Stepwise nearest-neighbour discriminant analysis (after Qiu and Wu 2005)."""

import numpy as np
from scipy.special import expit

from mien._core.estimator import check_number
from mien._core.linalg import (
    Array,
    Labels,
    Span,
    in_batches,
    leading_eigenvectors,
    squared_distances,
)
from mien.subspace.linear import Discriminant, no_variation_within_classes


class NNDA(Discriminant):
    """Widens the margin between each photo's nearest own and nearest other photo. A reconstruction.

    Time grows as the square of the samples.

    Args:
        n_components: The most features to keep. None takes one fewer than the classes.
        steps: The number of equal steps in which the dimension falls. Neighbours are found anew in
            each.
        alpha: The exponent of the photos' weights. A higher one gives less weight to photos that
            lie deep inside their class.
    """

    def __init__(self, n_components: int | None = None, steps: int = 5, alpha: float = 6.0) -> None:
        self.n_components = n_components
        self.steps = steps
        self.alpha = alpha

    def _directions(self, span: Span, labels: Labels) -> Array:
        check_number("steps", self.steps, 1, 10_000, whole=True)
        check_number("alpha", self.alpha, 0)
        if np.bincount(labels).max() == 1:
            raise no_variation_within_classes()
        rank = len(span.values)
        final = min(self.n_components or int(labels.max()), rank)
        directions: Array = np.eye(rank)
        for size in np.linspace(rank, final, self.steps + 1)[1:].round().astype(int):
            margin = margin_scatter(span.project(directions), labels, self.alpha)
            directions = directions @ leading_eigenvectors(margin, size)
        return directions


def margin_scatter(rows: Array, labels: Labels, alpha: float) -> Array:
    """The weighted scatter of steps to the nearest other class, less that of steps within one."""

    def neighbours(anchors: Labels) -> Array:
        squares = squared_distances(rows[anchors], rows)
        squares[np.arange(len(anchors)), anchors] = np.inf
        same = labels[anchors, None] == labels
        own, other = np.where(same, squares, np.inf), np.where(same, np.inf, squares)
        return np.stack([own.argmin(axis=1), other.argmin(axis=1)], axis=1)

    anchors = np.flatnonzero(np.bincount(labels)[labels] > 1)
    inner, outer = (rows[nearest] for nearest in in_batches(neighbours, anchors).astype(int).T)
    inner -= rows[anchors]
    outer -= rows[anchors]
    # From logarithms, so that no power overflows and two zero lengths weigh a half.
    tiny = np.finfo(float).tiny
    log_inner, log_outer = (np.log(np.vecdot(steps, steps) + tiny) / 2 for steps in (inner, outer))
    roots = np.sqrt(expit(alpha * (log_inner - log_outer)))[:, None]
    inner *= roots
    outer *= roots
    margin: Array = outer.T @ outer - inner.T @ inner
    return margin

"""Null-space LDA (Chen et al. 2000; Huang et al. 2002)."""

import warnings

import numpy as np

from mien._core.linalg import Array, Labels, Span, leading_eigenvectors
from mien.subspace.fisher import null_directions, uncorrelated_directions
from mien.subspace.linear import Discriminant, between_factor


class EmptyNullSpaceWarning(UserWarning):
    """Classes vary in every direction, so orthogonal Fisherfaces stand in."""


def collapsing_directions(means: Array, labels: Labels, values: Array) -> Array:
    """Orthonormal columns along which each class is one point, the widest spread first."""
    between = between_factor(means, labels, values)
    null = null_directions(between, values)
    if null.size == 0:
        warnings.warn(
            "The null space of the within-class scatter is empty, as when there are more samples "
            "than features. Orthogonal Fisherfaces are used instead.",
            EmptyNullSpaceWarning,
            stacklevel=2,
        )
        return np.linalg.qr(uncorrelated_directions(between, values)[0]).Q
    basis: Array = np.linalg.qr(null).Q
    spread = between @ basis
    return basis @ leading_eigenvectors(spread.T @ spread, basis.shape[1])


class NullSpaceLDA(Discriminant):
    """Directions in which every training photo of a person gives the same features.

    The last step, which orders them, is a reconstruction. If there are no such directions, it warns
    and gives orthogonal Fisherfaces.

    Args:
        n_components: The most features to keep. None keeps all, at most one fewer than the classes.
    """

    def __init__(self, n_components: int | None = None) -> None:
        self.n_components = n_components

    def _directions(self, span: Span, labels: Labels) -> Array:
        return collapsing_directions(span.class_means(labels), labels, span.values)

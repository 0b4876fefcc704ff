"""Fisherfaces (Belhumeur, Hespanha and Kriegman 1997) and their complete form (Fei et al.)."""

import numpy as np

from mien._core.estimator import check_choice
from mien._core.linalg import Array, Labels, Span, principal_axes
from mien.errors import UsageError
from mien.subspace.linear import (
    Discriminant,
    between_factor,
    count_kept,
    no_variation_within_classes,
)

_NO_WITHIN_SHARE = 1e-8


def uncorrelated_directions(between: Array, values: Array) -> tuple[Array, Array]:
    """Columns W with W'StW = I, and the share of each one's scatter that lies between classes."""
    axes, shares = principal_axes(between / np.sqrt(values))
    return (axes / np.sqrt(values)).T, shares


def null_directions(between: Array, values: Array) -> Array:
    """Columns that span the null space of the within-class scatter.

    There all the scatter lies between classes, so the within-class scatter is never formed.
    """
    directions, shares = uncorrelated_directions(between, values)
    return directions[:, shares > 1 - _NO_WITHIN_SHARE]


class Fisherfaces(Discriminant):
    """PCA, then the directions with the best ratio of between-class to within-class scatter.

    The algebra of the two kinds of `vectors` is a reconstruction.

    Args:
        n_components: The most features to keep. None keeps all, at most one fewer than the classes.
        vectors: "UD" for uncorrelated features, or "OD" for orthonormal components.
        pca_components: The size of the PCA stage, as a count or a share of the variance; 1.0 keeps
            the whole span. None takes the rank of the within-class scatter, normally samples less
            classes.
    """

    def __init__(
        self,
        n_components: int | None = None,
        vectors: str = "UD",
        pca_components: float | None = None,
    ) -> None:
        self.n_components = n_components
        self.vectors = vectors
        self.pca_components = pca_components

    def _directions(self, span: Span, labels: Labels) -> Array:
        check_choice("vectors", self.vectors, "UD", "OD")
        between = between_factor(span.class_means(labels), labels, span.values)
        within_rank = len(span.values) - null_directions(between, span.values).shape[1]
        if within_rank == 0:
            raise no_variation_within_classes()
        kept = within_rank
        if self.pca_components is not None:
            kept = count_kept("pca_components", self.pca_components, span.values)
        self.pca_components_ = kept

        directions, shares = uncorrelated_directions(between[:, :kept], span.values[:kept])
        if len(shares) == 0:
            raise UsageError(
                f"The class means coincide in the first {kept} principal components. "
                "Raise pca_components."
            )
        if self.vectors == "OD":
            directions = np.linalg.qr(directions).Q
        return np.pad(directions, ((0, len(span.values) - kept), (0, 0)))


class CDIFisherfaces(Fisherfaces):
    """Fisherfaces, followed by the principal components that their PCA stage discards.

    A reconstruction of Fei et al.'s "complete discriminant information", not their exact algorithm.
    The added components take the root-mean-square length of the Fisherfaces, and normally double
    the features.

    Args:
        n_components: The most features to keep, counting both kinds. None keeps all.
        vectors: "UD" for uncorrelated features, or "OD" for orthonormal components.
        pca_components: The size of the PCA stage, as a count or a share of the variance; 1.0 keeps
            the whole span. None takes the rank of the within-class scatter, normally samples less
            classes.
    """

    def _directions(self, span: Span, labels: Labels) -> Array:
        fisher = super()._directions(span, labels)
        rank, kept = len(span.values), self.pca_components_
        length = np.linalg.norm(fisher) / np.sqrt(fisher.shape[1])
        return np.hstack([fisher, length * np.eye(rank, rank - kept, -kept)])

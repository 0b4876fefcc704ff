"""Direct LDA (Yu and Yang 2001), in the five-step form of Gökmen, Kurt, Kahraman and Çapar."""

import numpy as np

from mien._core.estimator import check_number
from mien._core.linalg import RANK_TOLERANCE, Array, Labels, Span, principal_axes
from mien.subspace.linear import Discriminant, between_factor, no_variation_within_classes


class DirectLDA(Discriminant):
    """Keeps the span of the class means, and whitens the within-class scatter there.

    The feature with the least within-class scatter comes first.

    Args:
        n_components: The most features to keep. None keeps all, at most one fewer than the classes.
        regularisation: The share of the mean within-class variance that is added to each, since
            with few photos some approach zero.
    """

    def __init__(self, n_components: int | None = None, regularisation: float = 0.1) -> None:
        self.n_components = n_components
        self.regularisation = regularisation

    def _directions(self, span: Span, labels: Labels) -> Array:
        check_number("regularisation", self.regularisation, 0)
        between = between_factor(span.class_means(labels), labels, span.values)
        axes, values = principal_axes(between)
        whitening = axes.T / np.sqrt(values)
        # The between-class scatter is now I, so the total and within-class ones differ by I.
        total, rotation = np.linalg.eigh(whitening.T * span.values @ whitening)
        floor = RANK_TOLERANCE * total[-1]
        if total[-1] - 1 <= floor:
            raise no_variation_within_classes()
        within = np.maximum(total - 1, floor)
        within += self.regularisation * within.mean()
        directions: Array = whitening @ rotation / np.sqrt(within)
        return directions

"""Cosine to each person's mean vector."""

from dataclasses import dataclass

from mien._core.linalg import Array, Fitted, Labels, class_means, unit


@dataclass(frozen=True)
class MeanTemplates:
    """A mean cancels the noise of single photos, and search costs one product a person."""

    def fit(self, vectors: Array, labels: Labels) -> Fitted:
        return self.templates({}, class_means(vectors, labels))

    def templates(self, fitted: Fitted, means: Array) -> Fitted:
        return {"templates": unit(means)}

    def scores(self, fitted: Fitted, vectors: Array) -> Array:
        """For vectors of length 1."""
        return vectors @ fitted["templates"].T

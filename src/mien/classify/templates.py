"""Cosine to each person's mean embedding."""

from dataclasses import dataclass

from mien._core.linalg import Array, Fitted, Labels, class_means, unit


@dataclass(frozen=True)
class MeanTemplates:
    """A matcher that scores by the cosine to each person's mean embedding.

    A mean cancels the noise of single photos, and search costs one product a person.
    """

    def fit(self, embeddings: Array, labels: Labels) -> Fitted:
        """Make a template for each label, from 0 up."""
        return self.templates({}, class_means(embeddings, labels))

    def templates(self, fitted: Fitted, means: Array) -> Fitted:
        """Scale mean embeddings to length 1. This matcher needs nothing from `fitted`."""
        return {"templates": unit(means)}

    def scores(self, fitted: Fitted, embeddings: Array) -> Array:
        """The cosines, of shape (embeddings, people), for embeddings of length 1."""
        return embeddings @ fitted["templates"].T

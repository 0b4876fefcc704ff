"""Subspaces that treat an image as a matrix, so that their scatters are only width by width."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin

from mien._core.estimator import Shape, Supervised, Transformer, check_number
from mien._core.linalg import Array, class_means, in_batches, leading_eigenvectors, signs
from mien._core.validation import proportioned
from mien.subspace.linear import check_count, several_classes, varied


class _MatrixSubspace(ClassNamePrefixFeaturesOutMixin, Transformer):
    """Features are the columns of `(image - mean_) @ components_.T`, one after another."""

    n_components: int | None

    def transform(self, X: ArrayLike) -> Array:
        images = self._images(X)
        columns = in_batches(lambda batch: self.components_ @ (batch - self.mean_).mT, images)
        return columns.reshape(len(images), -1)

    def _total_scatter(self, images: Array) -> Array:
        self.mean_: Array = varied(proportioned(images)).mean(axis=0)
        return _scatter(images - self.mean_)

    def _keep(self, scatter: Array) -> Self:
        check_count(self.n_components)
        axes = leading_eigenvectors(scatter, self.n_components or len(scatter)).T
        self.components_: Array = axes * signs(axes)[:, None]
        return self

    @property
    def _n_features_out(self) -> int:
        return len(self.components_) * len(self.mean_)


class PCA2D(_MatrixSubspace):
    """2D-PCA. A reconstruction, after Yang et al. 2004.

    Its distance is that of `NearestNeighbour(groups=n_components)`.

    Args:
        n_components: The most axes onto which each line of an image is projected; None keeps as
            many as the width. An image gives that many times its height in features.
        shape: The (height, width) of the images, needed only if they are given as rows.
    """

    def __init__(self, n_components: int | None = 8, shape: Shape | None = None) -> None:
        self.n_components = n_components
        self.shape = shape

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        return self._keep(self._total_scatter(self._images(X, fitting=True)))


class MaxMargin2D(Supervised, _MatrixSubspace):
    """Maximises the between-class scatter less `beta` times the within-class scatter.

    A reconstruction, after Li, Jiang and Zhang 2003. Its distance is that of `PCA2D`.

    Args:
        n_components: The most axes onto which each line of an image is projected; None keeps as
            many as the width.
        beta: The weight of the within-class scatter, at least -1, where it equals `PCA2D`.
        shape: The (height, width) of the images, needed only if they are given as rows.
    """

    def __init__(
        self, n_components: int | None = 8, beta: float = 1.0, shape: Shape | None = None
    ) -> None:
        self.n_components = n_components
        self.beta = beta
        self.shape = shape

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        check_number("beta", self.beta, -1)
        images = self._images(X, fitting=True)
        labels = several_classes(y, len(images))
        total = self._total_scatter(images)
        means = class_means(images.reshape(len(images), -1), labels).reshape(-1, *self.mean_.shape)
        between = _scatter((means - self.mean_) * np.sqrt(np.bincount(labels))[:, None, None])
        return self._keep(between - self.beta * (total - between))


def _scatter(images: Array) -> Array:
    lines = images.reshape(-1, images.shape[-1])
    return lines.T @ lines

"""Kernel PCA (Schölkopf, Smola and Müller 1998), and null-space LDA on its features."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin

from mien._core.estimator import (
    Supervised,
    Transformer,
    check_choice,
    check_kernel_size,
    check_number,
)
from mien._core.linalg import (
    Array,
    class_means,
    in_batches,
    median_squared_distance,
    positive_eigenpairs,
    signs,
    squared_distances,
)
from mien.errors import UsageError
from mien.subspace.linear import check_count, count_kept, several_classes, varied
from mien.subspace.nullspace import collapsing_directions


class _KernelSubspace(ClassNamePrefixFeaturesOutMixin, Transformer):
    """Features are the centred kernel with the training samples, times `coefficients_`."""

    kernel: str
    scale: float | None
    degree: int

    def transform(self, X: ArrayLike) -> Array:
        def features(batch: Array) -> Array:
            return self._centred(self._kernel(batch - self.mean_)) @ self.coefficients_

        return in_batches(features, self._checked(X, fitting=False)[0])

    def _training_rows(self, X: ArrayLike) -> Array:
        check_choice("kernel", self.kernel, "rbf", "linear", "polynomial")
        check_number("degree", self.degree, 1, 10, whole=True)
        if self.scale is not None:
            check_number("scale", self.scale, 1e-30)
        rows, _ = self._checked(X, fitting=True)
        check_kernel_size(len(rows))
        return rows

    def _decompose(self, rows: Array) -> tuple[Array, Array]:
        """The centred kernel matrix's positive eigenvalues and their eigenvectors."""
        self.mean_ = varied(rows).mean(axis=0, dtype=np.float64)
        self.samples_ = rows - self.mean_
        self.scale_ = self.scale or median_squared_distance(self.samples_)
        kernel = self._kernel(self.samples_)
        self.kernel_means_ = kernel.mean(axis=0)
        values, vectors = positive_eigenpairs(self._centred(kernel))
        if len(values) == 0:
            raise UsageError(f"At scale={self.scale_:g} the kernel tells no samples apart.")
        return values, vectors

    def _keep(self, coefficients: Array) -> Self:
        self.coefficients_: Array = coefficients * signs(coefficients.T)
        return self

    def _kernel(self, centred: Array) -> Array:
        if self.kernel == "rbf":
            return np.asarray(np.exp(squared_distances(centred, self.samples_) / -self.scale_))
        products: Array = centred @ self.samples_.T
        if self.kernel == "linear":
            return products
        products = products / self.scale_ + 1
        if np.abs(products).max() > 10 ** (100 / self.degree):
            raise UsageError("The polynomial kernel overflows. Raise scale or lower degree.")
        return products**self.degree

    def _centred(self, kernel: Array) -> Array:
        """In place, with the training set's means."""
        kernel -= self.kernel_means_
        kernel -= kernel.mean(axis=1, keepdims=True)
        return kernel

    @property
    def _n_features_out(self) -> int:
        return int(self.coefficients_.shape[1])


class KernelEigenfaces(_KernelSubspace):
    """PCA in a kernel's feature space, for at most 5,000 samples.

    Args:
        n_components: The most components to keep (an integer), the share of the variance to keep (a
            float up to 1), or None for all.
        kernel: On centred rows, "rbf" is `exp(-‖a - b‖² / scale)`, "polynomial" is `(a·b / scale +
            1)^degree` and "linear" is `a·b`.
        scale: The kernel's scale. None takes the median squared distance between samples.
        degree: The degree of the polynomial kernel, from 1 to 10.
    """

    def __init__(
        self,
        n_components: float | None = 0.9,
        kernel: str = "rbf",
        scale: float | None = None,
        degree: int = 2,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.scale = scale
        self.degree = degree

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        values, vectors = self._decompose(self._training_rows(X))
        count = count_kept("n_components", self.n_components, values)
        self.eigenvalues_ = values[:count]
        return self._keep(vectors[:, :count] / np.sqrt(self.eigenvalues_))


class KernelNullSpaceLDA(Supervised, _KernelSubspace):
    """`NullSpaceLDA` on every component of `KernelEigenfaces`, for at most 5,000 samples.

    A reconstruction, after Liu, Wang, Li and Tan 2004.

    Args:
        n_components: The most features to keep. None keeps all, at most one fewer than the classes.
        kernel: On centred rows, "rbf" is `exp(-‖a - b‖² / scale)`, "polynomial" is `(a·b / scale +
            1)^degree` and "linear" is `a·b`.
        scale: The kernel's scale. None takes the median squared distance between samples.
        degree: The degree of the polynomial kernel, from 1 to 10.
    """

    def __init__(
        self,
        n_components: int | None = None,
        kernel: str = "rbf",
        scale: float | None = None,
        degree: int = 2,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.scale = scale
        self.degree = degree

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        check_count(self.n_components)
        rows = self._training_rows(X)
        labels = several_classes(y, len(rows))
        values, vectors = self._decompose(rows)
        means = class_means(vectors, labels) * np.sqrt(values)
        directions = collapsing_directions(means, labels, values)[:, : self.n_components]
        return self._keep(vectors @ (directions / np.sqrt(values)[:, None]))

"""What the linear subspaces share: each chooses directions within the span of its training data."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin

from mien._core.estimator import Supervised, Transformer, check_number, encode_labels
from mien._core.linalg import (
    RANK_TOLERANCE,
    Array,
    Labels,
    Span,
    all_alike,
    centred_product,
    count_holding,
    signs,
)
from mien.errors import UsageError


class Projection(ClassNamePrefixFeaturesOutMixin, Transformer):
    """Features are `(x - mean_) @ components_.T`."""

    components_: Array
    mean_: Array

    def transform(self, X: ArrayLike) -> Array:
        return centred_product(self._checked(X, fitting=False)[0], self.mean_, self.components_)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)


class LinearSubspace(Projection):
    """A projection whose directions a subclass chooses in `_solve`, the most important first."""

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        self._fit(X, y)
        return self

    def fit_transform(self, X: ArrayLike, y: ArrayLike | None = None) -> Array:
        """Learn the subspace and project the training samples, reusing the decomposition.

        Args:
            X: Rows of shape (samples, features), or grey images of shape (samples, height, width).
            y: The person of each sample. Discriminants need it, and `Eigenfaces` ignores it.

        Returns:
            The features, of shape (samples, components).
        """
        span, directions = self._fit(X, y)
        return span.project(directions)

    def _fit(self, X: ArrayLike, y: ArrayLike | None) -> tuple[Span, Array]:
        span, directions = self._solve(self._checked(X, fitting=True)[0], y)
        self.mean_, self.components_ = span.mean, span.lift(directions)
        flips = signs(self.components_)
        self.components_ *= flips[:, None]
        return span, directions * flips

    def _solve(self, rows: NDArray[Any], y: ArrayLike | None) -> tuple[Span, Array]:
        """The rows' span, and the chosen directions as columns of coordinates in it."""
        raise NotImplementedError


class Discriminant(Supervised, LinearSubspace):
    """A subclass writes `_directions`, of which the first `n_components` are kept."""

    n_components: int | None

    def _solve(self, rows: NDArray[Any], y: ArrayLike | None) -> tuple[Span, Array]:
        check_count(self.n_components)
        labels = several_classes(y, len(rows))
        span = Span(varied(rows))
        return span, self._directions(span, labels)[:, : self.n_components]

    def _directions(self, span: Span, labels: Labels) -> Array:
        raise NotImplementedError


def check_count(n_components: int | None) -> None:
    """Raise a `SettingError` unless `n_components` is None or a whole number of at least 1."""
    if n_components is not None:
        check_number("n_components", n_components, 1, whole=True)


def count_kept(name: str, wanted: float | None, values: Array) -> int:
    """How many of the eigenvalues `values` to keep, for the setting `name` of value `wanted`.

    A whole number is the most to keep, a fraction is a share of the energy, and None is all.
    """
    if wanted is None:
        return len(values)
    if isinstance(wanted, Integral):
        check_number(name, wanted, 1, whole=True)
        return min(int(wanted), len(values))
    check_number(f"{name}, as a share of the energy,", wanted, 0, 1)
    return count_holding(wanted, values)


def varied(rows: NDArray[Any]) -> NDArray[Any]:
    """Return the rows unchanged, or raise a `UsageError` unless at least two of them differ."""
    if len(rows) == 1:
        raise UsageError("A subspace cannot be learnt from 1 sample. Give at least two.")
    if all_alike(rows):
        raise UsageError(f"All {len(rows)} samples are identical, so they span no subspace.")
    return rows


def several_classes(y: ArrayLike | None, count: int) -> Labels:
    """The class index of each of `count` samples. Fewer than two classes raise a `UsageError`."""
    classes, labels = encode_labels(y, count)
    if len(classes) < 2:
        raise UsageError("A discriminant needs at least two people, but y holds one class.")
    return labels


def between_factor(means: Array, labels: Labels, values: Array) -> Array:
    """Rows B with `B.T @ B` the between-class scatter. `values` are those of the total scatter."""
    between: Array = means * np.sqrt(np.bincount(labels))[:, None]
    if np.square(between).sum() <= RANK_TOLERANCE * values[0]:
        raise UsageError("Every class has the same mean, so no direction tells them apart.")
    return between


def no_variation_within_classes() -> UsageError:
    """The error for a method that needs within-class scatter and finds none."""
    return UsageError(
        "This method needs two different photos of at least one person, but each has one photo "
        "or only duplicates. Eigenfaces and NullSpaceLDA work with one photo a person."
    )

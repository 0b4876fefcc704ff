"""What the scikit-learn estimators share: input checks, base classes, and saving without pickle.

Settings live in `__init__`. Learnt values live in attributes that end in `_`, and are only numeric
or string arrays and plain scalars. Every estimator takes rows (n, d) or a stack (n, height, width).
"""

import contextlib
import math
from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from mien._core.linalg import Array, Labels
from mien.errors import SettingError, UsageError

type Shape = tuple[int, int]
"""An image's height and width."""

MOST_KERNEL_SAMPLES = 5000
"""A kernel matrix grows as the square of the samples, and its eigenvectors' cost as the cube."""

_LARGEST_VALUE = 1e15  # Its square still fits a float32.


def check_number(
    name: str, value: object, least: float, most: float = math.inf, *, whole: bool = False
) -> None:
    """Refuse a setting that is not a finite number from `least` to `most`."""
    number: Any = value
    right_type = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (right_type and abs(number) < 1e300 and least <= number <= most):
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise SettingError(f"{name} must be a {'whole ' * whole}number {span}, not {value!r}.")


def check_choice(name: str, value: object, *choices: object) -> None:
    """Raise a `SettingError` unless the setting `name` is one of `choices`."""
    if value not in choices:
        raise SettingError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_shape(name: str, value: Any) -> Shape:
    """Return a setting as (height, width), or raise a `SettingError` that names it."""
    if np.array(value, object).shape != (2,):
        raise SettingError(f"{name} must be (height, width), not {value!r}.")
    for length in value:
        check_number(f"Each side of {name}", length, 1, whole=True)
    return int(value[0]), int(value[1])


def check_kernel_size(count: int) -> None:
    """Raise a `UsageError` if `count` samples are too many for a kernel matrix."""
    if count > MOST_KERNEL_SAMPLES:
        raise UsageError(
            f"Kernel methods take at most {MOST_KERNEL_SAMPLES:,} samples, not {count:,}. "
            "Use fewer, or a linear subspace with a nearest classifier."
        )


def encode_labels(y: ArrayLike | None, count: int) -> tuple[NDArray[Any], Labels]:
    """The sorted distinct labels of `count` samples, and each sample's index among them."""
    if y is None:
        raise UsageError("This estimator requires y to be passed, but the target y is None.")
    with _as_usage_error():
        labels = column_or_1d(y, warn=True)
        if labels.dtype == object and len({isinstance(label, str) for label in labels}) > 1:
            raise UsageError("The labels mix names with numbers or missing values.")
        if labels.dtype.kind == "f" and not np.isfinite(labels).all():
            raise UsageError("The labels y contain NaN or infinity.")
        kind = type_of_target(labels, input_name="y", raise_unknown=True)
    if kind not in ("binary", "multiclass"):
        raise UsageError(f"Unknown label type: {kind}. Labels are names or whole numbers.")
    if len(labels) != count:
        raise UsageError(f"There are {count} samples but {len(labels)} labels.")
    classes, indices = np.unique(labels, return_inverse=True)
    return classes, indices


class Estimator(BaseEstimator):
    """The base that checks input. After `fit`, input must have the size that it had there."""

    def _rows(self, X: ArrayLike, *, fitting: bool = False) -> Array:
        """Checked rows in float64. They may be the caller's own array: never write to them."""
        return self._checked(X, fitting)[0].astype(np.float64, copy=False)

    def _images(self, X: ArrayLike, *, fitting: bool = False) -> Array:
        """A checked float64 stack, with uint8 divided by 255, for estimators with a `shape`."""
        rows, shape = self._checked(X, fitting)
        images = rows.reshape(len(rows), *shape)
        return images / 255 if images.dtype == np.uint8 else images.astype(np.float64, copy=False)

    def _checked(self, X: Any, fitting: bool) -> tuple[NDArray[Any], Shape]:
        """Rows in their own number type, which spares a copy, and the shape of one as an image."""
        if not fitting:
            check_is_fitted(self)
        X, stacked = _flattened(X)
        stated = getattr(self, "shape", None)
        expected = None if stated is None else check_shape("shape", stated)
        if not fitting and hasattr(self, "image_shape_") and self.image_shape_[0] > 1:
            expected = (int(self.image_shape_[0]), int(self.image_shape_[1]))
        if stacked and expected and stacked != expected:
            raise UsageError(f"The images have the shape {stacked}, but {expected} is expected.")

        with _as_usage_error():
            rows = validate_data(self, X, reset=fitting, ensure_all_finite=False)
        if rows.dtype.kind not in "biuf":
            raise UsageError(f"X must hold numbers, not {rows.dtype}.")
        if not -_LARGEST_VALUE <= float(rows.min()) <= float(rows.max()) <= _LARGEST_VALUE:
            raise UsageError(f"X contains NaN, infinity or a value beyond {_LARGEST_VALUE:g}.")
        shape = stacked or expected or (1, rows.shape[1])
        if math.prod(shape) != rows.shape[1]:
            raise UsageError(f"Rows of {rows.shape[1]} values are not images of shape {shape}.")
        if fitting:
            self.image_shape_: Labels = np.array(shape)
        return rows, shape

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


class Transformer(TransformerMixin, Estimator):
    """A transformer that learns in `fit`."""

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Learn from training samples.

        Args:
            X: Rows of shape (samples, features), or grey images of shape (samples, height, width).
            y: The person of each sample, as names or whole numbers. Supervised methods need it, and
                the others ignore it.

        Returns:
            This estimator, fitted.
        """
        raise NotImplementedError

    def transform(self, X: ArrayLike) -> Array:
        """Compute the features of each sample.

        Args:
            X: Rows of shape (samples, features), or grey images of shape (samples, height, width).
                The size must be that of the samples in `fit`.

        Returns:
            An array of shape (samples, output features).
        """
        raise NotImplementedError


class Supervised:
    """Marks a transformer whose `fit` needs labels. It comes first among the bases."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.target_tags.required = True
        return tags


class FixedTransformer(Transformer):
    """A transformer that learns nothing, so `transform` works without `fit`."""

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Check the samples and note their size, which later input must then have.

        Args:
            X: Rows of shape (samples, features), or grey images of shape (samples, height, width).
            y: Ignored.

        Returns:
            This estimator.
        """
        self._checked(X, fitting=True)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


class Classifier(ClassifierMixin, Estimator):
    """The base of classifiers. A subclass writes `fit`, which sets `classes_`, and `scores`."""

    classes_: NDArray[Any]

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the classes from labelled samples.

        Args:
            X: Rows of shape (samples, features), or grey images of shape (samples, height, width).
            y: The person of each sample, as names or whole numbers.

        Returns:
            This classifier, with the sorted distinct labels in `classes_`.
        """
        raise NotImplementedError

    def scores(self, X: ArrayLike) -> Array:
        """Score each sample against each class. A higher score is a closer match.

        Args:
            X: Samples of the size that was given to `fit`.

        Returns:
            An array of shape (samples, classes), however few the classes, with columns in the order
            of `classes_`.
        """
        raise NotImplementedError

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Choose the closest class for each sample. A tie goes to the label that sorts first.

        Args:
            X: Samples of the size that was given to `fit`.

        Returns:
            One label from `classes_` for each sample.
        """
        closest = self.scores(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[closest]
        return labels

    def decision_function(self, X: ArrayLike) -> Array:
        """Give `scores` in the layout that scikit-learn's metrics take.

        Args:
            X: Samples of the size that was given to `fit`.

        Returns:
            The scores, of shape (samples, classes). With two classes it is the second's score less
            the first's, of shape (samples,).
        """
        scores = self.scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores


def _flattened(X: Any) -> tuple[Any, Shape | None]:
    """A stack as rows, with the shape of its images. Anything else is left for scikit-learn."""
    if isinstance(X, list | tuple) or getattr(X, "shape", None) is None or len(X.shape) == 1:
        if np.iterable(X) and len(sizes := {np.shape(sample) for sample in X}) > 1:
            first, second, *_ = sorted(sizes)
            raise UsageError(f"The samples have mixed sizes, such as {first} and {second}.")
        X = np.asarray(list(X) if np.iterable(X) else X)
    if len(X.shape) > 3:
        raise UsageError(f"X must be rows or a stack of grey images, not of shape {X.shape}.")
    if len(X.shape) < 3:
        return X, None
    count, height, width = X.shape
    return np.asarray(X).reshape(count, height * width), (height, width)


@contextlib.contextmanager
def _as_usage_error() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise UsageError(str(error)) from error

"""Template matching (Brunelli and Poggio 1993)."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from mien._core.estimator import Classifier, Shape, check_number, encode_labels
from mien._core.linalg import Array, in_batches, unit
from mien.classify.nearest import by_class

_WINDOWS_A_PRODUCT = 512


class TemplateCorrelation(Classifier):
    """Scores a class by the best correlation with any of its images, from -1 to 1.

    The score ignores positive gain and offset, and is 0 for a flat image.

    Args:
        shift: How many pixels a probe may move each way, limited to a quarter of its side.
        shape: The (height, width) of the images, needed only if they are given as rows.
    """

    def __init__(self, shift: int = 2, shape: Shape | None = None) -> None:
        self.shift = shift
        self.shape = shape

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_number("shift", self.shift, 0, whole=True)
        images = self._images(X, fitting=True)
        self.classes_, labels = encode_labels(y, len(images))
        order, self.starts_ = by_class(labels)
        self.margins_ = np.minimum(self.shift, self.image_shape_ // 4)
        self.templates_ = in_batches(lambda part: self._window(images[part], *self.margins_), order)
        return self

    def scores(self, X: ArrayLike) -> Array:
        return in_batches(self._scores, self._images(X))

    def _scores(self, images: Array) -> Array:
        best = np.full((len(images), len(self.templates_)), -1.0)
        shifts = list(np.ndindex(*(2 * self.margins_ + 1)))
        # Reading the templates is the cost, so few images take many shifts in one product.
        step = max(1, _WINDOWS_A_PRODUCT // len(images))
        for start in range(0, len(shifts), step):
            windows = np.vstack([self._window(images, *at) for at in shifts[start : start + step]])
            products = (windows @ self.templates_.T).reshape(-1, *best.shape)
            np.maximum(best, products.max(axis=0), out=best)
        return np.maximum.reduceat(np.minimum(best, 1), self.starts_, axis=1)

    def _window(self, images: Array, top: int, left: int) -> Array:
        """A template-sized part of each image, as a row of zero mean and unit length."""
        height, width = self.image_shape_ - 2 * self.margins_
        rows = images[:, top : top + height, left : left + width].reshape(len(images), -1)
        rows = rows - rows[:, :1]  # A flat window becomes exactly zero.
        return unit(rows - rows.mean(axis=1, keepdims=True))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # On two features, correlation is only a sign.
        return tags

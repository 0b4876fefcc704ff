"""What the feature extractors share."""

from numpy.typing import ArrayLike

from mien._core.estimator import FixedTransformer
from mien._core.linalg import Array, in_batches


class Extractor(FixedTransformer):
    """Turns each image into a row, and learns nothing. A subclass writes `_describe`."""

    def transform(self, X: ArrayLike) -> Array:
        images = self._images(X)
        return in_batches(self._describe, images).reshape(len(images), -1)

    def _describe(self, images: Array) -> Array:
        raise NotImplementedError

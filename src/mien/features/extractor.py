"""What the feature extractors share."""

from numpy.typing import ArrayLike

from mien._core.estimator import FixedTransformer
from mien._core.linalg import Array, in_batches


class Extractor(FixedTransformer):
    """Turns each image into a row, and learns nothing. A subclass writes `_extract`."""

    def transform(self, X: ArrayLike) -> Array:
        """Compute the features of each image. It needs no `fit`.

        Args:
            X: Grey images of shape (samples, height, width), or rows of their pixels. `uint8`
                values are divided by 255.

        Returns:
            An array of shape (samples, output features).
        """
        images = self._images(X)
        return in_batches(self._extract, images).reshape(len(images), -1)

    def _extract(self, images: Array) -> Array:
        raise NotImplementedError

"""What the light normalisers share."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter

from mien._core.estimator import Transformer
from mien._core.linalg import Array, in_batches


class Normaliser(Transformer):
    """The base of the light normalisers. A subclass writes `_normalise`."""

    def transform(self, X: ArrayLike) -> Array:
        """Normalise the light of each image.

        Args:
            X: Grey images of shape (samples, height, width), or rows of their pixels. `uint8`
                values are divided by 255.

        Returns:
            The normalised images in float64: a stack for a stack, and rows for rows.
        """
        images = in_batches(self._normalise, self._images(X))
        return images if np.asarray(X).ndim == 3 else images.reshape(len(images), -1)

    def _normalise(self, images: Array) -> Array:
        raise NotImplementedError


def blurred(images: Array, sigma: float, order: tuple[int, int] = (0, 0)) -> Array:
    """Each image under a Gaussian, or under its derivatives of `order` down and across."""
    filtered: Array = gaussian_filter(images, sigma, order, axes=(-2, -1))
    return filtered

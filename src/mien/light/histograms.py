"""Normalisers that remap grey levels by their rank."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from mien._core.estimator import FixedTransformer, Shape, check_number
from mien._core.linalg import Array, spread_out
from mien._core.validation import proportioned
from mien.light.normaliser import Normaliser

_SHARES = np.linspace(0, 1, 1025)
_MOST_REFERENCE_FACES = 1000


def equalised(images: Array) -> Array:
    """Each pixel's mid-rank in its image, from 0 to 1."""
    ranks = rankdata(images.reshape(len(images), -1), axis=1)
    shares: Array = (ranks - 0.5) / ranks.shape[1]
    return shares.reshape(images.shape)


def block_equalised(images: Array, block: int | None = None) -> Array:
    """Equalise a stack in blocks that overlap by half, as `BlockEqualisation` describes."""
    _, height, width = proportioned(images).shape
    if block is not None:
        check_number("block", block, 2, max(2, height, width), whole=True)
    half = max(1, round(width / 8)) if block is None else block // 2
    margins = [(half, half + -length % half) for length in (height, width)]
    padded = np.pad(images, [(0, 0), *margins], "symmetric")
    # Triangles that overlap by half add up to 1, so the blend needs no division.
    triangle = 1 - np.abs(np.arange(2 * half) + 0.5 - half) / half
    window = np.outer(triangle, triangle)
    blend = np.zeros(padded.shape)
    for top in range(0, height + half, half):
        for left in range(0, width + half, half):
            inside = np.s_[:, top : top + 2 * half, left : left + 2 * half]
            blend[inside] += window * equalised(padded[inside])
    return blend[:, half : half + height, half : half + width]


class BlockEqualisation(Normaliser, FixedTransformer):
    """Histogram equalisation in blocks that overlap by half. Any increasing grey map is ignored.

    A reconstruction, after Xie and Lam 2005. The result lies from 0 to 1.

    Args:
        block: A block's side in pixels, rounded down to an even number. None takes a quarter of the
            width.
        shape: The (height, width) of the images, needed only if they are given as rows.
    """

    def __init__(self, block: int | None = None, shape: Shape | None = None) -> None:
        self.block = block
        self.shape = shape

    def _normalise(self, images: Array) -> Array:
        return block_equalised(images, self.block)


class HistogramFitting(Normaliser):
    """Gives each side of a face the histogram of the well-lit faces in `fit`, and blends the two.

    A reconstruction, after Kahraman, Kurt and Gökmen 2007. It corrects only light from the side.
    Every pixel counts as face, so crop closely.

    Args:
        shape: The (height, width) of the images, needed only if they are given as rows.
    """

    def __init__(self, shape: Shape | None = None) -> None:
        self.shape = shape

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        images = self._images(X, fitting=True)
        reference = images[spread_out(len(images), _MOST_REFERENCE_FACES)]
        self.quantiles_ = np.quantile(np.sort(reference, axis=None), _SHARES)
        return self

    def _normalise(self, images: Array) -> Array:
        width = images.shape[2]
        half = (width + 1) // 2  # A middle column belongs to both sides.
        rightness = np.clip((np.arange(width) + 0.5) * 2 / width - 0.5, 0, 1)
        fitted = np.empty(images.shape)
        for result, image in zip(fitted, images, strict=True):
            levels, places = np.unique(image, return_inverse=True)
            left, right = (
                self._mapped(levels, side)[places].reshape(image.shape)
                for side in (image[:, :half], image[:, -half:])
            )
            result[:] = left + rightness * (right - left)
        return fitted

    def _mapped(self, levels: Array, side: Array) -> Array:
        """The reference's grey at the mid-rank that each level has among the pixels of `side`."""
        ordered = np.sort(side, axis=None)
        ranks = ordered.searchsorted(levels, "left") + ordered.searchsorted(levels, "right")
        return np.asarray(np.interp(ranks / (2 * side.size), _SHARES, self.quantiles_))

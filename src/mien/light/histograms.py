"""Normalisers that remap grey levels by their rank."""

from collections.abc import Iterator
from itertools import product
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from mien._core.estimator import FixedTransformer, Shape, check_number
from mien._core.linalg import Array, spread_out
from mien._core.validation import check_sides, proportioned
from mien.light.normaliser import Normaliser

_SHARES = np.linspace(0, 1, 1025)
_WINDOW_SHARES = np.linspace(0, 1, 65)
_MOST_REFERENCE_FACES = 1000
_MOST_WINDOWS_A_SIDE = 64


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

    A reconstruction, after Kahraman, Kurt and Gökmen 2007. Two halves correct only broad light from
    the side; a `grid` also removes shadows and highlights. Every pixel counts as face, so crop
    closely.

    Args:
        shape: The (height, width) of the images, needed only if they are given as rows.
        grid: The (rows, columns) of overlapping windows to use in place of the halves, each at most
            64. A window gets the histogram that the same window has in the well-lit faces.
    """

    def __init__(self, shape: Shape | None = None, grid: Shape | None = None) -> None:
        self.shape = shape
        self.grid = grid

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        images = self._images(X, fitting=True)
        reference = images[spread_out(len(images), _MOST_REFERENCE_FACES)]
        if self.grid is None:
            self.quantiles_ = np.quantile(np.sort(reference, axis=None), _SHARES)
        else:
            windows = (np.sort(reference[inside], None) for inside, _ in self._windows(images))
            self.quantiles_ = np.array([np.quantile(pixels, _WINDOW_SHARES) for pixels in windows])
        return self

    def _normalise(self, images: Array) -> Array:
        return self._by_halves(images) if self.grid is None else self._by_windows(images)

    def _by_windows(self, images: Array) -> Array:
        fitted = np.zeros(images.shape)
        for (inside, weights), greys in zip(self._windows(images), self.quantiles_, strict=True):
            fitted[inside] += weights * np.interp(equalised(images[inside]), _WINDOW_SHARES, greys)
        return fitted

    def _windows(self, images: Array) -> Iterator[tuple[tuple[slice, ...], Array]]:
        """Each window's place in a stack, and its weight in the blend."""
        counts = check_sides("grid", self.grid, _MOST_WINDOWS_A_SIDE)
        for (rows, down), (columns, across) in product(
            *map(_triangles, counts, images.shape[1:], strict=True)
        ):
            yield (slice(None), rows, columns), np.outer(down, across)

    def _by_halves(self, images: Array) -> Array:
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


def _triangles(count: int, length: int) -> Iterator[tuple[slice, Array]]:
    """The extents and weights of windows along an axis. They overlap by half and add up to 1."""
    count = min(count, length)
    places = np.clip((np.arange(length) + 0.5) * count / length - 0.5, 0, count - 1)
    for number in range(count):
        weights = 1 - np.abs(places - number)
        first, last = np.flatnonzero(weights > 1e-9)[[0, -1]]
        yield slice(first, last + 1), weights[first : last + 1]

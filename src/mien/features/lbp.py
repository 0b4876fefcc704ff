"""Histograms of local binary patterns (Ahonen, Hadid and Pietikäinen 2006)."""

import numpy as np

from mien._core.estimator import Shape, check_number
from mien._core.linalg import Array, Labels
from mien._core.validation import check_sides
from mien.features.extractor import Extractor

_RING = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))
_BINS = 59
_MOST_CELLS = 256


def _bin_of_pattern() -> Labels:
    """Each pattern with at most two changes around the ring has a bin. The rest share the last."""
    patterns = np.arange(256, dtype=np.uint8)
    uniform = np.bitwise_count(patterns ^ (patterns << 1 | patterns >> 7)) <= 2
    return np.where(uniform, np.cumsum(uniform) - 1, _BINS - 1)


class LBPHistograms(Extractor):
    """A histogram of uniform local binary patterns, in 59 bins, for each cell of a grid.

    A pattern compares a pixel with eight on a square around it, so any increasing change of grey
    levels leaves it alone. Features are the roots of the bins' shares, which makes their Euclidean
    distance Hellinger's.

    Args:
        grid: The (rows, columns) of cells.
        radius: The distance from a pixel to the sides of its square, from 1 to 64 pixels.
        shape: The (height, width) of the images, needed only if they are given as rows.
    """

    def __init__(self, grid: Shape = (8, 8), radius: int = 2, shape: Shape | None = None) -> None:
        self.grid = grid
        self.radius = radius
        self.shape = shape

    def _extract(self, images: Array) -> Array:
        check_number("radius", self.radius, 1, 64, whole=True)
        count, height, width = images.shape
        rows, columns = np.minimum(check_sides("grid", self.grid, _MOST_CELLS), (height, width))
        padded = np.pad(images, ((0, 0), (self.radius,) * 2, (self.radius,) * 2), "edge")
        patterns = np.zeros(images.shape, np.uint8)
        for bit, (top, left) in enumerate(self.radius * np.array(_RING)):
            brighter = padded[:, top : top + height, left : left + width] >= images
            patterns |= brighter.view(np.uint8) << bit

        cells = np.arange(height)[:, None] * rows // height * columns
        cells = cells + np.arange(width) * columns // width
        histograms = np.arange(count)[:, None, None] * rows * columns + cells
        bins = histograms * _BINS + _bin_of_pattern()[patterns]
        totals = np.bincount(bins.ravel(), minlength=count * rows * columns * _BINS)
        counts = totals.reshape(count, -1, _BINS)
        roots: Array = np.sqrt(counts / counts.sum(axis=2, keepdims=True))
        return roots

"""The numerical core that the methods share."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[np.floating]
type Labels = NDArray[np.integer]
Fitted = dict[str, Array]
"""What a matcher learns from a gallery: plain arrays, so that it is stored without pickle."""

RANK_TOLERANCE = 1e-10
_BATCH = 512


def unit(rows: Array) -> Array:
    """Scale each row to length 1. A zero row stays zero, so it is similar to nothing."""
    lengths = np.sqrt(np.einsum("...i,...i->...", rows, rows))[..., None]
    scaled: Array = rows / np.maximum(lengths, 1e-12)
    return scaled


def class_means(rows: Array, labels: Labels) -> Array:
    """The mean row of each class. `labels` holds every value from 0 to its largest."""
    counts = np.bincount(labels)
    order = np.argsort(labels, kind="stable")
    sums: Array = np.add.reduceat(rows[order], np.cumsum(counts) - counts)
    return sums / counts[:, None].astype(rows.dtype)


def principal_axes(rows: Array) -> tuple[Array, Array]:
    """Orthonormal eigenvectors (as rows) and nonzero eigenvalues of `rows.T @ rows`, largest first.

    Solved in float64 on the smaller side of the data, since faces have more pixels than samples.
    """
    rows = rows.astype(np.float64, copy=False)
    wide = rows.shape[0] < rows.shape[1]
    values, vectors = positive_eigenpairs(rows @ rows.T if wide else rows.T @ rows)
    axes = (vectors / np.sqrt(values)).T @ rows if wide else vectors.T
    return axes, values


def positive_eigenpairs(scatter: Array) -> tuple[Array, Array]:
    """Nonzero eigenvalues, largest first, and their eigenvectors as columns."""
    values, vectors = np.linalg.eigh(scatter)
    kept = np.flatnonzero(values > RANK_TOLERANCE * values.max(initial=0))[::-1]
    return values[kept], vectors[:, kept]


def leading_eigenvectors(symmetric: Array, count: int) -> Array:
    """Columns for the algebraically largest eigenvalues, which matters when some are negative."""
    return np.linalg.eigh(symmetric)[1][:, ::-1][:, :count]


def signs(rows: Array) -> Array:
    """The factor, 1 or -1, that makes each row's entry of largest magnitude positive."""
    return np.where(rows.max(axis=1) >= -rows.min(axis=1), 1.0, -1.0)


def count_holding(share: float, values: Array) -> int:
    """How many of the leading `values` hold that share of their sum."""
    return min(len(values), int(np.searchsorted(np.cumsum(values), share * values.sum())) + 1)


def all_alike(rows: NDArray[Any]) -> bool:
    """Whether every row equals the first exactly."""
    return all(np.array_equal(row, rows[0]) for row in rows)


class Span:
    """The space that rows span about their mean: the range of the total scatter.

    Its basis is the scatter's eigenvectors, with the eigenvalues `values`, largest first. Methods
    work on coordinates in that basis, where the scatter is diagonal, and `lift` only their result.
    The rows are read a block at a time, in any number type, so no centred copy of them is made.
    """

    def __init__(self, rows: NDArray[Any]) -> None:
        self._rows, self._wide = rows, rows.shape[0] < rows.shape[1]
        # Among equal rows, rounding in the mean would pass for variation.
        self.mean: Array = (rows[:1] if all_alike(rows) else rows).mean(axis=0, dtype=np.float64)
        scatter = np.zeros((min(rows.shape),) * 2)
        for _, block in self._blocks():
            scatter += block @ block.T if self._wide else block.T @ block
        self.values, self._vectors = positive_eigenpairs(scatter)

    def lift(self, directions: Array) -> Array:
        """Directions, given as columns of coordinates, as rows in the original space."""
        if not self._wide:
            return directions.T @ self._vectors.T
        mixture = (directions.T / np.sqrt(self.values)) @ self._vectors.T
        mixture -= mixture.mean(axis=1, keepdims=True)  # This is cheaper than centring the rows.
        lifted = np.empty((len(mixture), len(self.mean)))
        for part in self._parts():
            np.matmul(mixture, self._rows[:, part], out=lifted[:, part])
        return lifted

    def project(self, directions: Array) -> Array:
        """The centred rows' products with directions that are given as columns of coordinates."""
        if self._wide:
            return self._vectors @ (directions * np.sqrt(self.values)[:, None])
        return centred_product(self._rows, self.mean, self.lift(directions))

    def class_means(self, labels: Labels) -> Array:
        """The coordinates of each class's mean."""
        if self._wide:
            return class_means(self._vectors, labels) * np.sqrt(self.values)
        sums = np.zeros((labels.max() + 1, len(self.mean)))
        for part, block in self._blocks():
            present, local = np.unique(labels[part], return_inverse=True)
            sums[present] += class_means(block, local) * np.bincount(local)[:, None]
        means: Array = sums / np.bincount(labels)[:, None] @ self._vectors
        return means

    def _parts(self) -> list[slice]:
        """Cuts across the longer side."""
        step = max(_BATCH, min(self._rows.shape) // 2)
        return [slice(start, start + step) for start in range(0, max(self._rows.shape), step)]

    def _blocks(self) -> Iterator[tuple[slice, Array]]:
        for part in self._parts():
            if self._wide:
                yield part, self._rows[:, part] - self.mean[part]
            else:
                yield part, self._rows[part] - self.mean


def in_batches(function: Callable[[Any], Array], samples: NDArray[Any]) -> Array:
    """Apply a function of many samples to a few at a time, which bounds its temporary arrays."""
    first = function(samples[:_BATCH])
    results = np.empty((len(samples), *first.shape[1:]))
    results[:_BATCH] = first
    for start in range(_BATCH, len(samples), _BATCH):
        results[start : start + _BATCH] = function(samples[start : start + _BATCH])
    return results


def centred_product(rows: NDArray[Any], mean: Array, axes: Array) -> Array:
    """Compute `(rows - mean) @ axes.T` in batches, without a centred copy of all the rows."""
    return in_batches(lambda batch: (batch - mean) @ axes.T, rows)


def squared_distances(first: Array, second: Array) -> Array:
    """The squared Euclidean distance from each row of `first` to each row of `second`.

    The rows should lie around the origin, or precision is lost. Equal rows give exactly 0.
    """
    sizes = np.vecdot(first, first)[:, None] + np.vecdot(second, second)
    squares: Array = first @ second.T
    squares *= -2
    squares += sizes
    sizes *= 1e-13  # A squared distance below this is only rounding error.
    squares[squares <= sizes] = 0
    return squares


def median_squared_distance(rows: Array) -> float:
    """The median squared distance between rows that differ, or 1 if none do.

    A thousand evenly spaced rows stand for a larger set.
    """
    sample = rows[spread_out(len(rows), 1000)]
    squares = squared_distances(sample, sample)
    return float(np.median(squares[squares > 0])) if squares.any() else 1.0


def resized(images: Array, shape: tuple[int, int]) -> Array:
    """A stack at another size. Each new pixel is the mean of the area that it covers."""
    down, across = map(_area_weights, images.shape[-2:], shape, strict=True)
    return down @ images @ across.T


def _area_weights(length: int, new_length: int) -> Array:
    edges = np.linspace(0, length, new_length + 1)[:, None]
    return np.diff(np.clip(edges - np.arange(length), 0, 1), axis=0) * new_length / length


@functools.lru_cache(maxsize=32)
def gaussian_weights(length: int, sigma: float, step: int = 1) -> Array:
    """The matrix that blurs a signal of `length` values and keeps one for every `step`."""
    centres = np.arange((step - 1) / 2, length, step)
    weights = np.exp(-((np.arange(length) - centres[:, None]) ** 2) / (2 * sigma**2))
    weights[weights < 1e-12] = 0  # Subnormal numbers would slow every product.
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def spread_out(count: int, most: int) -> Labels:
    """At most `most` evenly spaced indices below `count`."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)

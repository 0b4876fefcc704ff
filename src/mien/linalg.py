"""The numerical core that the methods share."""

import functools

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]
Labels = NDArray[np.integer]
Fitted = dict[str, Array]
"""What a matcher learns from a gallery: plain arrays, so that it is stored without pickle."""

RANK_TOLERANCE = 1e-10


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
    values, vectors = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    kept = np.flatnonzero(values > RANK_TOLERANCE * values.max(initial=0))[::-1]
    values, vectors = values[kept], vectors[:, kept]
    axes = (vectors / np.sqrt(values)).T @ rows if wide else vectors.T
    return axes, values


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

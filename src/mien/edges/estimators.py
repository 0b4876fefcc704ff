"""Edge maps, hills and shape descriptors as scikit-learn transformers, and so as recipe stages."""

import contextlib

import numpy as np
from numpy.typing import ArrayLike

from mien._core.estimator import FixedTransformer, Shape, check_choice, check_number
from mien._core.linalg import Array
from mien._core.validation import check_sides
from mien.edges.contours import prominent_edges
from mien.edges.filters import LAM, LEAST_EDGE_LAM, MOST_LAM, TAU, gradient, hill_image
from mien.edges.maps import HIGH, LOW, edge_map
from mien.edges.shape import DIRECTIONS, FREQUENCIES, shape_descriptor
from mien.errors import UsageError

_BLACK_LEVEL = 0.01
_MOST_CELLS = 64


class EdgeMaps(FixedTransformer):
    """Turns each image into its `edge_map`, as 0 and 1.

    Args:
        lam: The scale of the filter, from 0.01 to 1e6. Higher values ignore finer detail.
        tau: The kind of smoothness, from a membrane (0) to a thin plate (1).
        high: The quantile of the gradient's strength, from 0 to 1, at which an edge starts.
        low: The share of that strength, from 0 to 1, down to which an edge continues.
        keep: The share of the contours to keep; below 1, only the `prominent_edges` remain.
        log: Whether to find the edges in the log image, which keeps those on the dark side of a
            face.
        shape: The (height, width) of the images, needed only if they are given as rows.
    """

    def __init__(
        self,
        lam: float = LAM,
        tau: float = TAU,
        high: float = HIGH,
        low: float = LOW,
        keep: float = 1.0,
        log: bool = True,
        shape: Shape | None = None,
    ) -> None:
        self.lam, self.tau, self.high, self.low = lam, tau, high, low
        self.keep, self.log, self.shape = keep, log, shape

    def transform(self, X: ArrayLike) -> Array:
        """Compute the map of each image. It needs no `fit`.

        Args:
            X: Grey images of shape (samples, height, width), or rows of their pixels. `uint8`
                values are divided by 255.

        Returns:
            The maps in float64: a stack for a stack, and rows for rows.
        """
        check_number("lam", self.lam, LEAST_EDGE_LAM, MOST_LAM)
        for name in ("tau", "high", "low"):
            check_number(name, getattr(self, name), 0, 1)
        check_number("keep", self.keep, 1e-6, 1)
        check_choice("log", self.log, True, False)
        maps = np.array([self._map(image) for image in self._images(X)], float)
        return maps if np.asarray(X).ndim == 3 else maps.reshape(len(maps), -1)

    def _map(self, image: Array) -> Array:
        if self.log:
            image = np.log(image.clip(0) + _BLACK_LEVEL)
        edges = edge_map(image, self.lam, self.tau, self.high, self.low)
        if self.keep != 1:
            strength = np.hypot(*gradient(image, self.lam, self.tau))
            edges = prominent_edges(edges, strength, self.keep)
        return edges.astype(float)


class Hills(EdgeMaps):
    """Turns each image into the `hill_image` of its `edge_map`.

    Args:
        spread: The `lam` of the membrane filter that spreads the edges; 0 leaves them thin.
        lam: The scale of the filter, from 0.01 to 1e6. Higher values ignore finer detail.
        tau: The kind of smoothness, from a membrane (0) to a thin plate (1).
        high: The quantile of the gradient's strength, from 0 to 1, at which an edge starts.
        low: The share of that strength, from 0 to 1, down to which an edge continues.
        keep: The share of the contours to keep; below 1, only the `prominent_edges` remain.
        log: Whether to find the edges in the log image, which keeps those on the dark side of a
            face.
        shape: The (height, width) of the images, needed only if they are given as rows.
    """

    def __init__(
        self,
        spread: float = LAM,
        lam: float = LAM,
        tau: float = TAU,
        high: float = HIGH,
        low: float = LOW,
        keep: float = 1.0,
        log: bool = True,
        shape: Shape | None = None,
    ) -> None:
        super().__init__(lam, tau, high, low, keep, log, shape)
        self.spread = spread

    def _map(self, image: Array) -> Array:
        check_number("spread", self.spread, 0, MOST_LAM)
        return hill_image(super()._map(image), self.spread)


class ShapeDescriptors(FixedTransformer):
    """The `shape_descriptor` of the main object in each cell of a grid, 136 features a cell.

    A cell with no object large enough gives zeros.

    Args:
        grid: The (rows, columns) of cells, each at most 64.
        affine: Whether to ignore stretch and shear as well.
        shape: The (height, width) of the images, needed only if they are given as rows.
    """

    def __init__(
        self, grid: Shape = (1, 1), affine: bool = True, shape: Shape | None = None
    ) -> None:
        self.grid, self.affine, self.shape = grid, affine, shape

    def transform(self, X: ArrayLike) -> Array:
        images = self._images(X)
        check_choice("affine", self.affine, True, False)
        rows, columns = check_sides("grid", self.grid, _MOST_CELLS)
        found = np.zeros((len(images), rows, columns, (2 * FREQUENCIES + 1) * DIRECTIONS))
        for number, row, column in np.ndindex(found.shape[:3]):
            cell = np.array_split(np.array_split(images[number], rows)[row], columns, 1)[column]
            with contextlib.suppress(UsageError):
                found[number, row, column] = shape_descriptor(cell, affine=self.affine)
        return found.reshape(len(images), -1)

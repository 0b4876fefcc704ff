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
    """Each image's `edge_map` as 0 and 1, in the layout that was given.

    `log` finds the edges in the log image, which keeps those on the dark side of a face. `keep`
    below 1 keeps that share of the contours, the `prominent_edges`.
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
    """`EdgeMaps`, each made a `hill_image` by `spread`."""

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
    """The `shape_descriptor` of the main object in each cell of a `grid` of (rows, columns).

    A cell with no object large enough gives zeros.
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

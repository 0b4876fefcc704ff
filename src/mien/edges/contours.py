"""Tracing edges into contours, and keeping the prominent ones.

The selection is a reconstruction, after Kahraman and Gökmen's three-band appearance model.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mien._core.linalg import Array, Labels
from mien.edges.filters import as_image
from mien.edges.maps import Mask
from mien.errors import UsageError

# Side neighbours come first, since a diagonal step would leave the corner pixel behind.
_STEPS = ((1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1))
_LEAST_LOOP = 8
_CHORD = 3  # A direction is measured over this many pixels, since single steps are jagged.


class Contour(NamedTuple):
    """A chain of edge pixels."""

    points: Labels
    """(x, y) in order, each beside the one before."""

    @property
    def closed(self) -> bool:
        """Whether the chain has at least 8 pixels and its ends touch."""
        points = self.points
        return len(points) >= _LEAST_LOOP and bool(np.abs(points[0] - points[-1]).max() <= 1)

    @property
    def curvature(self) -> float:
        """The mean absolute turn, in radians a pixel."""
        chords = np.diff(self.points[::_CHORD] @ (1, 1j))
        turns = np.abs(np.angle(chords[1:] / chords[:-1])) / _CHORD
        return float(turns.mean()) if len(turns) else 0.0


def trace(edges: ArrayLike) -> list[Contour]:
    """Follow the edges of a map into chains. A branch is a contour of its own.

    Args:
        edges: A thin edge map of shape (height, width), nonzero on the edges.

    Returns:
        Contours that together hold each edge pixel once.
    """
    starts = [(x, y) for y, x in np.argwhere(as_image(edges)).tolist()]
    left = set(starts)

    def walk(x: int, y: int) -> list[tuple[int, int]]:
        path = []
        while step := next((to for dx, dy in _STEPS if (to := (x + dx, y + dy)) in left), None):
            left.remove(step)
            path.append(step)
            x, y = step
        return path

    contours = []
    for start in starts:
        if start in left:
            left.remove(start)
            onward, back = walk(*start), walk(*start)
            contours.append(Contour(np.array([*back[::-1], start, *onward])))
    return contours


def prominent_edges(edges: ArrayLike, strength: ArrayLike, keep: float = 0.3) -> Mask:
    """Keep the contours that are longest, strongest and straightest.

    Args:
        edges: A thin edge map of shape (height, width), nonzero on the edges.
        strength: The length of the gradient at each pixel, of the same shape.
        keep: The share of the contours to keep, above 0 and at most 1.

    Returns:
        A boolean map of the kept contours.
    """
    strength = as_image(strength)
    if not 0 < keep <= 1:
        raise UsageError(f"keep must be above 0 and at most 1, not {keep!r}.")
    if np.shape(edges) != strength.shape:
        raise UsageError(f"The edges have the shape {np.shape(edges)}, not {strength.shape}.")
    kept = np.zeros(strength.shape, bool)
    if not (contours := trace(edges)):
        return kept
    places = [tuple(contour.points.T[::-1]) for contour in contours]
    scores = (
        _spanning_one([len(contour.points) for contour in contours])
        + _spanning_one([strength[place].mean() for place in places])
        - _spanning_one([contour.curvature for contour in contours])
    )
    for index in np.argsort(-scores, kind="stable")[: math.ceil(keep * len(contours))]:
        kept[places[index]] = True
    return kept


def _spanning_one(values: list[float]) -> Array:
    scaled: Array = np.subtract(values, min(values)) / (max(values) - min(values) or 1)
    return scaled

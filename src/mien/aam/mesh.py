"""Piecewise-affine warps between a face and the rectangle in which it has the mean shape."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from mien._core.linalg import Array, Labels
from mien.aam.shapes import Shapes, as_points

_BORDER_POINTS_A_SIDE = 4


def triangulate(vertices: Shapes) -> Labels:
    """The Delaunay triangles of the vertices, as indices of shape (triangles, 3)."""
    from scipy.spatial import Delaunay  # It is slow to import, and fitting does not need it.

    return np.asarray(Delaunay(as_points(vertices)).simplices)


def border(low: complex, high: complex) -> Shapes:
    """Points around the rectangle between two corners."""
    corners = np.array([low, complex(high.real, low.imag), high, complex(low.real, high.imag)])
    return np.linspace(corners, np.roll(corners, -1), _BORDER_POINTS_A_SIDE, False).ravel()


def bounds(shape: Shapes, margin: float) -> tuple[complex, complex]:
    """The top left and bottom right corners of the box around a shape, widened by `margin`."""
    points = as_points(shape)
    return complex(*points.min(axis=0) - margin), complex(*points.max(axis=0) + margin)


def carriers(shape: Shapes, places: Shapes) -> Array:
    """Weights of a shape's points that give each place, and move it with the points near it."""
    offsets = shape - places[:, None]
    nearness = 1 / (np.abs(offsets) ** 2 + 0.01) ** 1.5
    terms = np.stack([np.ones(offsets.shape), offsets.real, offsets.imag], axis=1)
    weighted = terms * nearness[:, None]
    return np.asarray((np.linalg.pinv(weighted @ terms.mT) @ weighted)[:, 0])


def areas(vertices: Shapes, triangles: Labels) -> Array:
    """The area of each triangle, with a sign so that a folded one shows."""
    a, b, c = vertices[triangles].T
    return np.asarray(((b - a).conj() * (c - a)).imag / 2)


def rasterise(vertices: Shapes, triangles: Labels, size: tuple[int, int]) -> tuple[Labels, Array]:
    """Each pixel's three vertices and their weights, which are all 0 outside the mesh."""
    corners = np.zeros((*size[::-1], 3), np.int32)
    weights = np.zeros(corners.shape, np.float32)
    triangles = triangles[np.abs(areas(vertices, triangles)) > 1e-9]
    points = as_points(vertices[triangles])
    inverses = np.linalg.inv(np.concatenate([points, np.ones((len(points), 3, 1))], axis=2))
    starts = np.floor(points.min(axis=1)).clip(0, size).astype(int).tolist()
    ends = np.ceil(points.max(axis=1) + 1).clip(0, size).astype(int).tolist()
    xs, ys = np.arange(size[0])[:, None], np.arange(size[1])[:, None, None]
    for triangle, (dx, dy, base), (x1, y1), (x2, y2) in zip(
        triangles, inverses, starts, ends, strict=True
    ):
        shares = xs[x1:x2] * dx + (ys[y1:y2] * dy + base)
        inside = shares.min(axis=2) >= -1e-6
        corners[y1:y2, x1:x2][inside] = triangle
        weights[y1:y2, x1:x2][inside] = shares[inside]
    return corners, weights


def morph(
    image: NDArray[Any], source: Shapes, target: Shapes, size: tuple[int, int]
) -> NDArray[Any]:
    """A picture of `size` that shows at each target point what `image` has at the source point."""
    corners, weights = rasterise(target, triangulate(target), size)
    places = (source.astype(np.complex64)[corners] * weights).sum(axis=2)
    return _sampled(image, as_points(places))


def _sampled(image: NDArray[Any], x: Any, y: Any = None) -> NDArray[Any]:
    return np.asarray(cv2.remap(image, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE))


@dataclass(frozen=True, eq=False)
class Frame:
    """A rectangle of pixels around the mean shape. Its border moves with the nearest points."""

    mean: Shapes
    scale: float
    """The number of pixels in one eye distance."""
    margin: float
    """The room around the mean shape, in eye distances."""
    triangles: Labels

    @classmethod
    def around(cls, mean: Shapes, scale: float, margin: float) -> Self:
        """Build the frame of a mean shape, triangulating its points and the border."""
        corners = border(*bounds(mean, margin))
        return cls(mean, scale, margin, triangulate(np.append(mean, corners)))

    @cached_property
    def origin(self) -> complex:
        """The top left corner, in the coordinates of the mean shape."""
        return bounds(self.mean, self.margin)[0]

    @cached_property
    def size(self) -> tuple[int, int]:
        """The width and height in pixels."""
        extent = (bounds(self.mean, self.margin)[1] - self.origin) * self.scale
        return int(extent.real) + 1, int(extent.imag) + 1

    @cached_property
    def places(self) -> Shapes:
        """Where each pixel lies, in the coordinates of the mean shape."""
        y, x = np.indices(self.size[::-1])
        return np.asarray((x + 1j * y) / self.scale + self.origin)

    @cached_property
    def spread(self) -> Array:
        """The matrix that gives the mesh's vertices from a shape's points."""
        corners = border(*bounds(self.mean, self.margin))
        return np.vstack([np.eye(len(self.mean)), carriers(self.mean, corners)])

    @cached_property
    def weights(self) -> Array:
        """The matrix of shape (points, pixels) that gives each pixel's source from a shape."""
        vertices = self.in_pixels(self.spread @ self.mean)
        corners, shares = rasterise(vertices, self.triangles, self.size)
        spread = self.spread.astype(np.float32)
        weights = shares.reshape(-1, 1, 3) @ spread[corners.reshape(-1, 3)]
        return np.ascontiguousarray(weights[:, 0].T)

    @cached_property
    def outside(self) -> Array:
        """Each pixel's distance from the face in eye distances, which is 0 on the face."""
        return self.distances(self.mean)

    def distances(self, places: Shapes) -> Array:
        """Each pixel's distance from the hull of some places, in eye distances; 0 within it."""
        hull = cv2.convexHull(as_points(self.in_pixels(places)).round().astype(np.int32))
        beyond = cv2.fillConvexPoly(np.ones(self.size[::-1], np.uint8), hull, (0,))
        return np.asarray(cv2.distanceTransform(beyond, cv2.DIST_L2, 5) / self.scale)

    @cached_property
    def slopes(self) -> Array:
        """Two matrices that give the warp's derivatives along x and y at each point.

        Each is the mean over the triangles that meet there, weighted by area.
        """
        vertices = self.spread @ self.mean
        corners, area = vertices[self.triangles], areas(vertices, self.triangles)
        normals = 0.5j * (np.roll(corners, 1, 1) - np.roll(corners, -1, 1)) * np.sign(area)[:, None]
        touching = np.eye(len(vertices))[self.triangles].sum(axis=1).T[: len(self.mean)]
        sums = touching @ np.einsum("tc,tcp->tp", normals, self.spread[self.triangles])
        means = sums / np.maximum(touching @ np.abs(area), 1e-12)[:, None]
        return np.array([means.real, means.imag])

    def in_pixels(self, places: Shapes) -> Shapes:
        """Convert places from the coordinates of the mean shape to the frame's pixels."""
        return (places - self.origin) * self.scale

    def warp(self, images: list[Array], shapes: Shapes) -> Array:
        """Each image under its shape, as it looks with the mean shape."""
        rows = np.concatenate([shapes.real, shapes.imag]).astype(np.float32)
        xs, ys = (rows @ self.weights).reshape(2, len(shapes), *self.size[::-1])
        return np.array(list(map(_sampled, images, xs, ys, strict=True)))

    def compose(self, shapes: Shapes, moves: Shapes) -> Shapes:
        """Where the warps of `shapes` take the mean's points once those have moved."""
        along_x, along_y = shapes @ self.slopes.mT
        return np.asarray(shapes + moves.real * along_x + moves.imag * along_y)

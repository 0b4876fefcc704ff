"""Goal-directed detection of eye edges: a reconstruction, after Gökmen, Kurt, Kahraman and Çapar.

The edge filter is tuned to marked eyes, steered to the lids and to the sides of the iris, and the
contours that are shaped like an eye are paired.
"""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import distance_transform_edt

from mien._core.linalg import Array, unit
from mien.edges.filters import LAM, TAU, as_image, gradient
from mien.edges.maps import HIGH, LOW, Mask, link, thin
from mien.edges.shape import shape_descriptor
from mien.errors import UsageError

_FILTERS = tuple(product((1.0, 2.0, 4.0, 8.0, 16.0), (0.0, 0.25, 0.5, 0.75, 1.0)))
_LEAST_SHARE = 0.5  # A steered filter keeps the edges within 60 degrees of its direction.
_PATCH_MARGIN = 0.25  # This is a share of the eye's width.
_QUANTILES = (0.8, 0.85, 0.9, 0.93, 0.96, 0.98)
_WIDTHS = 0.4, 1.6  # A candidate's width lies between these multiples of a marked eye's.
_MOST_CANDIDATES = 40
_APART, _MOST_TILT = (0.3, 0.65), np.radians(30)
_TEMPLATE_SIZE, _TEMPLATE_EYES = (40, 24), (10 + 10j, 30 + 10j)
_LEAST_CORRELATION = 0.1


def eye_edges(image: ArrayLike, lam: float = LAM, tau: float = TAU, high: float = HIGH) -> Mask:
    """Find edges with the filter steered down, for eyelids, and across, for the sides of an iris.

    A reconstruction.

    Args:
        image: A grey image of shape (height, width).
        lam: The scale of the filter, from 0.01 to 1e6. Higher values ignore finer detail.
        tau: The kind of smoothness, from a membrane (0) to a thin plate (1).
        high: The quantile of the gradient's strength, from 0 to 1, at which an edge starts.

    Returns:
        Boolean maps of shape (2, height, width): the lying edges, then the upright ones.
    """
    if not 0 <= high <= 1:
        raise UsageError(f"high must be from 0 to 1, not {high!r}.")
    slopes = gradient(image, lam, tau)
    strength = np.hypot(*slopes)
    threshold = max(float(np.quantile(strength, high)), 1e-9 * strength.max())
    ridges = (thin(slopes * np.reshape(axis, (2, 1, 1))) for axis in ((0, 1), (1, 0)))
    facing = (np.where(ridge >= _LEAST_SHARE * strength, ridge, 0) for ridge in ridges)
    return np.array([link(ridge, LOW * threshold, threshold) for ridge in facing])


def edge_f_measure(found: ArrayLike, marked: ArrayLike, tolerance: float = 1.5) -> float:
    """Score an edge map by the harmonic mean of its precision and its recall.

    Args:
        found: An edge map of shape (height, width), nonzero on the edges.
        marked: The true edges, of the same shape.
        tolerance: The distance in pixels up to which two edge pixels count as the same.

    Returns:
        A number from 0 to 1, which is 0 if either map is empty.
    """
    first, second = as_image(found) != 0, as_image(marked) != 0
    if first.shape != second.shape:
        raise UsageError(f"The maps differ in shape: {first.shape} and {second.shape}.")
    if not (first.any() and second.any()):
        return 0.0
    precision, recall = (
        float((distance_transform_edt(~other)[one] <= tolerance).mean())
        for one, other in ((first, second), (second, first))
    )
    return 2 * precision * recall / (precision + recall or 1)


@dataclass(frozen=True, eq=False)
class EyeSearch:
    """A search for the two eyes of a face crop, from `tune_to_eyes`. A reconstruction.

    Attributes:
        lam: The scale of the filter that found the marked eyes' edges best.
        tau: Its kind of smoothness.
        f_measure: Its mean `edge_f_measure` on those eyes.
        width: Their mean width in pixels.
        prototype: Their mean `shape_descriptor`.
        template: The mean picture of both eyes, as a centred row of length 1.
    """

    lam: float
    tau: float
    f_measure: float
    width: float
    prototype: Array
    template: Array

    def find(self, face: ArrayLike) -> tuple[Array, Array] | None:
        """Find the pair of contours that is most like two eyes.

        Args:
            face: A grey crop of shape (height, width), at the scale of the marked faces. Its eyes
                are 0.3 to 0.65 of its width apart, and tilted by at most 30 degrees.

        Returns:
            Two convex outlines as (x, y), the viewer's left first, or None if no pair qualifies.
        """
        grey = as_image(face)
        closest = sorted(self._candidates(grey), key=lambda pair: pair[0])[:_MOST_CANDIDATES]
        placed = [(_centre(hull), distance, hull) for distance, hull in closest]
        placed.sort(key=lambda candidate: candidate[0].real)
        best, least = None, np.inf
        for (left, first, left_hull), (right, second, right_hull) in combinations(placed, 2):
            apart, tilt = abs(right - left) / grey.shape[1], abs(np.angle(right - left))
            if not (_APART[0] <= apart <= _APART[1] and tilt <= _MOST_TILT):
                continue
            correlation = float(_both_eyes(grey, left, right) @ self.template)
            if (
                correlation > _LEAST_CORRELATION
                and (cost := first + second + 1 / correlation) < least
            ):
                best, least = (left_hull, right_hull), cost
        return best

    def _candidates(self, grey: Array) -> Iterator[tuple[float, Array]]:
        """The outlines of linked edges of an eye's size, each with its distance from the prototype.

        An eye joins its brow at a low threshold and breaks up at a high one, so several are tried.
        """
        seen = set()
        for high in _QUANTILES:
            edges = np.asarray(eye_edges(grey, self.lam, self.tau, high).any(axis=0), np.uint8)
            for contour in cv2.findContours(edges, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
                _, _, width, height = box = tuple(cv2.boundingRect(contour))
                if (
                    box in seen
                    or height > width
                    or not _WIDTHS[0] < width / self.width < _WIDTHS[1]
                ):
                    continue
                seen.add(box)
                hull = _hull(contour[:, 0])
                with contextlib.suppress(UsageError):  # A straight edge encloses nothing.
                    descriptor = shape_descriptor(grey, hull, affine=False)
                    yield float(np.linalg.norm(descriptor - self.prototype)), hull


def tune_to_eyes(faces: Sequence[ArrayLike], outlines: ArrayLike) -> EyeSearch:
    """Choose the edge filter that best finds marked eyes, and learn their shape. A reconstruction.

    It tries `lam` of 1, 2, 4, 8 and 16 with `tau` of 0, 0.25, 0.5, 0.75 and 1.

    Args:
        faces: Grey crops of shape (height, width), all at about one scale.
        outlines: Three or more points (x, y) on the lids of each eye, the viewer's left first, of
            shape (faces, 2, points, 2).

    Returns:
        The tuned search.

    Raises:
        UsageError: The outlines do not match the faces, or one encloses fewer than 8 pixels.
    """
    greys, points = [as_image(face) for face in faces], np.asarray(outlines, float)
    if points.ndim != 4 or points.shape != (len(greys), 2, points.shape[2], 2) or not points.size:
        raise UsageError(f"outlines must be ({len(greys)}, 2, points, 2), not {points.shape}.")
    eyes, pairs = [], []
    for grey, both in zip(greys, points, strict=True):
        if not ((both >= 0) & (both < grey.shape[::-1])).all():
            raise UsageError("An outline has a point outside its face's crop.")
        eyes += [(grey, _hull(outline)) for outline in both]
        pairs.append(_both_eyes(grey, *map(_centre, both)))
    prototype = np.mean([shape_descriptor(*eye, affine=False) for eye in eyes], axis=0)
    patches = [_patch(*eye) for eye in eyes]
    scores = [
        np.mean([edge_f_measure(eye_edges(eye, *pair).any(axis=0), lids) for eye, lids in patches])
        for pair in _FILTERS
    ]
    lam, tau = _FILTERS[int(np.argmax(scores))]
    width = float(np.ptp(points[..., 0], axis=2).mean())
    return EyeSearch(lam, tau, float(max(scores)), width, prototype, unit(np.mean(pairs, axis=0)))


def _patch(grey: Array, outline: Array) -> tuple[Array, Array]:
    """An eye with a margin of skin, and the map of its marked lids."""
    lids = np.zeros(grey.shape, np.uint8)
    cv2.polylines(lids, [outline.round().astype(np.int32)], True, (1,))
    margin = _PATCH_MARGIN * np.ptp(outline[:, 0])
    x1, y1 = (outline.min(axis=0) - margin).clip(0).astype(int)
    x2, y2 = (outline.max(axis=0) + margin + 2).astype(int)
    return grey[y1:y2, x1:x2], lids[y1:y2, x1:x2].astype(float)


def _hull(points: ArrayLike) -> Array:
    """The convex hull. It ends on its shortest side, so that it does not pass for an open one."""
    hull = np.asarray(cv2.convexHull(np.asarray(points, np.float32)), float)[:, 0]
    return np.roll(hull, -int(np.linalg.norm(hull - np.roll(hull, 1, 0), axis=1).argmin()), 0)


def _centre(outline: Array) -> complex:
    return complex(*(outline.min(axis=0) + outline.max(axis=0)) / 2)


def _both_eyes(grey: Array, left: complex, right: complex) -> Array:
    """The picture around two eyes, levelled and scaled, as a centred row of length 1."""
    turn = (right - left) / (_TEMPLATE_EYES[1] - _TEMPLATE_EYES[0])
    columns = np.array([turn, 1j * turn, left - turn * _TEMPLATE_EYES[0]])
    matrix, flags = np.array([columns.real, columns.imag]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    patch = cv2.warpAffine(grey, matrix, _TEMPLATE_SIZE, None, flags, cv2.BORDER_REPLICATE)
    row = np.asarray(patch, float).ravel()
    return unit(row - row.mean())

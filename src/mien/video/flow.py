"""Following a face from frame to frame: a reconstruction, after Lucas and Kanade (1981).

Two eyes alone are lost at every blink, so points over the cheeks and nose vote with them. All work
is on a small patch at a fixed scale, and costs about the same for any size of frame.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from mien._core.geometry.warp import inverse, placing, scale_of, similarity, transform, warp
from mien._core.linalg import Array
from mien.detect.detection import Detection
from mien.media.photo import Photo, Pixels
from mien.media.video.frames import Frame

# Lengths are pixels of the patch.
_SIDE, _FACE = 88, 48
_INNER = slice(28, 60)
_AROUND_INNER = slice(25, 63)
_GRID = (_SIDE / 2 + 10 * (np.indices((3, 3)).reshape(2, -1).T - 1)).astype(np.float32)
_WINDOW, _HALVINGS = (15, 15), 2
_ENOUGH = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 0.01)
_ROUND_TRIP_ERROR = 1
_LEAST_POINTS = 6
_MOST_GROWTH = 1.2


class Pyramid:
    """A frame in grey, halved as often as its faces need."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._levels: list[Pixels] = []

    @cached_property
    def photo(self) -> Photo:
        return Photo(self._frame.pixels)

    def patch(self, face: Detection) -> Pixels:
        halvings = max(0, math.ceil(math.log2(face.size / _FACE / math.sqrt(2))))
        levels = self._levels
        if not levels:
            levels.append(self._frame.grey)
        while len(levels) <= halvings and min(levels[-1].shape) > 1:
            levels.append(np.asarray(cv2.resize(levels[-1], None, None, 0.5, 0.5, cv2.INTER_AREA)))
        level = min(halvings, len(levels) - 1)
        return warp(levels[level], _to_patch(face), (_SIDE, _SIDE), 0.5**level)


@dataclass(frozen=True, eq=False)
class View:
    """A face in one frame."""

    face: Detection
    patch: Pixels

    def followed(self, frame: Pyramid) -> View | None:
        """Where flow takes the face in the next frame, or None if it fails."""
        to_patch = _to_patch(self.face)
        points = np.vstack([transform(self.face.eyes, to_patch), _GRID]).astype(np.float32)
        patch = frame.patch(self.face)
        there, found = _flow(self.patch, patch, points)
        back, found_back = _flow(patch, self.patch, there)
        kept = found & found_back & (np.hypot(*(back - points).T) <= _ROUND_TRIP_ERROR)
        if kept.sum() < _LEAST_POINTS:
            return None
        from_patch = inverse(to_patch)
        motion = similarity(*(transform(ends[kept], from_patch) for ends in (points, there)))
        if not 1 / _MOST_GROWTH < scale_of(motion) < _MOST_GROWTH:
            return None
        face = _moved(self.face, motion)
        return View(face, frame.patch(face))

    def resemblance(self, other: View) -> float:
        """The correlation of two faces' detail, whatever their exposure. 1 means identical."""
        inner, around = self._detail[_INNER, _INNER], other._detail[_AROUND_INNER, _AROUND_INNER]
        return float(cv2.matchTemplate(around, inner, cv2.TM_CCOEFF_NORMED).max())

    @cached_property
    def _detail(self) -> Array:
        image = self.patch.astype(np.float32)
        return np.asarray(cv2.GaussianBlur(image, (5, 5), 0.8) - cv2.blur(image, (9, 9)))


def _to_patch(face: Detection) -> Array:
    return placing(face.centre, (_SIDE, _SIDE), _FACE / face.size)


def _flow(before: Pixels, after: Pixels, points: Array) -> tuple[Array, NDArray[np.bool]]:
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, points, points.copy(), winSize=_WINDOW, maxLevel=_HALVINGS, criteria=_ENOUGH
    )
    return np.asarray(moved), np.asarray(found).ravel() > 0


def _moved(face: Detection, motion: Array) -> Detection:
    centre = transform(face.centre, motion)
    reach = (face.box[2:] - face.centre) * scale_of(motion)
    box = np.concatenate([centre - reach, centre + reach])
    return replace(face, box=box, points=transform(face.points, motion))

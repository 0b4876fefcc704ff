"""What every detector returns."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mien.geometry.boxes import overlaps
from mien.linalg import Array
from mien.media.photo import Photo

_SAME_FACE_OVER_UNION = 0.3
_SAME_FACE_OVER_SMALLER = 0.8


@dataclass(frozen=True, eq=False)
class Detection:
    """A face in pixels of the upright, full-size photo."""

    box: Array
    points: Array
    """Landmarks to align by. The first two are the eyes, the viewer's left first."""
    confidence: float
    """From 0 to 1; comparable only within one detector."""
    eyes_found: bool = True
    """False if the eyes did not show, so that `points` only says where eyes usually are."""

    @property
    def eyes(self) -> Array:
        return self.points[:2]

    @property
    def size(self) -> float:
        return float(max(self.box[2:] - self.box[:2]))

    @property
    def centre(self) -> Array:
        return (self.box[:2] + self.box[2:]) / 2


class Detector(Protocol):
    def load(self) -> None:
        """Get ready now, so that a missing model fails before any photo is read."""

    def detect(self, photo: Photo, upright: bool = False) -> list[Detection]:
        """Every face. If the photo is known to be `upright`, no time goes into turning it."""

    def whole(self, photo: Photo) -> Detection:
        """The face of a photo that is known to be cropped to one."""


def distinct(boxes: Array, confidences: Array) -> list[int]:
    """The index of the most confident box on each face, most confident first."""
    left = np.argsort(-confidences, kind="stable")
    kept = []
    while len(left):
        kept.append(int(left[0]))
        over_union, over_smaller = overlaps(boxes[left[0]], boxes[left[1:]])
        apart = (over_union <= _SAME_FACE_OVER_UNION) & (over_smaller <= _SAME_FACE_OVER_SMALLER)
        left = left[1:][apart]
    return kept

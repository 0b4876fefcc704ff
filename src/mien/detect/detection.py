"""What every detector returns."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mien._core.geometry.boxes import containment, iou
from mien._core.linalg import Array
from mien.media.photo import Photo

EYES = "left eye", "right eye"
FIVE_POINTS = *EYES, "nose", "left mouth corner", "right mouth corner"
"""Left and right are the viewer's, of the upright face."""

_MOST_IOU, _MOST_CONTAINMENT = 0.3, 0.8


@dataclass(frozen=True, eq=False)
class Detection:
    """A face in pixels of the upright, full-size photo."""

    box: Array
    points: Array
    """The detector's `landmarks`, of which the first two are the eyes."""
    confidence: float
    """From 0 to 1; comparable only within one detector."""
    eyes_found: bool = True
    """False if the eyes did not show, so that `points` only says where eyes usually are."""
    typical_eyes: Array | None = None
    """Where eyes usually are in such a box, if that errs independently of `points`."""

    @property
    def eyes(self) -> Array:
        """The eyes as (x, y), of shape (2, 2), the viewer's left first."""
        return self.points[:2]

    @property
    def steady_eyes(self) -> Array:
        """The mean of `eyes` and any `typical_eyes`, which is steadier than either."""
        return self.eyes if self.typical_eyes is None else (self.eyes + self.typical_eyes) / 2

    @property
    def size(self) -> float:
        """The longer side of the box, in pixels."""
        return float(max(self.box[2:] - self.box[:2]))

    @property
    def centre(self) -> Array:
        """The centre of the box, as (x, y)."""
        return (self.box[:2] + self.box[2:]) / 2


class Detector(Protocol):
    """Finds faces. A subclass need only write `detect` and `whole`."""

    landmarks: tuple[str, ...] = EYES
    """What each of a detection's `points` is."""
    sure_confidence: float = 0.5
    """Only real faces reach this confidence, and not the backs of heads."""

    def load(self) -> None:
        """Get ready now, so that a missing model fails before any photo is read."""
        return

    def detect(self, photo: Photo, upright: bool = False) -> list[Detection]:
        """Find every face in a photo.

        Args:
            photo: The opened photo.
            upright: Whether the faces are known to be upright, so that no turn is tried.

        Returns:
            A detection for each face, which may be none.
        """

    def whole(self, photo: Photo) -> Detection:
        """Locate the face of a photo that is known to be cropped to one.

        Args:
            photo: The opened photo.

        Returns:
            A detection whose box is the whole photo.
        """


def non_maximum_suppression(boxes: Array, confidences: Array) -> list[int]:
    """The index of the most confident box on each face, most confident first."""
    left = np.argsort(-confidences, kind="stable")
    kept = []
    while len(left):
        kept.append(int(left[0]))
        best, rest = boxes[left[0]], boxes[left[1:]]
        left = left[1:][
            (iou(best, rest) <= _MOST_IOU) & (containment(best, rest) <= _MOST_CONTAINMENT)
        ]
    return kept

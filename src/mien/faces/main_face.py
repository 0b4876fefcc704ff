"""The main face of a photo: the one that is meant when nothing else says which."""

from collections.abc import Sequence

import numpy as np

from mien.detect.detection import Detection

_DOMINANCE = 2.0


def prominence(face: Detection, photo_size: tuple[int, int]) -> float:
    """The face's area within the photo, discounted by the detector's doubt."""
    x1, y1, x2, y2 = np.clip(face.box, 0, photo_size * 2).tolist()
    return float((x2 - x1) * (y2 - y1) * face.confidence)


def dominant(prominences: Sequence[float]) -> list[int]:
    """The places of the faces that no other clearly dominates."""
    most = max(prominences, default=0)
    return [at for at, own in enumerate(prominences) if own * _DOMINANCE > most or own == most]


def main_face(
    faces: Sequence[Detection], photo_size: tuple[int, int], centred: bool = False
) -> Detection | None:
    """The most prominent face or, in a set that is `centred` on its subjects, the central one."""
    centre = np.divide(photo_size, 2)
    central = [
        f for f in faces if centred and (f.box[:2] <= centre).all() and (centre <= f.box[2:]).all()
    ]
    if central:
        return min(central, key=lambda face: float(np.hypot(*(face.centre - centre))))
    return max(faces, key=lambda face: prominence(face, photo_size), default=None)

"""Grey crops with the eyes in a fixed place, which every classical method starts from."""

import math

import numpy as np

from mien.detect.detection import Detection
from mien.geometry.warp import similarity
from mien.linalg import Array
from mien.media.photo import Photo, Pixels, grey

SIZE = (64, 80)
"""Width and height."""
_EYES_FROM_CENTRE = np.array([(-13, -5.5), (13, -5.5)])


def eyes_in(size: tuple[int, int]) -> Array:
    """Where the eyes lie in a crop. The face takes the same share of every size's area."""
    scale = math.sqrt(math.prod(size) / math.prod(SIZE))
    eyes: Array = (np.array(size) - 1) / 2 + _EYES_FROM_CENTRE * scale
    return eyes


def aligned(photo: Photo, eyes: Array, size: tuple[int, int] = SIZE) -> Pixels:
    return grey(photo.warped(similarity(eyes, eyes_in(size)), size))


def steady_eyes(face: Detection) -> Array:
    """The cascade gives two estimates of the eyes, whose mean is steadier than either."""
    return (face.points[:2] + face.points[2:]) / 2 if len(face.points) == 4 else face.eyes

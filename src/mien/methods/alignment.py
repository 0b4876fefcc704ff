"""Grey crops with the eyes in a fixed place, which every classical method starts from."""

import math

import numpy as np

from mien._core.geometry.warp import similarity
from mien._core.linalg import Array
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

"""Everything that may be a face, for when a miss costs more than a false alarm.

YuNet runs on every level of an image pyramid, in several views, and a low score is enough.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mien._core.geometry.warp import inverse, placing, warp
from mien._core.linalg import Array
from mien.detect.yunet import LEAST_SCORE, YuNet
from mien.detect.yunet_network import BOX, SCORE, YuNetNetwork, best_of_each, moved, sizes
from mien.light.exposure import is_dark, lift_shadows
from mien.media.photo import Photo, least_shrink
from mien.models.files import Model

LIKELY = LEAST_SCORE
"""A suspect with this score would count as a face in any other command."""


class _View(NamedTuple):
    degrees: float = 0
    across: float = 1
    """A stretch of the width. A negative one mirrors."""
    down: float = 1
    least_score: float = 0.2


_PLAIN = _View()
# Faces in profile and in squeezed pictures are narrow. This view also lies between two levels.
_WIDENED = _View(across=-1.05, down=0.7)
_TURNED = [_View(degrees, 0.7, 0.7, 0.6) for degrees in (-40, 40, 90, 180, 270)]

_ENLARGED_UP_TO_PIXELS, _TURNED_UP_TO_PIXELS = 1_000_000, 4_000_000
_SMALLEST_SIDE = 64
# The fine levels of a large photo, and the many frames of a video, give texture many chances.
_MANY_CHANCES_PIXELS, _LEAST_SCORE_OF_MANY = 1_000_000, 0.4
# What is larger than this is better judged on the next level.
_LARGEST_DOUBTFUL, _SURE_SCORE = 96, 0.8
# A face that a tile cuts in two is larger than the overlap, and so shows on the next level.
_TILE, _OVERLAP = 1024, _LARGEST_DOUBTFUL
_MARGIN = 16  # A face that fills the picture, or that its edge cuts, needs room.


class Suspects:
    """Call it with a photo to get a row of a score and a box for each thing that may be a face.

    Args:
        model: The YuNet weights.
    """

    def __init__(self, model: Model) -> None:
        self._network, self._detector = YuNetNetwork(model), YuNet(model)
        self._detector.load()

    def __call__(self, photo: Photo, thorough: bool = True) -> Array:
        """Without `thorough`, only upright faces are sought, and tiny ones only in a tiny photo."""
        pixels = math.prod(photo.size)
        enlarged = pixels <= _ENLARGED_UP_TO_PIXELS / (1 if thorough else 10)
        found: list[Array] = [np.zeros((0, BOX.stop))]
        for halvings in itertools.count(-enlarged):
            scale = 0.5**halvings / least_shrink(photo.size)
            views = [_PLAIN, _WIDENED] if thorough else [_PLAIN]
            if thorough and scale <= 1 and pixels * scale**2 <= _TURNED_UP_TO_PIXELS:
                views += _TURNED
            many = not thorough or pixels * scale**2 > _MANY_CHANCES_PIXELS
            for view in views:
                rows = np.vstack(list(self._in_view(photo, scale, view)))
                found.append(rows[rows[:, SCORE] >= many * _LEAST_SCORE_OF_MANY])
            if min(photo.size) * scale < 2 * _SMALLEST_SIDE:
                break
        if thorough:
            found += (np.array([[f.confidence, *f.box]]) for f in self._detector.detect(photo))
        return np.vstack(found)

    def _in_view(self, photo: Photo, scale: float, view: _View) -> Iterator[Array]:
        level = min(1, scale)
        pixels, size = photo.scaled(level), np.array(photo.size)
        matrix = placing((size - 1) / 2, (1, 1), scale, math.radians(view.degrees))
        matrix *= [[view.across], [view.down]]
        extent = np.abs(matrix[:, :2]) @ size + 2 * _MARGIN
        counts = np.maximum(1, np.ceil((extent - _OVERLAP) / (_TILE - _OVERLAP))).astype(int)
        step = (extent - _OVERLAP) / counts
        width, height = np.ceil(step + _OVERLAP).astype(int).tolist()
        for place in np.ndindex(*counts):
            to_tile = matrix.copy()
            to_tile[:, 2] += extent / 2 - step * place
            tile = warp(pixels, to_tile, (width, height), level)
            for version in (tile, lift_shadows(tile)) if is_dark(tile) else (tile,):
                found = self._network(version)
                least = np.where(sizes(found) < _LARGEST_DOUBTFUL, view.least_score, _SURE_SCORE)
                found = best_of_each(found[found[:, SCORE] >= least])
                yield _within(moved(found, inverse(to_tile))[:, : BOX.stop], size)


def _within(found: Array, size: Array) -> Array:
    """Those that show in the photo. Beyond its edge, a tile only repeats the border."""
    boxes = np.clip(found[:, BOX], 0, np.tile(size, 2))
    return np.asarray(found[(boxes[:, 2:] - boxes[:, :2] >= 2).all(axis=1)])

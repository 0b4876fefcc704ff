"""YuNet (Wu, Peng and Yu 2023), run at no more scales than a photo needs.

The network sees faces of about 10 to 300 pixels. A first look at reduced size finds all that are
large enough to name at a quarter of the cost; only a sign of small faces earns a closer one.
"""

import functools
import math

import cv2
import numpy as np

from mien.detect.detection import Detection, distinct
from mien.geometry.warp import rescale
from mien.light.exposure import is_dark, lift_shadows
from mien.linalg import Array
from mien.media.photo import Photo, Pixels
from mien.models.files import Model
from mien.models.runtime import Network

# A little under the customary 0.6, since reduced size and precision move scores both ways.
LEAST_SCORE = 0.57

_STRIDES = (8, 16, 32)
_OUTPUTS = [f"{kind}_{stride}" for kind in ("cls", "obj", "bbox", "kps") for stride in _STRIDES]
_FULL_SIZE_UP_TO_PIXELS = 250_000
_FIRST_LOOK_PIXELS = 1_000_000
_LARGEST_FACE = 320
_SMALL_FACE = 32
_HINT_SCORE = 0.15
_SURE_SCORE = 0.8
_CLOSE_UP_SIDE = 96
# Where the five points of a typical face lie, as shares of a tight crop.
_TYPICAL_POINTS = np.array([(0.3, 0.4), (0.7, 0.4), (0.5, 0.6), (0.34, 0.77), (0.66, 0.77)])

# Candidates are rows of: score, box (4 values), points (10 values).
_SCORE, _BOX, _POINTS = 0, slice(1, 5), slice(5, 15)


class YuNet:
    def __init__(self, model: Model) -> None:
        self._network = Network(model, None, _OUTPUTS)

    def load(self) -> None:
        self._network.load()

    def detect(self, photo: Photo) -> list[Detection]:
        first = scale = _first_scale(photo.size)
        found = self._look(photo, scale)
        small = _sizes(found) * scale < _SMALL_FACE
        if scale < 1 and (small.any() or not _any_reach(found, LEAST_SCORE)):
            # Where both looks see a small face, the closer one places it better.
            found[small, _SCORE] = np.minimum(found[small, _SCORE], LEAST_SCORE)
            found = np.vstack([found, self._look(photo, scale * 2)])
        while min(photo.size) * scale > _LARGEST_FACE:
            scale /= 4
            found = np.vstack([found, self._look(photo, scale)])
        if not _any_reach(found, _SURE_SCORE):
            found = np.vstack([found, self._look_from_afar(photo)])
        if not _any_reach(found, LEAST_SCORE) and is_dark(photo.scaled(first)):
            found = self._look(photo, first, brighten=True)
        return _detections(found[found[:, _SCORE] >= LEAST_SCORE])

    def whole(self, photo: Photo) -> Detection:
        size = np.array(photo.size, float)
        faces = _detections(self._look_from_afar(photo, brighten=is_dark(photo.scaled(1))))
        points = faces[0].points if faces else _TYPICAL_POINTS * size
        return Detection(np.array([0, 0, *size]), points, 1, eyes_found=bool(faces))

    def _look_from_afar(self, photo: Photo, brighten: bool = False) -> Array:
        """A face that is cropped tightly shows only once it has a margin."""
        scale = _CLOSE_UP_SIDE / max(photo.size)
        found = self._look(photo, scale, _CLOSE_UP_SIDE // 3, brighten)
        return found[_sizes(found) >= min(photo.size) / 2]

    def _look(self, photo: Photo, scale: float, margin: int = 0, brighten: bool = False) -> Array:
        pixels = photo.scaled(scale)
        pixels = _padded(lift_shadows(pixels) if brighten else pixels, margin)
        found = _decode(self._network(pixels), *pixels.shape[:2])
        found[:, _BOX] = (found[:, _BOX] - margin) / scale
        found[:, _POINTS] = rescale(found[:, _POINTS] - margin, 1 / scale)
        return found


def _first_scale(size: tuple[int, int]) -> float:
    pixels = size[0] * size[1]
    if pixels <= _FULL_SIZE_UP_TO_PIXELS:
        return 1
    # Powers of two, because a JPEG decodes to those directly.
    return 0.5 ** max(1, math.ceil(math.log(pixels / _FIRST_LOOK_PIXELS, 4)))


def _any_reach(found: Array, score: float) -> bool:
    return bool((found[:, _SCORE] >= score).any())


def _sizes(found: Array) -> Array:
    return np.maximum(found[:, 3] - found[:, 1], found[:, 4] - found[:, 2])


def _padded(pixels: Pixels, margin: int) -> Pixels:
    bottom, right = (margin + -(side + 2 * margin) % _STRIDES[-1] for side in pixels.shape[:2])
    return np.asarray(
        cv2.copyMakeBorder(pixels, margin, bottom, margin, right, cv2.BORDER_CONSTANT)
    )


@functools.lru_cache(maxsize=32)
def _cells(height: int, width: int) -> Array:
    """The column, row and stride of each output cell."""
    grids = []
    for stride in _STRIDES:
        rows, columns = np.indices((height // stride, width // stride)).reshape(2, -1)
        grids.append(np.column_stack([columns, rows, np.full_like(rows, stride)]))
    return np.vstack(grids).astype(np.float32)


def _decode(output: Array, height: int, width: int) -> Array:
    cells = _cells(height, width)
    count = len(cells)
    squared_scores = output[:count] * output[count : 2 * count]
    hits = np.flatnonzero(squared_scores >= _HINT_SCORE**2)
    boxes = output[2 * count : 6 * count].reshape(count, 4)[hits]
    points = output[6 * count :].reshape(count, 5, 2)[hits]
    corner, stride = cells[hits, :2], cells[hits, 2:]
    centre, half = (corner + boxes[:, :2]) * stride, np.exp(boxes[:, 2:]) * stride / 2
    points = (corner[:, None] + points).reshape(-1, 10) * stride
    scores = np.sqrt(squared_scores[hits, None])
    return np.concatenate([scores, centre - half, centre + half, points], axis=1, dtype=float)


def _detections(found: Array) -> list[Detection]:
    return [
        Detection(row[_BOX], row[_POINTS].reshape(5, 2), float(row[_SCORE]))
        for row in found[distinct(found[:, _BOX], found[:, _SCORE])]
    ]

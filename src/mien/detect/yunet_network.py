"""One pass of the YuNet network (Wu, Peng and Yu 2023) over one picture."""

import functools

import cv2
import numpy as np

from mien._core.geometry.warp import transform
from mien._core.linalg import Array
from mien.detect.detection import Detection, non_maximum_suppression
from mien.media.photo import Pixels
from mien.models.files import Model
from mien.models.runtime import Network

# A candidate is a row of its score, its box (4 values) and its landmarks (10 values).
SCORE, BOX, POINTS = 0, slice(1, 5), slice(5, 15)

_STRIDES = (8, 16, 32)
_OUTPUTS = [f"{kind}_{stride}" for kind in ("cls", "obj", "bbox", "kps") for stride in _STRIDES]
_LEAST_CANDIDATE_SCORE = 0.15


class YuNetNetwork:
    """Gives candidates, many for each face. A network for one `side` runs about twice as fast."""

    def __init__(self, model: Model, side: int | None = None) -> None:
        self._network = Network(model, side, _OUTPUTS)

    def load(self) -> None:
        """Load the network now instead of on first use."""
        self._network.load()

    def __call__(self, pixels: Pixels) -> Array:
        bottom, right = (-side % _STRIDES[-1] for side in pixels.shape[:2])
        padded: Pixels = np.asarray(
            cv2.copyMakeBorder(pixels, 0, bottom, 0, right, cv2.BORDER_CONSTANT)
        )
        return _decode(self._network(padded), *padded.shape[:2])


def sizes(candidates: Array) -> Array:
    """The longer side of each candidate's box."""
    return np.maximum(candidates[:, 3] - candidates[:, 1], candidates[:, 4] - candidates[:, 2])


def centres(candidates: Array) -> Array:
    """The centre (x, y) of each candidate's box."""
    return (candidates[:, 1:3] + candidates[:, 3:5]) / 2


def moved(candidates: Array, matrix: Array) -> Array:
    """Candidates under a similarity transform. Each box holds the turned oval of its face."""
    # Boxes are measured from pixel edges, and landmarks from pixel centres.
    centre = transform(centres(candidates) - 0.5, matrix) + 0.5
    reach = np.sqrt((candidates[:, 3:5] - candidates[:, 1:3]) ** 2 @ matrix[:, :2].T ** 2) / 2
    points = transform(candidates[:, POINTS].reshape(-1, 2), matrix).reshape(-1, 10)
    return np.concatenate([candidates[:, :1], centre - reach, centre + reach, points], axis=1)


def best_of_each(candidates: Array) -> Array:
    """The most confident candidate on each face, by non-maximum suppression."""
    return candidates[non_maximum_suppression(candidates[:, BOX], candidates[:, SCORE])]


def as_detection(candidate: Array) -> Detection:
    """Convert a candidate's row to a `Detection`."""
    return Detection(candidate[BOX], candidate[POINTS].reshape(5, 2), float(candidate[SCORE]))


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
    odds_against = np.exp(-output[: 2 * count].clip(min=-30))
    squared_scores = 1 / ((1 + odds_against[:count]) * (1 + odds_against[count:]))
    hits = np.flatnonzero(squared_scores >= _LEAST_CANDIDATE_SCORE**2)
    boxes = output[2 * count : 6 * count].reshape(count, 4)[hits]
    points = output[6 * count :].reshape(count, 5, 2)[hits]
    corner, stride = cells[hits, :2], cells[hits, 2:]
    centre, half = (corner + boxes[:, :2]) * stride, np.exp(boxes[:, 2:]) * stride / 2
    points = (corner[:, None] + points).reshape(-1, 10) * stride
    scores = np.sqrt(squared_scores[hits, None])
    return np.concatenate([scores, centre - half, centre + half, points], axis=1, dtype=float)

"""The windows that a cascade learns from: varied copies of faces, and its own false hits."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mien._core.geometry.warp import similarity
from mien._core.linalg import Labels, spread_out
from mien._core.threads import ordered_map
from mien.detect.boosting.haar import WINDOW
from mien.detect.boosting.model import TrainedCascade
from mien.detect.detection import Detection
from mien.detect.pupils import TYPICAL_EYES
from mien.detect.scanner import Scanner
from mien.media.photo import Photo, Pixels, grey

_COPIES = 4
# These are standard deviations. A scanner steps by up to two pixels, and by a tenth in size.
_SHIFT, _ZOOM, _TURN, _SIDE_LIGHT, _GAMMA = 0.45, 0.03, 0.06, 0.3, 0.2
# A scan has more small windows than large ones, so a merged box is tighter than the training
# windows. This factor frames those more loosely to make up for it.
_LOOSER = 0.97
_LEVEL_STEP = 1.25
_ORIENTATIONS = 8
_MOST_HITS_A_SCAN = 24  # Without a limit, a few busy photos would supply every false hit.


def face_windows(photo: Photo, face: Detection, rng: np.random.Generator) -> Pixels:
    """Cut training windows that are framed as OpenCV frames a face.

    Args:
        photo: The opened photo.
        face: A face in it, as `Cascade` detects it.
        rng: The source of each window's small change of place and light.

    Returns:
        Four grey `uint8` windows, of shape (4, 24, 24). Every second one is mirrored.
    """
    middle = (WINDOW - 1) / 2
    eyes = (TYPICAL_EYES - 0.5) * WINDOW * _LOOSER @ (1, 1j)
    # Two estimates of the eyes place a window more steadily than either does alone.
    typical = face.eyes if face.typical_eyes is None else face.typical_eyes
    estimates = np.vstack([face.eyes, typical])
    windows = []
    for copy in range(_COPIES):
        zoom, turn, x, y, side_light, gamma = rng.normal(
            0, (_ZOOM, _TURN, _SHIFT, _SHIFT, _SIDE_LIGHT, _GAMMA)
        )
        moved = eyes * np.exp(zoom + 1j * turn)
        targets = np.column_stack([moved.real + x, moved.imag + y]) + middle
        matrix = similarity(estimates, np.vstack([targets, targets]))
        window = (grey(photo.warped(matrix, (WINDOW, WINDOW))) / 255) ** math.exp(gamma)
        light = np.exp(side_light * np.tanh((np.arange(WINDOW) - middle) / 5) - abs(side_light))
        windows.append((255 * window * light)[:, :: (-1) ** copy])
    return np.round(windows).astype(np.uint8)


class Backgrounds:
    """Grey images with no face, seen at every size and in all eight orientations."""

    def __init__(self, images: Sequence[Pixels], rng: np.random.Generator) -> None:
        self._images, self._rng = images, rng
        self._views = [
            (number, level, orientation)
            for number, image in enumerate(images)
            if min(image.shape) >= WINDOW
            for level in range(math.floor(math.log(min(image.shape) / WINDOW, _LEVEL_STEP)) + 1)
            for orientation in range(_ORIENTATIONS)
        ]

    def false_hits(self, cascade: TrainedCascade, count: int) -> Pixels:
        """`count` windows that the cascade accepts, or fewer if a whole pass has no more."""
        scanner = Scanner(cascade.to_xml) if cascade.stages else None
        seeds = self._rng.permutation(len(self._views))
        scans = ordered_map(functools.partial(self._scan, scanner, self._rng.random()), seeds)
        accepted: Iterator[Pixels] = itertools.chain.from_iterable(scans)
        windows = np.array(list(itertools.islice(accepted, count)), np.uint8)
        windows = windows.reshape(-1, WINDOW, WINDOW)
        return windows[cascade.accepts(windows)]

    def _scan(self, scanner: Scanner | None, phase: float, view: int) -> Pixels:
        number, level, orientation = self._views[view]
        # The phase gives each pass sizes, and so windows, that no earlier pass has seen.
        scale = _LEVEL_STEP ** -(level + phase)
        size = [max(WINDOW, round(side * scale)) for side in self._images[number].shape[::-1]]
        image = np.rot90(cv2.resize(self._images[number], size), orientation)
        image = np.ascontiguousarray(image.T if orientation >= 4 else image, np.uint8)
        windows = sliding_window_view(image, (WINDOW, WINDOW))
        corners: Labels
        if scanner:
            corners = scanner.scan(image, widths=(WINDOW, WINDOW))[:, :2].astype(int)
            corners = corners[np.lexsort(corners.T)]  # OpenCV's threads report in any order.
        else:
            corners = np.random.default_rng(view).integers(windows.shape[1::-1], size=(64, 2))
        x, y = corners[spread_out(len(corners), _MOST_HITS_A_SCAN)].T
        hits: Pixels = windows[y, x]
        return hits

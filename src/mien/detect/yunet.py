"""Detecting faces with YuNet, at no more scales and turns than a photo needs.

The network sees upright faces of about 10 to 300 pixels. A first pass at reduced size finds most
at a quarter of the cost. Only a sign of small faces earns a closer pass, and only the lack of an
upright face earns the quarter turns.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from mien._core.geometry.warp import inverse, placing
from mien._core.linalg import Array
from mien._core.threads import map_crowd
from mien.detect.detection import FIVE_POINTS, Detection, Detector
from mien.detect.refinement import LEANING, Refiner, is_clear, roll
from mien.detect.yunet_network import (
    POINTS,
    SCORE,
    YuNetNetwork,
    as_detection,
    best_of_each,
    moved,
    sizes,
)
from mien.light.exposure import is_dark, lift_shadows
from mien.media.photo import Photo, Pixels, least_shrink
from mien.models.files import Model

# A little under the customary 0.6, since reduced size and precision move scores both ways.
LEAST_SCORE = 0.57

_FULL_SIZE_UP_TO_PIXELS = 250_000
_FIRST_PASS_PIXELS, _TURNED_PASS_PIXELS = 1_000_000, 100_000
_LARGEST_FACE = 320
_SMALL_FACE, _MOST_CHECKED_PLACES = 32, 3
_LEAST_REFINED_FACE, _LEAST_TURNED_FACE = 22, 48
_PROMISING_SCORE, _SURE_SCORE = 0.3, 0.8
_CLOSE_UP_SIDE = 96
_LEAST_CHROMA = 3
_ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
# Where the five points of a typical face lie, as shares of a tight crop.
_TYPICAL_POINTS = np.array([(0.3, 0.4), (0.7, 0.4), (0.5, 0.6), (0.34, 0.77), (0.66, 0.77)])


class YuNet(Detector):
    """A neural detector with five landmarks, which also finds turned faces.

    Args:
        model: The YuNet weights, which are loaded on first use.
    """

    landmarks = FIVE_POINTS
    sure_confidence = _SURE_SCORE

    def __init__(self, model: Model) -> None:
        self._network, self._refine = YuNetNetwork(model), Refiner(model)

    def load(self) -> None:
        self._network.load()
        self._refine.load()

    def detect(self, photo: Photo, upright: bool = False) -> list[Detection]:
        faces = self._refined(photo, self._scan(photo).faces(thorough=not upright))
        standing = (face[SCORE] >= _SURE_SCORE and abs(roll(face)) < 2 * LEANING for face in faces)
        if not upright and not any(standing):
            faces = best_of_each(np.vstack([faces, self._turned_faces(photo)]))
        return list(map(as_detection, faces))

    def whole(self, photo: Photo) -> Detection:
        size = np.array(photo.size, float)
        found = self._scan(photo).with_margin(brighten=is_dark(photo.scaled(1)))
        faces = self._refined(photo, best_of_each(found)[:1])
        points = faces[0, POINTS].reshape(5, 2) if len(faces) else _TYPICAL_POINTS * size
        return Detection(np.array([0, 0, *size]), points, 1, eyes_found=bool(len(faces)))

    def _scan(self, photo: Photo, turns: int = 0) -> _Scan:
        return _Scan(self._network, self._refine, photo, turns)

    def _turned_faces(self, photo: Photo) -> Array:
        """The sure faces in the quarter turn that suits the photo best."""
        scans = [self._scan(photo, turns) for turns in (1, 2, 3)]
        score, scan = max(((scan.quick_score(), scan) for scan in scans), key=lambda pair: pair[0])
        faces = self._refined(photo, scan.faces()) if score >= _SURE_SCORE else np.zeros((0, 15))
        return faces[faces[:, SCORE] >= _SURE_SCORE]

    def _refined(self, photo: Photo, faces: Array) -> Array:
        """Refine the doubtful faces, which come most confident first.

        Quarter turns are tried only for the first face and for large ones.
        """
        lengths = sizes(faces).tolist()
        doubtful = [
            row
            for row, face in enumerate(faces)
            if lengths[row] >= _LEAST_REFINED_FACE and not is_clear(face)
        ]
        if not doubtful:
            return faces

        def refined(row: int) -> Array:
            return self._refine(photo, faces[row], row == 0 or lengths[row] >= _LEAST_TURNED_FACE)

        faces[doubtful] = map_crowd(refined, doubtful, photo.settle)
        return best_of_each(faces) if len(faces) > 1 else faces


@dataclass(frozen=True)
class _Scan:
    """Passes over a photo after so many quarter turns. Results are in the photo's own frame."""

    network: YuNetNetwork
    refiner: Refiner
    photo: Photo
    turns: int = 0

    def faces(self, thorough: bool = False) -> Array:
        """A video has more frames to come, so only a photo is worth being `thorough` about."""
        first = scale = _first_scale(self.photo.size)
        found = self._at(scale)
        small = sizes(found) * scale < _SMALL_FACE
        # At half size, a face that could be named gives at least a weak candidate, if in colour.
        unseen = not _any_reach(found, LEAST_SCORE) and (
            scale < 1 / 2 or (thorough and _is_grey(self.photo.scaled(scale)))
        )
        if scale < 1 and (unseen or self._shows_a_face(found[small], scale)):
            # Where both passes detect a small face, the closer one places it better.
            found[small, SCORE] = np.minimum(found[small, SCORE], LEAST_SCORE)
            found = np.vstack([found, self._at(scale * 2)])
        while min(self.photo.size) * scale > _LARGEST_FACE:
            scale /= 4
            found = np.vstack([found, self._at(scale)])
        if not _any_reach(found, _SURE_SCORE):
            found = np.vstack([found, self.with_margin()])
        if not _any_reach(found, LEAST_SCORE) and is_dark(self.photo.scaled(first)):
            found = self._at(first, brighten=True)
        return best_of_each(found[found[:, SCORE] >= LEAST_SCORE])

    def _shows_a_face(self, candidates: Array, scale: float) -> bool:
        """Most weak candidates are texture, which an enlarged crop tells for little."""
        if not len(candidates) or _any_reach(candidates, LEAST_SCORE):
            return bool(len(candidates))
        places = best_of_each(candidates)
        if len(places) > _MOST_CHECKED_PLACES or self.turns:
            return True
        reduced = Photo(self.photo.scaled(scale))  # A crop of the photo would decode it in full.
        places[:, 1:] *= scale
        return any(self.refiner.score(reduced, place) >= _PROMISING_SCORE for place in places)

    def quick_score(self) -> float:
        """The best score of one cheap pass. A coarser one would miss half of small grey faces."""
        scale = min(1, math.sqrt(_TURNED_PASS_PIXELS / math.prod(self.photo.size)))
        tight = max(self.photo.size) < 2 * _CLOSE_UP_SIDE
        return float(self._at(scale, tight * _CLOSE_UP_SIDE // 3)[:, SCORE].max(initial=0))

    def with_margin(self, brighten: bool = False) -> Array:
        """A face that is cropped tightly shows only once it has a margin."""
        found = self._at(_CLOSE_UP_SIDE / max(self.photo.size), _CLOSE_UP_SIDE // 3, brighten)
        return found[sizes(found) >= min(self.photo.size) / 2]

    def _at(self, scale: float, margin: int = 0, brighten: bool = False) -> Array:
        pixels = self.photo.scaled(scale)
        pixels = lift_shadows(pixels) if brighten else pixels
        if self.turns:  # A view from NumPy would be slow to copy.
            pixels = np.asarray(cv2.rotate(pixels, _ROTATIONS[self.turns]))
        if margin:
            pixels = np.pad(pixels, ((margin, margin), (margin, margin), (0, 0)))
        centre, size = (np.array(self.photo.size) - 1) / 2, (pixels.shape[1], pixels.shape[0])
        to_pixels = placing(centre, size, scale, -self.turns * math.pi / 2)
        return moved(self.network(pixels), inverse(to_pixels))


def _first_scale(size: tuple[int, int]) -> float:
    pixels = size[0] * size[1]
    if pixels <= _FULL_SIZE_UP_TO_PIXELS:
        return 1
    # The scale is a power of two, because a JPEG decodes to those sizes directly.
    scale = 0.5 ** max(1, math.ceil(math.log(pixels / _FIRST_PASS_PIXELS, 4)))
    # Below a quarter of the working size, a face that could be named would give no candidate.
    return max(scale, 1 / 4 / least_shrink(size))


def _is_grey(pixels: Pixels) -> bool:
    return bool(np.ptp(pixels[::16, ::16], axis=2).mean() < _LEAST_CHROMA)


def _any_reach(found: Array, score: float) -> bool:
    return bool((found[:, SCORE] >= score).any())

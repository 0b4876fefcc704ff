"""Finding a face's landmarks again, on an upright crop in which it has the size that YuNet likes.

YuNet places landmarks badly on a face that is small, dark or leaning, and it takes an upside-down
face for an upright one. But it is most confident when the face is upright, so the turn can be found
at a twentieth of the cost of an embedding.
"""

import math

import numpy as np

from mien._core.geometry.warp import inverse, placing
from mien._core.linalg import Array
from mien.detect.yunet_network import BOX, POINTS, SCORE, YuNetNetwork, centres, moved, sizes
from mien.light.exposure import exposed
from mien.media.photo import Photo
from mien.models.files import Model

LEANING = math.radians(25)
"""A face with more roll than this is not upright."""

_SIDE, _FACE = 128, 80
# A detection with at least this score and less than this roll needs no refinement.
_CLEAR_SCORE, _LEVEL = 0.925, math.radians(7)
# No face reaches this score unless it is about upright.
_UPRIGHT_SCORE = 0.9
# Most faces are upright, so another turn must be convincing and do clearly better.
_LEAST_TURNED_SCORE, _LEAST_GAIN = 0.85, 0.02
_LEAST_PROMISING_SCORE = 0.6
# YuNet's landmarks show only about this share of a face's roll.
_ROLL_SHARE = 0.35
_SETTLED, _LONGEST_STEP, _QUARTER = math.radians(8), math.radians(35), math.pi / 2
_MOST_ROUNDS = 4
# The landmarks of all candidates this close to the best score are averaged.
_NEARLY_BEST = 0.1


class Refiner:
    """Runs YuNet again on an upright crop of a face, to improve its landmarks."""

    def __init__(self, model: Model) -> None:
        self._network = YuNetNetwork(model, _SIDE)

    def load(self) -> None:
        """Load the network now instead of on first use."""
        self._network.load()

    def __call__(self, photo: Photo, first: Array, may_be_turned: bool) -> Array:
        """A better candidate for the same face, or `first` if no crop shows one."""
        quarter = round(roll(first) / _QUARTER) * _QUARTER
        best = self._settled(photo, first, quarter)
        if may_be_turned and best[SCORE] < _UPRIGHT_SCORE:
            angles = quarter + _QUARTER * np.arange(1, 4)
            tries = [(self._at(photo, first, angle), angle) for angle in angles]
            turned, angle = max(tries, key=lambda pair: pair[0][SCORE])
            if turned[SCORE] > max(_LEAST_PROMISING_SCORE, best[SCORE] - _NEARLY_BEST):
                turned = self._settled(photo, turned, angle)
                if turned[SCORE] >= max(_LEAST_TURNED_SCORE, best[SCORE] + _LEAST_GAIN):
                    best = turned
        if not best[SCORE]:
            return first
        if abs(roll(best)) < LEANING:
            best[BOX] = first[BOX]
        return best

    def score(self, photo: Photo, candidate: Array) -> float:
        """The confidence of a face at the candidate's place, on one crop that is not turned."""
        return float(self._at(photo, candidate, 0)[SCORE])

    def _settled(self, photo: Photo, face: Array, angle: float) -> Array:
        """Turn the crop until the face stands upright in it. `face` was found at `angle`."""
        best = None
        for _ in range(_MOST_ROUNDS):
            step = math.remainder(roll(face) - angle, math.tau) / _ROLL_SHARE
            if best is not None and abs(step) < _SETTLED:
                break
            angle += min(max(step, -_LONGEST_STEP), _LONGEST_STEP)
            face = self._at(photo, face, angle)
            if best is not None and face[SCORE] < best[SCORE] - _LEAST_GAIN:
                break
            best = face
            if not face[SCORE]:
                break
        assert best is not None
        return best

    def _at(self, photo: Photo, face: Array, angle: float) -> Array:
        """The face in a crop that undoes this roll. Its score is 0 if it does not show there."""
        scale = _FACE / sizes(face[None])[0]
        matrix = placing(centres(face[None])[0], (_SIDE, _SIDE), scale, -angle)
        found = self._network(exposed(photo.warped(matrix, (_SIDE, _SIDE))))
        central = np.hypot(*(centres(found) - _SIDE / 2).T) < 0.35 * _FACE
        found = found[central & (sizes(found) > 0.55 * _FACE)]
        if not len(found):
            return np.concatenate([[0], face[1:]])
        score = found[:, SCORE].max()
        mean = found[found[:, SCORE] >= score - _NEARLY_BEST].mean(axis=0, keepdims=True)
        mean[:, SCORE] = score
        refined: Array = moved(mean, inverse(matrix))[0]
        return refined


def is_clear(candidate: Array) -> bool:
    """Whether a candidate is so confident and level that it needs no refinement."""
    return bool(candidate[SCORE] >= _CLEAR_SCORE and abs(roll(candidate)) < _LEVEL)


def roll(candidate: Array) -> float:
    """A face's clockwise roll in radians, from the lines across it and from eyes to mouth.

    The line from eyes to mouth stays true when a head turns aside.
    """
    x1, y1, x2, y2, _, _, x3, y3, x4, y4 = candidate[POINTS].tolist()
    across, down = (
        complex(x2 - x1 + x4 - x3, y2 - y1 + y4 - y3),
        complex(x3 + x4 - x1 - x2, y3 + y4 - y1 - y2),
    )
    direction = across - 1j * down
    return math.atan2(direction.imag, direction.real)

"""Turning a face by moving its points (after Kahraman, Kurt and Gökmen 2007).

Angles are degrees. Positive yaw faces the picture's right, and positive pitch faces up.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mien._core.linalg import Array
from mien.aam.anatomy import depth
from mien.aam.mesh import border, bounds, morph
from mien.aam.settings import MOST_DEGREES
from mien.aam.shapes import RIGID, ShapeModel, Shapes, aligned_to, as_points, centred, placement
from mien.errors import UsageError

_TRUST_IN_PLAIN_HEAD = 0.05
_MODEL_NOISE = 0.12  # The frontal modes miss this many eye distances along any direction.
_USUAL_DEGREES = np.array([90, 8])  # A long nose passes for pitch, so pitch is believed less.
_WIDEST_ESTIMATE = 45
_ROUNDS = 4


def check_angles(yaw: float, pitch: float = 0) -> None:
    """Raise a `UsageError` if a turn exceeds `MOST_DEGREES` about either axis."""
    if not (abs(yaw) <= MOST_DEGREES and abs(pitch) <= MOST_DEGREES):
        raise UsageError(
            f"A face can be turned by at most {MOST_DEGREES} degrees, because hidden skin cannot "
            f"be recovered; not by {yaw:g} sideways and {pitch:g} up."
        )


def _terms(angles: Any) -> Array:
    yaw, pitch = np.radians(angles).T
    return np.array([np.sin(yaw), 1 - np.cos(yaw), np.sin(pitch), 1 - np.cos(pitch)]).T


@dataclass(frozen=True, eq=False)
class PoseModel:
    """The frontal shapes, and how each point moves as a head turns."""

    frontal: ShapeModel
    moves: Shapes
    """Each point's displacement by sin yaw, 1 - cos yaw, sin pitch and 1 - cos pitch."""

    @classmethod
    def learn(cls, mean: Shapes, shapes: Shapes, angles: Array, people: NDArray[Any]) -> Self:
        """Regress on people who are marked both frontally and turned. NaN angles are unknown.

        A plain head supplies what they leave open, which is everything if there are none.
        """
        level = ~np.nan_to_num(angles).any(axis=1)
        usual = aligned_to(mean, shapes[level] if level.any() else shapes)
        frontal = ShapeModel.learn(usual.mean(axis=0), usual, 0.95)
        mean, z = frontal.mean, depth(frontal.mean)
        moves = centred(np.array([z, -mean.real, -1j * z, -1j * mean.imag]))
        turned = np.flatnonzero(~level & np.isin(people, people[level]))
        if len(turned):
            terms = _terms(angles[turned])
            upright = aligned_to(mean, shapes)
            own = [upright[level & (people == people[view])].mean(axis=0) for view in turned]
            # Shapes are aligned to the expected view, since turning shrinks the eye distance.
            expected = own + terms @ moves
            errors = (
                np.array(list(map(aligned_to, expected, shapes[turned], strict=True))) - expected
            )
            trust = _TRUST_IN_PLAIN_HEAD * len(turned) * np.diag([0.01, 1, 0.01, 1])
            moves = moves + np.linalg.solve(terms.T @ terms + trust, terms.T @ errors)
        return cls(frontal, moves)

    def displacement(self, angles: Any) -> Shapes:
        """How far each point lies from its frontal place at (yaw, pitch), in eye distances."""
        return np.asarray(_terms(angles) @ self.moves)

    def angles(self, shape: Shapes) -> Array:
        """The yaw and pitch whose removal leaves the most probable frontal shape."""
        model, angles = self.frontal, np.zeros(2)
        basis = as_points(model.basis).reshape(len(model.basis), -1)
        free = np.append(
            np.ones(RIGID), 1 - _MODEL_NOISE / np.hypot(model.deviations, _MODEL_NOISE)
        )

        def whitened(offsets: Shapes) -> Array:
            rows = as_points(offsets).reshape(len(offsets), -1)
            return np.asarray(rows - (rows @ basis.T * free) @ basis)

        for _ in range(_ROUNDS):
            here, *beside = self.displacement(angles + np.array([(0, 0), (1, 0), (0, 1)]))
            view = model.mean + here
            rows = whitened(np.array([aligned_to(view, shape) - view, *(beside - here)]))
            slopes, prior = rows[1:], np.diag(_MODEL_NOISE / _USUAL_DEGREES) ** 2
            angles += np.linalg.solve(slopes @ slopes.T + prior, slopes @ rows[0] - prior @ angles)
            angles = angles.clip(-_WIDEST_ESTIMATE, _WIDEST_ESTIMATE)
        return angles

    def turned(self, shape: Shapes, to: Any, start: Any = (0, 0)) -> Shapes:
        """Turn a shape from the (yaw, pitch) `start` to the (yaw, pitch) `to`."""
        before, after = self.displacement([start, to])
        turn = placement(self.frontal.mean + before, shape)[0]
        return np.asarray(shape + turn * (after - before))


def reshaped(image: NDArray[Any], shape: Shapes, target: Shapes) -> NDArray[Any]:
    """A copy in which the face has the target shape, and its surroundings give way."""
    both = np.append(shape, target)
    low, high = bounds(both, 0.6 * np.ptp(both.real))
    x1, y1, x2, y2 = np.clip([low.real, low.imag, high.real, high.imag], 0, image.shape[1::-1] * 2)
    x1, y1, x2, y2 = int(x1), int(y1), int(x2), int(y2)
    still, corner, result = border(low - 1 - 1j, high + 1 + 1j), complex(x1, y1), image.copy()
    if x2 > x1 and y2 > y1:
        source, goal = np.append(shape, still) - corner, np.append(target, still) - corner
        result[y1:y2, x1:x2] = morph(image[y1:y2, x1:x2], source, goal, (x2 - x1, y2 - y1))
    return result

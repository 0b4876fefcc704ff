"""The threshold for recipes, whose scores are unknown beforehand: a distance ratio test.

A face gets a name if it is much closer to a person than other people come (after Lowe 2004). The
log of such a ratio is exponential for strangers (Facco, d'Errico, Rodriguez and Laio 2017), so a
gallery need measure only its mean. A distance is how far a score falls short of a perfect one.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from mien._core.linalg import Array, Fitted
from mien.gallery import cohort

# The exponential's limit is too strict beside the rivals' distance, most of all in a small gallery,
# whose folds overstate the mean. So only a part of it is asked, by the number of people, less a
# rebate in means.
_PEOPLE, _PARTS, _REBATE = (10, 60), (0.8, 0.9), 0.5
# The power by which a runner-up that is closer than the rivals tightens the test.
_CROWDING = 2.5
# The part of the limit by which any named face is closer than the median stranger.
_FLOOR = 0.25
# A person's faces are alike, so further ones count as no new strangers.
_INDEPENDENT_FACES = 3
# If strangers pass the perfect score, it moves to this many deviations above their mean.
_HEADROOM = 4
_NEIGHBOURS = 3
_LEAST_DISTANCE = 0.01


class RatioTest(NamedTuple):
    """What was measured on stand-in strangers."""

    perfect: float
    """The score at no distance."""
    distance: float
    """Their median distance from the closest person."""
    log_ratio: float
    """The mean log ratio of their distances from the second closest person and the closest."""
    faces: float
    """The number of independent faces behind that mean."""

    @classmethod
    def measure(cls, tables: Sequence[Array], people: int, perfect: float) -> Self:
        """From the scores of so many people's faces, each table against a fit that lacks them."""
        best = np.concatenate([table.max(axis=1) for table in tables]).astype(float)
        if best.max() > perfect + _LEAST_DISTANCE:
            perfect = float(max(best.max(), best.mean() + _HEADROOM * best.std()))
        ratios = np.concatenate([_log_ratios(_distances(perfect, table)) for table in tables])
        distance = float(np.median(_distances(perfect, best)))
        faces = min(len(ratios), _INDEPENDENT_FACES * people)
        return cls(perfect, distance, float(ratios.mean()), faces)

    def floor(self, false_alarms: float, people: int) -> float:
        """The least score that earns a name, however far a person is from their rivals."""
        return self.perfect - self.distance * math.exp(-_FLOOR * self._limit(false_alarms, people))

    def thresholds(self, false_alarms: float, fitted: Fitted, scores: Array) -> Array:
        """The score that each face needs, from its row of `scores` against the people `fitted`."""
        people, runner_up = scores.shape[1], cohort.runner_up(scores)
        second, rivals = _distances(self.perfect, runner_up), np.asarray(self.distance)
        if "rivals" in fitted:
            rivals = _distances(self.perfect, fitted["rivals"][scores.argmax(axis=1)])
        # A face that is closer to a second person than the first one's rivals are lies between two.
        reference = rivals * np.minimum(1, second / rivals) ** _CROWDING
        allowed = reference * math.exp(-self._limit(false_alarms, people))
        # Counting from the runner-up refuses a tie even at a perfect score.
        return np.asarray((runner_up + second - allowed).clip(self.floor(false_alarms, people)))

    def _limit(self, false_alarms: float, people: int) -> float:
        """The log ratio that this share of strangers reach, allowing for the error in its mean."""
        means = self.faces * (false_alarms ** (-1 / self.faces) - 1)
        return float(self.log_ratio * (np.interp(people, _PEOPLE, _PARTS) * means - _REBATE))


def _distances(perfect: float, scores: Array) -> Array:
    return np.asarray((perfect - scores.astype(float)).clip(_LEAST_DISTANCE))


def _log_ratios(distances: Array) -> Array:
    """For each row, an estimate of the mean log ratio of the second smallest to the smallest.

    Further neighbours lessen its noise. The kth after the first is expected to give
    1 + 1/2 + ... + 1/k times as much.
    """
    logs = np.log(np.sort(distances, axis=1)[:, : _NEIGHBOURS + 1])
    expected = np.cumsum(1 / np.arange(1, logs.shape[1]))
    return np.asarray((logs[:, 1:] - logs[:, :1]).sum(axis=1) / expected.sum())

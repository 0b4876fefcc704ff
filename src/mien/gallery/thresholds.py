"""From "at most this share of strangers gets a name" to a score. docs/thresholds.md explains it."""

import math
from contextlib import suppress
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from mien.errors import UsageError
from mien.linalg import Array, Fitted, Labels, spread_out
from mien.pipeline.method import Matcher, Strangers

# The target is a promise about galleries and strangers that nobody has measured, so aim below it.
_SAFETY = 3
# Look-alikes make the far tail heavier than a normal one. This matches MobileFaceNet's curve.
_HEAVY_TAIL = 0.006
# The method's cautious figures weigh as much as this many enrolled people.
_PRIOR_PEOPLE = 8
# From usual to wholly unusual, in the median person's distances from the average face.
_UNUSUAL_DISTANCES = 1.0, 1.4
_FOLDS = 4
_MOST_PEOPLE, _MOST_FACES = 400, 1600
_NORMAL = NormalDist()


@dataclass(frozen=True)
class Calibration:
    """How strangers score against a gallery's people."""

    prior: Strangers | None
    people: int
    measured: tuple[float, ...] = ()
    """From `measure_strangers`."""
    shift: float = 0
    """What `mien calibrate` measured on the user's own photos."""

    def threshold(self, false_alarms: float) -> float:
        """Infinite if nothing is known about strangers' scores."""
        share = check_false_alarms(false_alarms) / _SAFETY / max(self.people, 1)
        unshifted = self._from_pairs(self.prior, share) if self.prior else self._from_best(share)
        return round(unshifted + self.shift, 4)

    def thresholds(self, false_alarms: float, fitted: Fitted) -> Array:
        """Each person's own.

        Faces from a camera unlike the gallery's lie far from its average face, all the same way,
        and so resemble each other. What was measured on the rest does not hold for them, so their
        threshold rises towards that of a small gallery in which nothing was measured.
        """
        usual = self.threshold(false_alarms)
        if not self.prior or "distances" not in fitted:
            return np.broadcast_to(usual, self.people)
        small = Calibration(self.prior, min(self.people, _PRIOR_PEOPLE), shift=self.shift)
        cautious = max(usual, small.threshold(false_alarms))
        distances = fitted["distances"]
        bounds = np.multiply(_UNUSUAL_DISTANCES, np.median(distances))
        return np.interp(distances, bounds, [usual, cautious]).round(4)

    def _from_pairs(self, prior: Strangers, share: float) -> float:
        evidence = max(self.people - 2, 0)
        trust = evidence / (evidence + _PRIOR_PEOPLE)
        cautious = np.array([prior.centre, prior.spread])
        centre, spread = cautious + trust * (np.array(self.measured[:2] or cautious) - cautious)
        z = -_NORMAL.inv_cdf(share)
        own = float(centre + spread * (z + _HEAVY_TAIL * z**3))
        return max(own, _on_curve(prior.false_match, share))

    def _from_best(self, share: float) -> float:
        """A prediction limit for a stranger's best score, for methods of unknown habits."""
        from scipy.stats import t  # Slow to import, and only recipes come here.

        if not self.measured:
            return math.inf
        tested = min(self.people, _MOST_PEOPLE)
        people_in_a_fold = tested * (_FOLDS - 1) // _FOLDS
        deviations = t.isf(share * people_in_a_fold, tested - 1) * math.sqrt(1 + 1 / tested)
        mean, deviation = self.measured[2:]
        return float(mean + deviation * deviations)


def check_false_alarms(share: float) -> float:
    if not 1e-9 <= share < 1:
        raise UsageError(
            f"False alarms must be a share from 1e-9 to below 1, not {share:g}. "
            "0.01 lets 1 stranger in 100 be named."
        )
    return share


def measure_strangers(matcher: Matcher, vectors: Array, labels: Labels) -> tuple[float, ...]:
    """Let enrolled people play strangers against a fit that has not seen them.

    Returns the centre and upper spread of their scores, then the mean and deviation of each face's
    best score; or nothing if there are too few people. The first two come from quantiles, so that
    one person enrolled under two names changes little.
    """
    people = int(labels.max()) + 1
    if people < 3:
        return ()
    sampled = spread_out(people, _MOST_PEOPLE)
    theirs = [np.flatnonzero(labels == person) for person in sampled]
    faces = np.concatenate(
        [own[spread_out(len(own), _MOST_FACES // len(sampled))] for own in theirs]
    )
    folds = _renumbered(labels[faces]) % _FOLDS
    scores = []
    for fold in np.unique(folds):
        known, strangers = faces[folds != fold], faces[folds == fold]
        with suppress(UsageError):  # The matcher may need more people or photos than a fold has.
            fitted = matcher.fit(vectors[known], _renumbered(labels[known]))
            scores.append(matcher.scores(fitted, vectors[strangers]))
    if len(scores) < 2:
        return ()
    centre, upper = np.quantile(np.concatenate(scores, axis=None), [0.5, 0.9]).tolist()
    best = np.concatenate([table.max(axis=1) for table in scores])
    spread = (upper - centre) / _NORMAL.inv_cdf(0.9)
    return centre, spread, float(best.mean()), float(best.std(ddof=1))


def _renumbered(labels: Labels) -> Labels:
    return np.unique(labels, return_inverse=True)[1]


def _on_curve(false_match: dict[float, float], share: float) -> float:
    """Straight lines between the points over the log of the share, continued at both ends."""
    if not false_match:
        return -math.inf
    points = sorted((-math.log(share), score) for share, score in false_match.items())
    rarity = -math.log(share)
    end = next((i for i in range(1, len(points)) if points[i][0] >= rarity), len(points) - 1)
    (x0, y0), (x1, y1) = points[end - 1 : end + 1]
    return y0 + (y1 - y0) * (rarity - x0) / (x1 - x0)

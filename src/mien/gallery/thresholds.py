"""From "at most this share of strangers gets a name" to a score. docs/thresholds.md explains it."""

import math
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from statistics import NormalDist

import numpy as np

from mien._core.linalg import Array, Fitted, Labels, spread_out
from mien.errors import UsageError
from mien.methods.contracts import ImpostorPrior, Matcher
from mien.types import FAIR_QUALITY, FALSE_ALARMS

# The target is a promise about galleries and strangers that nobody has measured, so aim below it.
_SAFETY = 3
# The method's cautious figures weigh as much as this many enrolled people.
_PRIOR_PEOPLE = 8
# From usual to wholly unusual, in the median person's distances from the average face.
_UNUSUAL_DISTANCES = 1.0, 1.4
# A face's cohort is the gallery without the closest person. Its score at this rank counts.
_COHORT_RANK = 0.05
_LEAST_COHORT, _MOST_COHORT = 10, 2000
# In spreads: the most that a cohort lowers a threshold, and what two faces of no quality add.
_MOST_RELIEF, _POOR_PAIR = 0.7, 5.5
# Look-alikes score this far below the similarity of a person's own photos to each other.
_LOOK_ALIKE_GAP = 0.24
_SHARP_QUALITIES = FAIR_QUALITY, 0.93
# A face is plainly someone if a target this much stricter would still name it.
PLAINLY = 1e-3
_FEW_PEOPLE = 5
_FOLDS = 4
_MOST_PEOPLE, _MOST_FACES = 400, 1600
_NORMAL = NormalDist()


@dataclass(frozen=True)
class Calibration:
    """How strangers score against a gallery's people."""

    prior: ImpostorPrior | None
    people: int
    measured: tuple[float, ...] = ()
    """From `measure_impostors`."""
    shift: float = 0
    """What `mien calibrate` measured on the user's own photos."""

    def threshold(self, false_alarms: float) -> float:
        """The least that any face needs. Infinite if nothing is known about strangers' scores."""
        relief = _MOST_RELIEF * self._spread * self._trust_in_cohort
        return round(self.usual(false_alarms) - relief, 4)

    def usual(self, false_alarms: float) -> float:
        """The threshold for a face of fair quality that resembles the gallery as most do."""
        share = check_false_alarms(false_alarms) / _SAFETY / max(self.people, 1)
        unshifted = self._from_pairs(self.prior, share) if self.prior else self._from_best(share)
        return unshifted + self.shift

    def unmeasured(self, false_alarms: float) -> float:
        """One threshold for everyone, where the people can never play strangers.

        The prior suits a few people who have much in common, and its curve any large population.
        """
        few = Calibration(self.prior, min(self.people, _FEW_PEOPLE)).usual(false_alarms)
        share = false_alarms / _SAFETY / self.people
        return max(few, self.prior.reached_by(share)) if self.prior else few

    def thresholds(
        self, false_alarms: float, fitted: Fitted, scores: Array, qualities: Array
    ) -> Array:
        """The score that each face needs for the name of its closest person.

        Args:
            false_alarms: The largest share of strangers that may get a name.
            fitted: The gallery's fit, with what `fit_people` adds.
            scores: A row for each face and a column for each person.
            qualities: Of each face.
        """
        closest = scores.argmax(axis=1)
        needed = self._for_people(false_alarms, fitted, closest) + self._cohort_offsets(scores)
        needed += self.poor_pair(np.maximum(qualities, fitted["qualities"][closest]))
        if self.prior and self.prior.look_alike:
            # The bar is for the default target, and moves as the rest does with any other.
            moved = self.usual(false_alarms) - self.usual(FALSE_ALARMS) + self.shift
            own = fitted["consistencies"][closest] - _LOOK_ALIKE_GAP
            bar = np.minimum(own, self.prior.look_alike) + moved
            needed += np.interp(qualities, _SHARP_QUALITIES, (0, 1)) * (bar - needed).clip(0)
        return needed.round(4).clip(self.threshold(false_alarms))

    def poor_pair(self, qualities: Array | float) -> Array:
        """What two faces need more if even the better of them has this quality."""
        shortfall = np.maximum(0, 1 - np.divide(qualities, FAIR_QUALITY))
        return np.asarray(_POOR_PAIR * self._spread * shortfall)

    def _for_people(self, false_alarms: float, fitted: Fitted, people: Labels) -> Array:
        """Faces from a camera unlike the gallery's lie far from its average face, all the same way,
        and so resemble each other. What was measured on the rest does not hold for them, so their
        threshold rises towards that of a small gallery in which nothing was measured.
        """
        usual = self.usual(false_alarms)
        if not self.prior or "distances" not in fitted:
            return np.full(len(people), usual)
        small = Calibration(self.prior, min(self.people, _PRIOR_PEOPLE), shift=self.shift)
        cautious = max(usual, small.usual(false_alarms))
        bounds = np.multiply(_UNUSUAL_DISTANCES, np.median(fitted["distances"]))
        return np.interp(fitted["distances"][people], bounds, [usual, cautious])

    def _cohort_offsets(self, scores: Array) -> Array:
        """How much more than a usual stranger each face resembles the people whom it is not."""
        if not self._trust_in_cohort:
            return np.zeros(len(scores))
        cohort = scores[:, :: math.ceil(self.people / _MOST_COHORT)]
        others = cohort.shape[1] - 1
        rank = max(2, round(_COHORT_RANK * others))
        # Blom's estimate of a normal sample's value at that rank.
        usual = self.measured[0] - self.measured[1] * _NORMAL.inv_cdf(
            (rank - 0.375) / (others + 0.25)
        )
        offsets = np.partition(cohort, -1 - rank, axis=1)[:, -1 - rank] - usual
        offsets = offsets.astype(float).clip(-_MOST_RELIEF * self._spread)
        return np.asarray(self._trust_in_cohort * offsets)

    @property
    def _trust_in_cohort(self) -> float:
        if not (self.prior and self.measured):
            return 0
        return max(0, (self.people - _LEAST_COHORT) / (self.people + _LEAST_COHORT))

    @property
    def _spread(self) -> float:
        return self.prior.spread if self.prior else self.measured[1] if self.measured else 0

    def _from_pairs(self, prior: ImpostorPrior, share: float) -> float:
        evidence = max(self.people - 2, 0)
        trust = evidence / (evidence + _PRIOR_PEOPLE)
        cautious = prior.centre, prior.spread
        pairs = zip(cautious, self.measured[:2] or cautious, strict=True)
        centre, spread = (before + trust * (measured - before) for before, measured in pairs)
        z = -_NORMAL.inv_cdf(share)
        return max(centre + spread * (z + prior.tail * z**3), prior.reached_by(share))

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
    """The share, if it is one that a threshold can be set for."""
    if not (isinstance(share, Real) and 1e-9 <= share < 1):
        raise UsageError(
            f"False alarms must be a share from 1e-9 to below 1, not {share!r}. "
            "0.01 lets 1 stranger in 100 be named."
        )
    return share


def measure_impostors(matcher: Matcher, embeddings: Array, labels: Labels) -> tuple[float, ...]:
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
            fitted = matcher.fit(embeddings[known], _renumbered(labels[known]))
            scores.append(matcher.scores(fitted, embeddings[strangers]))
    if len(scores) < 2:
        return ()
    centre, upper = np.quantile(np.concatenate(scores, axis=None), [0.5, 0.9]).tolist()
    best = np.concatenate([table.max(axis=1) for table in scores])
    spread = (upper - centre) / _NORMAL.inv_cdf(0.9)
    return centre, spread, float(best.mean()), float(best.std(ddof=1))


def _renumbered(labels: Labels) -> Labels:
    return np.unique(labels, return_inverse=True)[1]

"""From "at most this share of strangers gets a name" to a score. docs/thresholds.md explains it."""

import math
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from statistics import NormalDist

import numpy as np

from mien._core.linalg import Array, Fitted, Labels, spread_out
from mien.errors import UsageError
from mien.gallery import cohort
from mien.gallery.ratios import RatioTest
from mien.methods.contracts import ImpostorPrior, Matcher
from mien.types import FAIR_QUALITY, FALSE_ALARMS, SHARP_QUALITY

# The target is a promise about galleries and strangers that nobody has measured, so aim below it.
_SAFETY = 3
# The method's cautious figures weigh as much as this many enrolled people.
_PRIOR_PEOPLE = 8
# From usual to wholly unusual, in the median person's distances from the average face.
_UNUSUAL_DISTANCES = 1.0, 1.4
# With no more people than this, a face's cohort says nothing.
_LEAST_COHORT = 10
# In spreads: the most that a cohort lowers and raises a threshold, if it shifts and if it scales.
_MOST_RELIEF, _MOST_RAISE = 0.7, 1
# In spreads: what two faces of no quality add.
_POOR_PAIR = 5.5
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
        usual, relief = self.usual(false_alarms), _MOST_RELIEF * self._spread
        if self.prior and self.prior.scales:
            relief = usual - self.shift - self.prior.reached_by(self._share(false_alarms))
        return round(usual - self._trust_in_cohort * relief, 4)

    def usual(self, false_alarms: float) -> float:
        """The threshold for a face of fair quality that resembles the gallery as most do."""
        check_false_alarms(false_alarms)
        if self.prior:
            return self._from_pairs(self.prior, self._share(false_alarms)) + self.shift
        test = self._ratio_test
        return test.floor(false_alarms, self.people) + self.shift if test else math.inf

    def unmeasured(self, false_alarms: float) -> float:
        """One threshold for everyone, where the people can never play strangers.

        The prior suits a few people who have much in common, and its curve any large population.
        """
        few = Calibration(self.prior, min(self.people, _FEW_PEOPLE)).usual(false_alarms)
        share = self._share(false_alarms)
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
        usual = self._for_people(false_alarms, fitted, closest)
        if test := self._ratio_test:
            needed = test.thresholds(false_alarms, fitted, scores) + self.shift
        else:
            needed = usual + self._cohort_offsets(false_alarms, scores)
        needed += self.poor_pair(np.maximum(qualities, fitted["qualities"][closest]))
        if self.prior and self.prior.look_alikes:
            # The bar is for the default target, and moves as the rest does with any other.
            moved = self.usual(false_alarms) - self.usual(FALSE_ALARMS) + self.shift
            consistencies, bars = zip(*self.prior.look_alikes, strict=True)
            bar = np.interp(fitted["consistencies"][closest], consistencies, bars) + moved
            # A sharp face has nothing that would shrink its scores.
            bar = np.maximum(bar, usual) if self.prior.scales else bar
            sharpness = np.interp(qualities, (FAIR_QUALITY, SHARP_QUALITY), (0, 1))
            needed += sharpness * (bar - needed).clip(0)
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

    def _cohort_offsets(self, false_alarms: float, scores: Array) -> Array:
        """How much more than a usual stranger each face resembles the people whom it is not."""
        if not (self.prior and self._trust_in_cohort):
            return np.zeros(len(scores))
        usual = self.usual(false_alarms) - self.shift
        if self.prior.scales:
            spreads = _spreads(self.prior, self._share(false_alarms))
            # A stranger from an odd camera resembles each of the few people who share it.
            second = cohort.runner_up(scores)
            level = np.maximum(second + self.prior.lead, second * self.prior.multiple)
            level = np.maximum(level, cohort.reach(scores, spreads))
            # One person under two names would otherwise put the threshold out of their reach.
            offsets = (level - usual).clip(max=_MOST_RAISE * self._spread)
        else:
            level, spreads = cohort.top(scores)
            offsets = level - (self.measured[0] + spreads * self.measured[1])
            offsets = offsets.clip(-_MOST_RELIEF * self._spread)
        return np.asarray(self._trust_in_cohort * offsets)

    @property
    def _ratio_test(self) -> RatioTest | None:
        """The rule for a method without a prior, once it has been measured."""
        figures = self.measured[2:]
        return None if self.prior or len(figures) != len(RatioTest._fields) else RatioTest(*figures)

    @property
    def _trust_in_cohort(self) -> float:
        if not (self.prior and self.measured):
            return 0
        if self.prior.scales:  # The gallery's own figures then say little about one face.
            return max(0, 1 - 2 / max(self.people - _LEAST_COHORT + 4, 1))
        return max(0, (self.people - _LEAST_COHORT) / (self.people + _LEAST_COHORT))

    def _share(self, false_alarms: float) -> float:
        """Of the comparisons of a stranger with one person, those that may pass."""
        return check_false_alarms(false_alarms) / _SAFETY / max(self.people, 1)

    @property
    def _spread(self) -> float:
        return self.prior.spread if self.prior else self.measured[1] if self.measured else 0

    def _from_pairs(self, prior: ImpostorPrior, share: float) -> float:
        evidence = max(self.people - 2, 0)
        trust = evidence / (evidence + _PRIOR_PEOPLE)
        cautious = prior.centre, prior.spread
        pairs = zip(cautious, self.measured[:2] or cautious, strict=True)
        centre, spread = (before + trust * (measured - before) for before, measured in pairs)
        return max(centre + spread * _spreads(prior, share), prior.reached_by(share))


def _spreads(prior: ImpostorPrior, share: float) -> float:
    """How far above their centre this share of strangers' scores lie."""
    z = -_NORMAL.inv_cdf(share)
    return z + prior.tail * z**3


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

    Returns the centre and upper spread of their scores, and then the fields of a `RatioTest`. With
    too few people it returns nothing. The first two come from quantiles, so that one person
    enrolled under two names changes little.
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
    spread = (upper - centre) / _NORMAL.inv_cdf(0.9)
    return centre, spread, *RatioTest.measure(scores, len(sampled), getattr(matcher, "perfect", 1))


def _renumbered(labels: Labels) -> Labels:
    return np.unique(labels, return_inverse=True)[1]

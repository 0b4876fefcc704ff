"""Rates from raw scores, with 95% intervals.

Intervals resample people, not trials: one person's photos, and their repeats, fail together.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mien._core.linalg import Array, Labels

_RESAMPLES = 400
_THRESHOLDS = 1000
_Z = 1.96


class Outcome(NamedTuple):
    """Whether each trial hit, and the photo that it was of."""

    hits: NDArray[np.bool_]
    samples: Labels

    @property
    def percent(self) -> str:
        """The percentage of hits, for a table."""
        return f"{100 * self.hits.mean():.1f}"

    def where(self, chosen: NDArray[np.bool_]) -> Outcome:
        """Only the `chosen` trials."""
        return Outcome(self.hits[chosen], self.samples[chosen])


class Rate(NamedTuple):
    """A share from 0 to 1, with the bounds of its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.1%} ({100 * self.low:.1f}-{100 * self.high:.1f})"


class Curve(NamedTuple):
    """The shares of impostor and of genuine trials that are accepted, as the threshold rises."""

    false_accepts: Array
    true_accepts: Array

    def equal_error(self) -> float:
        """The equal error rate (EER), at which false accepts equal false rejects."""
        gap = 1 - self.true_accepts - self.false_accepts
        return float(np.interp(0, gap, self.false_accepts))

    def true_accepts_at(self, false_accepts: float) -> float:
        """The highest share of true accepts with at most this share of false accepts."""
        return float(self.true_accepts[self.false_accepts <= false_accepts].max())


def share(hits: NDArray[np.bool_], samples: Labels, labels: Labels) -> Rate:
    """The share of trials that hit. `samples` are their photos, and `labels` whose those are."""
    people = np.unique(labels[samples], return_inverse=True)[1]
    weights = _resampled(int(people.max()) + 1)
    draws = weights @ np.bincount(people, hits) / (weights @ np.bincount(people))
    return _with_interval(float(hits.mean()), draws, len(np.unique(samples)))


def curve(genuine: Array, impostor: Array) -> Curve:
    """The ROC over every threshold. A missed face scores minus infinity, and is never accepted."""
    thresholds = _finite_thresholds(np.r_[genuine, impostor])
    accepted = (
        1 - np.searchsorted(np.sort(scores), thresholds) / len(scores)
        for scores in (impostor, genuine)
    )
    return _closed(*accepted)


def verification_rates(
    genuine: np.ndarray, impostor: np.ndarray, labels: Labels, false_accepts: float
) -> tuple[Rate, Rate]:
    """The equal error rate, and true accepts at the given share of false accepts."""
    exact = curve(genuine["score"], impostor["score"])
    # Both rates move only at genuine scores, so a few of those serve every resample.
    levels = np.linspace(0, 1, _THRESHOLDS)
    thresholds = _finite_thresholds(np.quantile(genuine["score"], levels, method="lower"))
    people = np.unique(labels[np.r_[genuine["sample"], impostor["sample"]]])
    weights = _resampled(len(people))

    def accepted(table: np.ndarray) -> Array:
        counts = np.zeros((len(people), len(thresholds) + 1))
        bins = np.searchsorted(thresholds, table["score"], "right")
        np.add.at(counts, (np.searchsorted(people, labels[table["sample"]]), bins), 1)
        at_least = (weights @ counts)[:, ::-1].cumsum(axis=1)[:, ::-1]
        rates: Array = at_least[:, 1:] / np.maximum(at_least[:, :1], 1)
        return rates

    draws = [_closed(*rates) for rates in zip(accepted(impostor), accepted(genuine), strict=True)]
    photos = len(np.unique(genuine["sample"]))
    return (
        _with_interval(exact.equal_error(), np.array([d.equal_error() for d in draws]), photos),
        _with_interval(
            exact.true_accepts_at(false_accepts),
            np.array([d.true_accepts_at(false_accepts) for d in draws]),
            photos,
        ),
    )


def pair_verdicts(scores: Array, same: NDArray[np.bool_], folds: Labels) -> NDArray[np.bool_]:
    """Whether each pair is judged rightly, at the threshold that does best on the other folds."""
    right = np.zeros(len(scores), bool)
    for fold in np.unique(folds):
        others = folds != fold
        thresholds = _finite_thresholds(scores[others])
        rejected = [np.searchsorted(np.sort(scores[others & k]), thresholds) for k in (same, ~same)]
        best = int(np.argmin(rejected[0] - rejected[1]))
        threshold = thresholds[max(best - 1, 0) : best + 1].mean()
        right[~others] = (scores[~others] >= threshold) == same[~others]
    return right


def wilson(value: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share of so many independent trials."""
    centre = (value + _Z**2 / (2 * count)) / (1 + _Z**2 / count)
    half = _Z * (value * (1 - value) * count + _Z**2 / 4) ** 0.5 / (count + _Z**2)
    return centre - half, centre + half


def _finite_thresholds(scores: Array) -> Array:
    return np.append(np.unique(scores[np.isfinite(scores)]), np.inf)


def _closed(false_accepts: Array, true_accepts: Array) -> Curve:
    """Extended to a threshold that accepts every impostor, so that the two errors always cross."""
    return Curve(np.r_[1, false_accepts], np.r_[true_accepts[0], true_accepts])


def _resampled(count: int) -> Array:
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    return draws.astype(float)


def _with_interval(value: float, draws: Array, photos: int) -> Rate:
    """No narrower than Wilson's interval, since resampling sees no doubt in a perfect score."""
    (low, high), (least, most) = np.quantile(draws, [0.025, 0.975]), wilson(value, photos)
    return Rate(value, float(max(0, min(low, least))), float(min(1, max(high, most))))

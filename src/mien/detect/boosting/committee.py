"""AdaBoost on Haar stumps, and FloatBoost, which also drops the stumps that it can do without."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mien._core.linalg import Array
from mien.detect.boosting import haar
from mien.errors import UsageError

# Trying every feature on every window would take hundreds of times as long. A round draws some,
# ranks them by how far apart they put the weighted class means, and tries the best in full.
_DRAWN, _TRIED = 12_000, 192
_THRESHOLDS = 128
_LEAST_ERROR = 1e-6


class Stump(NamedTuple):
    """Adds `vote` to the score where the feature reaches the threshold, and takes it elsewhere."""

    feature: int
    threshold: float
    vote: float


class Committee(tuple[Stump, ...]):
    """Stumps that vote together. A score above 0 says face."""

    def votes(self, rows: Array) -> Array:
        """Of shape (stumps, rows), for `normalised` windows."""
        features, thresholds, votes = np.reshape(self, (-1, 3)).T[..., None]
        reached = haar.kernels(features.ravel().astype(int)) @ rows.T >= thresholds
        cast: Array = np.where(reached, votes, -votes)
        return cast

    def scores(self, rows: Array) -> Array:
        scores: Array = self.votes(rows).sum(axis=0)
        return scores


def boost(
    faces: Array, others: Array, rounds: int, *, floating: bool = False, seed: int = 0
) -> Iterator[Committee]:
    """The committee after each round, on `normalised` windows. `floating` makes it FloatBoost."""
    if not (len(faces) and len(others)):
        raise UsageError("Boosting needs both faces and other windows.")
    rng = np.random.default_rng(seed)
    rows = np.vstack([faces, others])
    counts = len(faces), len(others)
    signs, priors = np.repeat((1, -1), counts), np.repeat(np.divide(0.5, counts), counts)
    deviations = haar.deviations(rows)

    stumps: list[Stump] = []
    margins: list[Array] = []  # Each stump's vote for each row's true class.
    total = np.zeros(len(rows))
    least_errors = np.ones(rounds + 1)  # For each size of committee.
    for _ in range(rounds):
        weights = priors * np.exp(total.min() - total)
        stumps.append(_best_stump(rows, signs * weights / weights.sum(), deviations, rng))
        margins.append(signs * Committee(stumps[-1:]).scores(rows))
        total += margins[-1]
        least_errors[len(stumps)] = min(least_errors[len(stumps)], priors @ (total <= 0))
        while floating and len(stumps) > 1:
            errors_without = [priors @ (total <= margin) for margin in margins]
            spare = int(np.argmin(errors_without))
            # Sums of the same priors differ by rounding, which is no improvement.
            if errors_without[spare] > least_errors[len(stumps) - 1] - priors.min() / 1000:
                break
            del stumps[spare]
            total -= margins.pop(spare)
            least_errors[len(stumps)] = errors_without[spare]
        yield Committee(stumps)


def _best_stump(rows: Array, weights: Array, deviations: Array, rng: np.random.Generator) -> Stump:
    """`weights` are negative for the rows that are no faces, and their sizes sum to 1."""
    # Classes of unequal weight would otherwise favour features with a large mean.
    contrasts = weights - np.abs(weights) * weights.sum()
    promise = np.abs(haar.all_features(contrasts.astype(np.float32) @ rows)) / deviations
    drawn = rng.integers(haar.COUNT, size=_DRAWN)
    tried = drawn[np.argpartition(-promise[drawn], _TRIED)[:_TRIED]]

    values = haar.kernels(tried) @ rows.T
    least = values.min(axis=1, keepdims=True)
    step = np.maximum(values.max(axis=1, keepdims=True) - least, 1e-6) / (_THRESHOLDS - 1)
    bins = ((values - least) / step + 0.5).astype(np.uint8)
    below = np.cumsum([np.bincount(row, weights, _THRESHOLDS) for row in bins], axis=1)
    leads = weights.sum() - 2 * below  # Weight right less weight wrong, if faces lie above.
    best, edge = np.unravel_index(np.abs(leads).argmax(), leads.shape)

    error = max((1 - abs(leads[best, edge])) / 2, _LEAST_ERROR)
    vote = math.copysign(math.log((1 - error) / error) / 2, leads[best, edge])
    return Stump(int(tried[best]), float(least[best, 0] + (edge + 0.5) * step[best, 0]), vote)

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
    """A weak classifier that compares one Haar feature with a threshold.

    Attributes:
        feature: The number of the feature.
        threshold: The value from which the stump adds `vote` to the score.
        vote: What is added there, and subtracted below it. It may be negative.
    """

    feature: int
    threshold: float
    vote: float


class Committee(tuple[Stump, ...]):
    """Stumps that vote together. A score above 0 says face."""

    def votes(self, rows: Array) -> Array:
        """Compute each stump's vote on each window.

        Args:
            rows: The `normalised` windows, of shape (windows, 576).

        Returns:
            The signed votes, of shape (stumps, windows).
        """
        features, thresholds, votes = np.reshape(self, (-1, 3)).T[..., None]
        reached = haar.kernels(features.ravel().astype(int)) @ rows.T >= thresholds
        cast: Array = np.where(reached, votes, -votes)
        return cast

    def scores(self, rows: Array) -> Array:
        """Add up the votes on each window.

        Args:
            rows: The `normalised` windows, of shape (windows, 576).

        Returns:
            A score for each window, which is above 0 for a face.
        """
        scores: Array = self.votes(rows).sum(axis=0)
        return scores


def boost(
    faces: Array, others: Array, rounds: int, *, floating: bool = False, seed: int = 0
) -> Iterator[Committee]:
    """Train a committee of Haar stumps by AdaBoost or FloatBoost.

    Args:
        faces: The `normalised` windows of faces, of shape (windows, 576).
        others: Those of windows that show no face.
        rounds: The number of rounds, each of which adds a stump.
        floating: Whether to use FloatBoost, which drops a stump if that lowers the error.
        seed: The seed for drawing the features to try.

    Yields:
        The committee after each round.
    """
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
    least_errors = np.ones(rounds + 1)  # There is an entry for each size of committee.
    for _ in range(rounds):
        weights = priors * np.exp(total.min() - total)
        stumps.append(_best_stump(rows, signs * weights / weights.sum(), deviations, rng))
        margins.append(signs * Committee(stumps[-1:]).scores(rows))
        total += margins[-1]
        least_errors[len(stumps)] = min(least_errors[len(stumps)], priors @ (total <= 0))
        while floating and len(stumps) > 1:
            errors_without = [priors @ (total <= margin) for margin in margins]
            redundant = int(np.argmin(errors_without))
            # Sums of the same priors differ by rounding, which is no improvement.
            if errors_without[redundant] > least_errors[len(stumps) - 1] - priors.min() / 1000:
                break
            del stumps[redundant]
            total -= margins.pop(redundant)
            least_errors[len(stumps)] = errors_without[redundant]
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
    # A lead is the weight classified rightly less that classified wrongly, if faces lie above.
    leads = weights.sum() - 2 * below
    best, edge = np.unravel_index(np.abs(leads).argmax(), leads.shape)

    error = max((1 - abs(leads[best, edge])) / 2, _LEAST_ERROR)
    vote = math.copysign(math.log((1 - error) / error) / 2, leads[best, edge])
    return Stump(int(tried[best]), float(least[best, 0] + (edge + 0.5) * step[best, 0]), vote)

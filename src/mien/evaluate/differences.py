"""Whether two methods differ on the same trials.

A person is the unit of evidence, since one person's photos, and their repeats, fail together.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from mien._core.linalg import Labels
from mien.evaluate.metrics import Outcome, wilson

_SIGNIFICANT = 0.05


class Difference(NamedTuple):
    """One share less another, with the bounds of its 95% interval and a two-sided p-value."""

    value: float
    low: float
    high: float
    p: float

    def __str__(self) -> str:
        return f"{100 * self.value:+.1f} ({100 * self.low:+.1f} to {100 * self.high:+.1f})"

    @property
    def sign(self) -> int:
        """1 or -1 if the test shows a difference at the 5% level, and 0 for a tie."""
        return int(np.sign(self.value)) if self.p < _SIGNIFICANT else 0

    def cells(self) -> list[str]:
        """The difference in points and its p-value, for a table."""
        return [str(self), f"{self.p:.3f}" if self.p >= 0.001 else "<0.001"]


def difference(ours: Outcome, theirs: Outcome, labels: Labels) -> Difference:
    """The share of hits of `ours` less that of `theirs`. `labels` are the photos' people."""
    people = np.unique(labels[ours.samples], return_inverse=True)[1]
    gains = np.bincount(people, ours.hits.astype(int) - theirs.hits).astype(int)
    trials, count = np.bincount(people), len(gains)
    value = float(gains.sum() / trials.sum())
    half = 2.0
    if count > 1:
        # This is the standard error of a ratio whose terms come in clusters.
        error = np.sqrt(np.square(gains - value * trials).sum() * count / (count - 1))
        half = float(stdtrit(count - 1, 0.975) * error / trials.sum())
    # Two methods that agree on every photo here may still disagree on this share of others.
    half = max(half, wilson(0, len(np.unique(ours.samples)))[1])
    return Difference(value, max(value - half, -1), min(value + half, 1), _sign_flip(gains))


def _sign_flip(gains: Labels) -> float:
    """The exact chance of so large a total, if each person's gain could as well be a loss."""
    sizes = np.sort(np.abs(gains[gains != 0]))
    chances = np.ones(1)  # Of each sum of the gains that come out positive.
    for size in sizes.tolist():
        chances = (np.pad(chances, (0, size)) + np.pad(chances, (size, 0))) / 2
    totals = 2 * np.arange(len(chances)) - sizes.sum()
    return min(1.0, float(chances[np.abs(totals) >= abs(gains.sum())].sum()))

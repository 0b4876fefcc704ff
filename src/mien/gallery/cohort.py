"""A face's cohort: its scores against everyone but the closest person.

Whoever the face shows, those are the scores of a stranger who was photographed just as it was.
"""

import math
from statistics import NormalDist

import numpy as np

from mien._core.linalg import Array

_MOST_PEOPLE = 2000
_TOP_SHARE = 0.05


def reach(scores: Array, spreads: float) -> Array:
    """For each row of scores, its cohort's mean plus so many of its standard deviations."""
    others = np.sort(_sampled(scores), axis=1)[:, :-1].astype(float)
    return np.asarray(others.mean(axis=1) + spreads * others.std(axis=1, ddof=1))


def runner_up(scores: Array) -> Array:
    """The second best of each row of scores."""
    return np.partition(scores, -2, axis=1)[:, -2].astype(float)


def top(scores: Array) -> tuple[Array, float]:
    """Each cohort's score at its top 5%, and how many spreads above the centre that usually is."""
    cohorts = _sampled(scores)
    others = cohorts.shape[1] - 1
    rank = max(2, round(_TOP_SHARE * others))
    # This is Blom's estimate of a normal sample's value at that rank.
    spreads = -NormalDist().inv_cdf((rank - 0.375) / (others + 0.25))
    return np.partition(cohorts, -1 - rank, axis=1)[:, -1 - rank].astype(float), spreads


def _sampled(scores: Array) -> Array:
    return scores[:, :: math.ceil(scores.shape[1] / _MOST_PEOPLE)]

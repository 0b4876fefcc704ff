"""What became of each trial, rate by rate. Shares and comparisons are both made from this."""

import numpy as np

from mien.evaluate import metrics
from mien.evaluate.dataset import Dataset
from mien.evaluate.metrics import Outcome
from mien.evaluate.trials import Trials


def outcomes(trials: Trials, dataset: Dataset) -> dict[str, Outcome]:
    """By the rate's JSON key. Methods that ran on the same splits have the same trials in order."""
    found = _of_pairs(trials, dataset) if len(trials.pair_scores) else _of_probes(trials)
    return {key: outcome for key, outcome in found.items() if len(outcome.hits)}


def _of_probes(trials: Trials) -> dict[str, Outcome]:
    probes = np.concatenate([trials.probes, trials.left_out])
    known, strangers = probes[~probes["stranger"]], probes[probes["stranger"]]
    first = known["rank"] == 0
    return {
        "rank1": Outcome(first, known["sample"]),
        "named": Outcome(first & known["named"], known["sample"]),
        "strangers_named": Outcome(strangers["named"], strangers["sample"]),
    }


def _of_pairs(trials: Trials, dataset: Dataset) -> dict[str, Outcome]:
    firsts, partners, folds = np.array(dataset.pairs).T
    same = dataset.labels[firsts] == dataset.labels[partners]
    accepted = Outcome(trials.pairs_accepted, partners)
    found = {"named": accepted.where(same), "strangers_named": accepted.where(~same)}
    if folds.max() > 0:
        right = metrics.pair_verdicts(trials.pair_scores, same, folds)
        found["accuracy"] = Outcome(right, partners)
    return found

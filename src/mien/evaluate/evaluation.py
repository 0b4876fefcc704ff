"""Evaluating methods side by side on one data set and protocol."""

import logging
import os
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from mien.errors import UsageError
from mien.evaluate import metrics, trials
from mien.evaluate.cautions import cautions
from mien.evaluate.dataset import Dataset, joined, load
from mien.evaluate.differences import difference
from mien.evaluate.embedded import EmbeddedSet, Only, embed_set
from mien.evaluate.metrics import Outcome, Rate
from mien.evaluate.outcomes import outcomes
from mien.evaluate.pairs import compare_pairs
from mien.evaluate.protocols import Protocol, Split, with_people_left_out
from mien.evaluate.results import Evaluation, Result
from mien.evaluate.trials import Trials
from mien.gallery.thresholds import check_false_alarms
from mien.methods.contracts import Method
from mien.methods.registry import Wanted, ready_method
from mien.types import FALSE_ALARMS, Progress

log = logging.getLogger("mien")

_MOST_GROUP_VALUES = 50


def evaluate(
    data: str | os.PathLike[str],
    methods: Sequence[Wanted] = (),
    protocol: Protocol | None = None,
    *,
    probes: str | os.PathLike[str] | None = None,
    cropped: bool = False,
    false_accepts: float = 0.01,
    false_alarms: float = FALSE_ALARMS,
    progress: Progress | None = None,
) -> Evaluation:
    """Run each method, as a gallery would, on the same splits of labelled photos.

    Args:
        data: A folder with a subfolder for each person, a Yale or Yale B folder, a list with `file`
            and `name` columns, or a pair list such as LFW's pairs.txt.
        methods: Names of methods, or recipe files. Empty means the default method. The others are
            tested against the first.
        protocol: How the photos are split. None chooses a protocol to suit the data.
        probes: Labelled photos to test with, in which case all of `data` is enrolled. People who
            are not in `data` are strangers.
        cropped: Whether each photo is already cropped to one face.
        false_accepts: The false match rate (FMR), between 0 and 1, at which true accepts are
            reported.
        false_alarms: The false positive identification rate (FPIR) for which each gallery sets its
            thresholds.
        progress: Called with the work done and its total, anew for each phase.

    Returns:
        The evaluation. A method that cannot be fitted has an `error` in its result.
    """
    check_false_alarms(false_alarms)
    if not 0 < false_accepts < 1:
        raise UsageError(f"False accepts must be a share between 0 and 1, not {false_accepts:g}.")
    dataset = load(data) if probes is None else joined(load(data), load(probes))
    protocol = (protocol or Protocol()).settled(dataset)
    splits = [] if protocol.kind == "pairs" else list(protocol.splits(dataset))
    names: Sequence[Wanted | None] = (
        [methods] if isinstance(methods, str | Method) else methods or [None]
    )
    ready = [ready_method(name) for name in names]
    results = run(ready, dataset, splits, cropped, false_accepts, false_alarms, progress)
    warnings = cautions(dataset, protocol, splits, results, cropped)
    for warning in warnings:
        log.warning("%s", warning)
    return Evaluation(
        os.fspath(data),
        dataset,
        protocol,
        splits,
        false_accepts,
        results,
        warnings,
        false_alarms,
        None if probes is None else os.fspath(probes),
    )


def run(
    methods: Sequence[Method],
    dataset: Dataset,
    splits: Sequence[Split],
    cropped: bool,
    false_accepts: float = 0.01,
    false_alarms: float = FALSE_ALARMS,
    progress: Progress | None = None,
) -> list[Result]:
    """Each method's result on these splits, or with none on the data's pairs."""
    embedded: dict[object, EmbeddedSet] = {}
    results = []
    for method in methods:
        key = method.front_end
        if key not in embedded:
            only: Only = None if splits else "enrolling"
            embedded[key] = embed_set(method, dataset.samples, cropped, progress, only)
        result = Result(method, embedded[key])
        try:
            result.trials = _tried(result, dataset, splits, false_alarms, progress)
            _measure(result, result.trials, dataset, false_accepts)
        except UsageError as error:
            result.error = str(error)
        results.append(result)

    fitted = [result for result in results if not result.error]
    for result in fitted[1:]:
        result.differences = {
            key: difference(outcome, fitted[0].outcomes[key], dataset.labels)
            for key, outcome in result.outcomes.items()
            if key in fitted[0].outcomes
        }
    return results


def _tried(
    result: Result,
    dataset: Dataset,
    splits: Sequence[Split],
    false_alarms: float,
    progress: Progress | None,
) -> Trials:
    method, faces, labels = result.method, result.faces, dataset.labels
    if not splits:
        return compare_pairs(method, faces, dataset, false_alarms, progress)
    scored = trials.identify(method, faces, labels, splits, false_alarms, progress)
    if smaller := with_people_left_out(splits, labels):
        with suppress(UsageError):  # The method may need more people than remain.
            tried = trials.identify(method, faces, labels, smaller, false_alarms, progress)
            scored.left_out = tried.probes
    return scored


def _measure(result: Result, scored: Trials, dataset: Dataset, false_accepts: float) -> None:
    labels, result.outcomes = dataset.labels, outcomes(scored, dataset)

    def shares(some: dict[str, Outcome]) -> dict[str, Rate]:
        return {key: metrics.share(*part, labels) for key, part in some.items() if len(part.hits)}

    result.rates = shares(result.outcomes)
    if len(scored.genuine) and len(scored.impostor):
        rates = metrics.verification_rates(scored.genuine, scored.impostor, labels, false_accepts)
        result.rates["eer"], result.rates["true_accepts"] = rates
    for column in dataset.columns:
        values = dataset.group(column)
        if len(distinct := np.unique(values[scored.probes["sample"]])) <= _MOST_GROUP_VALUES:
            result.groups[column] = {
                str(value): shares(
                    {key: o.where(values[o.samples] == value) for key, o in result.outcomes.items()}
                )
                for value in distinct
            }

"""Evaluating methods side by side on one data set and protocol."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mien.errors import UsageError
from mien.evaluate import metrics, trials
from mien.evaluate.dataset import Dataset, load
from mien.evaluate.embedded import EmbeddedSet, Only, embed_set
from mien.evaluate.metrics import Rate
from mien.evaluate.protocols import Protocol, Split
from mien.evaluate.trials import Trials
from mien.gallery.thresholds import check_false_alarms
from mien.methods.contracts import Method
from mien.methods.registry import Wanted, ready_method
from mien.types import FALSE_ALARMS, Progress

log = logging.getLogger("mien")

_DUPLICATE_CORRELATION = 0.9999
_MOST_GROUP_VALUES = 50
_MOST_ERRORS_SHOWN = 5


@dataclass(eq=False)
class Result:
    """One method's embeddings, raw scores and rates in an evaluation."""

    method: Method
    faces: EmbeddedSet
    trials: Trials | None = None
    error: str | None = None
    """Why the method could not be fitted."""
    rates: dict[str, Rate] = field(default_factory=dict)
    groups: dict[str, dict[str, dict[str, Rate]]] = field(default_factory=dict)
    """By column, then by value: the rates of those probes."""

    @property
    def missed(self) -> int:
        """The number of photos in which no face was found. They stay in every count."""
        return int((~self.faces.found).sum())

    @property
    def seconds(self) -> dict[str, float]:
        """The time to embed every photo ("describe"), and to "fit" and "match" over all splits."""
        spent = {"describe": 0.0, "fit": 0.0, "match": 0.0}
        spent |= self.trials.seconds if self.trials else {}
        return spent | {"describe": spent["describe"] + self.faces.seconds}

    def to_json(self) -> dict[str, Any]:
        """The rates, counts and times as plain values for `json.dumps`."""
        return {
            "method": self.method.name,
            "error": self.error,
            **_json(self.rates),
            "genuine_trials": len(self.trials.genuine) if self.trials else 0,
            "missed": self.missed,
            "seconds": {task: round(time, 4) for task, time in self.seconds.items()},
            "groups": {c: {v: _json(r) for v, r in by.items()} for c, by in self.groups.items()},
        }


@dataclass(eq=False)
class Evaluation:
    """The outcome of `evaluate`.

    Attributes:
        data: The path of the data, as it was given.
        dataset: The labelled photos.
        protocol: The protocol, with its defaults filled in.
        splits: The enrolled photos and probes of each split; empty for the pairs protocol.
        false_accepts: The false match rate at which true accepts are reported.
        results: Each method's scores and rates, in the order that was asked for.
        warnings: What may distort the results, such as duplicates or unreadable photos.
    """

    data: str
    dataset: Dataset
    protocol: Protocol
    splits: list[Split]
    false_accepts: float
    results: list[Result]
    warnings: list[str]

    @property
    def failed(self) -> bool:
        """Whether a method could not be fitted, or a photo could not be read."""
        return any(result.error or result.faces.errors for result in self.results)

    def to_json(self) -> dict[str, Any]:
        """Summarise the evaluation, without its raw scores.

        Returns:
            Plain values for `json.dumps`: the data's size, the protocol, the warnings, and each
            method's rates with their 95% intervals.
        """
        return {
            "data": self.data,
            "photos": len(self.dataset.samples),
            "people": len(self.dataset.people),
            "protocol": vars(self.protocol),
            "false_accepts": self.false_accepts,
            "warnings": self.warnings,
            "results": [result.to_json() for result in self.results],
        }


def evaluate(
    data: str | os.PathLike[str],
    methods: Sequence[Wanted] = (),
    protocol: Protocol | None = None,
    *,
    cropped: bool = False,
    false_accepts: float = 0.01,
    false_alarms: float = FALSE_ALARMS,
    progress: Progress | None = None,
) -> Evaluation:
    """Run each method, as a gallery would, on the same splits of labelled photos.

    Args:
        data: A folder with a subfolder for each person, a Yale or Yale B folder, a list with `file`
            and `name` columns, or a pair list such as LFW's pairs.txt.
        methods: Names of methods, or recipe files. Empty means the default method.
        protocol: How the photos are split. None chooses a protocol to suit the data.
        cropped: Whether each photo is already cropped to one face.
        false_accepts: The false match rate (FMR), between 0 and 1, at which true accepts are
            reported.
        false_alarms: The false positive identification rate (FPIR) for which the open-set protocol
            sets its threshold.
        progress: Called with the work done and its total, anew for each phase.

    Returns:
        The evaluation. A method that cannot be fitted has an `error` in its result.
    """
    check_false_alarms(false_alarms)
    if not 0 < false_accepts < 1:
        raise UsageError(f"False accepts must be a share between 0 and 1, not {false_accepts:g}.")
    dataset = load(data)
    protocol = (protocol or Protocol()).settled(dataset)
    splits = [] if protocol.kind == "pairs" else list(protocol.splits(dataset))
    names: Sequence[Wanted | None] = (
        [methods] if isinstance(methods, str | Method) else methods or [None]
    )

    embedded: dict[object, EmbeddedSet] = {}
    results = []
    for method in [ready_method(name) for name in names]:
        key = method.front_end
        if key not in embedded:
            only: Only = "enrolling" if protocol.kind == "pairs" else None
            embedded[key] = embed_set(method, dataset.samples, cropped, progress, only)
        result = Result(method, embedded[key])
        try:
            if protocol.kind == "pairs":
                result.trials = trials.compare_pairs(method, result.faces, dataset, progress)
            else:
                target = false_alarms if protocol.kind == "open-set" else None
                result.trials = trials.identify(
                    method, result.faces, dataset.labels, splits, target, progress
                )
            _measure(result, result.trials, dataset, false_accepts)
        except UsageError as error:
            result.error = str(error)
        results.append(result)

    warnings = _warnings(dataset, protocol, splits, results, cropped)
    for warning in warnings:
        log.warning("%s", warning)
    return Evaluation(os.fspath(data), dataset, protocol, splits, false_accepts, results, warnings)


def _measure(result: Result, scored: Trials, dataset: Dataset, false_accepts: float) -> None:
    labels, probes = dataset.labels, scored.probes
    result.rates = _probe_rates(probes, dataset)
    if len(scored.pair_scores):
        firsts, partners, folds = np.array(dataset.pairs).T
        if folds.max() > 0:
            same = labels[firsts] == labels[partners]
            right = metrics.pair_verdicts(scored.pair_scores, same, folds)
            result.rates["accuracy"] = metrics.share(right, partners, labels)
    if len(scored.genuine) and len(scored.impostor):
        rates = metrics.verification_rates(scored.genuine, scored.impostor, labels, false_accepts)
        result.rates["eer"], result.rates["true_accepts"] = rates
    for column in dataset.samples[0].groups:
        values = dataset.group(column)[probes["sample"]]
        if len(distinct := np.unique(values)) <= _MOST_GROUP_VALUES:
            by_value = {str(v): _probe_rates(probes[values == v], dataset) for v in distinct}
            result.groups[column] = by_value


def _probe_rates(probes: np.ndarray, dataset: Dataset) -> dict[str, Rate]:
    known, strangers = probes[~probes["stranger"]], probes[probes["stranger"]]
    hits = {"rank1": (known["rank"] == 0, known)}
    if probes["decided"].any():
        hits["named"] = known["named"] & (known["rank"] == 0), known
        hits["strangers_named"] = strangers["named"], strangers
    return {
        name: metrics.share(hit, rows["sample"], dataset.labels)
        for name, (hit, rows) in hits.items()
        if len(rows)
    }


def _warnings(
    dataset: Dataset, protocol: Protocol, splits: list[Split], results: list[Result], cropped: bool
) -> list[str]:
    samples, faces = dataset.samples, results[0].faces
    errors = [f"{samples[row].file}: {error}" for row, error in faces.errors.items()]
    warnings = [f"Counted as missed: {error}" for error in errors[:_MOST_ERRORS_SHOWN]]
    if len(errors) > _MOST_ERRORS_SHOWN:
        warnings.append(f"In all, {len(errors)} photos are unreadable.")
    if leaks := _leaks(faces, splits, dataset):
        first, second = (samples[row].file for row in leaks[0])
        warnings.append(
            f"Duplicate photos fall on both sides of a split, which flatters the results: "
            f"{len(leaks)} pair(s), such as {first} and {second}."
        )
    few = int((np.bincount(dataset.labels) <= (protocol.train or 0)).sum())
    if few and protocol.kind in ("random", "first"):
        warnings.append(f"{few} people have {protocol.train} photos or fewer and are left out.")
    for result in results:
        if result.missed - len(errors) > len(samples) / 10 and not cropped:
            warnings.append(
                f"{result.method.name} found no face in {result.missed} photos. "
                "If they are crops, add --cropped."
            )
        if result.error:
            warnings.append(f"{result.method.name} could not be fitted: {result.error}")
    return warnings


def _leaks(faces: EmbeddedSet, splits: list[Split], dataset: Dataset) -> list[tuple[int, int]]:
    """Pairs of duplicates of which one is enrolled while the other is a probe."""
    twins = []
    for start in range(0, len(faces.prints), 1024):
        alike = faces.prints[start : start + 1024] @ faces.prints.T >= _DUPLICATE_CORRELATION
        twins.append(np.add(np.argwhere(alike), (start, 0)))
    first, second = np.concatenate(twins).T
    leaking = np.zeros(len(first), bool)
    for split in splits:
        leaking |= np.isin(first, split.train) & np.isin(second, split.probes)
    found = {(min(a, b), max(a, b)) for a, b in zip(first[leaking], second[leaking], strict=True)}
    listed = {(pair.first, pair.second) for pair in dataset.pairs}
    return sorted(found | (listed & set(zip(first.tolist(), second.tolist(), strict=True))))


def _json(rates: dict[str, Rate]) -> dict[str, dict[str, float]]:
    return {
        name: {k: round(v, 6) for k, v in rate._asdict().items()} for name, rate in rates.items()
    }

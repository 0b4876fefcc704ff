"""What an evaluation found."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from mien.evaluate.dataset import Dataset
from mien.evaluate.differences import Difference
from mien.evaluate.embedded import EmbeddedSet
from mien.evaluate.metrics import Outcome, Rate
from mien.evaluate.protocols import Protocol, Split, has_strangers
from mien.evaluate.trials import Trials
from mien.methods.contracts import Method
from mien.types import FALSE_ALARMS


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
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    """The trials behind each rate that counts hits."""
    differences: dict[str, Difference] = field(default_factory=dict)
    """Each of those rates less that of the evaluation's `baseline`."""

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
            "differences": _json(self.differences),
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
        false_alarms: The share of strangers for which the thresholds were set.
        probes: The path of the fixed probes, if there were any.
    """

    data: str
    dataset: Dataset
    protocol: Protocol
    splits: list[Split]
    false_accepts: float
    results: list[Result]
    warnings: list[str]
    false_alarms: float = FALSE_ALARMS
    probes: str | None = None

    @property
    def baseline(self) -> Result | None:
        """The result that the others are compared with: the first that could be fitted."""
        return next((result for result in self.results if not result.error), None)

    @property
    def strangers(self) -> str:
        """Who stood for strangers: "unenrolled" people, people "left out" in turn, or "pairs"."""
        if not self.splits:
            return "pairs"
        return "unenrolled" if has_strangers(self.splits, self.dataset.labels) else "left out"

    @property
    def failed(self) -> bool:
        """Whether a method could not be fitted, or a photo could not be read."""
        return any(result.error or result.faces.errors for result in self.results)

    def to_json(self) -> dict[str, Any]:
        """Summarise the evaluation, without its raw scores.

        Returns:
            Plain values for `json.dumps`: the data's size, the protocol, the warnings, and each
            method's rates with their 95% intervals, and their differences from the baseline's.
        """
        return {
            "data": self.data,
            "probes": self.probes,
            "photos": len(self.dataset.samples),
            "people": len(self.dataset.people),
            "protocol": vars(self.protocol),
            "false_accepts": self.false_accepts,
            "false_alarms": self.false_alarms,
            "strangers": self.strangers,
            "baseline": self.baseline.method.name if self.baseline else None,
            "warnings": self.warnings,
            "results": [result.to_json() for result in self.results],
        }


def _json(figures: Mapping[str, Rate | Difference]) -> dict[str, dict[str, float]]:
    return {
        name: {k: v if k == "p" else round(v, 6) for k, v in figure._asdict().items()}
        for name, figure in figures.items()
    }

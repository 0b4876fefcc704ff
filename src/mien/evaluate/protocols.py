"""Which photos are enrolled and which are probes. A split is plain data."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mien._core.linalg import Labels
from mien.errors import DataError, UsageError
from mien.evaluate.dataset import LIGHT_SUBSET, Dataset
from mien.methods.recipes.definition import one_of

log = logging.getLogger("mien")

KINDS = ("random", "first", "leave-one-out", "light-subsets", "open-set", "pairs", "fixed")
_STRANGER_SHARE = 1 / 3
_LEFT_OUT_GROUPS = 5


class Split(NamedTuple):
    """The indices of the samples to enrol, and of those to test with."""

    train: Labels
    probes: Labels
    """The probes of people with no training photo are strangers."""


@dataclass(frozen=True)
class Protocol:
    """How an evaluation divides photos into enrolled ones and probes.

    Args:
        kind: "random", "first", "leave-one-out", "light-subsets", "open-set", "pairs" or "fixed".
            None takes "fixed" if there are probes, "pairs" for a pair list, "light-subsets" for
            Yale B unless `train` is given, and otherwise "random".
        train: The photos enrolled for each person under "random", "first" and "open-set". None
            takes half of the median number, and at most 5.
        repeats: The number of splits under "random" and "open-set".
        seed: The seed of those splits.
    """

    kind: str | None = None
    train: int | None = None
    repeats: int = 10
    seed: int = 0

    def __str__(self) -> str:
        each = f"{self.train} photo{'s' * (self.train != 1)} a person"
        drawn = f"{each}, {self.repeats} random splits"
        return {
            "random": drawn,
            "first": f"the first {each}",
            "light-subsets": "trained on light subset 1",
            "open-set": f"open set, {drawn}",
            "fixed": "fixed gallery and probes",
        }.get(self.kind or "", self.kind or "")

    def settled(self, dataset: Dataset) -> Protocol:
        """Check the protocol against a data set, and fill in its defaults.

        Args:
            dataset: The labelled photos.

        Returns:
            A copy in which `kind` and `train` are set.

        Raises:
            UsageError: A setting is out of range, or the kind does not suit the data.
            DataError: There are too few people or photos.
        """
        lit = LIGHT_SUBSET in dataset.samples[0].groups
        usual = (
            "pairs" if dataset.pairs else "light-subsets" if lit and not self.train else "random"
        )
        kind = one_of(self.kind or ("fixed" if dataset.enrolled else usual), KINDS, "protocol")
        if (kind == "fixed") != bool(dataset.enrolled):
            raise UsageError("The fixed protocol needs --probes, and no other protocol takes them.")
        if kind == "pairs" and not dataset.pairs:
            raise UsageError("The pairs protocol needs a pair list, such as LFW's pairs.txt.")
        if kind == "light-subsets" and not lit:
            raise UsageError(f"That protocol needs Yale B's names, or a {LIGHT_SUBSET!r} column.")
        counts = np.bincount(dataset.labels)
        if len(counts) < 2:
            raise DataError("Evaluation needs at least two people.")
        gallery, probes = np.split(dataset.labels, [dataset.enrolled])
        if kind == "fixed" and not np.isin(probes, gallery).any():
            raise DataError("None of the probes' people is in the gallery. Use the same names.")
        if counts.max() < 2:
            raise DataError("Everyone has only one photo, so none is left to test with.")
        half = int(np.clip(np.median(counts[counts > 1]) // 2, 1, 5))
        train = half if self.train is None else self.train
        if min(train, self.repeats) < 1 or self.seed < 0:
            raise UsageError("train and repeats must be at least 1, and seed at least 0.")
        if kind in ("random", "first", "open-set"):
            if (counts > train).sum() < 2:
                raise DataError(f"Fewer than 2 people have more than {train} photos.")
        elif self.train:
            log.warning("train has no effect: %s sets which photos are enrolled.", kind)
        return replace(self, kind=kind, train=train)

    def splits(self, dataset: Dataset) -> Iterator[Split]:
        """Divide a data set. The protocol must be `settled`, and not of the kind "pairs".

        Args:
            dataset: The labelled photos.

        Yields:
            For each split, the indices of the samples to enrol and of the probes.
        """
        labels, everything = dataset.labels, np.arange(len(dataset.samples))
        if self.kind == "fixed":
            yield Split(everything[: dataset.enrolled], everything[dataset.enrolled :])
        elif self.kind == "leave-one-out":
            for probe in np.flatnonzero(np.bincount(labels)[labels] > 1):
                yield Split(np.delete(everything, probe), np.array([probe]))
        elif self.kind == "light-subsets":
            frontal = dataset.group(LIGHT_SUBSET) == "1"
            if frontal.all() or not frontal.any():
                raise DataError("The data needs photos both in light subset 1 and outside it.")
            yield Split(everything[frontal], everything[~frontal])
        else:
            yield from self._by_count(labels)

    def _by_count(self, labels: Labels) -> Iterator[Split]:
        rng, count = np.random.default_rng(self.seed), self.train or 1
        people = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
        rich = [photos for photos in people if len(photos) > count]
        for _ in range(1 if self.kind == "first" else self.repeats):
            enrolled = [p if self.kind == "first" else rng.permutation(p) for p in rich]
            strangers = enrolled[:0]
            if self.kind == "open-set":
                known = min(len(rich), int(len(people) * (1 - _STRANGER_SHARE)))
                enrolled = [enrolled[place] for place in rng.permutation(len(rich))]
                strangers = enrolled[known:] + [p for p in people if len(p) <= count]
                enrolled = enrolled[:known]
            train = np.concatenate([photos[:count] for photos in enrolled])
            yield Split(train, np.concatenate([photos[count:] for photos in enrolled] + strangers))


def has_strangers(splits: Sequence[Split], labels: Labels) -> bool:
    """Whether any probe is of a person who is not enrolled."""
    return not all(np.isin(labels[probes], labels[train]).all() for train, probes in splits)


def leaves_one_out(splits: Sequence[Split]) -> bool:
    """Whether there are several splits of one probe each, whose galleries are nearly the same."""
    return len(splits) > 1 and all(len(split.probes) == 1 for split in splits)


def with_people_left_out(splits: Sequence[Split], labels: Labels) -> list[Split]:
    """Splits that make strangers of a fifth of the people in turn, unless there are some already.

    Ignoring a probe's own score would be quicker, but a fit that has learnt a person keeps them
    away from the others, as it cannot a real stranger.
    """
    if has_strangers(splits, labels):
        return []
    if leaves_one_out(splits):
        splits = [Split(np.arange(len(labels)), np.concatenate([s.probes for s in splits]))]
    people = np.unique(labels[splits[0].probes])
    groups, smaller = min(_LEFT_OUT_GROUPS, len(people)), []
    for turn in range(max(groups, len(splits))):
        (train, probes), absent = splits[turn % len(splits)], people[turn % groups :: groups]
        smaller.append(
            Split(train[~np.isin(labels[train], absent)], probes[np.isin(labels[probes], absent)])
        )
    return smaller

"""Fitting and scoring on each split. Every figure is derived from the raw scores kept here."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from mien._core.linalg import Array, Labels
from mien.errors import UsageError
from mien.evaluate.dataset import Dataset
from mien.evaluate.embedded import EmbeddedSet
from mien.evaluate.protocols import Split
from mien.gallery.learning import fit_people
from mien.gallery.thresholds import Calibration, measure_impostors
from mien.methods.contracts import Matcher, Method, precomputed
from mien.types import FALSE_ALARMS, Progress

MISSED = np.iinfo(np.int32).max
"""The rank of a probe with no face, or whose person could not be enrolled."""

PROBE = np.dtype(
    [
        ("sample", int),
        ("stranger", bool),
        ("rank", int),  # Of the right person, from 0.
        ("own_score", float),
        ("rival", int),  # An enrolled photo of the closest wrong person.
        ("best_score", float),
        ("decided", bool),  # Whether there was a threshold.
        ("named", bool),  # Whether a gallery would give the closest person's name.
    ]
)
COMPARISON = np.dtype([("sample", int), ("score", float)])

_MOST_IMPOSTOR_SCORES = 2_000_000
_MOST_PAIR_TRAINING_PHOTOS = 1000
_PROBES_AT_ONCE = 512


@dataclass(eq=False)
class Trials:
    genuine: np.ndarray
    """Of COMPARISON: a photo against its own person."""
    impostor: np.ndarray
    """Of COMPARISON: a photo against another person. A fair sample if there are millions."""
    probes: np.ndarray = field(default_factory=lambda: np.zeros(0, PROBE))
    pair_scores: Array = field(default_factory=lambda: np.zeros(0))
    seconds: dict[str, float] = field(default_factory=dict)


def ready(matcher: Matcher, faces: EmbeddedSet) -> tuple[Matcher, EmbeddedSet]:
    """With the stages that learn nothing applied once, in place of once a split."""
    rest, enrolling = precomputed(matcher, faces.enrolling)
    probing = (
        enrolling if faces.probing is faces.enrolling else precomputed(matcher, faces.probing)[1]
    )
    return rest, replace(faces, enrolling=enrolling, probing=probing)


def identify(
    method: Method,
    faces: EmbeddedSet,
    labels: Labels,
    splits: Sequence[Split],
    false_alarms: float | None = None,
    progress: Progress | None = None,
) -> Trials:
    """With `false_alarms`, also decide on names as a gallery would."""
    seconds: dict[str, float] = defaultdict(float)
    with _timed(seconds, "describe"):
        matcher, faces = ready(method.matcher, faces)
    rng, probes, impostors = np.random.default_rng(0), [], []
    comparisons = sum(len(split.probes) * len(set(labels[split.train])) for split in splits)
    for done, split in enumerate(splits, 1):
        train = split.train[faces.sound[split.train]]
        if not len(train):
            raise UsageError("no face was found in the training photos; are they --cropped?")
        people, first, classes = np.unique(labels[train], return_index=True, return_inverse=True)
        calibration = Calibration(None, len(people))
        with _timed(seconds, "fit"):
            fitted = fit_people(matcher, faces.enrolling[train], classes, faces.qualities[train])
            if false_alarms:
                measured = measure_impostors(matcher, faces.enrolling[train], classes)
                calibration = Calibration(method.impostors, len(people), measured)
        for samples in _chunks(split.probes):
            with _timed(seconds, "match"):
                scores = matcher.scores(fitted, faces.probing[samples])
            qualities = faces.qualities[samples]
            needed = calibration.thresholds(false_alarms or FALSE_ALARMS, fitted, scores, qualities)
            scores[~faces.found[samples]] = -np.inf
            own = labels[samples, None] == people
            rows = _probe_rows(samples, scores, own)
            rows["stranger"] = ~np.isin(labels[samples], labels[split.train])
            rows["rival"] = train[first[np.where(own, -np.inf, scores).argmax(axis=1)]]
            rows["decided"] = false_alarms is not None
            rows["named"] = (rows["best_score"] >= needed) & faces.sound[samples]
            probes.append(rows)
            kept = ~own & (rng.random(own.shape) < _MOST_IMPOSTOR_SCORES / comparisons)
            impostors.append(_comparisons(samples[kept.nonzero()[0]], scores[kept]))
        if progress:
            progress(done, len(splits))
    table = np.concatenate(probes)
    known = table[~table["stranger"]]
    genuine = _comparisons(known["sample"], known["own_score"])
    return Trials(genuine, np.concatenate(impostors), table, seconds=seconds)


def compare_pairs(
    method: Method, faces: EmbeddedSet, dataset: Dataset, progress: Progress | None = None
) -> Trials:
    """Each pair's first photo is enrolled as a person of its own, and the second is the probe.

    The gallery also holds people of the other folds, for methods that learn to learn from.
    """
    seconds: dict[str, float] = defaultdict(float)
    with _timed(seconds, "describe"):
        matcher, faces = ready(method.matcher, faces)
    firsts, partners, folds = np.array(dataset.pairs).T
    labels, scores = dataset.labels, np.full(len(folds), -np.inf)
    for fold in range(folds.max() + 1):
        inside = folds == fold
        pairs = np.flatnonzero(inside & faces.found[firsts] & faces.found[partners])
        if not len(pairs):
            continue
        enrolled, columns = np.unique(firsts[pairs], return_inverse=True)
        teachers = _teachers(labels, faces, np.r_[firsts[inside], partners[inside]])
        taught = np.unique(labels[teachers], return_inverse=True)[1] + len(enrolled)
        with _timed(seconds, "fit"):
            embeddings = faces.enrolling[np.r_[enrolled, teachers]]
            fitted = matcher.fit(embeddings, np.r_[np.arange(len(enrolled)), taught])
        with _timed(seconds, "match"):
            table = matcher.scores(fitted, faces.enrolling[partners[pairs]])
        scores[pairs] = table[np.arange(len(pairs)), columns]
        if progress:
            progress(fold + 1, folds.max() + 1)
    same = labels[firsts] == labels[partners]
    if same.all() or not same.any():
        raise UsageError("the list needs pairs of one person and pairs of two.")
    genuine, impostor = (_comparisons(partners[kind], scores[kind]) for kind in (same, ~same))
    return Trials(genuine, impostor, pair_scores=scores, seconds=seconds)


def _teachers(labels: Labels, faces: EmbeddedSet, tested: Labels) -> Labels:
    """Photos of people who have several and are not among those tested."""
    usable = faces.sound & ~np.isin(labels, labels[tested]) & (np.bincount(labels)[labels] > 1)
    photos = np.flatnonzero(usable)
    return photos[np.argsort(labels[photos], kind="stable")][:_MOST_PAIR_TRAINING_PHOTOS]


def _probe_rows(samples: Labels, scores: Array, own: np.ndarray) -> np.ndarray:
    rows = np.zeros(len(samples), PROBE)
    rows["sample"], rows["best_score"] = samples, scores.max(axis=1)
    rows["own_score"] = np.where(own, scores, -np.inf).max(axis=1)
    # A tie counts against the method.
    ahead = (~own & (scores >= rows["own_score"][:, None])).sum(axis=1)
    rows["rank"] = np.where(np.isfinite(rows["own_score"]), ahead, MISSED)
    return rows


def _comparisons(samples: Labels, scores: Array) -> np.ndarray:
    table = np.zeros(len(samples), COMPARISON)
    table["sample"], table["score"] = samples, scores
    return table


def _chunks(indices: Labels) -> list[Labels]:
    return [
        indices[start : start + _PROBES_AT_ONCE]
        for start in range(0, len(indices), _PROBES_AT_ONCE)
    ]


@contextmanager
def _timed(seconds: dict[str, float], task: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[task] += time.perf_counter() - start

"""Fitting and scoring on each split. Every figure is derived from the raw scores kept here."""

import functools
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from mien._core.linalg import Array, Labels
from mien.errors import UsageError
from mien.evaluate.embedded import EmbeddedSet
from mien.evaluate.protocols import Split, leaves_one_out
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
        ("rival", int),  # The nearest enrolled photo of the closest wrong person.
        ("best_score", float),
        ("decided", bool),  # Whether there was a threshold.
        ("named", bool),  # Whether a gallery would give the closest person's name.
    ]
)
COMPARISON = np.dtype([("sample", int), ("score", float)])

_MOST_IMPOSTOR_SCORES = 2_000_000
_SHARED_MEASUREMENTS = 10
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
    left_out: np.ndarray = field(default_factory=lambda: np.zeros(0, PROBE))
    """Of PROBE: where there are no strangers, probes against galleries that lack their person."""
    pairs_accepted: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    """Whether each pair is called one person, at the method's own threshold."""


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
    with timed(seconds, "describe"):
        matcher, faces = ready(method.matcher, faces)
    rng, probes, impostors = np.random.default_rng(0), [], []
    total = sum(len(split.probes) * len(set(labels[split.train])) for split in splits)
    measured_on = [photos[faces.sound[photos]] for photos in _impostor_photos(splits)]

    @functools.cache
    def measured(turn: int) -> tuple[float, ...]:
        photos = measured_on[turn]
        classes = np.unique(labels[photos], return_inverse=True)[1]
        return measure_impostors(matcher, faces.enrolling[photos], classes) if len(photos) else ()

    for number, split in enumerate(splits):
        train = split.train[faces.sound[split.train]]
        if not len(train):
            raise UsageError("no face was found in the training photos; are they --cropped?")
        people, classes = np.unique(labels[train], return_inverse=True)
        calibration = Calibration(None, len(people))
        with timed(seconds, "fit"):
            fitted = fit_people(matcher, faces.enrolling[train], classes, faces.qualities[train])
            if false_alarms:
                turn = number % len(measured_on)
                calibration = Calibration(method.impostors, len(people), measured(turn))
        for samples in _chunks(split.probes):
            with timed(seconds, "match"):
                scores = matcher.scores(fitted, faces.probing[samples])
            qualities = faces.qualities[samples]
            needed = calibration.thresholds(false_alarms or FALSE_ALARMS, fitted, scores, qualities)
            scores[~faces.found[samples]] = -np.inf
            own = labels[samples, None] == people
            rows = _probe_rows(samples, scores, own)
            rows["stranger"] = ~np.isin(labels[samples], labels[split.train])
            rivals = np.where(own, -np.inf, scores).argmax(axis=1)
            rows["rival"] = _closest_photos(faces, samples, train, rivals[:, None] == classes)
            rows["decided"] = false_alarms is not None
            # A matcher gives no score at all to what it takes not to be a face.
            judged = faces.sound[samples] & scores.any(axis=1)
            rows["named"] = (rows["best_score"] >= needed) & judged
            probes.append(rows)
            kept = ~own & (rng.random(own.shape) < _MOST_IMPOSTOR_SCORES / total)
            impostors.append(comparisons(samples[kept.nonzero()[0]], scores[kept]))
        if progress:
            progress(number + 1, len(splits))
    table = np.concatenate(probes)
    known = table[~table["stranger"]]
    genuine = comparisons(known["sample"], known["own_score"])
    return Trials(genuine, np.concatenate(impostors), table, seconds=seconds)


def _impostor_photos(splits: Sequence[Split]) -> list[Labels]:
    """The photos on which strangers' scores are measured, for each split in rotation.

    That takes several fits, so many galleries of leave-one-out share one measurement, made on the
    photos that all of them enrol.
    """
    count = min(len(splits), _SHARED_MEASUREMENTS) if leaves_one_out(splits) else len(splits)
    trains = [split.train for split in splits]
    return [functools.reduce(np.intersect1d, trains[turn::count]) for turn in range(count)]


def _closest_photos(
    faces: EmbeddedSet, samples: Labels, train: Labels, theirs: np.ndarray
) -> Labels:
    """For each sample, the photo with the nearest embedding among those marked in its row."""
    closest = []
    for sample, marked in zip(samples, theirs, strict=True):
        photos = train[marked]
        distances = np.linalg.norm(faces.enrolling[photos] - faces.probing[sample], axis=1)
        closest.append(photos[distances.argmin()])
    return np.array(closest)


def _probe_rows(samples: Labels, scores: Array, own: np.ndarray) -> np.ndarray:
    rows = np.zeros(len(samples), PROBE)
    rows["sample"], rows["best_score"] = samples, scores.max(axis=1)
    rows["own_score"] = np.where(own, scores, -np.inf).max(axis=1)
    # A tie counts against the method.
    ahead = (~own & (scores >= rows["own_score"][:, None])).sum(axis=1)
    rows["rank"] = np.where(np.isfinite(rows["own_score"]), ahead, MISSED)
    return rows


def comparisons(samples: Labels, scores: Array) -> np.ndarray:
    """A table of COMPARISON."""
    table = np.zeros(len(samples), COMPARISON)
    table["sample"], table["score"] = samples, scores
    return table


def _chunks(indices: Labels) -> list[Labels]:
    return [
        indices[start : start + _PROBES_AT_ONCE]
        for start in range(0, len(indices), _PROBES_AT_ONCE)
    ]


@contextmanager
def timed(seconds: dict[str, float], task: str) -> Iterator[None]:
    """Add the time that the block takes to `seconds[task]`."""
    start = time.perf_counter()
    yield
    seconds[task] += time.perf_counter() - start

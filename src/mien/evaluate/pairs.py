"""Scoring a pair list, and judging each pair at the method's own threshold."""

from collections import defaultdict

import numpy as np

from mien._core.linalg import Labels
from mien.errors import UsageError
from mien.evaluate.dataset import Dataset
from mien.evaluate.embedded import EmbeddedSet
from mien.evaluate.trials import Trials, comparisons, ready, timed
from mien.gallery.learning import fit_people
from mien.gallery.pairwise import least_similarity, similarity_to
from mien.gallery.thresholds import Calibration, measure_impostors
from mien.methods.contracts import Method
from mien.types import Progress

_MOST_PAIR_TRAINING_PHOTOS = 1000


def compare_pairs(
    method: Method,
    faces: EmbeddedSet,
    dataset: Dataset,
    false_alarms: float,
    progress: Progress | None = None,
) -> Trials:
    """Each pair's first photo is enrolled as a person of its own, and the second is the probe.

    The gallery also holds people of the other folds, for methods that learn to learn from. A method
    that `verify` refuses is judged at the thresholds of that gallery.
    """
    seconds: dict[str, float] = defaultdict(float)
    with timed(seconds, "describe"):
        matcher, prepared = ready(method.matcher, faces)
    firsts, partners, folds = np.array(dataset.pairs).T
    labels, scores = dataset.labels, np.full(len(folds), -np.inf)
    accepted = np.zeros(len(folds), bool)
    for fold in range(folds.max() + 1):
        inside = folds == fold
        pairs = np.flatnonzero(inside & faces.found[firsts] & faces.found[partners])
        if not len(pairs):
            continue
        enrolled, columns = np.unique(firsts[pairs], return_inverse=True)
        teachers = _teachers(labels, faces, np.r_[firsts[inside], partners[inside]])
        taught = np.unique(labels[teachers], return_inverse=True)[1] + len(enrolled)
        photos, classes = np.r_[enrolled, teachers], np.r_[np.arange(len(enrolled)), taught]
        # A face of no quality would have no weight, though it may be its person's only one.
        embeddings, qualities = prepared.enrolling[photos], faces.qualities[photos].clip(1e-3)
        with timed(seconds, "fit"):
            fitted = fit_people(matcher, embeddings, classes, qualities)
        with timed(seconds, "match"):
            table = matcher.scores(fitted, prepared.enrolling[partners[pairs]])
        scores[pairs] = table[np.arange(len(pairs)), columns]
        if method.pairwise is method:
            accepted[pairs] = [
                _verified(method, faces, firsts[pair], partners[pair], false_alarms)
                for pair in pairs
            ]
        else:
            measured = measure_impostors(matcher, embeddings, classes)
            calibration = Calibration(method.impostors, table.shape[1], measured)
            asked = faces.qualities[partners[pairs]]
            accepted[pairs] = scores[pairs] >= calibration.thresholds(
                false_alarms, fitted, table, asked
            )
        if progress:
            progress(fold + 1, folds.max() + 1)
    same = labels[firsts] == labels[partners]
    if same.all() or not same.any():
        raise UsageError("the list needs pairs of one person and pairs of two.")
    genuine, impostor = (comparisons(partners[kind], scores[kind]) for kind in (same, ~same))
    accepted &= faces.sound[firsts] & faces.sound[partners]
    return Trials(genuine, impostor, pair_scores=scores, pairs_accepted=accepted, seconds=seconds)


def _verified(
    method: Method, faces: EmbeddedSet, first: int, second: int, false_alarms: float
) -> bool:
    """What `verify` says of two faces."""
    one, other = faces.enrolling[[first]], faces.enrolling[[second]]
    score = (similarity_to(method, one, other) + similarity_to(method, other, one))[0] / 2
    quality = float(faces.qualities[[first, second]].max())
    return round(float(score), 4) >= least_similarity(method, false_alarms, 1, quality)


def _teachers(labels: Labels, faces: EmbeddedSet, tested: Labels) -> Labels:
    """Photos of people who have several and are not among those tested."""
    usable = faces.sound & ~np.isin(labels, labels[tested]) & (np.bincount(labels)[labels] > 1)
    photos = np.flatnonzero(usable)
    return photos[np.argsort(labels[photos], kind="stable")][:_MOST_PAIR_TRAINING_PHOTOS]

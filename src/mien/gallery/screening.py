"""Telling which faces are plainly not the person that they are filed under."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from mien._core.linalg import Array, Labels, in_batches, spread_out
from mien.gallery.index import Index
from mien.gallery.learning import fit_people
from mien.gallery.pairwise import least_similarity, similarity_to
from mien.gallery.records import Finding
from mien.gallery.storage.store import Store
from mien.gallery.thresholds import PLAINLY, Calibration
from mien.methods.contracts import Method
from mien.types import FAIR_QUALITY, FALSE_ALARMS

Mask = NDArray[np.bool_]

_MOST_SEEDS = 12
_LEAST_FOLDERS_OF_A_MIX = 3


def core(method: Method, embeddings: Array) -> Mask:
    """The largest set of faces that all match one of them: the person whom most of them show."""
    same, seeds = least_similarity(method, FALSE_ALARMS), spread_out(len(embeddings), _MOST_SEEDS)
    best = np.zeros(len(embeddings), bool)
    for seed in seeds.tolist():
        matches = similarity_to(method, embeddings[seed : seed + 1], embeddings) >= same
        matches[seed] = True
        best = max(best, matches, key=np.count_nonzero)
        if 2 * best.sum() > len(best):
            break
    return best


def unlike(method: Method, person: Array, embeddings: Array, qualities: Array) -> Mask:
    """The faces that are plainly not the `person` of these embeddings. Poor ones get more doubt."""
    prior = method.pairwise.impostors
    if prior is None or prior.unlike is None:
        return np.zeros(len(embeddings), bool)
    least = prior.unlike * np.minimum(qualities / FAIR_QUALITY, 1) ** 2
    return np.asarray(similarity_to(method, person, embeddings) < least)


def outsiders(method: Method, embeddings: Array, qualities: Array) -> Mask:
    """Among faces that are said to be one person, those that are plainly not the commonest one."""
    prior = method.pairwise.impostors
    if len(embeddings) < 2 or prior is None or prior.unlike is None:
        return np.zeros(len(embeddings), bool)
    main = core(method, embeddings)
    return unlike(method, embeddings[main], embeddings, qualities.clip(max=qualities[main].max()))


def is_mix(method: Method, embeddings: Array, folders: Sequence[str]) -> bool:
    """Whether these faces are a person in each folder, and not one person in all.

    Even a method that can never say that two photos plainly differ can tell this.
    """
    names, labels = np.unique(folders, return_inverse=True)
    if len(names) < _LEAST_FOLDERS_OF_A_MIX or 3 * core(method, embeddings).sum() > len(labels):
        return False
    sampled = [embeddings[labels == label] for label in spread_out(len(names), _MOST_SEEDS)]
    matched = sum(int(core(method, own).sum()) - 1 for own in sampled)
    return 2 * matched > sum(len(own) - 1 for own in sampled)


def plainly_others(
    index: Index, embeddings: Array, qualities: Array, own: Labels
) -> Iterator[tuple[int, int, float]]:
    """The row, the person's column and the score of each face that is plainly someone else.

    `own` holds the column of the person that each face is filed under, or -1.
    """

    def rival(rows: Labels) -> Array:
        scores = index.scores(embeddings[rows])
        others = own[rows, None] != np.arange(scores.shape[1])
        scores = np.where(others, scores, np.median(scores, axis=1, keepdims=True).clip(max=0))
        needed = index.thresholds(FALSE_ALARMS * PLAINLY, scores, qualities[rows])
        return np.column_stack([scores.argmax(axis=1), scores.max(axis=1), needed])

    if index.names and len(embeddings):
        columns, scores, needed = in_batches(rival, np.arange(len(embeddings))).T
        for row in np.flatnonzero(scores >= needed).tolist():
            yield row, int(columns[row]), round(float(scores[row]), 4)


def index_of(
    method: Method, names: Sequence[str], embeddings: Array, labels: Labels, qualities: Array
) -> Index:
    """An index of some people alone, with the cautious thresholds of one that measured nothing."""
    fitted = fit_people(method.pairwise.matcher, embeddings, labels, qualities)
    calibration = Calibration(method.pairwise.impostors, len(names))
    return Index(method.pairwise, names, range(len(names)), fitted, calibration)


def fits_own(method: Method, embeddings: Array, labels: Labels, row: int) -> bool:
    """Whether a face matches the others of its label, or has no others."""
    others = (labels == labels[row]) & (np.arange(len(labels)) != row)
    if not others.any():
        return True
    score = similarity_to(method, embeddings[others], embeddings[row : row + 1])[0]
    return bool(score >= least_similarity(method, FALSE_ALARMS))


def findings(store: Store, method: Method) -> list[Finding]:
    """The misfiled faces of a gallery, and then the people who are under two names."""
    with store.transaction():
        faces, names = store.faces.enrolled_embeddings(), store.people.names()
    if not len(faces):
        return []
    people, labels = np.unique(faces.people, return_inverse=True)
    embeddings, qualities = faces.vectors, faces.qualities
    index = index_of(method, [names[p] for p in people.tolist()], embeddings, labels, qualities)

    def misfiled(row: int, other: str | None, score: float) -> Finding:
        return Finding("misfiled", index.names[labels[row]], int(faces.faces[row]), other, score)

    wrong: dict[int, Finding] = {}
    for rows in np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1]):
        outside = outsiders(method, embeddings[rows], qualities[rows])
        # Where no person has a majority, any of the faces may be the wrong one.
        for row in rows[outside | (2 * outside.sum() >= len(rows))].tolist():
            score = similarity_to(method, embeddings[rows[rows != row]], embeddings[[row]])[0]
            wrong[row] = misfiled(row, None, round(float(score), 4))

    twins: dict[tuple[int, int], list[float]] = {}
    for row, column, score in plainly_others(index, embeddings, qualities, labels):
        if fits_own(method, embeddings, labels, row):
            twins.setdefault((int(labels[row]), column), []).append(score)
            continue
        wrong[row] = misfiled(row, index.names[column], score)
        if len(own := np.flatnonzero(labels == labels[row])) == 2:  # That clears the other one.
            wrong = {r: f for r, f in wrong.items() if f.other or r not in own}

    # A face that is misfiled also makes its own person resemble the one that it lies with.
    mixed = {frozenset((finding.name, finding.other)) for finding in wrong.values()}
    sizes, duplicates = np.bincount(labels), {}
    for (label, column), scores in twins.items():
        name, other = index.names[max(label, column)], index.names[min(label, column)]
        if 2 * len(scores) >= sizes[label] and frozenset((name, other)) not in mixed:
            duplicates[name, other] = Finding("duplicate", name, None, other, max(scores))
    return [*(wrong[row] for row in sorted(wrong)), *duplicates.values()]

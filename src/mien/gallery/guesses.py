"""Recognising the groups that the user has not named. The guesses are stored with every change."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from mien._core.linalg import Array, Labels, in_batches
from mien.errors import GalleryError
from mien.gallery.index import Index, outdone
from mien.gallery.learning import refit_if_due
from mien.gallery.storage.faces import Embeddings
from mien.gallery.storage.store import Store
from mien.methods.contracts import Method
from mien.types import FALSE_ALARMS


@contextmanager
def changing(store: Store, method: Method) -> Iterator[None]:
    """One transaction, at whose end the fit and the guesses follow what was changed in it."""
    with store.transaction(writing=True):
        yield
        settle(store, method)


def settle(store: Store, method: Method) -> None:
    """Bring the fit and the guesses up to date, within the caller's transaction."""
    store.groups.drop_empty()
    refit_if_due(store, method.matcher)
    groups: dict[int, int] = {}
    faces: dict[int, int] = {}
    if store.has_fit() and len(unnamed := store.faces.grouped_embeddings(unnamed=True)):
        try:
            index = Index.read(store, method)
        except GalleryError:  # A gallery that cannot name anyone yet can still be grouped.
            index = None
        if index and index.people:
            groups, faces = _guesses(store, index, unnamed)
    store.groups.set_guesses(groups, faces)


def _guesses(
    store: Store, index: Index, faces: Embeddings
) -> tuple[dict[int, int], dict[int, int]]:
    """The person of each recognised group, and of each face that keeps its group's guess."""

    def closest(rows: Labels) -> Array:
        scores = index.scores(faces.vectors[rows])
        needed = index.thresholds(FALSE_ALARMS, scores, faces.qualities[rows])
        return np.column_stack([scores.argmax(axis=1), scores.max(axis=1), needed])

    columns, scores, needed = in_batches(closest, np.arange(len(faces))).T
    # A group is the person whom most of its faces are closest to, if close enough on average.
    people = np.array(index.people)[columns.astype(int)]
    ballots, places = np.unique(faces.groups << 32 | people, return_inverse=True)
    voters, votes = np.divmod(ballots, 1 << 32)
    majority = 2 * np.bincount(places) > np.bincount(faces.groups)[voters]
    won = majority & (np.bincount(places, scores - needed) >= 0)
    winners = set(zip(voters[won].tolist(), votes[won].tolist(), strict=True))
    groups = dict(winners - store.decisions.barred())
    for group, taken_from in store.decisions.separated():
        if group in groups and groups[group] == groups.get(taken_from):
            del groups[group]

    rows = np.flatnonzero(np.isin(faces.groups, list(groups)) & (faces.people == 0))
    guessed = dict(zip(rows.tolist(), map(groups.get, faces.groups[rows].tolist()), strict=True))
    for row in _outdone(store, index, faces, guessed, scores):
        del guessed[row]
    ids = faces.faces[list(guessed)].tolist()
    return groups, {id: person for id, person in zip(ids, guessed.values(), strict=True) if person}


def _outdone(
    store: Store, index: Index, faces: Embeddings, guessed: dict[int, int | None], scores: Array
) -> list[int]:
    """The rows whose guess another face of the same photo has a better claim to."""
    named, rivals = set(store.decisions.named_places()), defaultdict(list)
    for media, (row, person) in zip(
        faces.media[list(guessed)].tolist(), guessed.items(), strict=True
    ):
        rivals[media, person].append(row)

    def is_plain(row: int) -> bool:
        own = index.scores(faces.vectors[row : row + 1])[0]
        return index.is_plain(FALSE_ALARMS, own, faces.qualities[row])

    lost = []
    for place, rows in rivals.items():
        if len(rows) > 1 or place in named:
            claims = [(place, scores[row]) for row in rows] + [(place, math.inf)] * (place in named)
            lost += [row for row in (rows[at] for at in outdone(claims)) if not is_plain(row)]
    return lost

"""Recognising the groups that the user has not named. The guesses are stored with every change.

A program remembers the votes of a large archive, so that its next change counts few of them again.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from mien.classify.templates import MeanTemplates
from mien.errors import GalleryError
from mien.gallery.index import Index, outdone
from mien.gallery.learning import refit_if_due
from mien.gallery.storage.guesses import Guesses
from mien.gallery.storage.journal import Journal, recording
from mien.gallery.storage.store import Store, StoredMethod
from mien.gallery.votes import Votes
from mien.methods.contracts import Method
from mien.types import FALSE_ALARMS

# Counting the votes of fewer faces takes no time worth saving.
_MANY_FACES = 5000


@dataclass(frozen=True, eq=False)
class _Memory:
    revision: int
    method: StoredMethod | None
    index: Index | None
    votes: Votes


_memories: WeakKeyDictionary[Store, _Memory] = WeakKeyDictionary()
_changing: ContextVar[Store | None] = ContextVar("changing", default=None)


@contextmanager
def changing(store: Store, method: Method) -> Iterator[None]:
    """One transaction, at whose end the fit and the guesses follow what was changed in it.

    An inner one is part of the outer.
    """
    if _changing.get() is store:
        yield
        return
    token = _changing.set(store)
    try:
        with store.transaction(writing=True):
            if (memory := _recall(store)) is None:
                yield
                settle(store, method)
                return
            with recording(store) as journal:
                was_scanning = store.is_unsettled()
                yield
                ends_scan = was_scanning and not store.is_unsettled()
                if ends_scan or journal.deleted("faces") or store.method() != memory.method:
                    settle(store, method)
                else:
                    _settle_touched(store, method, memory, journal)
    finally:
        _changing.reset(token)


def settle(store: Store, method: Method) -> None:
    """Bring the fit and the guesses up to date, within the caller's transaction."""
    _memories.pop(store, None)
    index = _refitted(store, method)
    votes = _count_all(store, method, index) if index else None
    _store_guesses(store, index, votes.won() if votes else set(), set(store.people.names()))
    if votes:
        _remember(store, index, votes)


def prepare(store: Store, method: Method) -> None:
    """Count the votes now, so that even the first change to a large archive is quick."""
    with store.transaction():
        if isinstance(method.matcher, MeanTemplates) and not _recall(store):
            index = _index(store, method)
            _remember(store, index, _count_all(store, method, index))


def _settle_touched(store: Store, method: Method, memory: _Memory, journal: Journal) -> None:
    del _memories[store]
    rows, index = Guesses(store), _refitted(store, method)
    touched, votes = journal.groups(), memory.votes.after(memory.index, index)
    due = touched | votes.close()
    votes = votes.replaced(due, Votes.of(index, rows.embeddings_of_groups(due), True))
    guessed = rows.of_groups()
    people = journal.people() | {guessed[group] for group in touched & guessed.keys()}
    _store_guesses(store, index, votes.won(), people.union(rows.named(touched).values()))
    _remember(store, index, votes)


def _recall(store: Store) -> _Memory | None:
    memory = _memories.get(store)
    return memory if memory and memory.revision == store.revision() else None


def _remember(store: Store, index: Index | None, votes: Votes) -> None:
    if votes.means.size:
        _memories[store] = _Memory(store.revision(), store.method(), index, votes)


def _refitted(store: Store, method: Method) -> Index | None:
    store.groups.drop_empty()
    refit_if_due(store, method.matcher)
    return _index(store, method) if Guesses(store).has_groups() else None


def _index(store: Store, method: Method) -> Index | None:
    try:
        index = Index.read(store, method)
    except GalleryError:  # A gallery that cannot name anyone yet can still be grouped.
        return None
    return index if index.people else None


def _count_all(store: Store, method: Method, index: Index | None) -> Votes:
    faces = store.faces.grouped_embeddings(unnamed=True)
    is_worth_keeping = isinstance(method.matcher, MeanTemplates) and len(faces) >= _MANY_FACES
    return Votes.of(index, faces, is_worth_keeping)


def _store_guesses(
    store: Store, index: Index | None, won: set[tuple[int, int]], people: set[int]
) -> None:
    """Only the faces of these `people`, and of those who gain or lose a group, can be affected."""
    rows, groups = Guesses(store), dict(won - store.decisions.barred())
    for group, taken_from in store.decisions.separated():
        if group in groups and groups[group] == groups.get(taken_from):
            del groups[group]
    before = rows.of_groups()
    rows.replace("groups", before, groups)

    people = people | {person for _, person in before.items() ^ groups.items()}
    claims = rows.claims(people)
    lost = _outdone(rows, index, claims) if index else set()
    faces = {face: person for face, _, person in claims if face not in lost}
    rows.replace("faces", rows.of_faces(people), faces)
    rows.advance_revision()


def _outdone(rows: Guesses, index: Index, claims: list[tuple[int, int, int]]) -> set[int]:
    """The faces whose guess another face of the same photo has a better claim to."""
    named, rivals = set(rows.named_places({person for *_, person in claims})), defaultdict(list)
    for face, media, person in claims:
        rivals[media, person].append(face)
    places = {
        face: place
        for place, faces in rivals.items()
        if len(faces) > 1 or place in named
        for face in faces
    }
    if not len(faces := rows.embeddings_of(places)):
        return set()
    ids, scores = faces.faces.tolist(), index.scores(faces.vectors)
    contest = [(places[id], best) for id, best in zip(ids, scores.max(axis=1), strict=True)]
    contest += [(place, math.inf) for place in named.intersection(places.values())]
    return {
        ids[row]
        for row in outdone(contest)
        if not index.is_plain(FALSE_ALARMS, scores[row], faces.qualities[row])
    }

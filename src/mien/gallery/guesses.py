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
from mien.gallery.storage.faces import Embeddings
from mien.gallery.storage.guesses import Guesses
from mien.gallery.storage.journal import Journal, recording
from mien.gallery.storage.store import Store, StoredMethod
from mien.gallery.thresholds import PLAINLY
from mien.gallery.votes import Votes, closest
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
    seconds: dict[int, int]
    """See `_seconds`. Any change of the thresholds may give them their guess, or take it."""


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
    _guess_groups(store, votes.won() if votes else set())
    seconds = _guess_faces(store, index, set(store.people.names()), {})
    if votes:
        _remember(store, index, votes, seconds)


def prepare(store: Store, method: Method) -> None:
    """Count the votes now, so that even the first change to a large archive is quick."""
    with store.transaction():
        if isinstance(method.matcher, MeanTemplates) and not _recall(store):
            rows, index = store.guesses, _index(store, method)
            seconds = _seconds(rows, index, rows.claims(index.people)) if index else {}
            _remember(store, index, _count_all(store, method, index), seconds)


def _settle_touched(store: Store, method: Method, memory: _Memory, journal: Journal) -> None:
    del _memories[store]
    rows, index = store.guesses, _refitted(store, method)
    touched, votes = journal.groups(), memory.votes.after(memory.index, index)
    due = touched | votes.close()
    votes = votes.replaced(due, Votes.of(index, rows.embeddings_of_groups(due), True))
    guessed = rows.of_groups()
    people = journal.people() | {guessed[group] for group in touched & guessed.keys()}
    people = people.union(rows.named(touched).values(), _guess_groups(store, votes.won()))
    _remember(store, index, votes, _guess_faces(store, index, people, memory.seconds))


def _recall(store: Store) -> _Memory | None:
    memory = _memories.get(store)
    return memory if memory and memory.revision == store.revision() else None


def _remember(store: Store, index: Index | None, votes: Votes, seconds: dict[int, int]) -> None:
    if votes.means.size:
        _memories[store] = _Memory(store.revision(), store.method(), index, votes, seconds)


def _refitted(store: Store, method: Method) -> Index | None:
    store.groups.drop_empty()
    refit_if_due(store, method.matcher)
    return _index(store, method) if store.guesses.has_groups() else None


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


def _guess_groups(store: Store, won: set[tuple[int, int]]) -> set[int]:
    """Store what the user has not ruled out, and return the people who gain or lose a group."""
    rows, groups = store.guesses, dict(won - store.decisions.barred())
    for group, taken_from in store.decisions.separated():
        if group in groups and groups[group] == groups.get(taken_from):
            del groups[group]
    before = rows.of_groups()
    rows.replace("groups", before, groups)
    rows.advance_revision()
    return {person for _, person in before.items() ^ groups.items()}


def _guess_faces(
    store: Store, index: Index | None, people: set[int], seconds: dict[int, int]
) -> dict[int, int]:
    """Pass the guesses of these people's groups on to their faces, and return the new `seconds`."""
    rows = store.guesses
    claims = rows.claims(people)
    seconds = {face: person for face, person in seconds.items() if person not in people}
    before, lost = rows.of_faces(people, seconds), set()
    if index:
        seconds |= _seconds(rows, index, claims)
        lost = _doubtful(index, rows.embeddings_of(seconds))
    faces = {face: person for face, _, person in claims} | seconds
    rows.replace("faces", before, {face: faces[face] for face in faces.keys() - lost})
    return seconds


def _seconds(rows: Guesses, index: Index, claims: list[tuple[int, int, int]]) -> dict[int, int]:
    """The person of each face whose guess another face of the same photo has a better claim to."""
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
        return {}
    ids, scores = faces.faces.tolist(), closest(index, faces, FALSE_ALARMS)[1]
    contest = [(places[id], score) for id, score in zip(ids, scores, strict=True)]
    contest += [(place, math.inf) for place in named.intersection(places.values())]
    return {ids[row]: places[ids[row]][1] for row in outdone(contest)}


def _doubtful(index: Index, faces: Embeddings) -> set[int]:
    """A mirror or a collage does show a person twice, so a face that is plainly theirs stays."""
    if not len(faces):
        return set()
    _, scores, needed = closest(index, faces, FALSE_ALARMS * PLAINLY)
    return set(faces.faces[scores < needed].tolist())

"""Which of the faces that are offered for enrolment to refuse, and why."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from mien._core.linalg import Array, Labels
from mien.errors import GalleryError
from mien.gallery import screening
from mien.gallery.index import Index
from mien.gallery.names import name_key
from mien.gallery.pairwise import least_similarity, similarity_to
from mien.gallery.storage.store import Store
from mien.methods.contracts import Method
from mien.types import FALSE_ALARMS


@dataclass(frozen=True, eq=False)
class Claim:
    """That a face is a person."""

    name: str
    folder: str
    embedding: Array
    quality: float


def refusals(store: Store, method: Method, claims: Sequence[Claim]) -> dict[Claim, str]:
    """The reason for each claim that is plainly wrong. Those of one person follow each other."""
    refused: dict[Claim, str] = {}
    # Each test sees only what the ones before let through, so that one intruder spoils no others.
    for test in (_enrolled_as_another, _filed_with_another, _unlike_their_own, _named_twice):
        if left := [claim for claim in claims if claim not in refused]:
            refused |= test(store, method, left)
    return refused


def _enrolled_as_another(store: Store, method: Method, claims: list[Claim]) -> dict[Claim, str]:
    refused = {}
    with suppress(GalleryError):  # A gallery that cannot name anyone yet objects to nobody.
        index = Index.read(store, method)
        columns = {name_key(name): column for column, name in enumerate(index.names)}
        own = np.array([columns.get(name_key(claim.name), -1) for claim in claims])
        embeddings, qualities = _arrays(claims)
        for row, column, _ in screening.plainly_others(index, embeddings, qualities, own):
            scores = index.scores(embeddings[[row]])[0]
            if own[row] < 0 or scores[own[row]] < index.calibration.usual(FALSE_ALARMS):
                refused[claims[row]] = f"this face is plainly {index.names[column]}"
    return refused


def _filed_with_another(_: Store, method: Method, claims: list[Claim]) -> dict[Claim, str]:
    embeddings, labels = _arrays(claims)[0], _labels(claims)
    return {
        claims[row]: f"this face is plainly {other}"
        for row, _, other in _plainly_others(method, claims)
        if not screening.fits_own(method, embeddings, labels, row)
    }


def _named_twice(store: Store, method: Method, claims: list[Claim]) -> dict[Claim, str]:
    """The first of two new names keeps the person, as if they were enrolled one after the other."""
    labels = _labels(claims)
    return {
        claims[row]: f"this face is plainly {other}"
        for row, label, other in _plainly_others(method, claims)
        if label < labels[row] and store.people.find(claims[row].name) is None
    }


def _unlike_their_own(store: Store, method: Method, claims: list[Claim]) -> dict[Claim, str]:
    by_person = defaultdict(list)
    refused: dict[Claim, str] = {}
    for claim in claims:
        by_person[name_key(claim.name)].append(claim)
    for theirs in by_person.values():
        name, (embeddings, qualities) = theirs[0].name, _arrays(theirs)
        known = store.faces.enrolled_embeddings(store.people.find(name) or 0)
        if len(known):
            same = least_similarity(method, FALSE_ALARMS)
            matching = embeddings[similarity_to(method, known.vectors, embeddings) >= same]
            person, best = np.vstack([known.vectors, matching]), known.qualities.max()
            outside = screening.unlike(method, person, embeddings, qualities.clip(max=best))
        else:
            outside = screening.outsiders(method, embeddings, qualities)
        folders = [claim.folder for claim in theirs]
        no_majority = not len(known) and 2 * outside.sum() >= len(theirs)
        if no_majority or screening.is_mix(method, embeddings, folders):
            level = " (is this a folder of people's folders?)" if len(set(folders)) > 1 else ""
            refused |= dict.fromkeys(theirs, f"the photos of {name} show different people{level}")
        else:
            reason = f"this face is plainly not the person in the other photos of {name}"
            refused |= {claim: reason for claim, out in zip(theirs, outside, strict=True) if out}
    return refused


def _plainly_others(method: Method, claims: list[Claim]) -> list[tuple[int, int, str]]:
    """Each claim that plainly shows another of these people: its row, and that label and name."""
    labels, (embeddings, qualities) = _labels(claims), _arrays(claims)
    if not labels.any():
        return []
    names = [claims[row].name for row in np.unique(labels, return_index=True)[1].tolist()]
    index = screening.index_of(method, names, embeddings, labels, qualities)
    found = screening.plainly_others(index, embeddings, qualities, labels)
    return [(row, label, names[label]) for row, label, _ in found]


def _arrays(claims: list[Claim]) -> tuple[Array, Array]:
    return np.array([c.embedding for c in claims]), np.array([c.quality for c in claims])


def _labels(claims: list[Claim]) -> Labels:
    """People are numbered in the order in which they first come."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(name_key(claim.name), len(numbers)) for claim in claims])

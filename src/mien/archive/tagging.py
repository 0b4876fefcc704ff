"""Learning the names that other programs have given to faces. Call it within `Gallery.changing`.

A tag enrols its face, and follows its file from then on. Whatever the user says of the face in mien
comes first.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mien.archive.xmp.reading import Tag
from mien.gallery import repair
from mien.gallery.learning import refit_if_due
from mien.gallery.names import name_key
from mien.gallery.places import pair_boxes
from mien.gallery.storage.faces import StoredFace
from mien.gallery.storage.groups import State
from mien.gallery.storage.media import path_digest
from mien.gallery.storage.people import name_digest
from mien.gallery.storage.store import Store
from mien.gallery.vetting import Claim, refusals
from mien.methods.contracts import Method

log = logging.getLogger("mien")


class TaggedFile(NamedTuple):
    """A scanned photo, and all the tags that it has now."""

    path: str
    media: int
    tags: Sequence[Tag]


class _Change(NamedTuple):
    face: StoredFace
    path: str
    name: str
    """Empty if the face has lost its tag."""


def learn(store: Store, method: Method, files: Sequence[TaggedFile]) -> None:
    """Enrol the newly tagged faces, and take back what tags no longer say."""
    changes: dict[int, _Change] = {}
    for change in (change for file in files for change in _changes(store, file)):
        if change.name or change.face.id not in changes:  # Copies of a photo share their faces.
            changes[change.face.id] = change
    _follow_renames(store, list(changes.values()))
    offers, bereft = [], set()
    for face, path, name in changes.values():
        person = store.people.meant_by(name) if name else None
        if person and person == face.person:
            store.tags.note(face.id, name, path, face.by_tag)
        elif face.by_tag:
            _withdraw(store, face, leaves_group=bool(name) or not face.group_person)
            bereft.add(face.enrolled_as)
            offers += [_Change(face, path, name)] if name else []
        elif face.person:
            store.tags.note(face.id, name, path, in_force=False)
            said = store.people.name(face.person)
            log.warning("%s tags face %d as %s, but it stays %s.", path, face.id, name, said)
        else:
            offers.append(_Change(face, path, name))
    repair.keep_or_drop(store, bereft)
    _enrol(store, method, [offer for offer in offers if _is_allowed(store, offer)])


def _changes(store: Store, file: TaggedFile) -> Iterator[_Change]:
    faces = [face for face in store.faces.in_media(file.media) if face.has_embedding and face.group]
    pairs = pair_boxes([face.box for face in faces], [tag.box for tag in file.tags])
    names = {face: file.tags[tag].name for tag, face in pairs.items()}
    for place, face in enumerate(faces):
        name, old = names.get(place, ""), store.tags.get(face.id)
        if name and old and old.name_digest == name_digest(store, name):
            store.tags.note(face.id, name, file.path, old.in_force)
        elif name or (old and old.in_force and old.path_digest == path_digest(file.path)):
            yield _Change(face, file.path, name)


def _follow_renames(store: Store, changes: Sequence[_Change]) -> None:
    """If all of a person's faces get one new name, every correction goes on holding."""
    renamed = defaultdict(list)
    for face, _, name in changes:
        if face.by_tag and name:
            renamed[face.enrolled_as or 0, name].append(face)
    for (person, name), faces in renamed.items():
        is_free = not (store.people.meant_by(name) or store.people.is_forgotten(name))
        if is_free and len(faces) == len(store.faces.enrolled_as(person)):
            store.people.rename(person, name, was_wrong=True)


def _withdraw(store: Store, face: StoredFace, leaves_group: bool) -> None:
    store.faces.set_person(face.id, None)
    store.tags.delete([face.id])
    if leaves_group and not store.decisions.is_separated(face.id):
        store.groups.add(State.NEW, [face.id])


def _is_allowed(store: Store, offer: _Change) -> bool:
    if person := store.people.meant_by(offer.name):
        return not store.decisions.is_rejected(offer.face.id, person)
    return not store.people.is_forgotten(offer.name)


def _enrol(store: Store, method: Method, offers: Sequence[_Change]) -> None:
    """A tag is vetted as any enrolment is, so that a misfiled one spoils nobody."""
    if not offers:
        return
    claims = {_claim(store, offer): offer for offer in offers}
    refit_if_due(store, method.matcher)
    refused = refusals(store, method, sorted(claims, key=lambda claim: name_key(claim.name)))
    learnt = defaultdict(list)
    for claim, (face, path, name) in claims.items():
        if claim in refused:
            log.warning("%s tags face %d as %s, but %s.", path, face.id, name, refused[claim])
            continue
        store.faces.set_person(face.id, person := store.people.add(claim.name))
        store.tags.note(face.id, name, path, in_force=True)
        learnt[person].append(face.id)
    for person, faces in learnt.items():
        store.groups.gather(person, faces)
    if count := len(claims) - len(refused):
        log.info(
            "Learnt %d of %d new tags. `mien people list` shows the names.", count, len(claims)
        )


def _claim(store: Store, offer: _Change) -> Claim:
    person, faces = store.people.meant_by(offer.name), store.faces.embeddings_in(offer.face.media)
    (row,) = np.flatnonzero(faces.faces == offer.face.id)
    name = store.people.name(person) if person else offer.name
    return Claim(name, "", faces.vectors[row], float(faces.qualities[row]))

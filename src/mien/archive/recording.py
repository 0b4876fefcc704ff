"""Storing what a scanned file holds, so that a face keeps its row wherever its photo goes."""

from dataclasses import dataclass

import numpy as np

from mien.faces.analysis import AnalysedFace
from mien.gallery.pairwise import least_similarity, similarity_to
from mien.gallery.places import pair_by_place
from mien.gallery.records import Kind
from mien.gallery.storage.groups import State
from mien.gallery.storage.media import path_digest
from mien.gallery.storage.store import Store
from mien.methods.contracts import Method

_SAME_FACE_FALSE_ALARMS = 1e-6


@dataclass(frozen=True, eq=False)
class Reading:
    """One file, as a scan found it."""

    path: str
    stamp: str
    cropped: bool
    digest: bytes | None
    """None for a file that is neither a photo nor a video."""
    faces: list[AnalysedFace] | None = None
    """None for content that is scanned already, under any path."""
    kind: Kind = "photo"


def record(store: Store, method: Method, file: Reading) -> None:
    """Store a file's faces, within the caller's transaction."""
    stamp, media = file.stamp, None
    if file.digest and file.faces is None:
        if not (media := store.media.find_scanned(file.digest, file.cropped)):
            stamp = ""  # Its faces were dropped meanwhile: read it next time.
    elif file.digest and file.faces is not None:
        key = path_digest(file.path)
        faces = [f for f in file.faces if not store.decisions.is_forgotten(file.digest, key, f)]
        media = store.media.add(file.digest, file.kind) if faces else store.media.find(file.digest)
        if media:
            _store_faces(store, method, media, store.media.at(file.path), faces)
            store.media.set_scanned(media, file.cropped)
    store.media.locate(file.path, stamp, file.digest is not None, media)


def _store_faces(
    store: Store, method: Method, media: int, before: int | None, faces: list[AnalysedFace]
) -> None:
    """`before` is the medium that the same path held, of which this one may be an edit."""
    rows = {face: row.id for face, row in pair_by_place(store.faces.in_media(media), faces).items()}
    if before not in (None, media):
        rows |= _inherited(store, method, media, before or 0, [f for f in faces if f not in rows])
    stored = {row.id: row for row in store.faces.in_media(media)} if rows else {}
    for face in faces:
        if row := stored.get(rows.get(face, 0)):
            id = row.id
            store.faces.set_place(id, face)
            # An enrolled face keeps its larger crop, and no face gives up a usable one.
            if not (row.has_embedding and (row.enrolled_as or not face.crop)):
                store.faces.set_picture(id, face)
                store.people.mark_stale(row.enrolled_as or 0)
        else:
            id = store.faces.add(media, face)
        store.faces.set_scanned(id)
        if (face.crop or (row and row.has_embedding)) and not (row and row.group):
            store.groups.add(State.NEW, [id])


def _inherited(
    store: Store, method: Method, media: int, before: int, faces: list[AnalysedFace]
) -> dict[AnalysedFace, int]:
    """A face that is still in an edited photo keeps its id, its group and its corrections.

    The unedited photo keeps them too, for it may lie elsewhere.
    """
    old, rows = store.faces.embeddings_in(before), {}
    has_copies = store.media.locations_of(before) > 1
    free, same = np.ones(len(old), bool), least_similarity(method, _SAME_FACE_FALSE_ALARMS)
    for face in faces:
        if face.crop and free.any():
            scores = np.where(free, similarity_to(method, [face.embedding], old.vectors), -np.inf)
            if scores[best := scores.argmax()] >= same:
                free[best], original = False, int(old.faces[best])
                copy = store.faces.copy(original)
                rows[face] = copy if has_copies else original
                store.faces.set_media(rows[face], media)
    if rows and not has_copies:
        store.media.set_scanned(before, None)
    return rows

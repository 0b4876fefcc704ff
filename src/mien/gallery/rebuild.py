"""Describing a gallery's stored crops again, with any method."""

import logging

from mien._core.threads import ordered_map
from mien.errors import PhotoError
from mien.faces.analysis import AnalysedFace, analyse_crop
from mien.gallery.learning import refit
from mien.gallery.store import FaceKey, Store
from mien.methods.contracts import Method
from mien.types import LEAST_QUALITY, Progress

log = logging.getLogger("mien")


def refresh(store: Store, method: Method) -> None:
    """Give the faces that an older mien enrolled a quality, and today's alignment."""
    stale = [("faces", id) for (id,) in store.query("SELECT id FROM faces WHERE quality IS NULL")]
    if not stale:
        return
    crops = map(store.crop, stale)
    found = list(ordered_map(lambda crop: analyse_crop(method, crop) if crop else None, crops))
    with store.transaction(writing=True):
        for face, analysed in zip(stale, found, strict=True):
            if analysed:
                store.set_vector(face, analysed.embedding, analysed.quality)
        store.query("UPDATE faces SET quality = ? WHERE quality IS NULL", LEAST_QUALITY)
        refit(store, method.matcher)


def rebuild(store: Store, method: Method, progress: Progress | None) -> None:
    def embed(face: FaceKey) -> AnalysedFace | None:
        crop = store.crop(face)
        try:
            return analyse_crop(method, crop) if crop else None
        except PhotoError as error:
            log.warning("A stored face cannot be read: %s", error)
            return None

    # The long part takes no lock, so that others can go on using the gallery.
    faces = store.face_keys()
    embeddings = {}
    for face, embedding in zip(faces, ordered_map(embed, faces), strict=True):
        embeddings[face] = embedding
        if progress:
            progress(len(embeddings), len(faces))

    with store.transaction(writing=True):
        for face in store.face_keys():
            analysed = embeddings[face] if face in embeddings else embed(face)
            store.set_vector(
                face, analysed.embedding if analysed else None, analysed.quality if analysed else 0
            )
        store.set_method(method)
        store.clear_calibration()
        refit(store, method.matcher)

    for person in store.people():
        if not person.usable:
            log.warning(
                "%s cannot use any stored face of %s. The faces are kept; enrol a frontal photo.",
                method.name,
                person.name,
            )

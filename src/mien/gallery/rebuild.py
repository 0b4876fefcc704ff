"""Describing a gallery's stored crops again, with any method."""

import logging

from mien.errors import PhotoError
from mien.gallery.learning import refit
from mien.gallery.look import Seen, describe_crop
from mien.gallery.store import FaceKey, Store
from mien.parallel import ordered_map
from mien.pipeline.method import Method
from mien.types import LEAST_QUALITY, Progress

log = logging.getLogger("mien")


def refresh(store: Store, method: Method) -> None:
    """Give the faces that an older mien enrolled a quality, and today's alignment."""
    stale = [("faces", id) for (id,) in store.query("SELECT id FROM faces WHERE quality IS NULL")]
    if not stale:
        return
    crops = map(store.crop, stale)
    found = list(ordered_map(lambda crop: describe_crop(method, crop) if crop else None, crops))
    with store.transaction(writing=True):
        for face, seen in zip(stale, found, strict=True):
            if seen:
                store.set_vector(face, seen.vector, seen.quality)
        store.query("UPDATE faces SET quality = ? WHERE quality IS NULL", LEAST_QUALITY)
        refit(store, method.matcher)


def rebuild(store: Store, method: Method, progress: Progress | None) -> None:
    def describe(face: FaceKey) -> Seen | None:
        crop = store.crop(face)
        try:
            return describe_crop(method, crop) if crop else None
        except PhotoError as error:
            log.warning("A stored face cannot be read: %s", error)
            return None

    # The long part takes no lock, so that others can go on using the gallery.
    faces = store.face_keys()
    vectors = {}
    for face, vector in zip(faces, ordered_map(describe, faces), strict=True):
        vectors[face] = vector
        if progress:
            progress(len(vectors), len(faces))

    with store.transaction(writing=True):
        for face in store.face_keys():
            seen = vectors[face] if face in vectors else describe(face)
            store.set_vector(face, seen.vector if seen else None, seen.quality if seen else 0)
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

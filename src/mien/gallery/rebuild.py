"""Embedding a gallery's stored crops again, with any method."""

import logging
from collections.abc import Sequence

from mien._core.linalg import Array
from mien._core.threads import ordered_map
from mien.errors import PhotoError
from mien.faces.analysis import analyse_crop
from mien.faces.crops import Crop
from mien.gallery.guesses import changing, settle
from mien.gallery.storage.store import Store
from mien.methods.contracts import Method
from mien.types import LEAST_QUALITY, Progress

log = logging.getLogger("mien")

_WORTH_A_NOTICE = 200


def rebuild(store: Store, method: Method, is_fallback: bool, progress: Progress | None) -> None:
    """Give the gallery this method. A new matcher for the same embeddings is only fitted."""
    stored = store.method()
    same_space = stored is not None and stored.embedder == method.embedder.fingerprint
    is_new = stored is None or stored.choice != method.choice
    wanted = not (same_space and is_new)
    # The long part takes no lock, so that others can go on using the gallery.
    found = _embedded(store, method, store.faces.with_crops() if wanted else [], progress)
    with changing(store, method):
        if wanted or store.method() != stored:
            added = [face for face in store.faces.with_crops() if face not in found]
            found |= _embedded(store, method, added, None)
        for face, result in found.items():
            # A face that its crop no longer shows keeps an embedding that is still comparable.
            if result or not same_space:
                store.faces.set_embedding(face, *(result or (None, 0)))
        if is_new:
            store.media.outdate()  # Another detector may find other faces.
        store.set_method(method, is_fallback)
        store.clear_calibration()
        store.set_fit(None)

    for person in store.people.all():
        if not person.usable:
            log.warning(
                "%s cannot use any stored face of %s. The faces are kept; enrol a frontal photo.",
                method.name,
                person.name,
            )


def rate_old_faces(store: Store, method: Method) -> None:
    """Give the faces that an older mien enrolled a quality, and today's alignment."""
    if not (store.takes_upkeep and (faces := store.faces.with_crops(unrated=True))):
        return
    if len(faces) >= _WORTH_A_NOTICE:
        log.info("Bringing the %d enrolled faces of %s up to date.", len(faces), store.label)
    found = _embedded(store, method, faces, None)
    with store.upkeep():
        for face in found.keys() & store.faces.with_crops(unrated=True):
            if result := found[face]:
                store.faces.set_embedding(face, *result)
            else:
                store.faces.set_quality(face, LEAST_QUALITY)
        store.set_fit(None)
        settle(store, method)


def _embedded(
    store: Store, method: Method, faces: Sequence[int], progress: Progress | None
) -> dict[int, tuple[Array, float] | None]:
    """Each face's embedding and quality, or None if the method cannot use its crop."""

    def embedded(crop: Crop | None) -> tuple[Array, float] | None:
        try:
            face = analyse_crop(method, crop) if crop else None
        except PhotoError as error:
            log.warning("A stored face cannot be read: %s", error)
            return None
        return (face.embedded.embedding, face.quality) if face and face.embedded else None

    found = {}
    for face, result in zip(
        faces, ordered_map(embedded, map(store.faces.crop, faces)), strict=True
    ):
        found[face] = result
        if progress:
            progress(len(found), len(faces))
    return found

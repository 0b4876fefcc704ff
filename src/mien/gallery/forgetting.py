"""Erasing one person: their name, their faces, and all that was learnt from them."""

from collections import defaultdict
from contextlib import suppress

import numpy as np

from mien.faces.crops import without
from mien.gallery import screening
from mien.gallery.pairwise import least_similarity, similarity_to
from mien.gallery.records import Erasure
from mien.gallery.storage.faces import Embeddings, StoredFace
from mien.gallery.storage.store import Store
from mien.methods.contracts import Method
from mien.types import FALSE_ALARMS

# Fewer odd faces than this may well be hard photos of the person, which must not stay behind.
_LEAST_STRAYS = 3


def erasure(store: Store, method: Method, person: int) -> Erasure:
    """What `forget` would erase."""
    theirs, others = _faces_of(store, method, person)
    faces = [face for face in theirs if face.scanned or face.enrolled_as]
    faces += [face for face in others if not face.scanned]
    enrolled = sum(face.enrolled_as == person for face in faces)
    photos = len({face.media for face in faces})
    return Erasure(store.people.name(person), enrolled, len(faces) - enrolled, photos)


def forget(store: Store, method: Method, person: int) -> None:
    """Call it within `changing`. No later scan stores these faces or learns the name again."""
    faces = _faces_of(store, method, person)[0]
    store.decisions.forget(ids := [face.id for face in faces])
    store.faces.delete(ids)
    _paint_out(store, faces)
    store.people.forget(person)
    store.media.tidy()


def _paint_out(store: Store, gone: list[StoredFace]) -> None:
    """Someone who stood cheek to cheek with a face shows in the margin of its crop."""
    boxes = defaultdict(list)
    for face in gone:
        boxes[face.media, face.time].append(face.box)
    for (media, time), theirs in boxes.items():
        for face in store.faces.in_media(media):
            crop = store.faces.crop(face.id) if face.time == time else None
            with suppress(OSError):  # A damaged crop must not stand in the way of forgetting.
                if crop and (jpeg := without(crop, face.box, np.array(theirs))):
                    store.faces.set_jpeg(face.id, jpeg)


def _faces_of(
    store: Store, method: Method, person: int
) -> tuple[list[StoredFace], list[StoredFace]]:
    """The person's faces, and those of other people in a name that mixes several."""
    own = store.faces.enrolled_embeddings(person)
    outside = screening.outsiders(method, own.vectors, own.qualities)
    strays = (
        set(own.faces[outside].tolist())
        if outside.sum() >= max(_LEAST_STRAYS, len(own) / 2)
        else set()
    )
    enrolled = store.faces.enrolled_as(person)
    others = [face for face in enrolled if face.id in strays and face.group_person != person]
    strays = {face.id for face in others}
    groups = store.groups.of_person(person) + _recognised(
        store, method, person, own, bool(outside.any())
    )
    members = [
        face
        for face in store.faces.in_groups(groups)
        if not face.enrolled_as and not (face.scanned and face.guess != face.group_guess)
    ]
    return [face for face in enrolled if face.id not in strays] + members, others


def _recognised(
    store: Store, method: Method, person: int, own: Embeddings, is_mix: bool
) -> list[int]:
    """The unnamed groups of the person.

    The stored guesses will not do for a recipe, which may be unable to name anyone, nor for a name
    that mixes several people, whose template resembles them all.
    """
    guessed = store.groups.of_person(person, guessed=True)
    if not len(own) or (not is_mix and method.pairwise is method):
        return guessed
    if not len(faces := store.faces.grouped_embeddings(unnamed=True)):
        return []
    main = own.vectors[screening.core(method, own.vectors)] if is_mix else own.vectors
    margins = similarity_to(method, main, faces.vectors)
    margins -= least_similarity(method, FALSE_ALARMS, len(store.people.names()))
    groups, members = np.unique(faces.groups, return_inverse=True)
    barred = store.decisions.barred()
    alike = [
        group
        for group in groups[np.bincount(members, margins) >= 0].tolist()
        if (group, person) not in barred and store.groups.names(group)[1] in (None, person)
    ]
    return alike if is_mix else sorted({*alike, *guessed})

"""Changing whose a stored face is. Call these within `changing`."""

from collections.abc import Iterable, Sequence

from mien._core.linalg import spread_out
from mien.errors import GalleryError
from mien.gallery.storage.faces import StoredFace
from mien.gallery.storage.groups import State
from mien.gallery.storage.store import Store

# More of a group's faces would slow each refit and not sharpen the person's template.
_ENROLLED_A_GROUP = 20


def give(store: Store, face: StoredFace, person: int) -> None:
    """Enrol a face as this person, whoever it was before. It leaves a group of somebody else."""
    if face.group and (face.group_person or face.group_guess) not in (None, person):
        take_out(store, [face])
    elif face.enrolled_as not in (None, person):
        store.decisions.reject([face.id], face.enrolled_as or 0)
    store.faces.set_person(face.id, person)
    store.decisions.accept([face.id], person)
    keep_or_drop(store, {face.enrolled_as, face.group_person} - {person})


def move(store: Store, faces: Sequence[int], name: str) -> None:
    """Give faces to the person of this name, who may be new."""
    for id in faces:
        face = store.faces.get(id)
        give(store, face, store.people.add(name))


def remove(store: Store, faces: Sequence[int]) -> None:
    """Erase faces, and all that was learnt from them. A rescan does not bring them back."""
    stored = [store.faces.get(face) for face in faces]
    store.decisions.forget(face.id for face in stored if face.group)
    store.faces.delete(faces)
    keep_or_drop(store, {face.person for face in stored})
    store.media.tidy()
    if any(face.enrolled_as for face in stored):
        store.set_fit(None)


def unenrol(store: Store, person: int) -> None:
    """Drop a person and their enrolment, but no scanned face. The next scan learns their tags."""
    faces = store.faces.enrolled_as(person)
    store.tags.delete(face.id for face in faces if face.by_tag)
    store.media.outdate_metadata()
    for face in faces:
        store.faces.set_person(face.id, None)
    store.people.remove(person)


def take_out(store: Store, faces: Sequence[StoredFace]) -> int:
    """Make a new group of faces that are not the person of their old one, nor ever will be."""
    for face in faces:
        if face.group:
            store.decisions.separate(face.id, face.group)
        if person := face.person or face.group_guess:
            store.decisions.reject([face.id], person)
        if face.enrolled_as:
            store.faces.set_person(face.id, None)
    return store.groups.add(State.SETTLED, (face.id for face in faces))


def eject_misfits(store: Store) -> None:
    """A face that the user enrolled stays that person, whatever its group comes to be called."""
    for face in store.groups.misfits():
        store.groups.add(State.SETTLED, [face])


def enrol_group(store: Store, group: int, person: int) -> None:
    """Enrol an even spread of a named group's faces."""
    faces = [face for face in store.faces.in_groups([group]) if face.has_embedding]
    free = [face for face in faces if not face.enrolled_as]
    room = max(0, _ENROLLED_A_GROUP - sum(face.enrolled_as == person for face in faces))
    for place in spread_out(len(free), room).tolist():
        store.faces.set_person(free[place].id, person, by_group=True)


def keep_or_drop(store: Store, people: Iterable[int | None]) -> None:
    """Someone who has lost their last enrolled face gets others from their groups, or goes."""
    for person in filter(None, people):
        if not store.faces.enrolled_as(person):
            for group in store.groups.of_person(person):
                enrol_group(store, group, person)
        if not store.faces.enrolled_as(person):
            store.people.remove(person)


def check_enrolled(store: Store, group: int, person: int) -> None:
    """Refuse a name that no face of the group could take."""
    if not any(face.person == person for face in store.faces.in_groups([group])) or (
        not store.faces.enrolled_as(person)
    ):
        raise GalleryError(
            f"Group {group} has no face to enrol: they are enrolled as someone else, or unusable. "
            "See `mien people rename` and `mien faces move`."
        )

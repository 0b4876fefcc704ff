"""What the user says about groups. Call these within `Gallery.changing`."""

from collections.abc import Sequence

from mien.errors import GalleryError, NotFoundError, UsageError
from mien.gallery import repair
from mien.gallery.storage.groups import State
from mien.gallery.storage.store import Store


def name_group(store: Store, group: int, name: str) -> None:
    """Give a group a name, in place of any that it had."""
    before, person = store.groups.names(group)[0], store.people.find(name)
    if before and (before == person or _is_only(store, before, group)):
        # The name was all that was wrong, so every correction goes on holding.
        if person in (None, before):
            store.people.rename(before, name, was_wrong=True)
        else:
            store.people.merge(before, store.people.get(name), was_wrong=True)
    elif before:
        clear_name(store, group)
    _give(store, group, store.people.add(name))


def clear_name(store: Store, group: int) -> None:
    """Say that a group is not the person that it was named or recognised as."""
    named, guessed = store.groups.names(group)
    if not (person := named or guessed):
        return
    faces = [
        face for face in store.faces.in_groups([group]) if face.by_group or not face.enrolled_as
    ]
    for face in faces:
        if face.enrolled_as:
            store.faces.set_person(face.id, None)
    store.decisions.reject((face.id for face in faces), person)
    store.groups.set_person(group, None)
    repair.keep_or_drop(store, [person])


def merge_groups(store: Store, groups: Sequence[int]) -> int:
    """Join groups into the first, which takes any name that one of them has."""
    people = {store.groups.names(group)[0] for group in groups} - {None}
    if len(set(groups)) < 2:
        raise UsageError("Merging takes two or more groups.")
    if len(people) > 1:
        raise GalleryError(
            "These groups have different names. Merge the people, or rename a group."
        )
    store.groups.join(dict.fromkeys(groups, groups[0]))
    store.groups.set_state(groups[:1], State.SETTLED)
    if person := people.pop() if people else None:
        _give(store, groups[0], person)
    return groups[0]


def move_out(store: Store, parts: Sequence[Sequence[int]]) -> list[int]:
    """Make each part a group of its own. Its faces never get their present name again."""
    if not parts or not all(parts):
        raise UsageError("Give the id of at least one face.")
    stored = [[store.faces.get(face) for face in dict.fromkeys(part)] for part in parts]
    faces = [face for part in stored for face in part]
    if unscanned := [face.id for face in faces if not face.scanned]:
        raise NotFoundError(
            f"Face {unscanned[0]} is in no scanned photo. See `mien faces move` and `remove`."
        )
    groups = [repair.take_out(store, part) for part in stored]
    repair.keep_or_drop(store, {face.person for face in faces})
    return groups


def _is_only(store: Store, person: int, group: int) -> bool:
    """Whether the person is nothing but the name of this group."""
    faces = store.faces.enrolled_as(person)
    return store.groups.of_person(person) == [group] and all(face.by_group for face in faces)


def _give(store: Store, group: int, person: int) -> None:
    store.groups.set_person(group, person)
    repair.eject_misfits(store)
    store.decisions.accept((face.id for face in store.faces.in_groups([group])), person)
    repair.enrol_group(store, group, person)
    repair.check_enrolled(store, group, person)

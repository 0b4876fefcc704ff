"""What the user says about groups. The enrolled faces follow each change, in its transaction."""

import json
from collections.abc import Sequence

import numpy as np

from mien._core.geometry.boxes import same_place
from mien._core.linalg import spread_out
from mien.archive.rows import State, drop_empty_groups, new_group
from mien.errors import GalleryError, NotFoundError, UsageError
from mien.faces.crops import Crop
from mien.gallery.learning import refit_if_due
from mien.gallery.scanned import recognise_groups
from mien.gallery.store import QUALITY, NewFace, Store, vector_from
from mien.methods.contracts import Method

# More of a group's faces would slow each refit and not sharpen the person's template.
_ENROLLED_A_GROUP = 20


def name_group(store: Store, method: Method, group: int, name: str) -> None:
    before = _person_of(store, group)
    if before is not None and before != store.find(name):
        store.query("UPDATE groups SET person = NULL WHERE id = ?", group)
        _disown(store, before, _faces_of(store, group))
    _give(store, group, store.add_person(name))
    refit_if_due(store, method.matcher)


def merge_groups(store: Store, method: Method, groups: Sequence[int]) -> int:
    people = {_person_of(store, group) for group in groups} - {None}
    if len(set(groups)) < 2:
        raise UsageError("Merging takes two or more groups.")
    if len(people) > 1:
        raise GalleryError(
            "These groups have different names. Merge the people, or rename a group."
        )
    for group in groups[1:]:
        store.query("UPDATE found SET in_group = ? WHERE in_group = ?", groups[0], group)
    store.query("UPDATE groups SET state = ? WHERE id = ?", State.SETTLED, groups[0])
    drop_empty_groups(store)
    if person := people.pop() if people else None:
        _give(store, groups[0], person)
        refit_if_due(store, method.matcher)
    return groups[0]


def move_out(store: Store, method: Method, parts: Sequence[Sequence[int]]) -> list[int]:
    """Make each part a group of its own. Its faces never get their present name again."""
    recognised = recognise_groups(store, method)
    disowned: dict[int, list[int]] = {}
    groups = []
    for faces in parts:
        groups.append(new_group(store, State.SETTLED))
        for face in dict.fromkeys(faces):
            found = store.query(
                "SELECT in_group FROM found WHERE id = ? AND in_group NOT NULL", face
            )
            if not found:
                raise NotFoundError(f"{store.label} has no usable face {face}.")
            ((group,),) = found
            guess = recognised.get(group)
            if person := _person_of(store, group) or (guess.person if guess else None):
                disowned.setdefault(person, []).append(face)
            store.query("UPDATE found SET in_group = ? WHERE id = ?", groups[-1], face)
    drop_empty_groups(store)
    for person, faces in disowned.items():
        _disown(store, person, faces)
    if disowned:
        refit_if_due(store, method.matcher)
    return groups


def _person_of(store: Store, group: int) -> int | None:
    for (person,) in store.query("SELECT person FROM groups WHERE id = ?", group):
        return None if person is None else int(person)
    raise NotFoundError(f"{store.label} has no group {group}. See `mien groups list`.")


def _faces_of(store: Store, group: int) -> list[int]:
    return [face for (face,) in store.query("SELECT id FROM found WHERE in_group = ?", group)]


def _give(store: Store, group: int, person: int) -> None:
    store.query(
        "UPDATE groups SET person = ?, state = ? WHERE id = ?", person, State.SETTLED, group
    )
    store.query(
        "DELETE FROM rejections WHERE person = ? "
        "AND face IN (SELECT id FROM found WHERE in_group = ?)",
        person,
        group,
    )
    _enrol(store, group, person)
    if not store.query("SELECT 1 FROM faces WHERE person = ?", person):
        raise GalleryError(
            f"Group {group} has no face to enrol: they are enrolled as someone else, or unusable."
        )


def _disown(store: Store, person: int, faces: Sequence[int]) -> None:
    store.mark_unlearnt(person)
    for face in faces:
        store.query("INSERT OR IGNORE INTO rejections VALUES (?, ?)", person, face)
        store.query(
            "DELETE FROM faces WHERE person = ?1 AND (crop = (SELECT crop FROM found_crops WHERE "
            "id = ?2) OR photo_digest = (SELECT digest FROM photos JOIN found ON photo = photos.id "
            "WHERE found.id = ?2))",
            person,
            face,
        )
    if not store.query("SELECT 1 FROM faces WHERE person = ?", person):
        for (group,) in store.query("SELECT id FROM groups WHERE person = ?", person):
            _enrol(store, group, person)
    if not store.query("SELECT 1 FROM faces WHERE person = ?", person):
        store.remove(person)


def _enrol(store: Store, group: int, person: int) -> None:
    name, faces = store.names()[person], _faces_of(store, group)
    for face in np.take(faces, spread_out(len(faces), _ENROLLED_A_GROUP)).tolist():
        for digest, place, embedding, crop_box, jpeg, quality in store.query(
            f"SELECT digest, place, vector, crop_box, crop, {QUALITY} "
            "FROM found JOIN found_crops USING (id) "
            "JOIN photos ON photo = photos.id WHERE found.id = ? AND vector NOT NULL",
            face,
        ):
            box, holders = np.array(json.loads(place)[0], float), store.enrolled_from(digest)
            if name not in holders and not any(same_place(box, b) for b in holders.values()):
                crop = Crop(jpeg, store.read_box(crop_box) if crop_box else None)
                store.add(name, NewFace(digest, box, vector_from(embedding), crop, quality))

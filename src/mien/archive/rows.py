"""The scan's rows in a gallery. Callers group changes with the store's `transaction`."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from typing import Any

from mien.archive.records import GroupedFace
from mien.faces.analysis import AnalysedFace
from mien.gallery.scanned import Recognised
from mien.gallery.store import Store, box_text, vector_bytes


class State(IntEnum):
    """Of a group. Every usable face is in one, if only on its own."""

    NEW = 0
    LOOSE = 1
    """A lone face that may yet join others."""
    SETTLED = 2
    """It can grow, but never merges with another unless the user says so."""


def path_digest(path: str) -> bytes:
    return hashlib.sha256(os.fsencode(path)).digest()


def new_group(store: Store, state: State) -> int:
    return int(store.query("INSERT INTO groups (state) VALUES (?) RETURNING id", state)[0][0])


def drop_empty_groups(store: Store) -> None:
    store.query(
        "DELETE FROM groups WHERE NOT EXISTS (SELECT 1 FROM found WHERE in_group = groups.id)"
    )


def place_text(analysed: AnalysedFace) -> str:
    return json.dumps([analysed.place.box, analysed.place.eyes, analysed.place.eyes_found])


def add_face(store: Store, photo: int, analysed: AnalysedFace) -> None:
    group = new_group(store, State.NEW) if analysed.crop else None
    row = photo, place_text(analysed), analysed.quality_issue, group
    ((face,),) = store.query("INSERT INTO found VALUES (NULL, ?, ?, ?, ?) RETURNING id", *row)
    if analysed.crop:
        crop = (
            vector_bytes(analysed.embedding),
            box_text(analysed.crop.box),
            analysed.crop.jpeg,
            analysed.quality,
        )
        store.query("INSERT INTO found_crops VALUES (?, ?, ?, ?, ?)", face, *crop)


def copy_faces(store: Store, photo: int, to: int) -> None:
    """With their groups and corrections."""
    for (face,) in store.query("SELECT id FROM found WHERE photo = ?", photo):
        ((copy,),) = store.query(
            "INSERT INTO found SELECT NULL, ?, place, flaw, in_group FROM found WHERE id = ? "
            "RETURNING id",
            to,
            face,
        )
        for statement in (
            "INSERT INTO found_crops SELECT ?, vector, crop_box, crop, quality "
            "FROM found_crops WHERE id = ?",
            "INSERT INTO rejections SELECT person, ? FROM rejections WHERE face = ?",
        ):
            store.query(statement, copy, face)


def faces_by_photo(store: Store, recognised: dict[int, Recognised]) -> dict[int, list[GroupedFace]]:
    names, rows = store.names(), defaultdict(list)
    for photo, *row in store.query(
        "SELECT photo, found.id, place, flaw, in_group, state, person "
        "FROM found LEFT JOIN groups ON in_group = groups.id"
    ):
        rows[photo].append(row)

    def faces(of_photo: list[Any]) -> Iterator[GroupedFace]:
        taken = {person for *_, person in of_photo}
        guesses = [(recognised[g], face) for face, _, _, g, _, _ in of_photo if g in recognised]
        guessed = {}
        for guess, face in sorted(guesses, key=lambda pair: -pair[0].score):
            if guess.person not in taken:  # Recognition gives a name once in a photo.
                taken.add(guess.person)
                guessed[face] = guess.person
        for face, place, quality_issue, group, state, person in of_photo:
            box, (left, right), eyes_found = json.loads(place)
            yield GroupedFace(
                tuple(box),
                (tuple(left), tuple(right)),
                face,
                group if state == State.SETTLED else None,
                names.get(person or guessed.get(face, 0)),
                person is not None,
                quality_issue,
                eyes_found=eyes_found,
            )

    with store.parsing():
        return {photo: sorted(faces(found), key=lambda f: f.box) for photo, found in rows.items()}

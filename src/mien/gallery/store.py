"""A gallery's rows, as Python values. Callers group changes with `transaction`."""

import difflib
import io
import json
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mien.errors import GalleryError
from mien.gallery.crops import Crop
from mien.gallery.database import Database
from mien.gallery.names import name_key
from mien.linalg import Array, Fitted, Labels
from mien.pipeline.method import Method
from mien.pipeline.recipe import Choice
from mien.types import Person

_VECTOR_TYPE = "<f4"


class StoredMethod(NamedTuple):
    choice: Choice
    recipe: str
    space: str


@dataclass(frozen=True, eq=False)
class NewFace:
    photo_digest: bytes
    photo_box: Array
    vector: Array
    crop: Crop


class Store(Database):
    def method(self) -> StoredMethod | None:
        for name, definition, *rest in self._query(
            "SELECT name, definition, recipe, space FROM method"
        ):
            return StoredMethod(Choice(name, definition), *rest)
        return None

    def set_method(self, method: Method) -> None:
        row = *method.choice, method.recipe, method.space
        self._query("REPLACE INTO method VALUES (1, ?, ?, ?, ?)", *row)

    def threshold_shift(self) -> float:
        return sum(shift for (shift,) in self._query("SELECT shift FROM calibration"))

    def set_calibration(self, shift: float, false_alarms: float, trials: int) -> None:
        self._query("REPLACE INTO calibration VALUES (1, ?, ?, ?)", shift, false_alarms, trials)

    def clear_calibration(self) -> None:
        self._query("DELETE FROM calibration")

    def people(self) -> list[Person]:
        rows = self._query(
            "SELECT name, count(*), sum(length(vector) IS NOT NULL) "
            "FROM people JOIN faces ON person = people.id GROUP BY key ORDER BY key"
        )
        return [Person(*row) for row in rows]

    def names(self) -> dict[int, str]:
        return dict(self._query("SELECT id, name FROM people"))

    def is_empty(self) -> bool:
        return not self._query("SELECT 1 FROM people LIMIT 1")

    def find(self, name: str) -> int | None:
        key = name_key(name).encode(errors="replace").decode()
        rows = self._query("SELECT id FROM people WHERE key = ?", key)
        return rows[0][0] if rows else None

    def person(self, name: str) -> int:
        if (person := self.find(name)) is None:
            close = difflib.get_close_matches(name, self.names().values(), n=1)
            hint = f"Did you mean {close[0]!r}?" if close else "See `mien people list`."
            raise GalleryError(f"{self.label} holds nobody named {name!r}. {hint}")
        return person

    def rename(self, person: int, name: str) -> None:
        self._query(
            "UPDATE people SET name = ?, key = ? WHERE id = ?", name, name_key(name), person
        )

    def move_faces(self, person: int, to: int) -> None:
        """Move all but the faces from photos that both already have."""
        self._query("UPDATE OR IGNORE faces SET person = ? WHERE person = ?", to, person)

    def remove(self, person: int) -> None:
        self._query("DELETE FROM people WHERE id = ?", person)

    def enrolled_from(self, photo_digest: bytes) -> dict[str, Array]:
        """Who was enrolled from this photo, and where their face is in it."""
        rows = self._query(
            "SELECT name, photo_box FROM faces JOIN people ON person = people.id "
            "WHERE photo_digest = ?",
            photo_digest,
        )
        return {name: self._box(box) for name, box in rows}

    def add(self, name: str, face: NewFace) -> None:
        self._query("INSERT OR IGNORE INTO people (name, key) VALUES (?, ?)", name, name_key(name))
        self._query(
            "INSERT INTO faces VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            self.person(name),
            face.photo_digest,
            _box_text(face.photo_box),
            _vector_bytes(face.vector),
            _box_text(face.crop.box),
            face.crop.jpeg,
        )

    def face_ids(self) -> list[int]:
        return [face for (face,) in self._query("SELECT id FROM faces")]

    def crop(self, face: int) -> Crop | None:
        for jpeg, box in self._query("SELECT crop, crop_box FROM faces WHERE id = ?", face):
            return Crop(jpeg, self._box(box) if box else None)
        return None

    def set_vector(self, face: int, vector: Array | None) -> None:
        self._query("UPDATE faces SET vector = ? WHERE id = ?", _vector_bytes(vector), face)

    def vectors(self, person: int | None = None) -> tuple[Array, Labels]:
        """The vectors of one person or of all, and whose each is."""
        only = "" if person is None else f"AND person = {person:d}"
        owners, joined, lengths = [], bytearray(), set()
        with self.transaction() as connection:
            query = f"SELECT person, vector FROM faces WHERE vector NOT NULL {only}"
            for owner, vector in connection.execute(query):
                owners.append(owner)
                joined += vector
                lengths.add(len(vector))
        if len(lengths) > 1 or len(joined) % 4:
            raise self._needs_rebuild()
        vectors = np.frombuffer(joined, _VECTOR_TYPE)
        if not np.isfinite(vectors.sum()):
            raise self._needs_rebuild()
        return vectors.reshape(len(owners), max(lengths, default=0) // 4), np.array(owners, int)

    def fit(self) -> Fitted | None:
        for (archive,) in self._query("SELECT arrays FROM fit"):
            try:
                return dict(np.load(io.BytesIO(archive), allow_pickle=False))
            except (zipfile.BadZipFile, ValueError, EOFError, NotImplementedError) as error:
                raise self._needs_rebuild() from error
        return None

    def set_fit(self, arrays: dict[str, Any] | None) -> None:
        self._query("DELETE FROM fit")
        if arrays:
            archive = io.BytesIO()
            np.savez(archive, allow_pickle=False, **arrays)
            self._query("INSERT INTO fit VALUES (1, ?)", archive.getbuffer())

    def _query(self, statement: str, *values: object) -> list[Any]:
        with self.transaction() as connection:
            return connection.execute(statement, values).fetchall()

    def _box(self, text: str) -> Array:
        try:
            return np.array(json.loads(text), float).reshape(4)
        except (ValueError, TypeError) as error:
            raise GalleryError(f"{self.label} is damaged. Restore a backup.") from error

    def _needs_rebuild(self) -> GalleryError:
        return GalleryError(f"{self.label} holds damaged vectors. Run `mien rebuild` on it.")


def _vector_bytes(vector: Array | None) -> bytes | None:
    return None if vector is None else vector.astype(_VECTOR_TYPE).tobytes()


def _box_text(box: Iterable[float] | None) -> str | None:
    return None if box is None else json.dumps([round(float(value), 1) for value in box])

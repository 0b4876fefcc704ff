"""A gallery's rows, as Python values. Callers group changes with `transaction`."""

import difflib
import io
import json
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mien._core.linalg import Array, Fitted, Labels
from mien.errors import GalleryError, NotFoundError
from mien.faces.crops import Crop
from mien.gallery.database import Database
from mien.gallery.names import name_key
from mien.methods.contracts import Choice, Method
from mien.types import FAIR_QUALITY, Person

_VECTOR_TYPE = "<f4"
QUALITY = f"coalesce(quality, {FAIR_QUALITY})"
_VECTORS = f"SELECT person, vector, {QUALITY} FROM faces WHERE vector NOT NULL"

FaceKey = tuple[str, int]
"""A table and a row of it."""


class StoredMethod(NamedTuple):
    choice: Choice
    recipe: str
    space: str


@dataclass(frozen=True, eq=False)
class NewFace:
    photo_digest: bytes
    photo_box: Array
    embedding: Array
    crop: Crop
    quality: float


class Store(Database):
    def method(self) -> StoredMethod | None:
        for name, definition, *rest in self.query(
            "SELECT name, definition, recipe, space FROM method"
        ):
            return StoredMethod(Choice(name, definition), *rest)
        return None

    def set_method(self, method: Method) -> None:
        row = *method.choice, method.fingerprint, method.space
        self.query("REPLACE INTO method VALUES (1, ?, ?, ?, ?)", *row)

    def check_space(self, method: Method) -> None:
        """Call it in the transaction that stores vectors which took a while to make."""
        stored = self.method()
        if stored and stored.space != method.space and not self.is_empty():
            raise GalleryError(f"{self.label} changed its method meanwhile. Try again.")

    def threshold_shift(self) -> float:
        return float(self.query("SELECT total(shift) FROM calibration")[0][0])

    def set_calibration(self, shift: float, false_alarms: float, trials: int) -> None:
        self.query("REPLACE INTO calibration VALUES (1, ?, ?, ?)", shift, false_alarms, trials)

    def clear_calibration(self) -> None:
        self.query("DELETE FROM calibration")

    def people(self) -> list[Person]:
        rows = self.query(
            "SELECT name, count(*), sum(length(vector) IS NOT NULL) "
            "FROM people JOIN faces ON person = people.id GROUP BY key ORDER BY key"
        )
        return [Person(*row) for row in rows]

    def names(self) -> dict[int, str]:
        return dict(self.query("SELECT id, name FROM people"))

    def is_empty(self) -> bool:
        return not self.query("SELECT 1 FROM people UNION ALL SELECT 1 FROM photos LIMIT 1")

    def find(self, name: str) -> int | None:
        key = name_key(name).encode(errors="replace").decode()
        rows = self.query("SELECT id FROM people WHERE key = ?", key)
        return rows[0][0] if rows else None

    def person(self, name: str) -> int:
        if (person := self.find(name)) is None:
            close = difflib.get_close_matches(name, self.names().values(), n=1)
            hint = f"Did you mean {close[0]!r}?" if close else "See `mien people list`."
            raise NotFoundError(f"{self.label} holds nobody named {name!r}. {hint}")
        return person

    def rename(self, person: int, name: str) -> None:
        self.query("UPDATE people SET name = ?, key = ? WHERE id = ?", name, name_key(name), person)

    def move_faces(self, person: int, to: int) -> None:
        """Move all that is theirs, but for faces from photos that both already have."""
        self.query("UPDATE OR IGNORE faces SET person = ? WHERE person = ?", to, person)
        self.query("UPDATE groups SET person = ? WHERE person = ?", to, person)
        self.query("UPDATE OR IGNORE rejections SET person = ? WHERE person = ?", to, person)
        self.mark_unlearnt(to)

    def remove(self, person: int) -> None:
        self.query("DELETE FROM people WHERE id = ?", person)

    def enrolled_from(self, photo_digest: bytes) -> dict[str, Array]:
        """Who was enrolled from this photo, and where their face is in it."""
        rows = self.query(
            "SELECT name, photo_box FROM faces JOIN people ON person = people.id "
            "WHERE photo_digest = ?",
            photo_digest,
        )
        return {name: self.read_box(box) for name, box in rows}

    def add_person(self, name: str) -> int:
        """The person of that name, new or not."""
        self.query("INSERT OR IGNORE INTO people (name, key) VALUES (?, ?)", name, name_key(name))
        return self.person(name)

    def add(self, name: str, face: NewFace) -> None:
        self.mark_unlearnt(person := self.add_person(name))
        self.query(
            "INSERT INTO faces VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            person,
            face.photo_digest,
            box_text(face.photo_box),
            vector_bytes(face.embedding),
            box_text(face.crop.box),
            face.crop.jpeg,
            face.quality,
        )

    def face_keys(self) -> list[FaceKey]:
        """Of every crop, enrolled or scanned."""
        tables = ("faces", "found_crops")
        return [
            (table, face) for table in tables for (face,) in self.query(f"SELECT id FROM {table}")
        ]

    def crop(self, key: FaceKey) -> Crop | None:
        for jpeg, box in self.query(f"SELECT crop, crop_box FROM {key[0]} WHERE id = ?", key[1]):
            return Crop(jpeg, self.read_box(box) if box else None)
        return None

    def set_vector(self, key: FaceKey, embedding: Array | None, quality: float) -> None:
        row = vector_bytes(embedding), quality, key[1]
        self.query(f"UPDATE {key[0]} SET vector = ?, quality = ? WHERE id = ?", *row)

    def embeddings(self, person: int | None = None) -> tuple[Array, Labels, Array]:
        """The enrolled vectors of one person or of all, and whose each is."""
        only = "" if person is None else f"AND person = {person:d}"
        return self.read_vectors(f"{_VECTORS} {only}")

    def mark_unlearnt(self, person: int) -> None:
        """Note that the person's faces are no longer those that the fit was made from."""
        self.query("INSERT OR IGNORE INTO unlearnt VALUES (?)", person)

    def learnt_people(self) -> list[int]:
        return [id for (id,) in self.query("SELECT id FROM people WHERE id NOT IN unlearnt")]

    def unlearnt_vectors(self) -> tuple[Array, Labels, Array]:
        theirs = "person IN unlearnt" if self.format_version() > 1 else "FALSE"
        return self.read_vectors(f"{_VECTORS} AND {theirs}")

    def face_counts(self) -> tuple[int, int]:
        """Of all people, and of the unlearnt."""
        ((faces, unlearnt),) = self.query(
            "SELECT (SELECT count(*) FROM faces), count(*) FROM faces "
            "WHERE vector NOT NULL AND person IN unlearnt"
        )
        return faces, unlearnt

    def read_vectors(self, query: str) -> tuple[Array, Labels, Array]:
        """The results of a query that selects a number, a vector and a quality."""
        numbers, qualities, joined, lengths = [], [], bytearray(), set()
        with self.transaction() as connection, self.parsing():
            for number, embedding, quality in connection.execute(query):
                qualities.append(float(quality))
                numbers.append(number)
                joined += embedding
                lengths.add(len(embedding))
        if len(lengths) > 1 or len(joined) % 4:
            raise self._needs_rebuild()
        embeddings = vector_from(joined)
        if not np.isfinite(embeddings.sum()):
            raise self._needs_rebuild()
        return (
            embeddings.reshape(len(numbers), max(lengths, default=0) // 4),
            np.array(numbers, int),
            np.array(qualities),
        )

    def fit(self) -> Fitted | None:
        for (archive,) in self.query("SELECT arrays FROM fit"):
            try:
                return dict(np.load(io.BytesIO(archive), allow_pickle=False))
            except (zipfile.BadZipFile, ValueError, EOFError, NotImplementedError) as error:
                raise self._needs_rebuild() from error
        return None

    def has_fit(self) -> bool:
        return bool(self.query("SELECT 1 FROM fit"))

    def set_fit(self, arrays: dict[str, Any] | None) -> None:
        self.query("DELETE FROM fit")
        self.query("DELETE FROM unlearnt")
        if arrays:
            archive = io.BytesIO()
            np.savez(archive, allow_pickle=False, **arrays)
            self.query("INSERT INTO fit VALUES (1, ?)", archive.getbuffer())

    def query(self, statement: str, *values: object) -> list[Any]:
        with self.transaction() as connection:
            return connection.execute(statement, values).fetchall()

    def read_box(self, text: str) -> Array:
        with self.parsing():
            return np.array(json.loads(text), float).reshape(4)

    @contextmanager
    def parsing(self) -> Iterator[None]:
        """Damage that SQLite cannot see shows as a value of the wrong kind."""
        try:
            yield
        except (ValueError, TypeError) as error:
            raise GalleryError(f"{self.label} is damaged. Restore a backup.") from error

    def _needs_rebuild(self) -> GalleryError:
        return GalleryError(f"{self.label} holds damaged vectors. Run `mien rebuild` on it.")


def vector_bytes(embedding: Array | None) -> bytes | None:
    return None if embedding is None else embedding.astype(_VECTOR_TYPE).tobytes()


def vector_from(stored: bytes | bytearray) -> Array:
    return np.frombuffer(stored, _VECTOR_TYPE)


def box_text(box: Iterable[float] | None) -> str | None:
    return None if box is None else json.dumps([round(float(value), 1) for value in box])

"""The rows of faces, with their crops and embeddings.

A face is `scanned` while a scanned file shows it, and enrolled while it has a `person`. One that is
neither keeps only its place and what the user said about it, for when its photo turns up again.
"""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mien._core.linalg import Array, Labels
from mien.errors import GalleryError, NotFoundError
from mien.faces.analysis import AnalysedFace
from mien.faces.crops import Crop
from mien.gallery.storage.database import Database
from mien.types import FAIR_QUALITY

_FLOAT = "<f4"
_ROW = """SELECT faces.id, media, box, scanned, in_group, faces.person, by_group, groups.person,
    groups.guess, faces.guess, EXISTS (SELECT 1 FROM embeddings WHERE face = faces.id), time,
    EXISTS (SELECT 1 FROM tags WHERE face = faces.id AND in_force)
    FROM faces LEFT JOIN groups ON in_group = groups.id"""
IN_LIST = "IN (SELECT value FROM json_each(?))"
"""Takes `as_list` of any number of ids."""


class StoredFace(NamedTuple):
    id: int
    media: int
    box: Array
    scanned: bool
    group: int | None
    enrolled_as: int | None
    by_group: bool
    """Whether it is enrolled only because its group was named."""
    group_person: int | None
    group_guess: int | None
    guess: int | None
    """The group's guess, unless another face of the same photo has a better claim to it."""
    has_embedding: bool
    time: float | None
    by_tag: bool
    """Whether it is enrolled only because a region in its photo or sidecar names it."""

    @property
    def by_hand(self) -> bool:
        """Whether the user enrolled this very face, in mien."""
        return bool(self.enrolled_as and not (self.by_group or self.by_tag))

    @property
    def person(self) -> int | None:
        """Who the user says it is."""
        return self.enrolled_as or self.group_person


@dataclass(frozen=True, eq=False)
class Embeddings:
    """Arrays with a row for each face. An id of 0 stands for none."""

    faces: Labels
    media: Labels
    """Equal for the faces of one photo. A video's sightings each have a negative number."""
    groups: Labels
    people: Labels
    qualities: Array
    vectors: Array

    def __len__(self) -> int:
        return len(self.faces)


class Faces:
    def __init__(self, database: Database) -> None:
        self._db = database

    def get(self, face: int) -> StoredFace:
        """A face that can be shown and named. Any other id is an error."""
        usable = "faces.id = ? AND EXISTS (SELECT 1 FROM crops WHERE face = faces.id)"
        for found in self._rows(usable, face if 0 < face < 2**63 else 0):
            return found
        raise NotFoundError(f"{self._db.label} has no usable face {face}. See `mien faces list`.")

    def in_media(self, media: int | None) -> list[StoredFace]:
        """Every face of one photo's content."""
        return self._rows("media = ?", media)

    def in_groups(self, groups: Iterable[int]) -> list[StoredFace]:
        """Also those whose photo is away."""
        return self._rows(f"in_group {IN_LIST}", as_list(groups))

    def enrolled_as(self, person: int) -> list[StoredFace]:
        """The faces that the person's template is made from."""
        return self._rows("faces.person = ?", person)

    def add(self, media: int, face: AnalysedFace) -> int:
        """A new row, in no group and of nobody."""
        insert = "INSERT INTO faces (media, box) VALUES (?, '') RETURNING id"
        self.set_place(added := int(self._db.value(insert, media)), face)
        self.set_picture(added, face)
        return added

    def set_place(self, stored: int, face: AnalysedFace) -> None:
        """Where the face is in its photo or video."""
        self._db.query(
            "UPDATE faces SET time = ?, box = ?, landmarks = ?, eyes_found = ?, confidence = ? "
            "WHERE id = ?",
            face.moment.time if face.moment else None,
            json.dumps(face.place.box),
            as_text(face.face.points),
            face.place.eyes_found,
            float(face.face.confidence),
            stored,
        )

    def set_picture(self, stored: int, face: AnalysedFace) -> None:
        """The quality and, if the face is usable, the crop and the embedding."""
        self._db.query(
            "UPDATE faces SET quality_issue = ? WHERE id = ?", face.quality_issue, stored
        )
        self.set_embedding(stored, face.embedding if face.crop else None, face.quality)
        if crop := face.crop:
            row = stored, as_text(crop.box), as_text(crop.landmarks), crop.jpeg
            self._db.query("REPLACE INTO crops VALUES (?, ?, ?, ?)", *row)

    def set_jpeg(self, face: int, jpeg: bytes) -> None:
        """Replace the pixels of a crop by others of the same place and size."""
        self._db.query("UPDATE crops SET jpeg = ? WHERE face = ?", jpeg, face)

    def set_embedding(self, face: int, embedding: Array | None, quality: float) -> None:
        """None marks a face that the gallery's method cannot use."""
        self.set_quality(face, quality)
        if embedding is None:
            self._db.query("DELETE FROM embeddings WHERE face = ?", face)
        else:
            replace = "REPLACE INTO embeddings SELECT id, ? FROM faces WHERE id = ?"
            self._db.query(replace, embedding.astype(_FLOAT).tobytes(), face)

    def set_quality(self, face: int, quality: float) -> None:
        """From 0 to 1."""
        self._db.query("UPDATE faces SET quality = ? WHERE id = ?", quality, face)

    def set_scanned(self, face: int) -> None:
        """Note that a scanned file shows the face."""
        self._db.query("UPDATE faces SET scanned = 1 WHERE id = ?", face)

    def set_person(self, face: int, person: int | None, by_group: bool = False) -> None:
        """Enrol a face, or end its enrolment."""
        self._db.query(
            "UPDATE people SET stale = 1 WHERE id IN (?, (SELECT person FROM faces WHERE id = ?))",
            person,
            face,
        )
        self._db.query("UPDATE tags SET in_force = 0 WHERE face = ?", face)
        row = person, by_group, face
        self._db.query("UPDATE faces SET person = ?, by_group = ? WHERE id = ?", *row)

    def set_media(self, face: int, media: int) -> None:
        """Move a face to the edited version of its photo."""
        self._db.query("UPDATE faces SET media = ? WHERE id = ?", media, face)

    def copy(self, face: int) -> int:
        """A new face with the same place, group and decisions, but no picture or enrolment."""
        copy = self._db.value(
            "INSERT INTO faces (media, time, box, landmarks, eyes_found, in_group) "
            "SELECT media, time, box, landmarks, eyes_found, in_group FROM faces WHERE id = ? "
            "RETURNING id",
            face,
        )
        for table, column in (("rejections", "person"), ("separations", "from_group")):
            statement = f"INSERT INTO {table} SELECT ?, {column} FROM {table} WHERE face = ?"
            self._db.query(statement, copy, face)
        self._db.query(
            "INSERT INTO tags SELECT ?, name_digest, path_digest, 0 FROM tags "
            "WHERE face = ? AND NOT in_force",
            *(copy, face),
        )
        return int(copy)

    def delete(self, faces: Collection[int]) -> None:
        """With their crops, embeddings and decisions."""
        self._db.query(f"DELETE FROM faces WHERE id {IN_LIST}", as_list(faces))

    def with_crops(self, unrated: bool = False) -> list[int]:
        """All that can be embedded again, or only the enrolled ones that have no quality yet."""
        if unrated:
            return self._db.column("SELECT id FROM faces WHERE person NOT NULL AND quality IS NULL")
        return self._db.column("SELECT id FROM faces WHERE id IN (SELECT face FROM crops)")

    def crop(self, face: int) -> Crop | None:
        """The picture that is kept of a face."""
        for jpeg, box, points in self._db.query(
            "SELECT jpeg, box, landmarks FROM crops WHERE face = ?", face
        ):
            with self._db.parsing():
                landmarks = as_array(points).reshape(-1, 2) if points else None
                return Crop(bytes(jpeg), as_array(box).reshape(4) if box else None, landmarks)
        return None

    def best_of(self, person: int) -> int:
        """The enrolled face of highest quality."""
        best = "SELECT id FROM faces WHERE person = ? ORDER BY quality DESC, id LIMIT 1"
        return int(self._db.value(best, person) or 0)

    def enrolled_embeddings(self, person: int | None = None, stale: bool = False) -> Embeddings:
        """Of one person, of the stale people, or of everyone."""
        if person is not None:
            return self._embeddings("person = ?", person)
        return self._embeddings(f"person IN (SELECT id FROM people WHERE stale OR {not stale})")

    def grouped_embeddings(self, unnamed: bool = False) -> Embeddings:
        """Of the scanned faces, or of those in groups that the user has not named."""
        named = "SELECT id FROM groups WHERE person NOT NULL" if unnamed else ""
        return self._embeddings(f"scanned AND +in_group NOT NULL AND in_group NOT IN ({named})")

    def embeddings_in(self, media: int) -> Embeddings:
        """Of one photo's faces."""
        return self._embeddings("media = ?", media)

    def _rows(self, condition: str, *values: object) -> list[StoredFace]:
        rows = self._db.query(f"{_ROW} WHERE {condition} ORDER BY faces.id", *values)
        with self._db.parsing():
            return [
                StoredFace(id, media, as_array(box).reshape(4), *rest)
                for id, media, box, *rest in rows
            ]

    def _embeddings(self, condition: str, *values: object) -> Embeddings:
        query = (
            "SELECT id, iif(time IS NULL, media, -id), coalesce(in_group, 0), coalesce(person, 0), "
            f"coalesce(quality, {FAIR_QUALITY}), vector "
            f"FROM faces JOIN embeddings ON face = id WHERE {condition}"
        )
        rows, joined, lengths = [], bytearray(), set()
        with self._db.transaction() as connection, self._db.parsing():
            for row in connection.execute(query, values):
                rows.append(row[:-1])
                joined += row[-1]
                lengths.add(len(row[-1]))
            *ids, qualities = np.array(rows, float).reshape(-1, 5).T
        vectors = np.frombuffer(joined, _FLOAT, len(joined) // 4)
        if len(lengths) > 1 or sum(lengths) % 4 or not np.isfinite(vectors.sum()):
            raise GalleryError(
                f"{self._db.label} holds damaged embeddings. Run `mien rebuild` on it."
            )
        faces, media, groups, people = (column.astype(int) for column in ids)
        matrix = vectors.reshape(len(rows), sum(lengths) // 4)
        return Embeddings(faces, media, groups, people, qualities, matrix)


def as_list(ids: Iterable[int]) -> str:
    """The value for `IN_LIST`."""
    return json.dumps([int(id) for id in ids])


def as_text(coordinates: Array | None) -> str | None:
    """JSON, to a tenth of a pixel."""
    return None if coordinates is None else json.dumps(coordinates.astype(float).round(1).tolist())


def as_array(text: str) -> Array:
    """The inverse of `as_text`."""
    return np.array(json.loads(text), float)

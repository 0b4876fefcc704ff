"""The rows of what the user has ruled out. Who a face is stands in its own row or its group's."""

import hashlib
import json
from collections.abc import Iterable

import numpy as np

from mien._core.geometry.boxes import same_place
from mien.faces.analysis import AnalysedFace
from mien.gallery.storage.database import Database
from mien.gallery.storage.faces import IN_LIST, as_array, as_list, as_text


class Decisions:
    def __init__(self, database: Database) -> None:
        self._db = database

    def reject(self, faces: Iterable[int], person: int) -> None:
        """These faces are not this person."""
        rows = ((face, person) for face in faces)
        self._db.for_each("INSERT OR IGNORE INTO rejections VALUES (?, ?)", rows)

    def accept(self, faces: Iterable[int], person: int) -> None:
        """Take back `reject`."""
        delete = f"DELETE FROM rejections WHERE person = ? AND face {IN_LIST}"
        self._db.query(delete, person, as_list(faces))

    def is_rejected(self, face: int, person: int) -> bool:
        """Whether `reject` holds."""
        query = "SELECT 1 FROM rejections WHERE face = ? AND person = ?"
        return bool(self._db.value(query, face, person))

    def separate(self, face: int, group: int) -> None:
        """This face is not the person of this group, whoever that is."""
        self._db.query("INSERT OR IGNORE INTO separations VALUES (?, ?)", face, group)

    def is_separated(self, face: int) -> bool:
        """Whether the user took this face out of any group."""
        return bool(self._db.value("SELECT 1 FROM separations WHERE face = ?", face))

    def barred(self) -> set[tuple[int, int]]:
        """The pairs of a group and a person that it must not be taken for."""
        return set(
            self._db.query(
                """WITH apart AS (
                    SELECT in_group AS own, from_group AS other, person AS enrolled
                    FROM separations JOIN faces ON face = id)
                SELECT in_group, rejections.person FROM rejections JOIN faces ON face = id
                UNION SELECT own, person FROM apart JOIN groups ON other = id
                UNION SELECT other, coalesce(enrolled, person) FROM apart JOIN groups ON own = id"""
            )
        )

    def separated(self) -> list[tuple[int, int]]:
        """The group of each face that was taken out of one, and that one."""
        return self._db.query(
            "SELECT in_group, from_group FROM separations JOIN faces ON face = id"
        )

    def forget(self, faces: Iterable[int]) -> None:
        """Keep scans from storing these faces again. Only a box and a salted hash stay of each."""
        for digest, box, time, path_digest, landmarks in self._db.query(
            "SELECT digest, box, time, path_digest, landmarks "
            "FROM faces JOIN media ON faces.media = media.id "
            f"LEFT JOIN locations USING (media) WHERE faces.id {IN_LIST}",
            as_list(faces),
        ):
            self._mark(digest, path_digest, box, time, landmarks)

    def is_forgotten(self, digest: bytes, path_digest: bytes, face: AnalysedFace) -> bool:
        """By its photo's content or, if only the file's tags were edited, by its path and place."""
        landmarks = as_text(face.face.points)
        found = bool(self._marks(self._key(digest), face))
        if not found and face.place.eyes_found:
            found = bool(self._marks(self._path_key(path_digest, landmarks), face))
        if found:
            time = face.moment.time if face.moment else None
            self._mark(digest, path_digest, json.dumps(face.place.box), time, landmarks)
        return found

    def recall(self, digest: bytes, face: AnalysedFace) -> bool:
        """Take back `forget` for one place in a photo, and say whether there was any."""
        key = self._key(digest)
        rows = [(key, text) for text in self._marks(key, face)]
        self._db.for_each("DELETE FROM forgotten WHERE key = ? AND box = ?", rows)
        return bool(rows)

    def _mark(
        self,
        digest: bytes | None,
        path_digest: bytes | None,
        box: str,
        time: float | None,
        landmarks: str | None,
    ) -> None:
        keys = [self._key(digest)] if digest else []
        keys += [self._path_key(path_digest, landmarks)] if path_digest else []
        rows = [(key, box, time or 0) for key in keys]
        self._db.for_each("INSERT OR IGNORE INTO forgotten VALUES (?, ?, ?)", rows)

    def _marks(self, key: bytes, face: AnalysedFace) -> list[str]:
        marks = self._db.query("SELECT box, time FROM forgotten WHERE key = ?", key)
        box = np.array(face.place.box, float)
        with self._db.parsing():
            return [
                text
                for text, time in marks
                if face.is_shown_at(time) and same_place(box, as_array(text))
            ]

    def _path_key(self, path_digest: bytes, landmarks: str | None) -> bytes:
        return self._key(path_digest + str(landmarks).encode())

    def _key(self, value: bytes) -> bytes:
        return salted(self._db, value)


def salted(database: Database, value: bytes) -> bytes:
    """Stands for a value without telling it, and is another in each gallery."""
    token = str(database.value("SELECT token FROM gallery"))
    return hashlib.sha256(token.encode() + value).digest()[:16]

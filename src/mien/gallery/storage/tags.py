"""The rows of tags: the names that regions in photos and sidecars have given to faces.

A tag is in force while it alone enrols its face. Once the user has had their say about the face,
the row stays only so that the same tag is not learnt again.
"""

from collections.abc import Iterable
from typing import NamedTuple

from mien.gallery.storage.database import Database
from mien.gallery.storage.faces import IN_LIST, as_list
from mien.gallery.storage.media import path_digest
from mien.gallery.storage.people import name_digest


class StoredTag(NamedTuple):
    name_digest: bytes
    path_digest: bytes
    """Of the file that last had the tag. Its copies may have none."""
    in_force: bool


class Tags:
    def __init__(self, database: Database) -> None:
        self._db = database

    def get(self, face: int) -> StoredTag | None:
        """The last tag that was seen on a face."""
        query = "SELECT name_digest, path_digest, in_force FROM tags WHERE face = ?"
        return next((StoredTag(*row) for row in self._db.query(query, face)), None)

    def note(self, face: int, name: str, path: str, in_force: bool) -> None:
        """Note that the file at `path` gives the face this name."""
        row = face, name_digest(self._db, name), path_digest(path), in_force
        self._db.query("REPLACE INTO tags VALUES (?, ?, ?, ?)", *row)

    def delete(self, faces: Iterable[int]) -> None:
        """Make whatever tags these faces have count as new."""
        self._db.query(f"DELETE FROM tags WHERE face {IN_LIST}", as_list(faces))

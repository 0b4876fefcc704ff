"""The rows of media, which are contents, and of their locations, which are scanned paths.

A location keeps its path only if the file shows a usable face. Of any other only a hash is kept.
"""

import hashlib
import os
from collections.abc import Iterable, Mapping

from mien.gallery.records import Kind
from mien.gallery.storage.database import Database

_SHOWS_A_FACE = """EXISTS (
    SELECT 1 FROM faces WHERE faces.media = {} AND scanned AND quality_issue IS NULL)"""
_HOMELESS = "scanned AND NOT EXISTS (SELECT 1 FROM locations WHERE locations.media = faces.media)"


class Media:
    def __init__(self, database: Database) -> None:
        self._db = database

    def find(self, digest: bytes) -> int | None:
        """The medium with this SHA-256."""
        media: int | None = self._db.value("SELECT id FROM media WHERE digest = ?", digest)
        return media

    def add(self, digest: bytes, kind: Kind = "photo") -> int:
        """The medium with this SHA-256, new or not."""
        insert = "INSERT INTO media (digest, kind) VALUES (?, ?) RETURNING id"
        return self.find(digest) or int(self._db.value(insert, digest, kind))

    def set_dates(self, dates: Mapping[int, str | None]) -> None:
        """When each of these media was taken, in ISO 8601."""
        self._db.for_each("UPDATE media SET taken_at = ?2 WHERE id = ?1", dates.items())

    def metadata_stamps(self) -> dict[bytes, tuple[int, Kind, str | None]]:
        """The medium, its kind and `set_metadata_stamps` of each file that shows a usable face."""
        rows = self._db.query(
            "SELECT path_digest, media, kind, metadata_stamp "
            "FROM locations JOIN media ON media = id WHERE path NOT NULL"
        )
        return {row[0]: row[1:] for row in rows}

    def set_metadata_stamps(self, stamps: Mapping[str, str]) -> None:
        """By path, what a file and its sidecars looked like when their metadata was read."""
        rows = ((stamp, path_digest(path)) for path, stamp in stamps.items())
        self._db.for_each("UPDATE locations SET metadata_stamp = ? WHERE path_digest = ?", rows)

    def outdate_metadata(self) -> None:
        """Make the next scan read every file's tags again."""
        self._db.query("UPDATE locations SET metadata_stamp = NULL WHERE metadata_stamp NOT NULL")

    def find_scanned(self, digest: bytes, cropped: bool) -> int | None:
        """Like `find`, if all its faces are stored as such a scan would find them."""
        query = "SELECT id FROM media WHERE digest = ? AND scanned_cropped = ?"
        media: int | None = self._db.value(query, digest, cropped)
        return media

    def set_scanned(self, media: int, cropped: bool | None) -> None:
        """Note that all its faces are stored or, with None, that they are not."""
        self._db.query("UPDATE media SET scanned_cropped = ? WHERE id = ?", cropped, media)

    def outdate(self) -> None:
        """Make the next scan read every file again."""
        self._db.query("UPDATE media SET scanned_cropped = NULL")
        self._db.query("UPDATE locations SET stamp = ''")

    def stamps(self) -> dict[bytes, str]:
        """What each scanned file looked like from outside, by `path_digest`."""
        return dict(self._db.query("SELECT path_digest, stamp FROM locations"))

    def photos(self) -> dict[bytes, int | None]:
        """The medium of each scanned photo or video, by `path_digest`; None if it has no face."""
        return dict(self._db.query("SELECT path_digest, media FROM locations WHERE is_photo"))

    def paths(self) -> list[str]:
        """Those that are kept."""
        paths = self._db.column("SELECT path FROM locations WHERE path NOT NULL")
        with self._db.parsing():
            return list(map(os.fsdecode, paths))

    def at(self, path: str) -> int | None:
        """What the file held when it was last scanned."""
        query = "SELECT media FROM locations WHERE path_digest = ?"
        media: int | None = self._db.value(query, path_digest(path))
        return media

    def locations_of(self, media: int) -> int:
        """The number of scanned files with this content."""
        return int(self._db.value("SELECT count(*) FROM locations WHERE media = ?", media))

    def locate(self, path: str, stamp: str, is_photo: bool, media: int | None) -> None:
        """Note what a file holds now."""
        self._db.query(
            "REPLACE INTO locations (path_digest, stamp, is_photo, media, path) "
            f"VALUES (?, ?, ?, ?4, iif({_SHOWS_A_FACE.format('?4')}, ?5, NULL))",
            *(path_digest(path), stamp, is_photo, media, os.fsencode(path)),
        )

    def unlocate(self, paths: Iterable[str]) -> None:
        """Note that these files are gone."""
        rows = ([path_digest(path)] for path in paths)
        self._db.for_each("DELETE FROM locations WHERE path_digest = ?", rows)

    def tidy(self) -> None:
        """Drop the pictures of faces that no file shows, and the paths and media of no face."""
        unused = "SELECT id FROM faces WHERE NOT scanned AND person IS NULL"
        for statement in (
            "UPDATE media SET scanned_cropped = NULL "
            f"WHERE id IN (SELECT media FROM faces WHERE {_HOMELESS})",
            f"UPDATE faces SET scanned = 0, guess = NULL WHERE {_HOMELESS}",
            f"DELETE FROM crops WHERE face IN ({unused})",
            f"DELETE FROM embeddings WHERE face IN ({unused})",
            f"DELETE FROM faces WHERE id IN ({unused} AND in_group IS NULL)",
            "DELETE FROM media WHERE id NOT IN (SELECT media FROM faces)",
            "UPDATE locations SET path = NULL "
            f"WHERE path NOT NULL AND NOT {_SHOWS_A_FACE.format('locations.media')}",
        ):
            self._db.query(statement)


def path_digest(path: str) -> bytes:
    """Stands for a path without telling it."""
    return hashlib.sha256(os.fsencode(path)).digest()

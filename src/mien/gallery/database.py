"""A gallery's SQLite file: opening it, its format, transactions, and what its errors mean.

The rollback journal is used, not WAL, so that nothing lingers beside the file after a commit.
"""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mien.errors import GalleryError

_APPLICATION_ID = int.from_bytes(b"MIEN")
_WAIT_SECONDS = 300
_FORMAT_1 = (
    f"PRAGMA application_id = {_APPLICATION_ID}",
    "CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT NOT NULL, key TEXT NOT NULL UNIQUE)",
    """CREATE TABLE faces (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
        photo_digest BLOB NOT NULL,
        photo_box TEXT NOT NULL,
        vector BLOB,
        crop_box TEXT,
        crop BLOB NOT NULL,
        UNIQUE (person, photo_digest))""",
    "CREATE INDEX faces_by_photo ON faces (photo_digest)",
    """CREATE TABLE method (
        id INTEGER PRIMARY KEY CHECK (id = 1),
        name TEXT NOT NULL, definition TEXT, recipe TEXT NOT NULL, space TEXT NOT NULL)""",
    """CREATE TABLE calibration (
        id INTEGER PRIMARY KEY CHECK (id = 1),
        shift REAL NOT NULL, false_alarms REAL NOT NULL, trials INTEGER NOT NULL)""",
    # What `mien group` has scanned. A photo with no face keeps only the hash of its path.
    """CREATE TABLE photos (
        id INTEGER PRIMARY KEY,
        path_digest BLOB NOT NULL UNIQUE, stamp TEXT NOT NULL, is_photo INTEGER NOT NULL,
        path BLOB, digest BLOB)""",
    "CREATE INDEX photos_by_content ON photos (digest)",
    """CREATE TABLE groups (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        state INTEGER NOT NULL, person INTEGER REFERENCES people ON DELETE SET NULL)""",
    "CREATE INDEX groups_by_person ON groups (person)",
    """CREATE TABLE found (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
        place TEXT NOT NULL, flaw TEXT,
        in_group INTEGER REFERENCES groups ON DELETE CASCADE)""",
    "CREATE INDEX found_by_photo ON found (photo)",
    "CREATE INDEX found_by_group ON found (in_group)",
    """CREATE TABLE found_crops (
        id INTEGER PRIMARY KEY REFERENCES found ON DELETE CASCADE,
        vector BLOB, crop_box TEXT, crop BLOB NOT NULL)""",
    """CREATE TABLE rejections (
        person INTEGER REFERENCES people ON DELETE CASCADE,
        face INTEGER REFERENCES found ON DELETE CASCADE,
        PRIMARY KEY (face, person))""",
    "CREATE TABLE fit (id INTEGER PRIMARY KEY CHECK (id = 1), arrays BLOB NOT NULL)",
)
# The people whose faces changed after the fit was made.
_FORMAT_2 = (
    "CREATE TABLE unlearnt (person INTEGER PRIMARY KEY REFERENCES people ON DELETE CASCADE)",
)
# A null quality marks a face that an older mien described.
_FORMAT_3 = (
    "ALTER TABLE faces ADD COLUMN quality REAL",
    "ALTER TABLE found_crops ADD COLUMN quality REAL",
    "DELETE FROM fit",
)
# Each format is the one before and these statements. A file is upgraded when it is opened.
_FORMATS = (_FORMAT_1, _FORMAT_2, _FORMAT_3)
FORMAT_VERSION = len(_FORMATS)

_FOREIGN = "is not a mien gallery. Check the path, or give a new file name"
_ADVICE = {
    sqlite3.SQLITE_NOTADB: _FOREIGN,
    sqlite3.SQLITE_FULL: "was left as it was, because the disk is full. Free some space",
    sqlite3.SQLITE_IOERR: "was left as it was, because the disk failed or is full. Check the disk",
    sqlite3.SQLITE_TOOBIG: "was left as it was: its fit would pass 1 GB. Use the neural method",
    sqlite3.SQLITE_BUSY: "is locked by another program. Try again when that has finished",
    sqlite3.SQLITE_READONLY: "is read-only. Check the permissions of it and its folder",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check the permissions of it and its folder",
}
_DAMAGED = "is damaged. Restore a backup, or enrol the photos into a new gallery"


class Database:
    """Any thread may use it. With no path it lives in memory."""

    def __init__(self, path: Path | None, create: bool) -> None:
        self.label = str(path or "The gallery")
        self._lock = threading.RLock()
        if path:
            _ensure_file(path, create)
        with self._explained():
            self._connection = sqlite3.connect(
                f"{path.resolve().as_uri()}?mode=rw" if path else ":memory:",
                timeout=_WAIT_SECONDS,
                isolation_level=None,
                check_same_thread=False,
                uri=True,
            )
        try:
            self._prepare(path)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def transaction(self, writing: bool = False) -> Iterator[sqlite3.Connection]:
        """All or nothing, on one state of the file. An inner one is part of the outer."""
        with self._lock, self._explained():
            if self._connection.in_transaction:
                yield self._connection
                return
            self._connection.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            with self._connection:
                if writing:
                    self._upgrade()
                yield self._connection

    def format_version(self) -> int:
        with self.transaction():
            return self._pragma("user_version")

    def revision(self) -> tuple[int, int]:
        """Changes whenever this or another program changes the gallery."""
        with self._lock, self._explained():
            return self._pragma("data_version"), self._connection.total_changes

    def compact(self) -> None:
        """Rewrite the file. Deleted rows are zeroed, but page splits can leave old copies."""
        with self._lock, self._explained():
            self._connection.execute("VACUUM")

    def _prepare(self, path: Path | None) -> None:
        with self._explained():
            self._connection.execute("PRAGMA foreign_keys = ON")
            self._connection.execute("PRAGMA secure_delete = ON")
        with self.transaction():
            blank = self._pragma("page_count") == 0
            # SQLite takes a file of one byte for an empty one.
            blank = blank and not (path and path.stat().st_size)
        if blank:
            with self.transaction(writing=True):
                pass  # Upgrades it from nothing.
        with self.transaction():
            if self._pragma("application_id") != _APPLICATION_ID or self.format_version() < 1:
                raise GalleryError(f"{self.label} {_FOREIGN}.")
            if (version := self.format_version()) > FORMAT_VERSION:
                raise GalleryError(
                    f"{self.label} was written by a newer mien (format {version}; this one reads "
                    f"up to {FORMAT_VERSION}). Upgrade mien."
                )
        if version < FORMAT_VERSION:
            if path and not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)):
                copy = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
                self._connection.backup(copy)
                self._connection.close()
                self._connection = copy
            with self.transaction(writing=True):
                pass

    def _upgrade(self) -> None:
        for version in range(self.format_version(), FORMAT_VERSION):
            for statement in (*_FORMATS[version], f"PRAGMA user_version = {version + 1}"):
                self._connection.execute(statement)

    def _pragma(self, name: str) -> int:
        return int(self._connection.execute(f"PRAGMA {name}").fetchone()[0])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError as error:
            raise GalleryError(f"{self.label}: {error}") from error
        except (sqlite3.Error, UnicodeDecodeError) as error:  # The latter from a garbled schema.
            advice = _ADVICE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, _DAMAGED)
            raise GalleryError(f"{self.label} {advice}. ({error})") from error


def _ensure_file(path: Path, create: bool) -> None:
    try:
        if path.is_dir():
            raise GalleryError(f"{path} is a folder. A gallery is a file, such as people.mien.")
        if not create and not path.exists():
            raise GalleryError(f"There is no gallery at {path}. Make one with `mien enroll`.")
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        elif path.stat().st_size == 0:
            path.chmod(0o600)
    except OSError as error:
        raise GalleryError(f"{path} cannot be created: {error.strerror}.") from error

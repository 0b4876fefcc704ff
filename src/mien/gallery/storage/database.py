"""A gallery's SQLite file: opening it, transactions, waiting for locks, and what its errors mean.

The rollback journal is used, not WAL, so that nothing lingers beside the file after a commit.
"""

import logging
import os
import sqlite3
import stat
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

from mien._core.files import restrict_to_owner
from mien.errors import GalleryError
from mien.gallery.storage import schema
from mien.gallery.storage.migration import migrate

log = logging.getLogger("mien")

# SQLite waits in short turns, because Ctrl-C cannot interrupt it.
_TURN_SECONDS, _NOTICE_SECONDS, _WAIT_SECONDS = 0.1, 2, 300
_MANY_PAGES = 10_000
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
    """Any thread may use it, and readers of a file do not wait for each other.

    With no path it lives in memory, as does the upgraded copy of an old file that is read-only.
    """

    def __init__(self, path: Path | None, create: bool) -> None:
        self.label = str(path or "The gallery")
        self._uri, self._closed, self._is_copy = ":memory:", False, False
        self._idle: dict[int, list[sqlite3.Connection]] = {}
        self._held = threading.local()
        self._turn: AbstractContextManager[object] = threading.RLock()
        if path:
            _ensure_file(path, create)
            self._uri, self._turn = sqlite_uri(path.resolve()), nullcontext()
        try:
            self._prepare(path)
            self.takes_upkeep = not path or self._is_copy or _is_writable(path)
            """False for a read-only file of the present format."""
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Let go of the file. A transaction that another thread has begun still ends well."""
        with self._turn:
            self._closed = True
            for connection in self._idle.pop(self._owner(), []):
                connection.close()

    @contextmanager
    def transaction(self, writing: bool = False) -> Iterator[sqlite3.Connection]:
        """All or nothing, on one state of the file. An inner one is part of the outer."""
        with self._connection() as connection:
            if connection.in_transaction:
                yield connection
                return
            if writing and self._is_copy:
                raise GalleryError(f"{self.label} {_ADVICE[sqlite3.SQLITE_READONLY]}.")
            try:
                self._patiently(connection, "BEGIN IMMEDIATE" if writing else "BEGIN")
                self._patiently(connection, "PRAGMA schema_version")  # Takes the reader's lock.
                yield connection
                self._patiently(connection, "COMMIT")
            finally:
                connection.rollback()

    @contextmanager
    def upkeep(self) -> Iterator[None]:
        """A transaction for what mien can work out again, which a read-only file does in memory."""
        with self._turn:
            is_copy, self._is_copy = self._is_copy, False
            try:
                with self.transaction(writing=True):
                    yield
            finally:
                self._is_copy = is_copy

    def query(self, statement: str, *values: object) -> list[Any]:
        """The rows of one statement."""
        with self.transaction() as connection:
            return connection.execute(statement, values).fetchall()

    def column(self, statement: str, *values: object) -> list[Any]:
        """The first value of each row."""
        return [row[0] for row in self.query(statement, *values)]

    def value(self, statement: str, *values: object) -> Any:
        """The first value of the first row, or None."""
        return next(iter(self.column(statement, *values)), None)

    def for_each(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        """Run a change once for each row of values."""
        with self.transaction() as connection:
            connection.executemany(statement, rows)

    def compact(self) -> None:
        """Rewrite the file. Deleted rows are zeroed, but page splits can leave old copies."""
        with self._connection() as connection:
            self._patiently(connection, "VACUUM")

    @contextmanager
    def parsing(self) -> Iterator[None]:
        """Damage that SQLite cannot see shows as a value of the wrong kind."""
        try:
            yield
        except (ValueError, TypeError, AttributeError) as error:
            raise GalleryError(f"{self.label} is damaged. Restore a backup.") from error

    def _prepare(self, path: Path | None) -> None:
        if self._version(path) == schema.FORMAT_VERSION:
            return
        if path and not _is_writable(path):
            with self._connection() as connection:
                self._uri = ":memory:"
                connection.backup(copy := self._connect())
            connection.close()
            self._idle, self._turn, self._is_copy = {0: [copy]}, threading.RLock(), True
        # The version is read first, as beginning to write gives an empty file its first page.
        is_blank = self._version(path) == 0
        with self.upkeep(), self.transaction() as connection, self.parsing():
            # Another program may have done this while this one waited for the lock.
            if (version := self.value("PRAGMA user_version")) == schema.FORMAT_VERSION:
                return
            if is_blank and not version:
                schema.create(connection)
                return
            if not self._is_copy and self.value("PRAGMA page_count") > _MANY_PAGES:
                log.info("Upgrading %s to gallery format %d.", self.label, schema.FORMAT_VERSION)
            migrate(connection)
        with suppress(GalleryError):  # Without room for it, the file only stays larger.
            self.compact()

    def _version(self, path: Path | None) -> int:
        """The file's format, or 0 if it is empty."""
        with self.transaction():
            pages, application, version = (
                int(self.value(f"PRAGMA {name}"))
                for name in ("page_count", "application_id", "user_version")
            )
            # SQLite takes a file of one byte for an empty one.
            if not pages and not (path and path.stat().st_size):
                return 0
        if application != schema.APPLICATION_ID or version < 1:
            raise GalleryError(f"{self.label} {_FOREIGN}.")
        if version > schema.FORMAT_VERSION:
            raise GalleryError(
                f"{self.label} was written by a newer mien (format {version}; this one reads "
                f"up to {schema.FORMAT_VERSION}). Upgrade mien."
            )
        return version

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """The one that this thread holds, or else an idle one."""
        if held := getattr(self._held, "connection", None):
            with self._explained():
                yield held
            return
        with self._turn, self._explained():
            if self._closed:
                raise GalleryError(f"{self.label} is closed.")
            idle = self._idle.setdefault(self._owner(), [])
            try:
                connection = idle.pop()
            except IndexError:
                connection = self._connect()
            self._held.connection = connection
            try:
                yield connection
            finally:
                self._held.connection = None
                if self._closed:
                    connection.close()
                else:
                    idle.append(connection)

    def _owner(self) -> int:
        """A forked process must not use its parent's connections to a file."""
        return 0 if self._uri == ":memory:" else os.getpid()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._uri,
            timeout=_TURN_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        for setting in ("foreign_keys", "secure_delete"):
            self._patiently(connection, f"PRAGMA {setting} = ON")
        return connection

    def _patiently(self, connection: sqlite3.Connection, statement: str) -> None:
        began, told = time.monotonic(), False
        while True:
            try:
                connection.execute(statement).fetchall()
                return
            except sqlite3.OperationalError as error:
                waited = time.monotonic() - began
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or waited > _WAIT_SECONDS:
                    raise
                if waited > _NOTICE_SECONDS and not told:
                    log.warning("Waiting for %s, which another program has locked.", self.label)
                    told = True

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError as error:
            raise GalleryError(f"{self.label}: {error}") from error
        except (sqlite3.Error, UnicodeDecodeError) as error:  # The latter from a garbled schema.
            advice = _ADVICE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, _DAMAGED)
            raise GalleryError(f"{self.label} {advice}. ({error})") from error


def _is_writable(path: Path) -> bool:
    """The mode counts for the superuser too, since someone has marked the file as read-only."""
    allowed = os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK)
    return allowed and bool(path.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH))


def sqlite_uri(path: PurePath) -> str:
    """SQLite takes no host in a URI, so the server of a Windows share goes into the path."""
    rooted = path.as_posix() if path.as_posix().startswith("/") else f"/{path.as_posix()}"
    return f"file://{quote(os.fsencode(rooted), safe='/:')}?mode=rw"


def _ensure_file(path: Path, create: bool) -> None:
    try:
        if path.is_dir():
            raise GalleryError(f"{path} is a folder. A gallery is a file, such as people.mien.")
        if not create and not path.exists():
            raise GalleryError(f"There is no gallery at {path}. Make one with `mien enroll`.")
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        if path.stat().st_size == 0:
            restrict_to_owner(path)
    except OSError as error:
        raise GalleryError(f"{path} cannot be created: {error.strerror}.") from error

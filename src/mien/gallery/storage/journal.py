"""Noting which rows a change touches, and putting them back. Nothing of it is written to disk."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from mien.gallery.storage.database import Database

type Row = dict[str, Any]
type Versions = tuple[Row | None, Row | None]
"""A row before and after. None stands for no row."""

# The keys and the other columns that hold decisions. Sizes, guesses and the fit follow from those.
# A face's quality is written with its embedding, and so stands for that.
# A table comes after the ones that it refers to.
_TABLES = {
    "people": (("id",), ("name", "key")),
    "groups": (("id",), ("state", "person")),
    "faces": (("id",), ("in_group", "person", "by_group", "scanned", "quality")),
    "rejections": (("face", "person"), ()),
    "separations": (("face", "from_group"), ()),
    "tags": (("face",), ("name_digest", "path_digest", "in_force")),
    "former_names": (("name_digest",), ("person",)),
}


class Journal:
    """The rows that were written, by table and key."""

    def __init__(self) -> None:
        self._rows: dict[str, dict[tuple[Any, ...], Versions]] = {table: {} for table in _TABLES}

    def values(self, table: str, *columns: str) -> set[int]:
        """The ids that these columns of the written rows held, before or after."""
        rows = [row for versions in self._rows[table].values() for row in versions if row]
        return {row[column] for row in rows for column in columns} - {None}

    def groups(self) -> set[int]:
        """The groups that were written, or whose faces were."""
        return self.values("groups", "id") | self.values("faces", "in_group")

    def people(self) -> set[int]:
        """The people who have or had a face or a group that was written."""
        return self.values("groups", "person") | self.values("faces", "person")

    def deleted(self, table: str) -> bool:
        """Whether a row of this table is gone."""
        return any(before and not after for before, after in self._rows[table].values())

    def enrolled(self) -> list[int]:
        """The written faces that are now enrolled."""
        return [face["id"] for _, face in self._rows["faces"].values() if face and face["person"]]

    def changes(self) -> dict[tuple[str, tuple[Any, ...]], Versions]:
        """The rows that differ from what they were."""
        return {
            (table, key): (before, after)
            for table, rows in self._rows.items()
            for key, (before, after) in rows.items()
            if before != after
        }

    def _note(self, table: str, is_new: int, *values: Any) -> None:
        rows, row = self._rows[table], dict(zip(_columns(table), values, strict=True))
        key = values[: len(_TABLES[table][0])]
        before = rows[key][0] if key in rows else None if is_new else row
        rows[key] = before, row if is_new else None


_recording: ContextVar[tuple[Database, Journal] | None] = ContextVar("recording", default=None)


@contextmanager
def recording(database: Database) -> Iterator[Journal]:
    """A transaction and its journal. An inner one shares the journal of the outer."""
    if (outer := _recording.get()) and outer[0] is database:
        yield outer[1]
        return
    journal, triggers = Journal(), dict(_triggers())
    # A rollback drops the triggers too.
    with database.transaction(writing=True) as connection:
        connection.create_function("note", -1, journal._note)
        connection.execute("PRAGMA recursive_triggers = ON")  # Or REPLACE would delete unseen.
        for name, definition in triggers.items():
            connection.execute(f"CREATE TEMP TRIGGER IF NOT EXISTS {name} {definition}")
        token = _recording.set((database, journal))
        try:
            yield journal
        finally:
            _recording.reset(token)
            for name in triggers:
                connection.execute(f"DROP TRIGGER IF EXISTS temp.{name}")
            connection.execute("PRAGMA recursive_triggers = OFF")
            # Or the connection would keep the journal, with its names, alive.
            connection.create_function("note", -1, None)


def revert(database: Database, journal: Journal) -> bool:
    """Put the rows back, and say whether that changed exactly what the journal says.

    If not, something else has changed them or come to depend on them: roll the transaction back.
    """
    changes = journal.changes()
    with recording(database) as reverting, database.transaction() as connection:
        try:
            for (table, _), (before, after) in changes.items():
                if before:
                    connection.execute(_update(table) if after else _insert(table), before)
            for (table, _), (before, after) in reversed(changes.items()):
                if after and not before:
                    connection.execute(f"DELETE FROM {table} WHERE {_is_row(table)}", after)
        except sqlite3.IntegrityError:
            return False
        return reverting.changes() == {key: versions[::-1] for key, versions in changes.items()}


def erasures(database: Database) -> int:
    """A number that changes when any program forgets someone."""
    return int(database.value("SELECT count(*) FROM forgotten"))


def _triggers() -> Iterator[tuple[str, str]]:
    for table in _TABLES:
        columns = _columns(table)
        old, new = (
            f"SELECT note('{table}', {is_new}, {row}.{f', {row}.'.join(columns)});"
            for is_new, row in enumerate(("old", "new"))
        )
        events = {"INSERT": new, f"UPDATE OF {', '.join(columns)}": old + new, "DELETE": old}
        for event, notes in events.items():
            yield (
                f"note_{table}_{event.split()[0]}",
                f"AFTER {event} ON main.{table} BEGIN {notes} END",
            )


def _columns(table: str) -> tuple[str, ...]:
    keys, others = _TABLES[table]
    return *keys, *others


def _is_row(table: str) -> str:
    return " AND ".join(f"{key} = :{key}" for key in _TABLES[table][0])


def _insert(table: str) -> str:
    columns = _columns(table)
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES (:{', :'.join(columns)})"


def _update(table: str) -> str:
    settings = (f"{column} = :{column}" for column in _TABLES[table][1])
    return f"UPDATE {table} SET {', '.join(settings)} WHERE {_is_row(table)}"

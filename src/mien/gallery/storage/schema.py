"""The tables of the present gallery format. docs/formats.md describes them."""

import secrets
import sqlite3

APPLICATION_ID = int.from_bytes(b"MIEN")
FORMAT_VERSION = 3

# AUTOINCREMENT keeps an id from ever being given twice.
_TABLES = (
    """CREATE TABLE gallery (
        id INTEGER PRIMARY KEY CHECK (id = 1),
        token TEXT NOT NULL, migrated INTEGER NOT NULL DEFAULT 0,
        revision INTEGER NOT NULL DEFAULT 0,
        method TEXT, definition TEXT, embedder TEXT, matcher TEXT,
        is_fallback INTEGER NOT NULL DEFAULT 0, unsettled INTEGER NOT NULL DEFAULT 0)""",
    """CREATE TABLE calibration (
        id INTEGER PRIMARY KEY CHECK (id = 1),
        shift REAL NOT NULL, false_alarms REAL NOT NULL, trials INTEGER NOT NULL)""",
    "CREATE TABLE fit (id INTEGER PRIMARY KEY CHECK (id = 1), arrays BLOB NOT NULL)",
    """CREATE TABLE people (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL, key TEXT NOT NULL UNIQUE, stale INTEGER NOT NULL DEFAULT 0)""",
    """CREATE TABLE media (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        kind TEXT NOT NULL DEFAULT 'photo', digest BLOB UNIQUE, taken_at TEXT,
        scanned_cropped INTEGER)""",
    """CREATE TABLE locations (
        path_digest BLOB PRIMARY KEY, stamp TEXT NOT NULL, is_photo INTEGER NOT NULL,
        media INTEGER REFERENCES media ON DELETE SET NULL, path BLOB,
        metadata_stamp TEXT) WITHOUT ROWID""",
    """CREATE TABLE groups (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        state INTEGER NOT NULL, size INTEGER NOT NULL DEFAULT 0,
        person INTEGER REFERENCES people ON DELETE SET NULL,
        guess INTEGER REFERENCES people ON DELETE SET NULL)""",
    """CREATE TABLE faces (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        media INTEGER NOT NULL REFERENCES media, time REAL,
        box TEXT NOT NULL, landmarks TEXT, eyes_found INTEGER NOT NULL DEFAULT 1,
        confidence REAL, quality REAL, quality_issue TEXT,
        scanned INTEGER NOT NULL DEFAULT 0, in_group INTEGER REFERENCES groups,
        person INTEGER REFERENCES people ON DELETE SET NULL, by_group INTEGER NOT NULL DEFAULT 0,
        guess INTEGER REFERENCES people ON DELETE SET NULL)""",
    # These two are apart from `faces` so that a query over all faces reads little.
    """CREATE TABLE crops (
        face INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE,
        box TEXT, landmarks TEXT, jpeg BLOB NOT NULL)""",
    """CREATE TABLE embeddings (
        face INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE, vector BLOB NOT NULL)""",
    """CREATE TABLE rejections (
        face INTEGER REFERENCES faces ON DELETE CASCADE,
        person INTEGER REFERENCES people ON DELETE CASCADE,
        PRIMARY KEY (face, person)) WITHOUT ROWID""",
    """CREATE TABLE separations (
        face INTEGER REFERENCES faces ON DELETE CASCADE,
        from_group INTEGER REFERENCES groups ON DELETE CASCADE,
        PRIMARY KEY (face, from_group)) WITHOUT ROWID""",
    """CREATE TABLE forgotten (
        key BLOB, box TEXT, time REAL, PRIMARY KEY (key, box, time)) WITHOUT ROWID""",
    """CREATE TABLE tags (
        face INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE,
        name_digest BLOB NOT NULL, path_digest BLOB NOT NULL, in_force INTEGER NOT NULL)""",
    """CREATE TABLE former_names (
        name_digest BLOB PRIMARY KEY,
        person INTEGER REFERENCES people ON DELETE CASCADE) WITHOUT ROWID""",
)
_INDEXES = (
    "CREATE INDEX locations_by_media ON locations (media)",
    "CREATE INDEX groups_by_size ON groups (state, size DESC)",
    "CREATE INDEX groups_by_person ON groups (person) WHERE person NOT NULL",
    "CREATE INDEX groups_by_guess ON groups (guess) WHERE guess NOT NULL",
    "CREATE INDEX faces_by_media ON faces (media)",
    "CREATE INDEX faces_by_group ON faces (in_group, scanned)",
    "CREATE INDEX faces_by_person ON faces (person) WHERE person NOT NULL",
    "CREATE INDEX faces_by_guess ON faces (guess) WHERE guess NOT NULL",
    "CREATE INDEX rejections_by_person ON rejections (person)",
    "CREATE INDEX separations_by_group ON separations (from_group)",
)
_GROW = "UPDATE groups SET size = size + new.scanned WHERE id = new.in_group;"
_SHRINK = "UPDATE groups SET size = size - old.scanned WHERE id = old.in_group;"
_TRIGGERS = (
    f"CREATE TRIGGER face_added AFTER INSERT ON faces BEGIN {_GROW} END",
    f"CREATE TRIGGER face_deleted AFTER DELETE ON faces BEGIN {_SHRINK} END",
    f"""CREATE TRIGGER face_moved AFTER UPDATE OF in_group, scanned ON faces
        BEGIN {_SHRINK} {_GROW} END""",
    # Whoever was taken out of a named group is not that person, even when the group is gone.
    """CREATE TRIGGER group_deleted BEFORE DELETE ON groups WHEN old.person NOT NULL BEGIN
        INSERT OR IGNORE INTO rejections
        SELECT face, old.person FROM separations WHERE from_group = old.id; END""",
    # The revision tells every reader when the index that it holds in memory is out of date.
    *(
        f"""CREATE TRIGGER {table}_{event.lower()} AFTER {event} ON {table}
            BEGIN UPDATE gallery SET revision = revision + 1; END"""
        for table in ("people", "fit", "calibration")
        for event in ("INSERT", "UPDATE", "DELETE")
    ),
)


def create(connection: sqlite3.Connection) -> None:
    """Make the empty tables, within the caller's transaction."""
    for statement in (*_TABLES, *_INDEXES, *_TRIGGERS):
        connection.execute(statement)
    connection.execute("INSERT INTO gallery (id, token) VALUES (1, ?)", [secrets.token_hex(8)])
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

"""From gallery formats 1 and 2, which kept enrolled and scanned faces in separate tables.

Format 2 differs from 1 only by a list of people whose fit is stale. The fit is dropped here, and
learnt again when the gallery is next used. A face keeps its embedding, and has no quality yet.
"""

import json
import sqlite3

import numpy as np

from mien._core.geometry.boxes import same_place
from mien.gallery.storage import schema

# Each table comes before those that it refers to.
_OLD_TABLES = (
    *("rejections", "found_crops", "found", "groups", "photos", "faces"),
    *("people", "method", "calibration"),
)
_OLD_INDEXES = (
    *("faces_by_photo", "photos_by_content", "groups_by_person"),
    *("found_by_photo", "found_by_group"),
)
_COPIES = (
    "INSERT INTO people (id, name, key) SELECT id, name, key FROM old_people",
    "INSERT INTO calibration SELECT * FROM old_calibration",
    "INSERT INTO groups (id, state, person) SELECT id, state, person FROM old_groups",
    # A 33rd byte of a digest meant that the photo was scanned as cropped.
    """INSERT OR IGNORE INTO media (id, digest, scanned_cropped)
        SELECT id, substr(digest, 1, 32), stamp LIKE '% 1' FROM old_photos
        WHERE id IN (SELECT photo FROM old_found)""",
    """CREATE TEMP TABLE media_of AS SELECT old_photos.id AS photo, coalesce(
            (SELECT id FROM media WHERE digest = substr(old_photos.digest, 1, 32)),
            (SELECT id FROM media WHERE id = old_photos.id)) AS media
        FROM old_photos""",
    # A file that was passed over may be a video, so the next scan tries it again.
    """INSERT INTO locations (path_digest, stamp, is_photo, media, path)
        SELECT path_digest, iif(is_photo, stamp, ''), is_photo, media, path
        FROM old_photos JOIN media_of ON photo = id""",
    # Copies of a photo each had their own faces. The face that was corrected last stands for all.
    """CREATE TEMP TABLE face_of AS
        SELECT id AS old, media, first_value(id) OVER (
            PARTITION BY media, place ORDER BY in_group DESC, id) AS new
        FROM old_found JOIN media_of USING (photo)""",
    """INSERT INTO faces (id, media, box, landmarks, eyes_found, quality_issue, scanned, in_group)
        SELECT id, media, json_extract(place, '$[0]'), json_extract(place, '$[1]'),
            json_extract(place, '$[2]'), flaw, 1, in_group
        FROM old_found JOIN face_of ON old = id WHERE new = old ORDER BY id""",
    """INSERT INTO embeddings SELECT id, vector FROM old_found_crops JOIN faces USING (id)
        WHERE vector NOT NULL""",
    """INSERT INTO crops (face, box, jpeg)
        SELECT id, crop_box, crop FROM old_found_crops JOIN faces USING (id)""",
    """INSERT OR IGNORE INTO rejections
        SELECT new, person FROM old_rejections JOIN face_of ON old = face""",
    "DROP TABLE media_of",
    "DROP TABLE face_of",
)


def migrate(connection: sqlite3.Connection) -> None:
    """Bring an older file to the present format, within the caller's transaction."""
    run = connection.execute
    for statement in ("DROP TABLE IF EXISTS unlearnt", "DROP TABLE fit"):
        run(statement)
    for index in _OLD_INDEXES:
        run(f"DROP INDEX {index}")
    for table in _OLD_TABLES:
        run(f"ALTER TABLE {table} RENAME TO old_{table}")
    schema.create(connection)
    # The ids of faces and groups that were deleted long ago stay used up.
    for new, old in (("faces", "old_found"), ("groups", "old_groups")):
        run(
            "INSERT INTO sqlite_sequence SELECT ?, seq FROM sqlite_sequence WHERE name = ?",
            (new, old),
        )
    for statement in _COPIES:
        run(statement)
    for enrolled in run(
        "SELECT id, person, substr(photo_digest, 1, 32), photo_box FROM old_faces"
    ).fetchall():
        _add_enrolled(connection, *enrolled)
    run(
        "UPDATE gallery SET migrated = 1, unsettled = EXISTS (SELECT 1 FROM groups WHERE state = 0)"
    )
    for name, definition, both in run("SELECT name, definition, recipe FROM old_method").fetchall():
        embedder = both.rpartition("; ")[0]
        run(
            "UPDATE gallery SET method = ?, definition = ?, embedder = ?",
            (name, definition, embedder),
        )
    for table in _OLD_TABLES:
        run(f"DROP TABLE old_{table}")


def _add_enrolled(
    connection: sqlite3.Connection, old: int, person: int, digest: bytes, box_text: str
) -> None:
    """An enrolled face takes over the row of the scanned face in its place, if there is one."""
    run, box = connection.execute, np.array(json.loads(box_text), float)
    run("INSERT OR IGNORE INTO media (digest) VALUES (?)", [digest])
    (media,) = run("SELECT id FROM media WHERE digest = ?", [digest]).fetchone()
    others = run(
        "SELECT id, box FROM faces WHERE media = ? AND coalesce(person, ?2) = ?2", (media, person)
    )
    face = next((id for id, text in others if same_place(box, np.array(json.loads(text)))), None)
    if face is None:
        whole = json.dumps(box.clip(0).round().astype(int).tolist())
        face = run("INSERT INTO faces (media, box) VALUES (?, ?)", (media, whole)).lastrowid
    # Naming a group enrolled the very crop of the scan.
    run(
        """UPDATE faces SET person = ?1, quality_issue = NULL, by_group = person IS NULL
            AND ?1 IS (SELECT person FROM groups WHERE id = in_group)
            AND (SELECT jpeg FROM crops WHERE face = ?2)
                IS (SELECT crop FROM old_faces WHERE id = ?3)
        WHERE id = ?2""",
        (person, face, old),
    )
    for statement in (
        "REPLACE INTO crops (face, box, jpeg) SELECT ?, crop_box, crop FROM old_faces WHERE id = ?",
        "REPLACE INTO embeddings SELECT ?, vector FROM old_faces WHERE id = ? AND vector NOT NULL",
    ):
        run(statement, (face, old))

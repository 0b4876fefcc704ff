"""The queries behind every list. Names are stored when they are decided, so these only read."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence

from mien.gallery.records import FaceRecord, Group, GroupedFace, ScannedPhoto, Tagger
from mien.gallery.storage.database import Database
from mien.gallery.storage.faces import IN_LIST, as_list
from mien.gallery.storage.groups import State

NAMED_FACES = """faces LEFT JOIN groups ON in_group = groups.id
    LEFT JOIN people ON people.id = coalesce(faces.person, groups.person, faces.guess)"""
_GROUP = f"iif(state = {State.SETTLED:d} AND scanned, in_group, NULL)"
CONFIRMED = "coalesce(faces.person, groups.person) NOT NULL"
# Three indexed searches, where one for `people.id` would read every face.
OF_PERSON = """faces.id IN (
    SELECT id FROM faces WHERE person = ?1 UNION ALL SELECT id FROM faces WHERE guess = ?1
    UNION ALL SELECT faces.id FROM groups JOIN faces ON in_group = groups.id
        WHERE groups.person = ?1 AND faces.person IS NULL)"""


class Listing:
    """A `limit` of None means no limit."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def tagger(self) -> Tagger:
        """This gallery's mark in sidecars."""
        ((token, migrated),) = self._db.query("SELECT token, migrated FROM gallery")
        return Tagger(hashlib.sha256(str(token).encode()).hexdigest()[:16], bool(migrated))

    def groups(self, limit: int | None, offset: int) -> list[Group]:
        """Largest first."""
        rows = self._db.query(
            """SELECT groups.id, name, person NOT NULL,
                (SELECT json_group_array(id) FROM faces WHERE in_group = groups.id AND scanned = 1)
            FROM groups LEFT JOIN people ON people.id = coalesce(person, guess)
            WHERE state = ? AND size > 0 ORDER BY size DESC, groups.id LIMIT ? OFFSET ?""",
            *(State.SETTLED, -1 if limit is None else limit, offset),
        )
        return [Group(id, name, bool(sure), json.loads(faces)) for id, name, sure, faces in rows]

    def faces(self, person: int | None, limit: int | None, offset: int) -> list[FaceRecord]:
        """The usable faces of one person or of all, by id."""
        rows = self._db.query(
            f"""SELECT faces.id, name, box, quality, faces.person NOT NULL, {CONFIRMED}, {_GROUP},
                (SELECT min(path) FROM locations WHERE locations.media = faces.media)
            FROM {NAMED_FACES} WHERE {OF_PERSON if person else "?1 IS NULL"}
                AND (faces.person NOT NULL OR scanned AND in_group NOT NULL)
            ORDER BY faces.id LIMIT ?2 OFFSET ?3""",
            *(person, -1 if limit is None else limit, offset),
        )
        with self._db.parsing():
            return [
                FaceRecord(
                    *(id, name, bool(enrolled), bool(sure), group, path and os.fsdecode(path)),
                    *(tuple(json.loads(box)), quality),
                )
                for id, name, box, quality, enrolled, sure, group, path in rows
            ]

    def photos(
        self, people: Sequence[int], limit: int | None = None, offset: int = 0
    ) -> list[ScannedPhoto]:
        """The files that show all these people, in the order of their paths."""
        theirs = f"SELECT media FROM faces WHERE scanned AND {OF_PERSON}"
        with self._db.transaction():
            shown = [set(self._db.column(theirs, person)) for person in people]
            paths = self._db.query(
                f"SELECT path, media FROM locations WHERE path NOT NULL AND "
                f"{f'media {IN_LIST}' if shown else '? IS NULL'} ORDER BY path LIMIT ? OFFSET ?",
                as_list(set.intersection(*shown)) if shown else None,
                *(-1 if limit is None else limit, offset),
            )
            with self._db.parsing():
                return self.reports([(os.fsdecode(path), media) for path, media in paths])

    def reports(self, files: Sequence[tuple[str, int | None]]) -> list[ScannedPhoto]:
        """A report for each pair of a label and a medium. None stands for one with no face."""
        media = [medium for _, medium in files if medium]
        with self._db.transaction():
            tagger, faces = self.tagger(), self.scanned_faces(media)
            query = f"SELECT id, taken_at FROM media WHERE id {IN_LIST} AND taken_at NOT NULL"
            dates = dict(self._db.query(query, as_list(media)))
        return [
            ScannedPhoto(label, faces.get(id or 0, ()), taken_at=dates.get(id), tagger=tagger)
            for label, id in files
        ]

    def scanned_faces(self, media: Iterable[int]) -> dict[int, tuple[GroupedFace, ...]]:
        """The faces of each of these media, by time and then from left to right."""
        tagger, found = self.tagger(), defaultdict(list)
        rows = self._db.query(
            f"""SELECT media, '[' || box || ',' || landmarks || ']', eyes_found, faces.id, {_GROUP},
                name, {CONFIRMED}, quality_issue, time
            FROM {NAMED_FACES} WHERE media {IN_LIST} AND +scanned""",
            as_list(media),
        )
        with self._db.parsing():
            for medium, place, eyes_found, id, group, name, sure, issue, time in rows:
                (x1, y1, x2, y2), (left, right, *_) = json.loads(place)
                found[medium].append(
                    GroupedFace(
                        *((x1, y1, x2, y2), (tuple(left), tuple(right))),
                        *(id, group, name, bool(sure), issue),
                        eyes_found=bool(eyes_found),
                        time=time,
                        tagger=tagger,
                    )
                )
            return {
                id: tuple(sorted(faces, key=lambda face: (face.time or 0, face.box)))
                for id, faces in found.items()
            }

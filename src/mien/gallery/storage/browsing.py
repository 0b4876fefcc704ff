"""The queries behind the web page's screens. A long list comes in pages, each after a cursor."""

import json
import os
from dataclasses import dataclass
from typing import Literal, NamedTuple

from mien.errors import NotFoundError, UsageError
from mien.gallery.names import name_key
from mien.gallery.storage.database import Database
from mien.gallery.storage.listing import CONFIRMED, NAMED_FACES, OF_PERSON
from mien.types import Box

Queue = Literal["unnamed", "lone", "guessed"]

_PREVIEW_FACES = 12
_DATE = "coalesce(taken_at, '')"
_OPEN = "scanned AND faces.person IS NULL"
# `open` counts the faces of an unnamed group that are not enrolled on their own.
_OPEN_GROUPS = """(SELECT id, guess, size - coalesce(enrolled, 0) AS open FROM groups LEFT JOIN (
        SELECT in_group, count(*) AS enrolled FROM faces WHERE person NOT NULL AND +scanned
        GROUP BY +in_group) ON in_group = id
    WHERE person IS NULL)"""
_QUEUES: dict[Queue, str] = {
    "unnamed": "guess IS NULL AND open > 1",
    "lone": "guess IS NULL AND open = 1",
    "guessed": "guess NOT NULL AND open > 0",
}
_FOUND_MEDIA = """(SELECT media FROM locations WHERE instr(lower(CAST(path AS TEXT)), lower(?1))
    UNION SELECT id FROM media WHERE instr(taken_at, ?1) = 1)"""


@dataclass(frozen=True)
class Page[Item]:
    """A part of a list. Unlike an offset, its cursor stays right when items are corrected away."""

    items: list[Item]
    next: str | None
    """What to pass as `after` for the following part, if there is one."""


@dataclass(frozen=True)
class ShownFace:
    """A stored face, with what is known of its photo."""

    id: int
    photo: int
    name: str | None
    confirmed: bool
    """Whether the user gave the name. Otherwise it comes from recognition."""
    box: Box
    reason: str | None
    """Why it is too poor to name."""
    taken_at: str | None
    time: float | None
    """The seconds from the start of its video."""


@dataclass(frozen=True)
class Profile:
    """A person, and all the faces that have their name."""

    id: int
    name: str
    cover: int
    """Their best face."""
    faces: int
    guessed: int
    """How many of the faces have the name from recognition."""


@dataclass(frozen=True)
class ShownGroup:
    """A group, with its first faces."""

    id: int
    size: int
    name: str | None
    """Given or guessed."""
    cover: int | None
    """The best face of the person of that name."""
    faces: Page[ShownFace]


@dataclass(frozen=True)
class Counts:
    """The people, and what waits for review: groups, lone faces and guesses."""

    people: int
    unnamed: int
    lone: int
    guessed: int


class Origin(NamedTuple):
    """Where a face was scanned."""

    digest: bytes | None
    time: float | None
    paths: list[str]


class Browsing:
    def __init__(self, database: Database) -> None:
        self._db = database

    def counts(self) -> Counts:
        """Of the whole gallery."""
        totals = ", ".join(f"count(*) FILTER (WHERE {queue})" for queue in _QUEUES.values())
        (row,) = self._db.query(
            f"SELECT (SELECT count(*) FROM people), {totals} FROM {_OPEN_GROUPS}"
        )
        return Counts(*row)

    def profiles(self, person: int | None = None) -> list[Profile]:
        """Of one person or of all, those with most faces first."""
        rows = self._db.query(
            f"""SELECT id, name, {_cover("people.id")},
                (SELECT count(*) FROM faces LEFT JOIN groups ON in_group = groups.id
                    WHERE faces.person = people.id AND NOT (scanned AND groups.person IS people.id))
                + (SELECT coalesce(sum(size), 0) FROM groups WHERE person = people.id),
                (SELECT count(*) FROM faces WHERE guess = people.id)
            FROM people WHERE ?1 IS NULL OR id = ?1 ORDER BY key""",
            person,
        )
        profiles = [
            Profile(id, name, cover, given + guessed, guessed)
            for id, name, cover, given, guessed in rows
        ]
        return sorted(profiles, key=lambda profile: -profile.faces)

    def faces_of(self, person: int, guessed: bool, limit: int, after: str) -> Page[ShownFace]:
        """All of a person's faces, or only the guessed ones."""
        theirs = "faces.guess = ?1" if guessed else OF_PERSON
        return self._by_date(f"{theirs} AND (scanned OR faces.person)", person, limit, after)

    def faces_in(self, group: int, limit: int, after: str) -> Page[ShownFace]:
        """Those of a group, but for any that have a name which the group has not."""
        own = "faces.person IS NULL OR faces.person = (SELECT person FROM groups WHERE id = ?1)"
        return self._by_date(f"in_group = ?1 AND scanned AND ({own})", group, limit, after)

    def lone_faces(self, search: str, limit: int, after: str) -> Page[ShownFace]:
        """Those that are like no other and nobody's."""
        lone = f"in_group IN (SELECT id FROM {_OPEN_GROUPS} WHERE {_QUEUES['lone']}) AND {_OPEN}"
        found = f"(?1 = '' OR +media IN {_FOUND_MEDIA})"
        return self._by_date(f"{lone} AND {found}", search, limit, after)

    def faces_beside(self, face: int) -> list[ShownFace]:
        """The faces of the same photo, or of the same moment of a video, from left to right."""
        moment = "media, coalesce(time, 0)"
        same = f"({moment}) = (SELECT {moment} FROM faces WHERE id = ?1)"
        faces = self._by_date(f"{same} AND (scanned OR faces.person)", face, -1, "").items
        return sorted(faces, key=lambda shown: shown.box)

    def groups(self, queue: Queue, search: str, limit: int, after: str) -> Page[ShownGroup]:
        """Largest first."""
        found = f"""(?1 = '' OR guess IN (SELECT id FROM people WHERE instr(key, ?2)) OR shown.id IN
            (SELECT in_group FROM faces WHERE {_OPEN} AND media IN {_FOUND_MEDIA}))"""
        shown = f"SELECT * FROM {_OPEN_GROUPS} AS shown WHERE {_QUEUES[queue]} AND {found}"
        return self._by_size(shown, (search, name_key(search)), limit, after)

    def groups_of(self, person: int, limit: int, after: str) -> Page[ShownGroup]:
        """Those that the user has named as this person, largest first."""
        shown = "SELECT id, person AS guess, size AS open FROM groups WHERE person = ? AND size"
        return self._by_size(shown, (person,), limit, after)

    def group(self, group: int) -> ShownGroup:
        """One that is unnamed."""
        shown = f"SELECT * FROM {_OPEN_GROUPS} WHERE id = ? AND open > 0"
        for found in self._by_size(shown, (group,), 1, "").items:
            return found
        raise NotFoundError(f"Group {group} has been named, merged or emptied.")

    def origin(self, face: int) -> Origin:
        """A face that was only enrolled has no paths."""
        query = (
            "SELECT media, digest, time FROM faces, media WHERE media = media.id AND faces.id = ?"
        )
        for media, digest, time in self._db.query(query, face):
            paths = self._db.column(
                "SELECT path FROM locations WHERE media = ? AND path NOT NULL ORDER BY path", media
            )
            return Origin(digest, time, list(map(os.fsdecode, paths)))
        raise NotFoundError(f"Face {face} is no longer in the gallery.")

    def _by_size(
        self, query: str, values: tuple[object, ...], limit: int, after: str
    ) -> Page[ShownGroup]:
        """`query` gives the columns of `_OPEN_GROUPS`."""
        size, last = _cursor(after)
        with self._db.transaction():
            rows = self._db.query(
                f"""SELECT id, open, (SELECT name FROM people WHERE id = chosen.guess),
                    {_cover("chosen.guess")}
                FROM (SELECT * FROM ({query}) WHERE ? IS NULL OR (-open, id) > (-?, ?)
                    ORDER BY open DESC, id LIMIT ?) AS chosen""",
                *(*values, last, size, last, limit + 1),
            )
            groups = [
                ShownGroup(id, size, name, cover, self.faces_in(id, _PREVIEW_FACES, ""))
                for id, size, name, cover in rows[:limit]
            ]
        return Page(groups, f"{groups[-1].size} {groups[-1].id}" if len(rows) > limit else None)

    def _by_date(self, condition: str, value: object, limit: int, after: str) -> Page[ShownFace]:
        """Newest first, and then those with no date. A negative `limit` is none."""
        rows = self._db.query(
            f"""WITH chosen AS (
                SELECT faces.id, taken_at FROM faces JOIN media ON media = media.id
                WHERE {condition} AND (?3 IS NULL OR ({_DATE}, faces.id) < (?2, ?3))
                ORDER BY {_DATE} DESC, faces.id DESC LIMIT ?4)
            SELECT faces.id, media, name, {CONFIRMED}, box, quality_issue, taken_at, time
            FROM {NAMED_FACES} JOIN chosen ON chosen.id = faces.id
            ORDER BY {_DATE} DESC, faces.id DESC""",
            *(value, *_cursor(after), limit + (limit > 0)),
        )
        with self._db.parsing():
            faces = [
                ShownFace(id, photo, name, bool(sure), tuple(json.loads(box)), *rest)
                for id, photo, name, sure, box, *rest in rows
            ]
        if not 0 < limit < len(faces):
            return Page(faces, None)
        return Page(faces[:limit], f"{faces[limit - 1].taken_at or ''} {faces[limit - 1].id}")


def _cover(person: str) -> str:
    return f"(SELECT id FROM faces WHERE person = {person} ORDER BY quality DESC, id LIMIT 1)"


def _cursor(after: str) -> tuple[str, int | None]:
    """The value by which the last item was sorted, and its id."""
    key, _, id = after.rpartition(" ")
    if after and not (id.isdecimal() and len(id) < 19):
        raise UsageError(f"{after!r} is not the `next` of a page.")
    return key, int(id) if after else None

"""The rows of groups. Every usable scanned face is in one, if only on its own."""

from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum

from mien.errors import NotFoundError
from mien.gallery.storage.database import Database
from mien.gallery.storage.faces import IN_LIST, as_list


class State(IntEnum):
    NEW = 0
    """A face that has not been compared with the others yet."""
    LOOSE = 1
    """A lone face that may yet join others."""
    SETTLED = 2
    """It can grow, but never merges with another unless the user says so."""


class Groups:
    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, state: State, faces: Iterable[int]) -> int:
        """A new group of these faces."""
        group = int(self._db.value("INSERT INTO groups (state) VALUES (?) RETURNING id", state))
        self._db.query(f"UPDATE faces SET in_group = ? WHERE id {IN_LIST}", group, as_list(faces))
        return group

    def names(self, group: int) -> tuple[int | None, int | None]:
        """The person that the user named, and the one that recognition guessed."""
        query = "SELECT person, guess FROM groups WHERE id = ? AND size"
        for person, guess in self._db.query(query, group if 0 < group < 2**63 else 0):
            return person, guess
        raise NotFoundError(f"{self._db.label} has no group {group}. See `mien groups list`.")

    def of_person(self, person: int, guessed: bool = False) -> list[int]:
        """Those that the user gave this name, or that recognition did."""
        column = "guess" if guessed else "person"
        return self._db.column(f"SELECT id FROM groups WHERE {column} = ?", person)

    def in_state(self, state: State) -> list[int]:
        """Their ids."""
        return self._db.column("SELECT id FROM groups WHERE state = ?", state)

    def set_state(self, groups: Iterable[int], state: State) -> None:
        """Of each of these groups."""
        self._db.query(f"UPDATE groups SET state = ? WHERE id {IN_LIST}", state, as_list(groups))

    def set_person(self, group: int, person: int | None) -> None:
        """Name a group or clear its name. Either settles it."""
        row = person, State.SETTLED, group
        self._db.query("UPDATE groups SET person = ?, state = ? WHERE id = ?", *row)

    def join(self, moves: Mapping[int, int]) -> None:
        """Move the faces of each key group into its value, with what was said against the group."""
        rows = [(into, group) for group, into in moves.items() if group != into]
        self._db.for_each("UPDATE faces SET in_group = ? WHERE in_group = ?", rows)
        self._db.for_each(
            "UPDATE OR IGNORE separations SET from_group = ? WHERE from_group = ?", rows
        )
        self._db.query(
            "DELETE FROM separations "
            "WHERE from_group = (SELECT in_group FROM faces WHERE id = face)"
        )

    def gather(self, person: int, faces: Sequence[int]) -> None:
        """Put these enrolled faces in settled groups that hold nobody else's, if they are not.

        Settled groups never merge, so people who look alike stay apart.
        """
        homes = self._db.column(
            """SELECT id FROM groups WHERE state = ?2 AND coalesce(person, ?1) = ?1
                AND id IN (SELECT in_group FROM faces WHERE person = ?1)
                AND NOT EXISTS (SELECT 1 FROM faces WHERE in_group = groups.id AND person != ?1)
            ORDER BY size DESC, id""",
            *(person, State.SETTLED),
        )
        query = f"SELECT id FROM faces WHERE id {IN_LIST} AND in_group NOT {IN_LIST}"
        if strays := self._db.column(query, as_list(faces), as_list(homes)):
            group = self.add(State.SETTLED, strays)
            self._db.query(
                "UPDATE faces SET in_group = ? WHERE in_group = ?", (*homes, group)[0], group
            )

    def misfits(self) -> list[int]:
        """The faces that are enrolled as one person and lie in a group named as another."""
        return self._db.column(
            "SELECT faces.id FROM faces JOIN groups ON in_group = groups.id "
            "WHERE faces.person NOT NULL AND faces.person != groups.person"
        )

    def drop_empty(self) -> None:
        """A group whose faces' photos are only away stays, unseen."""
        self._db.query(
            "DELETE FROM groups WHERE state IN (0, 1, 2) AND size = 0 "
            "AND NOT EXISTS (SELECT 1 FROM faces WHERE in_group = groups.id)"
        )

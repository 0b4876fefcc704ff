"""The rows of people. A person is stale while the fit does not reflect their present faces.

Photos go on bearing a name after it was changed or forgotten here, so a hash of each former name
is kept, with its person or with none.
"""

import difflib

from mien.errors import NotFoundError
from mien.gallery.names import name_key
from mien.gallery.storage.database import Database
from mien.gallery.storage.decisions import salted
from mien.gallery.storage.media import Media
from mien.types import Person


class People:
    def __init__(self, database: Database) -> None:
        self._db = database

    def all(self) -> list[Person]:
        """In the order of their names."""
        rows = self._db.query(
            "SELECT name, count(*), count(face) FROM people JOIN faces ON person = people.id "
            "LEFT JOIN embeddings ON face = faces.id GROUP BY key ORDER BY key"
        )
        return [Person(*row) for row in rows]

    def names(self) -> dict[int, str]:
        """By id."""
        return dict(self._db.query("SELECT id, name FROM people"))

    def name(self, person: int) -> str:
        """As the user spelt it."""
        return str(self._db.value("SELECT name FROM people WHERE id = ?", person))

    def find(self, name: str) -> int | None:
        """The person with this name in any spelling."""
        key = name_key(name).encode(errors="replace").decode()
        person: int | None = self._db.value("SELECT id FROM people WHERE key = ?", key)
        return person

    def get(self, name: str) -> int:
        """Like `find`, but an unknown name is an error."""
        if (person := self.find(name)) is None:
            close = difflib.get_close_matches(name, self.names().values(), n=1)
            hint = f"Did you mean {close[0]!r}?" if close else "See `mien people list`."
            raise NotFoundError(f"{self._db.label} holds nobody named {name!r}. {hint}")
        return person

    def add(self, name: str) -> int:
        """The person of that name, new or not."""
        if person := self.find(name):
            return person
        if self.is_forgotten(name):
            Media(self._db).outdate_metadata()  # Their tags were passed over.
        delete = "DELETE FROM former_names WHERE name_digest = ?"
        self._db.query(delete, name_digest(self._db, name))
        insert = "INSERT INTO people (name, key) VALUES (?, ?) RETURNING id"
        return int(self._db.value(insert, name, name_key(name)))

    def meant_by(self, name: str) -> int | None:
        """The person who has this name, or else had it."""
        return self.find(name) or next(iter(self._former(name)), None)

    def is_forgotten(self, name: str) -> bool:
        """Whether this was a name of somebody who was forgotten, and is nobody's now."""
        return not self.find(name) and self._former(name) == [None]

    def rename(self, person: int, name: str, was_wrong: bool = False) -> None:
        """Change nothing but the name. Unless the old one `was_wrong`, it goes on meaning them."""
        if not was_wrong:
            self._keep_name(person)
        row = name, name_key(name), person
        self._db.query("UPDATE people SET name = ?, key = ? WHERE id = ?", *row)

    def merge(self, person: int, into: int, was_wrong: bool = False) -> None:
        """Move all that is theirs, and drop the name as `rename` does."""
        if not was_wrong:
            self._keep_name(person)
        for table in ("faces", "groups", "rejections", "former_names"):
            self._db.query(
                f"UPDATE OR IGNORE {table} SET person = ? WHERE person = ?", into, person
            )
        self._db.query(
            "DELETE FROM rejections WHERE person = ?1 AND "
            "(SELECT coalesce(faces.person, groups.person) "
            "FROM faces LEFT JOIN groups ON in_group = groups.id WHERE faces.id = face) = ?1",
            into,
        )
        self._db.query("DELETE FROM people WHERE id = ?", person)
        self.mark_stale(into)

    def forget(self, person: int) -> None:
        """Like `remove`, and no tag brings back any name that the person has had."""
        self._keep_name(person)
        self._db.query("UPDATE former_names SET person = NULL WHERE person = ?", person)
        self.remove(person)

    def remove(self, person: int) -> None:
        """Drop the name, and the fit that knew the person."""
        self._db.query("DELETE FROM people WHERE id = ?", person)
        self._db.query("DELETE FROM fit")

    def mark_stale(self, person: int) -> None:
        """Note that the person's faces are no longer those that the fit was made from."""
        self._db.query("UPDATE people SET stale = 1 WHERE id = ?", person)

    def fresh(self) -> list[int]:
        """Those who are not stale."""
        return self._db.column("SELECT id FROM people WHERE NOT stale")

    def face_counts(self) -> tuple[int, int]:
        """The enrolled faces of all people, and of the stale."""
        ((faces, stale),) = self._db.query(
            "SELECT count(*), total(stale) FROM people JOIN faces ON person = people.id"
        )
        return faces, int(stale)

    def _former(self, name: str) -> list[int | None]:
        query = "SELECT person FROM former_names WHERE name_digest = ?"
        return self._db.column(query, name_digest(self._db, name))

    def _keep_name(self, person: int) -> None:
        digest = name_digest(self._db, self.name(person))
        self._db.query("REPLACE INTO former_names VALUES (?, ?)", digest, person)


def name_digest(database: Database, name: str) -> bytes:
    """Stands for a name in any spelling, without telling it."""
    return salted(database, name_key(name).encode())

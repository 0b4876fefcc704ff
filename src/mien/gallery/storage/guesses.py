"""The rows that recognition reads and writes, for all groups or for only a few."""

from collections.abc import Collection, Iterable, Mapping

from mien.gallery.storage.faces import IN_LIST, Embeddings, Faces, as_list

_UNNAMED_GROUPS = f"SELECT id FROM groups WHERE person IS NULL AND id {IN_LIST}"


class Guesses(Faces):
    def embeddings_of_groups(self, groups: Iterable[int]) -> Embeddings:
        """Of the scanned faces in those of these groups that the user has not named."""
        return self._embeddings(f"scanned AND in_group IN ({_UNNAMED_GROUPS})", as_list(groups))

    def embeddings_of(self, faces: Iterable[int]) -> Embeddings:
        """Of these faces."""
        return self._embeddings(f"id {IN_LIST}", as_list(faces))

    def has_groups(self) -> bool:
        """Whether a scan has left anything to recognise."""
        return bool(self._db.value("SELECT 1 FROM groups LIMIT 1"))

    def of_groups(self) -> dict[int, int]:
        """The person that each recognised group is guessed to be."""
        return dict(self._db.query("SELECT id, guess FROM groups WHERE guess NOT NULL"))

    def of_faces(self, people: Iterable[int], faces: Iterable[int]) -> dict[int, int]:
        """The same for the faces that are guessed to be these people, and for these faces."""
        query = (
            f"SELECT id, guess FROM faces WHERE guess {IN_LIST} "
            f"UNION ALL SELECT id, guess FROM faces WHERE id {IN_LIST} AND +guess NOT NULL"
        )
        return dict(self._db.query(query, as_list(people), as_list(faces)))

    def named(self, groups: Iterable[int]) -> dict[int, int]:
        """The person of each of these groups that the user has named."""
        query = f"SELECT id, person FROM groups WHERE person NOT NULL AND id {IN_LIST}"
        return dict(self._db.query(query, as_list(groups)))

    def claims(self, people: Collection[int]) -> list[tuple[int, int, int]]:
        """The id, photo and person of each unnamed face in the groups guessed as these people.

        As in `Embeddings`, each sighting in a video counts as a photo of its own.
        """
        return self._db.query(
            "SELECT faces.id, iif(time IS NULL, media, -faces.id), groups.guess "
            "FROM groups JOIN faces ON in_group = groups.id "
            f"WHERE groups.guess {IN_LIST} AND scanned AND faces.person IS NULL "
            "AND EXISTS (SELECT 1 FROM embeddings WHERE face = faces.id)",
            as_list(people),
        )

    def named_places(self, people: Collection[int]) -> list[tuple[int, int]]:
        """The photo and the person of each face that the user has named as one of these people."""
        return self._db.query(
            f"SELECT media, person FROM faces WHERE person {IN_LIST} UNION ALL "
            "SELECT media, groups.person FROM groups JOIN faces ON in_group = groups.id "
            f"WHERE groups.person {IN_LIST} AND faces.person IS NULL",
            *[as_list(people)] * 2,
        )

    def replace(self, table: str, old: Mapping[int, int], new: Mapping[int, int]) -> None:
        """Replace `old` guesses of groups or faces. Only the rows that change are written."""
        changed = sorted({id for id, _ in old.items() ^ new.items()})
        update = f"UPDATE {table} SET guess = ? WHERE id = ?"
        self._db.for_each(update, ((new.get(id), id) for id in changed))

    def advance_revision(self) -> None:
        """Tell other programs that what they remember of the groups is out of date."""
        self._db.query("UPDATE gallery SET revision = revision + 1")

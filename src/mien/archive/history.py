"""Changes that can be undone. Their records are in memory alone, and go when anyone is erased."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from mien.errors import GalleryError, NotFoundError
from mien.gallery import repair
from mien.gallery.gallery import Gallery
from mien.gallery.storage.journal import Journal, erasures, recording, revert

_MOST_RECORDS = 100
_OVERTAKEN = "This cannot be undone, because the same faces or names have been changed since."


class _Record(NamedTuple):
    journal: Journal
    names: dict[int, int]
    """The person of each named group that the change touched, as it left them."""


class History:
    """The latest changes to a gallery.

    Args:
        gallery: What is changed.
    """

    def __init__(self, gallery: Gallery) -> None:
        self._gallery, self._store = gallery, gallery.store
        self._records: dict[str, _Record] = {}
        self._erasures = erasures(self._store)

    @contextmanager
    def change(self) -> Iterator[str]:
        """Record what is done within as one change, and give the key that undoes it."""
        key = secrets.token_hex(8)
        with recording(self._store) as journal:
            self.heed_erasures()
            with self._gallery.changing():
                yield key
            self._records[key] = _Record(journal, self._names(journal))
            for old in list(self._records)[:-_MOST_RECORDS]:
                self._records.pop(old, None)

    def undo(self, key: str) -> None:
        """Restore what the change with this `key` replaced.

        Raises:
            GalleryError: A later change has touched the same things, and would be lost.
            NotFoundError: There is no such record any more.
        """
        store = self._store
        with recording(store) as undoing, self._gallery.changing():
            self.heed_erasures()
            if (record := self._records.get(key)) is None:
                raise NotFoundError("This can no longer be undone.")
            if self._names(record.journal) != record.names or not revert(store, record.journal):
                raise GalleryError(_OVERTAKEN)
            # A scan drops the crop of a face that is neither enrolled nor in any file.
            if store.groups.misfits() or not all(map(store.faces.crop, undoing.enrolled())):
                raise GalleryError(_OVERTAKEN)
            people = undoing.people() & store.people.names().keys()
            for person in people:
                store.people.mark_stale(person)
            repair.keep_or_drop(store, people)
            if undoing.deleted("people"):
                store.set_fit(None)
        self._records.pop(key, None)

    def clear(self) -> None:
        """Drop every record."""
        self._records.clear()

    def heed_erasures(self) -> None:
        """Drop every record if any program has forgotten someone, since one may hold the name."""
        if (count := erasures(self._store)) != self._erasures:
            self._erasures = count
            self.clear()

    def _names(self, journal: Journal) -> dict[int, int]:
        return self._store.guesses.named(journal.groups())

"""Corrections that are made on a screen, which may be out of date. Each can be undone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mien.archive.collection import Archive
from mien.archive.history import History
from mien.errors import GalleryError
from mien.gallery import guesses
from mien.gallery.gallery import Gallery
from mien.gallery.storage.faces import StoredFace

type Shown = Mapping[int, str | None]
"""The ids of faces, each with the name that the screen showed for it."""


@dataclass(frozen=True)
class Correction:
    """What a correction came to."""

    undo: str
    """The key for `History.undo`."""
    name: str | None = None
    """The person's name as the gallery spells it."""
    person: int | None = None
    group: int | None = None
    """The group that was made or enlarged."""


class Review:
    """Corrects a gallery, but refuses to overwrite a decision that the user has not seen.

    Args:
        gallery: What is corrected.
    """

    def __init__(self, gallery: Gallery) -> None:
        self._gallery, self._store, self._archive = gallery, gallery.store, Archive(gallery)
        self.history = History(gallery)

    def prepare(self) -> None:
        """Do ahead of time what would slow the first correction of a large archive."""
        if self._store.method():
            guesses.prepare(self._store, self._gallery.stored_method())

    def name_groups(self, groups: Sequence[int], name: str) -> Correction:
        """Give a `name` to the unnamed `groups` with these ids."""
        with self.history.change() as undo:
            self._check_unnamed(groups)
            for group in groups:
                self._archive.name(group, name)
            return self._of(name, undo)

    def judge_guesses(self, names: Mapping[int, str], accept: bool) -> Correction:
        """Accept or refuse guessed `names`: the ids of groups, each with the name shown."""
        with self.history.change() as undo:
            self._check_unnamed(list(names))
            for group, name in names.items():
                guess = self._store.groups.names(group)[1]
                if guess is None or guess != self._store.people.find(name):
                    raise _outdated(f"This group has lost the guess {name}")
                self._archive.name(group, name if accept else None)
            return Correction(undo)

    def clear_names(self, names: Mapping[int, str]) -> Correction:
        """Take back given `names`: the ids of groups, each with the name that was shown."""
        with self.history.change() as undo:
            for group, name in names.items():
                if self._name(self._store.groups.names(group)[0]) != name:
                    raise _outdated(f"This group has lost the name {name}")
                self._archive.clear(group)
            return Correction(undo)

    def merge_groups(self, groups: Sequence[int]) -> Correction:
        """Join the unnamed `groups` with these ids into the first."""
        with self.history.change() as undo:
            self._check_unnamed(groups)
            return Correction(undo, group=self._archive.merge(groups))

    def name_faces(self, faces: Shown, name: str) -> Correction:
        """Enrol `faces` as the person of this `name`, who may be new."""
        with self.history.change() as undo:
            self._checked(faces)
            self._gallery.move_faces(faces, name)
            return self._of(name, undo)

    def reject_faces(self, faces: Shown) -> Correction:
        """Say that each of the `faces` is not the person that it was shown as, or shown with."""
        with self.history.change() as undo:
            for face in self._checked(faces):
                if faces[face.id] and self._name(face.person or face.guess) != faces[face.id]:
                    raise _outdated(f"This face has lost the name {faces[face.id]}")
                if not face.scanned:
                    raise GalleryError(
                        "A face that is in no scanned photo must have a name. Give it another, "
                        "or remove it."
                    )
            self._archive.reject(list(faces))
            return Correction(undo)

    def split_faces(self, faces: Shown) -> Correction:
        """Make a new group of `faces`, which are one other person."""
        with self.history.change() as undo:
            self._checked(faces)
            return Correction(undo, group=self._archive.split(list(faces)))

    def rename_person(self, name: str, new_name: str) -> Correction:
        """Change a person's `name` to `new_name`, which nobody else may have."""
        with self.history.change() as undo:
            self._gallery.rename(name, new_name)
            return self._of(new_name, undo)

    def merge_people(self, name: str, into: str) -> Correction:
        """Give the faces and groups of `name` to `into`, and drop the name."""
        with self.history.change() as undo:
            self._gallery.merge(name, into)
            return self._of(into, undo)

    def remove_faces(self, faces: Sequence[int]) -> None:
        """Erase the `faces` with these ids. Neither this nor anything before it can be undone."""
        self.history.clear()
        self._gallery.remove_faces(faces)

    def forget(self, name: str) -> None:
        """Erase the person of this `name`. Neither this nor anything before it can be undone."""
        self.history.clear()
        self._gallery.forget(name)

    def _check_unnamed(self, groups: Sequence[int]) -> None:
        for group in groups:
            if name := self._name(self._store.groups.names(group)[0]):
                raise _outdated(f"This group has been named {name}")

    def _checked(self, faces: Shown) -> list[StoredFace]:
        stored = [self._store.faces.get(face) for face in faces]
        for face in stored:
            if (name := self._name(face.person)) not in (None, faces[face.id]):
                raise _outdated(f"This face has been named {name}")
        return stored

    def _name(self, person: int | None) -> str | None:
        return self._store.people.name(person) if person else None

    def _of(self, name: str, undo: str) -> Correction:
        person = self._store.people.get(name)
        return Correction(undo, self._name(person), person)


def _outdated(what: str) -> GalleryError:
    return GalleryError(f"{what} since the screen was loaded, so nothing was changed.")

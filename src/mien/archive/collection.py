"""A gallery's scan of unlabelled photos, as users see it."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from mien.archive import corrections, rows
from mien.archive.grouping import regroup
from mien.archive.records import Group, GroupedFace
from mien.archive.rows import State
from mien.archive.scan import prune, scan
from mien.errors import GalleryError, NotFoundError
from mien.gallery.gallery import Gallery
from mien.gallery.names import clean_name
from mien.gallery.scanned import recognise_groups
from mien.media.files import inputs
from mien.methods.contracts import Method
from mien.types import Progress, Report

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


class Archive:
    """Groups the faces of photo folders, and keeps what the user says about them in a gallery."""

    def __init__(self, gallery: Gallery) -> None:
        self._gallery, self._store = gallery, gallery.store

    def scan(
        self,
        photos: Paths,
        *,
        cropped: bool = False,
        prune_folders: bool = False,
        progress: Progress | None = None,
        scheduler: str | None = None,
    ) -> list[Report[GroupedFace]]:
        """Read the new and changed files, group their faces, and report on every photo.

        Photos deleted from a folder are dropped. With `prune_folders`, so are those of folders that
        are gone or empty, which is also how an unplugged disk looks.
        """
        given = [photos] if isinstance(photos, str | os.PathLike) else list(photos)
        roots = [os.path.realpath(path) for path in given]
        files = {
            item: root + item.label[len(os.fspath(path).rstrip(os.sep)) :]
            for path, root in zip(given, roots, strict=True)
            for item in inputs(path)
        }
        errors = scan(self._gallery, files, cropped, progress, scheduler)
        prune(self._store, roots, set(files.values()), prune_folders)
        if self._store.query("SELECT 1 FROM groups WHERE state = ? LIMIT 1", State.NEW):
            regroup(self._store, self._gallery.stored_method())
        with self._store.transaction():
            faces = self._faces()
            ids = dict(self._store.query("SELECT path_digest, id FROM photos WHERE is_photo"))
        reports: list[Report[GroupedFace]] = []
        for item, path in files.items():
            if item in errors:
                reports.append(Report(item.label, error=str(errors[item])))
            elif photo := ids.get(rows.path_digest(path)):
                reports.append(Report(item.label, tuple(faces.get(photo, ()))))
        return reports

    def groups(self) -> list[Group]:
        """Largest first."""
        members = defaultdict(list)
        for faces in self._faces().values():
            for face in faces:
                if face.group is not None:
                    members[face.group].append(face)
        groups = [
            Group(
                group,
                next((face.name for face in faces if face.name), None),
                faces[0].confirmed,
                [face.id for face in faces],
            )
            for group, faces in members.items()
        ]
        return sorted(groups, key=lambda group: (-len(group.faces), group.id))

    def find(self, name: str) -> list[Report[GroupedFace]]:
        """The scanned photos of a person, by absolute path, with every face in each."""
        with self._store.transaction():
            name, faces = self._store.names()[self._store.person(name)], self._faces()
            paths = self._store.query(
                "SELECT id, path FROM photos WHERE path NOT NULL ORDER BY path"
            )
        return [
            Report(os.fsdecode(path), tuple(faces[photo]))
            for photo, path in paths
            if any(face.name == name for face in faces.get(photo, ()))
        ]

    def picture(self, face: int) -> bytes:
        """A scanned face's crop, as a JPEG."""
        if not (crop := self._store.crop(("found_crops", face))):
            raise NotFoundError(f"{self._store.label} has no usable face {face}.")
        return crop.jpeg

    def name(self, group: int, name: str) -> None:
        """Say who a group is, which enrols it."""
        with self._correcting() as method:
            corrections.name_group(self._store, method, group, clean_name(name))

    def merge(self, groups: Sequence[int]) -> int:
        """Join groups of one person into the first."""
        with self._correcting() as method:
            return corrections.merge_groups(self._store, method, groups)

    def split(self, faces: Sequence[int]) -> int:
        """Say that these faces are one other person; the number of their new group."""
        with self._correcting() as method:
            return corrections.move_out(self._store, method, [faces])[0]

    def reject(self, faces: Sequence[int]) -> None:
        """Say of each face: not this person."""
        with self._correcting() as method:
            corrections.move_out(self._store, method, [[face] for face in faces])

    @contextmanager
    def _correcting(self) -> Iterator[Method]:
        with self._store.transaction(writing=True):
            if self._store.is_empty():
                raise GalleryError(f"{self._store.label} holds no scan. Run `mien group` first.")
            yield self._gallery.stored_method()

    def _faces(self) -> dict[int, list[GroupedFace]]:
        with self._store.transaction():
            enrolled = self._store.query("SELECT 1 FROM people LIMIT 1")
            guesses = (
                recognise_groups(self._store, self._gallery.stored_method()) if enrolled else {}
            )
            return rows.faces_by_photo(self._store, guesses)

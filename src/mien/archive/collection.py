"""A gallery's scan of unlabelled photos, as users see it."""

import os
from collections.abc import Iterable, Sequence

from mien.archive import corrections, metadata
from mien.archive.grouping import regroup
from mien.archive.scan import gone, scan
from mien.faces.batch import note_passed_over
from mien.gallery.gallery import Gallery
from mien.gallery.names import clean_name
from mien.gallery.records import Group as Group
from mien.gallery.records import GroupedFace as GroupedFace
from mien.gallery.records import ScannedPhoto, check_page
from mien.gallery.storage.media import path_digest
from mien.media.files import inputs
from mien.types import Progress

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


class Archive:
    """Groups the faces of photo folders, and keeps what the user says about them.

    Args:
        gallery: Where the faces, the groups and the corrections are stored.
    """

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
    ) -> list[ScannedPhoto]:
        """Read the new and changed files, learn their tags, group their faces, and drop the gone.

        Args:
            photos: The path of a photo, a video or a folder, or a list of them.
            cropped: Whether each photo is one tightly cropped face.
            prune_folders: Whether to drop the photos of folders that are gone or empty too, which
                is also how an unplugged disk looks.
            progress: Called with the number of photos done and their total.
            scheduler: The address of a Dask cluster to analyse the photos on.

        Returns:
            A report for each photo and video, new or not, in input order.
        """
        store = self._store
        given = [photos] if isinstance(photos, str | os.PathLike) else list(photos)
        roots = [os.path.realpath(path) for path in given]
        files = {
            item: root + item.label[len(os.fspath(path).rstrip(os.sep)) :]
            for path, root in zip(given, roots, strict=True)
            for item in inputs(path)
            if item.expected or not item.label.lower().endswith(".xmp")
        }
        errors = scan(self._gallery, files, cropped, progress, scheduler)
        missing = gone(store, roots, set(files.values()), prune_folders)
        keys = {item: path_digest(path) for item, path in files.items()}
        readable = {keys[item]: path for item, path in files.items() if item not in errors}
        described = metadata.read_changed(store, readable)
        if missing or store.is_unsettled() or any(file.tags is not None for file in described):
            with self._gallery.changing() as method:
                metadata.record(store, method, described)
                store.media.unlocate(missing)
                store.media.tidy()
                regroup(store, method)
                store.set_unsettled(False)
        with store.transaction():
            scanned = store.media.photos()
            listed = [item for item, key in keys.items() if item in errors or key in scanned]
            reports = store.listing.reports([(i.label, scanned.get(keys[i])) for i in listed])
        note_passed_over(len(files) - len(listed))
        return [
            ScannedPhoto(item.label, error=str(errors[item])) if item in errors else report
            for item, report in zip(listed, reports, strict=True)
        ]

    def groups(self, *, limit: int | None = None, offset: int = 0) -> list[Group]:
        """List the groups.

        Args:
            limit: The most groups to list.
            offset: The number of groups to pass over first.

        Returns:
            The groups, largest first.
        """
        check_page(limit, offset)
        return self._store.listing.groups(limit, offset)

    def find(
        self, name: str | None, *others: str, limit: int | None = None, offset: int = 0
    ) -> list[ScannedPhoto]:
        """List the scanned photos and videos of a person, or of several together.

        Args:
            name: The person, or None for all files that show a usable face.
            others: More people, all of whom a file must show too.
            limit: The most photos to list.
            offset: The number of photos to pass over first.

        Returns:
            A report with every face of each photo, in the order of their absolute paths.
        """
        check_page(limit, offset)
        with self._store.transaction():
            people = [self._store.people.get(each) for each in (name, *others) if each is not None]
            return self._store.listing.photos(people, limit, offset)

    def picture(self, face: int) -> bytes:
        """The crop of the `face` with this id, as a JPEG."""
        return self._gallery.face_picture(face)

    def name(self, group: int, name: str | None) -> None:
        """Say who a group is, which enrols up to 20 of its faces.

        Args:
            group: Its id.
            name: The person, who may be new. None does what `clear` does.
        """
        if name is None:
            self.clear(group)
            return
        with self._gallery.changing():
            corrections.name_group(self._store, group, clean_name(name))

    def clear(self, group: int) -> None:
        """Take the name, given or recognised, from the `group` with this id. It stays off."""
        with self._gallery.changing():
            corrections.clear_name(self._store, group)

    def merge(self, groups: Sequence[int]) -> int:
        """Join the `groups` with these ids, which show one person, and return the first's id."""
        with self._gallery.changing():
            return corrections.merge_groups(self._store, groups)

    def split(self, faces: Sequence[int]) -> int:
        """Say that the `faces` with these ids are one other person, and return their new group."""
        with self._gallery.changing():
            return corrections.move_out(self._store, [faces])[0]

    def reject(self, faces: Sequence[int]) -> None:
        """Say of each of the `faces` with these ids that it is not the person of its group."""
        with self._gallery.changing():
            corrections.move_out(self._store, [[face] for face in dict.fromkeys(faces)])

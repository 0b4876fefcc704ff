"""Looking through a gallery: its people, what waits for review, and the photos behind the faces."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from mien.errors import NotFoundError, PhotoError, VideoError
from mien.gallery.gallery import Gallery
from mien.gallery.places import photo_digest
from mien.gallery.storage.browsing import (
    Counts,
    Page,
    Profile,
    ShownFace,
    ShownGroup,
)
from mien.media.rendering import Rendering, render


@dataclass(frozen=True)
class ShownPhoto:
    """A photo, or a moment of a video."""

    file: str | None
    """None if its faces were only enrolled, so that nothing but their crops is kept."""
    faces: list[ShownFace]


class Library:
    """Reads a gallery for browsing. A page has up to `limit` items, `after` another page's `next`.

    Args:
        gallery: The people, and the faces of any scan.
    """

    def __init__(self, gallery: Gallery) -> None:
        self._store, self._rows = gallery.store, gallery.store.browsing

    def counts(self) -> Counts:
        """The number of people, and of the things that wait for review."""
        return self._rows.counts()

    def people(self) -> list[Profile]:
        """Everyone, those with most faces first."""
        return self._rows.profiles()

    def person(self, person: int) -> Profile:
        """The `person` with this id."""
        for profile in self._rows.profiles(person):
            return profile
        raise NotFoundError("This person is no longer in the gallery.")

    def faces_of(self, person: int, guessed: bool, limit: int, after: str) -> Page[ShownFace]:
        """A page of the faces of a `person`, newest first: all, or only the `guessed` ones."""
        return self._rows.faces_of(person, guessed, limit, after)

    def faces_in(self, group: int, limit: int, after: str) -> Page[ShownFace]:
        """A page of the faces in a `group`, newest first."""
        return self._rows.faces_in(group, limit, after)

    def lone_faces(self, search: str, limit: int, after: str) -> Page[ShownFace]:
        """A page of the faces that are like no other, of files whose path or date has `search`."""
        return self._rows.lone_faces(search.strip(), limit, after)

    def groups(self, guessed: bool, search: str, limit: int, after: str) -> Page[ShownGroup]:
        """A page of the unnamed groups, largest first.

        Args:
            guessed: Whether to list those that recognition has a name for, or the others.
            search: A part of the guessed name, of a file's path, or the start of a date.
            limit: The most groups to list.
            after: The `next` of the page before, or an empty text.
        """
        return self._rows.groups("guessed" if guessed else "unnamed", search.strip(), limit, after)

    def groups_of(self, person: int, limit: int, after: str) -> Page[ShownGroup]:
        """A page of the groups that the user has named as this `person`, largest first."""
        return self._rows.groups_of(person, limit, after)

    def group(self, group: int) -> ShownGroup:
        """The unnamed `group` with this id."""
        return self._rows.group(group)

    def crops(self, faces: Iterable[int]) -> dict[int, bytes]:
        """The JPEG of each of these `faces` that has one."""
        with self._store.transaction():
            return {face: crop.jpeg for face in faces if (crop := self._store.faces.crop(face))}

    def photo(self, face: int) -> ShownPhoto:
        """The photo of the `face` with this id, and every face in it."""
        with self._store.transaction():
            paths, faces = self._rows.origin(face).paths, self._rows.faces_beside(face)
        # A path need not be valid Unicode.
        return ShownPhoto(os.fsencode(paths[0]).decode(errors="replace") if paths else None, faces)

    def picture(self, face: int, side: int) -> Rendering:
        """The whole photo or video frame of a `face`, at most `side` pixels long.

        Raises:
            NotFoundError: No file still has the content that was scanned.
        """
        digest, time, paths = self._rows.origin(face)
        for path in paths:
            with suppress(OSError, PhotoError, VideoError):
                stamp = _stamp(path)
                if os.path.isfile(path) and _digest(path, stamp) == digest:
                    rendering = _render(path, time, side)
                    if _stamp(path) == stamp:
                        return rendering
        raise NotFoundError(
            "The file has been moved, changed or deleted since it was scanned. Scan again."
            if paths
            else "This face was enrolled and not scanned, so only its crop is kept."
        )


def _render(path: str, time: float | None, side: int) -> Rendering:
    if time is None:
        return render(path, side)
    from mien.media.video.seeking import frame_at  # FFmpeg loads only when there is a video.

    return render(frame_at(path, time).pixels, side)


def _stamp(path: str) -> tuple[int, ...]:
    """Unlike the time of modification, that of the last change cannot be set back."""
    status = os.stat(path)
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=256)
def _digest(path: str, stamp: tuple[int, ...]) -> bytes:
    """Kept for as long as the `stamp` holds, since a video takes long to read."""
    return photo_digest(path)

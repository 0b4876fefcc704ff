"""Turning the paths that a user gives into the files to try."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NoReturn, cast

from PIL import Image

from mien._core.files import DRAFT_PREFIX
from mien.errors import PhotoError
from mien.media.photo import Source, settled

type Sources = Source | Iterable[Source]

MARKED_SUFFIX = ".faces.jpg"
"""Ends the name of a marked copy, which a walk through a folder passes over."""

_RAW = "3fr|arw|cr[23w]|dng|erf|iiq|mrw|nef|nrw|orf|pef|raf|rw[2l]|sr[2w]|x3f"
_RAW_NAME, _PHOTO_NAME, _VIDEO_NAME = (
    re.compile(rf"(?!\._).*\.({extensions})", re.IGNORECASE)
    for extensions in (
        _RAW,
        f"avif|bmp|gif|hei[cf]|jfif|jp[2eg]|jpeg|jxl|p[gnp]m|png|tiff?|webp|{_RAW}",
        "3gp|avi|m2ts|m4v|mkv|mov|mp4|mpe?g|wmv",
    )
)
# Hidden folders, and the thumbnails, bins and snapshots of desktops, NAS boxes and Lightroom.
_SYSTEM_FOLDER = re.compile(
    r"\..*|@eaDir|@__thumb|__MACOSX|[#@]recycle|\$RECYCLE\.BIN|RECYCLER|Network Trash Folder"
    r"|[#~]snapshot|@Recently-Snapshot|@sharesnap|System Volume Information|lost\+found|.*\.lrdata",
    re.IGNORECASE | re.DOTALL,
)
# Of Apple's libraries only the originals count. The rest are renderings and crops of faces.
_APPLE_LIBRARIES = ".photoslibrary", ".photolibrary", ".migratedphotolibrary", ".aplibrary"
_APPLE_ORIGINALS = "originals", "masters"


@dataclass(frozen=True, eq=False, slots=True)
class Input:
    """A photo to try, and what to call it in a report."""

    label: str
    source: Source
    expected: bool = True
    """Whether it is an error, and not just a file to pass over, if this is no photo."""


@dataclass(frozen=True)
class _Unreadable:
    """Stands for a file that failed, since a pipe would not fail in the same way twice."""

    reason: str

    def read(self, size: int = -1) -> NoReturn:
        raise PhotoError(self.reason)


def inputs(sources: Sources, bgr: bool = False) -> list[Input]:
    """Each source in order, with folders walked recursively by name.

    Args:
        sources: A photo or a folder, or any number of them.
        bgr: Whether arrays have OpenCV's order of colours.

    Returns:
        What to try. A source that cannot be read raises its error only when it is used.
    """
    kinds = str, os.PathLike, bytes, bytearray, Image.Image
    single = (
        isinstance(sources, kinds) or hasattr(sources, "read") or getattr(sources, "ndim", 4) < 4
    )
    found: list[Input] = []
    for number, source in enumerate([sources] if single else cast(Iterable[Any], sources), 1):
        if not isinstance(source, str | os.PathLike):
            name = getattr(source, "name", None)
            label = name if isinstance(name, str) else f"photo {number}"
            found.append(Input(label, _read_now(cast(Source, source), bgr)))
        elif os.path.isdir(source):
            found += _walk(os.fspath(source), (os.path.realpath(source),))
        else:
            found.append(Input(os.fspath(source), source))
    return found


def _read_now(source: Source, bgr: bool) -> Source:
    """Whoever opened a file may close it before its turn comes."""
    try:
        return settled(source, bgr)
    except PhotoError as error:
        return cast(Source, _Unreadable(str(error)))


def is_photo_name(name: str) -> bool:
    """Whether a file's name says that it is a photo."""
    return bool(_PHOTO_NAME.fullmatch(name))


def is_raw_name(name: str) -> bool:
    """Whether a file's name says that it is a camera's RAW."""
    return bool(_RAW_NAME.fullmatch(name))


def is_video_name(name: str) -> bool:
    """Whether a file's name says that it is a video. Some extensions of videos say too little."""
    return bool(_VIDEO_NAME.fullmatch(name))


def stamp(path: str) -> str:
    """What changes whenever a file does, or "" if there is no such file."""
    try:
        status = os.stat(path)  # A Path for each file would double a rescan's time.
    except OSError, ValueError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


def _walk(folder: str, real_paths: tuple[str, ...]) -> Iterator[Input]:
    """`real_paths` are those of the folder and all that led to it, where a link may point."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        yield Input(folder, folder)  # Reading it fails again, into an error record.
        return
    if real_paths[-1].lower().endswith(_APPLE_LIBRARIES):
        entries = [entry for entry in entries if entry.name.lower() in _APPLE_ORIGINALS]
    for entry in entries:
        is_link = entry.is_symlink()
        if not (os.path.isdir(entry) if is_link else entry.is_dir()):
            if not (entry.name.endswith(MARKED_SUFFIX) or entry.name.startswith(DRAFT_PREFIX)):
                yield Input(entry.path, entry.path, is_photo_name(entry.name))
        elif not _SYSTEM_FOLDER.fullmatch(entry.name):
            real = os.path.realpath(entry) if is_link else os.path.join(real_paths[-1], entry.name)
            if real not in real_paths:
                yield from _walk(entry.path, (*real_paths, real))

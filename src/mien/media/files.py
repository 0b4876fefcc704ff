"""Turning the paths that a user gives into the files to try."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from PIL import Image

from mien.media.photo import Source

Sources: TypeAlias = Source | Iterable[Source]

_PHOTO_SUFFIXES = frozenset(
    [
        ".avif",
        ".bmp",
        ".gif",
        ".heic",
        ".heif",
        ".jfif",
        ".jp2",
        ".jpe",
        ".jpeg",
        ".jpg",
        ".pgm",
        ".png",
        ".ppm",
        ".tif",
        ".tiff",
        ".webp",
    ]
)
# Folders of thumbnails and deleted files, besides hidden ones.
_SYSTEM_FOLDERS = frozenset(("@eaDir", "__MACOSX", "$RECYCLE.BIN", "#recycle"))


@dataclass(frozen=True, eq=False, slots=True)
class Input:
    label: str
    source: Source
    expected: bool = True
    """Whether it is an error, and not just a file to pass over, if this is no photo."""


def inputs(sources: Sources) -> list[Input]:
    """Each source in order, with folders walked recursively by name."""
    single = isinstance(sources, str | os.PathLike | bytes | Image.Image) or (
        getattr(sources, "ndim", 4) < 4
    )
    listed: list[Source] = [sources] if single else list(sources)  # type: ignore[list-item, arg-type]
    found: list[Input] = []
    for number, source in enumerate(listed, 1):
        if not isinstance(source, str | os.PathLike):
            found.append(Input(f"photo {number}", source))
        elif os.path.isdir(source):  # noqa: PTH112 (pathlib raises on a folder it may not enter)
            found += _walk(os.fspath(source), ())
        else:
            found.append(Input(os.fspath(source), source))
    return found


def _walk(folder: str, parents: tuple[Path, ...]) -> Iterator[Input]:
    real = Path(folder).resolve()
    if real in parents:
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        yield Input(folder, folder)  # Reading it fails again, into an error record.
        return
    for entry in entries:
        if os.path.isdir(entry):  # noqa: PTH112
            if not entry.name.startswith(".") and entry.name not in _SYSTEM_FOLDERS:
                yield from _walk(entry.path, (*parents, real))
        else:
            suffix = entry.name[entry.name.rfind(".") :].lower()
            expected = suffix in _PHOTO_SUFFIXES and not entry.name.startswith("._")
            yield Input(entry.path, entry.path, expected)

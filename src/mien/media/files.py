"""Turning the paths that a user gives into the files to try."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias, cast

from PIL import Image

from mien.errors import PhotoError
from mien.media.photo import Source, settled

Sources: TypeAlias = Source | Iterable[Source]

_PHOTO_NAME = re.compile(
    r"(?!\._).*\.(avif|bmp|gif|hei[cf]|jfif|jp[2eg]|jpeg|p[gnp]m|png|tiff?|webp)", re.IGNORECASE
)
# Folders of thumbnails and deleted files, besides hidden ones.
_SYSTEM_FOLDERS = frozenset(("@eaDir", "__MACOSX", "$RECYCLE.BIN", "#recycle"))


@dataclass(frozen=True, eq=False, slots=True)
class Input:
    label: str
    source: Source
    expected: bool = True
    """Whether it is an error, and not just a file to pass over, if this is no photo."""


def inputs(sources: Sources, bgr: bool = False) -> list[Input]:
    """Each source in order, with folders walked recursively by name."""
    kinds = str, os.PathLike, bytes, bytearray, Image.Image
    single = (
        isinstance(sources, kinds) or hasattr(sources, "read") or getattr(sources, "ndim", 4) < 4
    )
    found: list[Input] = []
    for number, source in enumerate([sources] if single else cast(Iterable[Any], sources), 1):
        if not isinstance(source, str | os.PathLike):
            name = getattr(source, "name", None)
            # A file is read now, since whoever opened it may close it before its turn comes.
            with suppress(PhotoError):  # It fails again when it is used, into an error record.
                source = settled(cast(Source, source), bgr)
            found.append(
                Input(name if isinstance(name, str) else f"photo {number}", cast(Source, source))
            )
        elif os.path.isdir(source):
            found += _walk(os.fspath(source), (os.path.realpath(source),))
        else:
            found.append(Input(os.fspath(source), source))
    return found


def is_photo_name(name: str) -> bool:
    return bool(_PHOTO_NAME.fullmatch(name))


def _walk(folder: str, real_paths: tuple[str, ...]) -> Iterator[Input]:
    """`real_paths` are those of the folder and all that led to it, where a link may point."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        yield Input(folder, folder)  # Reading it fails again, into an error record.
        return
    for entry in entries:
        is_link = entry.is_symlink()
        if not (os.path.isdir(entry) if is_link else entry.is_dir()):
            yield Input(entry.path, entry.path, is_photo_name(entry.name))
        elif not entry.name.startswith(".") and entry.name not in _SYSTEM_FOLDERS:
            real = os.path.realpath(entry) if is_link else os.path.join(real_paths[-1], entry.name)
            if real not in real_paths:
                yield from _walk(entry.path, (*real_paths, real))

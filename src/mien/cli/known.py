"""The people whom a command is to name: those of a gallery, or of a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import mien
from mien.cli.terminal import progress_bar
from mien.errors import FaceError, UsageError


@contextmanager
def known_people(
    path: Path | None,
    known: Path | None,
    method: str | None,
    *,
    create: bool = False,
    cropped: bool = False,
    scheduler: str | None = None,
) -> Iterator[mien.Gallery]:
    """The gallery of `-g`, or one in memory for `--known`."""
    if (path is None) == (known is None):
        raise UsageError("Give either -g FILE or --known PEOPLE.")
    with mien.Gallery(path, method=method, create=create) as people:
        if known:
            with progress_bar("Enrolling") as progress:
                people.enroll_folder(known, cropped=cropped, progress=progress, scheduler=scheduler)
            if not people.people():
                raise FaceError(f"Nobody could be enrolled from {known}/<name>/<photos>.")
        yield people

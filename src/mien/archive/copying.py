"""Copying found files into one folder."""

import filecmp
import itertools
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mien.types import Location, Report


def copy_files[Found: Location](
    reports: Iterable[Report[Found]], folder: str | os.PathLike[str]
) -> tuple[list[Report[Found]], int]:
    """Copy photos and videos into a folder, with their times, and never over another file.

    A second `a.jpg` becomes `a (2).jpg`. A file that is there already is not copied again.

    Args:
        reports: What `Archive.find` gave. Those with an error are passed over.
        folder: Where the copies go. It is made if need be.

    Returns:
        The reports, with an error where a file could not be copied, and the number of new copies.
    """
    (folder := Path(folder).expanduser()).mkdir(parents=True, exist_ok=True)
    done, copied = [], 0
    for report in reports:
        try:
            copied += not report.error and _copy(Path(report.file), folder)
            done.append(report)
        except OSError as error:
            done.append(replace(report, error=f"could not be copied: {error.strerror or error}"))
    return done, copied


def _copy(file: Path, folder: Path) -> bool:
    numbered = (f"{file.stem} ({number}){file.suffix}" for number in itertools.count(2))
    for name in itertools.chain([file.name], numbered):
        with suppress(FileExistsError):
            (folder / name).touch(exist_ok=False)  # This claims the name against any other program.
            break
        if (folder / name).is_file() and filecmp.cmp(file, folder / name, shallow=False):
            return False
    try:
        shutil.copy2(file, folder / name)
    except BaseException:
        (folder / name).unlink()
        raise
    return True

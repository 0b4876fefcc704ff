"""Blurring photos and videos, as users see it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mien._core.files import common_folder
from mien._core.threads import cores
from mien.blurring.photos import blur_photo, copy_suffix
from mien.detect.suspects import Suspects
from mien.errors import ModelUnavailableError, PhotoError, UsageError, VideoError
from mien.faces.batch import each_photo
from mien.gallery.gallery import Gallery
from mien.media.files import Input, inputs
from mien.media.kinds import holds_video
from mien.models import files
from mien.types import Progress

AnyPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Blurred:
    """What became of one photo or video."""

    file: str
    copy: str | None = None
    covered: int = 0
    """The faces that were covered. In a video, each counts once for as long as it was followed."""
    doubtful: int = 0
    """The further places that were covered, since they may be faces."""
    kept: int = 0
    error: str | None = None

    def to_json(self) -> dict[str, Any]:
        """The record that `--json` prints."""
        return vars(self).copy()


def blur(
    photos: AnyPath | Iterable[AnyPath],
    folder: AnyPath,
    *,
    gallery: Gallery | None = None,
    keep: str | Iterable[str] = (),
    progress: Progress | None = None,
) -> list[Blurred]:
    """Write copies in which every face is covered, but those of some people. A face can be missed.

    Args:
        photos: The path of a photo, a video or a folder, or a list of them. None is changed.
        folder: Where to write the copies, under the same names. Only earlier copies are replaced.
        gallery: Where the people to keep are enrolled.
        keep: The names of those whose faces are to show.
        progress: Called with the number of files done and their total.

    Returns:
        What became of each file, in input order.

    Raises:
        ModelError: The neural detector is not at hand. The cascade would miss too many faces.
    """
    given = [photos] if isinstance(photos, str | os.PathLike) else list(photos)
    if not all(isinstance(path, str | os.PathLike) for path in given):
        raise UsageError("blur copies files, so it takes the paths of photos, videos and folders.")
    names, suspects = _enrolled(gallery, [keep] if isinstance(keep, str) else keep), _suspects()
    root, output = common_folder(given), Path(folder)
    items = _originals(given, root, output)
    originals, claimed = {os.path.realpath(item.label) for item in items}, dict[str, Input]()

    def copy_of(item: Input, suffix: str) -> Path:
        copy = output / f"{os.path.relpath(item.label, root)}{suffix}"
        if (real := os.path.realpath(copy)) in originals:
            raise PhotoError(f"its copy would replace the original {copy}; give another folder")
        if (first := claimed.setdefault(real, item)) is not item:
            raise PhotoError(f"its copy would have the same name as that of {first.label}")
        return copy

    def work(item: Input) -> Blurred:
        file = Path(item.label)
        try:
            if holds_video(file):
                from mien.blurring.videos import blur_video

                copy = copy_of(item, "" if file.suffix.lower() == ".mp4" else ".mp4")
                counts = blur_video(file, copy, suspects, gallery, names)
            else:
                copy = copy_of(item, copy_suffix(file))
                counts = blur_photo(file, copy, suspects, gallery, names)
        except (VideoError, UsageError, OSError) as error:
            raise PhotoError(str(error)) from error
        return Blurred(item.label, str(copy), *counts)

    return [
        Blurred(item.label, error=str(result)) if isinstance(result, PhotoError) else result
        for item, result in each_photo(work, items, progress, cores())
    ]


def _enrolled(gallery: Gallery | None, keep: Iterable[str]) -> set[str]:
    """The names as the gallery spells them. A slip is refused before any copy is made."""
    if not (keep := list(keep)):
        return set()
    if gallery is None:
        raise UsageError("To keep someone's face, give the gallery in which they are enrolled.")
    people = gallery.store.people
    names = {people.name(people.get(name)) for name in keep}
    gallery.index()
    return names


def _suspects() -> Suspects:
    try:
        return Suspects(files.detector())
    except ModelUnavailableError as error:
        why = "Blurring needs the neural detector, since the cascade misses too many faces."
        raise ModelUnavailableError(f"{why} {error}") from error


def _originals(given: list[AnyPath], root: str, output: Path) -> list[Input]:
    """Each file once, without the copies of an earlier run that lie within the folders."""
    items = list({os.path.abspath(item.label): item for item in inputs(given)}.values())
    inside = output.resolve()
    if Path(root).resolve().is_relative_to(inside):
        return items
    return [item for item in items if not Path(item.label).resolve().is_relative_to(inside)]

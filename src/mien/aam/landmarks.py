"""Reading marked photos: 1-based `.pts`, `.asf`, and MUCT's CSV."""

import logging
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mien._core.linalg import Array
from mien._core.parsing import MB, Format, table_in, text_of
from mien.errors import DataError, PhotoError
from mien.media.files import inputs, is_photo_name
from mien.media.limits import MAX_SIDE
from mien.media.photo import Photo

log = logging.getLogger("mien")

_MUCT_NAME = re.compile(r"i(r?)(\d{3})[q-z]([a-e])-[mf][gn]")
_MUCT_CAMERAS = {"a": (0, 0), "b": (20, 0), "c": (38, 0), "d": (0, 21), "e": (0, -22)}
_MOST_NAMED = 3
_ONE_SHAPE = Format("a landmark file", MB, DataError)
_FORMATS = {".pts": _ONE_SHAPE, ".asf": _ONE_SHAPE, ".csv": Format("a list", 100 * MB, DataError)}
_COLUMN = re.compile(r"([xy])_?(\d{1,6})", re.IGNORECASE)
_HIDDEN = ("", "na", "n/a")
_THOUSANDS = re.compile(r"-?[1-9]\d?,\d{3}")


@dataclass(frozen=True, eq=False)
class Marked:
    """A photo and its landmarks."""

    photo: Path
    points: Array
    """0-based (x, y) in the upright photo; NaN for a hidden point."""
    source: str = ""
    """Where the points came from, for messages."""
    person: str = ""
    angles: tuple[float, float] = (np.nan, np.nan)
    """Yaw and pitch, if known. With `person` they teach the model how faces turn."""

    @property
    def label(self) -> str:
        """The name of these landmarks in messages: their source, or else the photo's path."""
        return self.source or str(self.photo)


def read_marked(folder: str | os.PathLike[str]) -> list[Marked]:
    """Read the landmarks under a folder and pair them with the photos of the same name.

    Landmarks that lack a photo are skipped with a warning in the log.

    Args:
        folder: A folder with photos and `.pts`, `.asf` or MUCT `.csv` files, at any depth.

    Returns:
        The marked photos, sorted by path.

    Raises:
        DataError: A file is malformed, a pairing is ambiguous, or no photo has landmarks.
    """
    if not os.path.isdir(folder):
        raise DataError(f"{folder} is not a folder.")
    files = inputs(folder)
    photos: dict[tuple[Path | None, str], list[Path]] = {}
    for photo in (Path(item.label) for item in files if item.expected):
        for home in (photo.parent, None):
            photos.setdefault((home, photo.stem.lower()), []).append(photo)

    marked: dict[Path, Marked] = {}
    missing = []
    for file in (Path(item.label) for item in files):
        for source, name, points in _shapes(file):
            beside = photos.get((file.parent, name.lower())) or photos.get((None, name.lower()), [])
            if len(beside) > 1:
                raise DataError(f"{source} could belong to {beside[0]} or to {beside[1]}.")
            if not beside:
                missing.append(source)
            elif beside[0] not in marked:
                marked[beside[0]] = _marked(beside[0], points, source, file.suffix.lower())
            elif marked[beside[0]].source != source:
                raise DataError(f"{source} and {marked[beside[0]].source} mark the same photo.")
    if missing:
        more = f" and {len(missing) - _MOST_NAMED} more" if len(missing) > _MOST_NAMED else ""
        log.warning("Skipped for want of a photo: %s%s.", "; ".join(missing[:_MOST_NAMED]), more)
    if not marked:
        raise DataError(f"{folder} has no photo with landmarks in a .pts, .asf or MUCT .csv file.")
    return [marked[photo] for photo in sorted(marked)]


def opened(photo: Path) -> Photo:
    """Open a training photo, raising a `DataError` that names it if that fails."""
    try:
        return Photo(photo)
    except PhotoError as error:
        raise DataError(f"{photo}: {error}") from error


def _marked(photo: Path, points: Array, source: str, suffix: str) -> Marked:
    hidden = (points == 0).all(axis=1) | (points == -1).all(axis=1) | np.isnan(points).any(axis=1)
    if suffix == ".asf":
        points = points * opened(photo).size
    points = np.where(hidden[:, None], np.nan, points - (suffix == ".pts"))
    if not (muct := _MUCT_NAME.fullmatch(photo.stem)):
        return Marked(photo, points, source)
    yaw, pitch = _MUCT_CAMERAS[muct[3]]
    return Marked(photo, points, source, muct[1] + muct[2], (-yaw if muct[1] else yaw, pitch))


def _shapes(file: Path) -> Iterator[tuple[str, str, Array]]:
    """Each shape of a file: where it stands, its photo's name without the ending, its numbers."""
    kind = file.suffix.lower()
    if kind not in _FORMATS or file.name.startswith("._"):
        return
    with _FORMATS[kind].reading(file):
        if kind == ".csv":
            yield from _csv_shapes(file)
        else:
            lines = (line.partition("#")[0] for line in text_of(file).splitlines())
            rows = [row for line in lines if (row := line.replace(";", " ").split())]
            yield str(file), file.stem, (_pts if kind == ".pts" else _asf)(rows)


def _pts(rows: list[list[str]]) -> Array:
    head, _, rest = " ".join(word for row in rows for word in row).partition("{")
    body, closed, beyond = rest.partition("}")
    if not (closed and (found := re.search(r"n_points ?: ?(\d{1,9})\b", head, re.IGNORECASE))):
        raise ValueError("expected 'n_points: N', then the points between { and }")
    if "{" in beyond:
        raise ValueError("it holds several shapes. Keep one")
    count, words = int(found[1]), [word for cell in body.split() if (word := cell.strip(","))]
    # The count tells whether a comma separates x from y or is a decimal mark.
    parted = body.replace(",", " ").split()
    return _points(parted if len(words) == count == len(parted) / 2 else words, count)


def _asf(rows: list[list[str]]) -> Array:
    if not (rows and len(rows[0]) == 1 and re.fullmatch(r"\d{1,9}", rows[0][0])):
        raise ValueError("expected the number of points on the first line that is no comment")
    listed = [row for row in rows[1:] if len(row) >= 4 and row[0].isdigit() and row[1].isdigit()]
    return _points([word for row in listed for word in row[2:4]], int(rows[0][0]))


def _csv_shapes(file: Path) -> Iterator[tuple[str, str, Array]]:
    if not (table := table_in(text_of(file), _is_header)):
        log.info("Passed over %s, which has no columns x00, y00, x01 and so on.", file)
        return
    header, rows = table
    columns, titles = _columns(header), [title.lower() for title in header]
    numbers, places = sorted({column[0] for column in columns}), [column[2] for column in columns]
    if [column[:2] for column in columns] != [(n, axis) for n in numbers for axis in "xy"]:
        raise ValueError("each point needs one x column and one y column")
    name = titles.index("name") if "name" in titles else 0
    for line, cells in rows:
        try:
            if len(cells) <= max(name, *places):
                raise ValueError(f"{len(cells)} cells under a header of {len(header)}")
            points = _points([cells[place] for place in places], len(numbers))
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None
        stem = Path(cells[name]).stem if is_photo_name(cells[name]) else cells[name]
        yield f"{file}, line {line} ({stem})", stem, points


def _is_header(cells: list[str]) -> bool:
    """Whether a row names over four coordinates, which a list of boxes does not."""
    return len(_columns(cells)) > 4


def _columns(header: list[str]) -> list[tuple[int, str, int]]:
    """The point's number, the axis and the place of each column of coordinates, in that order."""
    matches = enumerate(map(_COLUMN.fullmatch, header))
    return sorted((int(found[2]), found[1].lower(), place) for place, found in matches if found)


def _points(words: list[str], count: int) -> Array:
    if len(words) != 2 * count:
        raise ValueError(f"{count} points are announced, but {len(words) / 2:g} follow")
    if commas := [word for word in words if "," in word]:
        grouped = len(commas) < len(words) and all(map(_THOUSANDS.fullmatch, commas))
        if grouped or any("." in word for word in words):
            raise ValueError(f"{commas[0]!r} may hold thousands or decimals. Write it as 1234.5")
    return np.array(list(map(_coordinate, words))).reshape(-1, 2)


def _coordinate(word: str) -> float:
    try:
        value = np.nan if word.lower() in _HIDDEN else float(word.replace(",", "."))
    except ValueError:
        raise ValueError(f"{word[:40]!r} is not a number") from None
    if abs(value) > 2 * MAX_SIDE:
        raise ValueError(f"the coordinate {value:g} is beyond any photo")
    return value

"""Reading marked photos: 1-based `.pts`, `.asf`, and MUCT's CSV."""

import csv
import logging
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mien.errors import DataError, PhotoError
from mien.linalg import Array
from mien.media.files import inputs
from mien.media.photo import Photo

log = logging.getLogger("mien")

_MUCT_NAME = re.compile(r"i(r?)(\d{3})[q-z]([a-e])-[mf][gn]")
_MUCT_CAMERAS = {"a": (0, 0), "b": (20, 0), "c": (38, 0), "d": (0, 21), "e": (0, -22)}
_MOST_NAMED = 3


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
        return self.source or str(self.photo)


def read_marked(folder: str | os.PathLike[str]) -> list[Marked]:
    """The marked photos under a folder, by path. Landmarks that lack a photo are reported."""
    if not Path(folder).is_dir():
        raise DataError(f"{folder} is not a folder.")
    files = inputs(folder)
    photos: dict[str, list[Path]] = {}
    for item in files:
        if item.expected:
            photos.setdefault(Path(item.label).stem.lower(), []).append(Path(item.label))

    marked: dict[Path, Marked] = {}
    missing = []
    for file in (Path(item.label) for item in files):
        for source, name, points in _shapes(file):
            namesakes = photos.get(name.lower(), [])
            beside = [path for path in namesakes if path.parent == file.parent] or namesakes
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
    if kind not in (".pts", ".asf", ".csv") or file.name.startswith("._"):
        return
    try:
        lines = file.read_text(encoding="utf-8-sig").splitlines()
        if kind == ".csv":
            yield from _csv_shapes(file, lines)
        else:
            rows = [row for line in lines if (row := line.partition("#")[0].split())]
            yield str(file), file.stem, (_pts if kind == ".pts" else _asf)(rows)
    except UnicodeDecodeError:
        raise DataError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, ValueError, csv.Error) as error:
        raise DataError(f"{file}: {error}") from None


def _pts(rows: list[list[str]]) -> Array:
    text = " ".join(word for row in rows for word in row)
    if not (found := re.search(r"n_points ?: ?(\d+) ?\{(.*)\}", text, re.IGNORECASE)):
        raise ValueError("expected 'n_points: N', then the points between { and }")
    return _points(found[2].split(), int(found[1]))


def _asf(rows: list[list[str]]) -> Array:
    if not (rows and len(rows[0]) == 1 and rows[0][0].isdigit()):
        raise ValueError("expected the number of points on the first line that is no comment")
    listed = [row for row in rows[1:] if len(row) >= 4 and row[0].isdigit() and row[1].isdigit()]
    return _points([word for row in listed for word in row[2:4]], int(rows[0][0]))


def _csv_shapes(file: Path, lines: list[str]) -> Iterator[tuple[str, str, Array]]:
    heads = (n for n, line in enumerate(lines) if re.search(r"\bx0+\b", line, re.IGNORECASE))
    if (top := next(heads, None)) is None:
        log.info("Passed over %s, which has no column x00.", file)
        return
    rows = csv.reader(lines[top:], delimiter=max(",;\t", key=lines[top].count))
    header = [cell.strip().lower() for cell in next(rows)]
    numbered = [(int(c[1:]), c[0], n) for n, c in enumerate(header) if re.fullmatch(r"[xy]\d+", c)]
    columns, name = (
        [n for *_, n in sorted(numbered)],
        header.index("name") if "name" in header else 0,
    )
    for line, row in enumerate(rows, top + 2):
        if not "".join(row).strip():
            continue
        try:
            if len(row) <= max(columns) or "".join(row[len(header) :]).strip():
                raise ValueError(f"{len(row)} cells under a header of {len(header)}")
            points = _points(
                [row[column].strip() or "nan" for column in columns], len(columns) // 2
            )
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None
        stem = re.sub(r"\.(jpe?g|png)$", "", row[name].strip(), flags=re.IGNORECASE)
        yield f"{file}, line {line} ({stem})", stem, points


def _points(words: list[str], count: int) -> Array:
    if len(words) != 2 * count:
        raise ValueError(f"{count} points are announced, but {len(words) / 2:g} follow")
    points = np.array([float(word) for word in words]).reshape(-1, 2)
    if np.isinf(points).any():
        raise ValueError("a coordinate is infinite")
    return points

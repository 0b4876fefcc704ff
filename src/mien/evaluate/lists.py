"""Label lists and pair lists, as people type them and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mien.errors import DataError
from mien.pipeline.recipe import plain

_MOST_BYTES = 100_000_000
_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 50
_FILE_HEADERS = {"file", "filename", "filepath", "path", "image", "imagepath", "photo"}
_NAME_HEADERS = {"name", "person", "label", "identity", "subject"}
_WHOLE_NUMBER = re.compile(r"(\d{1,9})(?:[.,]0+)?")


class Label(NamedTuple):
    file: str
    name: str
    groups: dict[str, str]


class ListedPair(NamedTuple):
    first: tuple[str, int]
    """A name and the number of one of that person's photos."""
    second: tuple[str, int]
    fold: int


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise DataError(f"{path} is over {_MOST_BYTES // 10**6} MB, too large for a list.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise DataError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}.") from None


def read_labels(text: str, path: Path) -> list[Label] | None:
    """The rows under a header with a file and a name column; None if there is no such header."""
    for separator in _SEPARATORS:
        rows = _rows(text, separator, path)
        for _, (_, header) in zip(range(_ROWS_ABOVE_HEADER), rows, strict=False):
            keys = list(map(plain, header))
            files = [place for place, key in enumerate(keys) if key in _FILE_HEADERS]
            names = [place for place, key in enumerate(keys) if key in _NAME_HEADERS]
            if files and names:
                file, name = (_only(places, header, path) for places in (files, names))
                return list(_labels(rows, header, file, name, path))
    return None


def read_pairs(text: str, path: Path) -> list[ListedPair] | None:
    """LFW's format: `folds size`, then `name n1 n2` or `name1 n1 name2 n2`. None if no pairs."""
    pairs: list[tuple[tuple[str, int], tuple[str, int]]] = []
    counts: list[int] = []
    for line_number, line in enumerate(text.splitlines(), 1):
        cells = _pair_cells(line)
        numbers = [int(found[1]) if (found := _WHOLE_NUMBER.fullmatch(c)) else None for c in cells]
        match numbers:
            case [None, int(first), int(second)]:
                pairs.append(((cells[0], first), (cells[0], second)))
            case [_, int(first), _, int(second)]:
                pairs.append(((cells[0], first), (cells[2], second)))
            case [int(_)] | [int(_), int(_)] if not pairs:
                counts = [number for number in numbers if number is not None]
            case [_, *_] if pairs and not line.lstrip().startswith("#"):
                raise DataError(
                    f"{path}, line {line_number}: expected `name n1 n2` or `name1 n1 name2 n2`."
                )
    if not pairs:
        return None
    folds, size = (counts if len(counts) == 2 else [1, *counts, len(pairs) / 2])[:2]
    if len(pairs) != 2 * folds * size:
        raise DataError(
            f"{path} announces {2 * folds * size} pairs at its top but holds {len(pairs)}."
        )
    return [ListedPair(*pair, int(place // (2 * size))) for place, pair in enumerate(pairs)]


def _pair_cells(line: str) -> list[str]:
    separator = next((mark for mark in "\t;|," if mark in line), None)
    return [clean for cell in line.split(separator) if (clean := cell.strip().strip('"').strip())]


def _rows(text: str, separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise DataError(f"{path}, line {reader.line_num}: {error}.") from None


def _only(places: list[int], header: list[str], path: Path) -> int:
    if len(places) > 1:
        first, second = (header[place] for place in places[:2])
        raise DataError(f"{path}: the columns {first!r} and {second!r} mean the same. Rename one.")
    return places[0]


def _labels(
    rows: Iterator[tuple[int, list[str]]], header: list[str], file: int, name: int, path: Path
) -> Iterator[Label]:
    others = {p: title.lower() for p, title in enumerate(header) if title and p not in (file, name)}
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise DataError(f"{path}, line {line} has more cells than the header. Quote its text.")
        cells = [*cells, *[""] * len(header)][: len(header)]
        if cells == header:  # Two lists were pasted together.
            continue
        if not (cells[file] and cells[name]):
            raise DataError(f"{path}, line {line} lacks a {'name' if cells[file] else 'file'}.")
        yield Label(cells[file], cells[name], {title: cells[p] for p, title in others.items()})

"""Label lists and pair lists, as people type them and spreadsheets save them."""

import re
from typing import NamedTuple

from mien._core.parsing import table_in
from mien.methods.recipes.definition import plain

_FILE_HEADERS = {"file", "filename", "filepath", "path", "image", "imagepath", "photo"}
_NAME_HEADERS = {"name", "person", "label", "identity", "subject"}
_WHOLE_NUMBER = re.compile(r"(\d{1,9})(?:[.,]0+)?")
_CONTROL = re.compile(r"[\0-\b\n-\x1f]")


class Label(NamedTuple):
    """One row of a label list, with its further columns in `groups`."""

    file: str
    name: str
    groups: dict[str, str]


class ListedPair(NamedTuple):
    """One line of a pair list, and the fold that it falls in."""

    first: tuple[str, int]
    """A name and the number of one of that person's photos."""
    second: tuple[str, int]
    fold: int


def read_labels(text: str) -> list[Label] | None:
    """The rows under a header with a file and a name column; None if there is no such header."""
    if not (table := table_in(text, _is_header)):
        return None
    header, rows = table
    file, name = _only(header, _FILE_HEADERS), _only(header, _NAME_HEADERS)
    others = {p: title.lower() for p, title in enumerate(header) if title and p not in (file, name)}
    if len(set(others.values())) < len(others):
        raise ValueError("two columns have the same title. Rename one")
    labels = []
    for line, cells in rows:
        cells += [""] * (len(header) - len(cells))
        if not (cells[file] and cells[name]):
            raise ValueError(f"line {line} lacks a {'name' if cells[file] else 'file'}")
        if _CONTROL.search(cells[file] + cells[name]):
            raise ValueError(f"line {line} has a line break or control character in a name")
        labels.append(Label(cells[file], cells[name], {t: cells[p] for p, t in others.items()}))
    return labels


def read_pairs(text: str) -> list[ListedPair] | None:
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
                raise ValueError(f"line {line_number} is not `name n1 n2` or `name1 n1 name2 n2`")
    if not pairs:
        return None
    folds, size = (counts if len(counts) == 2 else [1, *counts, len(pairs) / 2])[:2]
    if len(pairs) != 2 * folds * size:
        raise ValueError(f"it announces {2 * folds * size} pairs at its top but holds {len(pairs)}")
    return [ListedPair(*pair, int(place // (2 * size))) for place, pair in enumerate(pairs)]


def _pair_cells(line: str) -> list[str]:
    separator = next((mark for mark in "\t;|," if mark in line), None)
    return [clean for cell in line.split(separator) if (clean := cell.strip().strip('"').strip())]


def _is_header(cells: list[str]) -> bool:
    keys = set(map(plain, cells))
    return bool(keys & _FILE_HEADERS and keys & _NAME_HEADERS)


def _only(header: list[str], titles: set[str]) -> int:
    first, *more = (place for place, title in enumerate(header) if plain(title) in titles)
    if more:
        raise ValueError(
            f"the columns {header[first]!r} and {header[more[0]]!r} mean the same. Rename one"
        )
    return first

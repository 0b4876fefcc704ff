"""Reading a recipe's TOML into a definition that needs no other file. See docs/recipes.md."""

import difflib
import json
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from mien.errors import UsageError

_FIELDS = ("summary", "describer", "detector", "size", "stage")
_DESCRIBERS = ("pixels", "classic", "neural")
_DETECTORS = ("cascade", "yunet")
_LEAST_SIDE, _LONGEST_SIDE = 16, 256


class Choice(NamedTuple):
    """All that it takes to build a method again."""

    name: str
    definition: str | None = None


def read_recipe(path: Path) -> tuple[str, str]:
    """A recipe's summary, and its definition as JSON in which equal recipes are equal text."""
    try:
        table = lower_keys(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        definition = json.dumps(_definition(table, path.parent), sort_keys=True, allow_nan=False)
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}.") from None
    except (ValueError, TypeError) as error:
        raise UsageError(f"{path}: {error}; see docs/recipes.md") from None
    return str(table.get("summary", "")), definition


def lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in table.items()}


def one_of(value: object, known: tuple[str, ...] | list[str], what: str) -> str:
    """The known name that `value` spells, in any letter case."""
    by_key = {plain(name): name for name in known}
    if isinstance(value, str) and plain(value) in by_key:
        return by_key[plain(value)]
    close = difflib.get_close_matches(plain(str(value)), by_key, n=1)
    hint = f"did you mean {by_key[close[0]]}?" if close else f"choose from: {', '.join(known)}"
    raise UsageError(f"there is no {what} {value!r} ({hint})")


def plain(name: str) -> str:
    """Without what varies in how people type a name."""
    return "".join(filter(str.isalnum, name.lower()))


def _definition(table: dict[str, Any], folder: Path) -> dict[str, Any]:
    table = {one_of(field, _FIELDS, "field"): value for field, value in table.items()}
    describer = one_of(table.get("describer", "pixels"), _DESCRIBERS, "describer")
    definition: dict[str, Any] = {"describer": describer, "stages": _stages(table.get("stage"))}

    detector = table.get("detector", "yunet" if describer == "neural" else "cascade")
    if isinstance(detector, str) and detector.strip().lower().endswith(".xml"):
        file = folder / detector.strip().replace("\\", "/")
        definition["cascade"], detector = file.read_text(encoding="utf-8-sig"), "cascade"
    definition["detector"] = one_of(detector, _DETECTORS, "detector")
    if describer == "neural" and definition["detector"] != "yunet":
        raise ValueError("the neural describer needs the five points of the yunet detector")

    if "size" in table:
        if describer != "pixels":
            raise ValueError("size goes only with the pixels describer")
        definition["size"] = _size(table["size"])
    return definition


def _size(size: object) -> list[int]:
    sides = size if isinstance(size, list) and len(size) == 2 else [None]
    if not all(side in range(_LEAST_SIDE, _LONGEST_SIDE + 1) for side in sides):
        raise ValueError(f"size must be [width, height], each {_LEAST_SIDE} to {_LONGEST_SIDE}")
    return [int(side) for side in sides if side]


def _stages(stages: object) -> list[dict[str, Any]]:
    if not (isinstance(stages, list) and stages and all(isinstance(s, dict) for s in stages)):
        raise ValueError("a recipe needs one or more [[stage]] tables")
    tables = [lower_keys(stage) for stage in stages]
    if not all("use" in stage for stage in tables):
        raise ValueError('each [[stage]] needs a line such as use = "Eigenfaces"')
    return tables

"""Reading a recipe's TOML into a definition that needs no other file. See docs/recipes.md."""

import base64
import difflib
import json
from pathlib import Path
from typing import Any

from mien._core.parsing import MB, Format, text_of, toml_of
from mien.errors import UsageError

_FIELDS = ("summary", "describer", "detector", "size", "aam", "stage")
_DESCRIBERS = ("pixels", "classic", "neural", "geometry")
_AAM_FIELDS = ("model", "view", "relight", "poses")
_VIEWS = ("as-is", "frontal", "shape-free")
_MOST_POSES = 12
_DETECTORS = ("cascade", "yunet")
_LEAST_SIDE, _LONGEST_SIDE = 16, 256
_MOST_STAGES = 10
_LARGEST_SETTING = 1e15
_RECIPE = Format("a recipe", MB // 10, UsageError, "docs/recipes.md")
_CASCADE = Format("a cascade", 10 * MB, UsageError)


def read_recipe(path: Path) -> tuple[str, str]:
    """A recipe's summary, and its definition as JSON in which equal recipes are equal text."""
    with _RECIPE.reading(path):
        table = toml_of(path)
        definition = json.dumps(_definition(table, path.parent), sort_keys=True)
    return str(table.get("summary", "")), definition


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
    embedder = one_of(table.get("describer", "pixels"), _DESCRIBERS, "describer")
    definition: dict[str, Any] = {"describer": embedder, "stages": _stages(table.get("stage"))}

    detector = table.get("detector", "yunet" if embedder == "neural" else "cascade")
    if isinstance(detector, str) and detector.strip().lower().endswith(".xml"):
        definition["cascade"], detector = _cascade(_beside(folder, detector)), "cascade"
    definition["detector"] = one_of(detector, _DETECTORS, "detector")
    if embedder == "neural" and definition["detector"] != "yunet":
        raise ValueError("the neural describer needs the five points of the yunet detector")

    if "size" in table:
        if embedder != "pixels":
            raise ValueError("size goes only with the pixels describer")
        definition["size"] = _size(table["size"])
    if "aam" in table:
        if embedder == "neural":
            raise ValueError("[aam] does not go with the neural describer")
        definition["aam"] = _aam(table["aam"], folder)
        if embedder == "geometry" and definition["aam"]["view"] == "shape-free":
            raise ValueError("the shape-free view leaves no geometry to describe")
    elif embedder == "geometry":
        raise ValueError("the geometry describer needs an [aam] table")
    return definition


def _cascade(file: Path) -> str:
    from mien.detect.cascade_checks import check_cascade

    with _CASCADE.reading(file):
        xml = text_of(file).lstrip()
        xml = xml if xml.startswith("<?xml") else f'<?xml version="1.0"?>\n{xml}'
        check_cascade(xml)
    return xml


def _aam(table: object, folder: Path) -> dict[str, Any]:
    from mien.aam.model import AAM
    from mien.aam.pose import check_angles
    from mien.aam.storage import read

    fields = table.items() if isinstance(table, dict) else ()
    given = {one_of(field, _AAM_FIELDS, "[aam] field"): value for field, value in fields}
    if not isinstance(given.get("model"), str):
        raise ValueError('[aam] needs a line such as model = "faces.npz"')
    if not isinstance(relight := given.get("relight", False), bool):
        raise ValueError("relight must be true or false")
    view, poses = one_of(given.get("view", _VIEWS[0]), _VIEWS, "view"), _poses(given.get("poses"))
    if poses and view == "shape-free":
        raise ValueError("poses do not go with the shape-free view, in which they all look alike")
    for pose in poses:
        check_angles(*pose)
    file = _beside(folder, given["model"])
    AAM.from_bytes(data := read(file), str(file))  # Refused now, while it has a name.
    model = base64.b64encode(data).decode("ascii")
    return {"model": model, "view": view, "relight": relight, "poses": poses}


def _poses(poses: object) -> list[list[float]]:
    listed = poses if isinstance(poses, list) else [] if poses is None else [None]
    pairs: list[Any] = [pose if isinstance(pose, list) else [pose, 0] for pose in listed]
    numeric = all(len(pair) == 2 and {*map(type, pair)} <= {int, float} for pair in pairs)
    if not numeric or len(pairs) > _MOST_POSES:
        raise ValueError(f"poses must list up to {_MOST_POSES} yaws or [yaw, pitch] pairs")
    return [[float(angle) for angle in pair] for pair in pairs]


def _beside(folder: Path, name: str) -> Path:
    return folder / name.strip().replace("\\", "/")


def _size(size: object) -> list[int]:
    sides = size if isinstance(size, list) and len(size) == 2 else [None]
    if not all(side in range(_LEAST_SIDE, _LONGEST_SIDE + 1) for side in sides):
        raise ValueError(f"size must be [width, height], each {_LEAST_SIDE} to {_LONGEST_SIDE}")
    return [int(side) for side in sides if side]


def _stages(stages: object) -> list[dict[str, Any]]:
    if not (isinstance(stages, list) and stages and all(isinstance(s, dict) for s in stages)):
        raise ValueError("a recipe needs one or more [[stage]] tables")
    if len(stages) > _MOST_STAGES:
        raise ValueError(f"a recipe has at most {_MOST_STAGES} stages, not {len(stages)}")
    if not all("use" in stage for stage in stages):
        raise ValueError('each [[stage]] needs a line such as use = "Eigenfaces"')
    return [{key: _setting(key, value) for key, value in stage.items()} for stage in stages]


def _setting(key: str, value: object) -> object:
    """A word in the letter case that its stage knows, a number, or a list or table of numbers."""
    if isinstance(value, str):
        word = value.strip()
        return value if key == "use" else word.upper() if key == "vectors" else word.lower()
    listed = value if isinstance(value, list) else [value]
    rows: list[Any] = listed if all(isinstance(row, list) for row in listed) else [listed]
    numbers = (isinstance(n, int | float) and abs(n) <= _LARGEST_SETTING for r in rows for n in r)
    if len(set(map(len, rows))) > 1 or not all(numbers):
        raise ValueError(
            f"{key} must be a word, a number up to {_LARGEST_SETTING:g}, a list of such numbers, "
            "or equally long lists of them"
        )
    return value

"""The model file: an .npz of plain arrays, named by their place among the model's dataclasses."""

import dataclasses
import io
import typing
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mien._core.files import replacing
from mien._core.linalg import Array, Labels
from mien._core.parsing import MB, Format
from mien.aam.consistency import check_model
from mien.aam.parameters import Parameters
from mien.aam.shapes import Shapes
from mien.errors import ModelError

VERSION = 1
_MARK = "mien_aam_version"
_FILE = Format("an appearance model", 500 * MB, ModelError)
_LARGEST_VALUE = 1e6
# NumPy's codes for the types that a field may be stored as.
_CODES: dict[object, str] = {
    Array: "fd",
    Labels: "ilq",
    Shapes: "D",
    float: "dilq",
    str: "U",
    bool: "?",
}


def read(path: Path) -> bytes:
    """The bytes of a model file, or a `ModelError` if it is unreadable or too large."""
    with _FILE.reading(path):
        return path.read_bytes()


def write(model: Parameters, path: Path) -> None:
    """Write a model's file atomically, so that a failure leaves an earlier model whole."""
    arrays: dict[str, Any] = {_MARK: VERSION, **dict(_flattened(model, "model"))}
    try:
        # Given a name instead of an open file, NumPy would add ".npz" to any other suffix.
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez(file, **arrays)
    except OSError as error:
        raise ModelError(f"{path} cannot be written: {error.strerror}.") from None


def decode[Model: Parameters](kind: type[Model], data: bytes, label: str) -> Model:
    """Build and check a model of class `kind` from a file's bytes, which errors call `label`."""
    retrain = "Make one with `mien aam train`."
    foreign = ModelError(f"{label} is not an appearance model of mien's. {retrain}")
    if not data.startswith(b"PK"):
        raise foreign
    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            if _MARK not in arrays:
                raise foreign
            _check_packing(arrays.zip.infolist())
            if (version := int(arrays[_MARK])) != VERSION:
                fix = "Upgrade mien" if version > VERSION else "Train it again"
                raise ModelError(f"{label} has format {version}; this mien reads {VERSION}. {fix}.")
            model: Model = _built(kind, arrays, "model")
        check_model(model)
        return model
    except ModelError:
        raise
    except Exception as error:  # Broken archives and headers raise many kinds.
        raise ModelError(f"{label} is damaged ({error}). Copy it again, or train again.") from None


def _check_packing(members: list[zipfile.ZipInfo]) -> None:
    """Only these two ways of packing are sure to stop at the size that a member states."""
    bounded = {m.compress_type for m in members} <= {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}
    if not bounded or sum(member.file_size for member in members) > _FILE.most_bytes:
        raise ValueError(f"it may unpack to over {_FILE.most_bytes // MB} MB")


def _flattened(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            yield from _flattened(getattr(value, field.name), f"{name}.{field.name}")
    elif isinstance(value, tuple):
        yield name, len(value)
        for number, item in enumerate(value):
            yield from _flattened(item, f"{name}.{number}")
    else:
        yield name, value


def _built(kind: Any, arrays: Mapping[str, Any], name: str) -> Any:
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        fields = dataclasses.fields(kind)
        return kind(*(_built(field.type, arrays, f"{name}.{field.name}") for field in fields))
    array = arrays[name]
    if typing.get_origin(kind) is tuple:
        item = typing.get_args(kind)[0]
        return tuple(_built(item, arrays, f"{name}.{number}") for number in range(array))
    if array.dtype.char not in _CODES[kind] or (array.ndim == 0) != (kind in (float, str, bool)):
        raise ValueError(f"{name} cannot be {array.dtype} of shape {array.shape}")
    if kind is not str and not np.abs(array).max(initial=0) <= _LARGEST_VALUE:
        raise ValueError(f"{name} holds NaN or a value beyond {_LARGEST_VALUE:g}")
    return array if array.ndim else array.item()

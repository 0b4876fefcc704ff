"""The model file: an .npz of plain arrays, named by their place among the model's dataclasses."""

import dataclasses
import io
import tempfile
import typing
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from mien.errors import ModelError

Model = TypeVar("Model")

VERSION = 1
_MARK = "mien_aam_version"


def write(model: object, path: Path) -> None:
    """All of the file or none, so that a failure leaves an earlier model whole."""
    arrays: dict[str, Any] = {_MARK: VERSION, **dict(_flattened(model, "model"))}
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".mien-") as folder:
            draft = Path(folder, "model.npz")
            np.savez(draft, **arrays)
            draft.replace(path)
    except OSError as error:
        raise ModelError(f"{path} cannot be written: {error.strerror}.") from None


def decode(kind: type[Model], data: bytes, label: str) -> Model:
    retrain = "Make one with `mien aam train`."
    foreign = ModelError(f"{label} is not an appearance model of mien's. {retrain}")
    if not data.startswith(b"PK"):
        raise foreign
    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            if _MARK not in arrays:
                raise foreign
            if (version := int(arrays[_MARK])) != VERSION:
                fix = "Upgrade mien" if version > VERSION else "Train it again"
                raise ModelError(f"{label} has format {version}; this mien reads {VERSION}. {fix}.")
            return typing.cast(Model, _built(kind, arrays, "model"))
    except ModelError:
        raise
    except Exception as error:  # Broken archives and headers raise many kinds.
        raise ModelError(f"{label} is damaged ({error}). Copy it again, or train again.") from None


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
    if array.dtype.kind in "fc" and not np.isfinite(array).all():
        raise ValueError(f"{name} is not finite")
    return array if array.ndim else array.item()

"""The methods by name. Each is a module with a `build` function, imported only when used."""

import functools
import importlib
import logging
import os
from typing import TYPE_CHECKING

from mien.errors import ModelUnavailableError, UsageError
from mien.parallel import ordered_map

if TYPE_CHECKING:
    from mien.pipeline.method import Method

log = logging.getLogger("mien")

_SUMMARIES = {
    "neural": "YuNet and an embedding network. The default, for photos taken anywhere.",
    "classic": "Haar cascade, pupils, Gabor features and a discriminant learnt from the gallery. "
    "No download; for faces that look at the camera.",
}


def methods() -> dict[str, str]:
    """The name and summary of every method."""
    return dict(_SUMMARIES)


def known_name(name: str) -> str:
    if (clean := name.strip().lower()) not in _SUMMARIES:
        raise UsageError(f"There is no method {name!r}. Choose from: {', '.join(_SUMMARIES)}.")
    return clean


def get_method(name: str) -> "Method":
    """A method whose models load on first use, once a process."""
    return _built(known_name(name), os.environ.get("MIEN_MODELS"), os.environ.get("MIEN_CACHE"))


def ready_method(name: str | None, describing: bool = True) -> "Method":
    """A method with its models loaded. Only one that was not asked for is ever swapped."""
    method = get_method(name or "neural")
    stages = [method.detector.load, method.describer.load] if describing else [method.detector.load]
    try:
        list(ordered_map(lambda load: load(), stages))
    except ModelUnavailableError:
        if name:
            raise
        log.warning("The neural models are not on disk and could not be downloaded: using classic.")
        return ready_method("classic")
    return method


@functools.cache
def _built(name: str, *_model_folders: str | None) -> "Method":
    method: Method = importlib.import_module(f"mien.pipeline.{name}").build()
    return method

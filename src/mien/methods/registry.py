"""The methods by name: a module with a `build` function, or a TOML file in `recipes`."""

# `Method` is slow to import, and signatures must be readable without it.
from __future__ import annotations

import functools
import importlib
import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING

from mien._core.threads import ordered_map
from mien.errors import ModelUnavailableError, UsageError
from mien.methods.choice import Choice
from mien.methods.recipes.definition import one_of, read_recipe

if TYPE_CHECKING:
    from mien.methods.contracts import Method

log = logging.getLogger("mien")

type Wanted = str | os.PathLike[str] | Method
"""A method's name, a recipe's file, or a method itself."""

MODULES = {
    "neural": "YuNet and an embedding network. The default, for photos taken anywhere.",
    "classic": "Haar cascade, pupils, Gabor features and a discriminant learnt from the gallery. "
    "No download; for faces that look at the camera.",
    "robust": "As classic, after an appearance model has turned the face to the front. "
    "No download; for faces turned by up to about 30 degrees.",
}


def summaries() -> dict[str, str]:
    """The name and summary of every method."""
    return MODULES | {name: read_recipe(path)[0] for name, path in _recipes().items()}


def choice_of(method: Wanted | Choice) -> Choice:
    """What a gallery stores of a method."""
    if isinstance(method, Choice):
        return method
    if not isinstance(method, str | os.PathLike):
        return method.choice
    if (path := Path(method)).suffix.lower() == ".toml":
        return Choice(path.name, read_recipe(path)[1])
    if path.name in MODULES:
        return Choice(path.name)
    try:
        name = one_of(os.fspath(method), [*MODULES, *_recipes()], "method")
    except UsageError as error:
        raise UsageError(f"{error}. See `mien methods`, or give a recipe's .toml file.") from None
    return Choice(name, None if name in MODULES else read_recipe(_recipes()[name])[1])


def get_method(method: Wanted | Choice) -> Method:
    """A method whose models load on first use, once a process."""
    if not isinstance(method, str | os.PathLike | Choice):
        return method
    return _built(choice_of(method), os.environ.get("MIEN_MODELS"), os.environ.get("MIEN_CACHE"))


def is_registered(method: Method) -> bool:
    """Whether another process can build this very method from its `choice`."""
    return bool(method.definition or method.name in MODULES) and get_method(method.choice) is method


def ready_method(asked: Wanted | Choice | None, embedding: bool = True) -> Method:
    """A method with its models loaded. Only one that was not asked for is ever swapped."""
    from mien._core.opencv import tell_of_replaced_wheel

    tell_of_replaced_wheel()
    method = get_method(asked or "neural")
    stages = [method.detector.load, method.embedder.load] if embedding else [method.detector.load]
    try:
        list(ordered_map(lambda load: load(), stages))
    except ModelUnavailableError:
        if asked:
            raise
        log.warning("The neural models are not on disk and could not be downloaded: using robust.")
        return ready_method("robust")
    return method


def _recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).with_name("recipes").glob("*.toml"))}


@functools.lru_cache(maxsize=64)
def _built(choice: Choice, *_model_folders: str | None) -> Method:
    module, arguments = ("recipes.building", choice) if choice.definition else (choice.name, ())
    method: Method = importlib.import_module(f"mien.methods.{module}").build(*arguments)
    return method

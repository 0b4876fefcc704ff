"""Everything that a user can import has a docstring that mentions each of its parameters."""

import dataclasses
import importlib
import inspect
import re
from functools import cached_property
from pathlib import Path

import pytest

import mien

ROOT = Path(mien.__file__).parent
PACKAGES = sorted(
    ".".join(stub.parent.relative_to(ROOT.parent).parts) for stub in ROOT.rglob("__init__.pyi")
)
MODULES = ["mien.estimator", "mien.pipeline.landmarks"]


def is_ours(item):
    return (getattr(item, "__module__", None) or "").partition(".")[0] == "mien"


def exported(module):
    """The functions and classes in `__all__`, or else the public ones that a module defines."""
    names = getattr(module, "__all__", None) or [
        name
        for name, item in vars(module).items()
        if not name.startswith("_") and getattr(item, "__module__", None) == module.__name__
    ]
    items = {name: getattr(module, name) for name in names}
    return {name: item for name, item in items.items() if callable(item) and is_ours(item)}


def parameters(function):
    return [name for name in inspect.signature(function).parameters if name not in ("self", "cls")]


def class_entries(name, cls):
    """The label, docstring and parameters of a class, and of its public methods and properties."""
    is_record = dataclasses.is_dataclass(cls) or issubclass(cls, tuple)
    exempt = is_record or issubclass(cls, BaseException) or not is_ours(cls.__init__)
    # A dataclass or NamedTuple with no docstring is given its signature as one.
    written = cls.__doc__ if not (cls.__doc__ or "").startswith(f"{cls.__name__}(") else None
    yield name, written, [] if exempt else parameters(cls.__init__)
    for attribute in dir(cls):
        if attribute.startswith("_"):
            continue
        member = inspect.getattr_static(cls, attribute)
        if isinstance(member, property | cached_property):
            if is_ours(member.fget if isinstance(member, property) else member.func):
                yield f"{name}.{attribute}", inspect.getdoc(member), []
        elif inspect.isfunction(member) or isinstance(member, classmethod | staticmethod):
            method = getattr(cls, attribute)
            if is_ours(method):
                yield f"{name}.{attribute}", inspect.getdoc(method), parameters(method)


def entries(module):
    for name, item in exported(module).items():
        if inspect.isclass(item):
            yield from class_entries(name, item)
        else:
            yield name, inspect.getdoc(item), parameters(item)


@pytest.mark.parametrize("package", PACKAGES + MODULES)
def test_public_docstrings_mention_every_parameter(package):
    found = list(entries(importlib.import_module(package)))
    assert found
    problems = []
    for label, docstring, names in found:
        if not docstring:
            problems.append(f"{label} has no docstring")
        elif missing := [name for name in names if not re.search(rf"\b{name}\b", docstring)]:
            problems.append(f"{label} does not mention {', '.join(missing)}")
    assert not problems, "\n".join(problems)

"""Saving and loading what an estimator has learnt, without pickle."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from mien.errors import UsageError

type State = dict[str, NDArray[Any]]


def state(estimator: Any) -> State:
    """Collect what an estimator has learnt, as arrays that `numpy.savez` stores without pickle.

    Args:
        estimator: A fitted estimator of mien's, a scikit-learn pipeline of them, or one of the
            models that `rebuild` takes.

    Returns:
        The learnt attributes by name, without the settings. The values of a pipeline's step, or of
        a wrapper's fitted estimator, are named `part/value_`.
    """
    parts = estimator.named_steps if isinstance(estimator, Pipeline) else _learnt(estimator)
    arrays: State = {}
    for name, part in parts.items():
        if isinstance(part, BaseEstimator) or dataclasses.is_dataclass(part):
            arrays |= {f"{name}/{inner}": value for inner, value in state(part).items()}
        elif not isinstance(estimator, Pipeline):
            value = np.asarray(part)
            arrays[name] = np.array(value.tolist()) if value.dtype == object else value
    return arrays


def restore[AnyEstimator](
    estimator: AnyEstimator, state: Mapping[str, NDArray[Any]]
) -> AnyEstimator:
    """Give learnt values back to an estimator, in place.

    Args:
        estimator: An estimator or pipeline with the settings of the one that was saved.
        state: The result of `state`, or the file that `numpy.load` opens.

    Returns:
        The same estimator, ready for use without `fit`.

    Raises:
        UsageError: A key is not the name of a learnt value, or names a part that is missing.
    """
    for path, value in state.items():
        *parts, name = path.split("/")
        if not _is_learnt(name):
            raise UsageError(f"{path!r} is not the name of a learnt value.")
        owner = functools.reduce(_part, parts, estimator)
        setattr(owner, name, _plain(value))
    return estimator


def rebuild[AnyEstimator](
    kind: type[AnyEstimator], state: Mapping[str, NDArray[Any]], normaliser: Any = None
) -> AnyEstimator:
    """Build a model that is no scikit-learn estimator from its learnt values.

    Args:
        kind: Its class: `CombinedModel`, `CommonShape` or `EyeSearch`.
        state: The result of `state`, or the file that `numpy.load` opens.
        normaliser: A light normaliser with the settings of the model's own, if it had one.

    Returns:
        The model, ready for use.

    Raises:
        UsageError: The values are not those of such a model, or it needs a `normaliser`.
    """
    values: list[Any] = []
    for field in dataclasses.fields(kind):  # type: ignore[arg-type]
        prefix = f"{field.name}/"
        part = {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}
        if isinstance(field.type, type) and dataclasses.is_dataclass(field.type):
            values.append(rebuild(field.type, part, normaliser))
        elif field.name == "normaliser":
            if bool(part) == (normaliser is None):
                raise UsageError(f"The model was saved with {'a' if part else 'no'} normaliser.")
            values.append(restore(clone(normaliser), part) if part else None)
        elif field.name in state:
            values.append(_plain(state[field.name]))
        else:
            raise UsageError(f"The values lack {field.name!r}, so they are of another model.")
    return kind(*values)


def _plain(value: NDArray[Any]) -> Any:
    return value.item() if value.ndim == 0 else value


def _is_learnt(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _learnt(estimator: object) -> dict[str, Any]:
    if dataclasses.is_dataclass(estimator):
        fields = {f.name: getattr(estimator, f.name) for f in dataclasses.fields(estimator)}
        return {name: value for name, value in fields.items() if value is not None}
    return {name: value for name, value in vars(estimator).items() if _is_learnt(name)}


def _part(owner: Any, name: str) -> Any:
    """A pipeline's step, or a wrapper's own copy `name_` of its setting `name`."""
    if isinstance(owner, Pipeline) and name in owner.named_steps:
        return owner.named_steps[name]
    setting = vars(owner).get(name[:-1]) if _is_learnt(name) else None
    if not isinstance(setting, BaseEstimator):
        raise UsageError(f"{type(owner).__name__} has no part {name!r} to restore.")
    if name not in vars(owner):
        setattr(owner, name, clone(setting))
    return getattr(owner, name)

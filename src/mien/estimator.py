"""Saving and loading what an estimator has learnt, without pickle."""

import functools
from collections.abc import Mapping
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from mien.errors import UsageError

State: TypeAlias = dict[str, NDArray[Any]]
AnyEstimator = TypeVar("AnyEstimator")


def state(estimator: Any) -> State:
    """Collect what an estimator has learnt, as arrays that `numpy.savez` stores without pickle.

    Args:
        estimator: A fitted estimator of mien's, or a scikit-learn pipeline of them.

    Returns:
        The learnt attributes by name, without the settings. The values of a pipeline's step, or of
        a wrapper's fitted estimator, are named `part/value_`.
    """
    parts = estimator.named_steps if isinstance(estimator, Pipeline) else _learnt(estimator)
    arrays: State = {}
    for name, part in parts.items():
        if isinstance(part, BaseEstimator):
            arrays |= {f"{name}/{inner}": value for inner, value in state(part).items()}
        elif not isinstance(estimator, Pipeline):
            value = np.asarray(part)
            arrays[name] = np.array(value.tolist()) if value.dtype == object else value
    return arrays


def restore(estimator: AnyEstimator, state: Mapping[str, NDArray[Any]]) -> AnyEstimator:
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
        setattr(owner, name, value.item() if value.ndim == 0 else value)
    return estimator


def _is_learnt(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _learnt(estimator: object) -> dict[str, Any]:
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

"""A matcher made of a recipe's estimators: any transformers, then one classifier."""

import importlib
import json
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import get_tags

from mien._core.linalg import Array, Fitted, Labels, spread_out
from mien._core.threads import cores, ordered_map
from mien.classify import NearestMean, NeuralNetwork, OneVsRestSVM
from mien.errors import SettingError, UsageError
from mien.estimator import restore, state
from mien.methods.recipes.definition import one_of

_PACKAGES = ("light", "edges", "features", "subspace", "classify")
# A gallery sets its own threshold.
_NOT_STAGES = ("Rejection",)
_MOST_FACES_FOR_SCALE = 200
_RIVALS = 2
_FACES_A_BATCH = 64


@dataclass(frozen=True, eq=False)
class PipelineMatcher:
    """Scores are rescaled so that 0 is a typical other person and 1 is an enrolled photo.

    Raw distances change their scale with every refit, so no threshold would carry over.
    """

    stages: Sequence[Any]
    shape: tuple[int, ...]
    """Of one embedding as the first stage takes it."""
    label: str
    passed: tuple[Fitted, ...] = ()
    """The states of the stages that `precomputed` took off the front."""

    def __repr__(self) -> str:
        return self.label

    @property
    def perfect(self) -> float:
        """The score at no distance. With some classifiers a new photo can beat an enrolled one."""
        classifier = self.stages[-1]
        if isinstance(classifier, OneVsRestSVM) and classifier.kernel == "linear":
            return 4  # Its margins grow without bound, for strangers too.
        return 2 if isinstance(classifier, NearestMean | NeuralNetwork | OneVsRestSVM) else 1

    def fit(self, embeddings: Array, labels: Labels) -> Fitted:
        """Its "rivals" hold, for each person, the mean of the best scores of others' photos."""
        if labels.max() == 0:
            raise UsageError("this method needs at least two people.")
        *transformers, classifier = estimators = [clone(stage) for stage in self.stages]
        features = self.shaped(embeddings)
        for transformer in transformers:
            features = transformer.fit_transform(features, labels)
        classifier.fit(features, labels)
        states = enumerate([*self.passed, *map(state, estimators)])
        fitted = {f"{n}.{name}": array for n, part in states for name, array in part.items()}

        sample = spread_out(len(labels), _MOST_FACES_FOR_SCALE)
        scores = classifier.scores(features[sample])
        own = labels[sample, None] == np.arange(scores.shape[1])
        other, same = np.median(scores[~own]), np.median(scores[own])
        if not same > other:
            raise UsageError("this method cannot tell these people's photos apart.")
        # A person's own photos stand in as typical others, in case the sample has too few.
        others = np.where(own, 0, (scores - other) / (same - other))
        rivals = np.sort(others, axis=0)[-_RIVALS:].mean(axis=0)
        return fitted | {"scale": np.array([other, same - other]), "rivals": rivals}

    def scores(self, fitted: Fitted, embeddings: Array) -> Array:
        """What a `FaceSpace` stage takes for no face scores 0 against everyone."""
        *transformers, classifier = self.estimators(fitted)
        features, is_face = self._transformed(transformers, embeddings)
        scores: Array = (classifier.scores(features) - fitted["scale"][0]) / fitted["scale"][1]
        return scores * is_face[:, None]

    def _transformed(self, transformers: list[Any], embeddings: Array) -> tuple[Array, Array]:
        features, is_face = self.shaped(embeddings), np.ones(len(embeddings))
        for transformer in transformers:
            if hasattr(transformer, "is_face"):
                is_face *= transformer.is_face(features)
            features = transformer.transform(features)
        return features, is_face

    def check_settings(self) -> None:
        """Estimators check their settings only when fitted, so fit them on noise."""
        shape = [128 if length == -1 else length for length in self.shape]
        try:
            with warnings.catch_warnings(action="ignore"):
                self.fit(np.random.default_rng(0).random((6, *shape)), np.arange(6) // 2)
        except SettingError:
            raise
        except UsageError:
            return  # Real faces may suit it.

    def estimators(self, fitted: Fitted) -> list[Any]:
        parts: list[Fitted] = [{} for _ in (*self.passed, *self.stages)]
        for key, array in fitted.items():
            number, _, name = key.partition(".")
            if name:
                parts[int(number)][name] = array
        own = parts[len(self.passed) :]
        return [restore(clone(s), part) for s, part in zip(self.stages, own, strict=True)]

    def precomputed(self, embeddings: Array) -> tuple[PipelineMatcher, Array]:
        """The stages from the first that learns, and the embeddings as they reach it.

        Fitting those on these gives the very fit of the whole.
        """
        stages, passed, features = list(self.stages), list(self.passed), self.shaped(embeddings)
        while len(stages) > 1 and not get_tags(stages[0]).requires_fit:
            stage = clone(stages.pop(0)).fit(features)
            batches = np.array_split(features, math.ceil(len(features) / _FACES_A_BATCH))
            features = np.concatenate(list(ordered_map(stage.transform, batches, cores())))
            passed.append(state(stage))
        rest = replace(self, stages=stages, shape=features.shape[1:], passed=tuple(passed))
        return rest, features.reshape(len(features), -1)

    def shaped(self, embeddings: Array) -> Array:
        return embeddings.reshape(len(embeddings), *self.shape)


def pipeline_matcher(tables: list[dict[str, Any]], shape: tuple[int, ...]) -> PipelineMatcher:
    stages = [_estimator(table) for table in tables]
    if not is_classifier(stages[-1]):
        stages.append(_estimator({"use": "NearestNeighbour"}))
    if any(map(is_classifier, stages[:-1])):
        raise UsageError("only the last stage may be a classifier")
    matcher = PipelineMatcher(stages, shape, f"rivals 1: {json.dumps(tables, sort_keys=True)}")
    matcher.check_settings()
    return matcher


def _estimator(table: dict[str, Any]) -> Any:
    packages = [importlib.import_module(f"mien.{package}") for package in _PACKAGES]
    homes = {
        name: package
        for package in packages
        for name in package.__all__
        if hasattr(getattr(package, name), "get_params") and name not in _NOT_STAGES
    }
    name = one_of(table["use"], list(homes), "stage")
    kind = getattr(homes[name], name)
    known = list(kind().get_params())
    settings = {key: value for key, value in table.items() if key != "use"}
    return kind(**{one_of(key, known, f"{name} setting"): v for key, v in settings.items()})

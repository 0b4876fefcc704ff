"""The analysis of a recipe's subspace: its basis, and accuracy by the number of dimensions kept."""

from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from mien._core.linalg import Array, Labels
from mien.evaluate.protocols import Split
from mien.evaluate.results import Result
from mien.evaluate.trials import ready
from mien.methods.recipes.matcher import PipelineMatcher

_STEPS = 12


class Subspace(NamedTuple):
    """A subspace's rank-1 accuracy at several numbers of dimensions, and its basis."""

    dimensions: Labels
    accuracies: list[float]
    basis: Array | None
    """The components as images, or None unless the subspace is a linear one of pixels."""


def subspace_of(result: Result, labels: Labels, split: Split) -> Subspace | None:
    """Fit a recipe on one split and measure it, if it ends in a subspace and a classifier."""
    matcher, faces = ready(result.method.matcher, result.faces)
    if not isinstance(matcher, PipelineMatcher) or len(matcher.stages) < 2:
        return None
    *transformers, classifier = map(clone, matcher.stages)
    whole_vectors = getattr(classifier, "groups", 1) == 1
    if not (whole_vectors and type(transformers[-1]).__module__.startswith("mien.subspace")):
        return None

    train = split.train[faces.sound[split.train]]
    probes = split.probes[np.isin(labels[split.probes], labels[split.train])]
    known, asked = matcher.shaped(faces.enrolling[train]), matcher.shaped(faces.probing[probes])
    for transformer in transformers:
        shape = known.shape[1:]
        known, asked = transformer.fit_transform(known, labels[train]), transformer.transform(asked)

    dimensions = np.unique(np.geomspace(1, known.shape[1], _STEPS).round().astype(int))
    accuracies = []
    for count in dimensions:
        answers = classifier.fit(known[:, :count], labels[train]).predict(asked[:, :count])
        accuracies.append(float(np.mean((answers == labels[probes]) & faces.found[probes])))
    basis = getattr(transformers[-1], "components_", None)
    pictures = basis.reshape(-1, *shape) if basis is not None and len(shape) == 2 else None
    return Subspace(dimensions, accuracies, pictures)

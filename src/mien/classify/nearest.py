"""Nearest neighbour (Cover and Hart 1967) and nearest class mean."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from mien._core.estimator import Classifier, check_choice, check_number, encode_labels
from mien._core.linalg import Array, Labels, class_means, in_batches, squared_distances, unit
from mien.errors import UsageError


def by_class(labels: Labels) -> tuple[Labels, Labels]:
    """The order that puts each class's samples together, and where each class then starts."""
    counts = np.bincount(labels)
    return np.argsort(labels, kind="stable"), np.cumsum(counts) - counts


class NearestNeighbour(Classifier):
    """Scores a class by its closest training sample.

    Args:
        metric: "euclidean" scores minus the distance, and "cosine" the cosine of the angle.
        groups: The number of equal consecutive slices into which a row is cut. Their distances are
            added, or their cosines averaged.
    """

    def __init__(self, metric: str = "euclidean", groups: int = 1) -> None:
        self.metric = metric
        self.groups = groups

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_choice("metric", self.metric, "euclidean", "cosine")
        check_number("groups", self.groups, 1, whole=True)
        rows = self._rows(X, fitting=True)
        if rows.shape[1] % self.groups:
            raise UsageError(f"{rows.shape[1]} feature(s) do not make {self.groups} equal groups.")
        self.classes_, labels = encode_labels(y, len(rows))
        templates, self.starts_ = self._templates(rows, labels)
        # Distances from products keep their precision only near the origin.
        self.origin_ = rows.mean(axis=0) if self.metric == "euclidean" else np.zeros(rows.shape[1])
        self.templates_ = self._slices(templates)
        return self

    def scores(self, X: ArrayLike) -> Array:
        return in_batches(self._scores, self._rows(X))

    def _templates(self, rows: Array, labels: Labels) -> tuple[Array, Labels]:
        order, starts = by_class(labels)
        return rows[order], starts

    def _slices(self, rows: Array) -> Array:
        """Of shape (groups, samples, values)."""
        slices = (rows - self.origin_).reshape(len(rows), self.groups, -1).swapaxes(0, 1)
        return unit(slices) if self.metric == "cosine" else slices

    def _scores(self, rows: Array) -> Array:
        closeness = np.zeros((len(rows), self.templates_.shape[1]))
        for probes, templates in zip(self._slices(rows), self.templates_, strict=True):
            if self.metric == "cosine":
                closeness += np.clip(probes @ templates.T, -1, 1) / self.groups
            else:
                closeness -= np.sqrt(squared_distances(probes, templates))
        return np.maximum.reduceat(closeness, self.starts_, axis=1)


class NearestMean(NearestNeighbour):
    """Scores a class by the mean of its training samples.

    Args:
        metric: "euclidean" scores minus the distance, and "cosine" the cosine of the angle.
        groups: The number of equal consecutive slices into which a row is cut. Their distances are
            added, or their cosines averaged.
    """

    def _templates(self, rows: Array, labels: Labels) -> tuple[Array, Labels]:
        means = class_means(rows, labels)
        return means, np.arange(len(means))

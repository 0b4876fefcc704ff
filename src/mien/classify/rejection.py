"""Answering "not a face" and "unknown" (Turk and Pentland 1991)."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from mien._core.estimator import Classifier, check_number, encode_labels
from mien._core.linalg import Array
from mien.errors import UsageError
from mien.types import FALSE_ALARMS

_NAMES = ("unknown", "not a face")


class Rejection(Classifier):
    """Lets a classifier, or a pipeline that ends in one, decline to give a name.

    Groups of people are held out and shown as strangers to a model fitted without them. This way of
    setting the thresholds is a reconstruction.

    Args:
        estimator: A classifier with `scores`, or a pipeline that ends in one. It is cloned.
        face_space: An estimator with `distance_from_face_space`, such as `Eigenfaces()`. With None,
            every sample counts as a face.
        false_alarms: The share of strangers' photos that may be named, which is the false positive
            identification rate (FPIR). 1 rejects nobody.
        missed_faces: The share of real faces that may be called "not a face".
        folds: The number of groups, at least 2.

    Attributes:
        threshold_: The best score that `false_alarms` of the held-out photos exceed.
        face_threshold_: The distance from `face_space` that `missed_faces` of them exceed.
        unknown_: The answer for a stranger: "unknown" among names, and among numbers -1, or one
            below the lowest label if that is negative.
        not_a_face_: The answer for what is no face: "not a face", or one below `unknown_`.
    """

    def __init__(
        self,
        estimator: Any,
        face_space: Any = None,
        false_alarms: float = FALSE_ALARMS,
        missed_faces: float = 0.01,
        folds: int = 10,
    ) -> None:
        self.estimator = estimator
        self.face_space = face_space
        self.false_alarms = false_alarms
        self.missed_faces = missed_faces
        self.folds = folds

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._check_settings()
        samples = self._samples(X, fitting=True)
        self.classes_, labels = encode_labels(y, len(samples))
        if len(self.classes_) < 2:
            raise UsageError("With one class nobody can stand in for a stranger. Give two people.")
        self.unknown_, self.not_a_face_ = _refusals(self.classes_)
        self.estimator_ = clone(self.estimator).fit(samples, labels)

        best, distances = np.empty(len(samples)), np.empty(len(samples))
        for fold in range(min(self.folds, len(self.classes_))):
            held = labels % self.folds == fold
            try:
                model = clone(self.estimator).fit(samples[~held], labels[~held])
                best[held] = _scores(model, samples[held]).max(axis=1)
                if self.face_space is not None:
                    space = clone(self.face_space).fit(samples[~held])
                    distances[held] = space.distance_from_face_space(samples[held])
            except UsageError as error:
                raise UsageError(f"With some people held out as strangers: {error}") from error
        self.threshold_ = _exceeded_by(self.false_alarms, best)
        if self.face_space is not None:
            self.face_space_ = clone(self.face_space).fit(samples)
            self.face_threshold_ = _exceeded_by(self.missed_faces, distances)
        return self

    def scores(self, X: ArrayLike) -> Array:
        samples = self._samples(X)
        return _scores(self.estimator_, samples)

    def is_face(self, X: ArrayLike) -> NDArray[np.bool_]:
        """Tell which samples lie close enough to the face space.

        Args:
            X: Samples of the size that was given to `fit`.

        Returns:
            A boolean for each sample. Without a `face_space`, all are True.
        """
        samples = self._samples(X)
        if self.face_space is None:
            return np.ones(len(samples), bool)
        return np.asarray(
            self.face_space_.distance_from_face_space(samples) <= self.face_threshold_
        )

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Name each sample, or decline to.

        Args:
            X: Samples of the size that was given to `fit`.

        Returns:
            For each sample a label from `classes_`, or `unknown_`, or `not_a_face_`.
        """
        scores, count = self.scores(X), len(self.classes_)
        chosen = np.where(scores.max(axis=1) > self.threshold_, scores.argmax(axis=1), count)
        answers = np.append(self.classes_, [self.unknown_, self.not_a_face_])
        return answers[np.where(self.is_face(X), chosen, count + 1)]

    def verify(self, X: ArrayLike, claimed: ArrayLike) -> NDArray[np.bool_]:
        """Check each sample against the identity that is claimed for it.

        Args:
            X: Samples of the size that was given to `fit`.
            claimed: One label from `classes_` for each sample.

        Returns:
            For each sample, whether it is a face whose score for that label exceeds `threshold_`.
        """
        scores, claims = self.scores(X), np.reshape(claimed, (-1, 1)) == self.classes_
        if len(claims) != len(scores) or not claims.any(axis=1).all():
            raise UsageError("Each sample needs one claimed label from among classes_.")
        return np.asarray(self.is_face(X) & (scores[claims] > self.threshold_))

    def _check_settings(self) -> None:
        check_number("false_alarms", self.false_alarms, 0, 1)
        check_number("missed_faces", self.missed_faces, 0, 1)
        check_number("folds", self.folds, 2, whole=True)
        last = self.estimator[-1] if isinstance(self.estimator, Pipeline) else self.estimator
        if not hasattr(last, "scores"):
            raise UsageError("estimator must be, or end in, a classifier that has `scores`.")
        if self.face_space is not None and not hasattr(self.face_space, "distance_from_face_space"):
            raise UsageError("face_space must have `distance_from_face_space`, as Eigenfaces does.")

    def _samples(self, X: ArrayLike, *, fitting: bool = False) -> NDArray[Any]:
        """Checked, but in the number type and layout that the inner estimators expect."""
        rows, shape = self._checked(X, fitting)
        return rows.reshape(len(rows), *shape) if self.image_shape_[0] > 1 else rows


def _scores(model: Any, samples: NDArray[Any]) -> Array:
    if isinstance(model, Pipeline):
        features = model[:-1].transform(samples) if len(model) > 1 else samples
        return _scores(model[-1], features)
    scores: Array = model.scores(samples)
    return scores


def _exceeded_by(share: float, values: Array) -> float:
    return -np.inf if share == 1 else float(np.quantile(values, 1 - share, method="higher"))


def _refusals(classes: NDArray[Any]) -> tuple[Any, Any]:
    if not isinstance(classes[0], str):
        lowest = min(int(classes[0]), 0)
        return lowest - 1, lowest - 2
    if taken := set(_NAMES) & set(classes):
        raise UsageError(f"The label {taken.pop()!r} is one of Rejection's answers. Rename it.")
    return _NAMES

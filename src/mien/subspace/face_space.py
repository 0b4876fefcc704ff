"""Telling faces from other pictures by their distance from face space (Turk and Pentland 1991)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mien._core.estimator import Supervised, Transformer, check_number, encode_labels
from mien._core.linalg import Array
from mien.errors import UsageError
from mien.subspace.eigenfaces import Eigenfaces

_FOLDS = 4


class FaceSpace(Supervised, Transformer):
    """Passes its input on as rows, and says which samples are faces.

    In a recipe, a sample that is no face gets no name. The limit is set on people who are held out
    of the eigenfaces in turn, which is a reconstruction.

    Args:
        missed_faces: The share of real faces that may be called "not a face".
    """

    def __init__(self, missed_faces: float = 0.01) -> None:
        self.missed_faces = missed_faces

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        check_number("missed_faces", self.missed_faces, 0, 1)
        rows = self._rows(X, fitting=True)
        folds = encode_labels(y, len(rows))[1] % _FOLDS
        if not folds.any():
            raise UsageError("With one class nobody can be held out. Give two people.")
        distances = [
            Eigenfaces().fit(rows[folds != fold]).distance_from_face_space(rows[folds == fold])
            for fold in np.unique(folds)
        ]
        limit = np.quantile(np.concatenate(distances), 1 - self.missed_faces, method="higher")
        space = Eigenfaces().fit(rows)
        self.mean_, self.components_, self.limit_ = space.mean_, space.components_, float(limit)
        return self

    def transform(self, X: ArrayLike) -> Array:
        """Check the samples, and give them back.

        Args:
            X: Samples of the size that was given to `fit`.

        Returns:
            A copy of them, as rows.
        """
        return self._rows(X).copy()

    def is_face(self, X: ArrayLike) -> NDArray[np.bool_]:
        """Tell which samples lie close enough to the face space.

        Args:
            X: Samples of the size that was given to `fit`.

        Returns:
            A boolean for each sample.
        """
        centred = self._rows(X) - self.mean_
        residuals = centred - centred @ self.components_.T @ self.components_
        return np.asarray(np.linalg.norm(residuals, axis=1) <= self.limit_)

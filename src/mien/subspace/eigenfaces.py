"""Principal components of faces (Turk and Pentland 1991)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from mien._core.estimator import check_number
from mien._core.linalg import Array, Span, in_batches
from mien.errors import UsageError
from mien.subspace.linear import LinearSubspace, count_kept, varied


class Eigenfaces(LinearSubspace):
    """PCA, solved on the smaller side of the data.

    Args:
        n_components: The most components to keep (an integer), the share of the variance to keep (a
            float up to 1), or None for all.
        drop_first: How many of those are then left out, from the first. Under uneven light the
            first 3 mostly encode lighting.

    Attributes:
        components_: The eigenfaces, as orthonormal rows.
        mean_: The mean face, as a row.
        dropped_: The eigenfaces that `drop_first` left out.
        explained_variance_: The variance along each component.
        explained_variance_ratio_: That variance as a share of the total.
    """

    def __init__(self, n_components: float | None = 0.9, drop_first: int = 0) -> None:
        self.n_components = n_components
        self.drop_first = drop_first

    def inverse_transform(self, X: ArrayLike) -> Array:
        """Reconstruct faces from their features.

        Args:
            X: Features of shape (samples, components), as `transform` gives them.

        Returns:
            The faces as rows of pixels, on the scale of the training faces.
        """
        check_is_fitted(self)
        features = np.asarray(X, np.float64)
        if features.shape[1:] != (len(self.components_),) or not np.isfinite(features).all():
            raise UsageError(f"X must be rows of {len(self.components_)} finite features.")
        return features @ self.components_ + self.mean_

    def distance_from_face_space(self, X: ArrayLike) -> Array:
        """Measure what the components, dropped ones included, cannot reconstruct.

        Args:
            X: Samples of the size that was given to `fit`.

        Returns:
            The Euclidean length of each sample's residual, of shape (samples,).
        """
        rows, _ = self._checked(X, fitting=False)
        axes = np.concatenate([self.dropped_, self.components_])

        def distances(batch: Array) -> Array:
            centred = batch - self.mean_
            lengths: Array = np.linalg.norm(centred - centred @ axes.T @ axes, axis=1)
            return lengths

        return in_batches(distances, rows)

    def _solve(self, rows: NDArray[Any], y: ArrayLike | None) -> tuple[Span, Array]:
        check_number("drop_first", self.drop_first, 0, whole=True)
        span = Span(varied(rows))
        count = count_kept("n_components", self.n_components, span.values)
        if count <= self.drop_first:
            raise UsageError(
                f"drop_first={self.drop_first} leaves none of the {count} components. "
                "Give more photos, raise n_components or drop fewer."
            )
        kept = span.values[self.drop_first : count]
        self.explained_variance_ = kept / (len(rows) - 1)
        self.explained_variance_ratio_ = kept / span.values.sum()
        dropped, directions = np.hsplit(np.eye(len(span.values), count), [self.drop_first])
        self.dropped_ = span.lift(dropped) if self.drop_first else np.empty((0, rows.shape[1]))
        return span, directions

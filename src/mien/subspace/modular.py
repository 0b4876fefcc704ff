"""Modular eigenfaces (after Pentland, Moghaddam and Starner 1994)."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from mien._core.estimator import Shape, check_number
from mien._core.linalg import Array, all_alike, centred_product, median_squared_distance
from mien.errors import UsageError
from mien.subspace.eigenfaces import Eigenfaces
from mien.subspace.linear import Projection, varied

FACE_PARTS = (
    (0.1, 0.2, 0.5, 0.52),
    (0.5, 0.2, 0.9, 0.52),
    (0.3, 0.4, 0.7, 0.72),
    (0.2, 0.66, 0.8, 0.92),
    (0.0, 0.0, 1.0, 1.0),
)
"""The two eyes, the nose, the mouth and the whole of an aligned face."""


class ModularEigenfaces(Projection):
    """Eigenfaces for each part of the face, so that a covered part does less harm.

    A reconstruction. Each region's features are divided by their median training distance and
    padded with zeros to one length. `NearestNeighbour(groups=len(regions))` adds their distances.

    Args:
        n_components: What each region keeps, as in `Eigenfaces`: a count, a share of the variance,
            or None for all.
        regions: Boxes x1, y1, x2, y2 in fractions of the image. The default is the two eyes, the
            nose, the mouth and the whole face.
        weights: A factor for each region's features. None weighs them equally.
        shape: The (height, width) of the images, needed only if they are given as rows.
    """

    def __init__(
        self,
        n_components: float | None = 0.9,
        regions: Sequence[Sequence[float]] = FACE_PARTS,
        weights: Sequence[float] | None = None,
        shape: Shape | None = None,
    ) -> None:
        self.n_components = n_components
        self.regions = regions
        self.weights = weights
        self.shape = shape

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        if not np.iterable(self.regions) or {np.shape(box) for box in self.regions} != {(4,)}:
            raise UsageError(f"regions must be boxes x1, y1, x2, y2, not {self.regions!r}.")
        weights = [1.0] * len(self.regions) if self.weights is None else self.weights
        if np.shape(weights) != (len(self.regions),):
            raise UsageError(f"weights must hold a number for each of {len(self.regions)} regions.")
        images = varied(self._images(X, fitting=True))
        parts = [self._axes(images, *part) for part in zip(self.regions, weights, strict=True)]
        longest = max(len(axes) for axes in parts)
        if longest == 0:
            raise UsageError("The samples are identical inside every region.")
        padded = [np.pad(axes, ((0, longest - len(axes)), (0, 0))) for axes in parts]
        self.components_, self.mean_ = np.concatenate(padded), images.mean(axis=0).ravel()
        return self

    def transform(self, X: ArrayLike) -> Array:
        images = self._images(X)
        return centred_product(images.reshape(len(images), -1), self.mean_, self.components_)

    def _axes(self, images: Array, box: Sequence[float], weight: float) -> Array:
        """A region's scaled eigenfaces, as whole images that are zero outside it."""
        check_number("A weight", weight, 0)
        _, height, width = images.shape
        inside = np.s_[:, _pixels(box[1], box[3], height), _pixels(box[0], box[2], width)]
        patches = images[inside]
        if all_alike(patches):
            return np.empty((0, height * width))
        eigenfaces = Eigenfaces(self.n_components).set_output(transform="default")
        scale = weight / math.sqrt(median_squared_distance(eigenfaces.fit_transform(patches)))
        axes = np.zeros((len(eigenfaces.components_), height, width))
        axes[inside] = scale * eigenfaces.components_.reshape(-1, *patches.shape[1:])
        return axes.reshape(len(axes), -1)


def _pixels(start: float, stop: float, length: int) -> slice:
    for edge in (start, stop):
        check_number("A region's edge", edge, 0, 1)
    if start >= stop:
        raise UsageError(f"A region that runs from {start} to {stop} is empty.")
    return slice(math.floor(start * length), math.ceil(stop * length))

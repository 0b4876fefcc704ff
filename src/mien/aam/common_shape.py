"""Light normalisation on faces that are warped to one shape (after Xie and Lam 2005)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from mien._core.linalg import Array
from mien.aam.mesh import border, morph
from mien.aam.shapes import Shapes, as_complex
from mien.errors import UsageError


@dataclass(frozen=True, eq=False)
class CommonShape:
    """Warps faces to their mean shape, normalises the light there, and warps them back.

    A reconstruction of the first and last steps of Xie and Lam's method. What a normaliser learns
    for a pixel then belongs to one part of every face. The crops' borders stay in place.

    Attributes:
        normaliser: The fitted normaliser, which works on faces of the mean shape.
        mean: The mean landmarks as (x, y), of shape (points, 2).
    """

    normaliser: Any
    mean: Array

    @classmethod
    def learn(cls, normaliser: Any, faces: ArrayLike, points: ArrayLike, **labels: Any) -> Self:
        """Fit a copy of a normaliser to faces in their mean shape.

        Args:
            normaliser: An estimator of `mien.light` that keeps an image's size, such as `XieLam()`.
            faces: Aligned grey crops of shape (faces, height, width). `uint8` is divided by 255.
            points: Their landmarks as (x, y), of shape (faces, points, 2).
            **labels: What else the normaliser's `fit` takes, such as `y` and `lights`.

        Returns:
            The fitted whole.
        """
        images, shapes = _checked(faces, points)
        mean = np.asarray(points, float).mean(axis=0)
        warped = _warped(images, shapes, as_complex(mean))
        return cls(clone(normaliser).fit(warped, **labels), mean)

    def transform(self, faces: ArrayLike, points: ArrayLike, warp_back: bool = True) -> Array:
        """Normalise the light of each face.

        Args:
            faces: Grey crops of the size that was given to `learn`.
            points: Their landmarks as (x, y), of shape (faces, points, 2).
            warp_back: Whether each face gets its own shape again. False leaves it shape-free.

        Returns:
            The faces in float64, of shape (faces, height, width).
        """
        (images, shapes), mean = _checked(faces, points), as_complex(self.mean)
        if shapes.shape[1] != len(mean):
            raise UsageError(f"Each face needs {len(mean)} points, not {shapes.shape[1]}.")
        relit: Array = self.normaliser.transform(_warped(images, shapes, mean))
        return _warped(relit, mean, shapes) if warp_back else relit


def _checked(faces: ArrayLike, points: ArrayLike) -> tuple[Array, Shapes]:
    images, marks = np.asarray(faces), np.asarray(points, float)
    if images.ndim != 3 or not images.size:
        raise UsageError(f"faces must be of shape (faces, height, width), not {images.shape}.")
    if marks.ndim != 3 or marks.shape[::2] != (len(images), 2) or not np.isfinite(marks).all():
        raise UsageError(f"points must be finite and of shape ({len(images)}, points, 2).")
    return images / (255.0 if images.dtype == np.uint8 else 1.0), as_complex(marks)


def _warped(images: Array, sources: Shapes, targets: Shapes) -> Array:
    _, height, width = images.shape
    rim = border(-0.5 - 0.5j, complex(width - 0.5, height - 0.5))
    faces = zip(images, *np.broadcast_arrays(sources, targets), strict=True)
    warped = [
        morph(image, np.append(source, rim), np.append(target, rim), (width, height))
        for image, source, target in faces
    ]
    return np.array(warped, float)

"""The iterated ratio image (after Liu, Lam and Shen 2005; Shashua and Riklin-Raviv 2001)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from mien._core.estimator import Shape, check_number
from mien._core.linalg import Array, Span, count_holding
from mien._core.validation import proportioned
from mien.light.normaliser import Normaliser, blurred

_ONE_GREY_LEVEL = 1 / 255


class RatioImage(Normaliser):
    """Gives a face the broad shading of the frontally lit faces in `fit`. A reconstruction.

    The first reference is their mean. Each later one is the result's reconstruction from their
    eigenfaces. Normalise the gallery in the same way as the probes.

    Args:
        sigma: The standard deviation, in pixels, of the blur that gives the shading. None takes an
            eighth of the width, which leaves the edges of shadows. A narrower blur removes them,
            and with them the broad features that survive a turn of the head.
        energy: The share of the variance that the eigenfaces hold.
        rounds: The most rounds after the first; 0 uses only the mean face.
        tolerance: The relative change of a face below which its rounds end.
        shape: The (height, width) of the images, needed only if they are given as rows.
        gamma: The power to which grey levels are raised first, from 0.01 to 1. The result stays on
            that scale. A low one keeps highlights from outweighing the rest of the face.
    """

    def __init__(
        self,
        sigma: float | None = None,
        energy: float = 0.95,
        rounds: int = 10,
        tolerance: float = 1e-3,
        shape: Shape | None = None,
        gamma: float = 1.0,
    ) -> None:
        self.sigma = sigma
        self.energy = energy
        self.rounds = rounds
        self.tolerance = tolerance
        self.shape = shape
        self.gamma = gamma

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        check_number("energy", self.energy, 0, 1)
        check_number("rounds", self.rounds, 0, 1000, whole=True)
        check_number("tolerance", self.tolerance, 0)
        check_number("gamma", self.gamma, 0.01, 1)
        images = self._compressed(proportioned(self._images(X, fitting=True)))
        sigma = images.shape[2] / 8 if self.sigma is None else self.sigma
        check_number("sigma", sigma, 0, max(images.shape[1:]))
        # A wide blur is several times faster as two matrix products than as a filter.
        self.blur_down_, self.blur_across_ = (
            blurred(np.eye(length)[:, None], sigma)[:, 0] for length in images.shape[1:]
        )
        span = Span(images.reshape(len(images), -1))
        count = count_holding(self.energy, span.values)
        self.mean_, self.components_ = span.mean, span.lift(np.eye(len(span.values), count))
        self.white_ = max(1.0, float(images.max()))
        return self

    def _normalise(self, images: Array) -> Array:
        faces = self._compressed(np.maximum(images, 0))
        faces = self._shaded_like(self.mean_.reshape(images.shape[1:]), faces)
        # Each face stops by itself, so that its result does not depend on the batch.
        moving = np.arange(len(faces))
        for _ in range(self.rounds):
            before = faces[moving]
            faces[moving] = after = self._shaded_like(self._reconstructed(before), before)
            change, size = (np.linalg.norm(part, axis=(1, 2)) for part in (after - before, before))
            moving = moving[change > self.tolerance * size]
            if len(moving) == 0:
                break
        return faces

    def _compressed(self, images: Array) -> Array:
        if self.gamma == 1:
            return images
        # The added level keeps the curve from magnifying the noise in black.
        powers: Array = (np.maximum(images, 0) + _ONE_GREY_LEVEL) ** self.gamma
        return powers

    def _reconstructed(self, faces: Array) -> Array:
        features = (faces.reshape(len(faces), -1) - self.mean_) @ self.components_.T
        return (features @ self.components_ + self.mean_).reshape(faces.shape)

    def _shaded_like(self, reference: Array, faces: Array) -> Array:
        return faces * self._shading(reference.clip(0, self.white_)) / self._shading(faces)

    def _shading(self, images: Array) -> Array:
        shading: Array = self.blur_down_.T @ images @ self.blur_across_ + _ONE_GREY_LEVEL
        return shading

"""Compensation for the direction of the light (after Xie and Lam 2005)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.cluster import KMeans

from mien._core.estimator import Shape, Supervised, check_choice, check_number, encode_labels
from mien._core.linalg import Array, Labels, class_means, in_batches, resized
from mien.errors import UsageError
from mien.light.histograms import block_equalised, equalised
from mien.light.normaliser import Normaliser, blurred

_MAP_SIDE = 16
_LEAST_GAIN = 0.05
_ONE_GREY_LEVEL = 1 / 255
_SHRINKAGE = 0.1
_TINY = 1e-12


class XieLam(Supervised, Normaliser):
    """Recognises an aligned face's lighting and undoes it. A reconstruction.

    For each category of light, `fit` learns `image = gains_ * evenly lit image + offsets_` at every
    pixel, from the people who appear under both. So it undoes only lights that it was trained on.
    `mien.aam.CommonShape` runs it on faces that are warped to one shape.

    Args:
        n_lights: The most categories to find by clustering, if `fit` is given no `lights`.
        frontal: The category of the even light. None takes the one whose mean image is shaded
            least.
        ridge: How strongly the fit is drawn towards a pure gain, which steadies it when people are
            few.
        shape: The (height, width) of the images, needed only if they are given as rows.
        model: "line" is that of the paper, with gains of at least 0.05 and a clipped result.
            "gain" learns only a gain, with no floor and no upper clip, which keeps the detail in
            deep shadows. It ignores `ridge`.
    """

    def __init__(
        self,
        n_lights: int = 8,
        frontal: str | int | None = None,
        ridge: float = 0.1,
        shape: Shape | None = None,
        model: str = "line",
    ) -> None:
        self.n_lights = n_lights
        self.frontal = frontal
        self.ridge = ridge
        self.shape = shape
        self.model = model

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, lights: ArrayLike | None = None
    ) -> Self:
        """Learn to recognise each category of light, and its gain and offset at every pixel.

        Args:
            X: Grey images of shape (samples, height, width), or rows of their pixels. `uint8`
                values are divided by 255.
            y: The person in each image. It is required.
            lights: The category of each image's light, as names or whole numbers. None finds
                categories by clustering.

        Returns:
            This estimator, fitted.
        """
        check_number("n_lights", self.n_lights, 1, whole=True)
        check_number("ridge", self.ridge, 0)
        check_choice("model", self.model, "line", "gain")
        images = self._images(X, fitting=True)
        _, people = encode_labels(y, len(images))
        maps = in_batches(_lighting_maps, images)
        if lights is None:
            lights = _clusters(maps - class_means(maps, people)[people], self.n_lights)
        self.lights_, categories = encode_labels(lights, len(images))
        self.weights_, self.biases_ = _linear_discriminant(maps, categories)
        self.white_ = max(1.0, float(images.max()))

        frontal = self._frontal(images, categories)
        self.frontal_ = self.lights_[frontal]
        known, places = np.unique(people[categories == frontal], return_inverse=True)
        rows = images.reshape(len(images), -1)
        even = class_means(rows[categories == frontal], places)
        self.gains_ = np.ones((len(self.lights_), rows.shape[1]))
        self.offsets_ = np.zeros_like(self.gains_)
        for category in range(len(self.lights_)):
            paired = (categories == category) & np.isin(people, known)
            if category != frontal and paired.any():
                pairs = even[known.searchsorted(people[paired])], rows[paired]
                line = _gain(*pairs) if self.model == "gain" else _line(*pairs, self.ridge)
                self.gains_[category], self.offsets_[category] = line
        return self

    def _frontal(self, images: Array, categories: Labels) -> int:
        names = self.lights_.tolist()
        if self.frontal is None:
            means = np.stack([images[categories == one].mean(axis=0) for one in range(len(names))])
            shading = blurred(means, images.shape[2] / 8)
            brightness = np.maximum(shading.mean(axis=(1, 2)), _TINY)
            # The added grey keeps a nearly black image from passing as evenly lit.
            return int(np.argmin((shading.std(axis=(1, 2)) + 0.05) / brightness))
        if self.frontal not in names:
            raise UsageError(f"frontal={self.frontal!r} is not among the lights.")
        return int(names.index(self.frontal))

    def _normalise(self, images: Array) -> Array:
        categories = (_lighting_maps(images) @ self.weights_ + self.biases_).argmax(axis=1)
        least, white = (_TINY, None) if self.model == "gain" else (_LEAST_GAIN, self.white_)
        gains = np.maximum(self.gains_[categories], least).reshape(images.shape)
        restored: Array = (images - self.offsets_[categories].reshape(images.shape)) / gains
        return restored.clip(0, white)


def _lighting_maps(images: Array) -> Array:
    """Global equalisation keeps the shading and block equalisation removes it: their difference."""
    height, width = (min(_MAP_SIDE, length) for length in images.shape[1:])
    maps = resized(equalised(images) - block_equalised(images), (height, width))
    return maps.reshape(len(images), -1)


def _clusters(maps: Array, most: int) -> Labels:
    maps = maps.round(6)
    count = min(most, len(np.unique(maps, axis=0)))
    return np.asarray(KMeans(count, n_init=3, random_state=0).fit_predict(maps))


def _linear_discriminant(maps: Array, categories: Labels) -> tuple[Array, Array]:
    """Weights and biases that find the nearest mean under the shrunk within-category scatter."""
    means = class_means(maps, categories)
    residuals = maps - means[categories]
    within = residuals.T @ residuals / len(maps)
    within += (_SHRINKAGE * within.diagonal().mean() + _TINY) * np.eye(len(within))
    weights = np.linalg.solve(within, means.T)
    return weights, -np.vecdot(means, weights.T) / 2


def _gain(even: Array, lit: Array) -> tuple[Array, Array]:
    """Each pixel's ratio of means, as a line. One grey level is added, as black has no ratio."""
    gain = (np.abs(lit.mean(0)) + _ONE_GREY_LEVEL) / (np.abs(even.mean(0)) + _ONE_GREY_LEVEL)
    return gain, (gain - 1) * _ONE_GREY_LEVEL


def _line(even: Array, lit: Array, ridge: float) -> tuple[Array, Array]:
    """Each pixel's gain and offset, by least squares."""
    even_mean, lit_mean = even.mean(axis=0), lit.mean(axis=0)
    pure_gain = _gain(even, lit)[0]
    deviations, ridge = even - even_mean, ridge + _TINY
    covariance = (deviations * (lit - lit_mean)).sum(axis=0)
    gain = (covariance + ridge * pure_gain) / (np.square(deviations).sum(axis=0) + ridge)
    return gain, lit_mean - gain * even_mean

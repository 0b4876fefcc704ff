"""Local filters that discard the slow changes which light causes. They learn nothing."""

import numpy as np
from scipy.ndimage import uniform_filter

from mien._core.estimator import FixedTransformer, Shape, check_choice, check_number
from mien._core.linalg import Array
from mien.light.normaliser import Normaliser, blurred

_IMAGE_AXES = (1, 2)
_WIDEST_BLUR = 1000


class TanTriggs(Normaliser, FixedTransformer):
    """Gamma, a difference of Gaussians, then contrast equalisation (Tan and Triggs 2010).

    The result lies within ±`tau` and ignores gain. Values below 0 count as black.

    Args:
        gamma: The power to which grey levels are raised, from 0.01 to 4.
        inner_sigma: The standard deviation of the narrow Gaussian, in pixels.
        outer_sigma: That of the wide Gaussian, at least `inner_sigma`.
        alpha: The power with which contrast is averaged, from 0.05 to 2. Low values reduce the
            influence of extreme pixels.
        tau: The limit at which large values are cut off, in units of that contrast.
        shape: The (height, width) of the images, needed only if they are given as rows.
    """

    def __init__(
        self,
        gamma: float = 0.2,
        inner_sigma: float = 1.0,
        outer_sigma: float = 2.0,
        alpha: float = 0.1,
        tau: float = 10.0,
        shape: Shape | None = None,
    ) -> None:
        self.gamma = gamma
        self.inner_sigma = inner_sigma
        self.outer_sigma = outer_sigma
        self.alpha = alpha
        self.tau = tau
        self.shape = shape

    def _normalise(self, images: Array) -> Array:
        check_number("gamma", self.gamma, 0.01, 4)
        check_number("inner_sigma", self.inner_sigma, 0, _WIDEST_BLUR)
        check_number("outer_sigma", self.outer_sigma, self.inner_sigma, _WIDEST_BLUR)
        check_number("alpha", self.alpha, 0.05, 2)
        check_number("tau", self.tau, 0.01)
        lifted = np.maximum(images, 0) ** self.gamma
        band: Array = blurred(lifted, self.inner_sigma) - blurred(lifted, self.outer_sigma)
        band = _without_rounding(band, lifted)
        for ceiling in (np.inf, self.tau):
            powers = np.minimum(np.abs(band), ceiling) ** self.alpha
            contrast = powers.mean(axis=_IMAGE_AXES, keepdims=True) ** (1 / self.alpha)
            band /= np.where(contrast > 0, contrast, 1)
        return np.asarray(self.tau * np.tanh(band / self.tau))


class Gradientfaces(Normaliser, FixedTransformer):
    """The direction of the gradient (Zhang et al. 2009), which ignores positive gain and offset.

    Args:
        sigma: The standard deviation of the Gaussian derivative in pixels, at least 0.25.
        output: "angle" gives radians, which wrap at ±π. "vector" gives an image twice as tall,
            cosines above sines, whose Euclidean distances respect the wrap. Both are 0 where there
            is no gradient.
        shape: The (height, width) of the images, needed only if they are given as rows.
    """

    def __init__(
        self, sigma: float = 0.75, output: str = "angle", shape: Shape | None = None
    ) -> None:
        self.sigma = sigma
        self.output = output
        self.shape = shape

    def _normalise(self, images: Array) -> Array:
        check_number("sigma", self.sigma, 0.25, _WIDEST_BLUR)
        check_choice("output", self.output, "angle", "vector")
        down, across = (
            _without_rounding(blurred(images, self.sigma, order), images)
            for order in ((1, 0), (0, 1))
        )
        if self.output == "angle":
            return np.arctan2(down, across)
        lengths = np.hypot(down, across)
        lengths[lengths == 0] = 1
        return np.concatenate([across / lengths, down / lengths], axis=1)


class WeberFace(Normaliser, FixedTransformer):
    """Each pixel's contrast with its eight neighbours (Wang et al. 2011), within ±π/2.

    Values below 0 count as black.

    Args:
        sigma: The standard deviation of the Gaussian that smooths the image first, in pixels.
        alpha: The factor on the contrast before its arctangent is taken.
        epsilon: What is added to a pixel before dividing by it, on a scale of 0 to 255.
        shape: The (height, width) of the images, needed only if they are given as rows.
    """

    def __init__(
        self,
        sigma: float = 1.0,
        alpha: float = 2.0,
        epsilon: float = 0.01,
        shape: Shape | None = None,
    ) -> None:
        self.sigma = sigma
        self.alpha = alpha
        self.epsilon = epsilon
        self.shape = shape

    def _normalise(self, images: Array) -> Array:
        check_number("sigma", self.sigma, 0, _WIDEST_BLUR)
        check_number("alpha", self.alpha, 0)
        check_number("epsilon", self.epsilon, 1e-12)
        smooth = blurred(np.maximum(images, 0), self.sigma)
        excess = 9 * (smooth - uniform_filter(smooth, 3, axes=_IMAGE_AXES))
        contrast = _without_rounding(excess, smooth) / (smooth + self.epsilon / 255)
        return np.arctan(self.alpha * contrast)


def _without_rounding(response: Array, images: Array) -> Array:
    """Zero where a filter's response is only rounding error, which normalising would magnify."""
    noise = 1e-12 * np.abs(images).max(axis=_IMAGE_AXES, keepdims=True)
    return np.where(np.abs(response) > noise, response, 0)

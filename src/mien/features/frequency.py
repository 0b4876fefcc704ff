"""Features from an image's frequency bands."""

import numpy as np
import pywt
from scipy.fft import dctn

from mien._core.estimator import Shape, check_number
from mien._core.linalg import Array, resized
from mien._core.validation import LONGEST_SIDE, check_sides, proportioned
from mien.errors import SettingError
from mien.features.extractor import Extractor
from mien.features.gabor import CELL, gabor_grid, log_gabor


class WaveletBand(Extractor):
    """The approximation band of a wavelet transform (Elahi and Shirazi): 6 by 6 by default.

    Args:
        level: How many times the transform is applied, from 0 to 16. Each halves both sides.
        wavelet: The name of a discrete wavelet in PyWavelets, such as "haar" or "db2".
        size: The (height, width) to which images are first resized, or None to leave them. That
            step is a reconstruction.
        shape: The (height, width) of the images, needed only if they are given as rows.
    """

    def __init__(
        self,
        level: int = 3,
        wavelet: str = "haar",
        size: Shape | None = (48, 48),
        shape: Shape | None = None,
    ) -> None:
        self.level = level
        self.wavelet = wavelet
        self.size = size
        self.shape = shape

    def _extract(self, images: Array) -> Array:
        check_number("level", self.level, 0, 16, whole=True)
        if self.wavelet not in pywt.wavelist(kind="discrete"):
            raise SettingError(
                f"wavelet must be a name such as 'haar' or 'db2', not {self.wavelet!r}."
            )
        band = images
        if self.size is not None:
            band = resized(images, check_sides("size", self.size, LONGEST_SIDE))
        for _ in range(self.level):
            band, _details = pywt.dwt2(band, self.wavelet, mode="periodization")
        return band


class DCTBlock(Extractor):
    """The lowest frequencies of the orthonormal DCT-II.

    Args:
        block: How many frequencies to keep along each axis, which gives up to `block`² features.
        shape: The (height, width) of the images, needed only if they are given as rows. After a
            default `WaveletBand` it is `(6, 6)`.
    """

    def __init__(self, block: int = 5, shape: Shape | None = None) -> None:
        self.block = block
        self.shape = shape

    def _extract(self, images: Array) -> Array:
        check_number("block", self.block, 1, whole=True)
        spectrum: Array = dctn(images, axes=(1, 2), norm="ortho")
        return spectrum[:, : self.block, : self.block]


class Gabor(Extractor):
    """Gabor magnitudes at 4 wavelengths and 6 directions, pooled every 4 pixels.

    They ignore offset and gain. The wavelengths suit a face that is about 64 pixels wide.

    Args:
        shape: The (height, width) of the images, needed only if they are given as rows.
    """

    def __init__(self, shape: Shape | None = None) -> None:
        self.shape = shape

    def _extract(self, images: Array) -> Array:
        return np.stack([gabor_grid(image) for image in _at_least_a_cell(images)])


class LogGabor(Extractor):
    """The features of `classic`: those of `Gabor` on the log image, mixed with their mirror image.

    Each sample gives a unit vector, which `RegionalLDA` takes.

    Args:
        shape: The (height, width) of the images, needed only if they are given as rows.
    """

    def __init__(self, shape: Shape | None = None) -> None:
        self.shape = shape

    def _extract(self, images: Array) -> Array:
        return np.stack([log_gabor(255 * image.clip(0)) for image in _at_least_a_cell(images)])


def _at_least_a_cell(images: Array) -> Array:
    padding = [(0, max(0, CELL - length)) for length in proportioned(images).shape[1:]]
    return np.pad(images, [(0, 0), *padding], "edge")

"""Gabor magnitudes, normalised for local contrast and pooled on a grid."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mien._core.linalg import Array, gaussian_weights, unit

WAVELENGTHS = (3.3, 5.0, 7.5, 11.3)
DIRECTIONS = 6
CELL = 4
"""Pixels between the centres of pooling cells."""
MIRROR_SHARE = 0.15
"""The mirror image's part in `log_gabor`. Faces are nearly symmetric, and a turn is not."""

_BLACK_LEVEL = 2
_ENVELOPE_IN_WAVELENGTHS = 0.6
_PAD = 8
_CONTRAST_SIGMA = 4.0
_CONTRAST_FLOOR = 0.05
_POOL_SIGMA = 2.5


def gabor_magnitudes(image: Array) -> Array:
    """Response strengths of shape (wavelengths, directions, height, width)."""
    padded = np.pad((image - image.mean()).astype(np.float32), _PAD, "reflect")
    responses = np.fft.ifft2(np.fft.fft2(padded) * _bank(*padded.shape))
    return np.abs(responses[..., _PAD:-_PAD, _PAD:-_PAD])


def gabor_grid(image: Array) -> Array:
    """Features of shape (wavelengths, directions, height / CELL, width / CELL).

    They ignore the image's offset and gain, and a gain that changes slowly across it.
    """
    magnitudes = gabor_magnitudes(image)
    contrast = _pooled(magnitudes.mean(axis=1, keepdims=True), _CONTRAST_SIGMA, 1)
    contrast += _CONTRAST_FLOOR * contrast.mean(axis=(2, 3), keepdims=True) + 1e-6
    return np.sqrt(_pooled(magnitudes / contrast, _POOL_SIGMA, CELL))


def log_gabor(pixels: NDArray[Any]) -> Array:
    """The features of `classic`, as a unit vector, for grey levels from 0 to 255.

    The logarithm turns the light's strength from a factor into an offset, which the filters ignore.
    """
    grid = gabor_grid(np.log(pixels.astype(np.float32) + _BLACK_LEVEL))
    return unit((grid + MIRROR_SHARE * (mirrored(grid) - grid)).ravel())


def mirrored(grid: Array) -> Array:
    """The features that the mirror image would give."""
    return np.roll(grid[:, ::-1, :, ::-1], 1, axis=1)


def _pooled(maps: Array, sigma: float, step: int) -> Array:
    down, across = (gaussian_weights(length, sigma, step) for length in maps.shape[-2:])
    return down @ maps @ across.T


@functools.lru_cache(maxsize=8)
def _bank(height: int, width: int) -> Array:
    """Frequency responses, with none at zero frequency."""
    frequency = np.fft.fftfreq(width) + 1j * np.fft.fftfreq(height)[:, None]
    wavelength = np.reshape(WAVELENGTHS, (-1, 1, 1, 1))
    angle = np.arange(DIRECTIONS).reshape(-1, 1, 1) * np.pi / DIRECTIONS
    sharpness = 2 * (np.pi * _ENVELOPE_IN_WAVELENGTHS * wavelength) ** 2
    bank = np.exp(-sharpness * np.abs(frequency - np.exp(1j * angle) / wavelength) ** 2)
    bank -= bank[..., :1, :1] * np.exp(-sharpness * np.abs(frequency) ** 2)
    return np.asarray(bank, np.float32)

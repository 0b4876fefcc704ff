"""Corrections for pictures that are too dark."""

import cv2
import numpy as np

from mien.media.photo import Pixels

_DARK_MEAN = 64
_WELL_LIT_MEAN = 80


def is_dark(pixels: Pixels) -> bool:
    """Whether the mean level of an RGB picture is below a quarter of white."""
    return _mean(pixels) < _DARK_MEAN


def lift_shadows(pixels: Pixels) -> Pixels:
    """Brighten the shadows a lot and clip no highlight."""
    curve = np.sqrt(np.arange(256) / max(int(pixels.max()), 1)) * 255
    return np.asarray(cv2.LUT(pixels, curve.clip(0, 255).astype(np.uint8)))


def exposed(pixels: Pixels) -> Pixels:
    """Raise the gain of a dim picture, as a longer exposure would."""
    mean = _mean(pixels)
    if not 0 < mean < _WELL_LIT_MEAN:
        return pixels
    highlights = max(int(pixels[::4, ::4].max()), 1)
    gain = min(_WELL_LIT_MEAN / mean, 255 / highlights)
    return np.asarray(cv2.convertScaleAbs(pixels, alpha=gain))


def _mean(rgb: Pixels) -> float:
    return sum(cv2.mean(rgb)) / 3

"""One number for how much a face shows, from 0 to 1. Every decision about the face uses it.

It is the weakest of a few factors. An embedder that can judge a face knows better than measures of
light and sharpness, which then only name the cause.
"""

import math

import cv2
import numpy as np

from mien._core.geometry.warp import placing
from mien.detect.detection import Detection
from mien.media.photo import Photo, grey
from mien.methods.contracts import Embedded
from mien.types import FAIR_QUALITY, LEAST_QUALITY, SHARP_QUALITY

TOO_SMALL, TOO_DARK, TOO_BLURRED, TOO_UNCLEAR = (
    f"too {cause}" for cause in ("small", "dark", "blurred", "unclear")
)

_SIDE = 48
# Each measure's values at these qualities. At the second, naming has all but stopped.
_QUALITIES = 0, LEAST_QUALITY, 0.9, 1
_SIZES_OVER_LEAST = 0, 1, 1.5, 4
_BRIGHTNESSES = 0, 10, 30, 120
_SHARPNESSES = 0, 0.29, 0.38, 0.6
_INNER = np.s_[10:42, 10:38]
_LOG_CONTRASTS, _LOG_LEVELS = (0.3, 0.55, 0.85), (math.log(25), math.log(60))


def assess(
    photo: Photo, face: Detection, least_size: int, embedded: Embedded | None
) -> tuple[float, str | None]:
    """A face's quality and, if that is too low to use the face, the reason.

    Args:
        photo: The photo that holds the face.
        face: Its place there.
        least_size: The smallest face that the method can use, in pixels.
        embedded: What the embedder made of it, unless it is too small.
    """
    size = _scaled(face.size / least_size, _SIZES_OVER_LEAST)
    if embedded is None:
        return size, TOO_SMALL
    judged = embedded.quality
    if judged is not None and judged >= LEAST_QUALITY:
        return _rounded(judged), None
    factors = _light_and_sharpness(photo, face)
    causes = [cause for cause, factor in factors.items() if factor < LEAST_QUALITY]
    if judged is not None:
        return _rounded(judged), [*causes, TOO_UNCLEAR][0]
    return min(size, _rounded(embedded.ceiling), *factors.values()), causes[0] if causes else None


def _light_and_sharpness(photo: Photo, face: Detection) -> dict[str, float]:
    scale = _SIDE / (0.9 * min(face.box[2:] - face.box[:2]))
    patch = grey(photo.warped(placing(face.centre, (_SIDE, _SIDE), scale), (_SIDE, _SIDE)))
    brightness = np.sort(patch, axis=None)[round(0.95 * patch.size)]
    # Fine detail over coarse detail does not depend on exposure or skin tone.
    image = patch.astype(np.float32)
    fine, middle, coarse = (cv2.GaussianBlur(image, (0, 0), sigma) for sigma in (0.7, 1.5, 4))
    sharpness = cv2.norm(fine, middle) / (cv2.norm(middle, coarse) + 0.3)
    # Hard light makes a face no less usable than a fair one, but it is no longer sharp.
    inner = np.log(image[_INNER] + 2)
    evenness = np.interp(inner.std(), _LOG_CONTRASTS, (1, SHARP_QUALITY, FAIR_QUALITY))
    level = np.interp(inner.mean(), _LOG_LEVELS, (FAIR_QUALITY, 1))
    return {
        TOO_DARK: min(_scaled(float(brightness), _BRIGHTNESSES), _rounded(min(evenness, level))),
        TOO_BLURRED: _scaled(sharpness, _SHARPNESSES),
    }


def _scaled(measure: float, marks: tuple[float, ...]) -> float:
    return _rounded(float(np.interp(measure, marks, _QUALITIES)))


def _rounded(quality: float) -> float:
    """Downwards, so that no face that is too poor shows the least usable quality."""
    return math.floor(1000 * quality) / 1000

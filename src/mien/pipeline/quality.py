"""Whether a face shows enough to be judged. The limits lie where naming has all but stopped."""

import cv2
import numpy as np

from mien.detect.detection import Detection
from mien.media.photo import Photo, grey

TOO_SMALL, TOO_DARK, TOO_BLURRED = "too small", "too dark", "too blurred"

_SIDE = 48
_LEAST_BRIGHTNESS = 10
_LEAST_SHARPNESS = 0.29


def flaw(photo: Photo, face: Detection, least_size: int) -> str | None:
    if face.size < least_size:
        return TOO_SMALL
    scale = _SIDE / (0.9 * min(face.box[2:] - face.box[:2]))
    x, y = _SIDE / 2 - face.centre * scale
    patch = grey(photo.warped(np.array([[scale, 0, x], [0, scale, y]]), (_SIDE, _SIDE)))
    if np.count_nonzero(patch >= _LEAST_BRIGHTNESS) < 0.05 * patch.size:
        return TOO_DARK
    # Fine detail over coarse detail does not depend on exposure or skin tone.
    image = patch.astype(np.float32)
    fine, middle, coarse = (cv2.GaussianBlur(image, (0, 0), sigma) for sigma in (0.7, 1.5, 4))
    if cv2.norm(fine, middle) <= _LEAST_SHARPNESS * cv2.norm(middle, coarse) + 0.1:
        return TOO_BLURRED
    return None

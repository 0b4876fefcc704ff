"""Covering faces, so that nothing of them is left to sharpen."""

import cv2
import numpy as np

from mien._core.geometry.boxes import containment, iou, region, widened
from mien._core.linalg import Array
from mien.detect.suspects import LIKELY
from mien.detect.yunet_network import BOX, SCORE
from mien.media.photo import Pixels

_MARGIN = 0.25  # Of a face's size, on each side. It takes in the hairline, the ears and the chin.
_SAME_IOU, _INSIDE = 0.5, 0.8


def others(suspects: Array, kept: Array) -> Array:
    """The rows of a score and a box that are not the `kept` faces, or parts of them."""
    for box in kept:
        boxes = suspects[:, BOX]
        smaller = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1) < np.prod(box[2:] - box[:2])
        # A child in someone's arms is a likely face, and an ear is not.
        part = smaller & (containment(box, boxes) >= _INSIDE) & (suspects[:, SCORE] < LIKELY)
        suspects = suspects[~part & (iou(box, boxes) < _SAME_IOU)]
    return suspects


def covered(pixels: Pixels, boxes: Array, kept: Array, likely: Array) -> Pixels:
    """A copy with the boxes covered. A `kept` face shows, but where a `likely` face overlaps it."""
    copy = pixels.copy()
    for box in boxes:
        _cover(copy, widened(box, _MARGIN))
    for box in kept:
        copy[region(box)] = pixels[region(box)]
    for box in likely if len(kept) else ():
        _cover(copy, box)
    return copy


def _cover(pixels: Pixels, box: Array) -> None:
    """Blur and mosaics can be undone. This blends the four colours at the corners, and no more."""
    patch = pixels[region(box)]
    if patch.size:
        rows, columns = (max(1, side // 6) for side in patch.shape[:2])
        corners = [
            [cv2.mean(half[:, :columns])[:3], cv2.mean(half[:, -columns:])[:3]]
            for half in (patch[:rows], patch[-rows:])
        ]
        patch[:] = cv2.resize(np.array(corners).astype(np.uint8), patch.shape[1::-1])

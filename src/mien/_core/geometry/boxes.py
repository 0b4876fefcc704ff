"""Overlap between boxes."""

import numpy as np

from mien._core.linalg import Array

_SAME_PLACE_IOU = 0.25


def iou(box: Array, boxes: Array) -> Array:
    """The intersection over union of `box` with each of `boxes`."""
    shared = _intersections(box, boxes)
    return shared / (_areas(box) + _areas(boxes) - shared)


def containment(box: Array, boxes: Array) -> Array:
    """The intersection of `box` with each of `boxes`, over the smaller of the two."""
    return _intersections(box, boxes) / np.minimum(_areas(box), _areas(boxes))


def same_place(box: Array, other: Array) -> bool:
    """Whether two boxes, perhaps from different detectors, frame one face."""
    return bool(iou(box, other[None])[0] >= _SAME_PLACE_IOU)


def _intersections(box: Array, boxes: Array) -> Array:
    sides = np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2])
    return np.asarray(np.maximum(sides, 0).prod(axis=1))


def _areas(boxes: Array) -> Array:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def widened(box: Array, margin: float) -> Array:
    """With this share of its width and of its height added on each side."""
    return np.asarray(box + margin * np.tile(box[2:] - box[:2], 2) * (-1, -1, 1, 1))


def region(box: Array) -> tuple[slice, slice]:
    """The rows and columns of a picture that a box covers."""
    x1, y1, x2, y2 = np.maximum(0, np.round(box)).astype(int).tolist()
    return slice(y1, y2), slice(x1, x2)

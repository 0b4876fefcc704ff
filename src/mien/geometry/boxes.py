"""Overlap between boxes."""

import numpy as np

from mien.linalg import Array


def overlaps(box: Array, boxes: Array) -> tuple[Array, Array]:
    """The area that `box` shares with each of `boxes`: over their union, and over the smaller."""
    sides = np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2])
    shared = np.maximum(sides, 0).prod(axis=1)
    area, areas = (box[2:] - box[:2]).prod(), (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    return shared / (area + areas - shared), shared / np.minimum(area, areas)

"""A model's input: the planes that are warped, and the bands made of them."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from mien._core.linalg import Array, gaussian_weights
from mien.aam.shapes import Shapes, as_matrix, placement
from mien.edges.contours import prominent_edges
from mien.edges.filters import gradient, hill_image
from mien.edges.maps import edge_map
from mien.media.photo import Photo, Pixels, grey

SCALE = 48
"""Pixels between the eyes in a crop."""
SIDE = 176
EYES = np.array([-0.5, 0.5], complex)
CENTRE = complex(SIDE / 2, 0.35 * SIDE)
"""The point midway between the eyes in a crop."""
BLACK_LEVEL = 0.015

_ANGLES = np.arange(8) * np.pi / 4
_TUNING = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), np.full(8, -0.6)]).astype(np.float32)
_CONTRAST_CELLS, _CONTRAST_FLOOR = 2.0, 0.002
_FULL_SATURATION = 0.2


@dataclass(frozen=True, eq=False)
class Crop:
    """An upright cut of a photo, with the face at a fixed size."""

    pixels: Pixels
    turn: Shapes
    shift: Shapes

    @classmethod
    def at(cls, photo: Photo, eyes: Shapes) -> Self:
        """Cut the crop in which the photo's two `eyes` lie level, `SCALE` pixels apart."""
        turn, shift = placement(eyes, SCALE * EYES + CENTRE)
        return cls(photo.warped(as_matrix(turn, shift), (SIDE, SIDE)), turn, shift)

    def from_photo(self, shape: Shapes) -> Shapes:
        """Convert points from the photo's coordinates to the crop's."""
        return np.asarray(self.turn * shape + self.shift)

    def to_photo(self, shape: Shapes) -> Shapes:
        """Convert points from the crop's coordinates to the photo's."""
        return np.asarray((shape - self.shift) / self.turn)


def pyramid(pixels: Pixels, bands: str) -> list[Array]:
    """The planes from 0 to 1, at full size and halved. Grey or colour planes come first."""
    planes: Array = (pixels if bands == "rgb" else grey(pixels)) / np.float32(255)
    if bands == "hill":
        planes = _hills(planes)
    elif bands == "hhg":
        planes = np.dstack([planes, _hills(planes), _hue(pixels)])
    return [planes, np.asarray(cv2.pyrDown(planes))]


def lit_planes(bands: str) -> int:
    """How many of the leading planes hold brightness, which a light correction may change."""
    return {"rgb": 3, "hill": 0}.get(bands, 1)


def pooled(maps: Array, cell: int) -> Array:
    """Blur the last two axes, and keep one value for each square of `cell` pixels a side."""
    down, across = (gaussian_weights(length, 0.55 * cell, cell) for length in maps.shape[-2:])
    narrow = maps.reshape(-1, maps.shape[-1]) @ across.T
    return down @ narrow.reshape(*maps.shape[:-1], -1)


def orientations(images: Array, cell: int) -> Array:
    """The strength of the log image's slope in eight directions, over the contrast nearby.

    From (faces, height, width) to (faces, 8, rows, columns).
    """
    count, height, width = images.shape
    logs = np.log(images + np.float32(BLACK_LEVEL))
    slopes = np.zeros((count, 3, height, width), np.float32)
    np.subtract(logs[:, :, 2:], logs[:, :, :-2], out=slopes[:, 0, :, 1:-1])
    np.subtract(logs[:, 2:], logs[:, :-2], out=slopes[:, 1, 1:-1])
    np.sqrt(np.square(slopes[:, 0]) + np.square(slopes[:, 1]), out=slopes[:, 2])
    tuned = _TUNING @ slopes.reshape(count, 3, -1)
    cells = pooled(np.maximum(tuned, 0, out=tuned).reshape(count, -1, height, width), cell)
    down, across = (gaussian_weights(length, _CONTRAST_CELLS) for length in cells.shape[-2:])
    contrast = down @ cells.mean(axis=1, keepdims=True) @ across.T
    return np.asarray(np.sqrt(cells / (contrast + np.float32(_CONTRAST_FLOOR))))


def _hills(image: Array) -> Array:
    logs = np.log(image + BLACK_LEVEL)
    edges = prominent_edges(edge_map(logs, lam=1, high=0.7), np.hypot(*gradient(logs, lam=1)))
    return hill_image(edges).astype(np.float32)


def _hue(pixels: Pixels) -> Array:
    """The hue, signed because skin lies where hue wraps round, and faded where colour is weak."""
    hsv = np.asarray(cv2.cvtColor(pixels / np.float32(255), cv2.COLOR_RGB2HSV), np.float32)
    signed = ((hsv[..., 0] + 180) % 360 - 180) / 180
    return np.asarray(signed * np.minimum(hsv[..., 1] / _FULL_SATURATION, 1))

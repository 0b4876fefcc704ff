"""Lights as shadings: the log of the factor by which each changes an evenly lit face.

In the log image light adds to identity, so that the two have bases of their own (after Kahraman,
Gökmen, Darkner and Larsen 2007).
"""

import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mien.aam.anatomy import depth
from mien.aam.bands import BLACK_LEVEL, EYES
from mien.aam.landmarks import opened
from mien.aam.mesh import Frame
from mien.aam.shapes import Shapes, as_complex, as_matrix, placement
from mien.detect.cascade import Cascade
from mien.errors import DataError
from mien.linalg import Array, spread_out
from mien.media.files import inputs
from mien.media.photo import Photo, Pixels, grey

_MOST_PEOPLE, _MOST_LIGHTS = 10, 64
_RATIO_BLUR = 0.04  # Eye distances: enough to lose the skin's own pattern.
_NOISE = 1.5


def lamp(frame: Frame, azimuth: float, elevation: float, ambient: float = 0.15) -> Array:
    """A distant lamp on a plain head. Positive degrees are to the picture's right, and up."""
    down, across = np.gradient(depth(frame.places), 1 / frame.scale)
    a, e = np.radians([azimuth, elevation])
    length = np.sqrt(1 + across**2 + down**2)
    facing = (np.cos(e) * (np.cos(a) - np.sin(a) * across) + np.sin(e) * down) / length
    return np.asarray(np.log((facing.clip(0) + ambient) / (1 / length + ambient)), np.float32)


def random_lamps(frame: Frame, count: int, random: np.random.Generator) -> Array:
    settings = random.uniform((-100, -45, 0.03), (100, 60, 0.3), (count, 3))
    return np.array([lamp(frame, *setting) for setting in settings])


def read_lights(folder: str | os.PathLike[str], frame: Frame) -> Array:
    """From a folder a person, in which the head keeps still while the light moves."""
    people = defaultdict(list)
    for item in inputs(folder):
        if item.expected:
            people[Path(item.label).parent].append(Path(item.label))
    shadings: list[Array] = []
    for files in [files for files in people.values() if len(files) > 1][:_MOST_PEOPLE]:
        photos = [opened(files[n]) for n in spread_out(len(files), _MOST_LIGHTS)]
        if len({photo.size for photo in photos}) > 1:
            raise DataError(f"The photos in {files[0].parent} differ in size.")
        shadings += _shadings(photos, frame)
    if not shadings:
        raise DataError(f"{folder} has no folder that shows one still face under several lights.")
    return np.array(shadings)


def _shadings(photos: list[Photo], frame: Frame) -> list[Array]:
    """Each photo against the mean of all, which stands for even light."""
    scale = min(2, 400 / max(photos[0].size))
    images = [photo.scaled(scale) for photo in photos]
    even = cv2.normalize(np.mean(images, axis=0), np.zeros(0), 255, 0, cv2.NORM_INF)
    margin = len(even) // 4  # The detector needs room around a tight crop.
    padded = np.pad(even.astype(np.uint8), [(margin, margin)] * 2 + [(0, 0)], "edge")
    if not (faces := Cascade().detect(Photo(padded))):
        return []
    eyes = as_complex(max(faces, key=lambda face: face.size).eyes - margin)
    matrix = as_matrix(*placement(eyes, frame.in_pixels(EYES)))
    warped = [grey(Photo(image).warped(matrix, frame.size)) / np.float32(255) for image in images]
    soft = np.array([cv2.GaussianBlur(face, (0, 0), _RATIO_BLUR * frame.scale) for face in warped])
    return list(np.log((soft + BLACK_LEVEL / 3) / (soft.mean(axis=0) + BLACK_LEVEL / 3)))


def shaded(pixels: Pixels, shape: Shapes, frame: Frame, shading: Array) -> Array:
    """A picture under a shading that is laid on its face by a similarity, and exposed anew."""
    matrix = as_matrix(*placement(frame.in_pixels(frame.mean), shape))
    gain = np.exp(shading - np.quantile(shading[frame.outside == 0], 0.9))
    size = pixels.shape[1], pixels.shape[0]
    laid = cv2.warpAffine(gain, matrix, size, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(pixels * laid[..., None])


def photographed(light: Array, random: np.random.Generator) -> Pixels:
    """With a sensor's noise, which is all that a deep shadow shows."""
    noise = _NOISE * random.standard_normal((*light.shape[:2], 1), np.float32)
    return np.asarray((light + noise).clip(0, 255).round(), np.uint8)


@dataclass(frozen=True, eq=False)
class Appearance:
    """The shape-free log image as mean + identity + light. Each row is one standard deviation."""

    frame: Frame
    mean: Array
    identity: Array
    light: Array
    shape_of_identity: Shapes
    """The change of shape that goes with each mode of identity."""

    def log_texture(self, pixels: Pixels, shape: Shapes) -> Array:
        texture = self.frame.warp([grey(pixels) / np.float32(255)], shape[None])[0]
        return np.asarray(np.log(texture + BLACK_LEVEL / 3))

    def shading(self, texture: Array) -> Array:
        """The light on a log texture, exposure included.

        Identity and light are solved together by ridge regression. An orthogonal projection would
        credit to identity the part of the light that lies in its space.
        """
        face = self.frame.outside == 0
        rows = np.vstack([self.light[:, face], self.identity[:, face]]).astype(float)
        rows, offset = rows - rows.mean(axis=1, keepdims=True), (texture - self.mean)[face]
        ridge = 0.001 * face.sum() * np.eye(len(rows))
        amounts = np.linalg.solve(rows @ rows.T + ridge, rows @ offset)
        shading = np.tensordot(amounts[: len(self.light)], self.light, 1)
        # Dim light and dark skin look alike, so the brightest part keeps its level.
        return np.asarray(shading - np.quantile(shading[face], 0.8), np.float32)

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

from mien._core.geometry.warp import rescale
from mien._core.linalg import Array, gaussian_weights, spread_out
from mien.aam.anatomy import depth
from mien.aam.bands import EYES
from mien.aam.landmarks import opened
from mien.aam.mesh import Frame
from mien.aam.shapes import Shapes, as_complex, as_matrix, placement
from mien.detect.cascade import Cascade
from mien.errors import DataError
from mien.media.files import inputs
from mien.media.photo import Photo, Pixels, grey

MOST_PEOPLE, _MOST_LIGHTS = 10, 64
_RATIO_BLUR = 0.04  # A blur of this many eye distances removes the skin's own pattern.
_NOISE = 1.5
_DARKEST = 0.01
_SILHOUETTE, _ROUNDNESS = 0.5, 0.35
_BUMP_WIDTH, _BUMPS, _HEADS_DIFFER = 0.15, 0.01, 0.02  # These are in eye distances.
_SHADOW_REACHES, _PENUMBRA = (0.08, 0.16, 0.3, 0.5, 0.8), 0.25
# These are the lowest and the highest azimuth, elevation and ambient light of a random lamp.
_LAMP_RANGE = (20, -35, 0.02), (100, 45, 0.15)


def lamp(frame: Frame, azimuth: float, elevation: float, ambient: float = 0.15) -> Array:
    """A distant lamp on a plain head. Positive degrees are to the picture's right, and up."""
    return _lit(frame, depth(frame.places), azimuth, elevation, ambient)


def random_lamps(frame: Frame, count: int, random: np.random.Generator) -> Array:
    """The shadings of `count` random lamps, each on a slightly different head.

    On one head, a model would learn to place its points by the shadows.
    """
    shadings = []
    for azimuth, *setting in random.uniform(*_LAMP_RANGE, (count, 3)):
        noise = random.standard_normal((3, *frame.places.shape))
        x, y, z = (field / field.std() for field in _blurred(noise, _BUMP_WIDTH * frame.scale))
        head = random.uniform(0.8, 1.6) * depth(frame.places + _HEADS_DIFFER * (x + 1j * y))
        shadings.append(_lit(frame, head + _BUMPS * z, random.choice([-1, 1]) * azimuth, *setting))
    return np.array(shadings)


def _lit(frame: Frame, head: Array, azimuth: float, elevation: float, ambient: float) -> Array:
    """Lambert's law, and the shadows that the head casts on itself."""
    head = head - _ROUNDNESS * frame.places.real**2
    down, across = np.gradient(head, 1 / frame.scale)
    a, e = np.radians([azimuth, elevation])
    x, y, z = np.cos(e) * np.sin(a), -np.sin(e), np.cos(e) * np.cos(a)
    length = np.sqrt(1 + across**2 + down**2)
    facing = ((z - x * across - y * down) / length).clip(0)
    buried = np.zeros(head.shape)
    for far in _SHADOW_REACHES:
        shift = as_matrix(1 + 0j, -far * frame.scale * complex(x, y))
        ahead = cv2.warpAffine(head, shift, frame.size, borderMode=cv2.BORDER_REPLICATE)
        buried = np.maximum(buried, (ahead - head) / far - z)
    light = facing * (1 - buried / _PENUMBRA).clip(0) + ambient
    shading = _blurred(np.log(light / (1 / length + ambient)), _RATIO_BLUR * frame.scale)
    return _carried_on(shading, depth(frame.places) > _SILHOUETTE, frame)


def read_lights(folder: str | os.PathLike[str], frame: Frame) -> Array:
    """Measure shadings from a subfolder for each person, whose head is still as the light moves."""
    people = defaultdict(list)
    for item in inputs(folder):
        if item.expected:
            people[Path(item.label).parent].append(Path(item.label))
    shadings: list[Array] = []
    for files in [files for files in people.values() if len(files) > 1][:MOST_PEOPLE]:
        photos = [opened(files[n]) for n in spread_out(len(files), _MOST_LIGHTS)]
        if len({photo.size for photo in photos}) > 1:
            raise DataError(f"The photos in {files[0].parent} differ in size.")
        shadings += shadings_of(photos, frame)
    if not shadings:
        raise DataError(f"{folder} has no folder that shows one still face under several lights.")
    return np.array(shadings)


def still_eyes(photos: list[Photo]) -> Shapes | None:
    """The eyes of a head that keeps still, found in the mean of its photos."""
    scale = min(2, 400 / max(photos[0].size))
    even = np.mean([photo.scaled(scale) for photo in photos], axis=0)
    margin = len(even) // 4  # The detector needs room around a tight crop.
    even = (even * 255 / max(even.max(), 1)).astype(np.uint8)
    faces = Cascade().detect(Photo(np.pad(even, [(margin, margin)] * 2 + [(0, 0)], "edge")))
    if not faces:
        return None
    return as_complex(rescale(max(faces, key=lambda face: face.size).eyes - margin, 1 / scale))


def shadings_of(photos: list[Photo], frame: Frame) -> list[Array]:
    """Each photo's shading against the mean of all, or an empty list if no face is found."""
    if (eyes := still_eyes(photos)) is None:
        return []
    matrix = as_matrix(*placement(eyes, frame.in_pixels(EYES)))
    warped = [grey(photo.warped(matrix, frame.size)) / np.float32(255) for photo in photos]
    soft = np.array([_blurred(face, _RATIO_BLUR * frame.scale) for face in warped])
    shadings = np.log((soft + _DARKEST) / (soft.mean(axis=0) + _DARKEST))
    shown = cv2.warpAffine(np.ones(photos[0].size[::-1], np.float32), matrix, frame.size)
    return list(_carried_on(shadings, (shown == 1) & (frame.outside == 0), frame))


def _carried_on(shadings: Array, known: np.ndarray, frame: Frame) -> Array:
    """Beyond where they are known, shadings keep only their broad course."""
    share = (2 * _blurred(known, 0.08 * frame.scale) - 1).clip(0)
    weight = _blurred(known, 0.3 * frame.scale) + 1e-20
    broad = _blurred(shadings * known, 0.3 * frame.scale) / weight
    return np.asarray(broad + share * (shadings - broad), np.float32)


def _blurred(image: Array, sigma: float) -> Array:
    down, across = (gaussian_weights(length, sigma) for length in image.shape[-2:])
    return down @ image @ across.T


def shaded(pixels: Pixels, shape: Shapes, frame: Frame, shading: Array) -> Array:
    """A picture under a shading that is laid on its face by a similarity, and exposed anew."""
    matrix = as_matrix(*placement(frame.in_pixels(frame.mean), shape))
    gain = np.exp(shading - np.quantile(shading[frame.outside == 0], 0.9))
    size = pixels.shape[1], pixels.shape[0]
    laid = cv2.warpAffine(gain, matrix, size, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(pixels * laid[..., None])


def photographed(light: Array, random: np.random.Generator) -> Pixels:
    """Round a lit picture to `uint8`, with the sensor noise that dominates a deep shadow."""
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
        """The log of the grey face under `shape`, warped to the mean shape."""
        texture = self.frame.warp([grey(pixels) / np.float32(255)], shape[None])[0]
        return np.asarray(np.log(texture + _DARKEST))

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

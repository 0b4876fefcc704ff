"""Aligned faces to try an embedder on. They are from AT&T Laboratories Cambridge."""

from importlib.resources import files

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[np.uint8]

_GAINS, _MOST_OFFSET = (0.6, 1.4), 20


def sample_faces() -> list[Pixels]:
    """Ten clear faces in grey, as RGB."""
    with files("mien.models").joinpath("sample_faces.jpg").open("rb") as file:
        strip = np.array(Image.open(file).convert("RGB"))
    return np.split(strip, len(strip) // strip.shape[1])


def turned(faces: list[Pixels]) -> list[Pixels]:
    """The faces lying sideways or upside down, where an embedder cannot read them."""
    return [np.rot90(face, 1 + number % 3).copy() for number, face in enumerate(faces)]


def mirrored(faces: list[Pixels]) -> list[Pixels]:
    """The faces with left and right exchanged."""
    return [face[:, ::-1].copy() for face in faces]


def tinted(faces: list[Pixels]) -> list[Pixels]:
    """Each face under a light of another colour and strength, the same on every call."""
    rng = np.random.default_rng(0)
    lit = (face * rng.uniform(*_GAINS, 3) + rng.uniform(-1, 1) * _MOST_OFFSET for face in faces)
    return [face.clip(0, 255).astype(np.uint8) for face in lit]

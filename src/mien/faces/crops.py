"""The picture that is kept of each face, from which any method can embed it again."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from mien._core.geometry.warp import transform
from mien._core.linalg import Array
from mien.detect.detection import Detection
from mien.media.photo import Photo

ENROLLED_SIDE = 320

_SIDE_IN_FACES = 1.7


@dataclass(frozen=True, eq=False)
class Crop:
    """A face with a margin, in the photo's own orientation."""

    jpeg: bytes
    box: Array | None
    """The face within the crop, or None if the crop is a whole photo that came cropped."""
    landmarks: Array | None = None
    """The detector's, within the crop."""


def cut(photo: Photo, face: Detection, cropped: bool, longest_side: int) -> Crop:
    """The crop of a face, shrunk to `longest_side` if it is larger."""
    reach = face.size * _SIDE_IN_FACES / 2
    start, end = (np.clip(face.centre + side * reach, 0, photo.size).round() for side in (-1, 1))
    scale = min(1, longest_side / max(end - start))
    width, height = np.maximum(1, (end - start) * scale).round().astype(int).tolist()
    matrix = np.column_stack([np.eye(2) * scale, (0.5 - start) * scale - 0.5])
    file = io.BytesIO()
    Image.fromarray(photo.warped(matrix, (width, height))).save(file, "JPEG", quality=92)
    box = None if cropped else (face.box - np.tile(start, 2)) * scale
    return Crop(file.getvalue(), box, transform(face.points, matrix))

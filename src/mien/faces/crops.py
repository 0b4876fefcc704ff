"""The picture that is kept of each face, from which any method can embed it again."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from mien._core.geometry.boxes import region, widened
from mien._core.geometry.warp import transform
from mien._core.linalg import Array
from mien.detect.detection import Detection
from mien.media.photo import Photo, Pixels

ENROLLED_SIDE = 320

_SIDE_IN_FACES = 1.7
_PAINTED_MARGIN = 0.1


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
    box = None if cropped else (face.box - np.tile(start, 2)) * scale
    return Crop(_jpeg(photo.warped(matrix, (width, height))), box, transform(face.points, matrix))


def without(crop: Crop, own: Array, others: Array) -> bytes | None:
    """The crop's JPEG with other faces painted out of its margin, or None if it shows none.

    Args:
        crop: A face's crop.
        own: That face's box in the photo.
        others: A row for each box to paint out, in the photo too.
    """
    if crop.box is None:
        return None
    with Image.open(io.BytesIO(crop.jpeg)) as image:
        # A stored box ends at the photo's edge, as the crop does.
        box = crop.box.clip(0, np.tile(image.size, 2))
        scale = (box[2:] - box[:2]).max() / max(1, (own[2:] - own[:2]).max())
        hidden = np.zeros(image.size[::-1], bool)
        for other in (others - np.tile(own[:2], 2)) * scale + np.tile(box[:2], 2):
            hidden[region(widened(other, _PAINTED_MARGIN))] = True
        hidden[region(box)] = False
        if not hidden.any():
            return None
        pixels = np.array(image.convert("RGB"))
    pixels[hidden] = pixels[~hidden].mean(axis=0)
    return _jpeg(pixels)


def _jpeg(pixels: Pixels) -> bytes:
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=92)
    return file.getvalue()

"""A photo of any format, as every browser shows it."""

import io
from typing import NamedTuple

from PIL import Image

from mien.media.photo import Photo, Source


class Rendering(NamedTuple):
    jpeg: bytes
    """Upright, and with none of the photo's tags."""
    size: tuple[int, int]
    """The width and height of the whole upright photo, which boxes refer to."""


def render(source: Source, side: int) -> Rendering:
    """The photo, shrunk until its longer side has at most `side` pixels."""
    photo, file = Photo(source), io.BytesIO()
    Image.fromarray(photo.scaled(min(1, side / max(photo.size)))).save(file, "JPEG", quality=88)
    return Rendering(file.getvalue(), photo.size)

"""Drawing results onto a photo or a frame."""

import functools
from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mien.media.photo import Photo, Pixels, Source, settled
from mien.types import Face, Location

_Colour = tuple[int, int, int]

_LONGEST_SIDE = 4096
_NAMED, _UNKNOWN, _FOUND = (26, 127, 55), (188, 76, 0), (9, 105, 218)


def draw(photo: Source, faces: Iterable[Location], *, bgr: bool = False) -> Image.Image:
    """A new, upright picture with boxes and names, at most 4096 pixels a side.

    Args:
        photo: The photo in which the faces were found. It is not changed.
        faces: What `identify`, `locate` or `embed` gave for it.
        bgr: Whether an array has OpenCV's order of colours. The result is RGB all the same.

    Returns:
        The marked picture, in RGB. `info["icc_profile"]` is the photo's colour profile, or None.
    """
    opened = Photo(settled(photo, bgr))
    scale = min(1, _LONGEST_SIDE / max(opened.size))
    pixels = opened.scaled(scale).copy()
    profile = opened.profile
    del opened  # With its own copy of the pixels.
    mark(pixels, faces, scale)
    picture = Image.fromarray(pixels)
    picture.info["icc_profile"] = profile
    return picture


def mark(pixels: Pixels, faces: Iterable[Location], scale: float = 1) -> None:
    """Draw in place. Only the marks are touched, so a large frame costs no more than a small."""
    height, width = pixels.shape[:2]
    for face in faces:
        x1, y1, x2, y2 = (max(0, round(value * scale)) for value in face.box)
        # In a crowd, marks sized for the picture would hide the neighbours.
        line = max(1, round(min(max(width, height) / 320, (x2 - x1) / 36)))
        colour = _FOUND if not isinstance(face, Face) else _NAMED if face.name else _UNKNOWN
        box = pixels[y1 : y2 + 1, x1 : x2 + 1]
        box[:line] = box[-line:] = box[:, :line] = box[:, -line:] = colour
        if isinstance(face, Face):
            label = _label(face.name or face.reason or "unknown", colour, line)
            left, top = max(0, min(x1, width - label.shape[1])), min(y2, height - len(label))
            _paste(label, pixels, left, top)
        else:
            dot = _dot(colour, line + 1)
            for x, y in face.marks:
                _paste(dot, pixels, round(x * scale) - line - 1, round(y * scale) - line - 1)


def _paste(rgba: Pixels, pixels: Pixels, left: int, top: int) -> None:
    rgba = rgba[max(0, -top) :, max(0, -left) :]
    under = pixels[max(0, top) :, max(0, left) :][: rgba.shape[0], : rgba.shape[1]]
    rgba = rgba[: under.shape[0], : under.shape[1]]
    np.copyto(under, rgba[..., :3], where=rgba[..., 3:] > 0)


def _label(text: str, colour: _Colour, line: int) -> Pixels:
    font = _font(max(11, 8 * line))
    size = round(font.getlength(text)) + 4 * line, round(1.3 * font.size)
    label = Image.new("RGBA", size, colour)
    ImageDraw.Draw(label).text((2 * line, size[1] / 2), text, "white", font, anchor="lm")
    return np.asarray(label)


def _dot(colour: _Colour, radius: int) -> Pixels:
    dot = Image.new("RGBA", (2 * radius + 1,) * 2)
    ImageDraw.Draw(dot).circle((radius, radius), radius, fill=colour, outline="white")
    return np.asarray(dot)


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Pillow's own font has few letters beyond English, so a system font comes first."""
    for name in ("DejaVuSans.ttf", "Arial Unicode.ttf", "arial.ttf"):
        try:
            return ImageFont.truetype(name, size)
        except OSError:
            continue
    font = ImageFont.load_default(size)
    assert isinstance(font, ImageFont.FreeTypeFont)
    return font

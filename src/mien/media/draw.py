"""Drawing results onto a copy of a photo."""

import functools
from collections.abc import Iterable

from PIL import Image, ImageDraw, ImageFont

from mien.media.photo import Photo, Source
from mien.types import Face, Location

_LONGEST_SIDE = 4096
_NAMED, _UNKNOWN, _FOUND = "#1a7f37", "#bc4c00", "#0969da"


def draw(photo: Source, faces: Iterable[Location]) -> Image.Image:
    """A new, upright picture with boxes and names, at most 4096 pixels a side."""
    opened = Photo(photo)
    scale = min(1, _LONGEST_SIDE / max(opened.size))
    picture = Image.fromarray(opened.scaled(scale))
    pen = ImageDraw.Draw(picture)
    line = max(1, round(max(picture.size) / 320))
    for face in faces:
        x1, y1, x2, y2 = (round(value * scale) for value in face.box)
        colour = _FOUND if not isinstance(face, Face) else _NAMED if face.name else _UNKNOWN
        pen.rectangle((x1, y1, x2, y2), outline=colour, width=line)
        if isinstance(face, Face):
            label, font = face.name or face.reason or "unknown", _font(max(11, 8 * line))
            width, height = font.getlength(label) + 4 * line, 1.3 * font.size
            left = max(0, min(x1, picture.width - width))
            top = min(y2, picture.height - height)
            pen.rectangle((left, top, left + width, top + height), fill=colour)
            pen.text((left + 2 * line, top + height / 2), label, "white", font, anchor="lm")
        else:
            for x, y in face.marks:
                pen.circle((x * scale, y * scale), line + 1, fill=colour, outline="white")
    return picture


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

"""What a photo's file says besides its pixels."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags, Image

from mien.media.dates import exif_date
from mien.media.heif import heif_orientation
from mien.media.opening import SIDEWAYS, opened, orientation


class Layout(NamedTuple):
    """How a file stores its picture."""

    size: tuple[int, int]
    """The width and height before any turn."""
    orientation: int
    """The turn that makes it upright, as an EXIF orientation."""


class Metadata(NamedTuple):
    """A photo's layout, its XMP packet or no bytes, and the date in its EXIF."""

    layout: Layout
    xmp: bytes
    taken_at: str | None


def read_metadata(path: Path) -> Metadata:
    """The metadata of the photo at `path`."""
    with opened(path) as image:
        layout, taken_at = _layout(path, image), None
        with suppress(Exception):  # Cameras write odd tags, which must not cost a photo its names.
            taken_at = exif_date(image.getexif())
        if image.format == "PNG" and "xmp" not in image.info:
            image.load()  # The packet may come after the pixels.
        packet = image.info.get("xmp") or b""
        return Metadata(
            layout, packet.encode() if isinstance(packet, str) else bytes(packet), taken_at
        )


def _layout(path: Path, image: Image.Image) -> Layout:
    if image.format == "HEIF":
        with path.open("rb") as file:
            turn = heif_orientation(file)
    elif image.format == "TIFF":  # Pillow gives its size as already turned.
        tags, names = image.getexif(), ExifTags.Base
        return Layout((tags[names.ImageWidth], tags[names.ImageLength]), orientation(image))
    elif not (turn := image.info.get("applied_orientation", 0)):
        return Layout(image.size, orientation(image))
    # The decoder has turned the picture, and gives its size as turned.
    return Layout(image.size[::-1] if turn in SIDEWAYS else image.size, turn)

"""From a file to a Pillow image that is not yet decoded, whatever the format, within the limits."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO

from PIL import ExifTags, Image

from mien.errors import NotAPhotoError, PhotoError, needs_extra
from mien.media import jxl, raw
from mien.media.limits import check_bytes, check_size, own_limits, with_own_limit

SIDEWAYS = (5, 6, 7, 8)
"""The EXIF orientations that swap the width and the height."""

# Pillow reads more, but some of that (EPS) starts other programs.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000")
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")


@contextmanager
def opened(stored: Path | bytes) -> Iterator[Image.Image]:
    """The image of a path or of a file's bytes. Any failure in the block is a `PhotoError`."""
    with _readable(stored) as file:
        if jxl.is_jxl(file):
            image = jxl.decoded(file)
        else:
            image = raw.preview(file) if raw.is_raw(file) else _by_pillow(file)
        check_size(*image.size)
        yield image


def check_header(path: Path) -> None:
    """Raise what `Photo` would for a file that is no photo or is too large, decoding nothing."""
    with _readable(path) as file:
        if jxl.is_jxl(file):
            check_size(*jxl.header(file)[0])
        elif not raw.is_raw(file):
            check_size(*_by_pillow(file).size)


def orientation(image: Image.Image) -> int:
    """The EXIF orientation, or 1 if there is no valid one."""
    turn = image.getexif().get(ExifTags.Base.Orientation)
    return turn if isinstance(turn, int) and 1 <= turn <= 8 else 1


@contextmanager
def decoding() -> Iterator[None]:
    """Apply mien's size limits, and make any failure a `PhotoError`."""
    try:
        with own_limits():
            yield
    except PhotoError:
        raise
    except Exception as error:  # Decoders raise many types, and one file must not end a batch.
        reason = getattr(error, "strerror", None) or f"damaged photo: {str(error).strip()}"
        raise PhotoError(reason) from error


@contextmanager
def _readable(stored: Path | bytes) -> Iterator[IO[bytes]]:
    with decoding():
        if isinstance(stored, Path) and stored.is_fifo():  # Opening one would wait for ever.
            raise NotAPhotoError("a pipe, not a file")
        # Bytes need no closing, so their image can still be decoded after the block.
        with (
            nullcontext(io.BytesIO(stored))
            if isinstance(stored, bytes)
            else stored.open("rb") as file
        ):
            check_bytes(len(stored) if isinstance(stored, bytes) else stored.stat().st_size)
            yield file


def _by_pillow(file: IO[bytes]) -> Image.Image:
    formats = _formats_to_try(file)
    try:
        return with_own_limit(Image.open(file, formats=formats))
    except (OSError, ValueError) as error:
        raise NotAPhotoError("not a photo, or damaged at its start") from error


def _formats_to_try(file: IO[bytes]) -> tuple[str, ...]:
    file.seek(0)
    if not (header := file.read(32)):
        raise NotAPhotoError("the file is empty")
    if header[4:8] != b"ftyp" or header[8:12] not in _HEIC_BRANDS or b"avif" in header:
        return _FORMATS
    try:
        from pillow_heif import HeifImageFile
    except ImportError:
        raise PhotoError(needs_extra("A HEIC photo", "heic")) from None
    Image.register_open("HEIF", HeifImageFile, lambda prefix: prefix[8:12] in _HEIC_BRANDS)
    return ("HEIF",)

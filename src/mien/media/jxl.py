"""JPEG XL (ISO/IEC 18181), through pillow-jxl-plugin.

Its decoder can only decode a whole file, so the size is first read from the header here.
"""

import io
from typing import IO

from PIL import ExifTags, Image

from mien.errors import PhotoError, needs_extra
from mien.media.heif import box_headers
from mien.media.limits import check_size

_CODESTREAM, _CONTAINER = b"\xff\x0a", b"\0\0\0\x0cJXL \r\n\x87\n"
_MOST_BOX_BYTES = 50_000_000
_SIDE_BITS = (9, 13, 18, 30)
_RATIOS = (None, (1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))


def is_jxl(file: IO[bytes]) -> bool:
    """Whether a file begins as JPEG XL does."""
    file.seek(0)
    return file.read(len(_CONTAINER)).startswith((_CODESTREAM, _CONTAINER))


def header(file: IO[bytes]) -> tuple[tuple[int, int], int]:
    """The stored size and the orientation, from the codestream's SizeHeader and ImageMetadata."""
    rest = int.from_bytes(_start_of_codestream(file)[len(_CODESTREAM) :], "little")

    def bits(count: int) -> int:
        nonlocal rest
        rest, value = divmod(rest, 1 << count)
        return value

    def side() -> int:
        return 8 * (1 + bits(5)) if in_eighths else 1 + bits(_SIDE_BITS[bits(2)])

    in_eighths = bits(1)
    height, ratio = side(), _RATIOS[bits(3)]
    width = height * ratio[0] // ratio[1] if ratio else side()
    has_extra_fields = not bits(1) and bits(1)
    return (width, height), 1 + bits(3) if has_extra_fields else 1


def decoded(file: IO[bytes]) -> Image.Image:
    """The picture with its metadata. A recompressed JPEG comes back as that JPEG."""
    try:
        import brotli
        from pillow_jxl import Decoder
    except ImportError:
        raise PhotoError(needs_extra("A JPEG XL photo", "jxl")) from None
    size, turn = header(file)
    check_size(*size)
    file.seek(0)
    is_jpeg, info, data, profile, boxes = Decoder()(file.read())
    if is_jpeg:
        return Image.open(io.BytesIO(data), formats=["JPEG"])
    image = Image.frombytes(info.mode.replace("F;16", "F"), (info.width, info.height), data)
    contents = {}
    for kind, content in ((bytes(box.box_type), bytes(box.data)) for box in boxes):
        if kind == b"brob":  # It holds another box, compressed.
            unpack = brotli.Decompressor().process
            kind, content = content[:4], unpack(content[4:], output_buffer_limit=_MOST_BOX_BYTES)
        contents[kind] = content
    if exif := contents.get(b"Exif"):  # It begins with the offset of its TIFF header.
        image.info["exif"] = exif[4 + int.from_bytes(exif[:4]) :]
    # The decoder has applied the codestream's orientation, which overrules that of the EXIF.
    image.getexif()[ExifTags.Base.Orientation] = 1
    image.info |= {
        "xmp": contents.get(b"xml "),
        "icc_profile": profile,
        "applied_orientation": turn,
    }
    return image


def _start_of_codestream(file: IO[bytes]) -> bytes:
    file.seek(0)
    if (start := file.read(16)).startswith(_CODESTREAM):
        return start
    start = b""
    for kind, size in box_headers(file):
        if kind in (b"jxlc", b"jxlp"):  # A part begins with its number.
            start += file.read(min(size, 20))[4 * (kind == b"jxlp") :]
            if len(start) >= 16:
                break
    return start

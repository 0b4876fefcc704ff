"""A photo that is decoded no finer than the work on it needs."""

import io
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, NamedTuple, TypeAlias, cast

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from mien._core.geometry.warp import scale_of, warp
from mien._core.linalg import Array
from mien._core.threads import fork_safe_lock
from mien.errors import NotAPhotoError, PhotoError, needs_extra
from mien.media.dates import exif_date
from mien.media.heif import heif_orientation

Pixels: TypeAlias = NDArray[np.uint8]
Source: TypeAlias = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | Pixels

MAX_PIXELS = 250_000_000
MAX_SIDE = 65_535
MAX_BYTES = 2_000_000_000  # Some decoders begin by reading the whole file.
# Larger photos are worked on at a half or a quarter of their size, which bounds memory.
MAX_WORKING_PIXELS = 32_000_000

# Pillow reads more, but some of that (EPS) starts other programs.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000")
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_JPEG_SHRINKS = (1, 2, 4, 8)
_SIDEWAYS_ORIENTATIONS = (5, 6, 7, 8)
_BAND_ROWS = 256
_CHUNK_BYTES = 1 << 20
_pillow_limit_lock = fork_safe_lock()


class Layout(NamedTuple):
    """How a file stores its picture."""

    size: tuple[int, int]
    """The width and height before any turn."""
    orientation: int
    """The turn that makes it upright, as an EXIF orientation."""


class Photo:
    """Upright RGB pixels of a path, bytes, an open file, a PIL image or an array, at any scale."""

    def __init__(self, source: Source) -> None:
        self._levels: list[Pixels] = []
        self._halves: dict[tuple[int, ...], Pixels] = {}
        self._jpeg: Path | bytes | None = None
        self.size: tuple[int, int]
        """Width and height of the upright photo at full size."""

        source = settled(source)
        if isinstance(source, np.ndarray):
            self._levels.append(_checked_array(source))
            self.size = source.shape[1], source.shape[0]
            return
        if not isinstance(source, str | os.PathLike | bytes | Image.Image):
            kind = type(source).__name__
            raise PhotoError(
                f"a photo is a path, bytes, an open file, a PIL image or an array, not {kind}"
            )
        with _as_photo_error():
            if isinstance(source, Image.Image):
                _check_size(*source.size)
                self._keep(source.copy())
                return
            stored = source if isinstance(source, bytes) else Path(source)
            with _opened(stored) as image:
                if image.format in ("JPEG", "MPO"):
                    sideways = _orientation(image) in _SIDEWAYS_ORIENTATIONS
                    self.size = (image.height, image.width) if sideways else image.size
                    self._jpeg = stored
                else:
                    giant = image.width * image.height > MAX_WORKING_PIXELS
                    with _pillow_limit_lifted() if giant else nullcontext():
                        self._keep(image)

    def scaled(self, scale: float) -> Pixels:
        """The photo resized by `scale`."""
        size = max(1, round(self.size[0] * scale)), max(1, round(self.size[1] * scale))
        pixels = self._at_least(scale)
        if pixels.shape[1::-1] == size:
            return pixels
        # Area averaging is only fast at a factor of two, and bilinear is good below that.
        while min(pixels.shape[1] / size[0], pixels.shape[0] / size[1]) >= 2:
            if (shape := pixels.shape) not in self._halves:
                self._halves[shape] = np.asarray(
                    cv2.resize(pixels, None, None, 0.5, 0.5, cv2.INTER_AREA)
                )
            pixels = self._halves[shape]
        return pixels if pixels.shape[1::-1] == size else np.asarray(cv2.resize(pixels, size))

    def warped(self, matrix: Array, size: tuple[int, int]) -> Pixels:
        """A picture of `size` (width, height), into which `matrix` maps the photo."""
        pixels = self._at_least(scale_of(matrix))
        shrink = 2 ** round(math.log2(max(self.size) / max(pixels.shape[:2])))
        return warp(pixels, matrix, size, 1 / shrink)

    def settle(self) -> None:
        """Decode in full, or the pixels that a face gets would depend on the threads' order."""
        self._at_least(1)

    def _at_least(self, scale: float) -> Pixels:
        """The smallest copy at hand that is no coarser than `scale`, or the finest there is."""
        wanted = min(scale, 1 / least_shrink(self.size)) * max(self.size) - 1
        fine_enough = [level for level in self._levels if max(level.shape[:2]) >= wanted]
        if fine_enough:
            return min(fine_enough, key=len)
        if self._jpeg is not None:
            self._levels.append(self._decode_jpeg(self._jpeg, scale))
        return max(self._levels, key=len)

    def _keep(self, image: Image.Image) -> None:
        image.load()
        sideways = _orientation(image) in _SIDEWAYS_ORIENTATIONS
        self.size = (image.height, image.width) if sideways else image.size
        if (shrink := least_shrink(self.size)) > 1:
            image = _reduced(image, shrink)
        _turn_upright(image)
        self._levels.append(_rgb(image))

    def _decode_jpeg(self, stored: Path | bytes, scale: float) -> Pixels:
        shrink = max(k for k in _JPEG_SHRINKS if k <= max(1 / scale, least_shrink(self.size)))
        with _as_photo_error(), _opened(stored) as image:
            image.draft(None, (max(1, image.width // shrink), max(1, image.height // shrink)))
            _turn_upright(image)
            return _rgb(image)


def settled(source: Source, bgr: bool = False) -> Source:
    """A source that can be read again and sent to a worker, with its colours in RGB order.

    Args:
        source: Any photo. An open file is read from its start, and left where it was.
        bgr: Whether an array has OpenCV's order of colours. Other sources know their own.

    Returns:
        The bytes of an open file, an array in RGB order, or else the source itself.
    """
    if isinstance(source, np.ndarray):
        is_colour = source.ndim == 3 and source.shape[2] in (3, 4)
        return source[..., [2, 1, 0, 3][: source.shape[2]]] if bgr and is_colour else source
    if isinstance(source, bytearray | memoryview):
        return bytes(source)
    if isinstance(source, os.PathLike) or not hasattr(source, "read"):
        return source
    if getattr(source, "closed", False):
        raise PhotoError("the file is closed")
    try:
        return _content(cast(IO[bytes], source))
    except PhotoError:
        raise
    except (UnicodeError, io.UnsupportedOperation) as error:
        raise PhotoError('the file is not open for reading bytes; use the mode "rb"') from error
    except Exception as error:  # A member of an archive or a response has errors of its own.
        raise PhotoError(f"the file could not be read: {error}") from error


def _content(file: IO[bytes]) -> bytes:
    if isinstance(file.read(0), str):
        raise PhotoError('the file is open as text; open it with the mode "rb"')
    if not getattr(file, "seekable", bool)():
        return _rest(file)
    place = file.tell()
    try:
        file.seek(0, os.SEEK_END)
        _check_bytes(file.tell())
        file.seek(0)
        return _rest(file)
    finally:
        file.seek(place)


def _rest(file: IO[bytes]) -> bytes:
    """A pipe gives what it has so far, and may never end."""
    content = io.BytesIO()
    while chunk := file.read(_CHUNK_BYTES):
        content.write(chunk)
        _check_bytes(content.tell())
    return content.getvalue()


def _check_bytes(count: int) -> None:
    if count > MAX_BYTES:
        raise NotAPhotoError(f"over {MAX_BYTES // 10**9} GB, too large for a photo")


def check_header(path: Path) -> None:
    """Raise what `Photo` would for a file that is no photo or is too large, decoding nothing."""
    with _as_photo_error(), _opened(path):
        pass


def stored_layout(path: Path) -> Layout:
    """The size and turn of a photo as it is stored."""
    with _as_photo_error(), _opened(path) as image:
        if image.format == "HEIF":  # Its decoder turns it, and gives the size as already turned.
            with path.open("rb") as file:
                turn = heif_orientation(file)
            return Layout(image.size[::-1] if turn in _SIDEWAYS_ORIENTATIONS else image.size, turn)
        tags, orientation = image.getexif(), _orientation(image)
        size = image.size
        if image.format == "TIFF":  # Pillow gives its size as already turned.
            size = tags[ExifTags.Base.ImageWidth], tags[ExifTags.Base.ImageLength]
        known = isinstance(orientation, int) and 1 <= orientation <= 8
        return Layout(size, cast(int, orientation) if known else 1)


def embedded_xmp(path: Path) -> bytes:
    """The XMP packet inside a photo, or no bytes."""
    with _as_photo_error(), _opened(path) as image:
        if image.format == "PNG" and "xmp" not in image.info:
            image.load()  # The packet may come after the pixels.
        packet = image.info.get("xmp") or b""
        return packet.encode() if isinstance(packet, str) else bytes(packet)


def taken_at(path: Path) -> str | None:
    """The date in a photo's EXIF."""
    with _as_photo_error(), _opened(path) as image:
        return exif_date(image.getexif())


def grey(pixels: Pixels) -> Pixels:
    """The luma of RGB pixels."""
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))


def least_shrink(size: tuple[int, int]) -> int:
    """The power of two by which a photo of this size is reduced to be worked on."""
    excess = math.sqrt(size[0] * size[1] / MAX_WORKING_PIXELS)
    return int(2 ** max(0, math.ceil(math.log2(excess))))


@contextmanager
def _as_photo_error() -> Iterator[None]:
    try:
        yield
    except PhotoError:
        raise
    except Exception as error:  # Decoders raise many types, and one file must not end a batch.
        reason = getattr(error, "strerror", None) or f"damaged photo: {str(error).strip()}"
        raise PhotoError(reason) from error


@contextmanager
def _pillow_limit_lifted() -> Iterator[None]:
    """Pillow's process-wide size limit is below ours; lift it for no longer than needed."""
    with _pillow_limit_lock:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = limit


@contextmanager
def _opened(stored: Path | bytes) -> Iterator[Image.Image]:
    if isinstance(stored, Path) and stored.is_fifo():  # Opening one would wait for ever.
        raise NotAPhotoError("a pipe, not a file")
    with io.BytesIO(stored) if isinstance(stored, bytes) else stored.open("rb") as file:
        _check_bytes(len(stored) if isinstance(stored, bytes) else stored.stat().st_size)
        formats = _formats_to_try(file)
        try:
            with _pillow_limit_lifted():
                image = Image.open(file, formats=formats)
        except (OSError, ValueError) as error:
            raise NotAPhotoError("not a photo, or damaged at its start") from error
        _check_size(*image.size)
        if image.format == "TIFF" and image.getexif().get(ExifTags.Base.NewSubfileType) == 1:
            raise NotAPhotoError("a camera RAW file; export it as JPEG or TIFF")
        yield image


def _formats_to_try(file: IO[bytes]) -> tuple[str, ...]:
    header = file.read(32)
    if not header:
        raise NotAPhotoError("the file is empty")
    if header[4:8] != b"ftyp" or header[8:12] not in _HEIC_BRANDS or b"avif" in header:
        return _FORMATS
    try:
        from pillow_heif import HeifImageFile
    except ImportError:
        raise PhotoError(needs_extra("A HEIC photo", "heic")) from None
    Image.register_open("HEIF", HeifImageFile, lambda prefix: prefix[8:12] in _HEIC_BRANDS)
    return ("HEIF",)


def _check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise PhotoError(
            f"{width} x {height} pixels is outside the limits of {MAX_PIXELS // 10**6} megapixels "
            f"and {MAX_SIDE} pixels a side"
        )


def _checked_array(array: Pixels) -> Pixels:
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)):
        raise PhotoError(
            f"an array must be uint8 RGB of shape (height, width, 3), not {array.dtype} "
            f"{array.shape}"
        )
    _check_size(array.shape[1], array.shape[0])
    is_rgb = array.shape[2:] == (3,)
    return np.ascontiguousarray(array) if is_rgb else _rgb(Image.fromarray(array))


def _orientation(image: Image.Image) -> object:
    return image.getexif().get(ExifTags.Base.Orientation)


def _turn_upright(image: Image.Image) -> None:
    image.load()
    if _orientation(image):
        # Otherwise Pillow writes the tags out again, which fails on many cameras' odd ones.
        image.info.pop("exif", None)
        ImageOps.exif_transpose(image, in_place=True)


def _reduced(image: Image.Image, shrink: int) -> Image.Image:
    """Converted a band at a time, since a second copy of a giant photo would take gigabytes."""
    tops = range(0, image.height, _BAND_ROWS)
    boxes = [(0, top, image.width, min(top + _BAND_ROWS, image.height)) for top in tops]
    white = max(_white(image.crop(box)) for box in boxes) if _is_deep(image) else None
    bands = (_opaque(image.crop(box), white).reduce(shrink) for box in boxes)
    small = Image.fromarray(np.vstack(list(map(np.asarray, bands))))
    small.getexif()[ExifTags.Base.Orientation] = _orientation(image)
    return small


def _rgb(image: Image.Image) -> Pixels:
    image = _opaque(image)
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _opaque(image: Image.Image, white: float | None = None) -> Image.Image:
    """In 8-bit grey or RGB."""
    if _is_deep(image):
        # `convert` would clip deep grey to white, and scanners seldom use the whole range.
        gain = 255 / (white or _white(image) or 1)
        return Image.fromarray(cv2.convertScaleAbs(np.nan_to_num(np.asarray(image)), alpha=gain))
    if image.has_transparency_data:
        cutout, image = image.convert("RGBA"), Image.new("RGB", image.size, "white")
        image.paste(cutout, mask=cutout)
    return image if image.mode in ("RGB", "L") else image.convert("RGB")


def _is_deep(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def _white(deep: Image.Image) -> float:
    return float(np.nan_to_num(np.asarray(deep)).max())

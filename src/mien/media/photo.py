"""A photo that is decoded no finer than the work on it needs."""

import io
import math
import os
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from mien._core.geometry.warp import scale_of, warp
from mien._core.linalg import Array
from mien.errors import PhotoError
from mien.media.limits import check_bytes, check_size
from mien.media.opening import SIDEWAYS, decoding, opened, orientation

type Pixels = NDArray[np.uint8]
type Source = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | Pixels

# Larger photos are worked on at a half or a quarter of their size, which bounds memory.
MAX_WORKING_PIXELS = 32_000_000

_JPEG_SHRINKS = (1, 2, 4, 8)
_BAND_ROWS = 256
_CHUNK_BYTES, _MOST_BYTES_HELD = 1 << 20, 8 << 20
_END_MARKER = b"\xff\xd9"


class Photo:
    """Upright RGB pixels of a path, bytes, an open file, a PIL image or an array, at any scale."""

    def __init__(self, source: Source) -> None:
        self._levels: list[Pixels] = []
        self._halves: dict[tuple[int, ...], Pixels] = {}
        self._jpeg: Path | bytes | None = None
        self._undecoded: list[Image.Image] = []  # The first pass need not parse the header again.
        self.size: tuple[int, int]
        """Width and height of the upright photo at full size."""
        self.profile: bytes | None = None
        """The ICC profile that says what the RGB values mean, if the photo has one."""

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
        with decoding():
            if isinstance(source, Image.Image):
                check_size(*source.size)
                self._keep(source.copy())
                return
            stored = source if isinstance(source, bytes) else _bytes_if_small(Path(source))
            with opened(stored) as image:
                if image.format in ("JPEG", "MPO"):
                    self._describe(image)
                    self._jpeg = stored
                    self._undecoded = [image] if isinstance(stored, bytes) else []
                else:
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

    def _describe(self, image: Image.Image) -> None:
        self.size = image.size[::-1] if orientation(image) in SIDEWAYS else image.size
        # A profile of grey or CMYK says nothing about the RGB values that are made from them.
        profile = image.info.get("icc_profile")
        self.profile = profile if isinstance(profile, bytes) and profile[16:20] == b"RGB " else None

    def _keep(self, image: Image.Image) -> None:
        image.load()
        self._describe(image)
        if (shrink := least_shrink(self.size)) > 1:
            image = _reduced(image, shrink)
        _turn_upright(image)
        self._levels.append(_rgb(image))

    def _decode_jpeg(self, stored: Path | bytes, scale: float) -> Pixels:
        shrink = max(k for k in _JPEG_SHRINKS if k <= max(1 / scale, least_shrink(self.size)))
        try:
            with suppress(IndexError):
                image = self._undecoded.pop()
                with decoding():
                    return _drafted(image, shrink)
            return _decoded(stored, shrink)
        except PhotoError:
            with suppress(PhotoError, OSError):
                if (whole := _with_end_marker(stored, least_shrink(self.size))) is not None:
                    self._jpeg = whole
                    return _decoded(whole, shrink)
            raise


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
        check_bytes(file.tell())
        file.seek(0)
        return _rest(file)
    finally:
        file.seek(place)


def _rest(file: IO[bytes]) -> bytes:
    """A pipe gives what it has so far, and may never end."""
    content = io.BytesIO()
    while chunk := file.read(_CHUNK_BYTES):
        content.write(chunk)
        check_bytes(content.tell())
    return content.getvalue()


def grey(pixels: Pixels) -> Pixels:
    """The luma of RGB pixels."""
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))


def least_shrink(size: tuple[int, int]) -> int:
    """The power of two by which a photo of this size is reduced to be worked on."""
    excess = math.sqrt(size[0] * size[1] / MAX_WORKING_PIXELS)
    return int(2 ** max(0, math.ceil(math.log2(excess))))


def _decoded(jpeg: Path | bytes, shrink: int) -> Pixels:
    with opened(jpeg) as image:
        return _drafted(image, shrink)


def _drafted(image: Image.Image, shrink: int) -> Pixels:
    image.draft(None, (max(1, image.width // shrink), max(1, image.height // shrink)))
    _turn_upright(image)
    return _rgb(image)


def _bytes_if_small(path: Path) -> Path | bytes:
    """One read serves every pass, which counts on a network disk."""
    return path.read_bytes() if 0 < path.stat().st_size <= _MOST_BYTES_HELD else path


def _with_end_marker(jpeg: Path | bytes, shrink: int) -> bytes | None:
    """The mended JPEG, if its end marker is all that it lacks.

    A decoder makes up the rest of any file that has the marker. But only if none of the picture is
    missing does it ignore what comes just before the marker.
    """
    data = (jpeg if isinstance(jpeg, bytes) else jpeg.read_bytes()).removesuffix(_END_MARKER[:1])
    mended, padded = data + _END_MARKER, data + bytes(range(1, 255)) + _END_MARKER
    return mended if np.array_equal(_decoded(mended, shrink), _decoded(padded, shrink)) else None


def _checked_array(array: Pixels) -> Pixels:
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)):
        raise PhotoError(
            f"an array must be uint8 RGB of shape (height, width, 3), not {array.dtype} "
            f"{array.shape}"
        )
    check_size(array.shape[1], array.shape[0])
    is_rgb = array.shape[2:] == (3,)
    return np.ascontiguousarray(array) if is_rgb else _rgb(Image.fromarray(array))


def _turn_upright(image: Image.Image) -> None:
    image.load()
    if orientation(image) > 1:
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
    small.getexif()[ExifTags.Base.Orientation] = orientation(image)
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

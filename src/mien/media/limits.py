"""How large a photo may be.

Pillow's own limit is below the size of some phones' photos, and is one setting for the whole
process. That setting is never changed, as the host program's other threads rely on it.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any, cast

from PIL import Image

from mien.errors import NotAPhotoError, PhotoError

MAX_PIXELS = 250_000_000
MAX_SIDE = 65_535
MAX_BYTES = 2_000_000_000  # Some decoders begin by reading the whole file.

_is_ours = ContextVar("is_ours", default=False)


def check_size(width: int, height: int) -> None:
    """Refuse a picture that is empty or too large."""
    if not 0 < width * height <= MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise PhotoError(
            f"{width} x {height} pixels is outside the limits of {MAX_PIXELS // 10**6} megapixels "
            f"and {MAX_SIDE} pixels a side"
        )


def check_bytes(count: int) -> None:
    """Refuse a file that is too large."""
    if count > MAX_BYTES:
        raise NotAPhotoError(f"over {MAX_BYTES // 10**9} GB, too large for a photo")


@contextmanager
def own_limits() -> Iterator[None]:
    """Make Pillow apply `check_size` in place of its own limit, to this thread alone."""
    _wrap_pillows_check()
    token = _is_ours.set(True)
    try:
        yield
    finally:
        _is_ours.reset(token)


def with_own_limit(image: Any) -> Image.Image:
    """Pillow 13 also hands its limit to an AVIF image's decoder, when the pixels are wanted."""
    if image.format == "AVIF" and (decoder := getattr(image, "_decoder", None)):
        image._decoder = SimpleNamespace(
            get_frame=lambda frame, *limit: decoder.get_frame(frame, *[MAX_PIXELS] * len(limit))
        )
    return cast(Image.Image, image)


@functools.cache
def _wrap_pillows_check() -> None:
    """Pillow has no limit for one image. Every other caller gets its check as before."""
    pillows: Callable[..., None] = Image._decompression_bomb_check

    def check(size: tuple[int, int], *arguments: Any, **keywords: Any) -> None:
        if not _is_ours.get():
            pillows(size, *arguments, **keywords)
        elif min(size) > 0:
            check_size(*size)

    Image._decompression_bomb_check = check

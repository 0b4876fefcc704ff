"""A photo's copy with its faces covered."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin

from mien._core.files import replacing
from mien.blurring.covering import covered, others
from mien.detect.suspects import LIKELY, Suspects
from mien.detect.yunet_network import BOX, SCORE, best_of_each
from mien.errors import PhotoError
from mien.gallery.gallery import Gallery
from mien.media.photo import Photo, least_shrink

_JPEG_SUFFIXES = ".jpg", ".jpeg"
_LOSSLESS_SUFFIXES = ".png", ".bmp", ".gif", ".tif", ".tiff", ".pgm", ".ppm", ".pnm"
_OUR_MARK = "Faces covered by mien"


def copy_suffix(photo: Path) -> str:
    """What to add to a photo's name for its copy, which is a JPEG or a PNG."""
    suffix = photo.suffix.lower()
    if suffix in (*_JPEG_SUFFIXES, ".png"):
        return ""
    return ".png" if suffix in _LOSSLESS_SUFFIXES else ".jpg"


def blur_photo(
    file: Path, copy: Path, suspects: Suspects, gallery: Gallery | None, keep: Collection[str]
) -> tuple[int, int, int]:
    """Write the copy, and count the covered faces, the doubtful places and the kept faces."""
    photo = Photo(file)
    if copy.exists() and not _is_copy(copy):
        raise PhotoError(f"{copy} exists, and is no copy that mien made")
    photo.settle()
    faces = gallery.identify(file) if gallery and keep else []
    kept = np.reshape([face.box for face in faces if face.name in keep], (-1, 4))
    found = best_of_each(others(suspects(photo), kept))
    scale = 1 / least_shrink(photo.size)
    boxes, likely = found[:, BOX] * scale, found[:, SCORE] >= LIKELY
    pixels = covered(photo.scaled(scale), boxes, kept * scale, boxes[likely])
    _save(Image.fromarray(pixels), photo.profile, copy)
    return int(likely.sum()), int((~likely).sum()), len(kept)


def _save(image: Image.Image, profile: bytes | None, path: Path) -> None:
    """Only pixels and their colour profile are written, so no tag or thumbnail comes along."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        if path.suffix.lower() in _JPEG_SUFFIXES:
            image.save(draft, "JPEG", quality=92, comment=_OUR_MARK, icc_profile=profile)
        else:
            (text := PngImagePlugin.PngInfo()).add_text("comment", _OUR_MARK)
            image.save(draft, "PNG", pnginfo=text, compress_level=3, icc_profile=profile)


def _is_copy(path: Path) -> bool:
    unreadable = suppress(OSError, Image.DecompressionBombError)
    with unreadable, Image.open(path, formats=("JPEG", "PNG")) as image:
        return image.info.get("comment") in (_OUR_MARK, _OUR_MARK.encode())
    return False

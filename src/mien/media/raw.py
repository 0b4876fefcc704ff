"""Camera RAW files, through rawpy. The camera's own preview stands for the photo."""

import io
import re
from contextlib import suppress
from typing import IO, Any

from PIL import ExifTags, Image

from mien.errors import PhotoError, needs_extra
from mien.media.limits import check_size

# CR2, CR3, CRW, RAF, RW2, ORF, MRW, X3F and IIQ.
_SIGNATURE = re.compile(
    rb"II\*\0....CR|....ftypcrx |II....HEAPCCDR|FUJIFILMCCD-RAW|IIU\0|IIR[OS]\x08"
    rb"|MMOR\0|\0MRM|FOVb|.{8}IIII.waR",
    re.DOTALL,
)
_TIFF = b"II*\0", b"MM\0*"
_SENSOR_COLOURS = 32803, 34892
# The EXIF orientation for each of LibRaw's flips.
_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)
# A smaller preview is a mere thumbnail, in which most faces would be lost.
_LEAST_SIDE = 1000


def is_raw(file: IO[bytes]) -> bool:
    """Whether a file is a camera's RAW. DNG, NEF, ARW and PEF are told from TIFF by their tags."""
    file.seek(0)
    if _SIGNATURE.match(file.read(16)):
        return True
    tags, names = _tiff_tags(file), ExifTags.Base
    return (
        names.DNGVersion in tags
        or tags.get(names.NewSubfileType) == 1
        or tags.get(names.PhotometricInterpretation) in _SENSOR_COLOURS
        or (names.Make in tags and names.ImageWidth not in tags)
    )


def preview(file: IO[bytes]) -> Image.Image:
    """The preview, with the RAW file's orientation, date and XMP."""
    try:
        import rawpy
    except ImportError:
        raise PhotoError(needs_extra("A camera RAW file", "raw")) from None
    file.seek(0)
    try:
        with rawpy.imread(file) as raw:
            check_size(raw.sizes.width, raw.sizes.height)
            turn, image = _ORIENTATIONS[raw.sizes.flip], _picture(raw)
            taken_at = raw.other.timestamp
    except rawpy.LibRawError as error:
        raise PhotoError(
            "a camera RAW file that is damaged, or of a camera that is too new"
        ) from error
    exif = image.getexif()
    exif[ExifTags.Base.Orientation] = turn
    if taken_at and taken_at.timestamp() > 0:
        exif[ExifTags.Base.DateTimeOriginal] = taken_at.isoformat()
    if xmp := _tiff_tags(file).get(ExifTags.Base.XMLPacket):
        image.info["xmp"] = xmp
    return image


def _picture(raw: Any) -> Image.Image:
    """Only a file with no fair preview is developed, since that takes a second."""
    import rawpy

    image: Image.Image
    with suppress(rawpy.LibRawNoThumbnailError, rawpy.LibRawUnsupportedThumbnailError, OSError):
        data = raw.extract_thumb().data
        if isinstance(data, bytes):
            image = Image.open(io.BytesIO(data), formats=["JPEG"])
        else:
            image = Image.fromarray(data.squeeze())
        if max(image.size) >= min(_LEAST_SIDE, max(raw.sizes.width, raw.sizes.height) // 2):
            return image
    return Image.fromarray(
        raw.postprocess(use_camera_wb=True, half_size=True, user_flip=0).squeeze()
    )


def _tiff_tags(file: IO[bytes]) -> dict[int, Any]:
    """Those of the first picture, or none for another kind of file."""
    file.seek(0)
    if file.read(4) in _TIFF:
        with suppress(Exception):  # Pillow's TIFF reader reports what is damaged.
            file.seek(0)
            (exif := Image.Exif()).load_from_fp(file)
            return dict(exif)
    return {}

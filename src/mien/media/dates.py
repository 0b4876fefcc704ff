"""When a photo was taken."""

import re
from datetime import datetime

from PIL import ExifTags, Image

# EXIF has colons in its dates, and XMP dashes. XMP may stop after the day or the minute.
_DATE = re.compile(r"\s*(\d{4})\D(\d\d)\D(\d\d)(?:[ T](\d\d)\D(\d\d)(?:[:.](\d\d))?)?")


def parsed_date(text: object) -> str | None:
    """A date of EXIF or XMP as 2020-05-17T14:03:00, without its zone, or None if it is none."""
    if not (isinstance(text, str) and (match := _DATE.match(text))):
        return None
    year, month, day, hour, minute, second = map(int, match.groups("0"))
    try:
        return datetime(year, month, day, hour, minute, second).isoformat()
    except ValueError:  # A camera whose clock was never set writes zeros.
        return None


def exif_date(exif: Image.Exif) -> str | None:
    """When the picture was taken, or else digitised, or else last saved."""
    tags, names = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}, ExifTags.Base
    dates = map(tags.get, (names.DateTimeOriginal, names.DateTimeDigitized, names.DateTime))
    return next(filter(None, map(parsed_date, dates)), None)

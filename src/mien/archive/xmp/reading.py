"""What a photo's XMP says, in its sidecars and in the photo itself: who is where, and when."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from xml.dom.minidom import Document

from mien._core.geometry.boxes import same_place
from mien._core.linalg import Array
from mien.archive.xmp import rdf, regions, sidecars
from mien.errors import PhotoError, UsageError
from mien.gallery.names import clean_name
from mien.gallery.records import Tagger
from mien.media.dates import parsed_date
from mien.media.files import is_photo_name, is_raw_name
from mien.media.metadata import Metadata

_DATES = (
    ("http://ns.adobe.com/exif/1.0/", "DateTimeOriginal"),
    ("http://ns.adobe.com/photoshop/1.0/", "DateCreated"),
    ("http://ns.adobe.com/xap/1.0/", "CreateDate"),
)


class Tag(NamedTuple):
    """A name that somebody gave to a place in the upright photo."""

    name: str
    box: Array


def sidecars_in(folder: str) -> dict[str, list[str]]:
    """The paths of the sidecars in a folder, by the name of their photo."""
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        return {}
    paths = {name[:-4]: os.path.join(folder, name) for name in names if name[-4:].lower() == ".xmp"}
    found, photos = defaultdict(list), defaultdict(list)
    for name in names if paths else ():
        if name in paths:
            found[name].append(paths[name])
        if is_photo_name(name):
            photos[os.path.splitext(name)[0]].append(name)
    for stem in photos.keys() & paths.keys():
        # Of several photos with one stem, Adobe gives photo.xmp to the RAW file.
        if len(owners := list(filter(is_raw_name, photos[stem])) or photos[stem]) == 1:
            found[owners[0]].append(paths[stem])
    return found


def read(photo: Metadata, paths: Sequence[str], tagger: Tagger) -> tuple[list[Tag], str | None]:
    """A photo's tags and its date. A sidecar overrules the photo, and any later sidecar.

    Raises:
        PhotoError: A sidecar is damaged, or the photo's own XMP is and there is no sidecar.
    """
    tags: list[Tag] = []
    dates = []
    for path in (*paths, None) if photo.xmp else paths:
        try:
            document = sidecars.own_words(Path(path)) if path else rdf.unwrapped(photo.xmp)
            found = list(regions.decided(document, tagger, photo.layout))
        except (OSError, *rdf.ERRORS) as error:
            if paths and not path:
                break
            raise PhotoError(f"{path or 'its XMP'} cannot be read: {error}") from error
        dates += [_date(document)] if path else [photo.taken_at, _date(document)]
        tags += _elsewhere(found, tags)
    return tags, next(filter(None, dates), photo.taken_at)


def _elsewhere(found: Iterable[tuple[str, Array]], tags: Sequence[Tag]) -> list[Tag]:
    new = []
    for name, box in found:
        with suppress(UsageError):  # Some programs call their unnamed faces "Unknown".
            if not any(same_place(box, tag.box) for tag in tags):
                new.append(Tag(clean_name(name), box))
    return new


def _date(document: Document) -> str | None:
    root = document.getElementsByTagNameNS(rdf.RDF, "RDF")[0]
    return next(filter(None, (parsed_date(rdf.field(root, *name)) for name in _DATES)), None)

"""Reading the dates and tags of scanned files.

This is a pass of its own, since a sidecar can change while its photo does not.
"""

import functools
import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mien.archive import tagging, videos
from mien.archive.xmp import reading
from mien.errors import PhotoError
from mien.gallery.records import Kind, Tagger
from mien.gallery.storage.store import Store
from mien.media.files import stamp
from mien.media.metadata import read_metadata
from mien.methods.contracts import Method

log = logging.getLogger("mien")


@dataclass(frozen=True)
class Description:
    """What one file and its sidecars say."""

    path: str
    media: int
    stamp: str
    """That of the sidecars. A change to the file itself clears the stored one."""
    taken_at: str | None = None
    tags: Sequence[reading.Tag] | None = None
    """None if they could not be read, which leaves the earlier ones in force."""


def read_changed(store: Store, paths: Mapping[bytes, str]) -> list[Description]:
    """Describe the files that are new, or whose sidecars are. `paths` are by `path_digest`."""
    sidecars_in, tagger, found = functools.cache(reading.sidecars_in), store.listing.tagger(), []
    for key, (media, kind, old) in store.media.metadata_stamps().items():
        if path := paths.get(key):
            folder, name = os.path.split(path)
            sidecars = sidecars_in(folder).get(name, []) if kind == "photo" else []
            if (new := ", ".join(map(stamp, sidecars))) != old:
                found.append(_described(Description(path, media, new), kind, sidecars, tagger))
    return sorted(found, key=lambda file: file.path)


def record(store: Store, method: Method, files: Sequence[Description]) -> None:
    """Store what was read, within `Gallery.changing`. What could not be is tried next time."""
    tagged = [tagging.TaggedFile(f.path, f.media, f.tags) for f in files if f.tags is not None]
    tagging.learn(store, method, tagged)
    store.media.set_dates({file.media: file.taken_at for file in files if file.taken_at})
    store.media.set_metadata_stamps({f.path: f.stamp for f in files if f.tags is not None})


def _described(file: Description, kind: Kind, sidecars: list[str], tagger: Tagger) -> Description:
    if kind == "video":
        return replace(file, taken_at=videos.taken_at(file.path), tags=())
    try:
        photo = read_metadata(Path(file.path))
        file = replace(file, taken_at=photo.taken_at)
        tags, taken_at = reading.read(photo, sidecars, tagger)
        return replace(file, taken_at=taken_at, tags=tags)
    except PhotoError as error:
        log.warning("Learnt no tags of %s: %s", file.path, error)
        return file

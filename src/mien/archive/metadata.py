"""What scanned files say about themselves."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mien.archive import videos
from mien.errors import PhotoError
from mien.gallery.storage.store import Store
from mien.media.files import stamp
from mien.media.photo import taken_at


@dataclass(frozen=True)
class Description:
    """One file's metadata."""

    path: str
    media: int
    stamp: str
    taken_at: str | None


def read_changed(store: Store, paths: Mapping[bytes, str]) -> list[Description]:
    """Read the files that changed since last time. `paths` are by `path_digest`."""
    found = []
    for key, (media, kind, old) in store.media.metadata_stamps().items():
        if (path := paths.get(key)) and old is None:
            with suppress(PhotoError):
                date = taken_at(Path(path)) if kind == "photo" else videos.taken_at(path)
                found.append(Description(path, media, stamp(path), date))
    return found


def record(store: Store, files: Sequence[Description]) -> None:
    """Store what was read, within the caller's transaction."""
    store.media.set_dates({file.media: file.taken_at for file in files})
    store.media.set_metadata_stamps({file.path: file.stamp for file in files})

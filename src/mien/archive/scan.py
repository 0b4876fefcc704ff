"""Bringing a gallery's scan up to date with the files on disk, reading only what is new."""

import functools
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from mien.archive import videos
from mien.archive.recording import Reading, record
from mien.errors import NotAPhotoError, PhotoError
from mien.faces.analysis import Request
from mien.faces.batch import each_photo
from mien.faces.workers import workers
from mien.gallery.enrol import take_method
from mien.gallery.gallery import Gallery
from mien.gallery.places import photo_digest
from mien.gallery.records import Kind
from mien.gallery.storage.media import path_digest
from mien.gallery.storage.store import Store
from mien.media.files import Input, stamp
from mien.media.kinds import holds_video
from mien.types import Progress

# Smaller than an enrolled crop, because there may be 100,000.
_CROP_SIDE = 192
# An interrupted scan keeps the batches that it finished.
_BATCH_PHOTOS = 200

_Result = tuple[Input, Reading | PhotoError | None]


def scan(
    gallery: Gallery,
    files: dict[Input, str],
    cropped: bool,
    progress: Progress | None,
    scheduler: str | None,
) -> dict[Input, PhotoError]:
    """`files` holds each one's absolute path. Returns the errors, to be retried next time."""
    store, errors = gallery.store, {}
    known = store.media.stamps()
    stamps = {item: f"{stamp(path)} {cropped:d}" for item, path in files.items()}
    new = [item for item in files if known.get(path_digest(files[item])) != stamps[item]]
    if not new:
        return {}
    method, request = gallery.ready_method(), Request(cropped, True, _CROP_SIDE)
    # Whether a changed file is an edit shows only when it is known where its old content went.
    waiting: list[Input] = []

    def read(item: Input, may_wait: bool) -> Reading | None:
        path = files[item]
        if not (kind := _kind(path, item.expected)):
            return Reading(path, stamps[item], cropped, None)
        digest = photo_digest(path)
        if store.media.find_scanned(digest, cropped):
            return Reading(path, stamps[item], cropped, digest)
        if may_wait and store.media.at(path) not in (None, store.media.find(digest)):
            return None
        faces = analyse(method, path, request) if kind == "photo" else videos.faces(method, path)
        return Reading(path, stamps[item], cropped, digest, faces, kind)

    def keep(results: Iterable[_Result]) -> None:
        for batch in _batches(results):
            with store.transaction(writing=True):
                take_method(store, method, gallery.is_fallback)
                store.set_unsettled(True)
                for item, result in batch:
                    if result is None:
                        waiting.append(item)
                    elif isinstance(result, PhotoError):
                        errors[item] = result
                    else:
                        record(store, method, result)

    with workers(scheduler) as (analyse, threads):
        keep(each_photo(functools.partial(read, may_wait=True), new, progress, threads))
        keep(each_photo(functools.partial(read, may_wait=False), list(waiting), progress, threads))
    return errors


def gone(store: Store, folders: Sequence[str], present: set[str], everything: bool) -> list[str]:
    """The scanned paths that are gone from these folders.

    A folder that is gone or empty may be an unplugged disk, so it takes `everything` to count it.
    """

    @functools.cache
    def has_files(folder: str) -> bool:
        with suppress(OSError), os.scandir(folder) as entries:
            return next(entries, None) is not None
        return False

    starts = tuple(os.path.join(folder, "") for folder in folders)
    return [
        path
        for path in store.media.paths()
        if path not in present and path.startswith(starts) and not os.path.lexists(path)
        if everything or has_files(os.path.dirname(path))
    ]


def _kind(path: str, expected: bool) -> Kind | None:
    """None for a file to pass over. One that is `expected` to be readable never is."""
    try:
        return "video" if holds_video(path) else "photo"
    except NotAPhotoError:
        if expected:
            raise
        return None


def _batches(results: Iterable[_Result]) -> Iterator[list[_Result]]:
    """A video ends its batch, since it can take as long as all the photos."""
    batch = []
    for item, result in results:
        batch.append((item, result))
        if len(batch) == _BATCH_PHOTOS or (isinstance(result, Reading) and result.kind == "video"):
            yield batch
            batch = []
    if batch:
        yield batch

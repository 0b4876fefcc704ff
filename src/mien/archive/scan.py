"""Bringing a gallery's scan up to date with photos on disk, reading only what is new."""

import itertools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mien.archive import rows
from mien.errors import NotAPhotoError, PhotoError
from mien.faces.analysis import AnalysedFace, Request
from mien.faces.batch import each_photo
from mien.faces.workers import workers
from mien.gallery.enrol import photo_digest
from mien.gallery.gallery import Gallery
from mien.gallery.pairwise import least_similarity, similarity_to
from mien.gallery.store import Store
from mien.media.files import Input
from mien.media.photo import check_header
from mien.methods.contracts import Method
from mien.types import Progress

# Smaller than an enrolled crop, because there may be 100,000.
_CROP_SIDE = 192
# An interrupted scan keeps the batches that it finished.
_BATCH_PHOTOS = 200
_SAME_FACE_FALSE_ALARMS = 1e-3


@dataclass(frozen=True, eq=False)
class _Read:
    digest: bytes | None
    """None for a file that is no photo."""
    faces: list[AnalysedFace] | None = None
    """None for content that is scanned already, under any path."""


def scan(
    gallery: Gallery,
    files: dict[Input, str],
    cropped: bool,
    progress: Progress | None,
    scheduler: str | None,
) -> dict[Input, PhotoError]:
    """`files` holds each one's absolute path. Returns the errors, to be retried next time."""
    store = gallery.store
    known = dict(store.query("SELECT path_digest, stamp FROM photos"))
    stamps = {item: _stamp(path, cropped) for item, path in files.items()}
    new = [item for item in files if known.get(rows.path_digest(files[item])) != stamps[item]]
    if not new:
        return {}
    method, request = gallery.ready_method(), Request(cropped, True, _CROP_SIDE)
    errors = {}

    def read(item: Input) -> _Read:
        try:
            check_header(Path(files[item]))
        except NotAPhotoError:
            if item.expected:
                raise
            return _Read(None)
        digest = photo_digest(files[item]) + bytes(cropped)
        if store.query("SELECT 1 FROM photos WHERE digest = ?", digest):
            return _Read(digest)
        return _Read(digest, analyse(method, files[item], request))

    with workers(scheduler) as (analyse, threads):
        results = each_photo(read, new, progress, threads)
        while batch := list(itertools.islice(results, _BATCH_PHOTOS)):
            with store.transaction(writing=True):
                store.check_space(method)
                store.set_method(method)
                for item, result in batch:
                    if isinstance(result, PhotoError):
                        errors[item] = result
                    else:
                        _record(store, method, files[item], stamps[item], result)
    return errors


def prune(store: Store, folders: Sequence[str], present: set[str], everything: bool) -> None:
    """Drop the photos that are gone from these folders.

    A folder that is gone or empty may be an unplugged disk, so it takes `everything` to drop its
    photos, and with them the user's corrections.
    """
    starts = tuple(os.path.join(folder, "") for folder in folders)
    gone = []
    for photo, stored in store.query("SELECT id, path FROM photos WHERE path NOT NULL"):
        name = os.fsdecode(stored)
        missing = name not in present and name.startswith(starts) and not os.path.lexists(name)
        if missing and (everything or any(Path(name).parent.glob("*"))):
            gone.append(photo)
    if gone:
        with store.transaction(writing=True):
            for photo in gone:
                store.query("DELETE FROM photos WHERE id = ?", photo)
            rows.drop_empty_groups(store)


def _stamp(path: str, cropped: bool) -> str:
    try:
        status = os.stat(path)  # A Path for each file would double a rescan's time.
    except (OSError, ValueError):
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {cropped:d}"


def _record(store: Store, method: Method, path: str, stamp: str, read: _Read) -> None:
    key = rows.path_digest(path)
    twins = store.query(
        "SELECT id, path FROM photos WHERE digest = ? ORDER BY path_digest = ? DESC",
        read.digest,
        key,
    )
    twin, twin_path = twins[0] if twins and read.faces is None else (None, b"")
    if twin and twin_path != os.fsencode(path) and not os.path.lexists(twin_path):  # It has moved.
        store.query("DELETE FROM photos WHERE path_digest = ?", key)
        store.query("UPDATE photos SET path_digest = ? WHERE id = ?", key, twin)
    elif not twin and read.digest and read.faces is None:
        stamp = ""  # Its twin was changed or forgotten meanwhile: read it next time.
    ((photo,),) = store.query(
        "INSERT INTO photos (path_digest, stamp, is_photo) VALUES (?1, ?2, ?3) "
        "ON CONFLICT DO UPDATE SET stamp = ?2, is_photo = ?3 RETURNING id",
        key,
        stamp,
        read.digest is not None,
    )
    if twin is None:
        _replace_faces(store, method, photo, read.faces or [])
    elif twin != photo:
        store.query("DELETE FROM found WHERE photo = ?", photo)
        rows.copy_faces(store, twin, photo)
    wanted = store.query("SELECT 1 FROM found WHERE photo = ? AND in_group NOT NULL", photo)
    kept = (os.fsencode(path), read.digest) if wanted else (None, None)
    store.query("UPDATE photos SET path = ?, digest = ? WHERE id = ?", *kept, photo)


def _replace_faces(store: Store, method: Method, photo: int, faces: list[AnalysedFace]) -> None:
    """A face that is still in an edited photo keeps its row, and so its group and corrections."""
    old = {face for (face,) in store.query("SELECT id FROM found WHERE photo = ?", photo)}
    embeddings, ids, _ = store.read_vectors(
        "SELECT id, vector, 1 FROM found JOIN found_crops USING (id) "
        f"WHERE photo = {photo:d} AND vector NOT NULL"
    )
    threshold = least_similarity(method, _SAME_FACE_FALSE_ALARMS)
    for analysed in faces:
        if analysed.crop and len(ids):
            scores = similarity_to(method, [analysed.embedding], list(embeddings))
            scores[~np.isin(ids, list(old))] = -np.inf
            if scores.max() >= threshold:
                old.remove(face := int(ids[scores.argmax()]))
                store.query(
                    "UPDATE found SET place = ? WHERE id = ?", rows.place_text(analysed), face
                )
                continue
        rows.add_face(store, photo, analysed)
    for face in old:
        store.query("DELETE FROM found WHERE id = ?", face)

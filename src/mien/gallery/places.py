"""A face is known by its photo's content and its place in that photo."""

import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from mien._core.geometry.boxes import iou, same_place
from mien._core.linalg import Array
from mien.faces.analysis import AnalysedFace
from mien.gallery.storage.faces import StoredFace
from mien.media.photo import Photo, Source


def photo_digest(source: Source) -> bytes:
    """The SHA-256 of a file's bytes, or of the pixels of a photo that is no file."""
    if isinstance(source, str | os.PathLike):
        with Path(source).open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    content = source if isinstance(source, bytes) else Photo(source).scaled(1).data
    return hashlib.sha256(content).digest()


def pair_by_place(
    stored: Sequence[StoredFace], found: Sequence[AnalysedFace]
) -> dict[AnalysedFace, StoredFace]:
    """The stored face, if any, that each face found in the same photo is. None is given twice."""
    pairs = pair_boxes(
        [face.box for face in stored],
        [np.array(face.place.box, float) for face in found],
        lambda row, face: found[face].is_shown_at(stored[row].time),
    )
    return {found[face]: stored[row] for face, row in pairs.items()}


def pair_boxes(
    known: Sequence[Array],
    found: Sequence[Array],
    may_pair: Callable[[int, int], bool] = lambda _, __: True,
) -> dict[int, int]:
    """For the index of each found box, that of the known one in its place. None is given twice."""
    boxes, claims = np.array(known), []
    for index, box in enumerate(found if known else ()):
        allowed = [may_pair(row, index) for row in range(len(known))]
        overlaps = iou(box, boxes) * allowed
        if allowed[nearest := int(overlaps.argmax())] and same_place(box, boxes[nearest]):
            claims.append((overlaps[nearest], -index, nearest))
    best = {nearest: -index for _, index, nearest in sorted(claims)}
    return {index: nearest for nearest, index in best.items()}

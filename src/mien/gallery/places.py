"""A face is known by its photo's content and its place in that photo."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mien._core.geometry.boxes import iou, same_place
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
    if not stored:
        return {}
    boxes, claims = np.array([face.box for face in stored]), []
    for face in found:
        shown = [face.is_shown_at(row.time) for row in stored]
        overlaps = iou(box := np.array(face.place.box, float), boxes) * shown
        if shown[nearest := int(overlaps.argmax())] and same_place(box, boxes[nearest]):
            claims.append((overlaps[nearest], nearest, face))
    best = {nearest: face for _, nearest, face in sorted(claims, key=lambda claim: claim[0])}
    return {face: stored[nearest] for nearest, face in best.items()}

"""Embeddings for a database of the user's own, with no gallery."""

import functools
from collections.abc import Iterator

import numpy as np

from mien._core.threads import map_crowd
from mien.classify.templates import MeanTemplates
from mien.detect.detection import Detection
from mien.errors import UsageError
from mien.faces.analysis import Request, analyse_face
from mien.faces.batch import reports
from mien.media.files import Sources, inputs
from mien.media.photo import Photo, Source, settled
from mien.methods.contracts import Method
from mien.methods.registry import Wanted, get_method, ready_method
from mien.types import LEAST_QUALITY, EmbeddedFace, Progress, Report

# A plain database knows one threshold, so a poor face's embedding is shortened instead. That
# lowers its score against another poor face twice over.
_QUALITIES, _LENGTHS = (LEAST_QUALITY, 0.6), (0.6, 1)


def embed(
    photo: Source, *, method: Wanted | None = None, cropped: bool = False, bgr: bool = False
) -> list[EmbeddedFace]:
    """Find the faces in one photo, and embed them.

    Args:
        photo: A path, bytes, an open file, a PIL image or a uint8 array.
        method: One whose score is an inner product. By default `neural`, which is never swapped.
        cropped: Whether the photo is one tightly cropped face.
        bgr: Whether an array has OpenCV's order of colours.

    Returns:
        The faces, from left to right. An embedding has length 1, less if the face's quality is
        under 0.6, and 0 if the face has a `reason`.
    """
    return _embedded(ready_method(comparable(method)), cropped, settled(photo, bgr))


def embed_all(
    photos: Sources,
    *,
    method: Wanted | None = None,
    cropped: bool = False,
    progress: Progress | None = None,
    bgr: bool = False,
) -> Iterator[Report[EmbeddedFace]]:
    """Like `embed` for many photos, on all cores.

    Args:
        photos: A photo, a folder, or a list of them.
        method: One whose score is an inner product. By default `neural`, which is never swapped.
        cropped: Whether each photo is one tightly cropped face.
        progress: Called with the number of photos done and their total.
        bgr: Whether arrays have OpenCV's order of colours.

    Returns:
        A report for each photo, in input order.
    """
    work = functools.partial(_embedded, ready_method(comparable(method)), cropped)
    return reports(work, inputs(photos, bgr), progress)


def comparable(wanted: Wanted | None) -> Method:
    """The method, if its embeddings can be compared with no gallery."""
    method = get_method(wanted or "neural")
    if not isinstance(method.matcher, MeanTemplates) or method.impostors is None:
        raise UsageError(
            f"{method.name} learns its scores from a gallery, so its embeddings cannot be compared "
            "without one. Use neural."
        )
    return method


@functools.lru_cache(maxsize=8)
def embedding_length(method: Method) -> int:
    """The number of values in each of the method's embeddings."""
    blank = Photo(np.zeros((80, 64, 3), np.uint8))
    return len(method.embedder.embed(blank, method.detector.whole(blank)).embedding)


def _embedded(method: Method, cropped: bool, source: Source) -> list[EmbeddedFace]:
    photo = Photo(source)

    def one(detection: Detection) -> EmbeddedFace:
        face = analyse_face(method, photo, detection, Request(enrolling=True))
        if face.embedded and not face.quality_issue:
            length = np.float32(np.interp(face.quality, _QUALITIES, _LENGTHS))
            embedding, aligned = length * face.embedded.embedding, face.embedded.aligned
        else:
            embedding = np.zeros(embedding_length(method), np.float32)
            aligned = method.embedder.aligned(photo, detection)
        return EmbeddedFace(
            **vars(face.place),
            landmarks=tuple((x, y) for x, y in detection.points.round(1).tolist()),
            confidence=round(detection.confidence, 3),
            quality=face.quality,
            reason=face.quality_issue,
            embedding=embedding,
            aligned=aligned,
        )

    return map_crowd(one, method.faces(photo, cropped), photo.settle)

"""Running a method's per-photo stages over a data set, once for all splits."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from mien._core.linalg import Array, unit
from mien.errors import PhotoError
from mien.evaluate.dataset import Sample
from mien.faces.analysis import Request, analyse_face
from mien.faces.batch import each_photo
from mien.faces.embedding import embedding_length
from mien.faces.main_face import main_face
from mien.media.files import Input
from mien.media.photo import Photo, Pixels, grey
from mien.methods.alignment import SIZE, aligned
from mien.methods.contracts import Method
from mien.types import Progress

Only = Literal["enrolling", "probing"] | None

_PRINT_SIDE = 24


@dataclass(frozen=True, eq=False)
class EmbeddedSet:
    """Arrays with a row for every sample, found or not."""

    enrolling: Array
    probing: Array
    found: NDArray[np.bool_]
    sound: NDArray[np.bool_]
    """Found, and good enough for a gallery to enrol or to name."""
    qualities: Array
    crops: Pixels
    prints: Array
    """Tiny copies of the whole photos, by which duplicates are found."""
    errors: dict[int, str]
    seconds: float


def embed_set(
    method: Method,
    samples: Sequence[Sample],
    cropped: bool,
    progress: Progress | None = None,
    only: Only = None,
) -> EmbeddedSet:
    """With `only`, that kind of embedding stands for both, which saves making the other."""
    start, count = time.perf_counter(), len(samples)
    enrolling = np.zeros((count, embedding_length(method)), np.float32)
    both = not only and method.embedder.enrols_differently
    probing = np.zeros_like(enrolling) if both else enrolling
    request = Request(enrolling=only != "probing")
    found, sound = np.zeros((2, count), bool)
    qualities = np.zeros(count)
    crops = np.zeros((count, *SIZE[::-1]), np.uint8)
    prints = np.zeros((count, _PRINT_SIDE**2), np.float32)
    rows = {Input(str(sample.file), sample.file): row for row, sample in enumerate(samples)}

    def fill(item: Input) -> None:
        row, photo = rows[item], Photo(item.source)
        face = main_face(method.faces(photo, cropped), photo.size, centred=True)
        prints[row] = _print(photo)
        if face and (analysed := analyse_face(method, photo, face, request)).embedding is not None:
            enrolling[row] = analysed.embedding
            if both:
                probing[row] = method.embedder.embed(photo, face).embedding
            crops[row] = aligned(photo, face.steady_eyes)
            found[row], sound[row] = True, not analysed.quality_issue
            qualities[row] = analysed.quality

    results = each_photo(fill, list(rows), progress)
    errors = {rows[item]: str(result) for item, result in results if isinstance(result, PhotoError)}
    seconds = time.perf_counter() - start
    return EmbeddedSet(enrolling, probing, found, sound, qualities, crops, prints, errors, seconds)


def _print(photo: Photo) -> Array:
    small = grey(photo.scaled(min(1, 8 * _PRINT_SIDE / max(photo.size)))).astype(np.float32)
    tiny = cv2.resize(small, (_PRINT_SIDE, _PRINT_SIDE), interpolation=cv2.INTER_AREA).ravel()
    return unit(tiny - tiny.mean())

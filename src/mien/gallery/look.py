"""The per-photo work that identifying, enrolling and grouping share, here or on a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from mien.detect.detection import Detection
from mien.gallery.crops import Crop, cut
from mien.linalg import Array
from mien.media.photo import Photo, Source
from mien.pipeline.method import Method, location
from mien.pipeline.quality import TOO_SMALL, flaw
from mien.types import Location


@dataclass(frozen=True, eq=False)
class Seen:
    face: Detection
    place: Location
    flaw: str | None
    vector: Array | None
    """None if the face is too small."""
    crop: Crop | None


@dataclass(frozen=True)
class Request:
    cropped: bool = False
    enrolling: bool = False
    crop_side: int | None = None
    """The longest side of the crop to keep of each face that has no flaw."""


def look(method: Method, source: Source, request: Request) -> list[Seen]:
    """The faces of a photo, from left to right."""
    photo, seen = Photo(source), []
    for face in method.faces(photo, request.cropped):
        fault, vector, crop = flaw(photo, face, method.least_face), None, None
        if fault != TOO_SMALL:
            vector = method.describer.describe(photo, face, request.enrolling)
        if request.crop_side and not fault:
            crop = cut(photo, face, request.cropped, request.crop_side)
        seen.append(Seen(face, location(photo, face), fault, vector, crop))
    return seen


class Workers(Protocol):
    threads: int | None
    """How many calls at once keep them busy; None for this machine's usual number."""

    def look(self, method: Method, source: Source, request: Request) -> list[Seen]: ...


class _ThisMachine:
    threads: int | None = None
    look = staticmethod(look)


@contextmanager
def workers(scheduler: str | None) -> Iterator[Workers]:
    if scheduler is None:
        yield _ThisMachine()
        return
    from mien.gallery.cluster import connected  # Dask is an extra.

    with connected(scheduler) as cluster:
        yield cluster

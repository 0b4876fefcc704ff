"""The per-photo work that every feature shares: find the faces, judge them and describe them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from mien.detect.detection import Detection
from mien.gallery.crops import Crop, cut, same_place
from mien.linalg import Array
from mien.media.photo import Photo, Source
from mien.parallel import map_crowd
from mien.pipeline.method import Embedding, Method, location
from mien.pipeline.quality import assess
from mien.types import Location


@dataclass(frozen=True, eq=False)
class Seen:
    face: Detection
    place: Location
    quality: float
    flaw: str | None
    """Why the quality is too low to use the face, if it is."""
    embedding: Embedding | None
    """None if the face is too small."""
    crop: Crop | None

    @property
    def vector(self) -> Array | None:
        return self.embedding.vector if self.embedding else None


@dataclass(frozen=True)
class Request:
    cropped: bool = False
    enrolling: bool = False
    crop_side: int | None = None
    """The longest side of the crop to keep of each face that has no flaw."""


def look(method: Method, source: Source, request: Request) -> list[Seen]:
    """The faces of a photo, from left to right."""
    photo = Photo(source)
    faces = method.faces(photo, request.cropped)
    return map_crowd(lambda face: see(method, photo, face, request), faces, photo.settle)


def see(method: Method, photo: Photo, face: Detection, request: Request) -> Seen:
    embedding, crop = None, None
    if face.size >= method.least_face:
        embedding = method.describer.describe(photo, face, request.enrolling)
    judged = embedding.quality if embedding else None
    quality, fault = assess(photo, face, method.least_face, judged)
    if request.crop_side and not fault:
        crop = cut(photo, face, request.cropped, request.crop_side)
    return Seen(face, location(face, photo.size), quality, fault, embedding, crop)


def describe_crop(method: Method, crop: Crop) -> Seen | None:
    """The face in a kept crop, or None if this method cannot find or judge the face."""
    photo = Photo(crop.jpeg)
    for face in method.faces(photo, cropped=crop.box is None):
        if crop.box is None or same_place(crop.box, face.box):
            seen = see(method, photo, face, Request(enrolling=True))
            if not seen.flaw:
                return seen
    return None


Looker = Callable[[Method, Source, Request], list[Seen]]


@contextmanager
def workers(scheduler: str | None) -> Iterator[tuple[Looker, int | None]]:
    """`look`, here or on a cluster, and how many calls at once keep a cluster busy."""
    if scheduler is None:
        yield look, None
        return
    from mien.gallery.cluster import connected  # Dask is an extra.

    with connected(scheduler) as cluster:
        yield cluster.look, cluster.threads

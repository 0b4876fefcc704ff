"""The per-photo work that every feature shares: find the faces, judge them and describe them."""

from collections.abc import Callable
from dataclasses import dataclass

from mien._core.geometry.boxes import same_place
from mien._core.linalg import Array
from mien._core.threads import map_crowd
from mien.detect.detection import Detection
from mien.faces.crops import Crop, cut
from mien.faces.quality import assess
from mien.media.photo import Photo, Source
from mien.methods.contracts import Embedded, Method, location
from mien.types import Location


@dataclass(frozen=True, eq=False)
class AnalysedFace:
    face: Detection
    place: Location
    quality: float
    quality_issue: str | None
    """Why the quality is too low to use the face, if it is."""
    embedded: Embedded | None
    """None if the face is too small."""
    crop: Crop | None

    @property
    def embedding(self) -> Array | None:
        return self.embedded.embedding if self.embedded else None


@dataclass(frozen=True)
class Request:
    cropped: bool = False
    enrolling: bool = False
    crop_side: int | None = None
    """The longest side of the crop to keep of each face that has no flaw."""


def analyse(method: Method, source: Source, request: Request) -> list[AnalysedFace]:
    """The faces of a photo, from left to right."""
    photo = Photo(source)
    faces = method.faces(photo, request.cropped)
    return map_crowd(lambda face: analyse_face(method, photo, face, request), faces, photo.settle)


def analyse_face(method: Method, photo: Photo, face: Detection, request: Request) -> AnalysedFace:
    embedded, crop = None, None
    if face.size >= method.least_face:
        embedded = method.embedder.embed(photo, face, request.enrolling)
    judged = embedded.quality if embedded else None
    quality, fault = assess(photo, face, method.least_face, judged)
    if request.crop_side and not fault:
        crop = cut(photo, face, request.cropped, request.crop_side)
    return AnalysedFace(face, location(face, photo.size), quality, fault, embedded, crop)


def analyse_crop(method: Method, crop: Crop) -> AnalysedFace | None:
    """The face in a kept crop, or None if this method cannot find or judge the face."""
    photo = Photo(crop.jpeg)
    for face in method.faces(photo, cropped=crop.box is None):
        if crop.box is None or same_place(crop.box, face.box):
            analysed = analyse_face(method, photo, face, Request(enrolling=True))
            if not analysed.quality_issue:
                return analysed
    return None


Analyser = Callable[[Method, Source, Request], list[AnalysedFace]]

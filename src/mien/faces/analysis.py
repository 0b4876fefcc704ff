"""The per-photo work that every feature shares: find the faces, judge them and embed them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mien._core.geometry.boxes import same_place
from mien._core.linalg import Array
from mien._core.threads import map_crowd
from mien.detect.detection import FIVE_POINTS, Detection
from mien.faces.crops import Crop, cut
from mien.faces.main_face import prominence
from mien.faces.quality import assess
from mien.media.photo import Photo, Source
from mien.methods.contracts import Embedded, Method, location
from mien.types import Location


class Moment(NamedTuple):
    """When a video shows a face, in seconds: in its best frame, first and last."""

    time: float
    start: float
    end: float


@dataclass(frozen=True, eq=False)
class AnalysedFace:
    """All that one photo tells about one face."""

    face: Detection
    place: Location
    prominence: float
    quality: float
    quality_issue: str | None
    """Why the quality is too low to use the face, if it is."""
    embedded: Embedded | None
    """None if the face is too small."""
    crop: Crop | None
    moment: Moment | None = None
    """None in a photo."""

    def is_shown_at(self, time: float | None) -> bool:
        """Whether the face is in view at this time of its video. In a photo it always is."""
        return self.moment is None or self.moment.start <= (time or 0) <= self.moment.end

    @property
    def embedding(self) -> Array | None:
        """None if the face is too small."""
        return self.embedded.embedding if self.embedded else None


@dataclass(frozen=True)
class Request:
    """How a photo is to be analysed."""

    cropped: bool = False
    enrolling: bool = False
    crop_side: int | None = None
    """The longest side of the crop to keep of each face that is good enough to use."""


def analyse(method: Method, source: Source, request: Request) -> list[AnalysedFace]:
    """The faces of a photo, from left to right."""
    photo = Photo(source)
    faces = method.faces(photo, request.cropped)
    return map_crowd(lambda face: analyse_face(method, photo, face, request), faces, photo.settle)


def analyse_face(method: Method, photo: Photo, face: Detection, request: Request) -> AnalysedFace:
    """Embed and judge one detected face."""
    embedded, crop = None, None
    if face.size >= method.least_face:
        embedded = method.embedder.embed(photo, face, request.enrolling)
    quality, issue = assess(photo, face, method.least_face, embedded)
    if request.crop_side and not issue:
        crop = cut(photo, face, request.cropped, request.crop_side)
    return AnalysedFace(
        face,
        location(face, photo.size),
        prominence(face, photo.size),
        quality,
        issue,
        embedded,
        crop,
    )


def analyse_crop(method: Method, crop: Crop) -> AnalysedFace | None:
    """The face in a kept crop, or None if this method cannot find or judge the face."""
    photo = Photo(crop.jpeg)
    for face in _faces_in(method, photo, crop):
        analysed = analyse_face(method, photo, face, Request(enrolling=True))
        if not analysed.quality_issue:
            return analysed
    return None


def _faces_in(method: Method, photo: Photo, crop: Crop) -> Iterator[Detection]:
    """A detector may miss in a crop what it found in the photo, so its landmarks are kept."""
    if crop.landmarks is not None and method.embedder.aligns_by == FIVE_POINTS:
        box = np.array([0, 0, *photo.size], float) if crop.box is None else crop.box
        if len(crop.landmarks) == len(FIVE_POINTS):
            yield Detection(box, crop.landmarks, 1)
    for face in method.faces(photo, cropped=crop.box is None):
        if crop.box is None or same_place(crop.box, face.box):
            yield face


Analyser = Callable[[Method, Source, Request], list[AnalysedFace]]

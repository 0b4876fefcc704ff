"""The faces of a photo, as CompreFace reports them."""

import time
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, Field, PrivateAttr

from mien._core.linalg import Array
from mien.detect.detection import Detection
from mien.errors import FaceError
from mien.faces.analysis import AnalysedFace, Request, analyse
from mien.gallery.choose import contenders, usable
from mien.gallery.index import Index
from mien.gallery.pairwise import least_similarity, pair_scores
from mien.media.photo import Photo
from mien.methods.contracts import Method, location
from mien.types import FALSE_ALARMS, Face, Location
from mien.web.compreface.errors import Code, CodedError
from mien.web.compreface.scales import probability, similarity

Json = dict[str, Any]


class Options(BaseModel):
    """The query of a request with a photo. `face_plugins` is among what is ignored."""

    limit: int = Field(0, ge=0)
    prediction_count: int = Field(1, ge=1)
    det_prob_threshold: float = Field(0, ge=0, le=1)
    status: bool = False
    subject: str | None = None
    false_alarms: float = Field(FALSE_ALARMS, gt=0, lt=1)
    _started: float = PrivateAttr(default_factory=time.perf_counter)

    def chosen(self, faces: list[Json]) -> list[Json]:
        """The faces that were asked for, largest first."""
        faces = [face for face in faces if face["box"]["probability"] >= self.det_prob_threshold]
        if not faces:
            raise FaceError("No face was found in the photo.")
        timing = {"execution_time": {"total": round(1000 * (time.perf_counter() - self._started))}}
        faces = sorted(faces, key=_area, reverse=True)[: self.limit or None]
        return [face | timing for face in faces] if self.status else faces

    def versions(self, method: Method) -> Json:
        """What `status` adds beside the faces."""
        plugins = dict.fromkeys(("detector", "calculator"), f"mien.{method.name}")
        return {"plugins_versions": plugins} if self.status else {}


def detected(method: Method, photo: bytes, options: Options) -> list[Json]:
    """Each face's box."""
    opened = Photo(photo)
    return options.chosen([_box(location(f, opened.size), f) for f in method.faces(opened)])


def recognised(index: Index, photo: bytes, options: Options) -> list[Json]:
    """The decisions of `Gallery.identify`, whose results lack the detector's confidence."""
    analysed = analyse(index.method, photo, Request())
    faces = zip(index.decide(analysed, options.false_alarms), analysed, strict=True)
    return options.chosen(
        [
            _box(face, found.face) | {"subjects": _subjects(face)[: options.prediction_count]}
            for face, found in faces
        ]
    )


def source_face(method: Method, photo: bytes, options: Options) -> tuple[Json, Array, float]:
    """The main face of a photo, with its embedding and its quality."""
    face, *others = usable(contenders(analyse(method, photo, Request(enrolling=True))))
    if others:
        raise CodedError(Code.SEVERAL_FACES, "No face clearly dominates the source photo.")
    assert face.embedding is not None
    return options.chosen([_box(face.place, face.face)])[0], face.embedding, face.quality


def compared(
    method: Method, embedding: Array, quality: float, photo: bytes, options: Options
) -> list[Json]:
    """Each face's similarity to one that has this `embedding` and `quality`."""
    faces = analyse(method, photo, Request(enrolling=True))

    def alike(face: AnalysedFace) -> float:
        if face.quality_issue:
            return 0
        score = pair_scores(method, [embedding], [face.embedding]).item()
        better = max(quality, face.quality)
        return similarity(score, least_similarity(method, options.false_alarms, len(faces), better))

    return options.chosen([_box(f.place, f.face) | {"similarity": alike(f)} for f in faces])


def _subjects(face: Face) -> Sequence[Json]:
    if face.name is None or face.threshold is None:
        return []
    return [
        {"subject": name, "similarity": similarity(score, face.threshold)}
        for name, score in face.candidates
    ]


def _box(place: Location, detection: Detection) -> Json:
    corners = dict(zip(("x_min", "y_min", "x_max", "y_max"), place.box, strict=True))
    return {"box": {"probability": probability(detection.confidence), **corners}}


def _area(face: Json) -> int:
    box = face["box"]
    return int((box["x_max"] - box["x_min"]) * (box["y_max"] - box["y_min"]))

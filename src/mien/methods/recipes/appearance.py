"""Recipes with an appearance model: it aligns, relights and turns what the embedder sees."""

import base64
import hashlib
import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mien._core.linalg import Array, Fitted, Labels, unit
from mien.aam.bands import CENTRE, SCALE, Crop
from mien.aam.editing import Portrait
from mien.aam.geometry import geometric_features
from mien.aam.model import AAM, Fit
from mien.aam.shapes import Shapes, aligned_to, as_complex, as_points
from mien.aam.threads import one_blas_thread
from mien.classify.templates import MeanTemplates
from mien.detect.cascade import tight_crop_eyes
from mien.detect.detection import Detection, Detector
from mien.media.photo import Photo
from mien.methods.contracts import Embedded, Embedder, ImpostorPrior, Matcher, Method

log = logging.getLogger("mien")

# Cosines among the dozen or so ways in which shapes really differ.
_GEOMETRY_IMPOSTORS = ImpostorPrior(centre=0.0, spread=0.3, tail=0.006)


@dataclass(frozen=True, eq=False, kw_only=True)
class Modelled(Detection):
    """A face from a `FittingDetector`."""

    shape: Shapes
    """With the face's `eyes` at -1 and 1, so that it follows when a tracker moves them."""
    doubtful: bool
    """Whether the fit failed, so that the face may be turned though its shape is not."""


def fit_face(model: AAM, photo: Photo, face: Detection, cropped: bool) -> tuple[Fit, Array]:
    """A face's fit, and the eyes that it started from.

    The eyes of a `cropped` photo are only a guess, so a failed fit tries those of a tight crop.
    """
    fit = model.fit(photo, face.steady_eyes)
    if fit.converged or not cropped or face.eyes_found:
        return fit, face.steady_eyes
    eyes = tight_crop_eyes(photo)
    tight = model.fit(photo, eyes)
    better = tight.converged or tight.likeness > fit.likeness
    return (tight, eyes) if better else (fit, face.steady_eyes)


class FittingDetector(Detector):
    """Fits a model to each face. Where that fails, the mean shape is placed on the eyes.

    With `strict` such a face gets no confidence instead, so it is neither enrolled nor named.
    """

    def __init__(self, detector: Detector, model: AAM, strict: bool = False) -> None:
        self.detector, self.model, self.strict = detector, model, strict
        self.landmarks, self.sure_confidence = detector.landmarks, detector.sure_confidence
        self._told = False

    def load(self) -> None:
        self.detector.load()

    def detect(self, photo: Photo, upright: bool = False) -> list[Detection]:
        faces = self.detector.detect(photo, upright)
        return [self._shaped(face, *fit_face(self.model, photo, face, False)) for face in faces]

    def whole(self, photo: Photo) -> Detection:
        face = self.detector.whole(photo)
        return self._shaped(face, *fit_face(self.model, photo, face, True))

    def _shaped(self, face: Detection, fit: Fit, start: Array) -> Modelled:
        if fit.converged:
            eyes, found, confidence = fit.eyes, True, face.confidence
            shape = aligned_to(np.array([-1, 1]), as_complex(fit.eyes), as_complex(fit.points))
        else:
            eyes, found, confidence = start, face.eyes_found, 0 if self.strict else face.confidence
            shape = 2 * self.model.mean
            self._tell(fit)
        points = np.vstack([eyes, face.points[2:]])
        placed = face.box, points, confidence, found, face.typical_eyes
        return Modelled(*placed, shape=shape, doubtful=not fit.converged)

    def _tell(self, fit: Fit) -> None:
        """Only the first failure is a notice, since a video may have one in every frame."""
        level, self._told = logging.DEBUG if self._told else logging.INFO, True
        outcome = "left out" if self.strict else "aligned by their eyes alone"
        message = "The appearance model did not fit a face: %s. Such faces are %s."
        log.log(level, message, fit.reason, outcome)


def portrait_of(model: AAM, photo: Photo, face: Detection) -> Portrait:
    """An upright crop of a face from a `FittingDetector`, with its points."""
    assert isinstance(face, Modelled)
    crop = Crop.at(photo, as_complex(face.eyes))
    return Portrait(model, crop.pixels, as_points(SCALE / 2 * face.shape + CENTRE))


@dataclass(frozen=True)
class _ViewEmbedder(Embedder):
    """The embedding of a face's own view, then that of each synthesised pose.

    Only enrolling needs the poses, so a probe repeats its own view in their place.
    """

    model: AAM
    digest: str
    inner: Embedder | None
    """None for geometric features."""
    view: str
    relight: bool
    poses: list[list[float]]

    @property
    def fingerprint(self) -> str:
        inner = self.inner.fingerprint if self.inner else "geometry 1"
        return f"AAM {self.digest}, {self.view}, relight {self.relight}, {self.poses}; {inner}"

    @property
    def enrols_differently(self) -> bool:
        return bool(self.poses)

    @one_blas_thread
    def embed(self, photo: Photo, face: Detection, enrolling: bool = False) -> Embedded:
        own = portrait_of(self.model, photo, face)
        if self.relight:
            own = own.relit()
        if self.view == "frontal":
            own = own.frontal(partly=True)
        elif self.view == "shape-free":
            own = own.reshaped(as_points(SCALE * self.model.mean + CENTRE))
        views = [own, *(own.turned(*pose) for pose in self.poses if enrolling)]
        embeddings = np.concatenate([self._vector(view) for view in views], dtype=np.float32)
        return Embedded(np.tile(embeddings, (1 + len(self.poses)) // len(views)), own.pixels)

    def _vector(self, view: Portrait) -> Array:
        if self.inner is None:
            return unit(geometric_features(self.model, view.points))
        box = np.append(view.points.min(axis=0), view.points.max(axis=0))
        face = Detection(box, self.model.eye_weights @ view.points, 1)
        return self.inner.embed(Photo(view.pixels), face).embedding


@dataclass(frozen=True)
class _EveryView:
    """Learns from each view as from a photo of its own, and scores a face by its first."""

    matcher: Matcher
    views: int

    def fit(self, embeddings: Array, labels: Labels) -> Fitted:
        rows = embeddings.reshape(len(embeddings) * self.views, -1)
        return self.matcher.fit(rows, labels.repeat(self.views))

    def scores(self, fitted: Fitted, embeddings: Array) -> Array:
        return self.matcher.scores(fitted, embeddings[:, : embeddings.shape[1] // self.views])


def with_model(method: Method, table: dict[str, Any], geometry: bool) -> Method:
    """A recipe's method with its [aam] table put to use."""
    data = base64.b64decode(table["model"])
    model = AAM.from_bytes(data, f"The model in {method.name}")
    inner, base = method.embedder, method.pairwise
    embedder = _ViewEmbedder(
        model,
        hashlib.sha256(data).hexdigest(),
        None if geometry else inner,
        *(table[field] for field in ("view", "relight", "poses")),
    )
    if geometry:
        base = replace(base, matcher=MeanTemplates(), impostors=_GEOMETRY_IMPOSTORS)

    def modelled(plain: Method) -> Method:
        views = 1 + len(embedder.poses)
        matcher = _EveryView(plain.matcher, views) if views > 1 else plain.matcher
        # Geometry would see the same mean shape in every face that falls back.
        detector = FittingDetector(plain.detector, model, strict=geometry)
        return replace(plain, detector=detector, embedder=embedder, matcher=matcher)

    return replace(modelled(method), base=modelled(base))

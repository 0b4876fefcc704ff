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
from mien.aam.model import AAM
from mien.aam.shapes import Shapes, aligned_to, as_complex, as_points
from mien.aam.threads import one_blas_thread
from mien.classify.templates import MeanTemplates
from mien.detect.detection import Detection, Detector
from mien.media.photo import Photo
from mien.methods.contracts import Embedded, Embedder, ImpostorPrior, Matcher, Method

log = logging.getLogger("mien")

# Cosines among the dozen or so ways in which shapes really differ.
_GEOMETRY_IMPOSTORS = ImpostorPrior(centre=0.0, spread=0.3, tail=0.006)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Modelled(Detection):
    shape: Shapes
    """With the face's `eyes` at -1 and 1, so that it follows when a tracker moves them."""


class _FittingDetector(Detector):
    """A face whose fit fails gets no confidence, so it is neither enrolled nor named."""

    def __init__(self, detector: Detector, model: AAM) -> None:
        self.detector, self.model = detector, model
        self.landmarks, self.sure_confidence = detector.landmarks, detector.sure_confidence

    def load(self) -> None:
        self.detector.load()

    def detect(self, photo: Photo, upright: bool = False) -> list[Detection]:
        return [self._fitted(photo, face) for face in self.detector.detect(photo, upright)]

    def whole(self, photo: Photo) -> Detection:
        return self._fitted(photo, self.detector.whole(photo))

    def _fitted(self, photo: Photo, face: Detection) -> Detection:
        fit = self.model.fit(photo, face.steady_eyes)
        if not fit.converged:
            log.debug("Left out the face at %s: %s", face.box, fit.reason)
            return _Modelled(face.box, face.points, 0, shape=2 * self.model.mean)
        shape = aligned_to(np.array([-1, 1]), as_complex(fit.eyes), as_complex(fit.points))
        points = np.vstack([fit.eyes, face.points[2:]])
        return _Modelled(face.box, points, face.confidence, True, face.typical_eyes, shape=shape)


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
        assert isinstance(face, _Modelled)
        crop = Crop.at(photo, as_complex(face.eyes))
        own = Portrait(self.model, crop.pixels, as_points(SCALE / 2 * face.shape + CENTRE))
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
        detector = _FittingDetector(plain.detector, model)
        return replace(plain, detector=detector, embedder=embedder, matcher=matcher)

    return replace(modelled(method), base=modelled(base))

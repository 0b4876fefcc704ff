"""Building a method from a recipe's definition."""

import importlib
import json
from dataclasses import dataclass, replace

import numpy as np

from mien._core.linalg import Array, Fitted, Labels
from mien.detect.cascade import Cascade
from mien.detect.detection import Detection, Detector
from mien.errors import UsageError
from mien.features.gabor import log_gabor
from mien.media.photo import Photo
from mien.methods import classic
from mien.methods.alignment import SIZE, aligned, eyes_in
from mien.methods.contracts import Embedded, Embedder, Method
from mien.methods.recipes.matcher import pipeline_matcher
from mien.models import files


@dataclass(frozen=True)
class PixelEmbedder(Embedder):
    size: tuple[int, int]

    @property
    def fingerprint(self) -> str:
        return f"grey pixels 1: crop {self.size}"

    def embed(self, photo: Photo, face: Detection, enrolling: bool = False) -> Embedded:
        crop = aligned(photo, face.steady_eyes, self.size)
        return Embedded(crop.ravel() / np.float32(255), crop)


@dataclass(frozen=True)
class _ClassicOnPixels:
    """The matcher of `classic`, for the embeddings of a `PixelEmbedder`."""

    size: tuple[int, int]

    def fit(self, embeddings: Array, labels: Labels) -> Fitted:
        return classic.MATCHER.fit(self._features(embeddings), labels)

    def scores(self, fitted: Fitted, embeddings: Array) -> Array:
        return classic.MATCHER.scores(fitted, self._features(embeddings))

    def _features(self, embeddings: Array) -> Array:
        crops = (embeddings * 255).round().astype(np.uint8).reshape(-1, *self.size[::-1])
        return np.array([log_gabor(aligned(Photo(c), eyes_in(self.size))) for c in crops])


def build(name: str, definition: str) -> Method:
    recipe = json.loads(definition)
    shape: tuple[int, ...] = (-1,)
    if recipe["describer"] == "pixels":
        width, height = size = tuple(recipe.get("size", SIZE))
        base = replace(
            classic.build(), embedder=PixelEmbedder(size), matcher=_ClassicOnPixels(size)
        )
        shape = (height, width)
    elif recipe["describer"] == "geometry":
        base = classic.build()  # For its detector's limits; the model brings the rest.
    else:
        base = importlib.import_module(f"mien.methods.{recipe['describer']}").build()
    try:
        matcher = pipeline_matcher(recipe["stages"], shape)
    except UsageError as error:
        raise UsageError(f"{name}: {str(error).rstrip('.')}; see docs/recipes.md") from None
    base = replace(base, detector=_detector(recipe["detector"], recipe.get("cascade")))
    method = replace(
        base, name=name, matcher=matcher, impostors=None, definition=definition, base=base
    )
    if "aam" not in recipe:
        return method
    from mien.methods.recipes.appearance import with_model

    return with_model(method, recipe["aam"], geometry=recipe["describer"] == "geometry")


def _detector(kind: str, cascade_xml: str | None) -> Detector:
    if kind == "cascade":
        return Cascade(cascade_xml)
    from mien.detect.yunet import YuNet  # OpenVINO loads only for recipes that use it.

    return YuNet(files.detector())

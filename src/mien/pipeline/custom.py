"""Building a method from a recipe's definition."""

import importlib
import json
from dataclasses import dataclass, replace

import numpy as np

from mien.detect.cascade import Cascade
from mien.detect.detection import Detection, Detector
from mien.errors import UsageError
from mien.linalg import Array, Fitted, Labels
from mien.media.photo import Photo
from mien.models import files
from mien.pipeline import classic
from mien.pipeline.align import SIZE, aligned, eyes_in, steady_eyes
from mien.pipeline.method import Describer, Embedding, Method
from mien.pipeline.staged import staged


@dataclass(frozen=True)
class PixelDescriber(Describer):
    size: tuple[int, int]

    @property
    def recipe(self) -> str:
        return f"grey pixels 1: crop {self.size}"

    def describe(self, photo: Photo, face: Detection, enrolling: bool = False) -> Embedding:
        crop = aligned(photo, steady_eyes(face), self.size)
        return Embedding(crop.ravel() / np.float32(255), crop)


@dataclass(frozen=True)
class _ClassicOnPixels:
    """The matcher of `classic`, for the vectors of a `PixelDescriber`."""

    size: tuple[int, int]

    def fit(self, vectors: Array, labels: Labels) -> Fitted:
        return classic.MATCHER.fit(self._described(vectors), labels)

    def scores(self, fitted: Fitted, vectors: Array) -> Array:
        return classic.MATCHER.scores(fitted, self._described(vectors))

    def _described(self, vectors: Array) -> Array:
        crops = (vectors * 255).round().astype(np.uint8).reshape(-1, *self.size[::-1])
        return np.array(
            [classic.gabor_vector(aligned(Photo(c), eyes_in(self.size))) for c in crops]
        )


def build(name: str, definition: str) -> Method:
    recipe = json.loads(definition)
    shape: tuple[int, ...] = (-1,)
    if recipe["describer"] == "pixels":
        width, height = size = tuple(recipe.get("size", SIZE))
        base = replace(
            classic.build(), describer=PixelDescriber(size), matcher=_ClassicOnPixels(size)
        )
        shape = (height, width)
    elif recipe["describer"] == "geometry":
        base = classic.build()  # For its detector's limits; the model brings the rest.
    else:
        base = importlib.import_module(f"mien.pipeline.{recipe['describer']}").build()
    try:
        matcher = staged(recipe["stages"], shape)
    except UsageError as error:
        raise UsageError(f"{name}: {str(error).rstrip('.')}; see docs/recipes.md") from None
    base = replace(base, detector=_detector(recipe["detector"], recipe.get("cascade")))
    method = replace(
        base, name=name, matcher=matcher, strangers=None, definition=definition, base=base
    )
    if "aam" not in recipe:
        return method
    from mien.pipeline.modelled import with_model

    return with_model(method, recipe["aam"], geometry=recipe["describer"] == "geometry")


def _detector(kind: str, cascade_xml: str | None) -> Detector:
    if kind == "cascade":
        return Cascade(cascade_xml)
    from mien.detect.yunet import YuNet  # OpenVINO loads only for recipes that use it.

    return YuNet(files.detector())

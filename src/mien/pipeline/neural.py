"""The `neural` method: YuNet, five-point alignment and an embedding network."""

import numpy as np

from mien.classify.templates import MeanTemplates
from mien.detect.detection import Detection
from mien.detect.yunet import YuNet
from mien.geometry.warp import similarity
from mien.light.exposure import exposed
from mien.linalg import Array, unit
from mien.media.photo import Photo
from mien.models import files
from mien.models.cards import EMBEDDER_SIDE
from mien.models.runtime import Network
from mien.pipeline.method import Describer, Method, Strangers

TEMPLATE = np.array(
    [
        (38.2946, 51.6963),
        (73.5318, 51.5014),
        (56.0252, 71.7366),
        (41.5493, 92.3655),
        (70.7299, 92.2041),
    ]
)


class Embedder(Describer):
    enrols_differently = True

    def __init__(self, model: files.Model) -> None:
        self._network = Network(model, EMBEDDER_SIDE)
        self._card = model.card

    @property
    def recipe(self) -> str:
        card = self._card
        return f"weights {card.sha256}, ({card.channels} - {card.mean}) / {card.std}"

    def load(self) -> None:
        self._network.load()

    def describe(self, photo: Photo, face: Detection, enrolling: bool = False) -> Array:
        crop = exposed(photo.warped(similarity(face.points, TEMPLATE), (EMBEDDER_SIDE,) * 2))
        vector = unit(self._network(crop))
        if enrolling:  # The mirror image steadies a vector, which is worth it for one that is kept.
            vector = unit(vector + unit(self._network(crop[:, ::-1].copy())))
        return vector


def build() -> Method:
    model = files.embedder()
    # People of one age and origin, photographed in one room, score this much alike.
    strangers = Strangers(centre=0.06, spread=0.105, false_match=model.card.false_match)
    detector = YuNet(files.detector())
    return Method("neural", detector, Embedder(model), MeanTemplates(), strangers, least_face=24)

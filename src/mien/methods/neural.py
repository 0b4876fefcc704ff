"""The `neural` method: YuNet, five-point alignment and an embedding network."""

from dataclasses import replace

import numpy as np

from mien._core.geometry.warp import similarity
from mien._core.linalg import unit
from mien._core.threads import fork_safe_lock
from mien.classify.templates import MeanTemplates
from mien.detect.detection import FIVE_POINTS, Detection
from mien.detect.yunet import YuNet
from mien.light.exposure import exposed
from mien.media.photo import Photo, Pixels
from mien.methods.contracts import Embedded, Embedder, ImpostorPrior, Method
from mien.models import files, strength
from mien.models.cards import EMBEDDER_SIDE
from mien.models.runtime import Network
from mien.types import LEAST_QUALITY

TEMPLATE = np.array(
    [
        (38.2946, 51.6963),
        (73.5318, 51.5014),
        (56.0252, 71.7366),
        (41.5493, 92.3655),
        (70.7299, 92.2041),
    ]
)
# On the card's curve, the shares of strangers that score as high as sharp photos of look-alikes do,
# and as low as under 1 in 100 clear photos of the right person.
_LOOK_ALIKES, _UNLIKE = 2e-7, 0.03
# Look-alikes score this far below the similarity of a person's own photos to each other.
_LOOK_ALIKE_GAP = 0.24
_gauging = fork_safe_lock()


class NetworkEmbedder(Embedder):
    """A network that takes the 112 x 112 crop of ArcFace."""

    aligns_by = FIVE_POINTS
    enrols_differently = True

    def __init__(self, model: files.Model) -> None:
        self._network = Network(model, EMBEDDER_SIDE)
        self._card = model.card
        self._gauge = strength.by_length(*self._card.lengths) if self._card.lengths else None

    @property
    def fingerprint(self) -> str:
        card = self._card
        return f"weights {card.sha256}, ({card.channels} - {card.mean}) / {card.std}"

    def load(self) -> None:
        self._network.load()
        with _gauging:
            self._gauge = self._gauge or strength.measured(self._network)

    def embed(self, photo: Photo, face: Detection, enrolling: bool = False) -> Embedded:
        crop = self.aligned(photo, face)
        if self._gauge is None:
            self.load()
        assert self._gauge
        output = self._network(crop)
        embedded = Embedded(unit(output), crop, self._gauge(output))
        usable = (embedded.quality or 0) >= LEAST_QUALITY
        return self.steadied(embedded) if enrolling and usable else embedded

    def aligned(self, photo: Photo, face: Detection) -> Pixels:
        return exposed(photo.warped(similarity(face.points, TEMPLATE), (EMBEDDER_SIDE,) * 2))

    def steadied(self, embedded: Embedded) -> Embedded:
        mirrored = unit(self._network(embedded.aligned[:, ::-1].copy()))
        return replace(embedded, embedding=unit(embedded.embedding + mirrored))


def build() -> Method:
    """The method, with the embedder that MIEN_MODELS names. No model is loaded yet."""
    model = files.embedder()
    card = model.card
    centre, spread, tail = card.impostors
    impostors = ImpostorPrior(centre, spread, tail, card.false_match)
    top = impostors.reached_by(_LOOK_ALIKES)
    look_alikes = (_LOOK_ALIKE_GAP, 0), (_LOOK_ALIKE_GAP + top, top)
    impostors = replace(impostors, look_alikes=look_alikes, unlike=impostors.reached_by(_UNLIKE))
    detector = YuNet(files.detector())
    return Method(
        "neural", detector, NetworkEmbedder(model), MeanTemplates(), impostors, least_face=24
    )

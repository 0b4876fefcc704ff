"""The `robust` method: `classic`, on a face that an appearance model has warped to its mean shape.

A reconstruction, after Kahraman, Kurt and Gökmen (2007).
"""

import hashlib
from dataclasses import replace

import numpy as np

from mien._core.linalg import Array, gaussian_weights, unit
from mien.aam.mesh import Frame
from mien.aam.model import AAM
from mien.aam.settings import SHIPPED
from mien.aam.shapes import as_complex
from mien.aam.threads import one_blas_thread
from mien.detect.cascade import Cascade
from mien.detect.detection import Detection
from mien.features import gabor
from mien.media.photo import Photo, grey
from mien.methods import classic
from mien.methods.alignment import SIZE
from mien.methods.contracts import Embedded, Embedder, Method
from mien.methods.recipes.appearance import FittingDetector, Modelled, portrait_of
from mien.types import FAIR_QUALITY, SHARP_QUALITY

# Faces of one shape are more alike, so less blur makes an average face of a lone person. With that,
# strangers score no higher than they do with `classic`.
MATCHER = replace(classic.MATCHER, blur=0.8)
# Even a turned face stands well clear of the second best person, so the lead can follow that score:
# it shrinks in hard light, and grows where an odd camera makes several people alike. The curve
# of false matches was measured with 250 people of LFW.
IMPOSTORS = replace(
    classic.IMPOSTORS, tail=0.003, false_match={1e-3: 0.12, 1e-5: 0.19}, lead=0.1, multiple=1.7
)

_EYE_DISTANCE, _EYE_ROW = 30, 30
_BLACK_LEVEL = 0.5
# Shadows change the long waves most, and whatever is spread over many cells.
_WAVE_WEIGHTS, _BROAD_SHARE, _BROAD_CELLS = (1, 1, 0.7, 0.45), 0.5, 1.5
# At these yaws, the half of the face that turns away takes these shares from the other half.
_YAWS, _FAR_SHARES = (8, 30), (0, 0.7)
_SEAM_CELLS = 1.5
# A face at these yaws is frontal, nearly so, and turned.
_QUALITY_YAWS = 8, 15, 25
# Fits mostly fail on faces that are turned far, and those resemble each other whoever they show.
_UNFITTED_QUALITY = 0.65
# With eyes this many times as far apart as usual, a crop has cut off the face's outline.
_TIGHT_CROP = 1.2
# A fit this much smaller than usual is believed only if it is clearly like a face.
_LOOSE_CROP, _CLEAR_LIKENESS = 0.72, 0.5


class _View(Frame):
    """The part of the mean shape that is embedded. It leaves out most of the surroundings."""

    size = SIZE
    origin = -complex((SIZE[0] - 1) / 2, _EYE_ROW) / _EYE_DISTANCE


class _Detector(FittingDetector):
    def whole(self, photo: Photo) -> Detection:
        """A tight crop is taken as it stands: a fit that lacks the outline aligns it worse."""
        face = self.detector.whole(photo)
        fit = self.model.fit(photo, face.eyes)
        scale = np.ptp(fit.eyes[:, 0]) / np.ptp(face.eyes[:, 0])
        if scale > _TIGHT_CROP:
            fit = replace(fit, reason="the crop cuts off its outline")
            return replace(self._shaped(face, fit, face.eyes), doubtful=False)
        if scale < _LOOSE_CROP and fit.likeness < _CLEAR_LIKENESS:
            fit = replace(fit, reason="the fit shrank onto a part of it")
        return self._shaped(face, fit, face.eyes)


class ShapeFreeEmbedder(Embedder):
    """The Gabor grid of `classic`, from a face that is warped to the mean shape of a model."""

    def __init__(self, model: AAM, digest: str) -> None:
        self._model, self._digest = model, digest
        frame = model.appearance.frame
        self._view = _View(frame.mean, _EYE_DISTANCE, frame.margin, frame.triangles)

    @property
    def fingerprint(self) -> str:
        return (
            f"shape-free log Gabor grid 3: AAM {self._digest}, crop {SIZE}, eyes {_EYE_DISTANCE} "
            f"apart in row {_EYE_ROW}, wavelengths {gabor.WAVELENGTHS}, {gabor.DIRECTIONS} "
            f"directions, weights {_WAVE_WEIGHTS}, mirror {_FAR_SHARES} at {_YAWS}"
        )

    @one_blas_thread
    def embed(self, photo: Photo, face: Detection, enrolling: bool = False) -> Embedded:
        own = portrait_of(self._model, photo, face)
        crop = self._view.warp([grey(own.pixels).astype("f4")], as_complex(own.points)[None])[0]
        grid = _detail(gabor.gabor_grid(np.log(crop + _BLACK_LEVEL)))
        yaw = own.angles[0]
        grid += _mirror_shares(yaw, grid.shape[-1]) * (gabor.mirrored(grid) - grid)
        ceiling = np.interp(abs(yaw), _QUALITY_YAWS, (1, SHARP_QUALITY, FAIR_QUALITY))
        if isinstance(face, Modelled) and face.doubtful:
            ceiling = _UNFITTED_QUALITY
        return Embedded(unit(grid.ravel()), crop.round().astype(np.uint8), ceiling=float(ceiling))


def _detail(grid: Array) -> Array:
    """A Gabor grid with less of what light changes."""
    down, across = (gaussian_weights(length, _BROAD_CELLS) for length in grid.shape[-2:])
    # Half of the level stays, so that one person's photos have the cosines of `classic`'s prior.
    broad = down @ grid @ across.T - grid.mean() / 2
    weights = np.array(_WAVE_WEIGHTS, np.float32)[:, None, None, None]
    return np.asarray(weights * (grid - _BROAD_SHARE * broad))


def _mirror_shares(yaw: float, columns: int) -> Array:
    """How much each column takes from its mirror image. The warp can only smear the far cheek."""
    across = np.arange(columns) - (columns - 1) / 2
    far = (1 + np.sign(yaw) * np.tanh(across / _SEAM_CELLS)) / 2
    return np.asarray(far * np.interp(abs(yaw), _YAWS, _FAR_SHARES))


def build() -> Method:
    """The method, with the appearance model that ships with mien."""
    data = SHIPPED.read_bytes()
    model = AAM.from_bytes(data, str(SHIPPED))
    embedder = ShapeFreeEmbedder(model, hashlib.sha256(data).hexdigest())
    detector = _Detector(Cascade(), model)
    return Method("robust", detector, embedder, MATCHER, IMPOSTORS, classic.LEAST_FACE)

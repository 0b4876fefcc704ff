"""The `classic` method: Haar cascade, pupils, log image, Gabor grid and a regional discriminant."""

import numpy as np

from mien.detect.cascade import Cascade
from mien.detect.detection import Detection
from mien.features import gabor
from mien.media.photo import Photo
from mien.methods.alignment import SIZE, aligned
from mien.methods.contracts import Embedded, Embedder, ImpostorPrior, Method
from mien.subspace.regional import RegionalDiscriminant
from mien.types import FAIR_QUALITY, SHARP_QUALITY

MATCHER = RegionalDiscriminant(grid=(SIZE[1] // gabor.CELL, SIZE[0] // gabor.CELL))
IMPOSTORS = ImpostorPrior(
    centre=0.0,
    spread=0.1,
    tail=0.006,
    false_match={1e-3: 0.14, 1e-5: 0.21},
    look_alikes=((0.98, 0), (0.994, 0.45)),
    scales=True,
)
LEAST_FACE = 40

# The distance of the features from their mirror image: frontal, nearly so, and turned.
_ASYMMETRIES = 0.14, 0.19, 0.23


class GaborEmbedder(Embedder):
    fingerprint = (
        f"log Gabor grid 1: crop {SIZE}, wavelengths {gabor.WAVELENGTHS}, "
        f"{gabor.DIRECTIONS} directions, mirror {gabor.MIRROR_SHARE}"
    )

    def embed(self, photo: Photo, face: Detection, enrolling: bool = False) -> Embedded:
        crop = aligned(photo, face.steady_eyes)
        features = gabor.log_gabor(crop)
        grid = features.reshape(len(gabor.WAVELENGTHS), gabor.DIRECTIONS, *MATCHER.grid)
        asymmetry = np.linalg.norm(grid - gabor.mirrored(grid))
        ceiling = np.interp(asymmetry, _ASYMMETRIES, (1, SHARP_QUALITY, FAIR_QUALITY))
        return Embedded(features, crop, ceiling=float(ceiling))


def build() -> Method:
    return Method("classic", Cascade(), GaborEmbedder(), MATCHER, IMPOSTORS, LEAST_FACE)

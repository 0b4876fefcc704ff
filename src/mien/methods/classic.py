"""The `classic` method: Haar cascade, pupils, log image, Gabor grid and a regional discriminant."""

from mien._core.linalg import Array, unit
from mien.detect.cascade import Cascade
from mien.detect.detection import Detection
from mien.features import gabor
from mien.light.exposure import log_image
from mien.media.photo import Photo, Pixels
from mien.methods.alignment import SIZE, aligned
from mien.methods.contracts import Embedded, Embedder, ImpostorPrior, Method
from mien.subspace.regional import RegionalDiscriminant

# Faces are nearly symmetric, and a turn of the head is not.
_MIRROR_SHARE = 0.15

MATCHER = RegionalDiscriminant(grid=(SIZE[1] // gabor.CELL, SIZE[0] // gabor.CELL))
IMPOSTORS = ImpostorPrior(centre=0.0, spread=0.1, tail=0.006, false_match={1e-3: 0.14, 1e-5: 0.21})
LEAST_FACE = 40


def gabor_embedding(crop: Pixels) -> Array:
    grid = gabor.gabor_grid(log_image(crop))
    return unit((grid + _MIRROR_SHARE * (gabor.mirrored(grid) - grid)).ravel())


class GaborEmbedder(Embedder):
    fingerprint = (
        f"log Gabor grid 1: crop {SIZE}, wavelengths {gabor.WAVELENGTHS}, "
        f"{gabor.DIRECTIONS} directions, mirror {_MIRROR_SHARE}"
    )

    def embed(self, photo: Photo, face: Detection, enrolling: bool = False) -> Embedded:
        crop = aligned(photo, face.steady_eyes)
        return Embedded(gabor_embedding(crop), crop)


def build() -> Method:
    return Method("classic", Cascade(), GaborEmbedder(), MATCHER, IMPOSTORS, LEAST_FACE)

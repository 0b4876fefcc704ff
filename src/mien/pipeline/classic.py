"""The `classic` method: Haar cascade, pupils, log image, Gabor grid and a regional discriminant."""

from mien.detect.cascade import Cascade
from mien.detect.detection import Detection
from mien.features import gabor
from mien.light.exposure import log_image
from mien.linalg import Array, unit
from mien.media.photo import Photo, Pixels
from mien.pipeline.align import SIZE, aligned, steady_eyes
from mien.pipeline.method import Describer, Embedding, Method, Strangers
from mien.subspace.regional import RegionalDiscriminant

# Faces are nearly symmetric, and a turn of the head is not.
_MIRROR_SHARE = 0.15

MATCHER = RegionalDiscriminant(grid=(SIZE[1] // gabor.CELL, SIZE[0] // gabor.CELL))
STRANGERS = Strangers(centre=0.0, spread=0.1, tail=0.006, false_match={1e-3: 0.14, 1e-5: 0.21})
LEAST_FACE = 40


def gabor_vector(crop: Pixels) -> Array:
    grid = gabor.gabor_grid(log_image(crop))
    return unit((grid + _MIRROR_SHARE * (gabor.mirrored(grid) - grid)).ravel())


class GaborDescriber(Describer):
    recipe = (
        f"log Gabor grid 1: crop {SIZE}, wavelengths {gabor.WAVELENGTHS}, "
        f"{gabor.DIRECTIONS} directions, mirror {_MIRROR_SHARE}"
    )

    def describe(self, photo: Photo, face: Detection, enrolling: bool = False) -> Embedding:
        crop = aligned(photo, steady_eyes(face))
        return Embedding(gabor_vector(crop), crop)


def build() -> Method:
    return Method("classic", Cascade(), GaborDescriber(), MATCHER, STRANGERS, LEAST_FACE)

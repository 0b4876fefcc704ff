"""The `classic` method: Haar cascade, pupils, log image, Gabor grid and a regional discriminant."""

import numpy as np

from mien.detect.cascade import Cascade
from mien.detect.detection import Detection
from mien.features import gabor
from mien.geometry.warp import similarity
from mien.light.exposure import log_image
from mien.linalg import Array, unit
from mien.media.photo import Photo, grey
from mien.pipeline.method import Method, Strangers
from mien.subspace.regional import RegionalDiscriminant

_WIDTH, _HEIGHT = 64, 80
_EYES = ((18.5, 34.0), (44.5, 34.0))
# Faces are nearly symmetric, and a turn of the head is not.
_MIRROR_SHARE = 0.15


class GaborDescriber:
    recipe = (
        f"log Gabor grid 1: {_WIDTH}x{_HEIGHT}, eyes {_EYES}, wavelengths {gabor.WAVELENGTHS}, "
        f"{gabor.DIRECTIONS} directions, mirror {_MIRROR_SHARE}"
    )

    def load(self) -> None:
        """There is nothing to load."""

    def describe(self, photo: Photo, face: Detection, enrolling: bool = False) -> Array:
        crop = photo.warped(similarity(face.points, np.array(_EYES * 2)), (_WIDTH, _HEIGHT))
        grid = gabor.gabor_grid(log_image(grey(crop)))
        return unit((grid + _MIRROR_SHARE * (gabor.mirrored(grid) - grid)).ravel())


def build() -> Method:
    matcher = RegionalDiscriminant(grid=(_HEIGHT // gabor.CELL, _WIDTH // gabor.CELL))
    strangers = Strangers(centre=0.0, spread=0.1, false_match={1e-3: 0.14, 1e-5: 0.21})
    return Method("classic", Cascade(), GaborDescriber(), matcher, strangers, least_face=40)

"""Training a face detector from folders of photos."""

import logging
import math
from collections.abc import Callable

import numpy as np

from mien.detect.boosting import STAGES
from mien.detect.boosting.haar import WINDOW
from mien.detect.boosting.model import TrainedCascade
from mien.detect.boosting.samples import face_windows
from mien.detect.boosting.training import train
from mien.detect.cascade import Cascade
from mien.errors import PhotoError
from mien.faces.batch import each_photo
from mien.faces.main_face import main_face
from mien.media.files import Sources, inputs
from mien.media.photo import Photo, Pixels, grey
from mien.types import Progress

log = logging.getLogger("mien")

_MOST_BACKGROUND_PIXELS = 300_000


def train_cascade(
    faces: Sources,
    backgrounds: Sources,
    *,
    cropped: bool = False,
    stages: int = STAGES,
    floating: bool = False,
    seed: int = 0,
    progress: Progress | None = None,
) -> TrainedCascade:
    """Train a Haar cascade that detects faces.

    Args:
        faces: Photos or folders. The main face of each is learnt; one with none is logged.
        backgrounds: Photos or folders that show no face.
        cropped: Whether each of `faces` is one tightly cropped face.
        stages: The most stages to train.
        floating: Whether to use FloatBoost in place of AdaBoost.
        seed: The same seed gives the same cascade.
        progress: Called with the number of stages done and their total.

    Returns:
        The cascade, which can be saved in OpenCV's format.
    """
    detector = Cascade()

    def windows(photo: Photo) -> Pixels:
        found = [detector.whole(photo)] if cropped else detector.detect(photo)
        if (face := main_face(found, photo.size)) is None:
            raise PhotoError("no face found; if it is cropped to one, say so")
        # Seeded by the photo, since threads take the photos in any order.
        rng = np.random.default_rng([abs(seed), *photo.scaled(4 / max(photo.size)).ravel()])
        return face_windows(photo, face, rng)

    return train(
        _usable(windows, faces),
        _usable(_background, backgrounds),
        stages=stages,
        floating=floating,
        seed=seed,
        progress=progress,
    )


def _background(photo: Photo) -> Pixels:
    image = grey(photo.scaled(min(1, math.sqrt(_MOST_BACKGROUND_PIXELS / math.prod(photo.size)))))
    if min(image.shape) < WINDOW:
        raise PhotoError(f"a background must be at least {WINDOW} pixels each way")
    return image


def _usable(prepare: Callable[[Photo], Pixels], photos: Sources) -> list[Pixels]:
    prepared = []
    for item, result in each_photo(lambda item: prepare(Photo(item.source)), inputs(photos)):
        if isinstance(result, PhotoError):
            log.warning("Left out %s: %s", item.label, result)
        else:
            prepared.append(result)
    return prepared

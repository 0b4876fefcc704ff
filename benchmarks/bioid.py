"""BioID's frames with their marked pupils. No setting was chosen on them."""

import numpy as np
from common import DATA

from mien.media.photo import Photo


def frames():
    """Each photo, and its pupils with the viewer's left first."""
    for path in sorted(DATA.glob("bioid/*.eye")):
        yield Photo(Photo(path.with_suffix(".jpg")).scaled(1)), np.loadtxt(path).reshape(2, 2)[::-1]


def around(eyes, boxes):
    """Which boxes frame the face: both eyes in the upper two thirds, at 25% to 60% of the width."""
    widths = boxes[:, 2] - boxes[:, 0]
    places = (eyes - boxes[:, None, :2]) / widths[:, None, None]
    apart = np.linalg.norm(eyes[1] - eyes[0]) / widths
    return ((places > 0) & (places < (1, 2 / 3))).all(axis=(1, 2)) & (apart > 0.25) & (apart < 0.6)

"""Frontal faces by a Haar cascade (Viola and Jones 2001), and their pupils."""

import math

import numpy as np

from mien._core.linalg import Array
from mien.detect.detection import Detection, Detector, non_maximum_suppression
from mien.detect.pupils import TYPICAL_EYES, find_pupils
from mien.detect.scanner import Scanner, merged
from mien.light.exposure import lift_shadows
from mien.media.photo import Photo, grey

_FILE = "haarcascade_frontalface_alt2.xml"
_SMALL_PHOTO_PIXELS, _MOST_SCANNED_PIXELS = 250_000, 300_000
_USUAL_WINDOW = 20
_GROWTH = 1.1
_LEAST_HITS = 4
_SURE_HITS = 8
_FULL_CONFIDENCE_HITS = 30
# Where the eyes are taken to be in a cropped face: from its centre, over the root of its area.
_CROP_EYES = np.array([(-0.182, -0.077), (0.182, -0.077)])
_TIGHT_CROP_EYES = np.array([(-0.28, -0.25), (0.28, -0.25)])


class Cascade(Detector):
    """A detector of frontal faces whose landmarks are the pupils.

    Where no pupils show, the typical eyes of the box stand in for them.

    Args:
        xml: The text of an OpenCV cascade file, which is checked on first use. None takes OpenCV's
            own cascade for frontal faces.
    """

    sure_confidence = 0.25

    def __init__(self, xml: str | None = None) -> None:
        self._scanner = Scanner.bundled(_FILE) if xml is None else Scanner(lambda: xml)

    def load(self) -> None:
        self._scanner.load()

    def detect(self, photo: Photo, upright: bool = False) -> list[Detection]:
        scale = _first_scale(math.prod(photo.size)) * self._scanner.window / _USUAL_WINDOW
        boxes, hits = self._scan(photo, scale)
        if hits.max(initial=0) < _SURE_HITS:
            # The scanner passes over windows of low contrast, and so over faces in shadow.
            more_boxes, more_hits = self._scan(photo, 2 * scale, brighten=True)
            boxes, hits = np.vstack([boxes, more_boxes]), np.append(hits, more_hits)
        found = []
        for index in non_maximum_suppression(boxes, hits):
            box = boxes[index]
            typical = box[:2] + TYPICAL_EYES * (box[2] - box[0])
            pupils = find_pupils(photo, box)
            points = typical if pupils is None else pupils
            confidence = min(1, hits[index] / _FULL_CONFIDENCE_HITS)
            found.append(Detection(box, points, confidence, pupils is not None, typical))
        return found

    def whole(self, photo: Photo) -> Detection:
        box = np.array([0, 0, *photo.size], float)
        return Detection(box, _placed(_CROP_EYES, photo), 1, eyes_found=False)

    def _scan(self, photo: Photo, scale: float, brighten: bool = False) -> tuple[Array, Array]:
        """Boxes and their hits. Every second size of window is enough where faces are plain."""
        windows = self._windows(photo, scale, brighten)
        boxes, hits = merged(windows, _LEAST_HITS // 2)
        if len(hits) and hits.min() >= _SURE_HITS:
            return boxes, 2 * hits
        between = self._windows(photo, scale / _GROWTH, brighten)
        return merged(np.vstack([windows, between]), _LEAST_HITS)

    def _windows(self, photo: Photo, scale: float, brighten: bool) -> Array:
        image = grey(photo.scaled(scale))
        margin = min(image.shape) // 8  # The box of a tightly cropped face overhangs the photo.
        image = np.pad(lift_shadows(image) if brighten else image, margin, "edge")
        return (self._scanner.scan(image, _GROWTH**2) - (margin, margin, 0, 0)) / scale


def tight_crop_eyes(photo: Photo) -> Array:
    """Where eyes usually are in a photo that is cropped to within the face's outline."""
    return _placed(_TIGHT_CROP_EYES, photo)


def _placed(eyes: Array, photo: Photo) -> Array:
    return np.asarray((np.array(photo.size) - 1) / 2 + eyes * math.sqrt(math.prod(photo.size)))


def _first_scale(pixels: int) -> float:
    """With the usual window, this finds faces from 40 or 60 pixels up."""
    usual = 1 / 2 if pixels <= _SMALL_PHOTO_PIXELS else 1 / 3
    return min(usual, math.sqrt(_MOST_SCANNED_PIXELS / pixels))

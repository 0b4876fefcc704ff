"""Frontal faces by OpenCV's trained Haar cascade (Viola and Jones 2001), and their pupils."""

import math
import threading
from pathlib import Path

import cv2
import numpy as np

from mien.detect.detection import Detection, distinct
from mien.detect.pupils import TYPICAL_EYES, find_pupils
from mien.errors import ModelError
from mien.light.exposure import lift_shadows
from mien.linalg import Array
from mien.media.photo import Photo, grey

_FILE = "haarcascade_frontalface_alt2.xml"
_SMALL_PHOTO_PIXELS, _MOST_SCANNED_PIXELS = 250_000, 300_000
_LEAST_HITS = 3
_SURE_HITS = 8
_FULL_CONFIDENCE_HITS = 30
# Where the eyes are taken to be in a cropped face: from its centre, over the root of its area.
_CROP_EYES = np.array([(-0.182, -0.077), (0.182, -0.077)])


class Cascade:
    """Its four points are the pupils, then the typical eyes of the box.

    The two estimates err independently, so aligning by all four beats either pair.
    """

    def __init__(self) -> None:
        self._local = threading.local()  # A classifier keeps the picture that it is scanning.

    def load(self) -> None:
        if hasattr(self._local, "classifier"):
            return
        path = Path(cv2.__file__).with_name("data") / _FILE
        if not (hasattr(cv2, "CascadeClassifier") and path.is_file()):
            raise ModelError(
                "This OpenCV has no Haar cascades. Uninstall the other OpenCV wheels, then: "
                "pip install --force-reinstall opencv-contrib-python-headless"
            )
        self._local.classifier = cv2.CascadeClassifier(str(path))

    def detect(self, photo: Photo) -> list[Detection]:
        scale = _first_scale(math.prod(photo.size))
        boxes, hits = self._scan(photo, scale)
        if hits.max(initial=0) < _SURE_HITS:
            # The scanner passes over windows of low contrast, and so over faces in shadow.
            more_boxes, more_hits = self._scan(photo, 2 * scale, brighten=True)
            boxes, hits = np.vstack([boxes, more_boxes]), np.append(hits, more_hits)
        found = []
        for index in distinct(boxes, hits):
            box = boxes[index]
            if (pupils := find_pupils(photo, box)) is not None:
                points = np.vstack([pupils, box[:2] + TYPICAL_EYES * (box[2] - box[0])])
                found.append(Detection(box, points, min(1, hits[index] / _FULL_CONFIDENCE_HITS)))
        return found

    def whole(self, photo: Photo) -> Detection:
        size = np.array(photo.size, float)
        eyes = (size - 1) / 2 + _CROP_EYES * math.sqrt(size.prod())
        return Detection(np.array([0, 0, *size]), np.vstack([eyes, eyes]), 1)

    def _scan(self, photo: Photo, scale: float, brighten: bool = False) -> tuple[Array, Array]:
        self.load()
        image = grey(photo.scaled(scale))
        margin = min(image.shape) // 8  # The box of a tightly cropped face overhangs the photo.
        image = np.pad(lift_shadows(image) if brighten else image, margin, "edge")
        found, hits = self._local.classifier.detectMultiScale2(image, 1.1, _LEAST_HITS)
        corners, sides = np.hsplit(np.reshape(found, (-1, 4)), 2)
        return (np.hstack([corners, corners + sides]) - margin) / scale, np.array(
            hits, float
        ).ravel()


def _first_scale(pixels: int) -> float:
    """The window is 20 pixels wide, so this finds faces from 40 or 60 pixels up."""
    usual = 1 / 2 if pixels <= _SMALL_PHOTO_PIXELS else 1 / 3
    return min(usual, math.sqrt(_MOST_SCANNED_PIXELS / pixels))

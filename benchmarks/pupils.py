"""The worse eye's error over the eye distance on BioID, beside OpenCV's Haar eye cascade.

Both get the same face boxes. A face or an eye that is not found counts as wrong.
"""

import time

import bioid
import cv2
import numpy as np
from common import percent, print_table

from mien.detect.cascade import Cascade
from mien.detect.pupils import find_pupils
from mien.media.photo import grey

eye_cascade = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_eye.xml")


def haar_eyes(photo, box):
    """The centre of the best hit in each upper quarter of the box."""
    x1, y1, x2, y2 = box.clip(0).astype(int)
    image, middle, eyes = grey(photo.scaled(1)), (x1 + x2) // 2, []
    for left, right in ((x1, middle), (middle, x2)):
        found, hits = eye_cascade.detectMultiScale2(
            image[y1 : y1 + (y2 - y1) * 6 // 10, left:right]
        )
        if not len(found):
            return None
        x, y, width, height = found[np.argmax(hits)]
        eyes.append((left + x + width / 2, y1 + y + height / 2))
    return np.array(eyes)


def row(name, find):
    errors, seconds = [], []
    for photo, truth, face in faces:
        eyes = None
        if face:
            start = time.perf_counter()
            eyes = find(photo, face.box)
            seconds.append(time.perf_counter() - start)
        worse = np.inf if eyes is None else np.linalg.norm(eyes - truth, axis=1).max()
        errors.append(worse / np.linalg.norm(truth[1] - truth[0]))
    shares = (percent(np.array(errors) <= limit) for limit in (0.05, 0.1, 0.25))
    return name, *shares, np.isinf(errors).sum(), f"{1000 * np.mean(seconds):.1f}"


detector = Cascade()
faces = [
    (photo, truth, max(detector.detect(photo), key=lambda f: (f.confidence, f.size), default=None))
    for photo, truth in bioid.frames()
]
print_table(
    ("Finder", "Within 0.05", "Within 0.10", "Within 0.25", "No answer", "ms a face"),
    (row("mien", find_pupils), row("Haar eye cascade", haar_eyes)),
)

"""The classical peer: OpenCV's Haar cascade and LBPH, with a gallery of the first photo alone.

Usage: python lbph_loop.py PHOTO...
"""

import sys

import cv2
import numpy as np

CASCADE = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_default.xml")


def largest_face(grey):
    for x, y, side, _ in sorted(CASCADE.detectMultiScale(grey, 1.1, 5), key=lambda box: -box[2]):
        face = grey[y : y + side, x : x + side]
        return cv2.resize(face, (100, 100), interpolation=cv2.INTER_AREA)
    return None


if __name__ == "__main__":
    model = cv2.face.LBPHFaceRecognizer.create()
    for photo in sys.argv[1:]:
        if (face := largest_face(cv2.imread(photo, cv2.IMREAD_GRAYSCALE))) is not None:
            if model.empty():
                model.train([face], np.zeros(1, int))
            print(photo, model.predict(face))

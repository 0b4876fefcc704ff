"""The classical peer: OpenCV's Haar cascade and LBPH. It imports nothing of mien.

Usage: python lbph_loop.py MODEL.yml PHOTO...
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


def faces(photos):
    for photo in photos:
        if (face := largest_face(cv2.imread(str(photo), cv2.IMREAD_GRAYSCALE))) is not None:
            yield photo, face


def save_model(photos, path):
    crops = [face for _, face in faces(photos)]
    model = cv2.face.LBPHFaceRecognizer.create()
    model.train(crops, np.arange(len(crops)))
    model.write(str(path))


if __name__ == "__main__":
    model = cv2.face.LBPHFaceRecognizer.create()
    model.read(sys.argv[1])
    for photo, face in faces(sys.argv[2:]):
        print(photo, model.predict(face))

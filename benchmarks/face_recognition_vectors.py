"""The peer's vector of the face nearest each photo's centre. It imports nothing of mien.

Usage: python face_recognition_vectors.py OUT.npy PHOTO...
"""

import multiprocessing
import sys

import face_recognition
import numpy as np


def central_vector(path):
    rgb = face_recognition.load_image_file(path)

    def off_centre(box):
        top, right, bottom, left = box
        return np.hypot(top + bottom - rgb.shape[0], left + right - rgb.shape[1])

    box = min(face_recognition.face_locations(rgb), key=off_centre, default=None)
    return face_recognition.face_encodings(rgb, [box])[0] if box else np.full(128, np.nan)


if __name__ == "__main__":
    with multiprocessing.Pool() as pool:
        np.save(sys.argv[1], pool.map(central_vector, sys.argv[2:]))

"""The peer: a plain loop over OpenCV's YuNet and embedder. It imports nothing of mien.

Usage: python opencv_loop.py DETECTOR.onnx EMBEDDER.onnx KNOWN.npy PHOTO...|CLIP.mp4
"""

import sys

import cv2
import numpy as np

SAME_PERSON = 0.363  # OpenCV's documented cosine threshold.


class OpenCV:
    def __init__(self, detector, embedder):
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        self.detector = cv2.FaceDetectorYN.create(str(detector), "", (320, 320), 0.6)
        self.embedder = cv2.FaceRecognizerSF.create(str(embedder), "")

    def detect(self, bgr):
        """Rows of x, y, width, height, five points and a score."""
        self.detector.setInputSize(bgr.shape[1::-1])
        faces = self.detector.detect(bgr)[1]
        return np.zeros((0, 15), np.float32) if faces is None else faces

    def embed(self, bgr, face):
        vector = self.embedder.feature(self.embedder.alignCrop(bgr, face))[0]
        return vector / np.linalg.norm(vector)

    def central_vector(self, bgr):
        """Of the face nearest the centre, which is the one that LFW labels."""
        faces, centre = self.detect(bgr), np.divide(bgr.shape[1::-1], 2)
        if not len(faces):
            return np.zeros(128)
        return self.embed(bgr, min(faces, key=lambda f: np.hypot(*(f[:2] + f[2:4] / 2 - centre))))


def pictures(files):
    for file in files:
        if file.endswith(".mp4"):
            capture = cv2.VideoCapture(file)
            while (bgr := capture.read()[1]) is not None:
                yield file, bgr
        else:
            yield file, cv2.imread(file)


def main(detector, embedder, known, *photos):
    peer, known = OpenCV(detector, embedder), np.load(known)
    for photo, bgr in pictures(photos):
        for face in peer.detect(bgr):
            scores = known @ peer.embed(bgr, face)
            print(photo, scores.argmax() if scores.max() >= SAME_PERSON else "unknown")


if __name__ == "__main__":
    main(*sys.argv[1:])

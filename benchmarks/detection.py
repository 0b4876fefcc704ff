"""Faces found by `neural`, beside OpenCV's YuNet at score 0.6 on the full-size photo."""

import json
from xml.etree import ElementTree

import cv2
import numpy as np
from common import DATA, print_table
from opencv_loop import OpenCV

import mien
from mien._core.geometry.boxes import iou
from mien.models.files import in_use

LEAST_HEIGHT, LEAST_OVERLAP = 20, 0.5
peer = OpenCV(*(model.fetch() for model in in_use()))


def wider(enlarge=1):
    for name, entry in json.loads((DATA / "wider_val/boxes.json").read_text()).items():
        bgr = cv2.imread(str(DATA / "wider_val/images" / name))
        yield (
            cv2.resize(bgr, None, fx=enlarge, fy=enlarge),
            np.reshape(entry["boxes"], (-1, 4)) * enlarge,
        )


def dlib():
    for part in ("training", "testing"):
        for image in ElementTree.parse(DATA / f"dlib_faces/{part}.xml").iter("image"):
            keys = ("left", "top", "width", "height")
            boxes = np.array([[float(box.get(key)) for key in keys] for box in image])
            yield cv2.imread(str(DATA / "dlib_faces" / image.get("file"))), corners(boxes)


def whole(pattern, every, prepare=lambda bgr: bgr):
    """Photos that one face fills."""
    for path in sorted(DATA.glob(pattern))[::every]:
        bgr = prepare(cv2.imread(str(path)))
        yield bgr, np.array([[0, 0, *bgr.shape[1::-1]]], float)


def corners(boxes):
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:4]])


def row(title, photos):
    total, found, extra = 0, [0, 0], [0, 0]
    for bgr, truth in photos:
        ours = [face.box for face in mien.locate(bgr[..., ::-1], method="neural")]
        tall = truth[:, 3] - truth[:, 1] >= LEAST_HEIGHT
        total += tall.sum()
        for tool, boxes in enumerate((np.reshape(ours, (-1, 4)), corners(peer.detect(bgr)))):
            shared = np.reshape([iou(box, boxes) for box in truth], (len(truth), len(boxes)))
            found[tool] += (shared[tall].max(axis=1, initial=0) >= LEAST_OVERLAP).sum()
            extra[tool] += (shared.max(axis=0, initial=0) < 0.2).sum()
    return title, total, *found, *extra


SETS = {
    "WIDER": wider(),
    "WIDER, enlarged to 0.4 MP": wider(1.5),
    "dlib": dlib(),
    "Tight crops: ORL": whole("orl/*/*.pgm", 1),
    "Tight crops: Yale B": whole("yaleb/*/*.png", 3),
    "A face that fills 24 MP": whole("orl/*/1.pgm", 5, lambda x: cv2.resize(x[20:], (4900, 4900))),
}
print_table(
    ("Photos", "Faces", "mien finds", "OpenCV finds", "mien: unlabelled", "OpenCV: unlabelled"),
    (row(*entry) for entry in SETS.items()),
)

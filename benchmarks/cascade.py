"""A cascade trained on 2,000 LFW faces and scored on BioID; and FloatBoost beside AdaBoost.

The backgrounds are WIDER's photos and other LFW photos, with their faces painted over.
"""

import json
import resource
import tempfile
import time
from pathlib import Path

import bioid
import cv2
import numpy as np
from common import DATA, percent, print_table
from numpy.lib.stride_tricks import sliding_window_view

import mien
from mien.detect.boosting import TrainedCascade, boost, face_windows, normalised
from mien.detect.boosting.samples import Backgrounds
from mien.detect.cascade import Cascade
from mien.faces.cascade_training import train_cascade
from mien.media.photo import Photo, grey

lfw = sorted(DATA.glob("lfw/*/*.jpg"))
faces = lfw[::2][:2000]


def write_backgrounds(folder):
    labelled = json.loads((DATA / "wider_val/boxes.json").read_text())
    photos = [DATA / "wider_val/images" / name for name in labelled] + lfw[1::2]
    for photo, report in zip(photos, mien.locate_all(photos, method="neural"), strict=True):
        image = cv2.imread(str(photo), cv2.IMREAD_GRAYSCALE)
        boxes = [face.box for face in report.faces] + labelled.get(photo.name, {}).get("boxes", [])
        for x1, y1, x2, y2 in np.reshape(boxes, (-1, 4)).clip(0).astype(int):
            image[y1:y2, x1:x2] = image.mean()
        cv2.imwrite(str(folder / f"{photo.stem}.pgm"), image)


def found(name, find):
    outcomes = [bioid.around(eyes, np.reshape(find(photo), (-1, 4))) for photo, eyes in frames]
    false_hits = np.mean([len(framed) - framed.any() for framed in outcomes])
    return name, percent([framed.any() for framed in outcomes]), f"{false_hits:.3f}"


def plainly(scanner):
    def find(photo):
        boxes = scanner.detectMultiScale(grey(photo.scaled(1)), 1.1, 3)
        return [(x, y, x + width, y + height) for x, y, width, height in boxes]

    return find


def agreement():
    """Both verdicts on every window of some frames, shrunk until the face fills a window."""
    ours, theirs = [], []
    for photo, eyes in frames[::10]:
        image = grey(photo.scaled(9 / np.linalg.norm(eyes[1] - eyes[0])))
        windows = sliding_window_view(image, (24, 24)).reshape(-1, 24, 24)
        ours += list(trained.accepts(windows))
        theirs += [len(scanner.detectMultiScale(window, 1.1, 0)) > 0 for window in windows]
    return len(ours), sum(ours), sum(theirs), np.not_equal(ours, theirs).sum()


def stumps_needed(floating, targets):
    """The fewest stumps for each error, on the training windows and on held-out ones."""
    sizes, errors = [], []
    for committee in boost(
        face_rows[0], other_rows[0], 1000 if floating else 150, floating=floating
    ):
        if not sizes or len(committee) > sizes[-1]:
            sizes.append(len(committee))
            errors.append(
                [
                    (np.mean(committee.scores(yes) <= 0) + np.mean(committee.scores(no) > 0)) / 2
                    for yes, no in zip(face_rows, other_rows, strict=True)
                ]
            )
    reached = np.array(errors)[..., None] <= targets
    return np.where(reached.any(axis=0), np.take(sizes, reached.argmax(axis=0)), "not reached")


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    write_backgrounds(folder)
    start = time.perf_counter()
    trained = train_cascade(faces, folder)
    seconds = time.perf_counter() - start
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    backgrounds = [grey(Photo(path).scaled(1)) for path in sorted(folder.iterdir())]
    (folder / "trained.xml").write_text(trained.to_xml())
    scanner = cv2.CascadeClassifier(str(folder / "trained.xml"))

stumps = sum(len(stage.committee) for stage in trained.stages)
print_table(
    ("Faces", "Backgrounds", "Stages", "Stumps", "Seconds", "Peak GB"),
    [
        (
            len(faces),
            len(backgrounds),
            len(trained.stages),
            stumps,
            round(seconds),
            f"{gigabytes:.2f}",
        )
    ],
)

frames = list(bioid.frames())
detector = Cascade(trained.to_xml())
bundled = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_alt2.xml")
FINDERS = {
    "Trained, in OpenCV's scanner": plainly(scanner),
    "Trained, as a recipe's detector": lambda photo: [face.box for face in detector.detect(photo)],
    "OpenCV's own cascade, in its scanner": plainly(bundled),
}
print_table(("BioID", "Found", "False hits a photo"), (found(*entry) for entry in FINDERS.items()))
print_table(("Windows", "mien accepts", "OpenCV accepts", "They differ on"), [agreement()])

rng, detector = np.random.default_rng(0), Cascade()
windows = [
    face_windows(photo, face, rng)
    for photo in map(Photo, faces[:1000])
    for face in detector.detect(photo)[:1]
]
hard = Backgrounds(backgrounds, rng).false_hits(TrainedCascade(trained.stages[:5]), 4000)
face_rows, other_rows = (np.array_split(normalised(w), 2) for w in (np.vstack(windows), hard))
TARGETS = (0.15, 0.1, 0.07, 0.05)
ada, floated = stumps_needed(False, TARGETS), stumps_needed(True, TARGETS)
print_table(
    (
        "Error",
        "AdaBoost, training",
        "FloatBoost, training",
        "AdaBoost, held out",
        "FloatBoost, held out",
    ),
    zip(TARGETS, ada[0], floated[0], ada[1], floated[1], strict=True),
)

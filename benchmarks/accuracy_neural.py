"""Open-set naming on LFW with `neural` on its defaults, beside OpenCV on the same weights.

Settings were chosen on the people with two or three photos and on every second person with one.
None of those is scored here; 17 of them only fill the gallery up to 300.
"""

import functools
import tempfile
from pathlib import Path

import cv2
import numpy as np
from common import (
    FACE_RECOGNITION,
    held_out,
    nearest_to,
    percent,
    print_table,
    timed,
)
from opencv_loop import SAME_PERSON, OpenCV
from scipy.spatial.distance import cdist

import mien
from mien.models.files import in_use

CENTRE = (125, 125)  # The labelled person is the face nearest to it.
DRAWS = {1: 20, 30: 10, 300: 5}

people, strangers = held_out(max(DRAWS))
scored = [name for name, photos in people.items() if len(photos) > 3]
fillers = [name for name in people if name not in scored]
peer = OpenCV(*(model.fetch() for model in in_use()))
peer_vector = functools.cache(lambda path: peer.central_vector(cv2.imread(str(path))))


def closest_names(vector_of, metric, farthest, enrolled, probes):
    """As the peers' examples do: the closest enrolled photo, if within a fixed distance."""
    names = [name for name, photos in enrolled.items() for _ in photos]
    known = [vector_of(photo) for photos in enrolled.values() for photo in photos]
    distances = np.nan_to_num(cdist(list(map(vector_of, probes)), known, metric), nan=np.inf)
    return [names[row.argmin()] if row.min() <= farthest else None for row in distances]


def face_recognition_vectors():
    names = [*scored, *fillers][: max(DRAWS)]
    photos = [photo for name in names for photo in people[name]] + strangers
    with tempfile.TemporaryDirectory() as folder:
        script = Path(__file__).with_name("face_recognition_vectors.py")
        timed(FACE_RECOGNITION, script, out := Path(folder, "vectors.npy"), *photos)
        return dict(zip(photos, np.load(out), strict=True))


def mien_names(enrolled, probes):
    with mien.Gallery(method="neural") as gallery:
        for name, photos in enrolled.items():
            gallery.enroll(name, photos)
        faces = [nearest_to(CENTRE, report.faces) for report in gallery.identify_all(probes)]
    return [face and face.name for face in faces]


def row(size, draws, label, name_all):
    rng = np.random.default_rng(size)
    right, wrong, alarms = [], [], []
    for _ in range(draws):
        names = [*rng.permutation(scored).tolist(), *fillers][:size]
        shuffled = {name: list(rng.permutation(people[name])) for name in names}
        probes = [photo for photos in shuffled.values() for photo in photos[3:]]
        answers = name_all({name: p[:3] for name, p in shuffled.items()}, probes + strangers)
        for probe, answer in zip(probes, answers, strict=False):
            right.append(answer == probe.parent.name)
            wrong.append(answer not in (None, probe.parent.name))
        alarms += [answer is not None for answer in answers[len(probes) :]]
    return size, label, percent(right), percent(wrong), percent(alarms)


tools = {
    "mien": mien_names,
    "OpenCV": functools.partial(closest_names, peer_vector, "cosine", 1 - SAME_PERSON),
}
if FACE_RECOGNITION:
    vector_of = face_recognition_vectors().get
    tools["face_recognition"] = functools.partial(closest_names, vector_of, "euclidean", 0.6)

print("Embedder:", in_use()[1].card.name)
print_table(
    ("People", "Tool", "Named rightly", "Named wrongly", "Strangers named"),
    (row(size, draws, *tool) for size, draws in DRAWS.items() for tool in tools.items()),
)

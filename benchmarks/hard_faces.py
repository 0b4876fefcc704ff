"""Naming spoilt LFW photos with `neural` on its defaults, beside OpenCV on the same weights.

Usage: python hard_faces.py [FOLDER]
FOLDER/<condition>/<name>/<photo> holds probes that were spoilt by other means than spoil.py's.

The people and strangers are those of accuracy_neural.py, on whom no setting was chosen.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import spoil
from common import held_out, nearest_to, percent, print_table
from opencv_loop import SAME_PERSON, OpenCV

import mien
from mien._core.threads import Pool, ordered_map
from mien.models.files import in_use

CONDITIONS = (
    *("clean", "small", "dark", "moving", "masked", "sunglasses", "leaning", "rotated"),
    *("blurred", "noisy", "masked_with_sunglasses"),
)
FOLDER = Path(sys.argv[1]) if sys.argv[1:] else None

people, strangers = held_out(300)
enrolled = {name: photos[:3] for name, photos in people.items()}
probes = [photo for photos in people.values() for photo in photos[3:5]]
truth = np.array([photo.parent.name for photo in probes])
peers = Pool(lambda: OpenCV(*(model.fetch() for model in in_use())))
rng = np.random.default_rng(0)


def under(condition, paths):
    if condition == "clean":
        return [path.read_bytes() for path in paths]
    if FOLDER:
        return [(FOLDER / condition / path.parent.name / path.name).read_bytes() for path in paths]
    return [spoil.spoilt(path, getattr(spoil, condition), rng) for path in paths]


def decoded(photo):
    return cv2.imdecode(np.frombuffer(photo, np.uint8), cv2.IMREAD_COLOR)


def gallery_of(condition):
    gallery = mien.Gallery(method="neural")
    for name, photos in enrolled.items():
        gallery.enroll(name, under(condition, photos))
    return gallery


def mien_names(gallery, photos):
    names = []
    for photo, report in zip(photos, gallery.identify_all(photos), strict=True):
        face = nearest_to(len(decoded(photo)) / 2, report.faces)
        names.append(face.name if face and face.name else "")
    return np.array(names)


def peer_vectors(photos):
    def central(photo):
        with peers.borrowed() as peer:
            return peer.central_vector(decoded(photo))

    return np.array(list(ordered_map(central, photos)))


def peer_names(photos):
    scores = peer_vectors(photos) @ known.T
    return np.where(
        scores.max(axis=1) >= SAME_PERSON, np.repeat([*enrolled], 3)[scores.argmax(1)], ""
    )


def shares(names):
    return percent(names[: len(probes)] == truth), percent(names[len(probes) :] != "")


def row(condition):
    photos = under(condition, probes + strangers)
    ours = shares(mien_names(clean, photos))
    alike = shares(mien_names(gallery_of(condition), photos)) if condition != "clean" else ours
    theirs = ("", "") if FOLDER else shares(peer_names(photos))
    return condition.replace("_", " "), *ours, *alike, *theirs


clean = gallery_of("clean")
known = peer_vectors(under("clean", [photo for photos in enrolled.values() for photo in photos]))
print("Embedder:", in_use()[1].card.name)
pairs = [(f"{who}: named", "strangers") for who in ("mien", "Enrolled spoilt too", "OpenCV")]
conditions = [c for c in CONDITIONS if c == "clean" or not FOLDER or (FOLDER / c).is_dir()]
print_table(("Probes", *(title for pair in pairs for title in pair)), map(row, conditions))

"""Open-set naming of uncropped frontal photos with `classic`, beside OpenCV's Haar and LBPH.

No setting was chosen on Yale or on these MUCT people (every second one). MUCT has at most three
frontal photos of a person, so one light is enrolled, from cameras a, d and e, and the probes are
camera a under the other lights. Yale's photos are drawn at random, without its duplicates.
"Among LFW" galleries also hold 100 LFW people, so that the set's camera is the odd one.
"""

import functools
import shutil
import tempfile
from pathlib import Path

import cv2
import numpy as np
from common import percent, photos_by_person, print_table
from lbph_loop import largest_face
from PIL import Image

import mien

DRAWS = {1: 30, 5: 15}
DRAWS_AT_FULL_SIZE = 10

scratch = tempfile.TemporaryDirectory()
muct = dict(list(photos_by_person("muct/*/*[ade]-*.jpg").items())[1::2])
yale = {
    name: list({photo.read_bytes(): photo for photo in photos}.values())
    for name, photos in photos_by_person("yale/subject*", lambda path: path.stem).items()
}


def split_muct(photos, rng):
    """Photos to enrol, to probe with, and to probe with as a stranger."""
    light = rng.choice([photo.name[4] for photo in photos])
    frontal = [photo for photo in photos if photo.name[5] == "a"]
    enrolled = [photo for photo in photos if photo.name[4] == light]
    return enrolled, [photo for photo in frontal if photo not in enrolled], frontal


def split_yale(photos, rng):
    shuffled = list(rng.permutation(photos))
    return shuffled[:3], shuffled[3:], photos


def mien_answers(enrolled, probes, path=None):
    """The closest person to each probe, and the name given."""
    with mien.Gallery(path, method="classic") as gallery:
        for name, photos in enrolled.items():
            gallery.enroll(name, photos)
        for report in gallery.identify_all(probes):
            judged = [face for face in report.faces if face.candidates]
            face = max(judged, key=lambda face: face.score, default=None)
            yield (face.candidates[0].name, face.name) if face else (None, None)


@functools.cache
def lfw_gallery():
    others = [item for item in photos_by_person("lfw/*/*.jpg").items() if len(item[1]) >= 3]
    with mien.Gallery(path := Path(scratch.name, "lfw"), method="classic") as gallery:
        for name, photos in others[-100:]:
            gallery.enroll(name, photos[:3])
    return path


def among_lfw(enrolled, probes):
    return mien_answers(enrolled, probes, shutil.copy(lfw_gallery(), Path(scratch.name, "mixed")))


@functools.cache
def peer_crop(path):
    return largest_face(np.asarray(Image.open(path).convert("L")))


def peer_answers(enrolled, probes):
    known = [(n, p) for n, photos in enrolled.items() for p in photos if peer_crop(p) is not None]
    model = cv2.face.LBPHFaceRecognizer.create()
    model.train([peer_crop(photo) for _, photo in known], np.arange(len(known)))
    for probe in probes:
        crop = peer_crop(probe)
        name = None if crop is None else known[model.predict(crop)[0]][0]
        yield name, name


def row(title, people, split, size, label, answer_all):
    rng = np.random.default_rng(size)
    first, named, alarms = [], [], []
    for _ in range(DRAWS.get(size, DRAWS_AT_FULL_SIZE)):
        names = rng.permutation(list(people)).tolist()
        parts = {name: split(people[name], rng) for name in names}
        probes = [(name, photo) for name in names[:size] for photo in parts[name][1]]
        probes += [(None, photo) for name in names[size:] for photo in parts[name][2]]
        answers = answer_all(
            {name: parts[name][0] for name in names[:size]}, [p for _, p in probes]
        )
        for (truth, _), (closest, name) in zip(probes, answers, strict=True):
            if truth:
                first.append(closest == truth)
                named.append(name == truth)
            else:
                alarms.append(name is not None)
    return title, size, label, percent(first), percent(named), percent(alarms)


print_table(
    ("Set", "People", "Tool", "Ranked first", "Named rightly", "Strangers named"),
    (
        row(*data, size, *tool)
        for *data, most in (("MUCT", muct, split_muct, 18), ("Yale", yale, split_yale, 11))
        for size, *tool in (
            *((size, "mien", mien_answers) for size in (1, 5, most)),
            (most, "Haar + LBPH", peer_answers),
            *((size, "mien, among LFW", among_lfw) for size in (1, 5)),
        )
    ),
)

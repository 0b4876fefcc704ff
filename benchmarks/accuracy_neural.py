"""Open-set naming on LFW with `neural` on its defaults, beside OpenCV on the same weights.

Settings were chosen on the people with two or three photos and on every second person with one.
None of those is scored here; 17 of them only fill the gallery up to 300.
"""

import functools

import numpy as np
from common import central_vector, nearest_to, percent, photos_by_person, print_table
from opencv_loop import SAME_PERSON, OpenCV

import mien
from mien.models.files import in_use

CENTRE = (125, 125)  # The labelled person is the face nearest to it.
DRAWS = {1: 20, 30: 10, 300: 5}

people = photos_by_person("lfw/*/*.jpg")
scored = [name for name, photos in people.items() if len(photos) >= 4]
fillers = [name for name, photos in people.items() if len(photos) == 3]
strangers = [photos[0] for photos in people.values() if len(photos) == 1][1::2]
peer = OpenCV(*(model.fetch() for model in in_use()))
peer_vector = functools.cache(functools.partial(central_vector, peer))


def peer_names(enrolled, probes):
    names = [name for name, photos in enrolled.items() for _ in photos]
    known = np.array([peer_vector(photo) for photos in enrolled.values() for photo in photos])
    scores = np.array([peer_vector(probe) for probe in probes]) @ known.T
    return [names[row.argmax()] if row.max() >= SAME_PERSON else None for row in scores]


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


print("Embedder:", in_use()[1].card.name)
print_table(
    ("People", "Tool", "Named rightly", "Named wrongly", "Strangers named"),
    (
        row(size, draws, *tool)
        for size, draws in DRAWS.items()
        for tool in (("mien", mien_names), ("OpenCV", peer_names))
    ),
)

"""Naming LFW photos by the rule of examples/vector_database.py, beside a gallery.

NumPy's inner products stand in for the database; tests/test_embed.py runs the real one. The people
and strangers are those of accuracy_neural.py, on whom no setting was chosen. A photo in which no
face is found stays in the count.
"""

import runpy
from pathlib import Path

import numpy as np
from common import held_out, nearest_to, percent, print_table

import mien
from mien.models.files import in_use

CENTRE = 125  # LFW's photos are 250 pixels square, with their subject in the middle.
template = runpy.run_path(Path(__file__).parents[1] / "examples/vector_database.py")["template"]

people, strangers = held_out(300)
enrolled = {name: photos[:3] for name, photos in people.items()}
probes = [photo for photos in people.values() for photo in photos[3:5]]
truth = np.array([photo.parent.name for photo in probes])


def subjects(reports):
    return (nearest_to(CENTRE, report.faces) for report in reports)


def database_names(photos):
    rows = {name: row for name, own in enrolled.items() if (row := template(own)) is not None}
    names, known = list(rows), np.array(list(rows.values()))
    threshold = mien.threshold(people=len(rows))
    for face in subjects(mien.embed_all(photos)):
        scores = known @ face.embedding if face else np.zeros(1)
        yield names[scores.argmax()] if scores.max() >= threshold else ""


def gallery_names(photos):
    with mien.Gallery(method="neural") as gallery:
        for name, own in enrolled.items():
            gallery.enroll(name, own)
        for face in subjects(gallery.identify_all(photos)):
            yield face.name if face and face.name else ""


def row(title, naming):
    names = np.array(list(naming(probes + strangers)))
    return title, percent(names[: len(probes)] == truth), percent(names[len(probes) :] != "")


print("Embedder:", in_use()[1].card.name)
ways = {
    "`mien.embed` and `mien.threshold`, searched with NumPy": database_names,
    "`mien.Gallery`": gallery_names,
}
header = f"{len(enrolled)} people, 3 photos each", "Named rightly", "Strangers named"
print_table(header, (row(*way) for way in ways.items()))

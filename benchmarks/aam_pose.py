"""Recognition errors with one frontal photo enrolled and turned probes, by a recipe's [aam] table.

The model learns from every second MUCT person, from all cameras. The probes are the other MUCT
people from camera b, and the even-numbered people of Pointing'04 at a pan of 15 degrees.
"""

import tempfile
from pathlib import Path

import numpy as np
from common import DATA, print_table

from mien import aam
from mien._core.threads import ordered_map
from mien.evaluate import appearance
from mien.faces.main_face import main_face
from mien.media.photo import Photo
from mien.methods.registry import get_method

RECIPES = {
    "Gabor": 'describer = "classic"\n[[stage]]\nuse = "NearestNeighbour"',
    "Tan-Triggs": '[[stage]]\nuse = "TanTriggs"',
    "Eigenfaces": '[[stage]]\nuse = "Eigenfaces"',
}
TABLES = {
    "No model": None,
    "Aligned": "",
    "Frontal": 'view = "frontal"',
    "Shape-free": 'view = "shape-free"',
    "Shape-free, relit": 'view = "shape-free"\nrelight = true',
    "Poses": "poses = [-18, 18]",
}
GEOMETRY = 'describer = "geometry"\n[[stage]]\nuse = "NearestNeighbour"'


def pointing():
    """Two rounds: each series' frontal photo is enrolled, and both series are probes."""
    people = sorted(DATA.glob("pointing04/Person?[02468]"))
    fronts = [sorted(person.glob("*+0+0.jpg")) for person in people]
    probes = [(f, n) for n, person in enumerate(people) for f in person.glob("*+0[+-]15.jpg")]
    return list(zip(*fronts, strict=True)), probes


def muct(faces):
    """Two rounds: each person's first frontal photo is enrolled, then the second."""
    people = sorted({face.person for face in faces})
    frontal = [face for face in faces if face.angles == appearance.FRONTAL]
    fronts = [[face.photo for face in frontal if face.person == person][:2] for person in people]
    probes = [(f.photo, people.index(f.person)) for f in faces if f.angles == appearance.TURNED]
    return list(zip(*fronts, strict=True)), probes


def errors(method, galleries, probes, found):
    """A face that is missed, or whose fit fails, is an error."""

    def vector(file, enrolling=False):
        if (key := (file, type(method.detector))) not in found:
            found[key] = (photo := Photo(file)), main_face(method.faces(photo), photo.size, True)
        photo, face = found[key]
        return method.embedder.embed(photo, face, enrolling).embedding if face else None

    vectors, right = list(ordered_map(vector, [file for file, _ in probes])), 0
    seen = [n for n, probe in enumerate(vectors) if probe is not None]
    for gallery in galleries:
        known = list(ordered_map(lambda file: vector(file, True), gallery))
        people = np.flatnonzero([face is not None for face in known])
        fitted = method.matcher.fit(np.array([known[n] for n in people]), np.arange(len(people)))
        scores = method.matcher.scores(fitted, np.array([vectors[n] for n in seen]))
        right += (people[scores.argmax(axis=1)] == [probes[n][1] for n in seen]).sum()
    return len(galleries) * len(probes) - right


def rows(folder, sets):
    found = {}

    def cell(recipe, table):
        if recipe == GEOMETRY and (table is None or "shape-free" in table):
            return "-"
        extra = "" if table is None else f'\n[aam]\nmodel = "model.npz"\n{table}'
        (folder / "recipe.toml").write_text(recipe + extra)
        method = get_method(str(folder / "recipe.toml"))
        return " / ".join(str(errors(method, *faces, found)) for faces in sets)

    for name, recipe in (RECIPES | {"Geometry": GEOMETRY}).items():
        yield name, *(cell(recipe, table) for table in TABLES.values())


if __name__ == "__main__":
    training, others = appearance.halves(DATA / "muct")
    sets = pointing(), muct(others)
    trials = [len(galleries) * len(probes) for galleries, probes in sets]
    with tempfile.TemporaryDirectory() as scratch:
        aam.train(training).save(Path(scratch, "model.npz"))
        title = "Errors of {} on Pointing'04 / of {} on MUCT".format(*trials)
        print_table([title, *TABLES], rows(Path(scratch), sets))

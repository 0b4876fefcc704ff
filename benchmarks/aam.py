"""Appearance models: accuracy and speed beside menpofit, and real side light.

MENPOFIT_PYTHON names an interpreter that has these installed:
menpofit "numpy<2" "scipy<1.12" "opencv-python-headless<4.11" setuptools
"""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from common import DATA, MIEN, in_turns, print_table, timed

from mien import aam
from mien.aam.lights import still_eyes
from mien.aam.shapes import as_points
from mien.evaluate import appearance
from mien.media.photo import Photo
from mien.methods.registry import ready_method

INNER = slice(27, None)  # Yale B's crops cut off the jaw and the brows.
FIVE = [31, 36, 67, 48, 54]


def menpofit(training, testing, probes, folder):
    """Its points and times under its name, or nothing if it is not installed."""
    if not (python := os.environ.get("MENPOFIT_PYTHON")):
        print("MENPOFIT_PYTHON is not set, so menpofit is left out.")
        return {}
    job = {
        "training": [(str(face.photo), face.points.tolist()) for face in training],
        "probes": [(str(f.photo), p.eyes.tolist()) for f, p in zip(testing, probes, strict=True)],
    }
    (folder / "job").write_text(json.dumps(job))
    script = Path(__file__).with_name("aam_menpofit.py")
    subprocess.run([python, "-W", "ignore", script, folder / "job", folder / "out"], check=True)
    return {"menpofit, IGO": json.loads((folder / "out").read_text())}


def mean_error(probes, points):
    return (
        f"{np.mean(list(map(appearance.Probe.error, probes, np.array(points), strict=True))):.2f}%"
    )


def frontal_halves():
    return (appearance.seen_from(f, appearance.FRONTAL) for f in appearance.halves(DATA / "muct"))


def beside_menpofit(training, testing, folder):
    for file in [*(face.photo for face in training), *(DATA / "muct").glob("*.csv")]:
        (folder / file.name).symlink_to(file.resolve())
    seconds, memory, _ = timed(MIEN, "aam", "train", folder, "-o", folder / "model.npz")
    model, probes = aam.AAM.load(folder / "model.npz"), appearance.probes(testing)
    files = [str(face.photo) for face in testing]
    (batch,) = in_turns([MIEN, "aam", "fit", *files, "--model", folder / "model.npz"], runs=3)
    for probe in probes:
        probe.photo.scaled(1)
    began = time.perf_counter()
    points = [model.fit(probe.photo, probe.eyes).points for probe in probes]
    ours = {"points": points, "train": seconds, "fit": time.perf_counter() - began, "batch": batch}
    results = {f"mien (training took {memory:.0f} MB)": ours}

    results |= menpofit(training, testing, probes, folder)

    def row(name, result):
        error = mean_error(probes, result["points"])
        each = f"{1000 * result['fit'] / len(probes):.1f} ms"
        return name, error, f"{result['train']:.1f} s", each, f"{result['batch']:.2f} s"

    header = ["MUCT frontal", "Error", f"Train on {len(training)}", "A fit", f"{len(files)} photos"]
    print_table(header, [row(*item) for item in results.items()])
    print("\nOnly mien's last column includes starting, loading the model and detection.")
    return model


def apart(points, reference):
    return np.linalg.norm(points - reference, axis=1).mean()


def largest(method, photo):
    return max(method.faces(photo), key=lambda face: face.size, default=None)


def real_side_light(models):
    """Neither Yale set has landmarks, so each needs a stand-in for the truth."""
    still = []
    for front in sorted(DATA.glob("yaleb/*/*A+000E+00.*"))[-10:]:
        files = sorted(front.parent.iterdir())
        if (eyes := still_eyes(list(map(Photo, files)))) is not None:
            sides = list(map(Photo, filter(appearance.is_side_light, files)))
            still.append((Photo(front), sides, as_points(eyes)))
    cascade, yunet = (ready_method(name, embedding=False) for name in ("classic", "neural"))
    marked = {"tlight": [], "normal": []}
    for ending, faces in marked.items():
        for photo in map(Photo, sorted(DATA.glob(f"yale/*{ending}"))):
            if truth := largest(yunet, photo):
                start = largest(cascade, photo) or cascade.detector.whole(photo)
                faces.append((photo, start.steady_eyes, truth))

    def disagreement(model, photo, eyes, truth):
        return apart(model.fit(photo, eyes).points[FIVE], truth.points) / apart(
            *truth.eyes[:, None]
        )

    def row(name, model):
        drifts = []
        for front, sides, eyes in still:
            even, unit = model.fit(front, eyes).points[INNER], apart(eyes[:1], eyes[1:])
            drifts += [apart(model.fit(side, eyes).points[INNER], even) / unit for side in sides]
        errors = [[disagreement(model, *face) for face in faces] for faces in marked.values()]
        return name, *(f"{100 * np.mean(some):.2f}% of {len(some)}" for some in (drifts, *errors))

    header = ["Real side light", "Yale B: from the frontally lit fit", "Yale: from YuNet's points"]
    print_table([*header, "The same in even light"], (row(*item) for item in models.items()))


if __name__ == "__main__":
    training, testing = frontal_halves()
    with tempfile.TemporaryDirectory() as scratch:
        default = beside_menpofit(training, testing, Path(scratch))
    names = ("Plain grey", "Ratio image", "Histogram fitting", "Light model")
    models = {name: aam.train(training, appearance.VARIANTS[name]) for name in names}
    real = aam.train(training, lights=DATA / "yaleb")  # From the first ten people.
    real_side_light(models | {"Default": default, "Default, real lights": real})

"""Every variant of the appearance model, on MUCT people that it was not trained on."""

import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mien._core.linalg import Array, spread_out
from mien._core.threads import ordered_map
from mien.aam import AAM, Marked, Settings, read_marked, train
from mien.aam.landmarks import opened
from mien.aam.lights import MOST_PEOPLE, lamp, photographed, shaded, shadings_of
from mien.aam.mesh import Frame
from mien.aam.shapes import as_complex, as_points
from mien.detect.cascade import Cascade
from mien.errors import DataError
from mien.evaluate.tables import Table
from mien.faces.main_face import main_face
from mien.media.photo import Photo

FRONTAL, TURNED = (0, 0), (20, 0)
_PUPILS = [31, 36]
SAME_PERSON = {"429": "088"}
_MOST_PHOTOS = 100
_LIT_PEOPLE = 4
_OUTLINES = (range(15), range(48, 60), (*range(15, 21), 15), (*range(21, 27), 21), range(37, 46))

VARIANTS = {
    "Plain grey": Settings("grey", "none", "regression", False),
    "Inverse compositional": Settings("grey", "none", "compositional", False),
    "RGB": Settings("rgb", "none", "regression", False),
    "Hill": Settings("hill", "none", "regression", False),
    "Hue, hill, grey": Settings("hhg", "none", "regression", False),
    "Ratio image": Settings("grey", "ratio", "regression", False),
    "Histogram fitting": Settings("grey", "histogram", "regression", False),
    "Light model": Settings("grey", "model", "regression", False),
    "Components": Settings("grey", "none", "regression", True),
    "Orientations": Settings("orientations", "none", "regression", False),
    "Cascade": Settings("grey", "none", "cascade", False),
    "Default without light model": Settings(light="none"),
    "Default without components": Settings(components=False),
}


@dataclass(frozen=True, eq=False)
class Probe:
    """A test photo with its marked points, and the eyes from which a fit starts."""

    photo: Photo
    points: Array
    eyes: Array
    """Where the fit starts."""
    detected: bool

    def error(self, points: Array) -> float:
        """The mean distance to the visible marked points, in % of the pupil distance."""
        return self._share(np.nanmean(np.abs(as_complex(points - self.points))))

    def curve_error(self, points: Array) -> float:
        """The same to the marked outlines, for the jaw, lips, brows and nose."""
        marked, fitted, distances = as_complex(self.points), as_complex(points), []
        for outline in map(list, _OUTLINES):
            starts, steps = marked[outline[:-1]], np.diff(marked[outline])
            offsets = fitted[outline, None] - starts
            along = ((offsets * steps.conj()).real / (np.abs(steps) ** 2 + 1e-9)).clip(0, 1)
            distances += list(np.abs(offsets - along * steps).min(axis=1))
        return self._share(np.mean(distances))

    def _share(self, pixels: np.floating) -> float:
        return float(100 * pixels / np.linalg.norm(np.diff(self.points[_PUPILS], axis=0)))


def halves(folder: Path) -> tuple[list[Marked], list[Marked]]:
    """The photos of every second person, and those of the others."""
    marked = [face for face in read_marked(folder) if face.person]
    people = sorted({face.person for face in marked})
    if len(people) < 4:
        raise DataError(f"{folder} needs MUCT's photos of four or more people, by their own names.")
    first = set(people[::2])
    trained = {SAME_PERSON.get(person, person) for person in first}
    return (
        [face for face in marked if face.person in first],
        [face for face in marked if SAME_PERSON.get(face.person, face.person) not in trained],
    )


def seen_from(faces: Sequence[Marked], angles: tuple[int, int]) -> list[Marked]:
    """Up to 100 evenly spaced photos from the camera at this (yaw, pitch)."""
    chosen = [face for face in faces if face.angles == angles]
    return [chosen[number] for number in spread_out(len(chosen), _MOST_PHOTOS)]


def probes(faces: Sequence[Marked]) -> list[Probe]:
    """Make a probe of each marked photo, with the eyes that the cascade detects.

    A face that the detector misses stays in, and starts as if the photo were cropped to it.
    """
    cascade = Cascade()

    def probe(face: Marked) -> Probe:
        photo = opened(face.photo)
        found = main_face(cascade.detect(photo), photo.size, centred=True)
        return Probe(photo, face.points, (found or cascade.whole(photo)).steady_eyes, bool(found))

    return list(ordered_map(probe, faces))


def side_lit(even: Sequence[Probe], model: AAM, yale_b: Path | None) -> list[Probe]:
    """Relight probes from the side. One that the detector then misses starts as in even light."""
    frame, cascade = model.appearance.frame, Cascade()
    lights = _side_lights(yale_b, frame) if yale_b else []
    lights = lights or [lamp(frame, azimuth, 0, 0.05) for azimuth in (-85, -70, 70, 85)]

    def relit(number: int) -> Probe:
        probe, random = even[number], np.random.default_rng(number)
        shading = lights[random.integers(len(lights))]
        light = shaded(probe.photo.scaled(1), as_complex(probe.points), frame, shading)
        photo, centre = Photo(photographed(light, random)), probe.points.mean(axis=0)
        near = [f for f in cascade.detect(photo) if np.hypot(*(f.centre - centre)) < f.size / 3]
        return Probe(photo, probe.points, near[0].steady_eyes if near else probe.eyes, bool(near))

    return list(ordered_map(relit, range(len(even))))


def is_side_light(file: Path) -> bool:
    """Whether a Yale B photo is lit from 60 to 95 degrees to one side, at about eye height."""
    angles = re.search(r"A[+-](\d+)E[+-](\d+)", file.name)
    return bool(angles and 60 <= int(angles[1]) <= 95 and int(angles[2]) <= 20)


def _side_lights(yale_b: Path, frame: Frame) -> list[Array]:
    lights: list[Array] = []
    for front in sorted(yale_b.glob("*/*A+000E+00.*"))[-_LIT_PEOPLE:]:
        files = [front, *filter(is_side_light, sorted(front.parent.iterdir()))]
        shadings = shadings_of([opened(file) for file in [front] * len(files) + files], frame)
        lights += [shading - shadings[0] for shading in shadings[len(files) + 1 :]]
    return lights


def variants(muct: Path, yale_b: Path | None) -> Iterator[Table]:
    """Train each variant on half of MUCT's people, and tabulate its errors on the others."""
    training, others = halves(muct)
    training = seen_from(training, FRONTAL)
    default = train(training)
    even, turned = (probes(seen_from(others, angles)) for angles in (FRONTAL, TURNED))
    sets = {"Frontal": even, "Side light": side_lit(even, default, yale_b), "Turned": turned}

    rows = [["Variant", *sets, "To curve", "Failed", "ms a fit"]]
    starts = [[_start(default, probe) for probe in faces] for faces in sets.values()]
    rows.append(["Start, with no search", *_errors(list(sets.values()), starts), "-", "-"])
    for name, model in _models(training, default, yale_b):
        began = time.perf_counter()
        fits = [[model.fit(probe.photo, probe.eyes) for probe in faces] for faces in sets.values()]
        each = 1000 * (time.perf_counter() - began) / sum(map(len, fits))
        errors = _errors(list(sets.values()), [[fit.points for fit in some] for some in fits])
        failed = sum(not fit.converged for some in fits for fit in some)
        rows.append([name, *errors, str(failed), f"{each:.1f}"])

    counts = ", ".join(
        f"{name.lower()} {len(faces)} ({sum(not probe.detected for probe in faces)})"
        for name, faces in sets.items()
    )
    notes = (
        "All are reconstructions, and the published tables are lost. Each row up to Cascade "
        "changes one thing in the plain grey model, which has the regression update.",
        f"Trained on {len(training)} frontal photos of other people. Photos, and in brackets those "
        f"that the detector missed: {counts}. Failed fits stay in the means.",
        f"The side lights are {'those of Yale B' if yale_b else 'synthetic'}, laid on the frontal "
        "photos. The light model learns from synthetic lamps; real lights are those of other "
        "people of Yale B.",
    )
    yield Table("Appearance models: mean point error on MUCT, % of pupil distance", rows, notes)


def _models(training: list[Marked], default: AAM, yale_b: Path | None) -> Iterator[tuple[str, AAM]]:
    for name, settings in VARIANTS.items():
        yield name, train(training, settings)
    yield "Default", default
    if yale_b and len(list(yale_b.glob("*/"))) >= MOST_PEOPLE + _LIT_PEOPLE:
        yield "Light model, real lights", train(training, VARIANTS["Light model"], lights=yale_b)
        yield "Default, real lights", train(training, lights=yale_b)


def _start(model: AAM, probe: Probe) -> Array:
    left, right = as_complex(probe.eyes)
    return as_points((right - left) * model.mean + (left + right) / 2)


def _errors(sets: list[list[Probe]], points: list[list[Array]]) -> list[str]:
    """The mean error on each set, then the error to the curves on the first."""
    errors = [list(map(Probe.error, *pair, strict=True)) for pair in zip(sets, points, strict=True)]
    errors.append(list(map(Probe.curve_error, sets[0], points[0], strict=True)))
    return [f"{np.mean(some):.2f}" if some else "-" for some in errors]

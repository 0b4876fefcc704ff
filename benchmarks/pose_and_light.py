"""The methods that need no download, on turned heads and under hard light, at their defaults.

Usage: python pose_and_light.py [METHOD...]

MUCT: 40 people are enrolled from one light's cameras a, d and e, and the others are probed.
Yale B, cropped: half of the people are enrolled from subset 1, and subsets 4 and 5 are probed.
Everyone else plays a stranger. Settings were chosen on every second person of each set, so each
figure is also given for the other people alone.
"""

import math
import re
import sys

import numpy as np
from common import percent, photos_by_person, print_table

import mien

DRAWS = 3
muct, yale = photos_by_person("muct/*/*.jpg"), photos_by_person("yaleb/*/*E*.png")
untuned = {*list(muct)[1::2], *list(yale)[1::2]}
del muct["429"]  # The same person as 088.


def light_angle(photo):
    azimuth, elevation = (math.radians(int(n)) for n in re.findall(r"[+-]\d+", photo.stem))
    return math.degrees(math.acos(math.cos(azimuth) * math.cos(elevation)))


def muct_split(photos):
    """The photos to enrol, and the probes with their condition."""
    first = min(photo.name[4] for photo in photos)
    enrolled = [photo for photo in photos if photo.name[4] == first and photo.name[5] in "ade"]
    probes = [photo for photo in photos if photo.name[4] != first and photo.name[5] in "abc"]
    return enrolled, {photo: f"MUCT, camera {photo.name[5]}" for photo in probes}


def yale_split(photos):
    hard = [photo for photo in photos if light_angle(photo) > 52]
    return [photo for photo in photos if light_angle(photo) < 12.5], dict.fromkeys(hard, "Yale B")


def outcomes(method, people, split, size, cropped):
    """The condition, the person, whether they are enrolled, the closest person and the name."""
    parts = {name: split(photos) for name, photos in people.items()}
    probes = [(name, *probe) for name, (_, own) in parts.items() for probe in own.items()]
    for seed in range(1 if cropped else DRAWS):
        known = np.random.default_rng(seed).permutation(list(people))[:size].tolist()
        with mien.Gallery(method=method) as gallery:
            for name in known:
                gallery.enroll(name, parts[name][0], cropped=cropped)
            reports = gallery.identify_all([photo for _, photo, _ in probes], cropped=cropped)
            for (name, _, condition), report in zip(probes, reports, strict=True):
                judged = [face for face in report.faces if face.candidates]
                face = max(judged, key=lambda face: face.score, default=None)
                answers = (face.candidates[0].name, face.name) if face else (None, None)
                yield condition, name, name in known, *answers


def figures(trials):
    known = [(name, first, named) for _, name, enrolled, first, named in trials if enrolled]
    return (
        percent([name == first for name, first, _ in known]),
        percent([name == named for name, _, named in known]),
        percent([named is not None for _, _, enrolled, _, named in trials if not enrolled]),
    )


def rows():
    for method in sys.argv[1:] or ("classic", "robust"):
        trials = [
            *outcomes(method, muct, muct_split, 40, cropped=False),
            *outcomes(method, yale, yale_split, len(yale) // 2, cropped=True),
        ]
        for condition in sorted({trial[0] for trial in trials}):
            own = [trial for trial in trials if trial[0] == condition]
            others = [trial for trial in own if trial[1] in untuned]
            yield f"`{method}`", condition, *figures(own), *figures(others)[1:]


shares = "Named rightly", "Strangers named"
print_table(
    ("Method", "Probes", "Ranked first", *shares, *(f"{s}, untuned" for s in shares)), rows()
)

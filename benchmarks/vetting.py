"""What enrolling refuses: right LFW photos, and photos that were put in the wrong person's folder.

LFW's few wrong labels count as right here.
"""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from common import DATA, held_out, percent, print_table

import mien


def is_refused(outcome):
    return outcome.status == "skipped" and "--force" in outcome.reason


with mien.Gallery(method="neural") as gallery:
    right = gallery.enroll_folder(DATA / "lfw")
    findings = Counter(finding.kind for finding in gallery.check())

people, strangers = held_out(100)
intruders = dict(zip(people, np.random.default_rng(0).permutation(strangers), strict=False))
with tempfile.TemporaryDirectory() as folder, mien.Gallery(method="neural") as gallery:
    for name, photos in people.items():
        Path(folder, name).mkdir()
        for photo in (*photos[:3], intruders[name]):
            Path(folder, name, photo.name).symlink_to(photo)
    mixed = gallery.enroll_folder(folder)

wrong = [outcome for outcome in mixed if not Path(outcome.file).name.startswith(outcome.name)]
print_table(
    (
        "Right photos refused",
        "Strangers refused, each among three right photos",
        "Findings of `people check` afterwards",
    ),
    [
        (
            percent([*map(is_refused, right)]),
            percent([outcome.status == "skipped" for outcome in wrong]),
            f"{findings['misfiled']} misfiled, {findings['duplicate']} duplicate",
        )
    ],
)

"""What the benchmarks share. MIEN_DATA names the folder of research sets."""

import logging
import os
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

DATA = Path(os.environ.get("MIEN_DATA", Path(__file__).parents[2] / "shared" / "data"))

# Photos that are skipped show in the figures; a line for each would bury them.
logging.getLogger("mien").setLevel(logging.ERROR)


def photos_by_person(pattern, person_of=lambda path: path.parent.name):
    people = defaultdict(list)
    for path in sorted(DATA.glob(pattern)):
        people[person_of(path)].append(path)
    if not people:
        raise SystemExit(f"Nothing matches {DATA / pattern}. Set MIEN_DATA.")
    return dict(people)


def nearest_to(point, faces):
    def distance(face):
        return np.hypot(*(np.reshape(face.box, (2, 2)).mean(axis=0) - point))

    return min(faces, key=distance, default=None)


def percent(outcomes):
    return f"{100 * np.mean(outcomes):.2f}% of {len(outcomes)}"


def print_table(header, rows):
    """Markdown, printed as the rows arrive."""
    print("\n|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)


def central_vector(peer, path):
    """OpenCV's vector of the face nearest the centre, which is the one that LFW labels."""
    bgr = cv2.imread(str(path))
    faces, centre = peer.detect(bgr), np.divide(bgr.shape[1::-1], 2)
    if not len(faces):
        return np.zeros(128)
    return peer.embed(bgr, min(faces, key=lambda f: np.hypot(*(f[:2] + f[2:4] / 2 - centre))))

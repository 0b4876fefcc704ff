"""What the benchmarks share. MIEN_DATA names the folder of research sets."""

import logging
import os
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

DATA = Path(os.environ.get("MIEN_DATA", Path(__file__).parents[2] / "shared" / "data"))
MIEN = Path(sys.executable).with_name("mien")
# An interpreter with: dlib-bin "setuptools<81" numpy pillow click face_recognition_models,
# and then face_recognition with --no-deps. Without it, that peer is left out.
FACE_RECOGNITION = os.environ.get("FACE_RECOGNITION_PYTHON")
# Started from a small process, because a child's peak memory begins at its parent's.
STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:])
seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
print(seconds, usage.ru_maxrss // 1024, file=sys.stderr)
sys.exit(status)
"""

# Photos that are skipped show in the figures; a line for each would bury them.
logging.getLogger("mien").setLevel(logging.ERROR)


class Run(NamedTuple):
    seconds: float
    megabytes: int
    output: str


def timed(*command, **options):
    """A whole process. It may skip some photos, as `enroll` does, but not fail outright."""
    command = [sys.executable, "-S", "-c", STOPWATCH, *map(str, command)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    *notices, figures = done.stderr.splitlines()
    if done.returncode > 1 or any(line.startswith(("Error:", "Traceback")) for line in notices):
        raise SystemExit(f"{command[4:8]} failed: {notices}")
    seconds, megabytes = figures.split()
    return Run(float(seconds), int(megabytes), done.stdout)


def in_turns(*commands, runs=5):
    """Median times, after a run that warms the caches."""
    rounds = [[timed(*command).seconds for command in commands] for _ in range(runs + 1)][1:]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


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

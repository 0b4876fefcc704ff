"""What the benchmarks share. MIEN_DATA names the folder of research sets."""

import compileall
import logging
import os
import statistics
import subprocess
import sys
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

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

# As pip does for the peers. A checkout may otherwise be compiled anew by each timed process.
if package := find_spec("mien"):
    compileall.compile_dir(Path(package.origin).parent, quiet=2)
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


def in_turns(*commands, runs=3):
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


def tuning_people():
    """The LFW people on whom settings are chosen: those with two or three photos, and half of those
    with one."""
    people = photos_by_person("lfw/*/*.jpg")
    singles = [name for name, photos in people.items() if len(photos) == 1]
    chosen = {name for name, photos in people.items() if len(photos) in (2, 3)} | {*singles[::2]}
    return {name: photos for name, photos in people.items() if name in chosen}


def held_out(count):
    """The other LFW people, filled up to `count` with some who leave no probe; and strangers."""
    people, tuning = photos_by_person("lfw/*/*.jpg"), tuning_people()
    rest = {name: photos for name, photos in people.items() if name not in tuning}
    scored = [(name, photos) for name, photos in rest.items() if len(photos) > 1]
    fillers = [(name, photos) for name, photos in tuning.items() if len(photos) == 3]
    strangers = [photos[0] for photos in rest.values() if len(photos) == 1]
    return dict([*scored, *fillers][:count]), strangers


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

"""Grouping: its accuracy on LFW, how it scales, and a rescan beside the first scan."""

import resource
import tempfile
import time

import numpy as np
from common import DATA, MIEN, in_turns, nearest_to, photos_by_person, print_table, timed

import mien
from mien._core.linalg import unit
from mien.archive import Archive
from mien.archive.linkage import agglomerate


def pairwise(groups, people):
    """Precision and recall over all pairs of faces."""

    def pairs(*labels):
        counts = np.unique(labels, axis=1, return_counts=True)[1]
        return (counts * (counts - 1)).sum()

    right = pairs(groups, people)
    return f"{right / pairs(groups):.2%}", f"{right / pairs(people):.2%}"


def accuracy(seed):
    """The threshold was chosen on other people: those with 2, 3 or over 10 photos, and the other
    half of those with one. Every face is grouped; the labelled one of each photo is scored."""
    rng, people = np.random.default_rng(seed), list(photos_by_person("lfw/*/*.jpg").values())
    several = [photos for photos in people if 4 <= len(photos) <= 10]
    single = [photos for photos in people if len(photos) == 1][1::2]
    chosen = [several[i] for i in rng.permutation(len(several))[:200]]
    chosen += [single[i] for i in rng.permutation(len(single))[:500]]
    with mien.Gallery(method="neural") as gallery:
        reports = Archive(gallery).scan([photo for photos in chosen for photo in photos])
    faces = [nearest_to((125, 125), report.faces) for report in reports]
    groups = [(face and face.group) or -place for place, face in enumerate(faces)]
    return seed, len(faces), *pairwise(groups, np.repeat(range(700), list(map(len, chosen))))


def scaling(count):
    """Random people with five faces on average, as alike as MobileFaceNet's (cosine 0.69)."""
    rng = np.random.default_rng(0)
    people = rng.integers(0, count // 5, count)
    vectors = unit(rng.standard_normal((count // 5, 128), np.float32))[people]
    vectors = unit(vectors + 0.06 * rng.standard_normal((count, 128), np.float32))
    start = time.perf_counter()
    groups = agglomerate(vectors, np.ones(count, int), np.zeros(count, bool), np.full(count, 0.5))
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return count, f"{seconds:.2f} s", f"{peak} MB", *pairwise(groups, people)


def rescan(folder):
    with tempfile.TemporaryDirectory() as scratch:
        command = MIEN, "group", DATA / folder, "-g", f"{scratch}/g"
        first, (again,) = timed(*command).seconds, in_turns(command, runs=3)
    return folder, f"{first:.2f} s", f"{again:.2f} s", f"{first / again:.0f}x"


print_table(
    ("Vectors", "Time", "Peak memory", "Precision", "Recall"), map(scaling, (20_000, 200_000))
)
print_table(("Draw", "Photos", "Precision", "Recall"), map(accuracy, range(3)))
print_table(("Whole process", "First scan", "Rescan", "Speed"), map(rescan, ("lfw", "muct")))

"""Whole-process time and memory of `mien identify`, in turns with a plain OpenCV loop."""

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import DATA, photos_by_person, print_table
from PIL import Image

import mien
from mien.models.files import in_use

RUNS = 5
MIEN = Path(sys.executable).with_name("mien")
LOOP = [sys.executable, Path(__file__).with_name("opencv_loop.py"), *(m.fetch() for m in in_use())]
# Started from a small process, because a child's peak memory begins at its parent's.
PEAK = (
    "import resource, subprocess, sys\n"
    "subprocess.run(sys.argv[1:], capture_output=True, check=True)\n"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)"
)


def seconds(command):
    start = time.perf_counter()
    subprocess.run(command, capture_output=True, check=True)
    return time.perf_counter() - start


def in_turns(*commands):
    """Median times, after a run that warms the caches."""
    runs = [[seconds(command) for command in commands] for _ in range(RUNS + 1)][1:]
    return [statistics.median(times) for times in zip(*runs, strict=True)]


def photos(pattern, count):
    return list(itertools.islice(itertools.cycle(sorted(DATA.glob(pattern))), count))


def saved_again(paths, size, folder):
    """Copies at a camera's quality and with its grain, which make decoding much slower."""
    grain = np.random.default_rng(0).normal(0, 3, (size[1], size[0], 3)).astype(np.float32)
    copies = {path: folder / f"{size[0]}-{path.name}" for path in paths}
    for path, copy in copies.items():
        pixels = (np.asarray(Image.open(path).resize(size)) + grain).clip(0, 255)
        Image.fromarray(pixels.astype(np.uint8)).save(copy, quality=92)
    return [copies[path] for path in paths]


def main(folder):
    known = folder / "known.npy"
    enrolled = dict(list(photos_by_person("muct/*/*a-*.jpg").items())[:20])
    for method in ("neural", "classic"):
        with mien.Gallery(folder / method, method=method) as gallery:
            for name, paths in enrolled.items():
                gallery.enroll(name, paths)
    np.save(known, np.eye(60, 128, dtype=np.float32))

    def identify(paths, method="neural"):
        return [MIEN, "identify", "-g", folder / method, "--json", *paths]

    def row(title, paths):
        ours, theirs = in_turns(identify(paths), [*LOOP, known, *paths])
        return title, len(paths), f"{ours:.2f} s", f"{theirs:.2f} s", f"{theirs / ours:.2f}x"

    sets = {
        "MUCT, 0.3 MP": photos("muct/*/*.jpg", 450),
        "IMM, 0.5 MP": saved_again(photos("imm_frontal/*.jpg", 450), (800, 600), folder),
        "IMM, enlarged to 12 MP": saved_again(
            photos("imm_frontal/*.jpg", 10), (4000, 3000), folder
        ),
        "WIDER crowds, 0.2 MP": photos("wider_val/images/*.jpg", 200),
        "One photo": photos("muct/*/*.jpg", 1),
    }
    print("Embedder:", in_use()[1].card.name, "| cores:", os.cpu_count())
    print_table(
        ("Photos", "Count", "mien", "OpenCV loop", "Speed"), (row(*entry) for entry in sets.items())
    )
    frontal = sets["MUCT, 0.3 MP"][:100]
    lbph = [sys.executable, Path(__file__).with_name("lbph_loop.py"), *frontal]
    others = {
        "`mien --help`": [MIEN, "--help"],
        "`classic`, 100 MUCT photos": identify(frontal, "classic"),
        "OpenCV's Haar and LBPH, the same photos": lbph,
    }
    times = (f"{time:.2f} s" for time in in_turns(*others.values()))
    print_table(("Command", "Time"), zip(others, times, strict=True))

    def peak(count):
        command = [sys.executable, "-c", PEAK, *identify(photos("muct/*/*.jpg", count))]
        return count, f"{int(subprocess.check_output(command))} MB"

    print_table(("Photos", "Peak memory"), map(peak, (400, 4000)))


with tempfile.TemporaryDirectory() as name:
    main(Path(name))

"""Every method through the Python API, with 30 and with 300 LFW people of three photos each.

The photos come cropped, since the classical methods all share one detector.
Usage: python catalogue.py [METHOD...]
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from common import photos_by_person, print_table
from PIL import Image

import mien

SIZES, PROBES, FACE = (30, 300), 100, (70, 60, 180, 198)


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def measured(method, people, probes):
    with mien.Gallery(method=method) as gallery:
        gallery.ready_method()
        enrol = seconds(lambda: gallery.enroll_folder(people, cropped=True))
        one_more = seconds(lambda: gallery.enroll("New", probes[:3], cropped=True))
        identify = seconds(lambda: list(gallery.identify_all(probes, cropped=True)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return f"{enrol:.1f}", f"{one_more:.2f}", f"{1000 * identify / len(probes):.1f}", str(peak)


def cropped(photos, folder):
    paths = [folder / photo.parent.name / photo.name for photo in photos]
    for photo, path in zip(photos, paths, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.open(photo).crop(FACE).save(path, quality=95)
    return paths


def rows(methods, folder):
    people = list(photos_by_person("lfw/*/*.jpg").values())
    threes = [photo for photos in people if len(photos) >= 3 for photo in photos[:3]]
    probes = cropped([photos[0] for photos in people if len(photos) == 1][:PROBES], folder / "new")
    for size in SIZES:
        cropped(threes[: 3 * size], folder / str(size))
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        for method in methods:
            runs = [fresh.submit(measured, method, folder / str(size), probes) for size in SIZES]
            yield f"`{method}`", *map(" / ".join, zip(*(run.result() for run in runs), strict=True))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        header = "30 / 300 people", "Enrol, s", "One more, s", "Identify, ms a photo", "Peak MB"
        print_table(header, rows(sys.argv[1:] or mien.methods(), Path(temporary)))

"""Search in a stored gallery of 100,000 faces, beside the bare matrix product."""

import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
from common import print_table

from mien._core.linalg import unit
from mien.detect.detection import Detection
from mien.faces.analysis import AnalysedFace
from mien.faces.crops import Crop
from mien.gallery.index import Index
from mien.gallery.learning import refit
from mien.gallery.storage.store import Store
from mien.methods import Embedded
from mien.methods.contracts import location
from mien.methods.registry import get_method

FACES = 100_000
SPOT = Detection(np.zeros(4), np.zeros((2, 2)), 1)
PLACE = location(SPOT, (1, 1))
rng = np.random.default_rng(0)
vectors = unit(rng.standard_normal((FACES, 128), np.float32))
method = get_method("neural")


def milliseconds(work):
    return 1000 * np.median(timeit.repeat(work, number=1, repeat=41))


def rows(folder):
    for people in (FACES, FACES // 5):
        store = Store(folder / str(people), create=True)
        with store.transaction(writing=True):
            for number, vector in enumerate(vectors):
                face = AnalysedFace(
                    SPOT, PLACE, 1, 1, None, Embedded(vector, None), Crop(b"", None)
                )
                stored = store.faces.add(store.media.add(number.to_bytes(32)), face)
                store.faces.set_person(stored, store.people.add(f"person {number % people}"))
            refit(store, method.matcher)
        start = time.perf_counter()
        index = Index.read(store, method)
        opening = f"{time.perf_counter() - start:.2f} s"
        store.close()
        for count in (1, 32):
            yield people, opening, count, *compare(index, vectors[:count].copy())


def compare(index, probes):
    ours, bare = (
        milliseconds(lambda: index.search(probes)),
        milliseconds(lambda: probes @ vectors.T),
    )
    return f"{ours:.2f} ms", f"{bare:.2f} ms", f"{ours / bare:.2f}x"


with tempfile.TemporaryDirectory() as name:
    header = ("People", "Loading", "Probes", "Search", "Bare product", "Time over bare")
    print_table(header, rows(Path(name)))

"""Time and peak memory of fitting the subspace estimators, beside scikit-learn and cv2.face.

Every peer is asked for as many components as mien keeps. cv2.face's `train` also projects the
training images, so it does the work of `fit_transform`. scikit-learn has no Fisherfaces, so its
LDA runs both alone and after PCA. Contenders take turns, and each one's median counts.
All work in float64, but for one row that lets scikit-learn drop to float32, which mien never does.
"""

import multiprocessing
import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor

import cv2
import numpy as np
from common import photos_by_person, print_table
from PIL import Image
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

from mien import subspace
from mien.errors import UsageError

RUNS = 9


def faces(pattern, most=None):
    people = [photos[:most] for photos in photos_by_person(pattern).values()]
    images = [np.asarray(Image.open(photo).convert("L")) for photos in people for photo in photos]
    return np.stack(images), np.repeat(np.arange(len(people)), [len(photos) for photos in people])


def yale_b():
    images, labels = faces("yaleb/*/*")
    return images / 255, labels


def random_rows(width):
    return np.random.default_rng(0).random((20_000, width)), np.arange(20_000) % 200


def compare(contenders):
    """The first contender is mien."""
    taken = {name: [] for name in contenders}
    for _ in range(RUNS):
        for name, fit in contenders.items():
            time.sleep(0.3)  # The last library's threads spin for a while, and would slow the next.
            start = time.perf_counter()
            fit()
            taken[name].append(time.perf_counter() - start)
    medians = {name: statistics.median(seconds) for name, seconds in taken.items()}
    ours = next(iter(medians.values()))
    return [(name, f"{1000 * s:.0f}", f"{s / ours:.1f}x") for name, s in medians.items()]


def speed():
    images, labels = faces("orl/s*/*", 7)
    rows, listed = images.reshape(len(images), -1) / 255, list(images)
    single = rows.astype(np.float32)
    count = len(subspace.Eigenfaces().fit(rows).components_)
    kept = len(rows) - len(set(labels))

    def run(estimator):
        return lambda: estimator.fit_transform(rows, labels)

    def train(recogniser):
        return lambda: recogniser.train(listed, labels.astype(np.int32))

    eigenfaces = {
        "`Eigenfaces()`": run(subspace.Eigenfaces()),
        "scikit-learn `PCA(0.9)`, exact": run(PCA(0.9)),
        f"scikit-learn `PCA({count})`, randomised": run(PCA(count, random_state=0)),
        "The same on float32": lambda: PCA(count, random_state=0).fit_transform(single),
        "cv2.face eigenfaces": train(cv2.face.EigenFaceRecognizer_create(count)),
    }
    fisherfaces = {
        "`Fisherfaces()`": run(subspace.Fisherfaces()),
        "scikit-learn LDA": run(LinearDiscriminantAnalysis()),
        "scikit-learn PCA, LDA": run(make_pipeline(PCA(kept), LinearDiscriminantAnalysis())),
        "cv2.face Fisherfaces": train(cv2.face.FisherFaceRecognizer_create()),
    }
    for contenders in (eigenfaces, fisherfaces):
        print_table((f"{len(rows)} ORL images", "ms", "Against mien"), compare(contenders))


def fit_alone(name, load, *arguments):
    samples, labels = load(*arguments)
    start, outcome = time.perf_counter(), ""
    try:
        getattr(subspace, name)().fit_transform(samples, labels)
    except UsageError:
        outcome = ", refused"
    seconds = f"{time.perf_counter() - start:.1f}{outcome}"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return f"`{name}`", f"{len(samples):,} x {samples[0].size:,}", seconds, peak


def memory():
    """Each fit has a process of its own. Its peak includes the libraries and the float64 input."""
    jobs = [(name, yale_b) for name in ("Eigenfaces", "Fisherfaces", "KernelNullSpaceLDA")]
    jobs += [("Eigenfaces", random_rows, 1024), ("Fisherfaces", random_rows, 1024)]
    jobs += [("Fisherfaces", random_rows, 4096), ("KernelEigenfaces", random_rows, 1024)]
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        results = (pool.submit(fit_alone, *job).result() for job in jobs)
        print_table(("Estimator", "Yale B, or random rows", "Seconds", "Peak MB"), results)


if __name__ == "__main__":
    memory()  # First, because a child's peak memory begins at its parent's.
    speed()

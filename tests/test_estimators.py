"""The same exam for every estimator."""

import io
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import estimator_checks_generator

from mien import classify, features, light, subspace
from mien._core.estimator import MOST_KERNEL_SAMPLES
from mien.errors import UsageError
from mien.estimator import restore, state

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "ignore::mien.subspace.EmptyNullSpaceWarning"
)

SHAPE = (16, 12)
ESTIMATORS = [
    subspace.Eigenfaces(),
    subspace.KernelEigenfaces(),
    subspace.KernelEigenfaces(kernel="polynomial"),
    subspace.Fisherfaces(),
    subspace.Fisherfaces(vectors="OD"),
    subspace.CDIFisherfaces(),
    subspace.CDIFisherfaces(vectors="OD"),
    subspace.DirectLDA(),
    subspace.NullSpaceLDA(),
    subspace.KernelNullSpaceLDA(),
    subspace.NNDA(),
    subspace.PCA2D(),
    subspace.MaxMargin2D(),
    subspace.ModularEigenfaces(),
    features.WaveletBand(),
    features.DCTBlock(),
    features.Gabor(),
    features.LogGabor(),
    subspace.RegionalLDA(),
    subspace.FaceSpace(),
    features.LBPHistograms(),
    light.BlockEqualisation(),
    light.XieLam(),
    light.RatioImage(),
    light.HistogramFitting(),
    light.TanTriggs(),
    light.Gradientfaces(),
    light.Gradientfaces(output="vector"),
    light.WeberFace(),
    classify.NearestNeighbour(),
    classify.NearestNeighbour("cosine"),
    classify.NearestMean(),
    classify.OneVsRestSVM(),
    classify.OneVsRestSVM("rbf"),
    classify.TemplateCorrelation(),
    classify.Rejection(classify.NearestNeighbour()),
]


def people(count=4, photos=6):
    rng = np.random.default_rng(0)
    faces = np.repeat(rng.uniform(0.1, 0.9, (count, *SHAPE)), photos, axis=0)
    names = np.repeat([f"Zoë {number}" for number in range(count)], photos)
    return faces + rng.uniform(-0.05, 0.05, faces.shape), names


IMAGES, NAMES = people()


@pytest.fixture(params=ESTIMATORS, ids=repr)
def estimator(request):
    return clone(request.param)


def output(estimator, samples):
    return estimator.scores(samples) if is_classifier(estimator) else estimator.transform(samples)


def through_a_file(fitted):
    file = io.BytesIO()
    np.savez(file, **state(fitted))
    file.seek(0)
    return restore(clone(fitted), np.load(file, allow_pickle=False))


@pytest.mark.parametrize(
    ("subject", "check"),
    [pair for subject in ESTIMATORS for pair in estimator_checks_generator(subject)],
    ids=lambda value: value.func.__name__ if hasattr(value, "func") else repr(value),
)
def test_scikit_learn_checks(subject, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # Without it, one check skips itself.
    check(clone(subject))


def test_input_is_left_alone_and_a_batch_changes_nothing(estimator):
    images = IMAGES.copy()
    images.flags.writeable = False
    together = output(estimator.fit(images, NAMES), images)
    alone = np.concatenate([output(estimator, image[None]) for image in images])
    assert_allclose(alone, together, atol=1e-6)
    many = output(estimator, np.tile(images, (23, 1, 1)))
    assert_allclose(many[-len(images) :], together, atol=1e-6)


def test_state_survives_a_file_without_pickle(estimator):
    restored = through_a_file(estimator.fit(IMAGES, NAMES.astype(object)))
    assert_allclose(output(restored, IMAGES), output(estimator, IMAGES), atol=1e-12)
    if is_classifier(estimator):
        assert_array_equal(restored.predict(IMAGES), NAMES)


def test_state_reaches_into_wrappers_and_pipelines():
    inner = make_pipeline(subspace.Fisherfaces(), classify.NearestMean())
    model = make_pipeline(light.TanTriggs(), classify.Rejection(inner, subspace.Eigenfaces()))
    probes = people(6)[0]
    model.fit(IMAGES, NAMES)
    assert_array_equal(through_a_file(model).predict(probes), model.predict(probes))
    for name in ("drop_first", "__class__", "fit/mean_"):
        with pytest.raises(UsageError):
            restore(subspace.Eigenfaces(), {name: np.array(1)})


def test_rows_and_stacks_agree(estimator):
    stacked = output(clone(estimator).fit(list(IMAGES), NAMES), IMAGES)
    rows = IMAGES.reshape(len(IMAGES), -1)
    if "shape" in estimator.get_params():
        estimator.set_params(shape=SHAPE)
    flat = output(estimator.fit(rows, NAMES), rows)
    assert stacked.ndim == (3 if type(estimator).__name__ in light.__all__ else 2)
    assert_allclose(flat, stacked.reshape(len(rows), -1), atol=1e-9)


def test_bytes_do_not_wrap(estimator):
    pixels = (IMAGES * 255).astype(np.uint8)
    floats = pixels / (255 if "shape" in estimator.get_params() else 1)
    expected = output(clone(estimator).fit(floats, NAMES), floats)
    assert_allclose(output(estimator.fit(pixels, NAMES), pixels), expected, atol=1e-6)


def test_names_people_in_a_grid_search(estimator):
    steps = [estimator] if is_classifier(estimator) else [estimator, classify.NearestNeighbour()]
    model = make_pipeline(*steps)
    setting, value = next(iter(estimator.get_params(deep=False).items()))
    grid = {f"{model.steps[0][0]}__{setting}": [value]}
    search = GridSearchCV(model, grid, cv=2, error_score="raise").fit(IMAGES, NAMES)
    assert search.best_score_ > 0.9


AWKWARD = {
    "one class": (IMAGES[:6], NAMES[:6]),
    "two classes": (IMAGES[:12], NAMES[:12]),
    "one photo": (IMAGES[:1], NAMES[:1]),
    "one photo a person": (IMAGES[::6], NAMES[::6]),
    "one person with one photo": (IMAGES[5:], NAMES[5:]),
    "black": (np.zeros_like(IMAGES), NAMES),
    "grey": (np.full_like(IMAGES, 0.1), NAMES),
    "flat": (np.ones_like(IMAGES) * IMAGES[:, :1, :1], NAMES),
    "duplicates": (np.repeat(IMAGES[::6], 6, axis=0), NAMES),
    "the same photos for everyone": (np.tile(IMAGES[:6], (4, 1, 1)), NAMES),
    "huge": (IMAGES * 1e14, NAMES),
    "tiny": (IMAGES * 1e-14, NAMES),
}
CAUSES = "one class|1 sample|one photo|identical|same mean"


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_gives_finite_results_or_names_the_cause(estimator, case):
    images, names = AWKWARD[case]
    try:
        estimator.fit(images, names)
    except UsageError as error:
        assert case not in ("two classes", "one person with one photo", "huge", "tiny")
        assert any(cause in str(error) for cause in CAUSES.split("|"))
        return
    probes = np.concatenate([images, IMAGES, np.zeros((1, *SHAPE))])
    results = output(estimator, probes)
    assert results.size and np.isfinite(results).all()
    if is_classifier(estimator):
        assert results.shape == (len(probes), len(set(names)))


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (np.where(IMAGES > 0.9, np.nan, IMAGES), "NaN"),
        (IMAGES * 1e200, "beyond"),
        ([*IMAGES[1:], IMAGES[0, 1:]], "mixed sizes"),
        (np.stack([IMAGES] * 3, axis=-1), "grey"),
        (IMAGES[:0], "0 sample"),
        (np.full(IMAGES.shape, "face"), "numeric|numbers"),
    ],
    ids=["NaN", "overflow", "mixed sizes", "colour", "empty", "text"],
)
def test_bad_samples_are_refused(estimator, samples, cause):
    with pytest.raises(UsageError, match=cause):
        estimator.fit(samples, NAMES)
    estimator.fit(IMAGES, NAMES)
    with pytest.raises(UsageError, match=cause):
        output(estimator, samples)


def test_images_of_another_shape_are_refused(estimator):
    estimator.fit(IMAGES, NAMES)
    with pytest.raises(UsageError, match="shape"):
        output(estimator, IMAGES.mT)


def test_every_bad_setting_is_refused_by_name(estimator):
    for setting in estimator.get_params(deep=False):
        for value in ("nonsense", -7, np.nan):
            spoilt = clone(estimator).set_params(**{setting: value})
            with pytest.raises(UsageError, match=setting):
                output(spoilt.fit(IMAGES, NAMES), IMAGES)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [(NAMES[1:], "23 labels"), ([None, *NAMES[1:]], "missing"), (np.arange(24) / 7, "continuous")],
)
def test_bad_labels_are_refused(labels, cause):
    with pytest.raises(UsageError, match=cause):
        subspace.Fisherfaces().fit(IMAGES, labels)


@pytest.mark.parametrize(
    "method", [subspace.KernelEigenfaces, subspace.KernelNullSpaceLDA, classify.OneVsRestSVM]
)
def test_kernel_methods_refuse_too_many_samples(method):
    numbers = np.arange(MOST_KERNEL_SAMPLES + 1)
    with pytest.raises(UsageError, match="at most 5,000"):
        method().fit(numbers[:, None], numbers % 2)


@pytest.mark.parametrize("size", [(20_000, 100), (100, 20_000)])
@pytest.mark.parametrize("method", [subspace.Eigenfaces, subspace.Fisherfaces])
def test_fitting_needs_less_memory_than_a_copy_of_the_data(method, size):
    rows = np.random.default_rng(0).random(size)
    tracemalloc.start()
    method(3).fit_transform(rows, np.arange(len(rows)) % 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 2

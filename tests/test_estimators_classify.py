"""The classifiers against direct versions, and rejection against its promised rates."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from mien.classify import (
    NearestMean,
    NearestNeighbour,
    OneVsRestSVM,
    Rejection,
    TemplateCorrelation,
)
from mien.errors import UsageError
from mien.subspace import Eigenfaces

ROWS, PROBES = np.random.default_rng(0).normal(size=(2, 30, 12))
LABELS = np.arange(30) % 7 % 4


@given(st.sampled_from([1, 2, 3, 12]), st.floats(-1e6, 1e6))
def test_nearest_neighbour_adds_distances_over_groups(groups, offset):
    distances = sum(map(cdist, np.hsplit(PROBES, groups), np.hsplit(ROWS, groups), strict=True))
    expected = [-distances[:, label == LABELS].min(axis=1) for label in range(4)]
    model = NearestNeighbour(groups=groups).fit(ROWS + offset, LABELS)
    assert_allclose(model.scores(PROBES + offset).T, expected, atol=1e-6)


def test_nearest_mean_and_cosine():
    means = [ROWS[label == LABELS].mean(axis=0) for label in range(4)]
    assert_allclose(NearestMean().fit(ROWS, LABELS).scores(PROBES), -cdist(PROBES, means))
    cosine = NearestMean("cosine").fit(ROWS, LABELS)
    assert_allclose(cosine.scores(7 * PROBES), 1 - cdist(PROBES, means, "cosine"))
    assert not cosine.scores(np.zeros((1, 12))).any()


def test_a_tie_goes_to_the_first_label():
    assert NearestNeighbour().fit([[1], [1]], ["b", "a"]).predict([[0]]) == ["a"]


@pytest.mark.parametrize(("kernel", "C"), [("linear", 1), ("rbf", 10)])
def test_svm_matches_scikit_learns_one_against_rest(kernel, C):
    mean, scale = ROWS.mean(axis=0), np.sqrt(ROWS.var(axis=0).mean())
    oracle = OneVsRestClassifier(SVC(kernel=kernel, C=C, gamma="auto"))
    expected = oracle.fit((ROWS - mean) / scale, LABELS).decision_function((PROBES - mean) / scale)
    model = OneVsRestSVM(kernel).fit(50 * ROWS + 3, LABELS)
    assert_allclose(model.scores(50 * PROBES + 3), expected, atol=0.01)
    assert_allclose(model.dual_coef_.sum(axis=1), np.zeros(4), atol=1e-9)
    assert abs(model.dual_coef_).max() <= C


def test_correlation_ignores_gain_offset_and_small_shifts():
    images, names = np.random.default_rng(0).random((3, 20, 16)), ["a", "b", "c"]
    plain = TemplateCorrelation(shift=0).fit(images, names)
    assert_allclose(plain.scores(images), np.corrcoef(images.reshape(3, -1)))
    model = TemplateCorrelation().fit(images, names)
    assert_allclose(model.scores(np.roll(images, (2, -1), (1, 2)) / 3 + 0.2).diagonal(), 1)
    assert model.scores(np.roll(images, 3, 1)).max() < 0.5
    assert not model.scores(np.full((1, 20, 16), 0.1)).any()


def faces(seed, people=100, photos=4):
    """People differ in 10 of 40 dimensions."""
    rng = np.random.default_rng(seed)
    rows = np.repeat(np.pad(rng.normal(size=(people, 10)), ((0, 0), (0, 30))), photos, axis=0)
    return rows + rng.normal(0, 0.1, rows.shape), np.repeat(np.arange(people), photos)


def test_rejection_tells_known_people_strangers_and_other_things_apart():
    rows, people = faces(0)
    names, enrolled = people.astype(str), np.arange(400) % 4 > 0
    recogniser = make_pipeline(Eigenfaces(10), NearestNeighbour())
    model = Rejection(recogniser, Eigenfaces(10), false_alarms=0.1)
    model.fit(rows[enrolled], names[enrolled])
    assert model.score(rows[~enrolled], names[~enrolled]) > 0.95
    assert model.verify(rows[~enrolled], names[~enrolled]).mean() > 0.95
    assert not model.verify(rows[~enrolled], np.roll(names[~enrolled], 1)).any()

    answers = model.predict(faces(1, people=2000, photos=1)[0])
    assert 0.04 < np.isin(answers, names).mean() < 0.2
    assert (answers == "not a face").mean() < 0.04
    assert set(model.predict(np.random.default_rng(2).normal(size=(50, 40)))) == {"not a face"}


def test_rejection_loosens_until_it_is_closed_set():
    (rows, people), (strangers, _) = faces(0), faces(1)
    models = [Rejection(NearestMean(), false_alarms=rate) for rate in (0, 0.1, 0.5, 1)]
    answers = [model.fit(rows, people).predict(strangers) for model in models]
    assert (np.diff([(given == -1).sum() for given in answers]) < 0).all()
    assert_array_equal(answers[-1], NearestMean().fit(rows, people).predict(strangers))


def test_rejection_refuses_a_person_called_unknown():
    with pytest.raises(UsageError, match="Rename"):
        Rejection(NearestMean()).fit(ROWS[:2], ["Ada", "unknown"])

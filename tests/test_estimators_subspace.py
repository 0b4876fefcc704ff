"""The subspaces against their invariants and against slow, direct versions."""

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from PIL import Image
from scipy.spatial.distance import cdist, pdist
from sklearn.decomposition import PCA, KernelPCA
from sklearn.pipeline import make_pipeline

from mien import subspace
from mien.classify import NearestMean, NearestNeighbour
from mien.errors import UsageError
from mien.subspace.nnda import margin_scatter


def labelled(count, width, seed=0):
    """Five classes of unequal sizes, far from the origin."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(count) % 7 % 5)
    return 100 + rng.normal(size=(5, width))[labels] + rng.normal(size=(count, width)), labels


WIDE, TALL = labelled(23, 600), labelled(700, 9)
both_sides = pytest.mark.parametrize(("rows", "labels"), [WIDE, TALL], ids=["wide", "tall"])


def scatters(rows, labels):
    """Total, between-class and within-class."""
    means = np.array([rows[labels == label].mean(axis=0) for label in labels])
    parts = rows - rows.mean(axis=0), means - rows.mean(axis=0), rows - means
    return [part.T @ part for part in parts]


def assert_identity(matrix):
    assert_allclose(matrix, np.eye(len(matrix)), atol=1e-8)


def assert_falling_diagonal(matrix):
    assert_allclose(matrix, np.diag(np.sort(matrix.diagonal())[::-1]), atol=1e-8 * matrix.max())


def assert_within_span(vectors, basis):
    assert scipy.linalg.subspace_angles(vectors.T, basis.T).max() < 1e-6


@given(st.integers(2, 30), st.integers(1, 30), st.floats(0.05, 0.99))
def test_eigenfaces_match_a_full_svd(count, width, energy):
    rows, _ = labelled(count, width)
    ours, oracle = subspace.Eigenfaces(energy), PCA(energy, svd_solver="full")
    assert_allclose(ours.fit_transform(rows), oracle.fit_transform(rows), atol=1e-7)
    assert_allclose(ours.components_, oracle.components_, atol=1e-7)
    assert_allclose(ours.explained_variance_, oracle.explained_variance_)


@both_sides
def test_distance_from_face_space_is_what_reconstruction_leaves(rows, labels):
    model = subspace.Eigenfaces(6).fit(rows)
    distances = model.distance_from_face_space(rows)
    residuals = rows - model.inverse_transform(model.transform(rows))
    assert_allclose(distances, np.linalg.norm(residuals, axis=1))
    assert_allclose((distances**2).sum(), (scipy.linalg.svdvals(rows - model.mean_)[6:] ** 2).sum())
    dropping = subspace.Eigenfaces(6, drop_first=3).fit(rows)
    assert_allclose(dropping.components_, model.components_[3:], atol=1e-9)
    assert_allclose(dropping.distance_from_face_space(rows), distances)
    assert_allclose(pdist(subspace.Eigenfaces(None).fit_transform(rows)), pdist(rows))
    with pytest.raises(UsageError, match="leaves none"):
        subspace.Eigenfaces(3, drop_first=3).fit(rows)


@both_sides
def test_fisherfaces_solve_the_generalised_eigenproblem(rows, labels):
    uncorrelated = subspace.Fisherfaces()
    total, between, _ = scatters(uncorrelated.fit_transform(rows, labels), labels)
    assert_identity(total)
    assert_falling_diagonal(between)

    pca = PCA(min(len(rows) - 5, rows.shape[1]), svd_solver="full")
    _, between_in_pca, within_in_pca = scatters(pca.fit_transform(rows), labels)
    ratios, vectors = scipy.linalg.eigh(between_in_pca, within_in_pca)
    assert_allclose(between.diagonal() / (1 - between.diagonal()), ratios[:-5:-1], rtol=1e-6)
    orthogonal = subspace.Fisherfaces(vectors="OD").fit(rows, labels).components_
    assert_identity(orthogonal @ orthogonal.T)
    for components in (uncorrelated.components_, orthogonal):
        assert_within_span(components, vectors[:, -4:].T @ pca.components_)


def test_duplicates_shorten_the_pca_stage():
    rows, labels = (np.concatenate([part, part]) for part in WIDE)
    assert subspace.Fisherfaces().fit(rows, labels).pca_components_ == 23 - 5


@pytest.mark.parametrize("vectors", ["UD", "OD"])
def test_cdi_adds_what_fisherfaces_discard(vectors):
    plain = subspace.Fisherfaces(vectors=vectors).fit(*WIDE).components_
    complete = subspace.CDIFisherfaces(vectors=vectors).fit(*WIDE)
    added = complete.components_[4:]
    assert_allclose(complete.components_[:4], plain, atol=1e-10)
    assert_identity(added @ added.T / np.mean(np.sum(plain**2, axis=1)))
    assert_identity(np.corrcoef(complete.transform(WIDE[0])[:, 3:].T))
    assert_within_span(subspace.NullSpaceLDA().fit(*WIDE).components_, complete.components_)
    assert len(complete.fit(*TALL).components_) == 4


@both_sides
def test_direct_lda_whitens_classes_within_the_span_of_their_means(rows, labels):
    model = subspace.DirectLDA(regularisation=0)
    total, _, within = scatters(model.fit_transform(rows, labels), labels)
    assert_identity(within)
    assert_falling_diagonal(total)
    means = np.array([rows[labels == label].mean(axis=0) for label in range(5)])
    assert_within_span(model.components_, means[1:] - means[0])


def test_null_space_collapses_each_class():
    model = subspace.NullSpaceLDA()
    total, between, within = scatters(model.fit_transform(*WIDE), WIDE[1])
    assert within.max() < 1e-16 * total.max()
    assert_falling_diagonal(between)
    assert_identity(model.components_ @ model.components_.T)
    assert_within_span(
        subspace.Fisherfaces(pca_components=1.0).fit(*WIDE).components_, model.components_
    )


def test_an_empty_null_space_warns_and_gives_fisherfaces():
    with pytest.warns(subspace.EmptyNullSpaceWarning, match="is empty"):
        fallback = subspace.NullSpaceLDA().fit_transform(*TALL)
    assert_allclose(fallback, subspace.Fisherfaces(vectors="OD").fit_transform(*TALL), atol=1e-9)


def test_an_rbf_kernel_has_a_null_space_even_with_many_samples():
    rows, labels = labelled(60, 9)
    total, _, within = scatters(subspace.KernelNullSpaceLDA().fit_transform(rows, labels), labels)
    assert total.shape == (4, 4) and within.max() < 1e-12 * total.max()


@pytest.mark.parametrize(
    ("ours", "oracle"),
    [
        (subspace.KernelEigenfaces(kernel="linear"), subspace.Eigenfaces()),
        (subspace.KernelNullSpaceLDA(kernel="linear"), subspace.NullSpaceLDA()),
        (
            subspace.KernelEigenfaces(5),
            KernelPCA(5, kernel="rbf", gamma=1 / np.median(pdist(WIDE[0], "sqeuclidean"))),
        ),
        (
            subspace.KernelEigenfaces(5, "polynomial", scale=500, degree=3),
            make_pipeline(PCA(), KernelPCA(5, kernel="poly", gamma=1 / 500, degree=3)),
        ),
        (subspace.PCA2D(5), subspace.Eigenfaces(5)),
    ],
)
def test_equal_up_to_sign_on_unseen_rows(ours, oracle):
    probes = WIDE[0] + np.random.default_rng(1).normal(size=WIDE[0].shape)
    actual, expected = (abs(model.fit(*WIDE).transform(probes)) for model in (ours, oracle))
    assert_allclose(actual, expected, atol=1e-7)


def test_kernel_pca_separates_three_clusters():
    labels = np.arange(90) // 30
    centres = np.array([(-0.5, -0.2), (0, 0.6), (0.5, 0)])
    points = np.random.default_rng(0).normal(centres[labels], 0.1)
    leading = subspace.KernelEigenfaces(8, scale=0.1).fit_transform(points)[:, :2]
    assert NearestMean().fit(leading, labels).score(leading, labels) == 1


@pytest.mark.parametrize("alpha", [0, 6])
def test_nnda_matches_a_loop_over_samples(alpha):
    rows, labels = labelled(30, 9)
    labels[0] = 5  # Alone in its class, so it is a neighbour but no anchor.
    expected = np.zeros((9, 9))
    for index in range(1, 30):
        steps = np.delete(rows - rows[index], index, axis=0)
        same = np.delete(labels == labels[index], index)
        inner, outer = (min(steps[chosen], key=np.linalg.norm) for chosen in (same, ~same))
        weight = 1 / (1 + (np.linalg.norm(outer) / np.linalg.norm(inner)) ** alpha)
        expected += weight * (np.outer(outer, outer) - np.outer(inner, inner))
    assert_allclose(margin_scatter(rows, labels, alpha), expected, atol=1e-9)
    one_step = subspace.NNDA(7, steps=1, alpha=alpha).fit(rows, labels).components_
    assert_allclose(np.diag(one_step @ expected @ one_step.T), np.linalg.eigvalsh(expected)[:1:-1])
    stepwise = subspace.NNDA(alpha=alpha).fit(rows, labels).components_
    assert_allclose(stepwise @ stepwise.T, np.eye(5), atol=1e-9)


def test_two_dimensional_methods():
    images, labels = WIDE[0].reshape(-1, 30, 20), WIDE[1]
    full = subspace.PCA2D(20).fit(images)
    columns = full.transform(images).reshape(-1, 20, 30)
    assert_allclose(columns.mT @ full.components_ + full.mean_, images)
    like_pca = subspace.MaxMargin2D(20, beta=-1).fit(images, labels)
    assert_allclose(like_pca.components_, full.components_, atol=1e-8)

    _, between, within = np.sum([scatters(images[:, row], labels) for row in range(30)], axis=0)
    axes = subspace.MaxMargin2D().fit(images, labels).components_
    margins = np.linalg.eigvalsh(between - within)[::-1]
    assert_allclose(axes @ (between - within) @ axes.T, np.diag(margins[:8]), atol=1e-7)


def test_modular_distance_is_the_weighted_sum_over_regions():
    images = WIDE[0].reshape(-1, 30, 20)
    model = subspace.ModularEigenfaces(regions=[(0, 0, 0.5, 0.1), (0.5, 0.5, 1, 1)], weights=[1, 3])
    found = model.fit_transform(images)
    expected = 0
    for weight, patches in ((1, images[:, :3, :10]), (3, images[:, 15:, 10:])):
        part = subspace.Eigenfaces().fit_transform(patches)
        expected -= weight * cdist(part, part) / np.median(pdist(part))
    scores = NearestNeighbour(groups=2).fit(found, np.arange(23)).scores(found)
    assert_allclose(scores, expected, atol=1e-7)
    covered = images.copy()
    covered[:, 3:15] = 0
    assert_allclose(model.transform(covered), found)


@pytest.mark.parametrize(
    ("method", "groups", "right"), [(subspace.PCA2D(), 8, 185), (subspace.MaxMargin2D(), 8, 184)]
)
def test_orl_with_the_first_five_photos(shared, method, groups, right):
    files = [shared / f"data/orl/s{n // 10 + 1}/{n % 10 + 1}.pgm" for n in range(400)]
    images, people = (
        np.stack([np.asarray(Image.open(file)) for file in files]),
        np.arange(400) // 10,
    )
    first = np.arange(400) % 10 < 5
    model = make_pipeline(method, NearestNeighbour(groups=groups)).fit(images[first], people[first])
    assert (model.predict(images[~first]) == people[~first]).sum() == right

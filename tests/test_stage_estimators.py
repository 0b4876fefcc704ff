import numpy as np
import pytest
from conftest import PEOPLE
from PIL import Image
from scipy import ndimage
from sklearn.neural_network import MLPClassifier
from sklearn.utils.estimator_checks import check_estimator

from mien import UsageError, edges
from mien.classify import BunchGraphMatching, NeuralNetwork
from mien.classify.graph import STEP, jets

FACES = np.array([Image.open(path).convert("L") for path in sorted(PEOPLE.glob("*/1.png"))]) / 255


def test_jets_match_the_kernels_applied_directly():
    image = np.random.default_rng(0).random((150, 140))
    y, x = np.mgrid[-74:76, -70:70]
    expected = []
    for size, direction in np.ndindex(5, 8):
        k, angle, sigma = np.pi * 2 ** (-(size + 2) / 2), direction * np.pi / 8, 2 * np.pi
        envelope = k**2 / sigma**2 * np.exp(-(k**2) * (x**2 + y**2) / (2 * sigma**2))
        wave = np.exp(1j * k * (x * np.cos(angle) + y * np.sin(angle))) - np.exp(-(sigma**2) / 2)
        expected.append(abs((envelope * wave * image).sum()))
    found = jets(image)[74 // STEP, 70 // STEP]
    assert np.allclose(found, expected / np.linalg.norm(expected), atol=1e-3)


def test_graph_scores_ignore_gain_and_offset_and_a_flat_image_scores_zero():
    graphs = BunchGraphMatching().fit(FACES, np.arange(10))
    scores = graphs.scores(FACES)
    assert np.allclose(scores.diagonal(), 1, atol=1e-5)
    assert np.allclose(graphs.scores(0.4 * FACES + 0.2), scores, atol=1e-3)
    assert not graphs.scores(np.full_like(FACES[:1], 0.7)).any()


def test_nodes_follow_a_shift_and_a_bend():
    graphs = BunchGraphMatching().fit(FACES[:1], [0])
    y, x = np.indices(FACES[0].shape)
    shifted = ndimage.shift(FACES[0], (-2, 4), mode="nearest")
    leaning = ndimage.map_coordinates(FACES[0], (y, x - (y - 56) / 12), mode="nearest")
    rest, moved, bent = graphs.locate(np.array([FACES[0], shifted, leaning]))[:, 1:-1, 1:-1]
    assert ((moved - rest) == (4, -2)).all()
    assert np.abs((bent - rest)[..., 0] - (rest[..., 1] - 56) / 12).mean() < 1

    stiff = BunchGraphMatching(stiffness=1e6).fit(FACES[:1], [0])
    assert np.ptp(stiff.locate(leaning[None])[0, 1:-1, 1:-1] - rest, axis=(0, 1)).max() == 0
    assert graphs.scores(leaning[None]) > stiff.scores(leaning[None])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("people", [2, 5])
def test_the_network_scores_as_scikit_learn_does(people):
    rows, labels = np.random.default_rng(0).normal(3, 9, (30, 6)), np.arange(30) % people
    ours = NeuralNetwork(hidden=8).fit(rows, labels)
    inputs = (rows - ours.mean_) / ours.scale_
    theirs = MLPClassifier((8,), "tanh", solver="lbfgs", alpha=0.1, random_state=0)
    assert np.allclose(ours.scores(rows), theirs.fit(inputs, labels).predict_proba(inputs))


@pytest.mark.parametrize("kind", [BunchGraphMatching, NeuralNetwork])
@pytest.mark.parametrize("labels", [["a"], ["a", "a"], ["a", "b"]])
def test_few_and_flat_faces_give_scores(kind, labels):
    flat = np.zeros((len(labels), 9, 7))
    scores = kind().fit(flat, labels).scores(flat)
    assert scores.shape == (len(labels), len(set(labels))) and np.isfinite(scores).all()


@pytest.mark.parametrize("estimator", [BunchGraphMatching(grid=(0, 3)), NeuralNetwork(hidden=0)])
def test_bad_settings_are_named(estimator):
    with pytest.raises(UsageError, match=r"grid|hidden"):
        estimator.fit(FACES, np.arange(10))


@pytest.mark.parametrize(
    "estimator",
    [
        BunchGraphMatching(grid=(3, 3), bunch=4, reach=2),
        *(kind() for kind in (NeuralNetwork, edges.EdgeMaps, edges.Hills, edges.ShapeDescriptors)),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_scikit_learn_checks(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert any(result["status"] == "passed" for result in results)

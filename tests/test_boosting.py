import re

import cv2
import numpy as np
import pytest
from conftest import PEOPLE, VISITORS, records, run
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from mien import ModelError, UsageError
from mien._core.geometry.boxes import iou
from mien.detect.boosting import Committee, TrainedCascade, boost, haar, normalised, train
from mien.detect.boosting.samples import Backgrounds
from mien.detect.cascade import Cascade
from mien.faces.cascade_training import train_cascade
from mien.media.photo import Photo, grey

generators = st.integers(0, 2**32).map(np.random.default_rng)


def clutter(seed):
    rng = np.random.default_rng(seed)
    image = np.full((200, 240), 128, np.uint8)
    for x, y, a, b, angle, shade in rng.integers(0, (240, 200, 25, 9, 180, 255), (400, 6)).tolist():
        cv2.ellipse(image, (x, y), (a, b), angle, 0, 360, shade, -1)
    return cv2.GaussianBlur(image, (0, 0), 1.5)


@pytest.fixture(scope="module")
def backgrounds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backgrounds")
    for seed in range(6):
        cv2.imwrite(str(folder / f"{seed}.png"), clutter(seed))
    return folder


@pytest.fixture(scope="module")
def trained(backgrounds):
    return train_cascade(PEOPLE, backgrounds, stages=5)


@pytest.fixture(scope="module")
def overlapping():
    """Two classes of windows that no few stumps can part."""
    rng = np.random.default_rng(0)
    pattern = cv2.resize(rng.normal(0, 3, (6, 6)), (24, 24))
    return [
        normalised(rng.normal(128 + k * pattern, 30, (n, 24, 24))) for k, n in ((1, 300), (0, 500))
    ]


def error(committee, faces, others):
    return (np.mean(committee.scores(faces) <= 0) + np.mean(committee.scores(others) >= 0)) / 2


@given(generators)
def test_features_are_normalised_sums_of_rectangles(rng):
    windows, feature = rng.integers(0, 256, (5, 24, 24), np.uint8), rng.integers(haar.COUNT)
    sums = sum(
        weight * windows[:, y : y + height, x : x + width].sum(axis=(1, 2), dtype=int)
        for x, y, width, height, weight in haar.rectangles(feature)
    )
    expected = sums / (22 * 22 * windows[:, 1:-1, 1:-1].std(axis=(1, 2)))
    rows = normalised(windows)
    assert np.allclose(haar.kernels([feature]) @ rows.T, expected, atol=1e-6)
    assert haar.all_features(rows[0])[feature] == pytest.approx(expected[0], abs=1e-6)
    assert haar.deviations(rows)[feature] == pytest.approx(expected.std(), abs=1e-5)


def test_adaboost_keeps_its_invariants(overlapping):
    rows, signs = np.vstack(overlapping), np.repeat((1, -1), (300, 500))
    priors = np.repeat((0.5 / 300, 0.5 / 500), (300, 500))
    for size, committee in enumerate(boost(*overlapping, 15), 1):
        weights = priors * np.exp(-signs * committee.scores(rows))
        wrong = signs * Committee(committee[-1:]).scores(rows) < 0
        assert len(committee) == size
        assert np.average(wrong, weights=weights) == pytest.approx(0.5, abs=0.005)
        bound = np.prod([1 / np.cosh(stump.vote) for stump in committee])
        assert error(committee, *overlapping) <= bound
    assert error(committee, *overlapping) < error(Committee(committee[:1]), *overlapping) - 0.1


def test_floatboost_drops_stumps_only_for_a_record(overlapping):
    best, size, drops = {}, 0, 0
    for committee in boost(*overlapping, 80, floating=True):
        now = error(committee, *overlapping)
        if len(committee) <= size:
            drops += 1
            assert now < best[len(committee)]
        size = len(committee)
        best[size] = min(now, best.get(size, 1))
    *_, plain = boost(*overlapping, size)
    assert drops and best[size] < error(plain, *overlapping)


def test_opencv_agrees_on_every_window(trained, tmp_path):
    face = grey(Photo(VISITORS / "s05-5.png").scaled(0.35))
    images = face, face // 4, clutter(9)[:50, :50]
    windows = np.vstack([sliding_window_view(i, (24, 24)).reshape(-1, 24, 24) for i in images])
    for stages in (1, 5):
        cascade = TrainedCascade(trained.stages[:stages])
        (tmp_path / "c.xml").write_text(cascade.to_xml())
        scanner = cv2.CascadeClassifier(str(tmp_path / "c.xml"))
        theirs = [len(scanner.detectMultiScale(window, 1.1, 0)) > 0 for window in windows]
        assert 0 < sum(theirs) < len(windows)
        assert cascade.accepts(windows).tolist() == theirs


def test_mined_windows_pass_the_stages_so_far(trained):
    cascade = TrainedCascade(trained.stages[:2])
    hits = Backgrounds([clutter(9)], np.random.default_rng(0)).false_hits(cascade, 200)
    assert len(hits) == 200 and cascade.accepts(hits).all()


def test_training_repeats_exactly(trained, backgrounds):
    assert train_cascade(PEOPLE, backgrounds, stages=2).stages == trained.stages[:2]


def test_a_trained_cascade_frames_new_faces_as_opencv_does(trained):
    ours, theirs, shared = Cascade(trained.to_xml()), Cascade(), []
    for photo in map(Photo, sorted(VISITORS.iterdir())):
        boxes = np.reshape([face.box for face in ours.detect(photo)], (-1, 4))
        shared.append(iou(theirs.detect(photo)[0].box, boxes).max(initial=0))
    assert np.median(shared) > 0.8


def test_the_command_writes_a_detector_for_a_recipe(backgrounds, tmp_path):
    output = tmp_path / "faces.xml"
    command = "cascade", "train", PEOPLE, backgrounds, "-o", output
    assert "Wrote 4 stages" in run(*command, "--stages", 4, "--boost", "floatboost").stdout
    text = output.read_text()
    assert "--force" in run(*command, status=2).stderr
    assert output.read_text() == text

    (tmp_path / "mine.toml").write_text('detector = "faces.xml"\n[[stage]]\nuse = "Eigenfaces"')
    done = run("detect", VISITORS / "s05-5.png", "--method", tmp_path / "mine.toml", "--json")
    assert records(done)[0]["status"] == "ok"


def test_the_command_names_what_is_missing(backgrounds, tmp_path):
    def refusal(faces, others, output="c.xml"):
        return run("cascade", "train", faces, others, "-o", tmp_path / output, status=2).stderr

    (tmp_path / "broken.jpg").write_bytes(b"\xff\xd8\xff")
    assert "There are 4" in refusal(PEOPLE / "s05", backgrounds)
    assert re.search("Left out .*broken.jpg.*too few false hits", refusal(PEOPLE, tmp_path), re.S)
    assert "write to" in refusal(PEOPLE, backgrounds, "missing/c.xml")
    assert not (tmp_path / "c.xml").exists()


def test_flat_faces_and_flat_backgrounds_are_refused():
    flat, busy = np.full((4, 24, 24), 9, np.uint8), clutter(0)[:96, :24].reshape(4, 24, 24)
    with pytest.raises(UsageError, match="There are 0"):
        train([flat] * 30, [clutter(0)])
    with pytest.raises(UsageError, match="too few false hits"):
        train([busy] * 30, [np.zeros((90, 90), np.uint8), np.zeros((0, 3), np.uint8)])


def test_training_stops_when_the_backgrounds_run_out(caplog):
    caplog.set_level("INFO", "mien")
    assert 0 < len(train_cascade(PEOPLE, [clutter(0)[:60, :60]], cropped=True).stages) < 17
    assert "Stopped after" in caplog.text


@pytest.mark.parametrize(
    "spoil",
    [
        lambda xml: "",
        lambda xml: "<a/>",
        lambda xml: xml[:2000],
        lambda xml: xml.replace("<internalNodes>0 -1 ", "<internalNodes>0 -1 99999", 1),
        lambda xml: xml.replace("<internalNodes>0 -1 ", "<internalNodes>7 -1 ", 1),
        lambda xml: xml.replace("<internalNodes>0 -1 ", "<internalNodes>", 1),
        lambda xml: xml.replace("<width>24", "<width>2"),
        lambda xml: xml.replace("stages>", "steps>"),
    ],
)
def test_xml_that_is_no_cascade_is_refused(trained, spoil):
    with pytest.raises(ModelError, match="not an OpenCV cascade"):
        Cascade(spoil(trained.to_xml())).load()

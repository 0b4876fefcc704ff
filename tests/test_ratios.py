"""The threshold for recipes."""

import math

import numpy as np
import pytest

import mien
from mien.gallery.learning import fit_people
from mien.gallery.ratios import RatioTest
from mien.gallery.thresholds import Calibration, measure_impostors
from mien.methods.recipes.matcher import pipeline_matcher

TEST = RatioTest(perfect=1, distance=0.6, log_ratio=0.15, faces=30)
TARGETS = 1e-9, 1e-3, 0.01, 0.1, 0.9


def needed(best, second, rival, target=0.01, shift=0.0):
    """The threshold of a face with these two scores, whose closest person has this rival."""
    fitted = {"qualities": np.ones(10), "rivals": np.r_[rival, np.full(9, 0.3)]}
    scores = np.r_[best, second, np.full(8, -1)][None]
    calibration = Calibration(None, 10, (0, 0.1, *TEST), shift)
    (threshold,) = calibration.thresholds(target, fitted, scores, np.ones(1))
    assert threshold >= calibration.threshold(target)
    return threshold


def photos(rng, identities, each):
    return np.repeat(identities, each, axis=0) + rng.normal(0, 0.4, (len(identities) * each, 24))


def named_shares(stages, people, each, copies=1, galleries=6):
    """Of strangers and of enrolled people's new photos, the shares named at a target of 2%."""
    rng, matcher, shares = np.random.default_rng(0), pipeline_matcher(stages, (24,)), []
    for _ in range(galleries):
        identities = rng.normal(size=(people, 24))
        enrolled = np.repeat(photos(rng, identities, each), copies, axis=0)
        labels = np.repeat(np.arange(people), each * copies)
        fitted = fit_people(matcher, enrolled, labels, np.ones(len(labels)))
        calibration = Calibration(None, people, measure_impostors(matcher, enrolled, labels))
        for probes in (photos(rng, rng.normal(size=(500, 24)), 1), photos(rng, identities, 5)):
            scores = matcher.scores(fitted, probes)
            thresholds = calibration.thresholds(0.02, fitted, scores, np.ones(len(scores)))
            shares.append(np.mean(scores.max(axis=1) >= thresholds))
    return np.reshape(shares, (-1, 2)).mean(axis=0)


@pytest.mark.parametrize(
    ("stage", "people", "each", "copies", "least"),
    [
        ("NearestNeighbour", 3, 3, 1, 0.5),
        ("NearestNeighbour", 10, 1, 1, 0.7),
        ("NearestNeighbour", 10, 2, 2, 0.9),
        ("NearestNeighbour", 100, 2, 1, 0.9),
        ("NearestMean", 10, 3, 1, 0.9),
        ("Eigenfaces", 10, 3, 1, 0.7),
    ],
)
def test_enrolled_people_are_named_and_strangers_are_not(stage, people, each, copies, least):
    strangers, known = named_shares([{"use": stage}], people, each, copies)
    assert strangers <= 0.02 and known >= least


@pytest.mark.parametrize("people", [2, 3, 4, 50])
def test_the_mean_log_ratio_is_one_over_the_dimension(people):
    # The volume within a distance is uniform for points that are spread evenly.
    distances = np.random.default_rng(0).random((4000, people)) ** (1 / 8)
    assert RatioTest.measure([1 - distances], 10, 1).log_ratio == pytest.approx(1 / 8, rel=0.05)


def test_a_person_whom_others_resemble_needs_a_closer_face():
    assert needed(0.7, 0.1, rival=0.3) < 0.7 < needed(0.7, 0.1, rival=0.6)


def test_a_face_that_lies_between_two_people_needs_more():
    assert needed(0.7, 0.1, 0.3) == needed(0.7, 0.3, 0.3) < 0.7 < needed(0.7, 0.45, 0.3)


def test_a_person_far_from_everyone_still_needs_the_floor():
    assert needed(0.3, -1, rival=-1) == round(TEST.floor(0.01, 10), 4) > 1 - TEST.distance


@pytest.mark.parametrize("score", [0.8, 1, 1.2])
def test_a_tie_earns_no_name(score):
    assert needed(score, score, 0.3) > score


@pytest.mark.parametrize("rival", [-1, 0.3, 0.9])
def test_a_stricter_target_raises_the_threshold(rival):
    assert (np.diff([needed(0.7, 0.2, rival, target) for target in TARGETS]) < 0).all()


def test_a_calibration_shifts_the_threshold():
    assert needed(0.7, 0.2, 0.3, shift=-0.1) == pytest.approx(needed(0.7, 0.2, 0.3) - 0.1)


def test_scores_on_another_scale_move_the_perfect_score():
    scores = np.random.default_rng(0).normal(50, 10, (40, 8))
    assert RatioTest.measure([scores], 10, 1).perfect > scores.max()


@pytest.mark.parametrize("stage", ["NearestNeighbour", "NearestMean", "OneVsRestSVM"])
def test_new_photos_stay_below_the_perfect_score(stage):
    rng, matcher = np.random.default_rng(0), pipeline_matcher([{"use": stage}], (24,))
    identities = rng.normal(size=(6, 24))
    fitted = matcher.fit(photos(rng, identities, 3), np.arange(18) // 3)
    assert matcher.scores(fitted, photos(rng, identities, 50)).max() < matcher.perfect


def test_rivals_are_the_closest_photos_of_other_people():
    places = np.array([[0.0], [1], [3], [4], [6], [7], [9], [10]])
    fitted = pipeline_matcher([{"use": "NearestNeighbour"}], (1,)).fit(places, np.arange(8) // 2)
    assert (1 - fitted["rivals"]) * fitted["scale"][1] == pytest.approx([2.5, 2, 2, 2.5])


@pytest.mark.parametrize("measured", [(), (0, 0.1, 0.2, 0.05, 0.1, 0.03, 0.05, 90)])
def test_without_this_measurement_there_is_no_threshold(measured):
    assert Calibration(None, 10, measured).threshold(0.01) == math.inf


def test_an_impossible_target_is_refused():
    with pytest.raises(mien.UsageError, match="1 stranger in 100"):
        needed(0.7, 0.2, 0.3, target=0)

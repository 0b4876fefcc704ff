from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mien
from mien._core.linalg import unit
from mien.classify.templates import MeanTemplates
from mien.gallery.learning import fit_people
from mien.gallery.thresholds import Calibration, measure_impostors
from mien.methods.contracts import ImpostorPrior

PRIOR = ImpostorPrior(0.06, 0.105, 0.006, {1e-2: 0.235, 1e-3: 0.32, 1e-4: 0.393})


def population(rng, people, likeness):
    """Three vectors a person. `likeness` is what everyone has in common."""
    identities = rng.normal(size=(people, 1, 128)) + likeness
    vectors = unit(identities + rng.normal(0, 0.6, (people, 3, 128))).reshape(-1, 128)
    return vectors, np.repeat(np.arange(people), 3)


@pytest.mark.parametrize(("people", "likeness"), [(1, 0), (5, 0.3), (50, 0.6), (1000, 0.6)])
@pytest.mark.parametrize("target", [0.01, 0.1])
@pytest.mark.parametrize("prior", [PRIOR, None])
def test_the_stranger_rate_holds_at_every_size(people, likeness, target, prior):
    rng, matcher = np.random.default_rng(0), MeanTemplates()
    vectors, labels = population(rng, people, likeness)
    calibration = Calibration(prior, people, measure_impostors(matcher, vectors, labels))
    fitted = fit_people(matcher, vectors, labels, np.ones(len(labels)))
    strangers = matcher.scores(fitted, population(rng, 2000, likeness)[0])
    thresholds = calibration.thresholds(target, fitted, strangers, np.ones(len(strangers)))
    assert np.mean(strangers.max(axis=1) >= thresholds) <= target
    assert thresholds.min() >= calibration.threshold(target)
    if prior or people > 5:
        assert (
            np.median(thresholds) < 0.72
        )  # Where the enrolled people's own new photos score 0.8 and more.


def needed(probes, quality=1.0, enrolled_quality=1.0, prior=PRIOR, people=300):
    """The thresholds of probes that are made from the gallery's vectors."""
    vectors, labels = population(np.random.default_rng(0), people, 0.3)
    matcher = MeanTemplates()
    fitted = fit_people(matcher, vectors, labels, np.full(len(labels), enrolled_quality))
    calibration = Calibration(prior, people, measure_impostors(matcher, vectors, labels))
    scores = matcher.scores(fitted, probes(vectors))
    return calibration.thresholds(0.01, fitted, scores, np.full(len(scores), quality))


def test_a_face_that_resembles_everyone_needs_more():
    usual = needed(lambda vectors: vectors[:1])
    assert needed(lambda vectors: unit(vectors[:1] + unit(vectors.mean(axis=0)))) > usual + 0.05


def test_only_two_poor_faces_together_need_more():
    def between(*qualities):
        return needed(lambda vectors: vectors[:1], *qualities)

    assert (
        between(1, 1) == between(0.4, 1) == between(1, 0.4) < between(0.6, 0.4) < between(0.4, 0.4)
    )


def test_only_a_sharp_face_must_pass_the_look_alikes():
    wary = replace(PRIOR, look_alikes=((0.24, 0), (0.72, 0.48)))
    poor, sharp = (needed(lambda v: v[:1], quality, prior=wary, people=5) for quality in (0.7, 1))
    assert poor == needed(lambda v: v[:1], people=5) < sharp == pytest.approx(0.48)


def test_the_threshold_of_a_hard_probe_follows_its_scores_down():
    prior = replace(PRIOR, scales=True, false_match={0.1: 0, 0.01: 0.01})
    easy, hard = (needed(lambda v, k=k: k * v[:1], 0.8, prior=prior, people=50) for k in (1, 0.6))
    assert hard < 0.9 * easy


def test_a_face_that_resembles_two_people_needs_twice_the_second_score():
    prior = replace(PRIOR, scales=True, multiple=2)
    calibration, scores = Calibration(prior, 500, (0, 0.1)), np.zeros((1, 500))
    scores[0, :2] = 0.5, 0.25
    (threshold,) = calibration.thresholds(0.01, {"qualities": np.ones(500)}, scores, np.ones(1))
    assert threshold == pytest.approx(0.5, abs=0.01)


def test_a_poor_photo_counts_less_in_a_template():
    vectors, labels = np.eye(2, dtype=np.float32), np.zeros(2, int)
    fitted = fit_people(MeanTemplates(), vectors, labels, np.array([0.8, 0.6]))
    assert fitted["templates"][0] == pytest.approx([0.8, 0.6])


def test_one_person_under_two_names_barely_moves_the_measurement():
    vectors, labels = population(np.random.default_rng(0), 20, 0)
    before = measure_impostors(MeanTemplates(), vectors, labels)
    vectors[3:6] = vectors[:3]
    after = measure_impostors(MeanTemplates(), vectors, labels)
    assert after[:2] == pytest.approx(before[:2], abs=0.01)


@given(st.integers(1, 10**6), st.floats(1e-8, 0.9))
def test_a_stricter_target_raises_the_threshold(people, target):
    calibration = Calibration(PRIOR, people, (0.0, 0.09))
    assert calibration.threshold(target / 2) > calibration.threshold(target)


def test_the_card_is_a_floor_between_and_beyond_its_points():
    easy = ImpostorPrior(0, 0.001, 0, PRIOR.false_match)
    assert Calibration(easy, 1).threshold(3e-3) == 0.32
    assert Calibration(easy, 1).threshold(3 * 10**-3.5) == pytest.approx((0.32 + 0.393) / 2)
    assert Calibration(easy, 1).threshold(3e-5) == pytest.approx(0.393 + 0.073)


@pytest.mark.parametrize("target", [0, 1, -0.1, 5, float("nan")])
def test_an_impossible_target_is_refused(target):
    with pytest.raises(mien.UsageError, match="1 stranger in 100"):
        Calibration(PRIOR, 1).threshold(target)

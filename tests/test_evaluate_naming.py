"""Fixed galleries, names and strangers under every protocol, and the test of a difference."""

import json
import shutil

import numpy as np
import pytest
from conftest import PEOPLE, VISITORS, right_name, run
from scipy import stats

import mien
from mien.errors import DataError, UsageError
from mien.evaluate import Protocol, evaluate, html_report
from mien.evaluate.dataset import load
from mien.evaluate.differences import difference
from mien.evaluate.metrics import Outcome
from mien.evaluate.protocols import with_people_left_out


@pytest.fixture
def probes(tmp_path):
    """The visitors in folders, with the names in capitals."""
    for path in VISITORS.iterdir():
        folder = tmp_path / "probes" / (right_name(path) or path.stem[:-2]).upper()
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder)
    return tmp_path / "probes"


def answers(samples, train, probes):
    """What a real gallery says."""
    with mien.Gallery(method="classic") as gallery:
        for row in train:
            gallery.enroll(samples[row].person, samples[row].file)
        return [gallery.identify(samples[row].file)[0] for row in probes]


def test_fixed_probes_are_named_as_a_gallery_names_them(probes):
    evaluation = evaluate(PEOPLE, ["classic"], probes=probes)
    samples, ((train, asked),) = evaluation.dataset.samples, evaluation.splits
    assert (len(train), len(asked), evaluation.strangers) == (40, 20, "unenrolled")
    truth = [right_name(samples[row].file) for row in asked]
    given = list(zip([face.name for face in answers(samples, train, asked)], truth, strict=True))
    rates = evaluation.results[0].rates
    assert rates["named"].value == np.mean([name == right for name, right in given if right]) > 0.7
    assert rates["strangers_named"].value == np.mean([bool(n) for n, right in given if not right])
    assert evaluation.results[0].trials.probes["stranger"].sum() == 6


def test_the_command_gives_the_difference_in_json_and_in_the_report(probes, tmp_path):
    methods = ("--method", "classic", "--method", "eigenfaces", "--cropped")
    report = tmp_path / "report.html"
    done = run("evaluate", PEOPLE, "--probes", probes, *methods, "--json", "--report", report)
    found = json.loads(done.stdout)
    assert (found["protocol"]["kind"], found["probes"]) == ("fixed", str(probes))
    classic, eigenfaces = found["results"]
    assert (found["baseline"], classic["differences"]) == ("classic", {})
    assert eigenfaces["differences"].keys() == {"rank1", "named", "strangers_named"}
    for key, gap in eigenfaces["differences"].items():
        expected = eigenfaces[key]["value"] - classic[key]["value"]
        assert gap["low"] < gap["value"] == pytest.approx(expected, abs=1e-5)
    assert "Each method less classic" in report.read_text()


def test_probes_that_cannot_be_meant_name_the_cause(probes):
    with pytest.raises(DataError, match="both enrolled and a probe"):
        evaluate(PEOPLE, ["classic"], probes=PEOPLE)
    for kind, given in (("random", probes), ("fixed", None)):
        with pytest.raises(UsageError, match="--probes"):
            evaluate(PEOPLE, ["classic"], Protocol(kind), probes=given)
    for folder in probes.glob("S[0-9]*"):
        shutil.rmtree(folder)
    with pytest.raises(DataError, match="None of the probes' people"):
        evaluate(PEOPLE, ["classic"], probes=probes)


@pytest.mark.parametrize("kind", ["random", "first", "leave-one-out"])
def test_everyone_is_left_out_in_turn_and_never_learnt_meanwhile(kind):
    dataset = load(PEOPLE)
    labels, splits = dataset.labels, list(Protocol(kind).settled(dataset).splits(dataset))
    smaller = with_people_left_out(splits, labels)
    assert {person for split in smaller for person in labels[split.probes]} == set(range(10))
    for train, probes in smaller:
        assert set(labels[train]) == set(range(10)) - set(labels[probes])
    rates = evaluate(PEOPLE, ["eigenfaces"], Protocol(kind), cropped=True).results[0].rates
    assert rates["named"].value <= rates["rank1"].value
    assert rates["strangers_named"].value < 0.2


def test_people_left_out_are_named_as_a_gallery_without_them_names_them(tmp_path):
    people = shutil.copytree(PEOPLE, tmp_path / "people")
    shutil.rmtree(people / "s06")
    (people / "s06").mkdir()
    for name in ("1", "2"):  # A twin makes sure that some strangers are named.
        shutil.copy(people / f"s05/{name}.png", people / f"s06/{name}.png")
    evaluation = evaluate(people, ["classic"], Protocol("first", 1))
    dataset, (result,) = evaluation.dataset, evaluation.results
    smaller = with_people_left_out(evaluation.splits, dataset.labels)
    named = [bool(face.name) for split in smaller for face in answers(dataset.samples, *split)]
    assert result.trials.left_out["named"].tolist() == named
    assert result.rates["strangers_named"].value == np.mean(named) > 0


def test_a_gallery_too_small_to_leave_people_out_says_so(tmp_path):
    for name in ("s05", "s06"):
        shutil.copytree(PEOPLE / name, tmp_path / name)
    evaluation = evaluate(tmp_path, ["eigenfaces"], cropped=True)
    assert "strangers_named" not in evaluation.results[0].rates
    assert "no stranger rate" in evaluation.warnings[0]


def test_pairs_are_accepted_as_verify_accepts_them(tmp_path):
    names = sorted(folder.name for folder in PEOPLE.iterdir())
    for path in PEOPLE.glob("*/*"):
        name = path.parent.name
        (tmp_path / name).mkdir(exist_ok=True)
        shutil.copy(path, tmp_path / name / f"{name}_000{path.stem}.jpg")
    lines = ["2 4"]
    for fold in (names[:5], names[5:]):
        lines += [f"{name} 1 3" for name in fold[:4]]
        lines += [f"{name} 2 {fold[4]} 4" for name in fold[:4]]
    (tmp_path / "pairs.txt").write_text("\n".join(lines))
    evaluation = evaluate(tmp_path / "pairs.txt", ["classic", "eigenfaces"], cropped=True)
    files = [sample.file for sample in evaluation.dataset.samples]
    verdicts = [
        mien.verify(files[first], files[second], method="classic", cropped=True).same
        for first, second, _ in evaluation.dataset.pairs
    ]
    classic, eigenfaces = evaluation.results
    assert classic.trials.pairs_accepted.tolist() == verdicts
    same, different = np.reshape(verdicts, (2, 2, 4)).mean(axis=(0, 2))
    assert classic.rates["named"].value == same > different
    assert classic.rates["strangers_named"].value == different
    assert eigenfaces.differences.keys() == {"accuracy", "named", "strangers_named"}


def test_a_mistake_is_shown_beside_the_closest_photo_not_the_first(tmp_path):
    (tmp_path / "s06").mkdir()
    shutil.copy(PEOPLE / "s10/3.png", tmp_path / "s06/mislabelled.png")
    evaluation = evaluate(PEOPLE, ["classic"], probes=tmp_path, cropped=True)
    (rival,) = evaluation.results[0].trials.probes["rival"]
    assert evaluation.dataset.samples[rival].file == PEOPLE / "s10/3.png"
    assert "is closest to s10 (3.png)" in html_report(evaluation)


@pytest.mark.parametrize("seed", range(4))
def test_a_difference_is_scipys_on_each_persons_share(seed):
    rng, samples, labels = np.random.default_rng(seed), np.arange(96), np.repeat(range(12), 8)
    ours, theirs = (rng.random(96) < rng.uniform(least, 1, 12)[labels] for least in (0.4, 0))
    found = difference(Outcome(ours, samples), Outcome(theirs, samples), labels)
    shares = [hits.reshape(12, 8).mean(axis=1) for hits in (ours, theirs)]
    exact = stats.permutation_test(
        shares, lambda a, b, axis: (a - b).sum(axis), permutation_type="samples"
    )
    assert found.p == pytest.approx(exact.pvalue)
    assert found[1:3] == pytest.approx(tuple(stats.ttest_rel(*shares).confidence_interval()))


def test_many_photos_of_one_person_are_one_piece_of_evidence():
    samples = np.arange(200)
    ours, theirs = Outcome(samples >= 0, samples), Outcome(samples >= 20, samples)
    assert difference(ours, theirs, samples // 20).sign == 0
    independent = difference(ours, theirs, samples)
    assert (independent.sign, independent.p) == (1, pytest.approx(stats.binomtest(0, 20).pvalue))

import base64
import json
import re
import shutil
import sys

import numpy as np
import pytest
from conftest import PEOPLE, VISITORS, records, right_name, run
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.metrics import roc_curve
from sklearn.neighbors import KNeighborsClassifier

import mien
from mien.errors import DataError
from mien.evaluate import Protocol, calibrate, evaluate, html_report, metrics, reproduce
from mien.evaluate.dataset import LIGHT_SUBSET, Dataset, Sample, load

generators = st.integers(0, 2**32).map(np.random.default_rng)
FIRST_TWO = Protocol("first", 2)


@pytest.fixture
def people(tmp_path):
    return shutil.copytree(PEOPLE, tmp_path / "people")


def listed(folder, text):
    path = folder / "list.csv"
    path.write_bytes(text.encode())
    return [(str(s.file.relative_to(folder)), s.person, s.groups) for s in load(path).samples]


@given(generators)
def test_the_curve_is_scikit_learns(rng):
    genuine, impostor = rng.normal(1, 1, 30).round(1), rng.normal(0, 1, 200).round(1)
    truth, scores = np.r_[np.ones(30), np.zeros(200)], np.r_[genuine, impostor]
    false, true, _ = roc_curve(truth, scores, drop_intermediate=False)
    ours = metrics.curve(genuine, impostor)
    assert np.allclose(np.array(ours)[:, 1:], [false[::-1], true[::-1]])
    assert ours.true_accepts_at(0.101) == pytest.approx(true[false <= 0.101].max())


def test_the_equal_error_of_two_normals():
    impostor = np.random.default_rng(0).normal(size=100_000)
    assert metrics.curve(impostor + 2, impostor).equal_error() == pytest.approx(0.1587, abs=0.003)
    assert metrics.curve(impostor + 20, impostor).equal_error() == 0


def test_missed_faces_are_errors_at_every_threshold():
    curve = metrics.curve(np.array([-np.inf, 1, 1, 1]), np.array([-np.inf, 0]))
    assert (curve.equal_error(), curve.true_accepts_at(0.5)) == (0.25, 0.75)


def test_intervals_cover_the_truth_when_a_persons_photos_fail_together():
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(40), 10)
    hits = [(rng.random(40) < 0.7)[labels] for _ in range(100)]
    rates = [metrics.share(hit, np.arange(400), labels) for hit in hits]
    assert 88 <= sum(rate.low <= 0.7 <= rate.high for rate in rates) < 100
    assert metrics.share(np.ones(400, bool), np.arange(400), labels).low < 0.995


def test_a_folds_threshold_comes_from_the_other_folds():
    scores, same = np.array([1.0, 2, 11, 12]), np.array([False, True, False, True])
    verdicts = metrics.pair_verdicts(scores, same, np.array([0, 0, 1, 1]))
    assert verdicts.tolist() == [True, False, False, True]


@given(
    st.lists(st.integers(1, 6), max_size=8),
    st.sampled_from(["random", "first", "open-set", "leave-one-out"]),
)
def test_no_photo_is_on_both_sides_of_a_split(counts, kind):
    counts = [3, 4, *counts]
    dataset = Dataset([Sample(PEOPLE, str(p)) for p, n in enumerate(counts) for _ in range(n)])
    for train, probes in Protocol(kind, 2, 3).settled(dataset).splits(dataset):
        assert not set(train) & set(probes)
        strangers = set(dataset.labels[probes]) - set(dataset.labels[train])
        assert bool(strangers) == (kind == "open-set")
        if kind != "leave-one-out":
            assert set(np.bincount(dataset.labels[train])) <= {0, 2}


@pytest.mark.parametrize("kind", ["first", "leave-one-out"])
def test_a_protocol_says_when_it_has_no_use_for_train(kind, caplog):
    Protocol(kind, 2).settled(load(PEOPLE))
    assert ("no effect" in caplog.text) == (kind == "leave-one-out")


@pytest.mark.parametrize(
    "text",
    [
        "file,name,site\ns05/1.png,Ada L,a\ns06/1.png,Bob,b\ns05/2.png,Ada L,a\n",
        '\ufeffsep=;\r\n"Site";"File";"Name";\r\na;s05\\1.png;Ada L;\r\n;;;\r\n'
        "b;S06\\1.PNG;Bob;\r\nA;s05\\2.png;ada  l ;",
        "Our photos, 2026\n\nFile name\tPerson\tsite\ns05/1.png\tAda L\ta\n\ns06/1.png\tBob\tb\n"
        "File name\tPerson\tsite\n./s05/2.png\tAda L\ta\n",
        'path, label, site\rs05/1.png, "Ada L", a\rs06/1.png, Bob, b\rs05/2.png, Ada L, a',
    ],
)
def test_a_label_list_reads_the_same_however_it_was_saved(people, text):
    ada, bob = ("Ada L", {"site": "a"}), ("Bob", {"site": "b"})
    assert listed(people, text) == [("s05/1.png", *ada), ("s06/1.png", *bob), ("s05/2.png", *ada)]


@pytest.mark.parametrize(
    "text",
    [
        "2\t1\nA_B\t1\t2\nA_B\t1\tC\t3\nC\t3\t4\nC\t4\tA_B\t2\n",
        "\ufeffLFW pairs;;;\r\n2026;;;\r\nExported by me;;;"
        "\r\n2;1;;\r\nA_B;1;2;\r\nA_B;1,0;C;3\r\n;;;\r\nC;3;4;\r\nC;4;A B;2\r\n",
        '2,1,,\n"A_B",0001,2.0,\nA_B,1,C,3\nC,3,4,\n# the last\nC,4,A_B,2',
        "2 1\n A_B 1 2\nA_B  1 C 3\n\nC 3 4\nC 4 A_B 2 \n",
    ],
)
def test_a_pair_list_reads_the_same_however_it_was_saved(tmp_path, text):
    files = ["A_B/A_B_0001.jpg", "A_B/A_B_0002.jpg", "C/C_0003.jpg", "C/C_0004.jpg"]
    assert [file for file, *_ in listed(tmp_path, text)] == files
    assert load(tmp_path / "list.csv").pairs == [(0, 1, 0), (0, 2, 0), (2, 3, 1), (3, 1, 1)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "neither a header"),
        ("file,name\n", "no labelled photos"),
        ("file,name\na.png,\n", "line 2 lacks a name"),
        ("file,name\na.png,Lovelace, Ada\n", "line 2 has more cells"),
        ("file,name,person\na.png,A,B\n", "'name' and 'person' mean the same"),
        ("1 2\nA 1 2\nA 1 B 1\n", "announces 4 pairs"),
        ("1 1\nA 1 2\nA one B 1\n", "line 3"),
    ],
)
def test_an_ambiguous_list_names_the_cause(tmp_path, text, cause):
    with pytest.raises(DataError, match=cause):
        listed(tmp_path, text)


def test_the_research_layouts(shared):
    orl, yale, yale_b = (load(shared / "data" / name) for name in ("orl", "yale", "yaleb"))
    assert [sample.file.name for sample in orl.samples[:10]] == [f"{n}.pgm" for n in range(1, 11)]
    assert (len(yale.people), len(yale.samples)) == (15, 165)
    subsets = yale_b.group(LIGHT_SUBSET)[yale_b.labels == 0]
    assert np.unique(subsets, return_counts=True)[1].tolist() == [7, 12, 12, 14, 19]


def test_rank_one_is_that_of_a_plain_nearest_neighbour(tmp_path):
    recipe = tmp_path / "pixels.toml"
    recipe.write_text('size = [92, 112]\n[[stage]]\nuse = "NearestNeighbour"')
    (result,) = evaluate(PEOPLE, [str(recipe)], Protocol("first", 1), cropped=True).results
    images = np.array([Image.open(path) for path in sorted(PEOPLE.glob("*/*"))]).reshape(10, 4, -1)
    oracle = KNeighborsClassifier(1).fit(images[:, 0] / 255, range(10))
    expected = oracle.score(images[:, 1:].reshape(30, -1) / 255, np.repeat(range(10), 3))
    assert result.rates["rank1"].value == pytest.approx(expected)
    assert expected < 1


def test_an_open_set_evaluation_decides_as_a_gallery_does(method):
    evaluation = evaluate(PEOPLE, [method], Protocol("open-set", 2, 1))
    samples, (split,) = evaluation.dataset.samples, evaluation.splits
    with mien.Gallery(method=method) as gallery:
        for row in sorted(split.train):
            gallery.enroll(samples[row].person, samples[row].file)
        faces = [gallery.identify(samples[row].file)[0] for row in split.probes]
    probes = evaluation.results[0].trials.probes
    assert np.allclose(probes["best_score"], [face.score for face in faces], atol=1e-3)
    assert probes["named"].tolist() == [face.name is not None for face in faces]
    assert 0 < probes["stranger"].sum() < len(probes)


def test_missed_and_damaged_photos_stay_in_the_count(people):
    clean = evaluate(people, ["classic"], FIRST_TWO).results[0]
    assert clean.trials.probes["rank"][[2, 3]].tolist() == [0, 0]
    Image.new("L", (92, 112)).save(people / "s06/3.png")
    (people / "s06/4.png").write_text("gone")
    (people / "s06/Thumbs.db").write_text("not a photo")
    done = run("evaluate", people, "--protocol", "first", "--train", 2, "--json", status=1)
    (result,) = json.loads(done.stdout)["results"]
    assert (result["genuine_trials"], result["missed"]) == (20, 2)
    assert result["rank1"]["value"] == pytest.approx(clean.rates["rank1"].value - 0.1)
    assert "s06/4.png" in done.stderr


def test_a_copy_across_a_split_is_noticed_even_if_saved_again(people):
    shutil.copy(people / "s05/1.png", people / "s05/2.png")
    assert evaluate(people, ["classic"], FIRST_TWO, cropped=True).warnings == []
    Image.open(people / "s06/1.png").save(people / "s06/5.jpg", quality=90)
    (warning,) = evaluate(people, ["classic"], FIRST_TWO, cropped=True).warnings
    assert re.search(r"1 pair.*s06/1.png and .*s06/5.jpg", warning)


def test_a_method_that_cannot_be_fitted_does_not_stop_the_others():
    done = run(
        *("evaluate", PEOPLE, "--method", "fisherfaces", "--method", "eigenfaces", "--train", 1),
        status=1,
    )
    assert "fisherfaces could not be fitted" in done.stderr
    assert re.search(r"eigenfaces +\d+\.\d% \(", done.stdout)


@pytest.mark.parametrize(
    ("kept", "cause"), [("s05/*", "at least two people"), ("*/1.png", "only one photo")]
)
def test_too_little_data_names_the_cause(people, kept, cause):
    for path in set(people.glob("*/*")) - set(people.glob(kept)):
        path.unlink()
    with pytest.raises(DataError, match=cause):
        evaluate(people, ["classic"])


def test_pairs_are_scored_as_verify_scores_them(models, shared, tmp_path):
    lines = (shared / "data/lfw/pairs.txt").read_text().splitlines()[1:]
    chosen = [line for start in (0, 300, 600, 900) for line in lines[start : start + 5]]
    (tmp_path / "pairs.txt").write_text("\n".join(["2 5", *chosen]))
    (tmp_path / "lfw").symlink_to(shared / "data/lfw")
    evaluation = evaluate(tmp_path / "pairs.txt", ["neural", "eigenfaces"])
    neural, eigenfaces = evaluation.results
    assert neural.rates["accuracy"].value == 1 > eigenfaces.rates["accuracy"].value
    first, second, _ = evaluation.dataset.pairs[0]
    verdict = mien.verify(*(evaluation.dataset.samples[row].file for row in (first, second)))
    assert neural.trials.pair_scores[0] == pytest.approx(verdict.score, abs=1e-3)
    assert html_report(evaluation).count("<figure>") == 16


def test_the_report_is_one_file_in_which_names_stay_text(people, tmp_path):
    rows = [f"{p.parent.name}/{p.name},<b>{p.parent.name},<i>{p.stem}" for p in people.glob("*/*")]
    (people / "list.csv").write_text("\n".join(["file,name,<u>shot", *sorted(rows)]))
    report = tmp_path / "out/report.html"
    methods = ("--method", "classic", "--method", "eigenfaces")
    done = run("evaluate", people / "list.csv", *methods, "--train", 1, "--report", report)
    assert "Ranked first, by <u>shot" in done.stdout
    page = report.read_text()
    assert "&lt;b&gt;s" in page
    assert not re.search(r"<[biu]>|<script|href=|src=\"(?!data:)", page)
    charts = re.findall(r'alt="([^"]*)" src="data:image/svg\+xml;base64,([^"]*)"', page)
    assert [alt.split()[0] for alt, _ in charts] == ["ROC", "DET", "CMC", "Accuracy"]
    assert all(b"<svg" in base64.b64decode(chart) for _, chart in charts)
    assert "The basis of eigenfaces" in page


def test_a_report_without_its_extra_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    monkeypatch.delitem(sys.modules, "mien.evaluate.charts", raising=False)
    with pytest.raises(mien.MienError, match=r"pip install .*report"):
        __import__("mien.evaluate.charts")


@pytest.fixture
def visitors(tmp_path):
    rows = [f"{path},{right_name(path) or path.stem[:-2]}" for path in VISITORS.iterdir()]
    (tmp_path / "visitors.csv").write_text("\n".join(["file,name", *rows]))
    return tmp_path / "visitors.csv"


def test_a_few_strangers_cannot_lower_the_threshold(enrolled, visitors):
    (found,) = records(run("calibrate", visitors, "-g", enrolled(), "--json"))
    assert found["threshold"] == found["previous"]
    assert (found["strangers"], found["known"], found["known_named"]) == (6, 14, 14)


def test_a_named_stranger_raises_the_threshold_until_a_rebuild(enrolled, visitors):
    path, twin = enrolled(), VISITORS / "s05-5.png"
    visitors.write_text(visitors.read_text().replace(f"{twin},s05", f"{twin},twin"))
    with mien.Gallery(path) as gallery:
        before = gallery.threshold()
        assert calibrate(visitors, gallery, save=False).strangers_named_before == 1
        assert gallery.threshold() == before
        assert calibrate(visitors, gallery).threshold == gallery.threshold() > before
    with mien.Gallery(path) as gallery:
        assert gallery.identify(twin)[0].name is None
        gallery.forget("s27")
        assert gallery.threshold() > before + 0.1
        gallery.rebuild()
        assert gallery.identify(twin)[0].name == "s05"


def test_enough_strangers_lower_the_threshold_and_the_target_holds(models, shared, tmp_path):
    photos = sorted(shared.glob("data/lfw/*/*_0001.jpg"))
    rows = [f"{path},{path.parent.name}" for path in photos[20:170]]
    (tmp_path / "list.csv").write_text("\n".join(["file,name", *rows]))
    with mien.Gallery() as gallery:
        for path in photos[:20]:
            gallery.enroll(path.parent.name, path)
        found = calibrate(tmp_path / "list.csv", gallery, false_alarms=0.2)
        assert found.threshold < found.previous
        reports = gallery.identify_all(photos[170:370], false_alarms=0.2)
        assert 0.03 < np.mean([face.name is not None for r in reports for face in r.faces]) <= 0.2


def test_reproduce_puts_ours_beside_the_published(shared, tmp_path):
    (tmp_path / "att_faces").symlink_to(shared / "data/orl")
    done = run(
        "reproduce",
        "--data",
        tmp_path,
        "--only",
        "wavelets",
        "--only",
        "fisher",
        "--runs",
        1,
        "--json",
    )
    blocks, features, fisher, claims = records(done)
    assert [row[1] for row in blocks["rows"][1:]] == ["112", "112", "30", "17", "7", "8"]
    assert int(blocks["rows"][1][2]) > 100 > 15 > int(blocks["rows"][-1][2])
    assert features["rows"][-1][:2] == ["Wavelet + PCA (22)", "95.0"]
    assert "Raw pixels is 15 points better" in features["notes"][-2]
    assert "main conclusion" in features["notes"][-1] and "reversed" in features["notes"][-1]
    at_two = {row[0]: row[1] for row in fisher["rows"]}
    assert float(at_two["Direct LDA"]) < 60 < float(at_two["Direct LDA, regularised"])
    for *_, lead, p, verdict in claims["rows"][1:]:
        sure = {"+": "agrees", "-": "DIFFERS"}[lead[0]]
        assert verdict == (sure if float(p.lstrip("<")) < 0.05 else "tie")
    assert {"agrees", "tie"} <= {row[-1] for row in claims["rows"]}
    assert all(85 < float(row[-1]) <= 100 for row in fisher["rows"][1:-2])
    assert "Left out fisher on Yale" in done.stderr


def test_reproduce_runs_every_other_experiment(shared, tmp_path):
    (tmp_path / "yaleb").mkdir()
    for person in sorted((shared / "data/yaleb").iterdir())[:3]:
        (tmp_path / "yaleb" / person.name).symlink_to(person)
    light, nnda, edges = reproduce(tmp_path, ["light", "nnda", "edges"], runs=1)
    errors = {row[0]: float(row[5]) for row in light.rows[1:]}
    assert errors["Tan-Triggs"] < errors["None"] / 3
    assert nnda.rows[0] == ["PCA", "LDA (OD)", "NNDA"]
    assert len(edges.rows) == 5

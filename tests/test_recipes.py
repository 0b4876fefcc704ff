import re
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from conftest import PEOPLE, ROOT, VISITORS, records, right_name, run, side_by_side

import mien
from mien.evaluate import evaluate
from mien.methods.contracts import precomputed
from mien.methods.registry import MODULES, choice_of, get_method

RECIPES = [name for name in mien.methods() if name not in MODULES]
FISHER = '[[stage]]\nuse = "Fisherfaces"\nvectors = "OD"\n'


@pytest.fixture
def recipe(tmp_path):
    def write(text):
        (tmp_path / "mine.toml").write_bytes(text.encode())
        return str(tmp_path / "mine.toml")

    return write


def ranked_first(faces_by_file):
    known = [(right_name(file), faces) for file, faces in faces_by_file if right_name(file)]
    return np.mean([faces[0].candidates[0].name == name for name, faces in known])


@pytest.mark.parametrize("name", RECIPES)
def test_every_recipe_serves_a_stored_gallery(name, tmp_path):
    with mien.Gallery(tmp_path / "gallery", method=name) as gallery:
        gallery.enroll_folder(PEOPLE, cropped=True)
    with mien.Gallery(tmp_path / "gallery") as gallery:
        assert gallery.method == name
        reports = list(gallery.identify_all(VISITORS, cropped=True))
    assert ranked_first((report.file, report.faces) for report in reports) >= 0.5
    wrong = [r.file for r in reports if r.faces[0].name not in (None, right_name(r.file))]
    # The recipes together see about 200 strangers' photos, of which the target allows two a name.
    assert len(wrong) <= 2 and not any(map(right_name, wrong)), wrong


def test_doing_the_fixed_stages_once_gives_the_very_same_fit(recipe):
    text = f'size = [16, 20]\n[[stage]]\nuse = "TanTriggs"\n[[stage]]\nuse = "DCTBlock"\n{FISHER}'
    matcher, labels = get_method(recipe(text)).matcher, np.arange(150) % 5
    vectors = np.random.default_rng(0).random((150, 320), np.float32)
    rest, features = precomputed(matcher, vectors)
    assert len(rest.stages) == 2
    whole, quick = matcher.fit(vectors, labels), rest.fit(features, labels)
    assert whole.keys() == quick.keys()
    assert np.allclose(matcher.scores(quick, vectors), matcher.scores(whole, vectors))
    assert np.allclose(rest.scores(quick, features), matcher.scores(whole, vectors))


def test_the_manuals_recipe_outlives_its_file(recipe, tmp_path):
    text = re.search(r"```toml\n(.*?)```", (ROOT / "docs/recipes.md").read_text(), re.DOTALL)[1]
    gallery, path = ("-g", tmp_path / "gallery"), recipe(text)
    run("enroll", PEOPLE, *gallery, "--method", path)
    recipe(text.replace("cosine", "euclidean"))
    assert "another version" in run("enroll", PEOPLE, *gallery, "--method", path, status=2).stderr
    Path(path).unlink()
    (result,) = records(run("identify", VISITORS / "s12-5.png", *gallery, "--json"))
    assert result["faces"][0]["candidates"][0]["name"] == "s12"


@pytest.mark.parametrize(
    "front", ['describer = "neural"', 'describer = "classic"', 'detector = "yunet"']
)
def test_stages_combine_with_the_main_methods(front, recipe, models):
    with mien.Gallery(method=recipe(f'{front}\n[[stage]]\nuse = "OneVsRestSVM"')) as gallery:
        gallery.enroll_folder(PEOPLE)
        assert ranked_first((r.file, r.faces) for r in gallery.identify_all(VISITORS)) > 0.9


def test_a_recipe_keeps_the_cascade_that_it_names(recipe, tmp_path):
    shutil.copy(Path(cv2.data.haarcascades, "haarcascade_fullbody.xml"), tmp_path / "bodies.xml")
    photo = VISITORS / "s12-5.png"
    assert mien.locate(photo, method=recipe(FISHER))
    with mien.Gallery(method=recipe(f'detector = "bodies.xml"\n{FISHER}')) as gallery:
        (tmp_path / "bodies.xml").unlink()
        assert gallery.identify(photo) == []


def test_people_can_come_and_go_while_a_recipe_cannot_be_fitted():
    ada, bob = sorted((PEOPLE / "s06").iterdir()), sorted((PEOPLE / "s12").iterdir())
    with mien.Gallery(method="fisherfaces") as gallery:
        gallery.enroll("Ada", ada)
        outcomes = gallery.enroll("Bob", [*bob[:3], side_by_side(ada[0], bob[3])])
        assert {outcome.status for outcome in outcomes} == {"added"}
        (face,) = gallery.identify(bob[3])
        assert (face.name, face.threshold, face.candidates[0].name) == (None, None, "Bob")
        assert face.reason == "too few people to set a threshold"
        gallery.forget("Bob")
        with pytest.raises(mien.GalleryError, match="at least two people"):
            gallery.identify(ada[0])
        gallery.rebuild("classic")
        assert gallery.identify(ada[0])[0].name == "Ada"


def test_verify_does_not_swap_a_recipe_for_another_method():
    with pytest.raises(mien.UsageError, match="learns from a gallery"):
        mien.verify(VISITORS / "s12-5.png", VISITORS / "s12-5.png", method="eigenfaces")


def test_a_recipe_typed_on_windows_is_the_same_recipe(recipe):
    clean = choice_of(recipe(FISHER))
    assert (
        choice_of(
            recipe('\ufeffDetector = "Cascade"\r\n[[Stage]]\r\nVectors="OD"\r\nUse="Fisherfaces"')
        )
        == clean
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", r"one or more \[\[stage\]\]"),
        ("[[stage]\n", "line 1"),
        ("[[stage]]\nvectors = 1", "needs a line such as"),
        (f"sise = [9, 9]\n{FISHER}", "did you mean size"),
        (f"size = [9, 9999]\n{FISHER}", "16 to 256"),
        (f'detector = "absent.xml"\n{FISHER}', "No such file"),
        ('[[stage]]\nuse = "Fishfaces"', "did you mean Fisherfaces"),
        ('[[stage]]\nuse = "os.system"', "no stage"),
        (f"{FISHER}components = 3", "did you mean n_components"),
        (FISHER.replace("OD", "XD"), "XD"),
        (f"{FISHER}n_components = -1", "n_components"),
        (f'[[stage]]\nuse = "NearestMean"\n{FISHER}', "only the last stage"),
    ],
)
def test_a_wrong_recipe_names_the_cause_before_anything_is_enrolled(recipe, text, cause):
    with pytest.raises(mien.UsageError, match=cause), mien.Gallery(method=recipe(text)) as gallery:
        gallery.enroll("Ada", VISITORS / "s12-5.png")


def test_classic_is_two_ordinary_stages(recipe):
    stages = '[[stage]]\nuse = "LogGabor"\n[[stage]]\nuse = "RegionalLDA"\ngrid = [20, 16]'
    scores = []
    for method in ("classic", recipe(stages)):
        with mien.Gallery(method=method) as gallery:
            gallery.enroll_folder(PEOPLE)
            candidates = [report.faces[0].candidates for report in gallery.identify_all(VISITORS)]
            scores.append([score for ranking in candidates for _, score in ranking])
    assert np.corrcoef(scores)[0, 1] > 0.9999  # A recipe's scores have another scale.


def test_a_recipe_can_say_not_a_face(recipe):
    blotches = (
        np.random.default_rng(0).integers(0, 256, (14, 12), np.uint8).repeat(8, 0).repeat(8, 1)
    )
    with mien.Gallery(method=recipe(f'[[stage]]\nuse = "FaceSpace"\n{FISHER}')) as gallery:
        gallery.enroll_folder(PEOPLE, cropped=True)
        reports = gallery.identify_all([blotches, VISITORS], cropped=True)
        assert [report.faces[0].reason for report in reports] == ["not a face"] + [None] * 20


def test_only_estimators_are_offered_as_stages(recipe):
    with pytest.raises(mien.UsageError, match="choose from") as refusal:
        mien.locate(VISITORS / "s12-5.png", method=recipe('[[stage]]\nuse = "?"'))
    assert not {"Contour", "EmptyNullSpaceWarning"} & set(re.findall(r"\w+", str(refusal.value)))


def test_a_new_method_takes_one_file_and_one_catalogue_line(tmp_path, monkeypatch):
    page = (ROOT / "docs/architecture.md").read_text()
    example = re.search(r"```python\n(.*?)\nprint", page, re.DOTALL)[1]
    (tmp_path / "tiny.py").write_text(f"{example}\nbuild = lambda: tiny")
    monkeypatch.setattr(mien.methods, "__path__", [*mien.methods.__path__, str(tmp_path)])
    monkeypatch.setitem(MODULES, "tiny", "Tiny grey crops.")

    assert "tiny" in mien.methods()
    with mien.Gallery(tmp_path / "gallery", method="tiny") as gallery:
        gallery.enroll_folder(PEOPLE, cropped=True)
    with mien.Gallery(tmp_path / "gallery") as gallery:
        reports = gallery.identify_all(VISITORS, cropped=True)
        assert ranked_first((report.file, report.faces) for report in reports) > 0.7
    assert mien.verify(PEOPLE / "s12/1.png", PEOPLE / "s12/1.png", method="tiny").same
    assert evaluate(PEOPLE, ["tiny"], cropped=True).results[0].rates["rank1"].value > 0.7

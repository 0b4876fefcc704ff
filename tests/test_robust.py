"""The `robust` method, the model that it ships with, and what a failed fit falls back to."""

import logging
import shutil
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from conftest import PEOPLE, VISITORS, records, run
from PIL import Image

from mien import Gallery, aam
from mien.aam.settings import SHIPPED
from mien.archive import Archive
from mien.media.photo import Photo
from mien.methods import get_method, robust
from mien.methods.contracts import TemplateMatcher
from mien.pipeline.landmarks import fit_all
from mien.types import FAIR_QUALITY

FACE = VISITORS / "s12-5.png"
NOISE = np.random.default_rng(0).integers(0, 256, (112, 92, 3), np.uint8)


def embeddings(method, photos, cropped=False):
    def largest(photo):
        face = max(method.faces(photo, cropped), key=lambda face: face.size)
        return method.embedder.embed(photo, face).embedding

    return np.array([largest(Photo(photo)) for photo in photos])


def recipe(folder, describer):
    shutil.copyfile(SHIPPED, folder / "faces.npz")
    table = '[aam]\nmodel = "faces.npz"\n[[stage]]\nuse = "NearestNeighbour"\n'
    (file := folder / "fitted.toml").write_text(f'describer = "{describer}"\n{table}')
    return get_method(file)


def test_the_shipped_model_is_small_and_the_default():
    assert SHIPPED.stat().st_size <= 3_000_000
    assert aam.AAM.load().eye_points == [list(range(8, 14)), list(range(27, 33))]
    (face,) = records(run("aam", "fit", FACE, "--json"))[0]["faces"]
    assert face["converged"] and len(face["points"]) == 46


def test_it_names_people_without_scikit_learn_or_scipy():
    code = (
        "import sys, mien.cli; mien.cli.app(sys.argv[1:], standalone_mode=False);"
        "assert not {'sklearn', 'scipy', 'openvino'} & set(sys.modules)"
    )
    photos = FACE, VISITORS / "stranger-s34-1.png"
    command = sys.executable, "-c", code, "identify", *photos, "--known", PEOPLE
    output = subprocess.check_output([*command, "--method", "robust"], text=True)
    assert [line.split()[-3] for line in output.splitlines()[1:]] == ["s12", "unknown"]


def test_its_matcher_has_templates_for_grouping():
    method = get_method("robust")
    rows = embeddings(method, [FACE, PEOPLE / "s12/4.png", PEOPLE / "s11/1.png"])
    assert isinstance(method.pairwise.matcher, TemplateMatcher) and rows.dtype == np.float32
    templates = method.pairwise.matcher.fit(rows, np.arange(3))["templates"]
    assert templates[0] @ templates[1] > templates[0] @ templates[2]


def test_a_failed_fit_falls_back_to_the_eyes_with_one_notice(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("mien"), "propagate", True)
    method, photo = robust.build(), Photo(NOISE)
    with caplog.at_level(logging.INFO, "mien"):
        method.faces(Photo(FACE))
        assert not caplog.messages
        (face,), _ = (method.faces(photo, cropped=True) for _ in range(2))
    assert ["aligned by their eyes" in message for message in caplog.messages] == [True]
    assert np.allclose(face.eyes, get_method("classic").detector.whole(photo).eyes)
    embedded = method.embedder.embed(photo, face)
    assert np.linalg.norm(embedded.embedding) == pytest.approx(1)
    assert embedded.ceiling < FAIR_QUALITY


@pytest.mark.parametrize(("describer", "kept"), [("classic", 1), ("geometry", 0)])
def test_a_recipe_keeps_an_unfitted_face_unless_it_needs_the_points(tmp_path, describer, kept):
    assert len(recipe(tmp_path, describer).faces(Photo(NOISE), cropped=True)) == kept


def test_a_usual_crop_is_fitted_and_a_tight_one_taken_as_it_stands():
    method, tight = get_method("robust"), np.array(Image.open(FACE))[38:106, 14:78]
    assert method.faces(Photo(FACE), cropped=True)[0].eyes_found
    (face,) = method.faces(Photo(tight), cropped=True)
    assert not face.eyes_found and method.embedder.embed(Photo(tight), face).ceiling == 1


def test_people_who_are_turned_too_far_to_fit_are_not_grouped_together(shared):
    photos = sorted(shared.glob("data/pointing04/*/*[+-]0[+-][034]*.jpg"))
    with Gallery(method="robust") as gallery:
        reports = Archive(gallery).scan(photos)
    groups = [(f.group, Path(r.file).parent) for r in reports for f in r.faces if f.group]
    pairs = [a == b for (one, a), (other, b) in combinations(groups, 2) if one == other]
    assert len(pairs) > 100 and np.mean(pairs) > 0.95


def test_yale_b_crops_are_fitted_from_the_eyes_of_a_tight_crop(shared, tmp_path):
    photos = sorted(shared.glob("data/yaleb/*/*A+000E+00.png"))[::2]
    fits = [report.faces[0] for report in fit_all(photos, aam.AAM.load(), cropped=True)]
    assert np.mean([fit.converged for fit in fits]) > 0.7
    method = recipe(tmp_path, "classic")
    apart = [np.ptp(method.faces(Photo(photo), cropped=True)[0].eyes[:, 0]) for photo in photos]
    assert np.mean(np.array(apart) > 42) > 0.85


def test_turned_faces_stand_out_more_than_with_classic(shared):
    people = sorted(folder for folder in (shared / "data/muct").iterdir() if folder.is_dir())[:32:2]
    frontal = [min(folder.glob("*a-*.jpg")) for folder in people]
    turned = [max(folder.glob("*c-*.jpg")) for folder in people]

    def lead(method):
        fitted = method.matcher.fit(embeddings(method, frontal), np.arange(len(people)))
        scores = method.matcher.scores(fitted, embeddings(method, turned))
        strangers = scores[~np.eye(len(people), dtype=bool)]
        return (scores.diagonal().mean() - strangers.mean()) / strangers.std()

    method = get_method("robust")
    assert lead(method) > 1.2 * lead(get_method("classic"))
    front, side = (
        method.embedder.embed(photo, method.faces(photo)[0]).ceiling
        for photo in (Photo(frontal[0]), Photo(turned[0]))
    )
    assert side < 0.9 < front

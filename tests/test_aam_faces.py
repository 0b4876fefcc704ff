"""Appearance models on real faces, in Python, in recipes and from the command line."""

import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from conftest import PEOPLE, VISITORS, records, run
from PIL import Image

import mien
from mien import aam
from mien.aam.bands import CENTRE, SCALE, Crop, pyramid
from mien.aam.shapes import as_complex, as_points
from mien.errors import ModelError, UsageError
from mien.evaluate import appearance
from mien.methods.registry import get_method
from mien.pipeline.landmarks import portrait

FACE = PEOPLE / "s11/1.png"


@pytest.fixture(scope="module")
def muct(shared):
    training, others = appearance.halves(shared / "data/muct")
    probes = appearance.probes(appearance.seen_from(others, appearance.FRONTAL)[::6])
    return [face for face in training if face.angles[1] == 0][::3] + training[1:60:5], probes


@pytest.fixture(scope="module")
def model(muct):
    return aam.train(sorted(set(muct[0]), key=lambda face: face.photo), trials=800)


@pytest.fixture(scope="module")
def file(model, tmp_path_factory):
    model.save(path := tmp_path_factory.mktemp("aam") / "faces.npz")
    return path


def error(model, probes):
    return np.mean([probe.error(model.fit(probe.photo, probe.eyes).points) for probe in probes])


def test_it_fits_new_people_also_in_side_light(model, muct, shared):
    assert model.eye_points[0] == [27, 28, 29, 30, 31, 68, 69, 70, 71]
    assert error(model, muct[1]) < 4.2
    assert error(model, appearance.side_lit(muct[1], model, shared / "data/yaleb")) < 6


@pytest.mark.parametrize(
    "choices",
    [
        ("grey", "model", "regression"),
        ("rgb", "ratio", "compositional"),
        ("hhg", "histogram", "compositional"),
        ("hill", "none", "compositional"),
    ],
)
def test_a_training_face_is_recovered_and_the_residual_never_rises(muct, choices):
    faces = appearance.seen_from(muct[0], appearance.FRONTAL)[:6]
    model = aam.train(faces, aam.Settings(*choices, components=False))
    (probe,) = appearance.probes(faces[:1])
    crop = Crop.at(probe.photo, as_complex(model.eye_weights @ probe.points))
    truth, level = crop.from_photo(as_complex(probe.points)), model.whole.levels[1]
    shape, costs = model.whole.descend(level, pyramid(crop.pixels, choices[0]), truth + 2 + 1j)
    assert np.abs((shape - truth).mean()) < 0.8
    assert costs == sorted(costs, reverse=True)
    assert np.allclose(level.basis @ level.basis.T, np.eye(len(level.basis)), atol=1e-3)
    assert np.abs(level.basis @ level.updates[0, : len(level.mean)]).max() < 1e-4


def test_fits_without_a_whole_face_fail(model, muct):
    probe, random = muct[1][0], np.random.default_rng(0)
    for pixels in (np.zeros((640, 480, 3), "u1"), random.integers(0, 256, (640, 480, 3), "u1")):
        assert not model.fit(pixels, probe.eyes).converged
    pixels, chin = probe.photo.scaled(1), int(probe.points[7, 1])
    assert model.fit(pixels[: chin - 15], probe.eyes).converged
    assert not model.fit(pixels[:, : int(probe.eyes[0, 0])].copy(), probe.eyes).converged


def test_turning_is_measured_undone_and_limited(model, muct):
    face = portrait(muct[1][0].photo.scaled(1), model)
    assert np.array_equal(face.turned(0, 0).pixels, face.pixels)
    turned = face.turned(15)
    assert turned.points[67, 0] > face.points[67, 0] + 3
    assert turned.angles[0] - face.angles[0] == pytest.approx(15, abs=4)
    there = model.pose.turned(as_complex(face.points), to=(15, 0))
    back = model.pose.turned(there, to=(0, 0), start=(15, 0))
    assert np.abs(back - as_complex(face.points)).max() < 0.5
    assert face.turned(0, 15).points[67, 1] < face.points[67, 1]
    with pytest.raises(UsageError, match="at most 20"):
        face.turned(21)
    with pytest.raises(mien.FaceError, match="beyond 20"):
        face.turned(20).turned(20).frontal()


def test_relighting_removes_most_of_a_lamp(model, muct):
    face = portrait(muct[1][1].photo.scaled(1), model)

    def imbalance(seen):
        texture = model.appearance.log_texture(seen.pixels, as_complex(seen.points))
        frame = model.appearance.frame
        return (texture * np.sign(frame.places.real))[frame.outside == 0].mean()

    lit = face.relit(face.lamp(60))
    assert imbalance(lit) > 0.3
    assert abs(imbalance(lit.relit())) < imbalance(lit) / 3
    assert np.array_equal(lit.pixels[:50], face.pixels[:50])


def test_geometric_features_ignore_similarities(model, muct):
    points = muct[1][0].points
    features = aam.geometric_features(model, points)
    moved = as_points(as_complex(points) * (2 + 1j) * SCALE + CENTRE)
    assert np.allclose(aam.geometric_features(model, moved), features)
    assert 0.3 < features.std() < 3


def test_the_file_keeps_the_model_and_bad_files_say_what_to_do(model, file, muct, tmp_path):
    assert error(aam.AAM.load(file), muct[1][:1]) == error(model, muct[1][:1])
    (tmp_path / "cut.npz").write_bytes(file.read_bytes()[:9000])
    np.savez(tmp_path / "other.npz", a=1)
    np.savez(tmp_path / "newer.npz", mien_aam_version=99)
    for name, advice in (("cut", "Copy it again"), ("other", "aam train"), ("newer", "Upgrade")):
        with pytest.raises(ModelError, match=f"{name}.npz.*{advice}"):
            aam.AAM.load(tmp_path / f"{name}.npz")


def test_the_commands(shared, tmp_path):
    for source in (shared / "data/imm_frontal").glob("0[1-6]_01.*"):
        shutil.copyfile(source, tmp_path / source.name)
    (tmp_path / "06_01.jpg").unlink()
    file, photo = tmp_path / "m.npz", tmp_path / "01_01.jpg"
    done = run("aam", "train", tmp_path, "-o", file, "--update", "compositional")
    assert "73 points from 5 photos" in done.stdout
    assert "06_01.asf" in done.stderr
    assert "--force" in run("aam", "train", tmp_path, "-o", file, status=2).stderr
    run("aam", "train", tmp_path, "-o", tmp_path / "quick.npz", "--trials", 100, "--no-components")
    assert len(aam.AAM.load(tmp_path / "quick.npz").whole.levels) == 3

    drawing = ("--model", file, "--json", "--draw", tmp_path / "out")
    good, bad = records(run("aam", "fit", photo, tmp_path / "none.jpg", *drawing, status=1))
    assert good["faces"][0]["converged"]
    assert np.shape(good["faces"][0]["points"]) == (73, 2)
    assert bad["status"] == "error"
    assert len(list((tmp_path / "out").iterdir())) == 1
    for name, *rest in (
        ("relight", photo, "--azimuth", 50),
        ("turn", photo, "--yaw", 9),
        ("modes",),
    ):
        run("aam", name, *rest, "--model", file, "-o", tmp_path / f"{name}.png")
        assert np.asarray(Image.open(tmp_path / f"{name}.png")).std() > 10
    run("aam", "turn", photo, "--model", file, "-o", tmp_path / "far.png", "--yaw", 30, status=2)


def test_fitting_loads_no_heavy_library(file):
    code = (
        "import sys; from mien.aam import AAM; from mien.pipeline.landmarks import fit_all;"
        "list(fit_all(sys.argv[1], AAM.load(sys.argv[2])));"
        "assert not {'scipy', 'sklearn', 'openvino'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, FACE, file], check=True)


def recipe(folder, file, table, describer="pixels"):
    shutil.copyfile(file, folder / "faces.npz")
    text = f'describer = "{describer}"\n[aam]\nmodel = "faces.npz"\n{table}\n'
    (folder / "r.toml").write_text(text + '[[stage]]\nuse = "NearestNeighbour"')
    return str(folder / "r.toml")


@pytest.mark.parametrize(
    ("describer", "table", "least"),
    [
        ("classic", "poses = [-15, [15, 5]]", 0.9),
        ("pixels", 'view = "shape-free"\nrelight = true', 0.7),
        ("geometry", 'view = "frontal"', 0.4),
    ],
)
def test_a_gallery_needs_no_other_file(file, tmp_path, describer, table, least):
    with mien.Gallery(tmp_path / "g.mien", method=recipe(tmp_path, file, table, describer)) as g:
        g.enroll_folder(PEOPLE)
    (tmp_path / "faces.npz").unlink()
    with mien.Gallery(tmp_path / "g.mien") as gallery:
        found = {path: gallery.identify(path) for path in VISITORS.glob("s[0-9]*")}
        blank = gallery.identify(np.full((112, 92, 3), 128, "u1"), cropped=True)
    assert [face.name for face in blank] == ([] if describer == "geometry" else [None])
    right = [bool(f) and f[0].candidates[0].name == path.name[:3] for path, f in found.items()]
    assert np.mean(right) >= least


def test_recipes_with_other_vectors_have_other_front_ends(model, file, tmp_path):
    tables = ("", "relight = true", 'view = "frontal"', "poses = [9]")
    ends = [get_method(recipe(tmp_path, file, table)).front_end for table in tables]
    replace(model, parts=()).save(tmp_path / "other.npz")
    ends += [get_method(recipe(tmp_path, tmp_path / "other.npz", "")).front_end]
    assert len({*ends, get_method("eigenfaces").front_end}) == 6
    for table, message in (
        ("poses = [25]", "at most 20"),
        ("poses = 3", "list"),
        ("veiw = 1", "view"),
    ):
        with pytest.raises(UsageError, match=message):
            get_method(recipe(tmp_path, file, table))

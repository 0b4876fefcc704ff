"""A few people from a studio among many from the press: the studio's strangers stay unknown."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import mien
from mien.archive import Archive
from mien.evaluate import calibrate
from mien.gallery import learning
from mien.gallery.thresholds import Calibration
from mien.methods.classic import IMPOSTORS

KNOWN = ["01", "02", "03", "04"]


def linked(folder, photos, person):
    for photo in photos:
        (folder / person(photo)).mkdir(parents=True, exist_ok=True)
        (folder / person(photo) / photo.name).symlink_to(photo)
    return folder


@pytest.fixture(scope="module")
def studio(shared):
    return sorted((shared / "data/imm_frontal").glob("*.jpg"))


@pytest.fixture(scope="module")
def strangers(studio):
    return [photo for photo in studio if photo.name[:2] not in KNOWN]


@pytest.fixture(scope="module")
def mixed_file(shared, studio, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    fourths = sorted((shared / "data/lfw").glob("*/*_0004.jpg"))[:100]
    press = [photo for fourth in fourths for photo in sorted(fourth.parent.glob("*.jpg"))[:3]]
    with mien.Gallery(folder / "mixed.mien", method="classic") as gallery:
        gallery.enroll_folder(linked(folder / "press", press, lambda photo: photo.parent.name))
        for name in KNOWN:
            gallery.enroll(name, [photo for photo in studio if photo.name[:2] == name][:3])
    return folder / "mixed.mien"


@pytest.fixture
def gallery(mixed_file, tmp_path):
    with mien.Gallery(shutil.copy(mixed_file, tmp_path)) as gallery:
        yield gallery


@pytest.mark.parametrize("refitted", [False, True])
def test_the_studio_s_people_are_named_and_its_strangers_are_not(gallery, studio, refitted):
    if refitted:
        learning.refit(gallery.store, gallery.stored_method().matcher)
    assert bool(gallery.store.people.face_counts()[1]) != refitted
    faces = {photo: face for photo in studio for face in gallery.identify(photo)}
    truth = [photo.name[:2] if photo.name[:2] in KNOWN else None for photo in faces]
    named = [(face.name, right) for face, right in zip(faces.values(), truth, strict=True)]
    assert all(name in (right, None) for name, right in named)
    assert sum(bool(name) for name, _ in named) >= 37  # Of 40. One scores close to its threshold.
    assert all(bool(face.name) == (face.score >= face.threshold) for face in faces.values())
    # One threshold for everyone would have named these.
    assert sum(not face.name and face.score >= gallery.threshold() for face in faces.values()) > 5


def test_a_scan_recognises_no_stranger(gallery, studio, tmp_path):
    archive = Archive(gallery)
    archive.scan(linked(tmp_path / "scan", studio, lambda _: "all"))
    for name in KNOWN:
        assert [Path(report.file).name[:2] for report in archive.find(name)] == [name] * 10


def test_a_video_names_no_stranger(gallery, studio):
    names = []
    for photo in studio[9::10]:
        frame = np.asarray(Image.open(photo).convert("RGB"))
        names += [sighting.name for sighting in mien.watch([frame] * 10, gallery, fps=10)]
    assert names == [*KNOWN, *[None] * 8]


def test_calibration_counts_each_person_s_own_threshold(gallery, strangers, tmp_path):
    folder = linked(tmp_path / "labelled", strangers, lambda photo: photo.name[:2])
    found = calibrate(folder, gallery)
    assert (found.strangers_named_before, found.threshold) == (0, found.previous)

    calibrate(folder, gallery, false_alarms=0.2)
    reports = gallery.identify_all(strangers, false_alarms=0.2)
    named = sum(bool(face.name) for report in reports for face in report.faces)
    # Of 80 at a true rate of 20%, up to 9 are named in 2.9% of trials and up to 10 in 5.6%.
    assert (len(strangers), named) == (80, 9)


def test_only_people_further_out_than_the_median_need_more_and_only_up_to_a_limit():
    distances = np.array([0.5, 1, 1, 1, 1, 1.2, 1.4, 9], np.float32)
    fitted = {"distances": distances, "qualities": np.ones(8), "consistencies": np.zeros(8)}
    calibration = Calibration(replace(IMPOSTORS, scales=False), 10, (0, 0.03), shift=0.02)
    usual, most = calibration.threshold(0.01), Calibration(IMPOSTORS, 8).threshold(0.01) + 0.02
    expected = [*[usual] * 5, (usual + most) / 2, most, most]
    assert usual < most
    found = calibration.thresholds(0.01, fitted, np.eye(8), np.ones(8))
    assert found == pytest.approx(expected, abs=1e-4)


def test_four_people_of_one_studio_among_35_of_another_name_no_stranger(shared, studio, strangers):
    with mien.Gallery(method="classic") as gallery:
        folders = sorted((shared / "data/muct").iterdir())[:35]
        for folder in folders:
            gallery.enroll(folder.name, sorted(folder.glob("*[ade]-*.jpg"))[:3])
        for name in KNOWN:
            gallery.enroll(name, [photo for photo in studio if photo.name[:2] == name][:3])
        named = [
            [face.name for face in report.faces if face.name]
            for report in gallery.identify_all(studio)
        ]
    assert named == [[photo.name[:2]] * (photo not in strangers) for photo in studio]


@pytest.mark.parametrize("method", ["classic", "robust"])
def test_the_only_person_from_a_camera_lends_no_name_to_its_strangers(shared, method):
    """By cosines alone, a third of these strangers would be named."""
    sitters = sorted(shared.glob("data/pointing04/Person*"))
    with mien.Gallery(method=method) as gallery:
        for folder in sorted((shared / "data/muct").iterdir())[:20]:
            gallery.enroll(folder.name, sorted(folder.glob("*[ade]-*.jpg"))[:3])
        gallery.enroll("Ada", sorted(sitters[6].glob("*+0+0.jpg")))
        photos = [photo for sitter in sitters for photo in sorted(sitter.glob("*+0+0.jpg"))]
        photos += sorted(sitters[6].glob("*+0+15.jpg"))[:1]
        reports = list(gallery.identify_all(photos))
    named = [Path(r.file).parent for r in reports if any(face.name for face in r.faces)]
    assert named.count(sitters[6]) == 3
    assert len(named) <= 4

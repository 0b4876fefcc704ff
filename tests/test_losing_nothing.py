"""Ordinary use, slips included, loses no person, face or correction, and revives none."""

import os
import shutil
import signal
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from conftest import PEOPLE, VISITORS, command, records, run, side_by_side
from fake_method import FAKE, Squares, photo, save
from PIL import Image
from PIL.PngImagePlugin import PngInfo

import mien
from mien.archive import Archive, write_sidecars

ADA, BOB, EVE = 1, 2, 3


@pytest.fixture
def gallery(tmp_path):
    with mien.Gallery(tmp_path / "people.mien", method=FAKE) as opened:
        yield opened


@pytest.fixture
def archive(gallery):
    return Archive(gallery)


@pytest.fixture
def photos(tmp_path):
    """1.png to 4.png show Ada, and 5.png to 7.png Bob."""
    for number in range(1, 8):
        save(tmp_path / f"photos/{number}.png", ADA if number < 5 else BOB, shot=number)
    return tmp_path / "photos"


def faces(archive, *folders, **options):
    reports = archive.scan(folders, **options)
    return {Path(report.file).stem: report.faces[0] for report in reports if report.faces}


def names(archive, *folders):
    return [face.name for face in faces(archive, *folders).values()]


def counts(gallery):
    return {person.name: person.faces for person in gallery.people()}


def corrected(archive, photos):
    """Ada's group is named, and her second face is rejected."""
    found = faces(archive, photos)
    archive.name(found["1"].group, "Ada")
    archive.reject([found["2"].id])
    assert names(archive, photos) == ["Ada", None, "Ada", "Ada", None, None, None]
    return faces(archive, photos)


def stored_crops(gallery):
    return len(gallery.store.faces.with_crops())


def test_a_wrong_name_for_one_face_of_a_photo_spares_the_other(gallery, archive, tmp_path):
    both = save(tmp_path / "photos/both.png", ADA, BOB)
    save(tmp_path / "photos/bob.png", BOB, shot=1)
    gallery.enroll("Ada", both, face=1)
    group = faces(archive, both.parent)["bob"].group
    archive.name(group, "Ada")
    archive.name(group, "Bob")
    assert counts(gallery) == {"Ada": 1, "Bob": 2}
    assert [face.name for face in gallery.identify(photo(ADA, BOB, shot=9))] == ["Ada", "Bob"]


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("newcomer", [False, True])
def test_renumbering_changes_nothing_but_paths(archive, photos, step, newcomer):
    before = corrected(archive, photos)
    write_sidecars(archive.scan(photos))
    for number in range(1, 8)[::-step]:
        for file in list(photos.glob(f"{number}.png*")):
            file.rename(photos / file.name.replace(str(number), str(number + step)))
    if newcomer:
        save(photos / ("1.png" if step == 1 else "7.png"), ADA, shot=12)
    after = faces(archive, photos)
    assert {stem: after[str(int(stem) + step)] for stem in before} == before
    assert write_sidecars(archive.scan(photos))[1] == newcomer


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("prune", [False, True])
def test_corrections_follow_photos_to_another_scanned_folder(archive, photos, order, prune):
    before, other = (
        corrected(archive, photos),
        save(photos.with_name("other") / "e.png", EVE).parent,
    )
    archive.scan(other)
    for number in range(1, 5):
        shutil.move(photos / f"{number}.png", other)
    for folder in [photos, other][::order]:
        archive.scan(folder, prune_folders=prune)
    assert faces(archive, photos, other).items() >= before.items()
    assert [Path(report.file).parent for report in archive.find("Ada")] == [other] * 3


def test_a_deleted_photo_leaves_no_picture_and_no_path(gallery, archive, photos):
    archive.scan(photos)
    (photos / "7.png").unlink()
    archive.scan(photos)
    assert stored_crops(gallery) == len(gallery.faces()) == len(archive.find(None)) == 6


@pytest.mark.parametrize("take_out", ["reject", "split"])
@pytest.mark.parametrize("by_enrolling", [False, True])
def test_faces_taken_from_an_unnamed_group_never_get_its_name(
    gallery, archive, photos, take_out, by_enrolling
):
    found = faces(archive, photos)
    getattr(archive, take_out)([found["3"].id, found["4"].id])
    if by_enrolling:
        gallery.enroll("Ada", photo(ADA, shot=12))
    else:
        archive.name(found["1"].group, "Ada")
    assert names(archive, photos)[:4] == ["Ada", "Ada", None, None]
    gallery.forget("Ada")
    assert list(faces(archive, photos)) == list("34567")


@pytest.mark.parametrize("spelling", ["Anna", "ADA"])
@pytest.mark.parametrize("enrolled_too", [False, True])
def test_respelling_a_groups_name_keeps_its_corrections(
    gallery, archive, photos, spelling, enrolled_too
):
    before = corrected(archive, photos)
    if enrolled_too:
        gallery.move_faces([before["5"].id], "Ada")
    archive.name(before["1"].group, spelling)
    assert names(archive, photos)[:4] == [spelling, None, spelling, spelling]
    assert set(counts(gallery)) == (
        {"Ada", "Anna"} if enrolled_too and spelling == "Anna" else {spelling}
    )


def test_a_name_can_be_cleared_and_stays_off(gallery, archive, photos):
    gallery.enroll("Bob", photo(BOB, shot=12))
    found = faces(archive, photos)
    archive.name(found["1"].group, "Ada")
    for stem in "15":
        archive.clear(found[stem].group)
    gallery.rebuild()
    assert (names(archive, photos), counts(gallery)) == ([None] * 7, {"Bob": 1})
    archive.name(found["5"].group, "Bob")
    assert names(archive, photos)[4:] == ["Bob"] * 3


def test_a_folder_of_peoples_folders_is_not_one_person(method, tmp_path):
    shutil.copytree(PEOPLE, tmp_path / "photos/family")
    done = run("enroll", tmp_path / "photos", "-g", tmp_path / "g", "--method", method, status=1)
    assert "Added 0 faces" in done.stdout
    assert done.stderr.count("show different people (is this a folder of people's folders?)") == 40


def test_forgetting_a_forced_mix_erases_one_person(gallery, archive, photos):
    gallery.enroll(
        "Mix", [photo(ADA, shot=10), photo(ADA, shot=11), photo(BOB, shot=9)], force=True
    )
    gallery.set_threshold(0.2, 0.01, trials=1)
    assert names(archive, photos) == ["Mix"] * 7
    assert gallery.erasure("mix") == mien.Erasure("Mix", enrolled=3, scanned=4, photos=7)
    gallery.forget("Mix")
    assert list(faces(archive, photos)) == list("567")


def test_forgetting_a_folder_of_people_spares_the_scanned_faces_of_all_but_one(
    gallery, archive, photos
):
    for shot in (1, 2, 3):
        save(photos / f"e{shot}.png", EVE, shot=shot)
    gallery.enroll("Mix", photos, force=True)
    archive.scan(photos)
    gallery.forget("Mix")
    assert list(faces(archive, photos)) == [*"567", "e1", "e2", "e3"]


def test_forget_says_what_it_will_erase_before_it_asks(enrolled):
    run("group", VISITORS / "s12-5.png", "-g", path := enrolled())
    done = run("people", "forget", "S12", "-g", path, input="n\n", status=1)
    assert done.stderr.startswith("This erases s12: 4 enrolled faces and 1 scanned face, from 5 ")
    assert "s12" in run("people", "list", "-g", path).stdout


@pytest.mark.parametrize("change", ["move", "touch", "copy", "rebuild"])
def test_a_forgotten_person_stays_forgotten(gallery, archive, photos, change):
    save(photos / "8.png", BOB, ADA, shot=8)
    archive.name(faces(archive, photos)["1"].group, "Ada")
    gallery.forget("Ada")
    if change == "move":
        photos = photos.rename(photos.with_name("moved"))
    elif change == "copy":
        shutil.copytree(photos, photos / "copy")
    elif change == "rebuild":
        gallery.rebuild(replace(FAKE, name="another"))
    for file in photos.iterdir():
        os.utime(file, (1, 1))
    assert set(faces(archive, photos)) == set("5678")
    assert stored_crops(gallery) == 4


def test_a_forgotten_person_stays_forgotten_when_a_photos_tags_are_edited(method, tmp_path):
    path = Path(shutil.copy(VISITORS / "s12-5.png", tmp_path))
    with mien.Gallery(method=method) as gallery:
        gallery.enroll("Ada", PEOPLE / "s12")
        Archive(gallery).scan(path)
        gallery.forget("Ada")
        (tags := PngInfo()).add_text("Title", "Holiday")
        Image.open(VISITORS / "s12-5.png").save(path, pnginfo=tags)
        assert Archive(gallery).scan(path)[0].faces == ()
        shutil.copy(VISITORS / "s06-5.png", path)
        assert len(Archive(gallery).scan(path)[0].faces) == 1


def test_enrolling_a_forgotten_photo_again_is_the_users_word(gallery, archive, photos):
    archive.name(faces(archive, photos)["1"].group, "Ada")
    gallery.forget("Ada")
    gallery.enroll("Ada", photos / "1.png")
    assert names(archive, photos.rename(photos.with_name("moved"))) == ["Ada", None, None, None]


def test_forgetting_reaches_the_scan_of_a_recipe_that_cannot_be_fitted_yet():
    with mien.Gallery(method="fisherfaces") as gallery:
        gallery.enroll("Ada", PEOPLE / "s12")
        Archive(gallery).scan([VISITORS / "s12-5.png", VISITORS / "stranger-s34-1.png"])
        gallery.forget("Ada")
        assert [Path(face.file).name for face in gallery.faces()] == ["stranger-s34-1.png"]


def test_a_mistyped_gallery_erases_no_name_and_a_rejected_name_goes(tmp_path):
    photos, gallery = shutil.copytree(PEOPLE / "s12", tmp_path / "photos"), tmp_path / "g"
    run("enroll", photos, "--name", "Ada", "-g", gallery, "--method", "classic")
    first, *_ = records(run("group", photos, "-g", gallery, "--xmp", "--json"))
    tags = {path: path.read_bytes() for path in photos.glob("*.xmp")}
    run("group", photos, "-g", tmp_path / "mistyped", "--xmp", "--method", "classic")
    assert len(tags) == 4
    assert {path: path.read_bytes() for path in photos.glob("*.xmp")} == tags
    run("groups", "reject", first["faces"][0]["id"], "-g", gallery)
    assert len(run("find", "Ada", "-g", gallery, "--xmp").stdout.splitlines()) == 3
    assert sorted(photos.glob("*.xmp")) == sorted(tags)[1:]


def test_a_new_method_finds_the_faces_that_the_old_one_missed(gallery, archive, tmp_path):
    class FirstOnly(Squares):
        def detect(self, photo, upright=False):
            return super().detect(photo)[:1]

    gallery.rebuild(replace(FAKE, name="blinkered", detector=FirstOnly()))
    folder = save(tmp_path / "photos/both.png", ADA, BOB).parent
    ((before,),) = (report.faces for report in archive.scan(folder))
    gallery.move_faces([before.id], "Ada")
    gallery.rebuild(FAKE)
    ((ada, bob),) = (report.faces for report in archive.scan(folder))
    assert (ada.id, ada.name, bob.name) == (before.id, "Ada", None)


def test_a_gallery_on_the_offline_fallback_says_when_neural_is_at_hand(tmp_path, request):
    gallery, probe = ("-g", tmp_path / "g"), VISITORS / "s12-5.png"
    run("enroll", PEOPLE / "s12", "--name", "Ada", *gallery)
    assert "rebuild" not in run("identify", probe, *gallery).stderr
    request.getfixturevalue("models")
    assert "--method neural" in run("identify", probe, *gallery).stderr
    run("rebuild", *gallery, "--method", "classic")
    assert "rebuild" not in run("identify", probe, *gallery).stderr


def test_a_gallery_that_once_fell_back_to_classic_stays_classic(tmp_path, request):
    with mien.Gallery(path := tmp_path / "g", method="classic") as gallery:
        gallery.enroll("Ada", PEOPLE / "s12")
        with gallery.store.upkeep():
            gallery.store.set_method(gallery.stored_method(), is_fallback=True)
    run("enroll", PEOPLE / "s06", "--name", "Bob", "-g", path)
    run("rebuild", "-g", path)
    request.getfixturevalue("models")
    done = run("identify", VISITORS / "s12-5.png", "-g", path)
    assert "Ada" in done.stdout and "uses classic only because" in done.stderr


def test_a_cropped_scan_of_enrolled_photos_enrols_none_twice(method):
    with mien.Gallery(method=method) as gallery:
        gallery.enroll("Ada", PEOPLE / "s12", cropped=True)
        found = faces(archive := Archive(gallery), PEOPLE / "s06", PEOPLE / "s12", cropped=True)
        archive.name(archive.split([found["1"].id]), "Ada")
        assert (counts(gallery), len(gallery.faces())) == ({"Ada": 4}, 8)


def test_a_rebuild_loses_no_embedding_of_a_crowd(models, shared):
    with mien.Gallery(method="neural") as gallery:
        Archive(gallery).scan(sorted(shared.glob("data/wider_val/images/*"))[:40])
        before = gallery.store.faces.grouped_embeddings()
        gallery.rebuild()
        after = gallery.store.faces.grouped_embeddings()
    assert len(before) == len(after) > 40
    assert (before.vectors * after.vectors).sum(axis=1).min() > 0.8


def test_dropping_deleted_photos_lists_their_folder_once(archive, tmp_path, monkeypatch):
    paths = [save(tmp_path / f"photos/{n}.png", n % 8, shot=n // 8) for n in range(40)]
    archive.scan(paths[0].parent)
    for path in paths[::2]:
        path.unlink()
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda folder: listed.append(folder) or scandir(folder))
    assert len(archive.scan(paths[0].parent)) == len(archive.find(None)) == 20
    assert len(listed) == 2  # Once to find the photos, and once to see that it is no empty disk.


def test_marked_copies_are_not_scanned(enrolled, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    side_by_side(VISITORS / "s12-5.png").save(photos / "a.png")
    run("identify", photos, "-g", gallery := enrolled(), "--draw", photos / "marked")
    assert len(records(run("group", photos, "-g", gallery, "--json"))) == 1


@pytest.mark.parametrize("lock", ["IMMEDIATE", "EXCLUSIVE"])
def test_waiting_for_a_lock_is_announced_and_can_be_interrupted(enrolled, lock):
    with closing(sqlite3.connect(path := enrolled(), isolation_level=None)) as writer:
        writer.execute(f"BEGIN {lock}")
        rename = command("people", "rename", "s12", "Ada", "-g", path)
        with subprocess.Popen(rename, stderr=subprocess.PIPE, text=True) as waiting:
            assert "another program has locked" in waiting.stderr.readline()
            waiting.send_signal(signal.SIGINT)
            assert waiting.wait(20) == 1


def test_a_reader_does_not_wait_for_another_thread(gallery):
    gallery.enroll("Ada", photo(ADA))
    with gallery.store.transaction(), ThreadPoolExecutor(1) as pool:
        assert pool.submit(gallery.identify, photo(ADA, shot=1)).result(20)[0].name == "Ada"


def test_no_id_is_given_twice(gallery, archive, photos):
    first = faces(archive, photos)
    archive.name(first["7"].group, "Bob")
    gallery.forget("Bob")
    later = [save(photos / f"e{shot}.png", EVE, shot=shot) for shot in (1, 2)]
    new = faces(archive, *later)["e1"]
    assert new.id > max(face.id for face in first.values())
    assert new.group > max(face.group for face in first.values())

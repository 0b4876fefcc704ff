"""Refusing, finding and mending misfiled faces."""

import io
import shutil

import numpy as np
import pytest
from conftest import PEOPLE, VISITORS, records, run, side_by_side
from fake_method import FAKE, photo, save

import mien
from mien.archive import Archive

ADA, BOB, EVE = 1, 2, 3


@pytest.fixture
def gallery():
    with mien.Gallery(method=FAKE) as opened:
        yield opened


def shots(person, *numbers):
    return [photo(person, shot=number) for number in numbers]


def statuses(outcomes):
    return [outcome.status for outcome in outcomes]


def counts(gallery):
    return {person.name: person.faces for person in gallery.people()}


@pytest.mark.parametrize("place", [0, 1, 2])
def test_an_intruder_among_a_persons_photos_is_skipped(gallery, place):
    photos = shots(ADA, 1, 2)
    photos.insert(place, photo(EVE))
    outcomes = gallery.enroll("Ada", photos)
    assert "plainly not the person in the other photos of Ada" in outcomes.pop(place).reason
    assert statuses(outcomes) == ["added"] * 2
    assert gallery.identify(photo(EVE, shot=5))[0].name is None
    assert statuses(gallery.enroll("Ada", shots(EVE, 1, 2, 3))) == ["skipped"] * 3
    assert statuses(gallery.enroll("Eve", photo(EVE))) == ["added"]


def test_of_two_photos_of_two_strangers_neither_is_guessed(gallery):
    outcomes = gallery.enroll("Ada", [photo(ADA), photo(EVE)])
    assert all("show different people" in outcome.reason for outcome in outcomes)
    assert statuses(gallery.enroll("Ada", [photo(ADA), photo(EVE)], force=True)) == ["added"] * 2


@pytest.mark.parametrize("intruder", ["Aaron", "Zoe"])
@pytest.mark.parametrize("shot", [1, 2])
def test_a_photo_in_the_wrong_folder_goes_to_its_own_person(gallery, tmp_path, intruder, shot):
    save(tmp_path / "Mia/right.png", ADA)
    save(tmp_path / "Mia/misfiled.png", EVE, shot=1)
    save(tmp_path / intruder / "own.png", EVE, shot=shot)
    (skipped,) = (o for o in gallery.enroll_folder(tmp_path) if o.status == "skipped")
    assert skipped.file.endswith("misfiled.png")
    assert skipped.reason.startswith(f"this face is plainly {intruder}")
    assert [face.name for face in gallery.identify(photo(ADA, EVE, shot=9))] == ["Mia", intruder]


def test_a_second_name_for_a_person_is_refused_and_if_forced_found(gallery, tmp_path):
    for name, numbers in (("Ada", (1, 2)), ("Lovelace", (3, 4))):
        for number in numbers:
            save(tmp_path / f"{name}/{number}.png", ADA, shot=number)
    for _ in ("in one run", "in a later one"):
        assert statuses(gallery.enroll_folder(tmp_path))[2:] == ["skipped"] * 2
    assert gallery.check() == []
    gallery.enroll_folder(tmp_path, force=True)
    (finding,) = gallery.check()
    assert (finding.kind, finding.name, finding.other) == ("duplicate", "Lovelace", "Ada")


@pytest.mark.parametrize("own_photos", [1, 3])
def test_a_misfiled_face_is_found_and_moved(gallery, own_photos):
    gallery.enroll("Ada", shots(ADA, *range(own_photos)))
    gallery.enroll("Bob", shots(BOB, 1, 2))
    (misfiled,) = gallery.enroll("Ada", photo(BOB), force=True)
    (finding,) = gallery.check()
    assert (finding.kind, finding.name, finding.face) == ("misfiled", "Ada", misfiled.face)
    gallery.move_faces([finding.face], finding.other)
    assert (counts(gallery), gallery.check()) == ({"Ada": own_photos, "Bob": 3}, [])


def test_a_removed_face_leaves_the_template_and_can_be_enrolled_or_scanned_again(gallery, tmp_path):
    path = save(tmp_path / "eve.png", EVE)
    _, intruder = gallery.enroll("Ada", [photo(ADA), path], force=True)
    assert gallery.identify(photo(EVE, shot=1))[0].name == "Ada"
    gallery.remove_faces([intruder.face])
    assert gallery.identify(photo(EVE, shot=1))[0].name is None
    assert len(Archive(gallery).scan(path)[0].faces) == 1
    with pytest.raises(mien.NotFoundError, match="no usable face"):
        gallery.remove_faces([gallery.faces("Ada")[0].id, intruder.face])
    assert counts(gallery) == {"Ada": 1}


def test_a_removed_scanned_face_does_not_come_back(gallery, tmp_path):
    path = save(tmp_path / "a.png", ADA, BOB)
    ada, bob = Archive(gallery).scan(path)[0].faces
    gallery.remove_faces([ada.id])
    assert Archive(gallery).scan(path.rename(tmp_path / "b.png"))[0].faces == (bob,)


def test_forcing_moves_the_very_face_and_drops_an_emptied_name(gallery):
    (first,) = gallery.enroll("Ada", photo(BOB))
    (second,) = gallery.enroll("Bob", photo(BOB), force=True)
    assert (second.face, counts(gallery)) == (first.face, {"Bob": 1})


def test_a_face_is_picked_by_its_number(gallery):
    gallery.enroll("Bob", group := photo(ADA, BOB, EVE), face=2)
    assert [face.name for face in gallery.identify(group)] == [None, "Bob", None]
    assert statuses(gallery.enroll("Bob", group, face=2)) == ["already_enrolled"]
    assert gallery.enroll("Eve", group, face=4)[0].reason == "there is no face 4, only 3"
    with pytest.raises(mien.UsageError, match="counted from 1"):
        gallery.enroll("Ada", group, face=0)


def test_lists_come_in_pages(gallery, tmp_path):
    for number in range(9):
        save(tmp_path / f"{number}.png", (ADA, ADA, BOB, EVE)[number % 4], shot=number)
    (archive := Archive(gallery)).scan(tmp_path)
    archive.name(archive.groups()[0].id, "Ada")
    for listing in (archive.groups, gallery.faces, lambda **page: archive.find("Ada", **page)):
        assert listing(limit=1) + listing(offset=1, limit=1) + listing(offset=2) == listing() != []


def test_a_method_given_as_an_object_must_be_given_again(tmp_path):
    with mien.Gallery(tmp_path / "g", method=FAKE) as gallery:
        gallery.enroll("Ada", photo(ADA))
    with mien.Gallery(tmp_path / "g") as gallery, pytest.raises(mien.GalleryError, match="object"):
        gallery.identify(photo(ADA))
    assert mien.verify(*shots(ADA, 1, 2), method=FAKE).same


def test_a_detector_with_two_landmarks_can_watch(gallery):
    gallery.enroll("Ada", photo(ADA))
    frames = [np.asarray(photo(ADA, shot=1))[..., ::-1]] * 12
    assert {sighting.name for sighting in mien.watch(frames, gallery, bgr=True)} == {"Ada"}


def test_open_files_and_opencvs_colours_work_wherever_a_photo_is_taken(gallery):
    def bgr(person, shot):
        return np.asarray(photo(person, shot=shot))[..., ::-1]

    photo(ADA, shot=2).save(file := io.BytesIO(), "PNG")
    assert statuses(gallery.enroll("Ada", [bgr(ADA, 1), file], bgr=True)) == ["added"] * 2
    assert gallery.identify(bgr(ADA, 3), bgr=True) == gallery.identify(photo(ADA, shot=3))
    reports = gallery.identify_all([file, bgr(ADA, 3)], bgr=True)
    assert [report.faces[0].name for report in reports] == ["Ada"] * 2
    assert mien.verify(file, bgr(ADA, 3), method=FAKE, bgr=True).same
    assert mien.locate(bgr(ADA, 1), method=FAKE, bgr=True) == mien.locate(file, method=FAKE) != []


def test_a_slip_is_refused_forced_found_and_mended_on_the_command_line(models, tmp_path):
    people, gallery = shutil.copytree(PEOPLE, tmp_path / "people"), ("-g", tmp_path / "g")
    shutil.copy(VISITORS / "s12-5.png", people / "s06")
    assert "s12-5.png: this face is plainly s12" in run("enroll", people, *gallery, status=1).stderr
    run("enroll", people, *gallery, "--force")
    (finding,) = records(run("people", "check", *gallery, "--json"))
    assert (finding["name"], finding["other"]) == ("s06", "s12")
    assert "one more id" in run("faces", "move", 1, 2, *gallery, status=2).stderr
    run("faces", "move", finding["face"], "s12", *gallery)
    listed = records(
        run("faces", "list", "s12", *gallery, "--json", "--pictures", tmp_path / "out")
    )
    assert [face["name"] for face in listed] == ["s12"] * 5
    assert len(list((tmp_path / "out").iterdir())) == 5
    run("faces", "remove", finding["face"], *gallery)
    assert "no usable face" in run("faces", "remove", finding["face"], *gallery, status=1).stderr
    assert len(run("faces", "list", *gallery).stdout.splitlines()) == 41
    assert run("people", "check", *gallery).stderr == "0 findings.\n"

    side_by_side(VISITORS / "s06-5.png", VISITORS / "stranger-s34-1.png").save(tmp_path / "two.png")
    enrol = "enroll", tmp_path / "two.png", *gallery, "--face"
    assert "needs --name" in run(*enrol, 2, status=2).stderr
    assert "plainly s06" in run(*enrol, 1, "--name", "New", status=1).stderr
    run(*enrol, 2, "--name", "New")
    assert " New " in run("identify", VISITORS / "stranger-s34-2.png", *gallery).stdout

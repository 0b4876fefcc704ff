import shutil
import stat
import unicodedata

import pytest
from conftest import PEOPLE, VISITORS, right_name, side_by_side
from PIL import Image

import mien

ADA, BOB, EVE = (sorted((PEOPLE / name).iterdir()) for name in ("s06", "s12", "s22"))


@pytest.fixture
def gallery(method):
    with mien.Gallery(method=method) as empty:
        yield empty


@pytest.fixture
def people(enrolled):
    with mien.Gallery(enrolled()) as opened:
        yield opened


def statuses(outcomes):
    return [outcome.status for outcome in outcomes]


def counts(gallery):
    return {person.name: person.faces for person in gallery.people()}


def name_of(gallery, photo):
    return gallery.identify(photo)[0].name


def test_only_the_owner_can_read_the_file(enrolled):
    assert stat.S_IMODE(enrolled().stat().st_mode) == 0o600


def test_an_empty_gallery_knows_nobody(gallery):
    (face,) = gallery.identify(ADA[0])
    assert (face.name, face.candidates) == (None, ())


def test_enrolling_again_adds_only_what_is_new(people, tmp_path):
    folder = shutil.copytree(PEOPLE, tmp_path / "moved")
    shutil.copy(VISITORS / "s06-6.png", folder / "s06/new.png")
    shutil.copy(VISITORS / "s06-6.png", folder / "s06/new copy.png")
    assert sorted(statuses(people.enroll_folder(folder))) == ["added"] + ["already_enrolled"] * 41
    assert counts(people)["s06"] == 5


def test_each_photo_that_is_not_enrolled_says_why(gallery, tmp_path):
    (tmp_path / "Ada/holiday").mkdir(parents=True)
    shutil.copytree(PEOPLE / "s12", tmp_path / "Unknown")
    shutil.copy(ADA[0], tmp_path / "Ada/holiday/good.png")
    shutil.copy(ADA[1], tmp_path / "loose.png")
    Image.new("L", (99, 99), 128).save(tmp_path / "Ada/wall.png")
    (tmp_path / "Ada/cut.png").write_bytes(ADA[2].read_bytes()[:999])
    reasons = [outcome.reason for outcome in gallery.enroll_folder(tmp_path)]
    assert reasons[0].startswith("damaged photo: image file is truncated")  # Pillow may add more.
    assert reasons[1:3] == [None, "no face found"]
    assert "answer for strangers" in reasons[3]
    assert "not in a person's folder" in reasons[-1]
    assert counts(gallery) == {"Ada": 1}


def test_of_several_faces_the_dominant_one_is_enrolled(gallery):
    assert statuses(gallery.enroll("Bob", side_by_side(ADA[0], BOB[3], scales=(1, 2)))) == ["added"]
    assert (name_of(gallery, BOB[3]), name_of(gallery, ADA[0])) == ("Bob", None)


def test_a_match_with_other_photos_beats_size(gallery):
    group = side_by_side(ADA[0], BOB[3], scales=(2, 1))
    assert statuses(gallery.enroll("Bob", [group, *BOB[:3]])) == ["added"] * 4
    assert name_of(gallery, ADA[0]) is None


def test_someone_never_pictured_alone_is_the_face_that_recurs(models):
    with mien.Gallery() as gallery:
        gallery.enroll("Bob", [side_by_side(ADA[0], BOB[0]), side_by_side(BOB[1], EVE[0])])
        assert [name_of(gallery, photo) for photo in (ADA[0], BOB[2], EVE[0])] == [
            None,
            "Bob",
            None,
        ]


def test_a_couple_who_are_always_together_are_not_guessed(models):
    with mien.Gallery() as gallery:
        photos = [side_by_side(ADA[0], BOB[0]), side_by_side(BOB[1], ADA[1])]
        assert statuses(gallery.enroll("Bob", photos)) == ["skipped"] * 2


def test_an_ambiguous_photo_is_skipped(gallery):
    (outcome,) = gallery.enroll("Bob", side_by_side(ADA[0], BOB[0]))
    assert outcome.reason.startswith("2 faces, and none clearly dominates")
    gallery.enroll("Bob", BOB)
    (outcome,) = gallery.enroll("Bob", side_by_side(ADA[0], EVE[0]))
    assert outcome.reason == "2 faces, and none matches this person's other photos"


def test_one_group_photo_serves_two_people_but_one_face_does_not(gallery):
    group = side_by_side(ADA[1], BOB[3])
    assert statuses(gallery.enroll("Ada", [ADA[0], *ADA[2:], group])) == ["added"] * 4
    assert statuses(gallery.enroll("Bob", [*BOB[:3], group])) == ["added"] * 4
    assert gallery.enroll("Eve", ADA[0])[0].reason == "this very face is enrolled as Ada"


def test_spellings_of_a_name_are_one_person(people):
    strangers = sorted(VISITORS.glob("stranger-s34*"))
    people.enroll("Zoë  O'Neil", strangers[0])
    people.enroll(unicodedata.normalize("NFD", " ZOË o'neil"), strangers[1])
    assert counts(people)["Zoë O'Neil"] == 2


@pytest.mark.parametrize("name", ["", "  ", "a\0b", "\udcff", "x" * 201, "unknown"])
def test_impossible_names_are_refused(people, name):
    with pytest.raises(mien.UsageError):
        people.enroll(name, ADA)


def test_rename(people):
    people.rename("S06", "Ada'); DROP TABLE people; --")
    assert name_of(people, ADA[0]) == "Ada'); DROP TABLE people; --"
    with pytest.raises(mien.GalleryError, match="merge"):
        people.rename("s12", "s22")
    with pytest.raises(mien.GalleryError, match="Did you mean 's12'"):
        people.rename("s12x", "Bob")


def test_merge(gallery):
    gallery.enroll("Ada", ADA[:2])
    gallery.enroll("A. Lovelace", ADA[2:], force=True)
    gallery.merge("A. Lovelace", "Ada")
    with pytest.raises(mien.UsageError, match="same entry"):
        gallery.merge("Ada", "ada")
    assert counts(gallery) == {"Ada": 4}
    assert name_of(gallery, ADA[3]) == "Ada"


def test_a_gallery_keeps_its_method_until_it_is_rebuilt(enrolled, models):
    path = enrolled("classic")
    with pytest.raises(mien.UsageError, match="mien rebuild"):
        mien.Gallery(path, method="neural")
    with mien.Gallery(path) as gallery:
        assert gallery.method == "classic"
        for method in ("neural", "classic"):
            gallery.rebuild(method)
            assert gallery.method == method
            for report in gallery.identify_all(VISITORS):
                assert report.faces[0].name == right_name(report.file)


def test_faces_that_a_method_cannot_use_survive_a_rebuild(models, caplog):
    with mien.Gallery(method="neural") as gallery:
        gallery.enroll("Ada", Image.open(ADA[0]).resize((30, 36)), cropped=True)
        gallery.rebuild("classic")
        assert gallery.people() == [mien.Person("Ada", faces=1, usable=0)]
        assert "cannot use any stored face of Ada" in caplog.text
        gallery.rebuild("neural")
        assert name_of(gallery, ADA[0]) == "Ada"


def test_a_reader_sees_what_another_program_changes(enrolled):
    path = enrolled()
    with mien.Gallery(path) as reader, mien.Gallery(path) as writer:
        assert name_of(reader, ADA[0]) == "s06"
        writer.forget("s06")
        assert name_of(reader, ADA[0]) is None

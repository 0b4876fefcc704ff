"""A scan learns the names in face regions, and the user's word in mien outlasts them."""

import itertools
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import require
from fake_method import FAKE, photo, save, tags
from PIL import ExifTags, Image, ImageOps

import mien
from mien.archive import Archive, metadata, write_sidecars

ADA, BOB, EVE = 1, 2, 3
CLOCK = itertools.count(1)


def tag(photo, *names):
    (sidecar := Path(f"{photo}.xmp")).write_text(tags(*names))
    os.utime(sidecar, (next(CLOCK),) * 2)
    return sidecar


@pytest.fixture
def folder(tmp_path):
    """Three photos each of Ada, Bob and Eve. The first of Ada's and of Bob's is tagged."""
    for letter, person in zip("abe", (ADA, BOB, EVE), strict=True):
        for shot in (1, 2, 3):
            save(tmp_path / f"photos/{letter}{shot}.png", person, shot=shot)
    tag(tmp_path / "photos/a1.png", "Ada")
    tag(tmp_path / "photos/b1.png", "Bob")
    return tmp_path / "photos"


@pytest.fixture
def gallery(tmp_path):
    with mien.Gallery(tmp_path / "people.mien", method=FAKE) as opened:
        yield opened


@pytest.fixture
def scan(gallery, folder):
    """Each named face's photo and its name, with ? for a guess."""
    return lambda: {
        Path(report.file).stem: face.name + "?" * (not face.confirmed)
        for report in Archive(gallery).scan(folder)
        for face in report.faces
        if face.name
    }


def face_in(gallery, stem):
    return next(face.id for face in gallery.faces() if Path(face.file or "").stem == stem)


def people(gallery):
    return {person.name: person.faces for person in gallery.people()}


LEARNT = {"a1": "Ada", "a2": "Ada?", "a3": "Ada?", "b1": "Bob", "b2": "Bob?", "b3": "Bob?"}


def test_one_tag_names_the_others_and_only_a_changed_sidecar_is_read_again(
    scan, folder, monkeypatch
):
    assert scan() == LEARNT
    read, read_metadata = [], metadata.read_metadata
    monkeypatch.setattr(
        metadata, "read_metadata", lambda p: read.append(p.name) or read_metadata(p)
    )
    assert (scan(), read) == (LEARNT, [])
    tag(folder / "e2.png", "Eve")
    assert (scan(), read) == (LEARNT | {"e1": "Eve?", "e2": "Eve", "e3": "Eve?"}, ["e2.png"])


@pytest.mark.parametrize("suffix", ["jpg", "heic"])
def test_regions_that_other_programs_wrote_are_read_in_every_orientation(gallery, tmp_path, suffix):
    require(shutil.which("exiftool") and shutil.which("exiv2"), "needs exiftool and exiv2")
    stored = Image.new("RGB", (320, 200))
    stored.paste((16, 0, 200), (32, 32, 96, 80))
    for left, top in ((224, 32), (32, 120), (224, 120)):  # A wrong flip would land on one of these.
        stored.paste((32, 0, 200), (left, top, left + 64, top + 48))
    mwg = "-RegionInfo={RegionList=[{Name=Ada,Type=Face,Area={X=.2,Y=.28,W=.2,H=.24}}]}"
    first = "Xmp.MP.RegionInfo/MPRI:Regions[1]/MPReg:"
    microsoft = [
        "-Mset Xmp.MP.RegionInfo/MPRI:Regions XmpText type=Bag",
        f"-Mset {first}PersonDisplayName Ada",
        f"-Mset {first}Rectangle 0.1, 0.16, 0.2, 0.24",
    ]
    files = {}
    for number, place in enumerate(["photo"] * 8 + ["sidecar"] * 8 + ["microsoft"] * 8):
        (exif := Image.Exif())[ExifTags.Base.Orientation] = 1 + number % 8
        exif[ExifTags.Base.ImageDescription] = place
        path = tmp_path / f"{place}{number}.{suffix}"
        encoder = (
            pytest.importorskip("pillow_heif").from_pillow if suffix == "heic" else Image.Image.copy
        )
        encoder(stored).save(path, quality=98, exif=exif.tobytes())
        files.setdefault(place, []).append(path)
    subprocess.run(["exiftool", "-q", "-overwrite_original", mwg, *files["photo"]], check=True)
    subprocess.run(["exiftool", "-q", mwg, "-o", "%d%f.xmp", *files["sidecar"]], check=True)
    sidecars = [tag(path) for path in files["microsoft"]]
    subprocess.run(["exiv2", *microsoft, *sidecars], check=True)

    reports = Archive(gallery).scan(tmp_path)
    assert len(reports) == 24
    for report in reports:
        (face,) = (face for face in report.faces if face.confirmed)
        red = mien.draw(report.file, []).crop(face.box).resize((1, 1)).getpixel((0, 0))[0]
        assert (face.name, round(red / 16)) == ("Ada", ADA), report.file


@pytest.mark.parametrize("suffix", ["jpg", "heic"])
def test_exiv2_reads_the_regions_of_every_orientation(gallery, tmp_path, suffix):
    require(shutil.which("exiv2"), "needs exiv2")
    stored = ImageOps.expand(photo(ADA), (0, 0, 104, 4))
    gallery.enroll("Ada & <Co>", photo(ADA, shot=1))
    for orientation in range(1, 9):
        (exif := Image.Exif())[ExifTags.Base.Orientation] = orientation
        encoder = (
            pytest.importorskip("pillow_heif").from_pillow if suffix == "heic" else Image.Image.copy
        )
        encoder(stored).save(tmp_path / f"{orientation}.{suffix}", quality=98, exif=exif.tobytes())
    assert write_sidecars(Archive(gallery).scan(tmp_path))[1] == 8
    for sidecar in tmp_path.glob("*.xmp"):
        lines = subprocess.check_output(["exiv2", "-PXkv", sidecar], text=True).splitlines()
        read = {
            key.rpartition(":")[2]: value
            for key, value in (f"{x} -".split(None, 1) for x in lines)
            if "RegionList[1]" in key
        }
        assert read["Name"] == "Ada & <Co> -"
        assert [float(read[key][:-2]) for key in "xywh"] == pytest.approx(
            [0.24, 0.48, 0.16, 0.32], abs=0.02
        )


def test_each_face_of_a_photo_gets_its_own_tag_and_a_sidecar_overrules_the_photo(gallery, tmp_path):
    photo(ADA, BOB, EVE).save(
        tmp_path / "a.jpg", quality=98, xmp=tags("Ann", "Bob", "unknown").encode()
    )
    (tmp_path / "a.XMP").write_text(tags("Ada", None, None))
    (report,) = Archive(gallery).scan(tmp_path / "a.jpg")
    assert [face.name for face in report.faces] == ["Ada", "Bob", None]


def test_a_sidecar_that_two_photos_could_own_names_neither(scan, folder):
    save(folder / "e1.gif", 4)
    (folder / "e1.xmp").write_text(tags("Eve"))
    assert scan() == LEARNT


def test_tags_follow_their_sidecar(scan, folder, gallery):
    scan()
    Archive(gallery).reject([face_in(gallery, "a3")])
    tag(folder / "a1.png", "Ada Lovelace")
    (folder / "b1.png.xmp").unlink()
    assert scan() == {"a1": "Ada Lovelace", "a2": "Ada Lovelace?"}
    assert people(gallery) == {"Ada Lovelace": 1}


def test_a_face_that_was_taken_out_of_a_group_stays_out_when_its_tag_goes(scan, folder, gallery):
    scan()
    Archive(gallery).reject([face_in(gallery, "e1")])
    groups = Archive(gallery).groups()
    sidecar = tag(folder / "e1.png", "Eve")
    assert scan() == LEARNT | {"e1": "Eve"}
    sidecar.unlink()
    assert (scan(), Archive(gallery).groups()) == (LEARNT, groups)


@pytest.mark.parametrize("length", [0, 300])
def test_a_damaged_sidecar_takes_nothing_back_and_is_named(scan, folder, caplog, length):
    scan()
    (folder / "a1.png.xmp").write_text(tags("Ada")[:length])
    assert scan() == LEARNT
    assert "a1.png.xmp cannot be read" in caplog.text


@pytest.mark.parametrize("correct", ["reject", "move", "remove", "enrol"])
def test_a_correction_outlasts_the_tag(scan, folder, gallery, correct):
    scan()
    face = face_in(gallery, "a1")
    {
        "reject": lambda: Archive(gallery).reject([face]),
        "move": lambda: gallery.move_faces([face], "Ann"),
        "remove": lambda: gallery.remove_faces([face]),
        "enrol": lambda: gallery.enroll("Ada", folder / "a1.png"),
    }[correct]()
    expected = {"move": "Ann", "enrol": "Ada"}.get(correct)
    (folder / "a1.png.xmp").unlink()
    assert scan().get("a1") == expected
    (folder / "a1.png").rename(folder / "moved.png")
    tag(folder / "moved.png", "ADA")
    gallery.rebuild()
    assert scan().get("moved") == expected


def test_a_tag_does_not_overrule_a_named_group(scan, folder, gallery, caplog):
    scan()
    Archive(gallery).name(next(g.id for g in Archive(gallery).groups() if not g.name), "Mum")
    tag(folder / "e1.png", "Eve")
    assert scan()["e1"] == "Mum"
    assert "as Eve, but it stays Mum" in caplog.text


def test_old_names_in_later_photos_mean_the_renamed_or_merged_person(scan, folder, gallery):
    scan()
    gallery.rename("Ada", "Countess")
    gallery.merge("Bob", "Countess")
    tag(folder / "a1.png", "Ada")
    tag(save(folder / "a4.png", ADA, shot=4), "ada")
    tag(save(folder / "b4.png", BOB, shot=4), "Bob")
    scan()
    assert people(gallery) == {"Countess": 4}


def test_a_forgotten_person_is_not_learnt_again_until_enrolled(scan, folder, gallery, tmp_path):
    scan()
    gallery.rename("Ada", "Countess")
    gallery.forget("Countess")
    tag(save(folder / "a4.png", ADA, shot=4), "ADA")
    tag(save(folder / "a5.png", ADA, shot=5), " countess")
    assert set(scan().values()) == {"Bob", "Bob?"}
    stored = (tmp_path / "people.mien").read_bytes().lower()
    assert b"countess" not in stored
    gallery.enroll("Countess", photo(ADA, shot=6))
    assert scan()["a5"] == "Countess"


def test_a_misfiled_tag_spoils_nobody(scan, folder, gallery, caplog):
    tag(folder / "a2.png", "Ada")
    tag(folder / "b2.png", "Ada")
    tag(folder / "e1.png", "Ada")
    assert scan() == LEARNT | {"a2": "Ada"}
    assert "as Ada, but this face is plainly Bob" in caplog.text
    tag(folder / "e2.png", "Bob")
    assert scan() == LEARNT | {"a2": "Ada"}


def test_guesses_do_not_come_back_as_decisions(scan, folder, gallery):
    require(shutil.which("exiftool"), "needs exiftool")
    gallery.enroll("Eve", folder / "e1.png")
    assert write_sidecars(Archive(gallery).scan(folder))[1] == 9
    # ExifTool leaves mien's own marks behind.
    copy = ["exiftool", "-q", "-q", "-overwrite_original", "-tagsfromfile", "%d%f.%e.xmp"]
    subprocess.run([*copy, "-RegionInfo", "-ext", "png", folder], check=True)
    assert b"Ada" in (folder / "a2.png").read_bytes()
    scan()
    with mien.Gallery(method=FAKE) as other:
        Archive(other).scan(folder)
        assert people(gallery) == people(other) == {"Ada": 1, "Bob": 1, "Eve": 1}


def test_a_gallery_does_not_learn_back_what_it_wrote(scan, folder, gallery):
    gallery.enroll("Eve", folder / "e1.png")
    write_sidecars(Archive(gallery).scan(folder))
    Archive(gallery).reject([face_in(gallery, "e1")])
    assert scan() == LEARNT

"""Videos and dates in an archive, and what `find` does with them."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import av
import pytest
from conftest import PEOPLE, ROOT, VISITORS, command, records, run
from fake_method import FAKE, photo, save, tags
from PIL import ExifTags, Image

import mien
from mien.archive import Archive, copy_files, write_sidecars
from mien.gallery.storage.media import path_digest
from mien.media.files import stamp

ADA, BOB, EVE = 1, 2, 3


def film(path, *scenes, **metadata):
    """Each picture is shown for two seconds, and then two of black."""
    with av.open(path, "w", "matroska") as video:
        video.metadata.update(metadata)
        stream = video.add_stream("ffv1", 5, width=160, height=160, pix_fmt="bgr0")
        for scene in scenes:
            (shown := Image.new("RGB", (160, 160))).paste(scene, (20, 20))
            for picture in [shown] * 10 + [Image.new("RGB", shown.size)] * 10:
                video.mux(stream.encode(av.VideoFrame.from_image(picture)))
        video.mux(stream.encode())
    return path


@pytest.fixture
def archive():
    with mien.Gallery(method=FAKE) as gallery:
        gallery.enroll("Ada", photo(ADA, shot=9))
        gallery.enroll("Bob", photo(BOB, shot=9))
        yield Archive(gallery)


def stems(reports):
    return [Path(report.file).stem for report in reports]


def sightings(report):
    return [(face.name, int(face.time // 4)) for face in report.faces]


def test_several_names_find_the_files_that_show_them_all(archive, tmp_path):
    for stem, people in {"a": [ADA], "ab": [ADA, BOB], "be": [BOB, EVE]}.items():
        save(tmp_path / f"{stem}.png", *people)
    film(tmp_path / "film.mkv", photo(BOB), photo(ADA))
    archive.scan(tmp_path)
    assert stems(archive.find(name="Ada")) == ["a", "ab", "film"]
    assert stems(archive.find("bob", "Ada")) == ["ab", "film"]
    assert stems(archive.find("Ada", "Bob", limit=1, offset=1)) == ["film"]
    with pytest.raises(mien.GalleryError, match="nobody named 'Cy'"):
        archive.find("Ada", "Cy")


def test_a_video_gives_a_face_for_each_sighting_and_keeps_its_corrections(tmp_path):
    path = film(tmp_path / "film", photo(ADA), photo(BOB), photo(ADA, shot=1))
    with mien.Gallery(method=FAKE) as gallery:
        gallery.enroll("Ada", photo(ADA, shot=9))
        (report,) = (archive := Archive(gallery)).scan(tmp_path)
        assert sightings(report) == [("Ada", 0), (None, 1), ("Ada", 2)]
        assert report.faces[0].box == (52, 52, 84, 84)
        assert report.faces[0].group == report.faces[2].group is not None
        assert write_sidecars([report]) == ([report], 0)
        gallery.move_faces([report.faces[1].id], "Bob")
        gallery.remove_faces([report.faces[0].id])
        # All three are in one place, so only their times tell them apart when they are read again.
        gallery.store.media.outdate()
        (again,) = archive.scan(path)
        assert sightings(again) == [("Bob", 1), ("Ada", 2)]
        assert [face.id for face in again.faces] == [face.id for face in report.faces[1:]]


def test_a_damaged_video_ends_no_scan_and_other_files_are_counted(archive, tmp_path, caplog):
    caplog.set_level("INFO", "mien")
    save(tmp_path / "a.png", ADA)
    (tmp_path / "a.png.xmp").write_text(tags("Ada"))
    (tmp_path / "bad.mp4").write_bytes(b"\0\0\0\x18ftypisom" + bytes(99))
    (tmp_path / "notes.txt").write_text("notes")
    with av.open(tmp_path / "song.m4a", "w") as song:
        stream, silence = song.add_stream("aac", 8000), av.AudioFrame("fltp", "mono", 1024)
        silence.planes[0].update(bytes(4096))
        silence.rate = 8000
        song.mux([*stream.encode(silence), *stream.encode()])
    for _ in range(2):
        caplog.clear()
        assert [report.status for report in archive.scan(tmp_path)] == ["ok", "error"]
        assert "Passed over 2 files" in caplog.text


def test_dates_come_from_sidecars_photos_and_videos(archive, tmp_path):
    for shot, date in enumerate(["2020:05:17 14:03:00", "0000:00:00 00:00:00", "2001:01:01"]):
        (exif := Image.Exif()).get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = date
        photo(ADA, shot=shot).save(tmp_path / f"{shot}.jpg", quality=98, exif=exif)
    corrected = (
        'xmlns:e="http://ns.adobe.com/exif/1.0/" e:DateTimeOriginal="1961-04-12T09:07+03:00"'
    )
    (tmp_path / "2.xmp").write_text(tags().replace('rdf:about=""', corrected))
    apple = {"com.apple.quicktime.creationdate": "2019-12-31T23:59:58-0800"}
    film(tmp_path / "3.mkv", photo(ADA), **apple)
    film(tmp_path / "4.mkv", photo(ADA), creation_time="2018-06-15T12:00:00Z")
    *dates, local = [report.taken_at for report in archive.scan(tmp_path)]
    assert dates == ["2020-05-17T14:03:00", None, "1961-04-12T09:07:00", "2019-12-31T23:59:58"]
    assert local.startswith("2018-06-1")


def test_an_older_gallery_gets_its_videos_dates_and_tags(tmp_path):
    path = shutil.copy(ROOT / "tests/fixtures/archive-format-2.sqlite", tmp_path / "people.mien")
    (folder := tmp_path.resolve() / "photos").mkdir()
    video = str(film(folder / "film.mkv", Image.open(VISITORS / "s12-5.png")))
    known = str(shutil.copy(PEOPLE / "s06/1.png", folder))
    with closing(sqlite3.connect(path)) as old, old:
        insert = "INSERT INTO photos (path_digest, stamp, is_photo) VALUES (?, ?, 0)"
        old.execute(insert, (path_digest(video), f"{stamp(video)} 0"))
        old.execute(
            "UPDATE photos SET path = ?, path_digest = ?, stamp = ? "
            "WHERE CAST(path AS TEXT) LIKE '%b1.png'",
            (os.fsencode(known), path_digest(known), f"{stamp(known)} 0"),
        )
    date = 'xmlns:x="http://ns.adobe.com/xap/1.0/" x:CreateDate="1993-04-01"'
    close_up = re.sub(r'(a:[wh])=".*?"', r'\1="0.9"', tags("Bo"))
    Path(f"{known}.xmp").write_text(close_up.replace('rdf:about=""', date))
    with mien.Gallery(path) as gallery:
        still, moving = Archive(gallery).scan(folder)
    assert (still.faces[0].id, still.faces[0].name, still.taken_at) == (
        4,
        "Bo",
        "1993-04-01T00:00:00",
    )
    assert sightings(moving) == [("Ada", 0)]


def test_copies_overwrite_nothing_and_are_made_once(archive, tmp_path):
    for shot, name in enumerate(["x/a.png", "y/a.png", "z/gone.png"]):
        save(tmp_path / "photos" / name, ADA, shot=shot)
    archive.scan(tmp_path / "photos")
    (tmp_path / "photos/z/gone.png").unlink()
    mine = save(tmp_path / "out/a.png", EVE).read_bytes()
    for count in (2, 0):
        reports, copied = copy_files(archive.find("Ada"), tmp_path / "out")
        assert ([report.status for report in reports], copied) == (["ok", "ok", "error"], count)
    x, y = ((tmp_path / f"photos/{folder}/a.png").read_bytes() for folder in "xy")
    made = {file.name: file.read_bytes() for file in (tmp_path / "out").iterdir()}
    assert made == {"a.png": mine, "a (2).png": x, "a (3).png": y}


def test_find_prints_real_paths_and_times_and_copies(enrolled, tmp_path):
    (folder := tmp_path.resolve() / "photos").mkdir()
    latin = shutil.copy(VISITORS / "s12-5.png", folder / os.fsdecode(b"caf\xe9.png"))
    video = film(folder / "film.mkv", *(Image.open(VISITORS / f"s{n}-5.png") for n in ("06", "12")))
    with mien.Gallery(path := enrolled()) as gallery:
        Archive(gallery).scan(folder)
    found = subprocess.check_output(command("find", "s12", "-g", path, "--copy", tmp_path / "out"))
    assert found == os.fsencode(f"{latin}\n{video}\t0:00:04\n")
    assert sorted(os.listdir(tmp_path / "out")) == sorted(os.listdir(folder))
    (record,) = records(run("find", "s12", "s06", "-g", path, "--json"))
    assert [(face["name"], face["time"] // 4) for face in record["faces"]] == [
        ("s06", 0),
        ("s12", 1),
    ]


def test_a_scan_of_photos_and_sidecars_does_not_load_pyav(tmp_path):
    Path(f"{save(tmp_path / 'a.png', ADA)}.xmp").write_text(tags("Ada"))
    program = """import sys, mien, mien.archive, fake_method
(report,) = mien.archive.Archive(mien.Gallery(method=fake_method.FAKE)).scan(sys.argv[1])
assert report.faces[0].name == "Ada" and "av" not in sys.modules"""
    subprocess.run([sys.executable, "-c", program, tmp_path], cwd=ROOT / "tests", check=True)

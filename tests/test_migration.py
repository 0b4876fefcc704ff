"""Galleries of every released format open whole. Never write a fixture again: add the next.

All were made from the examples, by `classic`. For `archive-format-N`, Cy was enrolled from c1, the
photos below were scanned, the a's were named Ada, a3 was rejected, and the threshold was raised.
"""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from conftest import PEOPLE, ROOT, VISITORS

import mien
from mien.archive import Archive
from mien.gallery.storage.schema import FORMAT_VERSION

FIXTURES, NEWCOMER = ROOT / "tests/fixtures", sorted(VISITORS.glob("stranger-s34*"))
PHOTOS = {"a1": "s12/1", "a2": "s12/2", "a3": "s12/4", "b1": "s06/1", "b2": "s06/2", "c1": "s22/1"}
each_archive = pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))

# Dies as the nth statement begins. The tiny cache puts half-done work on the disk.
CRASH = """
import os, sqlite3, sys, mien
connect, left = sqlite3.connect, [int(sys.argv[2])]
def count(_):
    left[0] -= 1
    if left[0] < 0:
        os.kill(os.getpid(), 9)
def doomed(*arguments, **options):
    connection = connect(*arguments, **options)
    connection.execute("PRAGMA cache_size = 1")
    connection.set_trace_callback(count)
    return connection
sqlite3.connect = doomed
mien.Gallery(sys.argv[1])
"""


def copied(name, folder):
    return Path(shutil.copyfile(FIXTURES / f"{name}.sqlite", folder / "people.mien"))


def dump(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0], list(connection.iterdump())


def check_whole(gallery):
    assert gallery.people() == [mien.Person("Ada", 2, 2), mien.Person("Cy", 1, 1)]
    groups = [(group.name, group.confirmed, group.faces) for group in Archive(gallery).groups()]
    assert groups == [("Ada", True, [1, 2]), (None, False, [4, 5]), (None, False, [3])]
    assert [Path(photo.file).stem for photo in Archive(gallery).find("Ada")] == ["a1", "a2", "copy"]
    assert gallery.threshold() == pytest.approx(0.3587, abs=1e-3)
    assert gallery.identify(PEOPLE / "s12/4.png")[0].name == "Ada"


@pytest.mark.parametrize("version", [1, 2])
def test_enrolled_people_open_whole(version, tmp_path):
    with mien.Gallery(path := copied(f"gallery-format-{version}", tmp_path)) as gallery:

        def check(*others):
            people = [*others, mien.Person("s06", 2, 2), mien.Person("s12", 1, 1)]
            assert gallery.people() == people
            assert gallery.identify(VISITORS / "s12-5.png")[0].name == "s12"

        check()
        assert dump(path)[0] == FORMAT_VERSION
        assert all(face.quality > 0.5 for face in gallery.faces() if face.enrolled)
        gallery.enroll("New", NEWCOMER)
        check(mien.Person("New", 2, 2))
        gallery.rebuild()
        check(mien.Person("New", 2, 2))


@each_archive
def test_corrections_go_on_holding(version, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    for stem, example in PHOTOS.items():
        shutil.copy(PEOPLE / f"{example}.png", photos / f"{stem}.png")
    with mien.Gallery(copied(f"archive-format-{version}", tmp_path)) as gallery:
        check_whole(gallery)
        assert len(gallery.faces()) == 6
        assert gallery.enroll("Cy", photos / "c1.png")[0].status == "already_enrolled"
        (archive := Archive(gallery)).name(archive.groups()[0].id, "Anna")
        found = [(face.id, face.name) for photo in archive.scan(photos) for face in photo.faces]
        assert found == list(enumerate(["Anna", "Anna", None, None, None, "Cy"], 1))
        assert [person.name for person in gallery.people()] == ["Anna", "Cy"]
        assert gallery.enroll("New", NEWCOMER[0])[0].face > (7 if version < 3 else 6)


@pytest.mark.parametrize("version", [1, 2])
def test_a_read_only_old_file_opens_and_stays_as_it_is(version, tmp_path):
    (path := copied(f"archive-format-{version}", tmp_path)).chmod(0o400)
    before = path.read_bytes()
    with mien.Gallery(path) as gallery:
        check_whole(gallery)
        with pytest.raises(mien.GalleryError, match="read-only"):
            gallery.forget("Ada")
    assert path.read_bytes() == before


def test_a_file_that_became_read_only_after_its_upgrade_names_its_people(tmp_path):
    mien.Gallery(path := copied("archive-format-2", tmp_path)).close()
    path.chmod(0o400)
    before = path.read_bytes()
    with mien.Gallery(path) as gallery:
        check_whole(gallery)
    assert path.read_bytes() == before


def test_a_migration_that_is_killed_leaves_the_old_file_and_is_finished_next_time(tmp_path):
    before, versions = dump(FIXTURES / "archive-format-2.sqlite"), []
    for step in range(20, 1000, 22):
        path = copied("archive-format-2", tmp_path)
        if not subprocess.run([sys.executable, "-c", CRASH, path, str(step)]).returncode:
            break
        versions.append((left := dump(path))[0])
        assert left == before or left[0] == FORMAT_VERSION
        with mien.Gallery(path) as gallery:
            check_whole(gallery)
    assert versions.count(2) >= 4
    assert FORMAT_VERSION in versions
    assert list(tmp_path.iterdir()) == [path]

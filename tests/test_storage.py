"""The gallery's file under crashes, full disks, other programs and damage."""

import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from conftest import PEOPLE, VISITORS, command, run

import mien
from mien.gallery.storage.store import Store

NEWCOMER = sorted(VISITORS.glob("stranger-s34*"))

# Dies as the nth statement of a change begins. The tiny cache puts half-done work on the disk.
CRASH = """
import os, sys, mien
gallery = mien.Gallery(sys.argv[1])
(connection,), left = gallery.store._idle[os.getpid()], [int(sys.argv[2])]
connection.execute("PRAGMA cache_size = 1")
def count(statement):
    if statement.startswith(("INSERT", "DELETE", "UPDATE", "REPLACE", "VACUUM")) or (
        statement == "COMMIT" and connection.total_changes
    ):
        left[0] -= 1
        if left[0] < 0:
            os.kill(os.getpid(), 9)
connection.set_trace_callback(count)
exec(sys.argv[3])
"""


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def whole_state(path):
    """Who is enrolled, after checking that the file and its fit agree with that."""
    with mien.Gallery(path) as gallery:
        people = {person.name: person.faces for person in gallery.people()}
        assert sorted(gallery.index().names) == sorted(people)
        assert gallery.identify(VISITORS / "s12-5.png")[0].name == "s12"
    assert sql(path, "PRAGMA integrity_check") == [("ok",)]
    return people


@pytest.mark.parametrize(
    "change", [f"gallery.enroll('New', {str(NEWCOMER[0])!r})", "gallery.forget('s06')"]
)
def test_a_kill_at_any_step_leaves_the_old_or_the_new_gallery(enrolled, change):
    before, states = whole_state(enrolled()), []
    for step in range(0, 200, 4):
        path = enrolled()
        done = subprocess.run([sys.executable, "-c", CRASH, path, str(step), change])
        states.append(whole_state(path))
        if done.returncode == 0:
            break
        assert done.returncode == -9
    assert len(states) > 4
    assert states[0] == before != states[-1]
    assert all(state in (before, states[-1]) for state in states)


@pytest.mark.parametrize("room", [0.01, 0.5, 1.0])
def test_a_full_disk_loses_nothing(enrolled, room):
    path = enrolled()
    before, limit = whole_state(path), int(path.stat().st_size * room)
    done = run(
        *("enroll", *NEWCOMER, "--name", "New", "-g", path),
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert "full" in done.stderr
    assert whole_state(path) == before


def test_a_fit_too_large_to_store_loses_nothing(enrolled):
    before = whole_state(path := enrolled())
    with mien.Gallery(path) as gallery:
        with gallery.store.transaction() as connection:
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 100_000)
        with pytest.raises(mien.GalleryError, match="fit would pass"):
            gallery.enroll("New", NEWCOMER[0])
    assert whole_state(path) == before


def test_two_writers_and_a_reader_run_together(tmp_path):
    path, names = tmp_path / "new.mien", sorted(folder.name for folder in PEOPLE.iterdir())
    for part in (0, 1):
        for name in names[part::2]:
            shutil.copytree(PEOPLE / name, tmp_path / str(part) / name)
    writers = [
        subprocess.Popen(command("enroll", tmp_path / part, "-g", path, "--method", "classic"))
        for part in "01"
    ]
    with mien.Gallery(path, method="classic") as reader:
        while any(writer.poll() is None for writer in writers):
            assert reader.identify(VISITORS / "s12-5.png")[0].name in (None, "s12")
    assert [writer.returncode for writer in writers] == [0, 0]
    assert whole_state(path) == dict.fromkeys(names, 4)


def test_forgetting_leaves_no_trace(tmp_path, method):
    path, never = tmp_path / "gallery/people.mien", tmp_path / "never.mien"
    folder = shutil.copytree(PEOPLE, tmp_path / "people")
    secret = (folder / "s06").rename(folder / "Quentin Secret")
    with mien.Gallery(path, method=method) as gallery:
        gallery.enroll_folder(folder)
        query = (
            "SELECT digest, vector, jpeg FROM faces JOIN people ON person = people.id "
            "JOIN media ON media = media.id JOIN crops ON face = faces.id "
            "JOIN embeddings USING (face)"
        )
        blobs = [blob for row in sql(path, f"{query} WHERE name LIKE 'Q%'") for blob in row]
        traces = [b"Quentin", b"quentin", b"Renamed", *(blob[-40:-8] for blob in blobs)]
        assert sum(trace in path.read_bytes() for trace in traces) > 10
        gallery.rename("Quentin Secret", "Renamed")
        gallery.forget("Renamed")
        assert list(path.parent.iterdir()) == [path]
        assert not any(trace in path.read_bytes() for trace in traces)

    shutil.rmtree(secret)
    with mien.Gallery(never, method=method) as gallery:
        gallery.enroll_folder(folder)
    with closing(Store(path, False)) as forgot, closing(Store(never, False)) as never_knew:
        for name in forgot.fit().keys() - {"people"}:
            assert np.allclose(forgot.fit()[name], never_knew.fit()[name], atol=1e-5), name


def test_forgetting_the_last_person_leaves_a_working_gallery():
    with mien.Gallery(method="classic") as gallery:
        gallery.enroll("Ada", NEWCOMER)
        gallery.forget("Ada")
        assert gallery.identify(NEWCOMER[0])[0].candidates == ()


def replace_bytes(path, change):
    path.write_bytes(change(path.read_bytes()))


@pytest.mark.parametrize(
    ("spoil", "advice"),
    [
        (lambda path: path.write_text("my shopping list\n" * 99), "not a mien gallery"),
        (lambda path: path.write_text("x"), "not a mien gallery"),
        (lambda path: sql(path, "PRAGMA application_id = 0"), "not a mien gallery"),
        (lambda path: sql(path, "PRAGMA user_version = 99"), "Upgrade mien"),
        (lambda path: sql(path, "UPDATE gallery SET method = 'future'"), "Upgrade mien"),
        (lambda path: sql(path, "UPDATE gallery SET embedder = 'other'"), "mien rebuild"),
        (lambda path: replace_bytes(path, lambda data: data[:50_000]), "Restore a backup"),
        (lambda path: sql(path, "DROP TABLE people"), "Restore a backup"),
    ],
)
def test_a_wrong_file_gets_advice_and_is_left_alone(enrolled, spoil, advice):
    path = enrolled()
    spoil(path)
    before = path.read_bytes()
    assert advice in run("enroll", *NEWCOMER, "--name", "New", "-g", path, status=1).stderr
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "damage", ["faces SET box = x'00'", "faces SET box = '7'", "faces SET landmarks = NULL"]
)
def test_a_scanned_value_of_the_wrong_kind_gets_advice(enrolled, damage):
    run("group", *NEWCOMER, "-g", path := enrolled())
    sql(path, f"UPDATE {damage}")
    assert "Restore a backup" in run("group", *NEWCOMER, "-g", path, status=1).stderr


def test_a_damaged_fit_is_noticed_and_a_rebuild_mends_it(enrolled):
    path = enrolled()
    ((fit,),) = sql(path, "SELECT arrays FROM fit")
    replace_bytes(path, lambda data: data.replace(fit[99_000:99_020], bytes(20)))
    assert "mien rebuild" in run("identify", VISITORS, "-g", path, status=1).stderr
    run("rebuild", "-g", path)
    assert len(whole_state(path)) == 10

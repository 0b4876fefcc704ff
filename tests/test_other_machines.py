"""Containers, Windows and other OpenCV wheels, as far as they can be imitated here."""

import os
import platform
import sqlite3
import subprocess
from pathlib import PurePosixPath, PureWindowsPath

import cv2
import pytest
from conftest import PEOPLE, VISITORS, command, records, run

import mien
from mien._core import opencv, threads
from mien.gallery.storage.database import sqlite_uri


@pytest.mark.parametrize(
    ("files", "quota"),
    [
        ({}, float("inf")),
        ({"cpu.max": "max 100000\n"}, float("inf")),
        ({"cpu.max": "150000 100000\n"}, 1.5),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, float("inf")),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 0.5),
        ({"system.slice/cpu.max": "200000 100000", "system.slice/a/cpu.max": "max 100000"}, 2),
    ],
)
def test_a_container_s_quota_counts(files, quota, tmp_path):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": "0::/system.slice/a\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert threads._cpu_quota(tmp_path) == quota


@pytest.mark.parametrize(("present", "quota", "used"), [(64, 1.5, 2), (64, 99, 8), (3, 0.2, 1)])
def test_cores_keep_to_the_quota_and_to_a_bound(present, quota, used, monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: present)
    monkeypatch.setattr(threads, "_cpu_quota", lambda: quota)
    monkeypatch.delenv("MIEN_THREADS", raising=False)
    assert threads.cores() == used
    monkeypatch.setenv("MIEN_THREADS", "12")
    assert threads.cores() == 12


def test_the_number_of_threads_changes_no_answer(enrolled, method, monkeypatch):
    identify, names = ("identify", VISITORS, "-g", enrolled(method), "--json"), []
    for count in "15":
        monkeypatch.setenv("MIEN_THREADS", count)
        names.append([[face["name"] for face in one["faces"]] for one in records(run(*identify))])
    assert names[0] == names[1]
    monkeypatch.setenv("MIEN_THREADS", "many")
    assert "MIEN_THREADS must be" in run(*identify, status=2).stderr


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PureWindowsPath(r"\\nas\photos\a b.mien"), "file:////nas/photos/a%20b.mien?mode=rw"),
        (PureWindowsPath(r"C:\é#?.mien"), "file:///C:/%C3%A9%23%3F.mien?mode=rw"),
        (PurePosixPath("/a/%41.mien"), "file:///a/%2541.mien?mode=rw"),
    ],
)
def test_a_gallery_s_uri_has_no_host(path, uri):
    assert sqlite_uri(path) == uri


def test_sqlite_takes_the_uri_of_a_path_with_two_leading_slashes(enrolled):
    connection = sqlite3.connect(sqlite_uri(PurePosixPath(f"/{enrolled()}")), uri=True)
    assert connection.execute("SELECT count(*) FROM people").fetchone()[0] > 0
    connection.close()


def test_on_windows_a_new_gallery_gets_an_access_list_of_its_owner_alone(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    monkeypatch.setattr(subprocess, "run", lambda arguments, **_: calls.append(arguments[1:]))
    monkeypatch.setenv("SYSTEMROOT", "Windows")
    for _ in range(2):  # What the owner has granted since is left alone.
        mien.Gallery(tmp_path / "a.mien").close()
    assert calls == [[tmp_path / "a.mien", "/inheritance:r", "/grant:r", "*S-1-3-4:F"]]


def test_redirected_output_is_utf8_whatever_the_code_page(tmp_path):
    with mien.Gallery(tmp_path / "g", method="classic") as gallery:
        gallery.enroll("Şule 李", PEOPLE / "s06/1.png")
    listing = command("people", "list", "-g", tmp_path / "g")
    printed = subprocess.check_output(listing, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "Şule 李" in printed.decode()


@pytest.mark.parametrize("ours_came_last", [True, False])
def test_replacing_another_opencv_wheel_is_not_silent(
    ours_came_last, tmp_path, monkeypatch, caplog
):
    for name in ("opencv_python-4.12.0.88", "opencv_contrib_python_headless-5.1.0.95"):
        (tmp_path / f"{name}.dist-info").mkdir()
    monkeypatch.setattr(cv2, "__file__", str(tmp_path / "cv2/__init__.py"))
    monkeypatch.setattr(cv2.version, "headless", ours_came_last)
    opencv.tell_of_replaced_wheel.__wrapped__()
    assert ("--no-deps opencv-python==4.12.0.88" in caplog.text) == ours_came_last

"""A real Dask scheduler and workers, on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time

import pytest
from conftest import PEOPLE, VISITORS, command, records, run

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture
def dask(tmp_path):
    started = []

    def start(*arguments, env=None):
        program = [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK]
        started.append(subprocess.Popen(program, cwd=tmp_path, env=env, stderr=subprocess.DEVNULL))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def scheduler(dask, tmp_path):
    file = tmp_path / "scheduler.json"
    dask("scheduler", "--port", 0, "--scheduler-file", file)
    for _ in range(600):
        if file.exists() and file.read_text().endswith("}"):
            return json.loads(file.read_text())["address"]
        time.sleep(0.1)
    pytest.fail("the scheduler did not start")


def test_two_workers_give_the_local_records_though_one_is_killed(dask, scheduler, method, tmp_path):
    doomed, _ = (dask("worker", scheduler, "--no-nanny", "--nthreads", 1) for _ in range(2))
    remote = ("--scheduler", scheduler)
    folder = shutil.copytree(VISITORS, tmp_path / "photos")
    (folder / "cut.png").write_bytes((VISITORS / "s05-5.png").read_bytes()[:999])
    (folder / "notes.txt").write_text("not a photo")
    outputs = []
    for gallery, options in ((tmp_path / "local", ()), (tmp_path / "remote", remote)):
        enrolled = run("enroll", PEOPLE, "-g", gallery, "--method", method, "--json", *options)
        grouped = run("group", folder, "-g", gallery, "--json", *options, status=1)
        outputs.append((enrolled.stdout, grouped.stdout))
    assert outputs[0] == outputs[1]

    identify = ("identify", *[folder] * 10, "-g", tmp_path / "remote", "--json")
    with subprocess.Popen(command(*identify, *remote), stdout=subprocess.PIPE, text=True) as client:
        lines = [client.stdout.readline() for _ in range(30)]
        assert client.poll() is None
        doomed.kill()
        lines += client.stdout.readlines()
    assert list(map(json.loads, lines)) == records(run(*identify, status=1))
    assert len(lines) == 210


def test_a_worker_with_other_weights_is_refused(dask, scheduler, models, enrolled):
    bare = {name: value for name, value in os.environ.items() if name != "MIEN_MODELS"}
    dask("worker", scheduler, "--no-nanny", env=bare)
    done = run("identify", VISITORS, "-g", enrolled("neural"), "--scheduler", scheduler, status=1)
    assert "other weights" in done.stderr


def test_an_absent_scheduler_is_named(enrolled):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        done = run("identify", VISITORS, "-g", enrolled(), "--scheduler", address, status=1)
    assert f"No Dask scheduler answers at {address}" in done.stderr

"""What only a whole process shows: forks, and memory over time."""

import os
import signal
import subprocess
import sys

import pytest
from conftest import VISITORS, require

START = f"""
import gc, multiprocessing, os, sys, threading, time
import numpy as np
from PIL import Image
import mien

PATH = {str(VISITORS / "s06-6.png")!r}
FACE = Image.open(PATH).convert("RGB")
LARGE = FACE.resize((1380, 1680))  # OpenCV uses its own threads for this one.

def resident():
    return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE") >> 20

def in_pool(work):
    with multiprocessing.get_context("fork").Pool(2) as pool:
        return pool.map(work, range(2))
"""


def printed(program):
    """The output of a program. If it hangs, it is ended together with its children."""
    require(sys.platform == "linux", "needs fork and /proc")
    command = [sys.executable, "-c", START + program]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        try:
            output = process.communicate(timeout=180)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    assert process.returncode == 0
    return output.decode().split()


def test_neural_works_in_a_forked_pool_with_a_cold_cache_and_a_warm_one(
    models, tmp_path, monkeypatch
):
    monkeypatch.setenv("MIEN_CACHE", str(tmp_path))
    program = """
from mien.media.photo import Photo
from mien.methods import neural

def embedding(method):
    (face,) = method.detector.detect(photo := Photo(LARGE))
    return method.embedder.embed(photo, face).embedding

def work(_):
    return embedding(kept) @ expected > 0.9999 and mien.locate(LARGE, method="neural") == found

embedding(neural.build())  # A method that is freed must leave no threads to inherit.
gc.collect()
kept = neural.build()
expected, found = embedding(kept), mien.locate(LARGE, method="neural")
print(*in_pool(work), work(0))
"""
    assert printed(program) == printed(program) == ["True"] * 3


def test_children_and_grandchildren_exit_cleanly(models):
    program = """
for generation in range(3):
    print(len(mien.locate(FACE, method="neural")), flush=True)
    if child := os.fork():
        sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""
    assert printed(program) == ["1"] * 3


def test_a_gallery_works_in_a_forked_pool(models, enrolled):
    program = f"""
def work(_):
    return gallery.identify(FACE)[0].name

gallery = mien.Gallery({str(enrolled("neural"))!r})
print(work(0), *in_pool(work), work(0))
"""
    assert printed(program) == ["s06"] * 4


@pytest.mark.parametrize("cache", ["cold", "warm"])
def test_memory_stays_flat_over_photos_of_many_sizes(models, tmp_path, monkeypatch, cache):
    monkeypatch.setenv("MIEN_CACHE", str(tmp_path))
    if cache == "warm":
        printed("mien.locate(FACE, method='neural')")
    program = """
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])  # Each core has its own buffers.
sizes = [(64 + 32 * x, 64 + 32 * y) for x in range(14) for y in range(14)]
np.random.default_rng(0).shuffle(sizes)
for part in (sizes[:60], sizes[60:]):
    assert not any(r.error for r in mien.locate_all(map(FACE.resize, part), method="neural"))
    time.sleep(0.6)  # The next pass is then due to give the freed memory back.
    mien.locate(FACE, method="neural")
    print(resident())
"""
    early, late = map(int, printed(program))
    assert late < min(early + 60, 500)


def test_the_buffers_of_a_large_picture_are_freed_while_threads_go_on(models):
    program = """
from mien._core.threads import ordered_map
from mien.models import files, runtime

network = runtime.Network(files.detector(), None, ["cls_8", "bbox_32"])
small, large = (np.array(FACE.resize((side, side))) for side in (128, 2048))
expected = network(small)
for _ in range(3):
    network(large)
    before = resident()
    outputs = [*ordered_map(network, [small] * 200), network(small)]
    print(all(np.array_equal(output, expected) for output in outputs), before - resident() > 50)
"""
    lines = printed(program)
    assert lines[::2] == ["True"] * 3
    assert "True" in lines[1::2]  # The heap may give a round's memory back only in the next.

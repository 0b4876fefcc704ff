import hashlib
import os
import socket
import subprocess
import sys
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest
from conftest import PEOPLE, VISITORS, run

import mien
from mien._core.linalg import unit
from mien.detect.yunet_network import YuNetNetwork
from mien.media.photo import Photo
from mien.methods.registry import ready_method
from mien.models import cards, files, strength
from mien.models.runtime import Network

PHOTO = VISITORS / "s06-6.png"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def hub(own_models, tmp_path, monkeypatch):
    """A hub on loopback that serves YuNet, which is taken off the disk."""
    yunet = own_models / cards.YUNET.file

    class Hub(BaseHTTPRequestHandler):
        content, requests, refusals = yunet.read_bytes(), [], 0

        def do_HEAD(self):
            Hub.requests.append((self.path, dict(self.headers)))
            Hub.refusals -= 1
            self.send_response(429 if Hub.refusals >= 0 else 200)
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("ETag", hashlib.sha256(Hub.content).hexdigest())
            self.send_header("Content-Length", str(len(Hub.content)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(Hub.content)

    yunet.unlink()
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_TOKEN", "hf_private")
    monkeypatch.setenv("MIEN_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("HF_HUB_OFFLINE")
    yield Hub
    server.shutdown()
    server.server_close()


def test_a_model_is_downloaded_once_and_nothing_private_is_sent(hub):
    assert "missing" in run("models", "list").stdout
    assert not hub.requests
    assert "Downloaded yunet" in run("detect", PHOTO).stderr
    assert {path for path, _ in hub.requests} == {
        f"/{cards.YUNET.repository}/resolve/{cards.YUNET.revision}/{cards.YUNET.file}"
    }
    assert "hf_private" not in repr(hub.requests)
    hub.requests.clear()
    run("models", "fetch")
    assert not hub.requests
    assert "missing" not in run("models", "list").stdout


def test_a_model_arrives_under_timeouts_of_decades(hub, monkeypatch):
    for variable in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
        monkeypatch.setenv(variable, "1500000000")
    assert "Downloaded yunet" in run("models", "fetch").stderr


def test_a_download_with_another_hash_is_not_kept(hub, tmp_path):
    hub.content = b"something else"
    assert "another SHA-256" in run("models", "fetch", status=1).stderr
    assert not list(tmp_path.glob("cache/models/*"))


def test_a_busy_hub_is_asked_again_and_never_leads_to_another_method(hub):
    hub.refusals = 1
    assert "Downloaded yunet" in run("detect", PHOTO).stderr
    files.detector().path.unlink()
    hub.refusals = 100
    program = "import mien.cli, mien.models.hub as hub; hub._PAUSES = [0]; mien.cli.main()"
    done = subprocess.run([sys.executable, "-c", program, "detect", PHOTO], capture_output=True)
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"too busy" in done.stderr


def test_a_cache_that_cannot_be_written_is_named(hub, tmp_path):
    (tmp_path / "cache").write_text("a file")
    assert "Set MIEN_CACHE" in run("detect", PHOTO, status=1).stderr


def test_telemetry_is_off_even_if_the_host_imported_the_client_first(hub, monkeypatch):
    monkeypatch.delenv("HF_HUB_DISABLE_TELEMETRY", raising=False)
    program = """if True:
        import huggingface_hub.utils._headers as headers, mien.models.files as files
        headers.is_torch_available = lambda: True
        files.detector().fetch()
        print(headers.build_hf_headers(token=False))
    """
    assert b"torch" in subprocess.check_output([sys.executable, "-c", program])  # As it was.
    assert hub.requests and "torch" not in repr(hub.requests)


def test_an_unreachable_hub_costs_one_line(monkeypatch):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{unanswered.getsockname()[1]}")
        monkeypatch.delenv("HF_HUB_OFFLINE")
        (line,) = run("verify", PHOTO, PHOTO).stderr.splitlines()
    assert line.endswith("using robust.")


def test_a_method_that_was_asked_for_is_never_swapped():
    done = run("identify", PHOTO, "--known", PEOPLE, "--method", "neural", status=1)
    assert "mien models fetch" in done.stderr
    assert not done.stdout


@pytest.mark.parametrize(
    ("spoil", "advice"),
    [
        (lambda folder: (folder / "mobilefacenet.onnx").unlink(), "Put it there"),
        (lambda folder: (folder / "mobilefacenet.onnx").write_text("x"), "Restore the file"),
        (lambda folder: (folder / cards.YUNET.file).write_text("x"), "mien models fetch"),
        (lambda folder: (folder / "second.TOML").touch(), "Keep one"),
        (lambda folder: folder.rename(folder.with_name("moved")), "not a folder"),
    ],
)
def test_a_missing_or_altered_model_gets_advice(own_models, spoil, advice):
    spoil(own_models)
    assert advice in run("verify", PHOTO, PHOTO, status=1).stderr


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("sha256", "#", "needs 'sha256'"),
        ("channels =", "chanels =", "unknown field 'chanels'"),
        ('"RGB"', '"YUV"', "RGB or BGR"),
        ("std = 1.0", "std = 0", "positive"),
        ("size = 112", "size = 160", "size = 112"),
        ("0.454", "0.1", "higher cosine"),
        ("size = 112", "lengths = [9, 4]", "greater one"),
        ("size = 112", "lengths = 9", "2 numbers"),
        ("size = 112", "impostors = [0.1, 0, 0]", "a spread"),
        ("role =", "role", "line 3"),
    ],
)
def test_a_wrong_card_names_the_cause(own_models, old, new, cause):
    edit(own_models / "mobilefacenet.toml", old, new)
    with pytest.raises(mien.ModelError, match=cause):
        files.embedder()


def test_a_card_named_sface_takes_the_rest_from_the_built_in_one(models):
    twin = files.embedder().card
    assert twin.repository is None  # The download is another file.
    own = {
        field: getattr(cards.SFACE, field) for field in ("file", "sha256", "repository", "revision")
    }
    assert replace(twin, **own) == cards.SFACE


def test_the_lengths_on_the_built_in_card_are_those_measured(models):
    outputs = strength.sample_outputs(Network(files.embedder(), 112))
    assert strength.typical_lengths(*outputs) == pytest.approx(cards.SFACE.lengths, abs=0.15)


@pytest.mark.parametrize("normalising", [False, True])
def test_a_network_with_no_stated_lengths_tells_a_face_from_a_smear(second_models, normalising):
    raw = Network(files.embedder(), 112)
    network = (lambda pixels: unit(raw(pixels))) if normalising else raw
    gauge, method, photo = strength.measured(network), ready_method("neural"), Photo(PHOTO)
    face = method.embedder.embed(photo, method.detector.whole(photo)).aligned
    assert gauge(network(face)) > 0.6
    assert gauge(network(cv2.blur(face, (30, 30)))) < 0.3


def test_a_card_saved_on_windows_reads_the_same(own_models):
    path = own_models / "mobilefacenet.toml"
    clean = cards.read_card(path)
    path.write_text(path.read_text().replace("RGB", "rgb"), encoding="utf-8-sig", newline="\r\n")
    assert cards.read_card(path) == clean


def test_a_cards_preprocessing_is_applied(own_models):
    pixels = np.random.default_rng(0).integers(10, 120, (112, 112, 3), np.uint8)
    plain = Network(files.embedder(), 112)((pixels[..., ::-1] - 10) * 2)
    for old, new in (('"RGB"', '"BGR"'), ("mean = 0.0", "mean = 10"), ("std = 1.0", "std = 0.5")):
        edit(own_models / "mobilefacenet.toml", old, new)
    carded = Network(files.embedder(), 112)(pixels)
    assert np.corrcoef(plain, carded)[0, 1] > 0.998


def test_vectors_of_two_embedders_are_never_compared_but_people_can_be_forgotten(
    own_models, enrolled
):
    path = enrolled("neural")
    edit(own_models / "mobilefacenet.toml", "std = 1.0", "std = 1.01")
    assert "other weights" in run("identify", PHOTO, "-g", path, status=1).stderr
    run("people", "forget", "s12", "-g", path, "--yes")
    run("rebuild", "-g", path)
    assert " s06 " in run("identify", PHOTO, "-g", path).stdout


def test_a_common_shape_gets_a_network_of_its_own_with_the_same_outputs(models):
    network = YuNetNetwork(files.detector())
    pixels = Photo(PHOTO).scaled(1)
    first, *later = (network(pixels) for _ in range(40))
    assert network._network._fixed == {(128, 96)}
    assert len(first) and np.allclose(first, later[-1], atol=1e-3)


def test_a_model_that_changes_after_it_was_verified_is_verified_again(own_models):
    path = files.detector().fetch()
    before = path.stat()
    time.sleep(0.05)  # File times are coarse.
    path.write_bytes(path.read_bytes()[::-1])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(mien.ModelError, match="altered"):
        files.detector().fetch()


def test_a_spoilt_compile_cache_is_made_again(models, tmp_path, monkeypatch):
    monkeypatch.setenv("MIEN_CACHE", str(tmp_path))
    first = run("detect", PHOTO, "--json").stdout
    for cached in (tmp_path / "compiled").iterdir():
        cached.write_bytes(cached.read_bytes()[:9999])
    assert run("detect", PHOTO, "--json").stdout == first


WATCHED = """
import sys
def watch(event, arguments):
    if event.startswith(("socket.", "urllib.", "subprocess.", "os.fork")):
        print("CONNECTION", event, file=sys.stderr)
sys.addaudithook(watch)
"""


@pytest.mark.parametrize(
    ("program", "connects"),
    [
        ("from mien.cli import main; main()", False),
        ("import mien; mien.verify(sys.argv[2], sys.argv[2], method='neural')", False),
        ("import socket; socket.socket().close()", True),  # The watch itself works.
    ],
)
def test_with_models_on_disk_no_connection_is_opened(models, tmp_path, program, connects):
    # OpenVINO keeps quiet in CI and once a user has declined, so neither may be what passes this.
    environment = {"HOME": tmp_path, "MIEN_MODELS": models, "PATH": os.environ["PATH"]}
    arguments = ["identify", PHOTO, "--known", PEOPLE]
    done = subprocess.run(
        [sys.executable, "-c", WATCHED + program, *arguments],
        env=environment,
        capture_output=True,
        text=True,
        check=True,
    )
    assert ("CONNECTION" in done.stderr) == connects, done.stderr
    assert not (tmp_path / "intel").exists()

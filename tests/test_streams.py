"""Network streams from real servers: passwords, breaks, and what is never opened."""

import itertools
import json
import os
import signal
import socket
import socketserver
import subprocess
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from urllib.parse import quote

import cv2
import pytest
from conftest import PEOPLE, command, records, require, run
from hypothesis import given
from hypothesis import strategies as st
from servers import HOST, PASSWORD, Cameras, Web, free_port, program, wait_for
from test_video import S06, S12, STRANGER, scene, shots
from test_video_files import encoded

import mien
from mien._core.address import Address
from mien.media.video.frames import Frame, Packet
from mien.media.video.live import Stopwatch, stream_packets
from mien.video.backlog import buffered

SCHEMES = "rtsp", "http"


@pytest.fixture
def cameras(tmp_path):
    require(program("mediamtx") and program("ffmpeg"), "needs MediaMTX and FFmpeg")
    faces = {"door": S06, "yard": STRANGER}
    clips = {path: encoded(tmp_path / f"{path}.mp4", shots((faces[path], 21))) for path in faces}
    with Cameras(tmp_path, **clips) as server:
        yield server


@contextmanager
def watching(*arguments, **environment):
    """Run `mien watch` until Ctrl-C. Gives the lists that its events and its notices fill."""
    arguments = command("watch", *arguments, "--json", "--events")
    events, notices, pipe = [], [], subprocess.PIPE
    with subprocess.Popen(arguments, stdout=pipe, stderr=pipe, env=os.environ | environment) as job:
        lines = (events, map(json.loads, job.stdout)), (notices, map(bytes.decode, job.stderr))
        readers = [threading.Thread(target=into.extend, args=[source]) for into, source in lines]
        for reader in readers:
            reader.start()
        try:
            yield events, notices
        finally:
            job.send_signal(signal.SIGINT)
            for reader in readers:
                reader.join()
    assert job.returncode == 0, notices


def told(events, kind, source):
    return [e for e in events if e.get("event") == kind and e["source"].endswith(source)]


def test_cameras_die_and_come_back_and_no_password_shows(cameras, enrolled, tmp_path):
    sources = (
        cameras.address("door"),
        "yard=" + cameras.address("yard", "admin:${CAMERA}@"),
        f"rtsp://admin:{PASSWORD}@{HOST}:{free_port()}/dead?channel=1&password=s3cr",
        cameras.address("door", "admin:s3cr-wrong@") + "?wrong",
    )
    with watching(*sources, "-g", enrolled(), CAMERA=PASSWORD) as (events, notices):
        wait_for(lambda: told(events, "named", "door") and told(events, "stranger", "yard"))
        wait_for(lambda: "?wrong refused the user name or the password" in "".join(notices))
        cameras.kill()
        wait_for(lambda: told(events, "left", "door") and told(events, "left", "yard"))
        cameras.start()
        wait_for(lambda: len(told(events, "named", "door")) == 2)
    named, left = told(events, "named", "door"), told(events, "left", "door")
    assert [event["id"] for event in named] == [event["id"] for event in left]
    assert named[0]["id"] != named[1]["id"]
    assert left[0]["end_time"] < left[1]["start_time"]
    assert (named[0]["name"], named[0]["source"]) == ("s06", cameras.address("door", ""))
    assert abs(datetime.now(UTC) - datetime.fromisoformat(named[0]["time"])).total_seconds() < 90
    said = "".join(notices)
    assert said.count("dead?channel=1&password=***: Connection refused") == 1
    assert "door is back" in said
    assert "s3cr" not in said + json.dumps(events)


def test_a_camera_that_hangs_shows_nobody_meanwhile(cameras, enrolled):
    with watching(cameras.address("door"), "-g", enrolled()) as (events, notices):
        wait_for(lambda: told(events, "named", "door"))
        cameras.processes[0].send_signal(signal.SIGSTOP)
        wait_for(lambda: "stopped giving frames" in "".join(notices))
    assert [event["event"] for event in told(events, "named", "") + told(events, "left", "")] == [
        "named",
        "left",
    ]


def motion_jpeg(frames):
    def answer(request):
        request.send_response(200)
        request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=next")
        request.end_headers()
        for frame in frames():
            jpeg = cv2.imencode(".jpg", frame[..., ::-1])[1].tobytes()
            head = b"--next\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
            request.wfile.write(head + jpeg + b"\r\n")
            time.sleep(0.04)

    return answer


def test_someone_is_named_once_enrolled_and_no_longer_once_forgotten(enrolled):
    gallery = enrolled()
    run("people", "forget", "s12", "-g", gallery, "--yes")
    camera = Web(motion_jpeg(lambda: itertools.repeat(scene(0, (S12, 140)))))
    with camera, watching(f"{camera.url}/live", "-g", gallery) as (events, _):
        (stranger,) = wait_for(lambda: told(events, "stranger", "live"))
        run("enroll", PEOPLE / "s12", "--name", "Ada", "-g", gallery)
        (named,) = wait_for(lambda: told(events, "named", "live"))
        run("people", "forget", "Ada", "-g", gallery, "--yes")
    assert (named["name"], named["id"]) == ("Ada", stranger["id"])
    assert [event["name"] for event in told(events, "left", "live")] == [None]


def test_an_address_that_serves_a_file_is_read_once_and_whole(enrolled, tmp_path):
    clip = encoded(tmp_path / "a.mp4", shots((S06, 25), (S12, 25)), movflags="faststart")

    def answer(request):
        request.send_response(200)
        request.send_header("Content-Length", clip.stat().st_size)
        request.end_headers()
        request.wfile.write(clip.read_bytes())

    with Web(answer) as web:
        seen = records(run("watch", f"{web.url}/a.mp4", "-g", enrolled(), "--json", timeout=60))
    assert [(one["name"], one["end"]) for one in seen] == [("s06", 0.96), ("s12", 1.96)]


def test_playlists_and_redirects_open_nothing(enrolled, tmp_path):
    with Web() as elsewhere:
        entry = f"#EXTINF:2,\n{elsewhere.url}/a.ts\n#EXT-X-ENDLIST\n"
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n{entry}"

        def answer(request):
            request.send_response(302 if request.path == "/moved" else 200)
            request.send_header("Location", f"{elsewhere.url}/moved")
            request.send_header("Content-Type", "application/vnd.apple.mpegurl")
            request.end_headers()
            request.wfile.write(playlist.encode())

        (file := tmp_path / "a.m3u8").write_text(playlist)
        assert "not a video" in run("watch", file, "-g", enrolled(), status=1).stderr
        assert "not a video" in run("watch", "-", "-g", enrolled(), input=playlist, status=1).stderr
        with Web(answer) as web:
            sources = f"{web.url}/a.m3u8", f"{web.url}/moved"
            with watching(*sources, "-g", enrolled(), http_proxy=elsewhere.url, no_proxy="") as (
                _,
                notices,
            ):
                wait_for(lambda: len(notices) >= 2)
    assert "Playlists and redirects are not followed" in "".join(notices)
    assert elsewhere.requests == []


@pytest.mark.parametrize("scheme", ["rtsp", "http", "tcp"])
def test_a_camera_s_redirect_is_not_followed(scheme):
    class Redirecting(socketserver.StreamRequestHandler):
        def handle(self):
            location = f"Location: {scheme}://{HOST}:{elsewhere.getsockname()[1]}/a\r\n\r\n"
            for line in self.rfile:
                if line.startswith(b"CSeq"):
                    self.wfile.write(b"RTSP/1.0 302 Moved\r\n" + line + location.encode())

    with (
        socket.create_server((HOST, 0)) as elsewhere,
        socketserver.TCPServer((HOST, 0), Redirecting) as camera,
    ):
        threading.Thread(target=camera.handle_request, daemon=True).start()
        address = Address.parse(f"rtsp://{HOST}:{camera.server_address[1]}/a", SCHEMES)
        with pytest.raises(mien.VideoError):
            next(stream_packets(address, "door", Stopwatch()))
        elsewhere.setblocking(False)
        with pytest.raises(BlockingIOError):
            elsewhere.accept()


def test_a_live_source_that_stalls_gives_two_sightings(enrolled):
    def camera():
        yield from shots((S06, 3))
        wait_for(lambda: [event for event in events if event.kind == "left"])
        yield from shots((S06, 3))

    events, frame = [], scene(0, (S06, 140))
    with mien.Gallery(enrolled()) as people:
        seen = list(mien.watch(camera(), people, live=True, on_event=events.append))
        assert [one.name for one in seen] == ["s06", "s06"]
        # In a recording, a long pause between frames is only a still picture.
        assert len(list(mien.watch([(0, frame), (8, frame)], people))) == 1


def test_a_slow_reader_skips_to_a_key_frame_and_decodes_all_that_follow_it():
    decoded, sent = [], threading.Event()

    def packets():
        for number in range(25):
            frame = Frame(number, scene(0))
            yield Packet(lambda f=frame: decoded.append(f.time) or [f], number % 10 == 0, True)
            wait_for(lambda: decoded)
        sent.set()

    frames = buffered(packets(), threading.Event())
    assert next(frames).time == 0
    assert sent.wait(30)
    time.sleep(0.2)
    assert [frame.time for frame in frames] == [24]
    assert decoded == [0, 20, 21, 22, 23, 24]


@given(st.text(st.characters(codec="utf-8"), min_size=1))
def test_any_password_reaches_the_camera_and_is_never_shown(password):
    address = Address.parse(f"rtsp://admin:{quote(password, safe='')}@cam:554/1", SCHEMES)
    assert (address.login, address.shown) == (("admin", password), "rtsp://cam:554/1")


@pytest.mark.parametrize(
    ("text", "password", "shown"),
    [
        ("RTSP://admin:p@ss@cam/1 ", "p@ss", "rtsp://cam/1"),
        ("rtsp://admin:pa#s/s?@cam/1", "pa#s/s?", "rtsp://cam/1"),
        ("rtsp://admin:100%@[::1]:554/1", "100%", "rtsp://[::1]:554/1"),
        ("rtsp://admin:${SECRET}@cam/1", "a/b@%41", "rtsp://cam/1"),
        ("http://cam/live@1", None, "http://cam/live@1"),
        ("http://cam/v?user=a&PWD=b&channel=2", None, "http://cam/v?user=a&PWD=***&channel=2"),
        ("rtsp://cam/user=a_password=b_channel=1", None, "rtsp://cam/user=a_password=***"),
        ("http://cam/v?token=${SECRET}", None, "http://cam/v?token=${SECRET}"),
    ],
)
def test_addresses_as_people_paste_them(text, password, shown, monkeypatch):
    monkeypatch.setenv("SECRET", "a/b@%41")
    address = Address.parse(text, SCHEMES)
    assert (address.login and address.login[1], address.shown) == (password, shown)
    assert "Address(shown" in repr(address) and "admin" not in repr(address)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("rtps://admin:secret@cam/1", "must begin with"),
        ("file:///secret.mp4", "must begin with"),
        ("rtsp://admin:secret", "must look like"),
        ("rtsp://admin:secret@", "must look like"),
        ("rtsp://admin:p@secret/word@cam/1", "unclear"),
        ("rtsp://admin:${NOT_SET}@cam/1", "environment variable NOT_SET"),
    ],
)
def test_a_slip_in_an_address_is_explained_without_repeating_it(text, words):
    with (
        mien.Gallery(method="classic") as people,
        pytest.raises(mien.UsageError, match=words) as error,
    ):
        mien.watch(text, people)
    assert "secret" not in str(error.value) and error.value.__context__ is None

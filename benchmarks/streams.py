"""`mien watch` on RTSP cameras: load, latency, recovery and a long run, with real servers.

Usage: python streams.py [PART...], from load, latency, recovery and soak. The last takes 30
minutes, and runs only when asked for. It needs MediaMTX, FFmpeg and Mosquitto. The servers and the
cameras' feeds share the machine's cores with mien.
"""

import json
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import contextmanager
from datetime import datetime
from fractions import Fraction
from pathlib import Path

import av
import inputs
from common import MIEN, photos_by_person, print_table
from PIL import Image

import mien

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from servers import HOST, Broker, Cameras, Web, wait_for

SIZE, FPS, STREAMS = (1280, 720), 25, 8
# As cameras send it: 2 Mbit/s, a key frame every 2 s, and no frames out of order.
AS_A_CAMERA = {"g": str(2 * FPS), "bf": "0", "b": "2M", "sc_threshold": "0"}
PEOPLE = photos_by_person("imm_frontal/*.jpg", lambda path: path.name[:2])
KNOWN, STRANGERS = list(PEOPLE)[:STREAMS], list(PEOPLE)[STREAMS:]


def prepared(folder, count):
    """A gallery, and a clip of each of its first people."""
    with mien.Gallery(folder / "people.mien") as gallery:
        for name in KNOWN:
            gallery.enroll(name, PEOPLE[name][:3])
    return folder / "people.mien", {name: filmed(folder, name) for name in KNOWN[:count]}


def filmed(folder, *names):
    """Four seconds of each person, or of an empty room for None."""
    room = Image.radial_gradient("L")
    pictures = [Image.open(PEOPLE[name][-1]) if name else room for name in names]
    return inputs.clip(pictures, SIZE, 4 * FPS, folder / f"{names[-1]}.mp4", FPS, **AS_A_CAMERA)


@contextmanager
def watching(gallery, cameras, paths, *options):
    sources = (f"{path}={cameras.address(path)}" for path in paths)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([MIEN, "watch", *sources, "-g", gallery, *options], **quiet) as process:
        try:
            yield Path(f"/proc/{process.pid}")
        finally:
            process.send_signal(signal.SIGINT)
    if process.returncode:
        raise SystemExit(f"mien watch ended with status {process.returncode}.")


def status(process, field):
    return int((process / "status").read_text().split(f"{field}:")[1].split()[0])


def cpu_seconds(process):
    return sum(map(int, (process / "stat").read_text().split()[13:15])) / 100


def load(folder, seconds=20):
    gallery, clips = prepared(folder, STREAMS)
    with Cameras(folder, **clips) as cameras, Web() as hook:
        with watching(gallery, cameras, clips, "--webhook", hook.url) as process:
            time.sleep(5)
            before = cpu_seconds(process)
            time.sleep(seconds)
            used, memory = (cpu_seconds(process) - before) / seconds, status(process, "VmHWM")
        named = {body["source"] for _, body in hook.posts if body["name"] == body["source"]}
        # The command does not count frames, so the same work is done again through the API.
        frames = []
        with mien.Gallery(gallery) as people:
            sightings = mien.watch_all(
                map(cameras.address, clips),
                people,
                on_frame=lambda *_: frames.append((time.monotonic(), threading.get_ident())),
            )
            threading.Timer(seconds + 6, sightings.stop).start()
            began = time.monotonic() + 5
            list(sightings)
    counts = Counter(thread for at, thread in frames if 0 <= at - began < seconds)
    slowest = min(counts.values()) / seconds if len(counts) == STREAMS else 0
    header = "720p streams", "Named", "Frames/s followed, of 25, slowest", "Cores", "Peak memory"
    row = STREAMS, len(named), f"{slowest:.1f}", f"{used:.2f}", f"{memory // 1024} MB"
    print_table(header, [row])


def publish(clip, address, sent):
    """Play a clip in real time, and note when each frame left."""
    options = {"rtsp_transport": "tcp"}
    with av.open(clip) as source, av.open(address, "w", "rtsp", options) as camera:
        stream, began = camera.add_stream_from_template(source.streams.video[0]), time.time()
        for number, packet in enumerate(packet for packet in source.demux() if packet.size):
            time.sleep(max(0, began + number / FPS - time.time()))
            packet.stream, packet.time_base = stream, Fraction(1, FPS)
            packet.pts = packet.dts = number
            sent.append(time.time())
            camera.mux(packet)


def latency(folder):
    """Faces come before one camera, while seven others each show one."""
    gallery, clips = prepared(folder, STREAMS - 1)
    visitors = [name for pair in zip(KNOWN, STRANGERS, strict=False) for name in pair]
    door, sent = filmed(folder, None, *(x for name in visitors for x in (name, None))), []
    with Cameras(folder, **clips) as cameras, Web() as hook, Broker(folder) as broker:
        messages = broker.subscribe("mien/door/event")
        receivers = "--webhook", hook.url, "--mqtt", f"mqtt://{HOST}:{broker.port}"
        with watching(gallery, cameras, [*clips, "door"], *receivers):
            wait_for(lambda: hook.posts)
            publish(door, cameras.address("door", ""), sent)
    appearances = dict(zip(visitors, sent[4 * FPS :: 8 * FPS], strict=True))
    heard = {"Webhook": hook.posts, "MQTT": [(at, json.loads(body)) for at, _, body in messages]}

    def row(receiver, kind, names):
        times = [at for at, e in heard[receiver] if (e["source"], e["event"]) == ("door", kind)]
        shown = [at for name, at in appearances.items() if name in names]
        delays = [min((t - at for t in times if t > at), default=float("inf")) for at in shown]
        return (
            receiver,
            kind,
            len(delays),
            *(f"{f(delays):.2f} s" for f in (statistics.median, max)),
        )

    kinds = ("named", KNOWN), ("stranger", STRANGERS)
    rows = [row(receiver, *kind) for receiver in heard for kind in kinds]
    print_table(("From a face appearing to", "Event", "Faces", "Median", "Worst"), rows)


def recovery(folder, outage=8, rounds=3):
    """Each part is down for a while, in which faces go on changing before the camera."""
    gallery, _ = prepared(folder, 0)
    clip = filmed(folder, *KNOWN[:2])
    with Cameras(folder, door=clip) as cameras, Web() as hook, Broker(folder) as broker:
        receivers = "--webhook", hook.url, "--mqtt", f"mqtt://{HOST}:{broker.port}"
        gaps = []

        def resumption(part):
            part.kill()
            died = time.time()
            time.sleep(outage)
            back = time.time()
            part.start()
            if part is cameras:
                gaps.append((died, back))
            if part is broker:
                heard = broker.subscribe("mien/door/event")
                return wait_for(lambda: heard)[0][0] - back
            return wait_for(lambda: [at for at, _ in hook.posts if at > back])[0] - back

        with watching(gallery, cameras, ["door"], *receivers):
            wait_for(lambda: hook.posts)
            parts = {"Camera": cameras, "Broker": broker, "Webhook": hook}
            worst = {name: max(resumption(parts[name]) for _ in range(rounds)) for name in parts}
    spans = [
        [datetime.fromisoformat(body[key]).timestamp() for key in ("start_time", "end_time")]
        for _, body in hook.posts
    ]
    across = sum(start < died and end > back for start, end in spans for died, back in gaps)
    rows = [(name, f"{worst[name]:.1f} s", across if name == "Camera" else "") for name in worst]
    header = f"Down for {outage} s", f"Events resume, worst of {rounds}", "Sightings across the gap"
    print_table(header, rows)


def soak(folder, minutes=30, streams=2, breaks=60):
    gallery, clips = prepared(folder, streams)
    with Cameras(folder, **clips) as cameras, Web() as hook, Broker(folder) as broker:
        receivers = "--webhook", hook.url, "--mqtt", f"mqtt://{HOST}:{broker.port}"
        with watching(gallery, cameras, clips, *receivers) as process:

            def rows():
                for number in range(1, breaks + 1):
                    cameras.kill()
                    cameras.start()
                    time.sleep(60 * minutes / breaks)
                    if number in (2, 10) or number % 20 == 0:
                        named = sum(body["event"] == "named" for _, body in hook.posts)
                        memory = f"{status(process, 'VmRSS') // 1024} MB"
                        handles = status(process, "Threads"), len([*(process / "fd").iterdir()])
                        yield number * minutes // breaks, number * streams, named, memory, *handles

            header = "Minute", "Reconnections", "Named", "Memory", "Threads", "File handles"
            print_table(header, rows())


PARTS = {part.__name__: part for part in (load, latency, recovery, soak)}

if __name__ == "__main__":
    for part in sys.argv[1:] or list(PARTS)[:-1]:
        with tempfile.TemporaryDirectory() as temporary:
            PARTS[part](Path(temporary))

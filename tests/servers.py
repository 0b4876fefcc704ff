"""Real cameras, brokers and webhooks on loopback, which can be killed and started again."""

import json
import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HOST = "127.0.0.1"
PASSWORD = "s3cr#t@pw"
PATIENCE = 30


def program(name):
    """Debian puts Mosquitto in sbin."""
    return shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


def free_port():
    with socket.create_server((HOST, 0)) as server:
        return server.getsockname()[1]


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class Server:
    """A program that listens on a port of its own."""

    def __init__(self, folder):
        self.port, self.processes = free_port(), []
        self.settings = folder / f"{self.port}.conf"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def spawn(self, *command):
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        self.processes.append(subprocess.Popen(command, cwd=self.settings.parent, **quiet))
        return self.processes[-1]

    def is_listening(self):
        with suppress(OSError), socket.create_connection((HOST, self.port)):
            return True

    def kill(self):
        while self.processes:
            process = self.processes.pop(0)
            process.kill()
            process.wait()


class Cameras(Server):
    """MediaMTX, with a path for each clip, which FFmpeg plays in a loop."""

    def __init__(self, folder, **clips):
        super().__init__(folder)
        self.clips = clips

    def address(self, path, login=f"admin:{PASSWORD}@"):
        return f"rtsp://{login}{HOST}:{self.port}/{path}"

    def start(self):
        users = [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": "admin", "pass": PASSWORD, "permissions": [{"action": "read"}]},
        ]
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
            "rtspAddress": f"{HOST}:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": users,
            "paths": {"all_others": {}},
        }
        self.settings.write_text(json.dumps(settings))  # JSON is YAML.
        self.spawn(program("mediamtx"), self.settings)
        wait_for(self.is_listening)
        self.feeds = {path: self.feed(path) for path in self.clips}

    def feed(self, path):
        play = "-re", "-stream_loop", "-1", "-i", self.clips[path], "-c", "copy"
        return self.spawn(
            "ffmpeg", *play, "-rtsp_transport", "tcp", "-f", "rtsp", self.address(path, "")
        )


class Broker(Server):
    """Mosquitto, which keeps nothing across a restart."""

    def start(self):
        self.settings.write_text(f"listener {self.port} {HOST}\nallow_anonymous true\n")
        self.spawn(program("mosquitto"), "-c", self.settings)
        wait_for(self.is_listening)

    def subscribe(self, topic="#"):
        """A list that gains each message with the time that it came, until the broker dies."""
        from paho.mqtt.client import CallbackAPIVersion, Client

        messages, ready = [], threading.Event()
        client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        client.on_message = lambda _, __, got: messages.append(
            (time.time(), got.topic, got.payload)
        )
        client.on_subscribe = lambda *_: ready.set()
        client.connect(HOST, self.port)
        client.subscribe(topic, 1)
        client.loop_start()
        assert ready.wait(PATIENCE)
        return messages


class Web:
    """An HTTP server that notes each request, and leaves the answer to `answer`."""

    def __init__(self, answer=lambda request: request.send_response(204)):
        self.port, self.answer = free_port(), answer
        self.url = f"http://{HOST}:{self.port}"
        self.requests, self.posts = [], []

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        web = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                web.requests.append((self.path, self.headers))
                with suppress(OSError):
                    web.answer(self)
                    if self._headers_buffer:
                        self.end_headers()

            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                web.posts.append((time.time(), json.loads(body)))
                self.do_GET()

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer((HOST, self.port), Handler)
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()

    def kill(self):
        self.server.shutdown()
        self.server.server_close()

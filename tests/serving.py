"""A real server on loopback."""

import os
import signal
import subprocess
from contextlib import contextmanager

import httpx
from conftest import command

TOKEN = "a-strong-token-for-tests-0123456789"


@contextmanager
def served(gallery, *options, token=None, stop=signal.SIGINT):
    """The link that `mien serve` prints. It must stop cleanly, and never show a fixed token."""
    environment = os.environ | ({"MIEN_TOKEN": token} if token else {})
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    serve = command("serve", "-g", gallery, "--port", 0, *options)
    with subprocess.Popen(serve, env=environment, **pipes) as server:
        try:
            yield httpx.URL(link := server.stdout.readline().strip())
        finally:
            server.send_signal(stop)
            printed = "".join(server.communicate(timeout=60))
    assert "Traceback" not in printed, printed
    assert not token or token not in link + printed
    assert server.returncode == 0


def client(base_url, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return httpx.Client(base_url=base_url, headers=headers, trust_env=False, timeout=60)

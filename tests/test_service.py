"""The server as a service: its address, its token, its health and its factory."""

import os
import re
import signal
import socket
import subprocess
import sys

import pytest
from conftest import VISITORS, run
from fastapi import FastAPI
from fastapi.testclient import TestClient
from serving import TOKEN, client, served

import mien
from mien.web import create_app
from mien.web.server import Access


def test_a_service_behind_a_proxy_keeps_its_token_and_stops_on_sigterm(enrolled):
    options = "--allow-host", "Faces.example"
    with (
        served(enrolled(), *options, token=TOKEN, stop=signal.SIGTERM) as link,
        client(link) as anyone,
    ):

        def status(**headers):
            return anyone.get("api/people", headers=headers).status_code

        assert anyone.get("health").json() == {"status": "ok"}
        assert anyone.head("health").status_code == 200
        assert anyone.post("health").status_code == status() == 401
        assert anyone.get("", params={"token": TOKEN}).status_code == 200
        key = {"authorization": f"Bearer {TOKEN}"}
        assert status(**key) == 200
        for host in ("faces.example", "faces.example:8443"):
            assert status(**key, host=host, origin=f"https://{host}") == 200
        assert status(**key, host="faces.example", origin="https://other.example") == 403
        assert status(**key, host="other.example") == 403


def test_ipv6_loopback_needs_no_fixed_token(enrolled):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("needs IPv6")
    with served(enrolled(), "--host", "::1") as link, client("") as browser:
        assert link.host == "::1"
        assert browser.get(link).status_code == 200


def test_a_weak_token_is_refused_before_anything_is_made(tmp_path):
    serve = "serve", "-g", tmp_path / "new.mien", "--port", 0, "--allow-host", "faces.example"
    done = run(*serve, status=2, env=os.environ | {"MIEN_TOKEN": "hunter2"}, timeout=60)
    assert "strong token in MIEN_TOKEN" in done.stderr and "hunter2" not in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "[2001:db8::1]"])
def test_any_host_but_loopback_needs_a_strong_token(host, monkeypatch):
    """Resolving an address binds nothing and sends nothing."""
    monkeypatch.delenv("MIEN_TOKEN", raising=False)
    for weak in (None, "short", "ab" * 20):
        if weak:
            monkeypatch.setenv("MIEN_TOKEN", weak)
        with pytest.raises(mien.UsageError, match="strong token"):
            Access.resolve(host)
        assert Access.resolve("localhost").token() == weak
    monkeypatch.setenv("MIEN_TOKEN", TOKEN)
    assert Access.resolve(host).hosts(8765) is None
    assert "faces.example" in Access.resolve(host, ["faces.example"]).hosts(8765)
    assert Access.resolve("[::1]").hosts(8765)[0] == "[::1]:8765"


@pytest.mark.parametrize("token", ["", " ", "pässword"])
def test_a_token_that_no_header_can_carry_is_refused(token, monkeypatch):
    monkeypatch.setenv("MIEN_TOKEN", token)
    with pytest.raises(mien.UsageError, match="ASCII"):
        Access.resolve("127.0.0.1")


def test_the_factory_needs_a_gallery_and_a_strong_token(enrolled, monkeypatch):
    monkeypatch.delenv("MIEN_GALLERY", raising=False)
    with pytest.raises(mien.UsageError, match="MIEN_GALLERY"):
        create_app(token=TOKEN)
    with pytest.raises(mien.UsageError, match="strong token"):
        create_app(enrolled(), token="short")


def test_the_app_is_mounted_under_a_prefix(enrolled):
    site = FastAPI()
    with mien.Gallery(enrolled()) as gallery, TestClient(site) as browser:
        site.mount("/faces", create_app(gallery, token=TOKEN, hosts=["testserver"]))
        assert browser.get("/faces/health").json() == {"status": "ok"}
        assert browser.get("/faces/health", headers={"host": "other.example"}).status_code == 403
        assert browser.get("/faces/api/people").json().keys() == {"error"}
        recognize = "/faces/api/v1/recognition/recognize"
        assert browser.post(recognize).json().keys() == {"message", "code"}
        browser.headers["x-api-key"] = TOKEN
        assert len(browser.get("/faces/api/people").json()) == 10
        answer = browser.post(recognize, files={"file": (VISITORS / "s06-6.png").read_bytes()})
        assert answer.json()["result"][0]["subjects"][0]["subject"] == "s06"


def test_uvicorn_runs_the_factory(enrolled):
    uvicorn = [sys.executable, "-m", "uvicorn", "--factory", "mien.web:create_app", "--port", "0"]
    environment = os.environ | {"MIEN_GALLERY": str(enrolled()), "MIEN_TOKEN": TOKEN}
    with subprocess.Popen(
        [*uvicorn, "--lifespan", "on"], env=environment, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            link = next(m[0] for line in server.stderr if (m := re.search(r"http://\S+", line)))
            with client(link, x_api_key=TOKEN) as api:
                assert len(api.get("api/people").json()) == 10
        finally:
            server.kill()

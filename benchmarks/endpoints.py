"""Each endpoint of a warm server on loopback, beside the Python call behind it. For commands.py."""

import shutil
import subprocess
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx
from common import MIEN

import mien
from mien.archive import Archive


@contextmanager
def served(gallery):
    """The server's process and its link."""
    command = [MIEN, "serve", "-g", gallery, "--port", "0"]
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(command, **quiet) as server:
        try:
            yield server, urlsplit(server.stdout.readline().strip())
        finally:
            server.terminate()


def calls(gallery, phone, people):
    """A title; the Python call; the endpoint's verb, path and arguments."""
    archive, someone = Archive(gallery), gallery.people()[0].name
    photo, other, *photos = (path.read_bytes() for path in list(people.values())[-2][:5])
    first, second, *_ = (group for group in archive.groups() if not group.confirmed)

    def post(path, **body):
        return "POST", path, {"json": body}

    def get(path, **query):
        return "GET", path, {"params": query}

    def upload(path, *files, **form):
        return "POST", path, {"files": files, "data": form}

    identify = lambda: gallery.identify(photo), *upload("identify", ("file", photo))
    yield "first identify", *identify
    yield "identify", *identify
    yield "identify, 12 MP", lambda: gallery.identify(phone), *upload("identify", ("file", phone))
    yield (
        "verify",
        lambda: mien.verify(photo, other, method=gallery.method),
        *upload("verify", ("first", photo), ("second", other)),
    )
    yield (
        "enroll",
        lambda: gallery.enroll("New", photos),
        *upload("enroll", *(("files", each) for each in photos), name="New"),
    )
    yield "identify after it", *identify
    yield "people", gallery.people, *get("people")
    yield "people/picture", lambda: gallery.picture("New"), *get("people/picture", name="New")
    yield (
        "people/rename",
        lambda: gallery.rename("New", "Newer"),
        *post("people/rename", name="New", new_name="Newer"),
    )
    yield (
        "people/merge",
        lambda: gallery.merge("Newer", someone),
        *post("people/merge", name="Newer", into=someone),
    )
    yield "people/forget", lambda: gallery.forget(someone), *post("people/forget", name=someone)
    yield "groups", archive.groups, *get("groups")
    face, both = first.faces[0], [first.id, second.id]
    yield "groups/picture", lambda: archive.picture(face), *get("groups/picture", face=face)
    yield (
        "groups/name",
        lambda: archive.name(first.id, "Named"),
        *post("groups/name", group=first.id, name="Named"),
    )
    yield "groups/merge", lambda: archive.merge(both), *post("groups/merge", groups=both)
    faces = second.faces
    yield "groups/split", lambda: archive.split(faces), *post("groups/split", faces=faces)
    yield "groups/reject", lambda: archive.reject([face]), *post("groups/reject", faces=[face])


def milliseconds(call, *arguments, **options):
    start = time.perf_counter()
    result = call(*arguments, **options)
    return f"{1000 * (time.perf_counter() - start):.0f}", result


def measured(path, phone, people):
    """The API and the server each change a copy of the gallery, in step."""
    cells, copy = {}, shutil.copy(path, path.with_suffix(".copy"))
    with mien.Gallery(path) as gallery, served(copy) as (_, link):
        headers = {"Authorization": "Bearer " + link.query.removeprefix("token=")}
        options = {"headers": headers, "timeout": None, "trust_env": False}
        with httpx.Client(base_url=f"http://{link.netloc}/api/", **options) as client:
            client.get("people")  # Waits for the server.
            for title, call, verb, url, arguments in calls(gallery, phone.read_bytes(), people):
                direct, _ = milliseconds(call)
                over_http, response = milliseconds(client.request, verb, url, **arguments)
                response.raise_for_status()
                cells[title] = f"{direct} / {over_http}"
    return cells

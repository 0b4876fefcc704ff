"""The real server on loopback, through HTTP."""

import socket
from contextlib import ExitStack

import pytest
from conftest import VISITORS, records, run
from serving import client, served

from mien.web.guard import MOST_BYTES, MOST_UPLOADS

S06, S12, STRANGER = (VISITORS / f"{name}.png" for name in ("s06-6", "s12-5", "stranger-s34-1"))


@pytest.fixture
def path(enrolled):
    return enrolled()


@pytest.fixture
def link(path):
    with served(path) as printed:
        yield printed


@pytest.fixture
def api(link):
    with client(link.join("/api"), authorization=f"Bearer {link.params['token']}") as opened:
        yield opened


def upload(path):
    return path.name, path.read_bytes()


def test_identify_and_verify_answer_as_the_command_line_does(api, path):
    (expected,) = records(run("identify", S06.name, "-g", path, "--json", cwd=VISITORS))
    assert api.post("identify", files={"file": upload(S06)}).json() == expected
    (expected,) = records(run("verify", S06, S12, "--method", "classic", "--json"))
    assert (
        api.post("verify", files={"first": upload(S06), "second": upload(S12)}).json() == expected
    )


@pytest.mark.parametrize("name", ["<b>x</b>", "../a"])
def test_a_person_from_enrolment_to_forgetting(api, name):
    files = [("files", upload(STRANGER)), ("files", ("empty.jpg", b""))]
    outcomes = api.post("enroll", data={"name": "New"}, files=files).json()
    assert [(o["file"], o["status"]) for o in outcomes] == [
        (STRANGER.name, "added"),
        ("empty.jpg", "skipped"),
    ]
    assert api.post("people/rename", json={"name": "New", "new_name": name}).status_code == 204
    assert api.post("identify", files={"file": upload(STRANGER)}).json()["faces"][0]["name"] == name
    assert api.get("people/picture", params={"name": name}).content.startswith(b"\xff\xd8")
    assert api.post("people/forget", json={"name": name}).status_code == 204
    assert api.post("people/forget", json={"name": name}).status_code == 404
    assert len(api.get("people").json()) == 10


def test_faces_and_groups_are_repaired(api, path):
    def enrol(photo, **fields):
        return api.post("enroll", data=fields, files={"files": upload(photo)})

    def names(**query):
        return [face["name"] for face in api.get("faces", params=query).json()]

    assert "plainly s12" in enrol(S12, name="s06").json()["error"]
    assert "no face 2" in enrol(S12, name="s12", face=2).json()["error"]
    (misfiled,) = enrol(S12, name="s06", force=True).json()
    assert misfiled["face"] in [finding["face"] for finding in api.get("people/check").json()]
    assert api.get("faces/picture", params={"face": misfiled["face"]}).content[:2] == b"\xff\xd8"
    api.post("faces/move", json={"faces": [misfiled["face"]], "name": "s12"})
    assert names(name="S12") == ["s12"] * 5
    assert api.post("faces/remove", json={"faces": [misfiled["face"]]}).status_code == 204
    assert api.post("faces/remove", json={"faces": [misfiled["face"]]}).status_code == 404
    assert names(limit=2, offset=3) == ["s05", "s06"]

    ((face,),) = (record["faces"] for record in records(run("group", S06, "-g", path, "--json")))
    assert api.get("find", params={"name": "s06"}).json()[0]["faces"] == [face]
    assert api.get("people/erasure", params={"name": "s06"}).json()["scanned"] == 1
    group = api.post("groups/split", json={"faces": [face["id"]]}).json()
    api.post("groups/name", json={"group": group, "name": "New"})
    assert [each["name"] for each in api.get("groups", params={"limit": 1}).json()] == ["New"]
    assert api.post("groups/clear", json={"group": group}).status_code == 204
    assert [each["name"] for each in api.get("groups").json()] == [None]


def test_every_route_needs_the_token_the_host_and_the_origin(api, link):
    assert link.host == "127.0.0.1"
    schema = api.get(link.join("/openapi.json")).json()
    routes = [(method, route) for route, methods in schema["paths"].items() for method in methods]
    assert ("post", "/api/identify") in routes
    for method, route in [
        *routes,
        ("get", "/"),
        ("get", "/docs"),
        ("get", "/static/main.js"),
        ("get", "/openapi.json"),
    ]:
        for header, value, status in (
            ("Authorization", "", 401),
            ("Authorization", "Bearer wrong", 401),
            ("Host", f"rebound.example:{link.port}", 403),
            ("Origin", "http://127.0.0.1:1", 403),
            ("Origin", "null", 403),
        ):
            answer = api.request(method, link.join(route), headers={header: value})
            assert answer.status_code == status, (route, header, value)


def test_the_schema_has_the_fields_of_the_real_answers(api, link):
    schema = api.get(link.join("/openapi.json")).json()

    def fields(reference):
        return schema["components"]["schemas"][reference["$ref"].rpartition("/")[2]]["properties"]

    def promised(status):
        answers = schema["paths"]["/api/identify"]["post"]["responses"]
        return fields(answers[status]["content"]["application/json"]["schema"])

    report = api.post("identify", files={"file": upload(S06)}).json()
    assert promised("200").keys() == report.keys()
    face = fields(promised("200")["faces"]["items"])
    assert face.keys() == report["faces"][0].keys()
    assert fields(face["candidates"]["items"]).keys() == report["faces"][0]["candidates"][0].keys()
    refusal = api.post("identify")
    assert promised(str(refusal.status_code)).keys() == refusal.json().keys() == {"error"}


def test_bad_uploads_get_a_4xx_that_names_the_cause(api):
    def refusal(route, **request):
        answer = api.post(route, **request)
        return answer.status_code, answer.json()["error"]

    for content, cause in (
        (S06.read_bytes()[:999], "truncated"),
        (str(S06).encode(), "not a photo"),
        (b"P5 24000 24000 255\n", "250 megapixels"),
    ):
        status, error = refusal("identify", files={"file": ("a.jpg", content)})
        assert (status, cause in error) == (422, True)
    assert refusal("identify", data={"file": str(S06)})[0] == 422
    assert refusal("identify", files={"file": upload(S06)}, params={"false_alarms": 7})[0] == 422
    assert refusal("enroll", data={"name": " "}, files={"files": upload(S06)})[0] == 422
    assert refusal("groups/reject", json={"faces": [2**70]})[0] == 422


def unfinished_upload(link, length_header):
    connection = socket.create_connection((link.host, link.port), timeout=30)
    connection.sendall(
        f"POST /api/identify?token={link.params['token']} HTTP/1.1\r\n"
        f"Host: {link.netloc.decode()}\r\n"
        f"Content-Type: multipart/form-data; boundary=b\r\n{length_header}\r\n\r\n".encode()
    )
    return connection


def test_an_oversized_upload_is_refused_whether_or_not_it_says_so(link):
    with unfinished_upload(link, f"Content-Length: {MOST_BYTES + 1}") as connection:
        assert connection.recv(999).startswith(b"HTTP/1.1 413")
    start = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    with unfinished_upload(link, "Transfer-Encoding: chunked") as connection:
        for chunk in [start, *[bytes(MOST_BYTES // 100)] * 100]:
            connection.sendall(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        assert connection.recv(999).startswith(b"HTTP/1.1 413")


def test_a_full_queue_gets_503_and_then_recovers(api, link):
    def status():
        return api.post("identify", files={"file": upload(S06)}).status_code

    with ExitStack() as waiting:
        for _ in range(MOST_UPLOADS):
            waiting.enter_context(unfinished_upload(link, "Content-Length: 1000"))
        assert any(status() == 503 for _ in range(50))
    assert any(status() == 200 for _ in range(50))

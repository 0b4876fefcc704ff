"""CompreFace's API on a real server, through its Python SDK and through Double Take's requests."""

import base64
import io
import socket
from contextlib import ExitStack
from uuid import UUID

import numpy as np
import pytest
from compreface import CompreFace
from conftest import PEOPLE, VISITORS, side_by_side
from PIL import Image
from serving import TOKEN, client, served

import mien
from mien.archive import Archive
from mien.web.compreface.scales import similarity
from mien.web.guard import MOST_BYTES, MOST_OTHER_BYTES, MOST_UPLOADS

S06, S12, STRANGER = (VISITORS / f"{name}.png" for name in ("s06-6", "s12-5", "stranger-s34-1"))
NO_EXAMPLE = str(UUID(int=2**100))


def encoded(picture, kind="PNG"):
    picture.save(file := io.BytesIO(), kind)
    return file.getvalue()


BLANK = encoded(Image.new("L", (200, 200), 128))
PAIR = encoded(side_by_side(STRANGER, S12, scales=(1.5, 1.7)))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    path = tmp_path_factory.mktemp("compreface") / "people.mien"
    with served(path, "--method", "classic", token=TOKEN) as link:
        yield link, path


@pytest.fixture
def api(server):
    with client(server[0].join("/api/v1"), x_api_key=TOKEN) as opened:
        opened.delete("recognition/subjects").raise_for_status()
        yield opened


@pytest.fixture
def gallery(server, api):
    """The server's gallery, with two people in it."""
    with mien.Gallery(server[1], method="classic") as opened:
        for name in ("s06", "s12"):
            opened.enroll(name, PEOPLE / name)
        yield opened


@pytest.fixture
def sdk(server, api, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return CompreFace("http://127.0.0.1", str(server[0].port))


def refusal(answer):
    assert answer.json().keys() == {"message", "code"}
    return answer.status_code, answer.json()["code"]


def names(answer):
    return [[each["subject"] for each in face["subjects"]] for face in answer["result"]]


def test_the_sdk_manages_subjects_and_their_examples(sdk):
    service = sdk.init_face_recognition(TOKEN)
    subjects, faces = service.get_subjects(), service.get_face_collection()
    assert subjects.add("Ada") == {"subject": "Ada"}
    assert subjects.add("Ada")["code"] == 43
    assert subjects.update("Ada", "Zoë/1") == {"updated": True}
    assert subjects.list() == {"subjects": ["Zoë/1"]}
    first = faces.add(S12.read_bytes(), "Zoë/1", {"det_prob_threshold": 0.8})
    assert first == {"image_id": str(UUID(first["image_id"])), "subject": "Zoë/1"}
    other = faces.add(S06.read_bytes(), "Bob")
    assert faces.list()["faces"] == [first, other]
    assert subjects.update("Bob", "Rob") == subjects.update("Rob", "Zoë/1") == {"updated": True}
    assert subjects.list() == {"subjects": ["Zoë/1"]}
    assert faces.delete(other["image_id"]) == other | {"subject": "Zoë/1"}
    assert faces.delete(other["image_id"])["code"] == 44
    assert faces.delete_all("Zoë/1") == {"deleted": 1}
    assert subjects.delete("Zoë/1") == {"subject": "Zoë/1"}
    assert subjects.delete("Zoë/1")["code"] == subjects.update("Zoë/1", "Ada")["code"] == 42
    subjects.add("Ada")
    faces.add(S06.read_bytes(), "Bob")
    assert subjects.delete_all() == {"deleted": 2}
    assert (subjects.list()["subjects"], faces.list()["faces"]) == ([], [])


def test_the_sdk_recognises_as_identify_does_with_the_largest_face_first(sdk, gallery):
    recognize = sdk.init_face_recognition(TOKEN).recognize
    answer, expected = recognize(PAIR), gallery.identify(PAIR)[::-1]
    assert names(answer) == [["s12"], []]
    boxes = [face["box"] for face in answer["result"]]
    corners = [(box["x_min"], box["y_min"], box["x_max"], box["y_max"]) for box in boxes]
    assert corners == [face.box for face in expected]

    options = {"limit": 1, "prediction_count": 3, "status": True, "face_plugins": "age,gender"}
    answer = recognize(PAIR, options)
    assert names(answer) == [["s12", "s06"]]
    (face,) = answer["result"]
    assert face.keys() == {"box", "subjects", "execution_time"}
    assert face["subjects"][0]["similarity"] >= 0.9 > 0.4 > face["subjects"][1]["similarity"]
    assert answer["plugins_versions"]["calculator"] == "mien.classic"


def test_the_sdk_detects_and_verifies(sdk, gallery):
    detect = sdk.init_face_detection(TOKEN).detect
    assert [face.keys() for face in detect(PAIR)["result"]] == [{"box"}] * 2
    assert detect(BLANK)["code"] == 28

    verify, known = sdk.init_face_verification(TOKEN).verify, (PEOPLE / "s12/4.png").read_bytes()
    (result,) = verify(known, PAIR)["result"]
    same, other = (face["similarity"] for face in result["face_matches"])
    assert same >= 0.9 > 0.4 > other
    assert result["source_image_face"]["box"] == detect(known)["result"][0]["box"]
    verdict = mien.verify(known, S12, method="classic")
    (match,) = verify(known, S12.read_bytes())["result"][0]["face_matches"]
    expected = similarity(verdict.score, verdict.threshold)
    assert match["similarity"] == pytest.approx(expected, abs=1e-3)
    assert verify(PAIR, known)["code"] == 31

    faces = sdk.init_face_recognition(TOKEN).get_face_collection()
    example = faces.add(known, "s12")["image_id"]
    stored = faces.verify(PAIR, example)["result"]
    assert [face["similarity"] for face in stored] == pytest.approx([same, other], abs=1e-2)
    assert faces.verify(PAIR, NO_EXAMPLE)["code"] == 44


def test_double_take_trains_recognises_and_removes(api):
    """Its requests: a streamed form with no length, and `undefined` for no plug-ins."""

    def post(url, photo):
        head = (
            b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.jpg"\r\n'
            b"Content-Type: image/jpeg\r\n\r\n"
        )
        headers = {"content-type": "multipart/form-data; boundary=b"}
        return api.post(url, content=iter([head, photo, b"\r\n--b--\r\n"]), headers=headers)

    def recognize(photo):
        return post("recognition/recognize?face_plugins=undefined&det_prob_threshold=0.8", photo)

    assert names(recognize(PAIR).json()) == [[], []]
    assert api.delete("recognition/faces?subject=ada+l").json() == {"deleted": 0}
    for photo in sorted((PEOPLE / "s12").iterdir()):
        assert post("recognition/faces?subject=ada+l", photo.read_bytes()).status_code == 201
    answer = recognize(PAIR).json()
    assert names(answer) == [["ada l"], []]
    assert 100 * answer["result"][0]["subjects"][0]["similarity"] >= 60
    assert refusal(recognize(BLANK)) == (400, 28)
    assert api.delete("recognition/faces?subject=ada+l").json() == {"deleted": 4}
    assert names(recognize(PAIR).json()) == [[], []]


def test_similarity_rises_with_the_score_and_is_never_between_the_clients_limits():
    scores = np.linspace(-1, 1.2, 221)
    for threshold in (-0.2, 0.36, 1, 1.1):
        mapped = np.array([similarity(score, threshold) for score in scores])
        assert (np.diff(mapped) >= 0).all() and 0 <= mapped[0] < mapped[-1] <= 1
        assert np.where(scores >= threshold, mapped >= 0.9, mapped < 0.4).all()


def test_examples_are_paged_downloaded_and_deleted(api, gallery):
    Archive(gallery).scan([STRANGER])
    (scanned,) = (str(UUID(int=face.id)) for face in gallery.faces() if not face.enrolled)
    page = api.get("recognition/faces", params={"page": 2, "size": 3}).json()
    assert [face["subject"] for face in page.pop("faces")] == ["s12"] * 2
    assert page == {"page_number": 2, "page_size": 3, "total_pages": 3, "total_elements": 8}
    first, second, *_ = api.get("recognition/faces", params={"subject": "s12"}).json()["faces"]

    picture = gallery.face_picture(UUID(first["image_id"]).int)
    assert api.get(f"recognition/faces/{first['image_id']}/img").content == picture
    with client(api.base_url) as browser:
        assert browser.get(f"static/{TOKEN}/images/{first['image_id']}").content == picture
        assert refusal(browser.get(f"static/wrong/images/{first['image_id']}")) == (401, 10)

    ids = [first["image_id"], NO_EXAMPLE, scanned, second["image_id"], first["image_id"]]
    assert api.post("recognition/faces/delete", json=ids).json() == [first, second]
    assert api.delete("recognition/faces").json() == {"deleted": 6}
    assert api.get("recognition/subjects/").json() == {"subjects": ["s06", "s12"]}
    assert (gallery.people(), len(gallery.faces())) == ([], 1)
    gallery.remove_faces([UUID(scanned).int])


@pytest.mark.parametrize("url", ["faces?subject=s12", "faces"])
def test_clearing_examples_loses_no_scanned_face(api, gallery, url):
    (scanned,) = (archive := Archive(gallery)).scan(S12)[0].faces
    archive.name(archive.split([scanned.id]), "s12")
    api.delete(f"recognition/{url}").raise_for_status()
    assert api.get("recognition/faces?subject=s12").json()["faces"] == []
    assert "s12" in api.get("recognition/subjects/").json()["subjects"]
    left = [(face.id, face.name) for face in gallery.faces() if face.name != "s06"]
    assert left == [(scanned.id, None)]
    gallery.enroll("s12", PEOPLE / "s12")
    assert archive.find("s12")
    api.delete("recognition/faces").raise_for_status()
    gallery.store.media.unlocate(report.file for report in archive.find(None))
    gallery.store.media.tidy()


@pytest.mark.parametrize("url", ["subjects/Ada Lovelace", "subjects", "faces"])
def test_deleting_a_subject_leaves_nothing_in_the_file(api, gallery, server, url):
    gallery.rename("s12", "Ada Lovelace")
    picture = gallery.picture("Ada Lovelace")

    def found():
        stored = b"".join(file.read_bytes() for file in server[1].parent.iterdir())
        # A page of the file may end within one piece of the picture.
        return [b"Ada Lovelace" in stored, picture[700:760] in stored or picture[-60:] in stored]

    assert found() == [True, True]
    assert api.delete(f"recognition/{url}").status_code == 200
    assert found() == [False, False]


def test_a_photo_may_be_base64_but_never_a_path(api, gallery):
    def recognize(**body):
        return api.post("recognition/recognize", **body)

    text = base64.encodebytes(S06.read_bytes() + bytes(MOST_OTHER_BYTES)).decode()
    expected = recognize(files={"file": S06.read_bytes()}).json()
    assert names(expected) == [["s06"]]
    for value in (text, f"data:image/png;base64,{text}"):
        assert recognize(json={"file": value}).json() == expected
    both = dict.fromkeys(("source_image", "target_image"), text)
    (result,) = api.post("verification/verify", json=both).json()["result"]
    assert result["face_matches"][0]["similarity"] > 0.99
    assert api.post("recognition/faces?subject=s06", json={"file": text}).status_code == 201

    for value in (str(S06), S06.as_uri(), base64.b64encode(bytes(S06)).decode()):
        assert refusal(recognize(json={"file": value})) == (400, 21)
    for body in ({"file": 1}, [], {"file": text, "padding": [[]] * 1000}):
        assert refusal(recognize(json=body)) == (400, 34)
    assert refusal(recognize(files={"file": (None, str(S06))})) == (400, 34)
    assert refusal(recognize(content=b"\xff{")) == (400, 34)


def test_bad_requests_get_their_codes_and_change_nothing(api, gallery):
    def add(photo, **query):
        return refusal(api.post("recognition/faces", params=query, files={"file": photo}))

    before = gallery.faces()
    assert add(BLANK, subject="New") == (400, 28)
    assert add(PAIR, subject="New") == (400, 31)
    assert add(b"text", subject="New") == (400, 21)
    assert add(S12.read_bytes()) == (400, 33)
    assert add(STRANGER.read_bytes(), subject="unknown") == (400, 26)
    assert add((PEOPLE / "s12/4.png").read_bytes(), subject="New") == (400, 26)
    assert add(S12.read_bytes(), subject="s12", det_prob_threshold=2) == (400, 26)
    assert refusal(api.delete("recognition/faces?subject=")) == (400, 26)
    assert refusal(api.delete("recognition/faces/")) == (404, 0)
    assert refusal(api.delete("recognition/subjects/")) == (404, 42)
    assert refusal(api.delete("recognition/subjects", headers={"x-api-key": "no"})) == (401, 10)
    assert gallery.faces() == before
    assert api.get("recognition/subjects").json() == {"subjects": ["s06", "s12"]}


def test_the_size_limits_and_the_queue_hold(api, server):
    def unfinished(route, length):
        link = server[0]
        connection = socket.create_connection((link.host, link.port), timeout=30)
        connection.sendall(
            f"POST /api/v1/{route} HTTP/1.1\r\nHost: {link.netloc.decode()}\r\n"
            f"x-api-key: {TOKEN}\r\nContent-Length: {length}\r\n\r\n".encode()
        )
        return connection

    def detect():
        return api.post("detection/detect", files={"file": BLANK})

    for route, most in (("detection/detect", MOST_BYTES), ("recognition/subjects", 10**6)):
        with unfinished(route, most + 1) as connection:
            assert connection.recv(999).startswith(b"HTTP/1.1 413")
    with ExitStack() as waiting:
        answers = []
        for _ in range(2 * MOST_UPLOADS):
            waiting.enter_context(unfinished("detection/detect", 1000))
            answers.append(refusal(detect()))
        assert (answers[0], answers[-1]) == ((400, 28), (503, 0))
    assert any(refusal(detect()) == (400, 28) for _ in range(50))

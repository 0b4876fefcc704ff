"""Embeddings with no gallery, and the example that keeps them in a real PostgreSQL."""

import io
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import fake_method
import httpx
import numpy as np
import psycopg
import pytest
from conftest import (
    PEOPLE,
    ROOT,
    VISITORS,
    command,
    records,
    require,
    right_name,
    run,
    side_by_side,
)
from fake_method import FAKE
from PIL import Image, ImageFilter

import mien

S06, S12 = VISITORS / "s06-6.png", VISITORS / "s12-5.png"


@pytest.fixture(scope="module")
def database():
    """The address of a new server, on a socket in a private folder. MIEN_POSTGRES may name the
    folder of its programs."""
    pg_ctl = shutil.which("pg_ctl", path=os.environ.get("MIEN_POSTGRES"))
    require(pg_ctl, "needs PostgreSQL's pg_ctl, on PATH or in MIEN_POSTGRES")
    # Pytest's own folders are closed to other users, and can be too long for a socket's path.
    with tempfile.TemporaryDirectory() as folder:
        user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
        if user:
            shutil.chown(folder, user)

        def control(*arguments):
            subprocess.run([pg_ctl, "-D", "data", *arguments], cwd=folder, user=user, check=True)

        control("init", "-o", "--no-sync --no-locale -E UTF8 -A trust -U mien")
        control("start", "-l", "log", "-o", f"-F -h '' -k '{folder}'")
        try:
            address = f"host='{folder}' user=mien dbname=postgres"
            with psycopg.connect(address) as connection:
                found = connection.execute("TABLE pg_available_extensions").fetchall()
            require("vector" in (row[0] for row in found), f"needs pgvector for {pg_ctl}")
            yield address
        finally:
            control("stop", "-m", "immediate")


def example(*arguments):
    script = [sys.executable, ROOT / "examples/vector_database.py", *arguments]
    return subprocess.run(script, capture_output=True, text=True)


def by_example(database, people, visitors):
    done = example(database, people, visitors)
    assert done.returncode == 0, done.stderr
    lines = (line.split(": ", 1) for line in done.stdout.splitlines())
    return {Path(file).name: names.split(", ") for file, names in lines}


def by_gallery(people, visitors):
    with mien.Gallery(method="neural") as gallery:
        gallery.enroll_folder(people)
        reports = gallery.identify_all(visitors)
        return {Path(r.file).name: [face.name or "unknown" for face in r.faces] for r in reports}


def test_the_example_names_the_visitors_as_a_gallery_does(models, database):
    right = {visitor.name: [right_name(visitor) or "unknown"] for visitor in VISITORS.iterdir()}
    assert by_example(database, PEOPLE, VISITORS) == by_gallery(PEOPLE, VISITORS) == right


def test_the_example_is_as_accurate_as_a_gallery_on_lfw(models, shared, database, tmp_path):
    people, visitors = tmp_path / "people", tmp_path / "visitors"
    probes = sorted(shared.glob("data/lfw/*/*_0004.jpg"))[:50]
    known, strangers = probes[:25], probes[25:]
    for probe in known:
        (people / probe.parent.name).mkdir(parents=True)
        for photo in sorted(probe.parent.iterdir())[:3]:
            shutil.copy(photo, people / probe.parent.name)
    visitors.mkdir()
    for probe in probes:
        shutil.copy(probe, visitors)

    def named(answers):
        return sum(probe.parent.name in answers[probe.name] for probe in known)

    ours = by_example(database, people, visitors)
    assert named(ours) >= named(by_gallery(people, visitors)) >= 23
    assert {name for stranger in strangers for name in ours[stranger.name]} == {"unknown"}


def test_the_example_takes_odd_names_and_photos_and_spares_a_table(models, database, tmp_path):
    people, visitors, name = tmp_path / "people", tmp_path / "visitors", "Zoë O'Neil; 100%s"
    for folder in (people / name, people / "faceless", people / "empty", people / "x", visitors):
        folder.mkdir(parents=True)
    side_by_side(S06, PEOPLE / "s12/1.png", scales=(0.9, 2)).save(people / name / "both.png")
    (people / "x/notes.txt").write_text("No photo yet.")
    for folder in (people / "faceless", visitors):
        Image.new("L", (99, 99)).save(folder / "blank.png")
    side_by_side(S06, S12).save(visitors / "both.png")
    with psycopg.connect(database, autocommit=True) as connection:
        connection.execute("CREATE TABLE people AS SELECT 'mine' AS name")
        answers = by_example(database, people, visitors)
        assert connection.execute("TABLE people").fetchall() == [("mine",)]
    assert answers == {"blank.png": ["no face"], "both.png": ["unknown", name]}


def test_the_example_says_when_nobody_is_enrolled(database, tmp_path):
    done = example(database, tmp_path, VISITORS)
    assert (done.returncode, done.stderr) == (1, f"Nobody in {tmp_path} has a usable face.\n")


def test_a_face_has_its_landmarks_crop_and_embedding(models):
    first, second = mien.embed(side_by_side(S06, S12))
    assert first.box[2] < second.box[0]
    for face in (first, second):
        left_eye, right_eye, nose, left_corner, right_corner = points = np.array(face.landmarks)
        assert (face.box[:2] < points).all() and (points < face.box[2:]).all()
        assert left_eye[0] < right_eye[0] and left_corner[0] < right_corner[0]
        assert left_eye[1] < nose[1] < left_corner[1]
        assert 0.6 < face.confidence <= 1 and 0.6 < face.quality <= 1 and face.reason is None
        assert (face.aligned.shape, face.aligned.dtype) == ((112, 112, 3), np.uint8)
        assert np.linalg.norm(face.embedding) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("cropped", [False, True])
@pytest.mark.parametrize("other", [PEOPLE / "s12/1.png", S06], ids=["same", "different"])
def test_the_inner_product_is_the_score_of_verify(models, other, cropped):
    (one,), (two,) = (mien.embed(photo, cropped=cropped) for photo in (S12, other))
    verdict = mien.verify(S12, other, cropped=cropped)
    assert one.embedding @ two.embedding == pytest.approx(verdict.score, abs=1e-4)
    assert (one.embedding @ two.embedding >= mien.threshold()) == verdict.same == (other != S06)


def test_a_poor_face_has_a_shorter_embedding(models):
    blurred = (Image.open(S12).filter(ImageFilter.GaussianBlur(radius)) for radius in range(7))
    faces = [mien.embed(photo, cropped=True)[0] for photo in blurred]
    lengths = [np.linalg.norm(f.embedding) for f in faces if f.quality < 0.6 and not f.reason]
    assert lengths and all(0.6 <= length < 1 for length in lengths)


@pytest.mark.parametrize("kind", ["tiny", "junk"])
def test_an_unusable_face_has_zeros_and_a_reason(models, kind):
    photo = Image.open(S12).resize((8, 10)) if kind == "tiny" else Image.new("L", (92, 112), 128)
    (face,), (clear,) = mien.embed(photo, cropped=True), mien.embed(S12)
    assert face.reason and not face.embedding.any()
    assert face.embedding.shape == clear.embedding.shape
    assert face.aligned.shape == clear.aligned.shape


def test_every_kind_of_photo_gives_the_same_face(models, tmp_path):
    path = tmp_path / "tinted.png"
    rgb = (np.asarray(Image.open(S12).convert("RGB")) * (1, 0.8, 0.6)).astype(np.uint8)
    Image.fromarray(rgb).save(path)
    (expected,), bgr = mien.embed(path), cv2.imread(str(path))
    with path.open("rb") as file:
        faces = [mien.embed(p)[0] for p in (file, io.BytesIO(path.read_bytes()), rgb)]
    faces += [*mien.embed(bgr, bgr=True), *next(mien.embed_all([bgr], bgr=True)).faces]
    assert faces == [expected] * 5
    for face in faces:
        np.testing.assert_allclose(face.embedding, expected.embedding, atol=1e-5)
    assert expected.aligned[..., 0].mean() > expected.aligned[..., 2].mean()
    assert not np.allclose(mien.embed(bgr)[0].embedding, expected.embedding, atol=1e-3)


def test_a_cropped_photo_is_one_face():
    photo = fake_method.photo(1, 2)
    assert len(mien.embed(photo, method=FAKE)) == 2
    (face,) = mien.embed(photo, method=FAKE, cropped=True)
    assert face.box == (0, 0, *photo.size)


def test_one_photo_raises_and_many_report_in_order():
    with pytest.raises(mien.PhotoError):
        mien.embed(b"no photo", method=FAKE)
    photos = [fake_method.photo(1), b"no photo", fake_method.photo()]
    assert [r.status for r in mien.embed_all(photos, method=FAKE)] == ["ok", "error", "no_face"]


@pytest.mark.parametrize("embed", [mien.embed, mien.embed_all])
def test_missing_models_are_an_error_and_never_mean_classic(embed):
    with pytest.raises(mien.ModelError):
        embed(S12)


@pytest.mark.parametrize(
    ("call", "first"), [(mien.embed, S12), (mien.embed_all, S12), (mien.threshold, 1)]
)
def test_classic_is_refused(call, first):
    with pytest.raises(mien.UsageError, match=r"classic learns .* from a gallery.* Use neural"):
        call(first, method="classic")


def test_the_threshold_rises_with_people_and_strictness_and_needs_no_model():
    by_people = [mien.threshold(people) for people in (1, 5, 10**4, 10**6, 10**9)]
    by_target = [mien.threshold(100, share) for share in (0.1, 0.01, 0.001)]
    for thresholds in (by_people, by_target):
        assert (np.diff([0, *thresholds, 1]) > 0).all()
    assert (np.diff([mien.threshold(people) for people in range(1, 200)]) >= 0).all()
    assert mien.threshold(np.int64(5)) == mien.threshold(5)


@pytest.mark.parametrize("people", [0, -1, 2.5, "10", None, 10**400], ids=lambda p: str(p)[:5])
def test_the_threshold_refuses_what_is_no_count(people):
    with pytest.raises(mien.UsageError, match="people must be a whole number"):
        mien.threshold(people)


@pytest.mark.parametrize("share", [0, 1, -0.1, float("nan")])
def test_the_threshold_refuses_what_is_no_share(share):
    with pytest.raises(mien.UsageError, match="must be a share"):
        mien.threshold(10, share)


def expected_record(cropped):
    report = mien.Report(S12.name, tuple(mien.embed(S12, cropped=cropped)))
    return json.loads(json.dumps(report.to_json()))


@pytest.mark.parametrize("flags", [[], ["--cropped"]], ids=["found", "cropped"])
def test_the_command_line_answers_as_python_does(models, flags):
    (record,) = records(run("embed", S12.name, "--json", *flags, cwd=VISITORS))
    assert record == expected_record(bool(flags))
    (face,) = mien.embed(S12, cropped=bool(flags))
    np.testing.assert_allclose(record["faces"][0]["embedding"], face.embedding, atol=1e-6)


def test_the_server_answers_as_python_does(models, enrolled):
    serve = command("serve", "-g", enrolled("neural"), "--port", 0)
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = httpx.URL(server.stdout.readline().strip())
            headers = {"Authorization": f"Bearer {link.params['token']}"}
            options = {"headers": headers, "trust_env": False, "timeout": 60}
            with httpx.Client(base_url=link.join("/api"), **options) as api:
                files = {"file": (S12.name, S12.read_bytes())}
                for cropped in (False, True):
                    answer = api.post("embed", files=files, params={"cropped": cropped})
                    assert answer.json() == expected_record(cropped)
                answer = api.get("threshold", params={"people": 5000, "false_alarms": 0.001})
                assert answer.json() == mien.threshold(5000, 0.001)
                assert api.get("threshold", params={"people": 0}).is_client_error
                assert api.post("embed", files={"file": ("a.png", b"no photo")}).is_client_error
        finally:
            server.send_signal(signal.SIGINT)

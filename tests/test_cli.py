import csv
import io
import os
import pty
import re
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest
from conftest import PEOPLE, ROOT, VISITORS, command, records, right_name, run
from PIL import Image

S06, S12 = VISITORS / "s06-6.png", VISITORS / "s12-5.png"


def test_the_readme_command_works_with_no_model_hub():
    arguments = re.search(r"&& mien (identify [^#]*)", (ROOT / "README.md").read_text())[1].split()
    done = run(*arguments, cwd=ROOT)
    rows = [line.split() for line in done.stdout.splitlines()[1:]]
    assert len(rows) == 20
    assert all(name == (right_name(file) or "unknown") for file, name, *_ in rows)
    assert done.stderr.splitlines() == [
        "The neural models are not on disk and could not be downloaded: using robust.",
        "20 photos, 20 faces, 14 named.",
    ]


def test_json_has_one_line_a_photo_in_input_order(enrolled, method, tmp_path):
    Image.new("L", (200, 100)).save(tmp_path / "wall.png")
    photos = [S12, tmp_path / "absent.jpg", tmp_path / "wall.png", S06]
    results = records(run("identify", *photos, "-g", enrolled(method), "--json", status=1))
    assert [result["file"] for result in results] == list(map(str, photos))
    assert [result["status"] for result in results] == ["ok", "error", "no_face", "ok"]
    assert [result["error"] for result in results] == [
        None,
        "No such file or directory",
        None,
        None,
    ]
    (face,) = results[0]["faces"]
    assert face["candidates"][0] == {"name": "s12", "score": face["score"]}
    assert face["name"] == "s12"
    assert face["score"] >= face["threshold"]
    x1, y1, x2, y2 = face["box"]
    (left, left_y), (right, right_y) = face["eyes"]
    assert x1 < left < right < x2
    assert y1 < min(left_y, right_y) <= max(left_y, right_y) < y2


def test_the_summary_counts_a_failure():
    done = run("detect", "absent.jpg", "--method", "classic", status=1)
    assert done.stderr == "1 photo, 0 faces, 1 failed.\n"


def test_detect_gives_boxes_and_eyes(method):
    (result,) = records(run("detect", S06, "--method", method, "--json"))
    assert [list(face) for face in result["faces"]] == [["box", "eyes", "eyes_found"]]
    assert run("detect", S06, "--method", method).stdout.split()[:3] == ["FILE", "BOX", "EYES"]


def test_names_and_file_names_stay_text(enrolled, tmp_path):
    path = enrolled()
    run("people", "rename", "s06", '=1+1, "x"', "-g", path)
    for name in ("@sum.png", "a\x1b[2J\n.png", os.fsdecode(b"latin\xe9.png")):
        shutil.copy(S06, tmp_path / name)
    table = run("identify", ".", "-g", path, cwd=tmp_path).stdout
    assert len(table.splitlines()) == 4
    assert "\x1b" not in table
    done = run("identify", "@sum.png", "-g", path, "--csv", cwd=tmp_path)
    (row,) = csv.DictReader(io.StringIO(done.stdout))
    assert (row["file"], row["name"], row["status"]) == ("'@sum.png", '\'=1+1, "x"', "ok")


def test_drawing_never_replaces_a_photo_or_another_drawing(enrolled, tmp_path):
    folder = tmp_path / "in"
    names = ["a/1.jpg", "a/1.png", "b/1.jpg"]
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(S06, folder / name)
    run("identify", folder, "-g", enrolled(), "--draw", folder)
    for name in names:
        assert (folder / name).read_bytes() == S06.read_bytes()
        assert Image.open(folder / f"{name}.faces.jpg").size == (92, 112)


def test_a_gallery_from_start_to_finish(tmp_path):
    gallery = ("-g", tmp_path / "people.mien")
    assert "Added 40 faces" in run("enroll", PEOPLE, *gallery, "--method", "classic").stdout
    assert "Added 0 faces; 40 already" in run("enroll", PEOPLE, *gallery).stdout
    run("enroll", S06, "--name", "Ada", *gallery, "--force")
    run("people", "merge", "s06", "Ada", *gallery)
    run("people", "forget", "s12", *gallery, input="n\n", status=1)
    run("people", "forget", "s05", *gallery, input="y\n")
    assert "37 of 37" in run("rebuild", *gallery).stdout
    people = {p["name"]: p["faces"] for p in records(run("people", "list", *gallery, "--json"))}
    assert (people["Ada"], people["s12"], len(people)) == (5, 4, 9)


def test_enrolling_fails_on_a_photo_with_no_face(tmp_path):
    Image.new("L", (99, 99)).save(tmp_path / "wall.png")
    done = run("enroll", S06, "wall.png", "--name", "Ada", "-g", "g", cwd=tmp_path, status=1)
    assert "Skipped wall.png: no face found" in done.stderr
    assert "Added 1 face;" in done.stdout


def test_verify():
    assert run("verify", S12, PEOPLE / "s12/4.png").stdout.startswith("same person")
    assert records(run("verify", S12, S06, "--json"))[0]["same"] is False


def test_false_alarms_may_be_a_percentage(enrolled):
    start = ("identify", S06, "-g", enrolled(), "--json", "--false-alarms")
    assert run(*start, "0.1%").stdout == run(*start, "0.001").stdout != run(*start, "0.1").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "either -g FILE or --known"),
        (["--known", PEOPLE, "--json", "--csv"], "not both"),
        (["--known", PEOPLE, "--method", "magic"], "mien methods"),
        (["--known", PEOPLE, "--false-alarms", "5"], "1 stranger in 100"),
        (["--known", "absent"], "does not exist"),
    ],
)
def test_wrong_usage_exits_with_2(arguments, cause):
    assert cause in run("identify", S06, *arguments, status=2).stderr


def test_a_mistyped_gallery_is_not_created(tmp_path):
    assert "no gallery at" in run("identify", S06, "-g", tmp_path / "typo", status=1).stderr
    assert not list(tmp_path.iterdir())


def test_a_terminal_gets_a_progress_bar_and_the_results_stay_clean(enrolled):
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        command("identify", VISITORS, "-g", enrolled(), "--json"),
        stdout=subprocess.PIPE,
        stderr=theirs,
        env=os.environ | {"TERM": "xterm"},
        text=True,
    )
    os.close(theirs)
    shown = b""
    with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            shown += chunk
    assert b"Identifying" in shown
    assert b"20/20" in shown
    assert [line[0] for line in process.communicate()[0].splitlines()] == ["{"] * 20


def test_help_and_import_load_no_heavy_library():
    program = (
        "import sys, mien.cli; mien.cli.app('-h'.split(), standalone_mode=False); mien.methods()"
    )
    program += "; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numpy", "cv2", "PIL", "openvino", "rich", "huggingface_hub"} & set(loaded)
    assert {"neural", "classic"} <= set(run("methods").stdout.split())


def test_the_main_methods_start_without_the_research_libraries(enrolled, method):
    program = (
        "import sys, mien; mien.Gallery(sys.argv[1]).identify(sys.argv[2]); print(*sys.modules)"
    )
    loaded = subprocess.check_output(
        [sys.executable, "-c", program, enrolled(method), S06], text=True
    )
    assert not {"sklearn", "scipy", "faiss", "distributed"} & set(loaded.split())


def test_a_gallery_that_can_name_nobody_says_why(enrolled, tmp_path):
    photo = VISITORS / "s12-5.png"
    run("enrol", tmp_path / "nothing", "-g", tmp_path / "empty", status=2)
    assert "Nobody is enrolled" in run("identify", photo, "-g", tmp_path / "empty").stderr
    strict = "--false-alarms", "1e-9"
    assert "no names" in run("identify", photo, "-g", enrolled("eigenfaces"), *strict).stderr
    assert run("identify", photo, "-g", enrolled()).stderr == "1 photo, 1 face, 1 named.\n"

"""Covering faces: who shows, who does not, and what else a copy must not carry."""

import shutil
import subprocess

import av
import cv2
import numpy as np
import pytest
from conftest import PEOPLE, records, require, run
from PIL import ExifTags, Image
from test_video import S06, S12, STRANGER, scene
from test_video_files import encoded

import mien
from mien.blurring.traces import boxes_by_frame, linked
from mien.media.video.files import read_file

THREE = scene(0, (S06, 5), (STRANGER, 140), (S12, 275))
# The middle of each face, from left to right.
FACES = [np.s_[70:140, x + 30 : x + 90] for x in (5, 140, 275)]


def detail(pixels):
    """A face has much, and a cover almost none."""
    grey = cv2.cvtColor(np.ascontiguousarray(pixels), cv2.COLOR_RGB2GRAY).astype(np.float32)
    return float(np.median(np.abs(grey - cv2.blur(grey, (9, 9)))))


def showing(pixels, places=FACES):
    return [detail(pixels[place]) > 1 for place in places]


def read(path):
    return np.asarray(Image.open(path).convert("RGB"))


@pytest.fixture
def photos(models, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    Image.fromarray(THREE).save(folder / "three.png")
    return folder


def test_all_but_the_kept_are_covered_and_the_original_stays(photos, enrolled, method, tmp_path):
    before, gallery, out = (photos / "three.png").read_bytes(), enrolled(method), tmp_path / "out"
    done = run("blur", photos, "-o", out, "--keep", "S06", "-g", gallery)
    assert "2 faces covered and 1 kept, in 1 copy. A face may have been missed" in done.stderr
    assert showing(read(out / "three.png")) == [True, False, False]
    assert np.array_equal(read(out / "three.png")[FACES[0]], THREE[FACES[0]])
    assert (photos / "three.png").read_bytes() == before

    (result,) = records(run("blur", photos, "-o", out, "--json"))  # It replaces its own copy.
    assert (result["covered"], result["kept"], result["copy"]) == (3, 0, str(out / "three.png"))
    with mien.Gallery(gallery) as people:
        faces = people.identify(out / "three.png", false_alarms=0.5)
    assert not {face.name for face in faces} & {"s06", "s12"}


@pytest.mark.parametrize("spoil", ["sideways", "upside down", "dark", "tiny", "in a large photo"])
def test_hard_faces_are_covered_too(spoil, photos):
    turns = {"sideways": 1, "upside down": 2}.get(spoil, 0)
    pixels, place = THREE // 8 if spoil == "dark" else np.rot90(THREE, turns), np.s_[:, :]
    if spoil == "tiny":
        pixels = cv2.resize(THREE, None, None, 0.15, 0.15, cv2.INTER_AREA)
    if spoil == "in a large photo":  # Across the seam of two tiles.
        pixels, place = np.pad(THREE, ((400, 500), (700, 700), (0, 0))), np.s_[400:600, 700:1100]
    Image.fromarray(pixels).save(photos / "a.png")
    (result,) = mien.blur(photos / "a.png", photos / "out")
    same = np.rot90((read(result.copy) == pixels).all(axis=2), -turns)[place]
    same = cv2.resize(same.astype(np.float32), THREE.shape[1::-1])
    assert all(same[face].mean() < 0.2 for face in FACES)


def test_a_copy_is_upright_and_carries_no_tags_or_thumbnail(photos, tmp_path):
    require(shutil.which("exiftool"), "needs ExifTool")
    (tags := Image.Exif())[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(THREE)).save(photo := photos / "a.JPG", exif=tags)
    Image.fromarray(S06).save(thumbnail := tmp_path / "thumbnail.jpg")
    secrets = "-GPSLatitude=52.5", "-RegionName=Ada", "-Keywords=Ada", "-Comment=Ada"
    subprocess.run(["exiftool", "-q", *secrets, f"-ThumbnailImage<={thumbnail}", photo], check=True)
    (photos / "a.JPG.xmp").write_text("Ada")
    (photos / "a.JPG_original").unlink()
    mien.blur(photos, tmp_path / "out")
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == ["a.JPG", "three.png"]
    listing = ["exiftool", "-a", "-s", "--System:all"]
    original, copy = (
        subprocess.check_output([*listing, f]) for f in (photo, tmp_path / "out/a.JPG")
    )
    for word in (b"GPS", b"Ada", b"Thumbnail", b"Region", b"Orientation"):
        assert word in original and word not in copy
    assert showing(read(tmp_path / "out/a.JPG")) == [False] * 3


def test_no_file_but_an_earlier_copy_is_ever_replaced(photos, tmp_path):
    (other := tmp_path / "other").mkdir()
    shutil.copy(PEOPLE / "s06/1.png", other / "three.png")
    before = {file: file.read_bytes() for file in tmp_path.rglob("*.png")}
    assert "would replace the original" in run("blur", photos, "-o", photos, status=1).stdout
    assert "is no copy that mien made" in run("blur", photos, "-o", other, status=1).stdout
    assert {file: file.read_bytes() for file in tmp_path.rglob("*.png")} == before
    for _ in range(2):
        assert len(mien.blur(photos, photos / "covered")) == 1


def test_a_bad_file_ends_no_batch_and_slips_are_explained(photos, enrolled, tmp_path):
    (photos / "bad.jpg").write_text("no photo")
    (photos / "notes.txt").write_text("passed over")
    Image.fromarray(THREE).save(photos / "b.webp")
    out = "-o", tmp_path / "out"
    assert "--keep needs" in run("blur", photos, *out, "--keep", "s06", status=2).stderr
    assert "Ada" in run("blur", photos, *out, "--keep", "Ada", "-g", enrolled(), status=1).stderr
    assert not (tmp_path / "out").exists()
    assert "in 2 copies; 1 failed" in run("blur", photos, *out, status=1).stderr
    assert {file.name for file in (tmp_path / "out").iterdir()} == {"b.webp.jpg", "three.png"}


def test_without_the_neural_detector_nothing_is_half_covered(tmp_path):
    done = run("blur", PEOPLE / "s06", "-o", tmp_path / "out", status=1)
    assert "needs the neural detector" in done.stderr
    assert not (tmp_path / "out").exists()


def test_in_a_video_a_stranger_is_covered_in_every_frame(models, enrolled, tmp_path):
    def frame(number):
        """The stranger is all but hidden now and then, and at last takes the kept face's place."""
        if number >= 40:
            return scene(number, (STRANGER, 5))
        face = STRANGER.copy()
        if number < 8 or 15 <= number < 35:
            face[:95] = 60
        return scene(number, (S06, 5), (face, 275))

    clip = encoded(tmp_path / "a.mkv", [frame(number) for number in range(50)])
    with mien.Gallery(enrolled("neural")) as people:
        (result,) = mien.blur(clip, tmp_path / "out", gallery=people, keep="s06")
    assert (result.copy, result.kept) == (str(tmp_path / "out/a.mkv.mp4"), 1)
    places = FACES[0], np.s_[122:150, 310:360]
    assert all(showing(each.pixels, places[1:])[0] for each in list(read_file(clip)[0])[:40])
    shown = [showing(each.pixels, places) for each in read_file(result.copy)[0]]
    assert shown == [[True, False]] * 40 + [[False, False]] * 10
    with av.open(result.copy) as copy:
        assert copy.streams.video[0].codec_context.name == "h264"


@pytest.mark.parametrize("speed", [0, 60, -150])
def test_a_moving_face_is_covered_before_between_and_after_its_detections(speed):
    times = np.arange(100) / 25
    truth = np.array([100, 100, 200, 200]) + np.outer(times * speed, (1, 0, 1, 0))
    detected = [25 <= i < 45 or 55 <= i < 75 for i in range(100)]
    found = [np.array([[0.9, *box]])[:seen] for box, seen in zip(truth, detected, strict=True)]
    traces = linked(times, found)
    held = [
        any((box[:2] <= face[:2] + 1).all() and (box[2:] >= face[2:] - 1).all() for box in boxes)
        for boxes, face in zip(boxes_by_frame(traces, times), truth, strict=True)
    ]
    assert all(held[13:87]) and not any(held[:5] + held[-5:])

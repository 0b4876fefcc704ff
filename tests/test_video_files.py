"""Video files, good and bad, through the command line."""

import csv
import io
import os
import resource
import shutil
import signal
import subprocess
import sys
from datetime import UTC, datetime
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from conftest import PEOPLE, command, records, require, run
from test_video import S06, S12, STRANGER, portrait, scene, shots

import mien
from mien.media.kinds import is_video
from mien.media.video.files import read_file

UNEVEN = (0, 40, 80, 120, 600, 1000, 1040, 1800, 2000)


def encoded(
    path, frames, times=None, codec="libx264", rotation=0, mirrored=False, stretch=1, **options
):
    with av.open(str(path), "w", options=options) as file:
        quality = {
            "libx264": {"crf": "20", "g": "12"},
            "libvpx-vp9": {"crf": "20", "cpu-used": "8"},
        }
        stream = file.add_stream(codec, 25, quality.get(codec), bit_rate=2_000_000)
        context = stream.codec_context
        context.height, context.width = np.rot90(frames[0], -rotation // 90).shape[:2]
        if times:
            context.time_base = Fraction(1, 1000)
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        context.sample_aspect_ratio = Fraction(stretch)
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.rot90(pixels, -rotation // 90).copy(), "rgb24")
            frame.pts = times[number] if times else 40 * number
            frame.time_base = Fraction(1, 1000)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("clips") / "two.mp4"
    return encoded(path, shots((S06, 25), (STRANGER, 25)))


def answers(path, gallery):
    with mien.Gallery(gallery) as people:
        return [(one.name, one.start, one.end) for one in mien.watch(path, people)]


def test_json_csv_and_table_agree(clip, enrolled):
    gallery = enrolled()
    run("people", "rename", "s06", "=Ada", "-g", gallery)
    done = run("watch", clip, "-g", gallery, "--json")
    assert done.stderr == "2 sightings, 1 named.\n"
    first, second = records(done)
    assert first.keys() == {"name", "start", "end", "score", "id", "source", "box"}
    assert first.items() >= {"name": "=Ada", "start": 0, "end": 0.96, "source": str(clip)}.items()
    assert first["id"] != second["id"]
    assert (second["name"], second["start"], second["end"]) == (None, 1, 1.96)
    rows = list(csv.reader(io.StringIO(run("watch", clip, "-g", gallery, "--csv").stdout)))
    assert rows[1][:4] == ["'=Ada", "0.0", "0.96", str(first["score"])]
    table = run("watch", clip, "-g", gallery, "--events")
    assert table.stdout.splitlines()[2].split()[:3] == ["unknown", "1.00", "1.96"]
    assert "=Ada is here, at 0.00 s." in table.stderr


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_rotated_clips_are_turned_upright(rotation, enrolled, tmp_path):
    path = encoded(tmp_path / "a.mp4", shots((S06, 5)), rotation=rotation)
    assert answers(path, enrolled()) == [("s06", 0, 0.16)]


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.webm", "libvpx-vp9")])
def test_variable_rates_keep_their_times(name, codec, enrolled, tmp_path, caplog):
    path = encoded(tmp_path / name, shots((S06, 5), (S12, 4)), UNEVEN, codec)
    assert answers(path, enrolled()) == [("s06", 0, 0.6), ("s12", 1, 2)]
    assert "early" not in caplog.text


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [
        ("avi", "mpeg4"),
        ("mpg", "mpeg1video"),
        ("m2v", "mpeg2video"),
        ("ts", "libx264"),
        ("m2ts", "libx264"),
        ("flv", "flv"),
        ("wmv", "wmv2"),
        ("ogv", "libvpx"),
        ("y4m", "rawvideo"),
        ("h264", "libx264"),
    ],
)
def test_the_content_decides_what_a_file_is(suffix, codec, tmp_path):
    path = encoded(tmp_path / f"a.{suffix}", shots((S06, 6)), codec=codec)
    odd = path.rename(tmp_path / os.fsdecode(b"concat:%03d \xff.jpg"))
    times = [frame.time for frame in read_file(odd)[0]]
    assert np.diff(times) == pytest.approx([0.04] * 5, abs=0.041)
    assert times[0] <= 0.08


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_file_cut_short_keeps_its_sightings_and_says_so(name, enrolled, tmp_path):
    frames = shots((S06, 20), (S12, 30))
    index_first = {"movflags": "faststart"} if name.endswith("mp4") else {}
    path = encoded(tmp_path / name, frames, codec="mpeg4", **index_first)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    done = run("watch", path, "-g", enrolled(), "--json", status=1)
    assert [seen["name"] for seen in records(done)][:2] == ["s06", "s12"]
    warning, _ = done.stderr.splitlines()
    assert "ended early" in warning


def test_damage_within_a_file_is_passed_quietly(clip, enrolled, tmp_path, capfd):
    content, gallery = bytearray(clip.read_bytes()), enrolled()
    for seed in range(8):
        rng = np.random.default_rng(seed)
        for place in rng.integers(len(content) // 4, len(content) * 3 // 4, 5):
            content[place] = rng.integers(256)
        (tmp_path / "a.mp4").write_bytes(content)
        assert {name for name, *_ in answers(tmp_path / "a.mp4", gallery)} <= {"s06", None}
    assert capfd.readouterr() == ("", "")


def test_what_is_no_video_gets_a_clear_error(clip, enrolled, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "no-index.mp4").write_bytes(clip.read_bytes()[:3000])
    (tmp_path / "real.mp4").write_bytes(clip.read_bytes())
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile real.mp4\n")
    (tmp_path / "list.m3u8").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nreal.mp4\n")
    cv2.imwrite("1.png", S06)
    os.mkfifo("pipe")
    with av.open("sound.mkv", "w") as file:
        stream = file.add_stream("pcm_s16le", 8000, layout="mono")
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.int16), "s16", "mono")
        sound.sample_rate = 8000
        file.mux(stream.encode(sound))
    expected = {
        "empty.mp4": "is empty",
        "no-index.mp4": "no frames that can be read: it ended early",
        "sound.mkv": "no frames",
        "list.mp4": "not a video",
        "list.m3u8": "not a video",
        "1.png": "not a video",
        "%d.png": "No such file",
        "admin:secret@camera/1": "^Could not read camera/1:",
        "pipe": "not a file",
        ".": "not a file",
    }
    with mien.Gallery(enrolled()) as people:
        for source, words in expected.items():
            with pytest.raises(mien.VideoError, match=words):
                mien.watch(source, people)
    assert capfd.readouterr() == ("", "")


class FakeCamera:
    """Stands in for OpenCV's, so that no test opens a real one."""

    def __init__(self, frames):
        self.frames, self.released = frames, False

    def isOpened(self):
        return self.frames is not None

    def get(self, _):
        return 0

    def grab(self):
        return bool(self.frames)

    def retrieve(self):
        return True, self.frames.pop()

    def release(self):
        self.released = True


def test_a_camera_that_is_missing_or_unplugged(enrolled, monkeypatch, caplog):
    cameras = [FakeCamera(None), FakeCamera([]), FakeCamera(shots((S06, 3)))]
    monkeypatch.setattr(cv2, "VideoCapture", cameras.__getitem__)
    with mien.Gallery(enrolled()) as people:
        with pytest.raises(mien.VideoError, match="There is no camera 0"):
            mien.watch(0, people)
        with pytest.raises(mien.VideoError, match="gives no frames"):
            list(mien.watch(1, people))
        sightings = mien.watch(2, people)
        assert [one.name for one in sightings] == ["s06"]
    assert sightings.ended_early
    assert "ended early" in caplog.text
    assert cameras[2].released


def test_ctrl_c_finishes_the_output_and_the_marked_copy(enrolled, tmp_path):
    path = encoded(tmp_path / "a.mp4", shots((S06, 1)) * 1500, codec="mpeg4")
    marked = tmp_path / "marked.mp4"
    arguments = command("watch", path, "-g", enrolled(), "--json", "--events", "--draw", marked)
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert b'"event": "named"' in process.stdout.readline()
        process.send_signal(signal.SIGINT)
        left, sighting = process.stdout.read().splitlines()
        assert left.startswith(b'{"event": "left", "name": "s06"')
        assert sighting.startswith(b'{"name": "s06", "start": 0.0')
        assert process.stderr.read() == b"Stopped. 1 sighting, 1 named.\n"
    assert process.returncode == 130
    assert 0 < sum(1 for _ in read_file(marked)[0]) < 1500


PACED_CAMERA = """
import sys, time, cv2, mien.cli

class Camera:
    def __init__(self, number): self.pixels = cv2.imread(sys.argv[-1][:-3] + "png")
    def isOpened(self): return True
    def get(self, _): return 30
    def grab(self): return time.sleep(1 / 30) or True
    def retrieve(self): return True, self.pixels.copy()
    def release(self): pass

real = cv2.VideoCapture
cv2.VideoCapture = lambda *number: Camera(*number) if number else real()
mien.cli.main()
"""


def test_ctrl_c_is_how_a_camera_ends(enrolled, tmp_path):
    cv2.imwrite(tmp_path / "a.png", scene(0, (S06, 140)))
    options = "-g", enrolled(), "--csv", "--draw", tmp_path / "a.mp4"
    arguments = [sys.executable, "-c", PACED_CAMERA, "watch", "0", *options]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        event = process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert event.startswith(b"s06 is here")
        (row,) = csv.DictReader(process.stdout.read().decode().splitlines())
        assert (row["name"], row["source"]) == ("s06", "camera 0")
        assert abs(datetime.now(UTC) - datetime.fromisoformat(row["time"])).total_seconds() < 60
    assert process.returncode == 0
    assert is_video(tmp_path / "a.mp4")


def test_the_marked_copy_shows_each_frame_at_its_time(enrolled, tmp_path):
    path = encoded(tmp_path / "a.webm", shots((S06, 5), (STRANGER, 4)), UNEVEN, "libvpx-vp9")
    run("watch", path, "-g", enrolled(), "--draw", tmp_path / "out/%d.mp4")
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["%d.mp4"]
    frames = list(read_file(tmp_path / "out/%d.mp4")[0])
    assert [frame.time for frame in frames] == pytest.approx(np.divide(UNEVEN, 1000))
    is_green = [(f.pixels @ (-1, 1, 0)).max() > 60 for f in frames]
    assert is_green == [frame.time < 0.99 for frame in frames]


def test_pixels_that_are_not_square_are_stretched_as_players_do(enrolled, tmp_path):
    frames = shots((S06, 5))
    squeezed = [cv2.resize(frame, None, None, 0.5, 1, cv2.INTER_AREA) for frame in frames]
    path = encoded(tmp_path / "a.mp4", squeezed, stretch=2)
    done = run("watch", path, "-g", enrolled(), "--json", "--draw", tmp_path / "marked.mp4")
    assert [seen["name"] for seen in records(done)] == ["s06"]
    with av.open(tmp_path / "marked.mp4") as marked:
        assert next(marked.decode(video=0)).to_ndarray(format="rgb24").shape == frames[0].shape


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_frames_are_turned_and_mirrored_as_ffmpeg_shows_them(rotation, mirrored, tmp_path):
    require(shutil.which("ffmpeg"), "needs ffmpeg")
    path = encoded(tmp_path / "a.mp4", shots((S06, 1)), rotation=rotation, mirrored=mirrored)
    subprocess.run(["ffmpeg", "-v", "error", "-i", path, tmp_path / "a.png"], check=True)
    (frame,) = read_file(path)[0]
    shown = cv2.imread(tmp_path / "a.png", cv2.IMREAD_COLOR_RGB)
    assert np.abs(frame.pixels - shown.astype(int)).mean() < 2
    assert np.corrcoef(frame.grey.ravel(), shown.mean(axis=2).ravel())[0, 1] > 0.99


@pytest.mark.parametrize(("name", "sound"), [("a.mp4", "aac"), ("a.mkv", "pcm_s16le")])
def test_the_marked_copy_is_h264_with_the_sound_in_step(name, sound, enrolled, tmp_path):
    require(shutil.which("ffmpeg"), "needs ffmpeg")
    cv2.imwrite(tmp_path / "a.png", scene(0, (S06, 140))[:-1, :-1])
    beep = r"aevalsrc=sin(3000*t)*between(t\,0.5\,1):s=44100:d=4"
    inputs = "-loop", "1", "-t", "2", "-i", "a.png", "-itsoffset", "0.5", "-f", "lavfi", "-i", beep
    make = ["ffmpeg", "-v", "error", *inputs, "-c:a", sound, "-metadata", "title=Ada", name]
    subprocess.run(make, cwd=tmp_path, check=True)
    # The sound outlasts the frames, which does not make the file one that was cut short.
    done = run("watch", name, "-g", enrolled(), "--draw", "marked.mp4", cwd=tmp_path)
    assert done.stderr == "1 sighting, 1 named.\n"
    with av.open(tmp_path / "marked.mp4") as marked:
        video, audio = (stream.codec_context for stream in marked.streams)
        assert (video.name, video.pix_fmt, audio.name) == ("h264", "yuv420p", "aac")
        assert "title" not in marked.metadata
        loud = [part.time for part in marked.decode(audio=0) if part.to_ndarray().std() > 0.3]
    assert (loud[0], loud[-1]) == pytest.approx((1, 1.5), abs=0.06)


def test_an_hdr_clip_is_named_and_its_copy_stays_hdr(enrolled, tmp_path):
    require(shutil.which("ffmpeg"), "needs ffmpeg")
    tags = "-color_trc", "arib-std-b67", "-color_primaries", "bt2020", "-colorspace", "bt2020nc"
    source, deep = encoded(tmp_path / "a.mp4", shots((S06, 5))), ("-pix_fmt", "yuv420p10le")
    make = ["ffmpeg", "-v", "error", "-i", source, *deep, *tags, tmp_path / "hdr.mp4"]
    subprocess.run(make, check=True)
    done = run("watch", "hdr.mp4", "-g", enrolled(), "--json", "--draw", "m.mp4", cwd=tmp_path)
    assert [seen["name"] for seen in records(done)] == ["s06"]
    with av.open(tmp_path / "m.mp4") as marked:
        assert next(marked.decode(video=0)).color_trc == av.video.reformatter.ColorTrc.ARIB_STD_B67


def test_stdin_gives_what_the_file_does(clip, tmp_path):
    stream = encoded(tmp_path / "a.ts", shots((S06, 25), (STRANGER, 25)))
    watch = "watch", "-", "--known", PEOPLE, "--method", "classic", "--json"
    with clip.open("rb") as file:
        redirected = records(run(*watch, stdin=file))
    piped = subprocess.run(command(*watch), input=stream.read_bytes(), capture_output=True)
    for seen in (redirected, records(piped)):
        assert [(one["name"], one["end"]) for one in seen] == [("s06", 0.96), (None, 1.96)]
    assert "time" in records(piped)[0] and "time" not in redirected[0]
    assert "stdin is not a video" in run(*watch, input="hello", status=1).stderr


def test_one_bad_file_does_not_end_a_batch(clip, enrolled, tmp_path):
    (tmp_path / "bad.mp4").write_text("no video")
    other = encoded(tmp_path / "other.mp4", shots((S12, 5)))
    done = run("watch", tmp_path / "bad.mp4", clip, other, "-g", enrolled(), "--json", status=1)
    seen = {(one["source"], one["name"]) for one in records(done)}
    assert seen == {(str(clip), "s06"), (str(clip), None), (str(other), "s12")}
    assert "bad.mp4 is not a video" in done.stderr
    assert (
        "one source"
        in run("watch", clip, other, "-g", enrolled(), "--draw", "a.mp4", status=2).stderr
    )


def test_the_marked_copy_never_replaces_an_input(clip, enrolled, tmp_path):
    gallery = enrolled().rename(tmp_path / "people.mp4")
    (tmp_path / "link.mp4").symlink_to(clip)
    before = clip.read_bytes(), gallery.read_bytes()
    for target in (tmp_path / "link.mp4", gallery, tmp_path / "a.txt"):
        assert run("watch", clip, "-g", gallery, "--draw", target, status=2).stdout == ""
    assert (clip.read_bytes(), gallery.read_bytes()) == before


def test_the_marked_copy_replaces_an_earlier_one_but_no_other_video(clip, enrolled, tmp_path):
    other = encoded(tmp_path / "other.mp4", shots((S12, 3)))
    before, watch = other.read_bytes(), ("watch", clip, "-g", enrolled(), "--draw")
    assert "another video" in run(*watch, other, status=2).stderr
    assert other.read_bytes() == before
    (tmp_path / "marked.mp4").touch()
    for _ in ("an empty file", "an earlier copy"):
        run(*watch, tmp_path / "marked.mp4")
        with av.open(tmp_path / "marked.mp4") as marked:
            assert len(list(marked.decode())) == 50


def test_enrolling_a_clip_takes_sharp_varied_frames_once(method, tmp_path):
    numbers = (1, 2, 3) if method == "neural" else (1,)  # To classic, a jump cut is another face.
    poses = [portrait(PEOPLE / f"s12/{number}.png") for number in numbers]
    blurred = cv2.GaussianBlur(poses[0], (0, 0), 4.5 if method == "neural" else 3)
    path = encoded(tmp_path / "clip.jpg.mp4", shots((blurred, 10), *((p, 10) for p in poses)))
    path = path.rename(tmp_path / "clip.jpg")
    enrol = "enroll", "--name", "Ada", path, "-g", tmp_path / "g", "--method", method, "--json"
    added = records(run(*enrol))
    assert {outcome["status"] for outcome in added} == {"added"}
    assert {float(outcome["file"].split()[-2]) // 0.399 for outcome in added} == set(numbers)
    assert {outcome["status"] for outcome in records(run(*enrol))} == {"already_enrolled"}
    with mien.Gallery(tmp_path / "g") as people:
        assert people.identify(PEOPLE / "s12/1.png")[0].name == "Ada"


def test_a_clip_of_two_people_or_of_nobody_is_not_enrolled(clip, tmp_path):
    empty = encoded(tmp_path / "empty.mp4", [scene(0)] * 3)
    with mien.Gallery(method="classic") as people:
        assert "several people" in mien.enroll_clip(people, "Ada", clip)[0].reason
        assert "no face" in mien.enroll_clip(people, "Ada", empty)[0].reason
        assert is_video(clip)
        assert people.enroll("Ada", clip.parent) == []
        assert people.people() == []


def test_a_full_disk_leaves_no_marked_copy(clip, enrolled, tmp_path):
    done = run(
        *("watch", clip, "-g", enrolled(), "--draw", tmp_path / "out/marked.mp4"),
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999)),
    )
    assert "marked.mp4: File too large" in done.stderr
    assert not list((tmp_path / "out").iterdir())


def test_giant_frames_are_refused_before_any_is_read(tmp_path):
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W12000 H12000 F25:1 Cmono\nFRAME\n")
    with pytest.raises(mien.VideoError, match="over 100 megapixels"):
        read_file(tmp_path / "a.y4m")


def test_identify_points_a_video_to_watch(clip, enrolled):
    assert "mien watch" in run("identify", clip, "-g", enrolled(), status=1).stderr

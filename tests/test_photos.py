import io
import os
import shutil
import struct
import subprocess
import sys
import tempfile

import numpy as np
import pytest
from conftest import VISITORS, records, run
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

import mien
from mien.media.files import inputs
from mien.media.photo import Photo

FACE = VISITORS / "s06-6.png"


def encoded(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


@pytest.fixture(scope="session")
def variants(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("variants")
    tool, photo = shared / "tools/make_photo_variants.py", shared / "data/muct/004/i004qd-mn.jpg"
    subprocess.run([sys.executable, tool, photo, folder], check=True)
    return folder


def test_every_form_of_a_photo_gives_the_same_name(variants, shared, method, tmp_path):
    path = tmp_path / "gallery"
    with mien.Gallery(path, method=method) as gallery:
        for name in ("000", "004", "008"):
            gallery.enroll(name, sorted((shared / "data/muct" / name).glob("*a-*")))
    done = run("identify", variants, "-g", path, "--json", status=1)
    results = {os.path.relpath(record["file"], variants): record for record in records(done)}

    assert results.pop("same/no_end_marker.jpg")["error"].startswith("damaged photo")
    refused = [results.pop(f"refuse/{file.name}") for file in (variants / "refuse").iterdir()]
    assert [(record["status"], bool(record["error"])) for record in refused] == [
        ("error", True)
    ] * 8
    assert len(results) == 46
    box = np.array(results["same/plain.png"]["faces"][0]["box"])
    for file, record in results.items():
        (face,) = [face for face in record["faces"] if face["name"]]
        assert face["name"] == "004", file
        enlarged = (24e6 / (480 * 640)) ** 0.5 if "24mp" in file else 1
        assert np.allclose(np.array(face["box"]) / enlarged, box, atol=25), file
    assert "Passed over 7 files" in done.stderr


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_photos_are_upright_at_every_scale(kind, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    data = encoded(Image.open(FACE).resize((240, 320)), kind, exif=exif)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB")
    photo = Photo(data)
    assert photo.size == upright.size
    for shrink in (4, 1):
        difference = photo.scaled(1 / shrink).astype(int) - np.asarray(upright.reduce(shrink))
        assert np.abs(difference).mean() < 2


def test_odd_camera_tags_do_not_stop_a_turned_photo():
    entries = struct.pack("<HHIHH", 0x0112, 3, 1, 6, 0) + struct.pack("<HHI4s", 0x011A, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + entries + bytes(4)
    assert Photo(encoded(Image.open(FACE), "JPEG", exif=exif)).scaled(1).shape == (92, 112, 3)


@pytest.mark.parametrize("factor", [257, 16, 4])
def test_deep_grey_keeps_its_picture(factor):
    grey = np.array(Image.open(FACE))
    grey[0, 0] = 255
    pixels = Photo(encoded(Image.fromarray(grey.astype(np.uint16) * factor), "PNG")).scaled(1)
    assert np.array_equal(pixels[..., 0], grey)


def test_colour_under_transparent_pixels_does_not_show():
    assert Photo(Image.new("RGBA", (4, 4), (0, 255, 0, 0))).scaled(1).min() == 255


def test_paths_bytes_images_and_arrays_are_the_same_photo():
    image = Image.open(FACE)
    sources = [
        str(FACE),
        FACE.read_bytes(),
        image,
        np.asarray(image.convert("RGB")),
        np.array(image),
    ]
    assert all(np.array_equal(Photo(s).scaled(1), Photo(FACE).scaled(1)) for s in sources)


@pytest.mark.parametrize(
    "array", [np.zeros((9, 9, 3)), np.zeros((3, 9, 9), np.uint8), np.zeros((0, 9, 3), np.uint8)]
)
def test_other_arrays_are_refused(array):
    with pytest.raises(mien.PhotoError):
        Photo(array)


def test_200_megapixels_are_read_and_pillow_keeps_its_own_limit():
    limit = Image.MAX_IMAGE_PIXELS
    giant = Image.new("L", (16_000, 12_500), 60)
    giant.paste(Image.open(FACE).resize((2760, 3360)), (9000, 4000))
    for kind, options in (("JPEG", {}), ("TIFF", {"compression": "packbits"})):
        (face,) = mien.locate(encoded(giant, kind, **options), method="classic")
        assert 9000 < face.eyes[0][0] < face.eyes[1][0] < 9000 + 2760
    assert limit == Image.MAX_IMAGE_PIXELS


def test_over_250_megapixels_are_refused_from_the_header():
    with pytest.raises(mien.PhotoError, match="250 megapixels"):
        Photo(b"P5 16000 15700 255\n")


@pytest.mark.parametrize("size", [(1, 1), (1, 3000), (40_000, 2), (33, 7)])
def test_odd_shapes_hold_no_face(size, method):
    assert mien.locate(Image.effect_noise(size, 50), method=method) == []


@given(
    st.sampled_from(["JPEG", "PNG", "GIF", "TIFF", "BMP"]), st.floats(0, 1), st.binary(max_size=4)
)
@pytest.mark.filterwarnings("ignore")
def test_a_spoilt_file_gives_pixels_or_a_photo_error(kind, place, junk):
    data = bytearray(encoded(Image.open(FACE).reduce(8), kind))
    start = int(place * len(data))
    data[start : start + 4] = junk
    try:
        assert Photo(bytes(data)).scaled(0.5).dtype == np.uint8
    except mien.PhotoError as error:
        assert str(error)


def test_heic_without_its_extra_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(mien.PhotoError, match=r"pip install .*heic"):
        Photo(b"\0\0\0\x18ftypheic" + bytes(40))


def test_folders_are_walked_in_order_past_loops_and_thumbnails(tmp_path):
    for name in ("b.jpg", "a/2.png", "a/1", ".thumbnails/t.png", "a/@eaDir/t.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    found = [os.path.relpath(item.label, tmp_path) for item in inputs(tmp_path)]
    assert found == ["a/1", "a/2.png", "b.jpg"]


def test_other_files_are_passed_over_and_counted(tmp_path):
    (tmp_path / "photo.txt").write_bytes(FACE.read_bytes())
    others = {".DS_Store": "\0\0\0\1Bud1", "._a.jpg": "\0\5\26\7", "a.xmp": "<x/>", "none": ""}
    others |= {"cars.txt": "BMW and others, listed", "levels.txt": "P1 was the first level"}
    for name, text in others.items():
        (tmp_path / name).write_text(text)
    os.mkfifo(tmp_path / "pipe")
    done = run("detect", tmp_path, "--method", "classic", "--json", timeout=60)
    assert [record["status"] for record in records(done)] == ["ok"]
    assert "Passed over 7 files" in done.stderr


def test_marked_copies_are_passed_over_unless_named(tmp_path):
    shutil.copy(FACE, tmp_path / "a.png")
    detect = "detect", "--method", "classic", "--json"
    for _ in range(2):
        done = run(*detect, tmp_path, "--draw", tmp_path)
        assert [record["file"] for record in records(done)] == [str(tmp_path / "a.png")]
    assert sorted(os.listdir(tmp_path)) == ["a.png", "a.png.faces.jpg"]
    assert [item.source for item in inputs(tmp_path / "a.png.faces.jpg")] == [
        tmp_path / "a.png.faces.jpg"
    ]


def test_an_open_file_is_read_from_its_start_and_left_where_it_was():
    with FACE.open("rb") as opened:
        for file in (opened, io.BytesIO(FACE.read_bytes())):
            file.seek(7)
            assert np.array_equal(Photo(file).scaled(1), Photo(FACE).scaled(1))
            assert file.tell() == 7


@pytest.mark.parametrize("buffering", [0, -1])
def test_a_pipe_is_read_to_its_end(tmp_path, buffering):
    Image.effect_noise((900, 700), 50).save(path := tmp_path / "a.bmp")  # More than a pipe holds.
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE, bufsize=buffering) as cat:
        assert np.array_equal(Photo(cat.stdout).scaled(1), Photo(path).scaled(1))


def test_each_open_file_gets_its_own_report(tmp_path):
    (closed := io.BytesIO()).close()
    with (
        FACE.open("rb") as good,
        FACE.open() as text,
        tempfile.NamedTemporaryFile("w+") as wrapped,
        (tmp_path / "new").open("wb") as unreadable,
    ):
        files = [good, closed, text, wrapped, unreadable, io.BytesIO()]
        reports = mien.locate_all(files, method="classic")
    found, *failed = reports
    assert (found.file, list(found.faces)) == (str(FACE), mien.locate(FACE, method="classic"))
    assert failed[0].file == "photo 2"
    causes = "closed", "as text", "as text", 'mode "rb"', "empty"
    for report, cause in zip(failed, causes, strict=True):
        assert cause in report.error


def test_the_size_limit_holds_for_bytes_files_and_pipes(monkeypatch):
    monkeypatch.setattr("mien.media.limits.MAX_BYTES", FACE.stat().st_size - 1)
    with subprocess.Popen(["cat", FACE], stdout=subprocess.PIPE) as cat, FACE.open("rb") as file:
        items = inputs([FACE.read_bytes(), file, cat.stdout])
    assert len(items) == 3
    for item in items:
        with pytest.raises(mien.PhotoError, match="too large"):
            Photo(item.source)

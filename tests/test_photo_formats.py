"""Photos and folders as cameras, phones and NAS boxes leave them."""

import io
import os
import struct
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import VISITORS
from PIL import ExifTags, Image, ImageCms, ImageOps

import mien
from mien.cli.reports import drawn
from mien.media import jxl
from mien.media.files import inputs
from mien.media.metadata import read_metadata
from mien.media.opening import opened
from mien.media.photo import Photo
from mien.types import Report

PICTURE = Image.open(VISITORS / "s06-6.png").convert("RGB")
DATE = "2020:05:17 14:03:00"


def encoded(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def exif_of(orientation):
    (exif := Image.Exif()).update(
        {ExifTags.Base.Orientation: orientation, ExifTags.Base.DateTime: DATE}
    )
    return exif


def assert_upright(source, orientation):
    (expected := PICTURE.copy()).getexif()[ExifTags.Base.Orientation] = orientation
    expected = np.asarray(ImageOps.exif_transpose(expected), int)
    assert np.abs(Photo(source).scaled(1) - expected).mean() < 4


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_that_lacks_only_its_end_marker_is_read_and_a_cut_one_is_not(options):
    for quality in range(60, 96, 5):
        data = encoded(PICTURE, "JPEG", quality=quality, **options)
        for missing in (1, 2):
            assert np.array_equal(Photo(data[:-missing]).scaled(0.5), Photo(data).scaled(0.5))
    with pytest.raises(mien.PhotoError, match="damaged"):
        Photo(data[: len(data) * 2 // 3]).scaled(0.5)


@pytest.mark.parametrize("size", [(92, 112), (64, 48), (600, 400), (8, 8), (9000, 3)])
@pytest.mark.parametrize("container", [False, True])
def test_the_size_of_a_jpeg_xl_is_read_from_its_header(size, container):
    pytest.importorskip("pillow_jxl")
    data = encoded(PICTURE.resize(size), "JXL", effort=1, use_container=container)
    assert jxl.header(io.BytesIO(data)) == (size, 1)
    assert Photo(data).size == size


@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_jpeg_xl_is_upright_and_has_its_metadata(tmp_path, orientation):
    pytest.importorskip("pillow_jxl")
    PICTURE.save(tmp_path / "a.jpg", quality=95, exif=exif_of(orientation), xmp=b"<x/>")
    Image.open(tmp_path / "a.jpg").save(tmp_path / "a.jxl", lossless_jpeg=True)
    assert_upright(tmp_path / "a.jxl", orientation)
    expected = (PICTURE.size, orientation), b"<x/>", "2020-05-17T14:03:00"
    assert read_metadata(tmp_path / "a.jxl") == expected

    # Without its record of the JPEG, the file is decoded as any other, and turned by its header.
    (tmp_path / "b.jxl").write_bytes((tmp_path / "a.jxl").read_bytes().replace(b"jbrd", b"free"))
    assert_upright(tmp_path / "b.jxl", orientation)
    assert read_metadata(tmp_path / "b.jxl") == expected


def test_a_giant_jpeg_xl_is_refused_undecoded():
    pytest.importorskip("pillow_jxl")
    square = 0b110 | 29_999 << 3 | 1 << 33 | 1 << 36
    with pytest.raises(mien.PhotoError, match="30000 x 30000 pixels is outside"):
        Photo(b"\xff\x0a" + square.to_bytes(8, "little"))


def dng(orientation, preview):
    """The first picture is a JPEG preview, if there is one, and the last a flat sensor's values."""
    width, height = 2 * PICTURE.width, 2 * PICTURE.height
    sensor = {254: 0, 256: width, 257: height, 258: 16, 259: 1, 262: 32803, 277: 1}
    sensor |= {33421: (3, 2, b"\2\0\2\0"), 33422: (1, 4, b"\0\1\1\2")}
    pictures = [(sensor, b"\0\x40" * width * height)]
    if preview:
        jpeg = {254: 1, 256: PICTURE.width, 257: PICTURE.height, 258: 8, 259: 7, 262: 6, 277: 3}
        pictures.insert(0, (jpeg, encoded(PICTURE, "JPEG", quality=95)))
    file = b"II*\0" + struct.pack("<I", 28) + DATE.encode() + b"\0"
    common = {271: (2, 4, b"Any\0"), 274: orientation, 306: (2, 20, struct.pack("<I", 8))}
    for tags, data in pictures:
        tags = tags | common | {50706: (1, 4, b"\1\4\0\0"), 273: 0, 279: len(data)}
        tags[273] = start = len(file) + 12 * len(tags) + 6
        file += struct.pack("<H", len(tags))
        for tag, value in sorted(tags.items()):
            field = value if isinstance(value, tuple) else (4, 1, struct.pack("<I", value))
            file += struct.pack("<HHI4s", tag, *field)
        file += struct.pack("<I", 0 if data is pictures[-1][1] else start + len(data)) + data
    return file


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_raw_file_is_read_by_its_preview(tmp_path, orientation):
    pytest.importorskip("rawpy")
    (tmp_path / "a.dng").write_bytes(dng(orientation, preview=True))
    assert_upright(tmp_path / "a.dng", orientation)
    layout, _, taken_at = read_metadata(tmp_path / "a.dng")
    assert (layout, taken_at) == ((PICTURE.size, orientation), "2020-05-17T14:03:00")


def test_a_raw_file_with_no_preview_is_developed_and_a_damaged_one_is_refused():
    pytest.importorskip("rawpy")
    assert Photo(dng(6, preview=False)).size == PICTURE.size[::-1]
    with pytest.raises(mien.PhotoError, match="RAW file that is damaged"):
        Photo(encoded(PICTURE.resize((1, 1)), "TIFF", tiffinfo={254: 1}))


@pytest.mark.parametrize(
    ("extra", "start"),
    [
        ("jxl", b"\xff\x0a"),
        ("raw", b"II*\0\x10\0\0\0CR\2\0"),
        ("raw", b"\0\0\0\x18ftypcrx "),
        ("raw", b"FUJIFILMCCD-RAW "),
        ("raw", b"IIU\0\x18\0\0\0"),
        ("raw", b"IIRO\x08\0\0\0"),
        ("raw", dng(1, preview=False)),
    ],
    ids=["jxl", "cr2", "cr3", "raf", "rw2", "orf", "dng"],
)
def test_a_missing_extra_names_its_install_command(monkeypatch, extra, start):
    monkeypatch.setitem(sys.modules, {"jxl": "pillow_jxl", "raw": "rawpy"}[extra], None)
    with pytest.raises(mien.PhotoError, match=rf"pip install .*mien\[{extra}\]"):
        Photo(start + bytes(40))


def test_bins_snapshots_and_derivatives_are_not_walked(tmp_path):
    kept = ["2020/a.jpg", "a.photoslibrary/originals/0/a.jpg", "resources/derivatives/a.jpg"]
    others = ["@Recycle", "#snapshot/1", "@Recently-Snapshot/1", "$Recycle.Bin", "P.lrdata/1"]
    others += ["a.photoslibrary/resources/derivatives", "a.photoslibrary/scopes"]
    for name in kept + [f"{folder}/a.jpg" for folder in others]:
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    assert [os.path.relpath(item.label, tmp_path) for item in inputs(tmp_path)] == kept


@pytest.mark.parametrize(("mode", "space"), [("RGB", b"RGB "), ("CMYK", b"CMYK"), ("L", b"GRAY")])
def test_a_marked_copy_keeps_the_profile_of_its_colours(tmp_path, mode, space):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = profile.replace(b"RGB ", space, 1)
    PICTURE.convert(mode).save(path := str(tmp_path / "a.jpg"), icc_profile=profile)
    assert list(drawn([Report(path)], [path], tmp_path)) == [Report(path)]
    kept = Image.open(f"{path}.faces.jpg").info.get("icc_profile")
    assert kept == (profile if mode == "RGB" else None)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
def test_pillows_limit_holds_for_others_while_a_larger_photo_is_read(monkeypatch, kind):
    data = encoded(PICTURE, kind)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with opened(data), ThreadPoolExecutor() as host:
        assert Image.MAX_IMAGE_PIXELS == 100
        refusal = host.submit(Image.open, io.BytesIO(data)).exception()
        assert isinstance(refusal, Image.DecompressionBombError)
    assert Photo(data).scaled(1).shape == (112, 92, 3)
    with pytest.raises(Image.DecompressionBombError):
        Image.open(io.BytesIO(data))

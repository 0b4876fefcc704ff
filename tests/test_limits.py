"""Input past a limit is refused in little memory, and input below it takes memory in proportion."""

import asyncio
import io
import os
import struct
import zipfile
import zlib

import numpy as np
import pytest
from caps import capped
from PIL import ExifTags, Image
from test_fuzzing import ARRAYS, TEXTS, packed
from test_old_files import PHOTO
from test_typed_files import HEADER, STAGE, read

import mien
from mien import aam, classify, edges, features, light, subspace
from mien.aam.checks import checked_shapes
from mien.media import photo
from mien.media.video.files import read_file
from mien.methods.recipes.definition import read_recipe
from mien.models import cards, files


def in_recipe(line):
    def through_recipe(path):
        (recipe := path.with_name("mine.toml")).write_text(line.format(path.name) + STAGE)
        return read_recipe(recipe)

    return through_recipe


READERS = {
    "card.toml": (read, "0.1 MB"),
    "recipe.toml": (read, "0.1 MB"),
    "labels.csv": (read, "100 MB"),
    "all.csv": (read, "100 MB"),
    "a.pts": (read, "1 MB"),
    "a.asf": (read, "1 MB"),
    "a.xmp": (read, "50 MB"),
    "faces.xml": (in_recipe('detector = "{}"\n'), "10 MB"),
    "faces.npz": (in_recipe('[aam]\nmodel = "{}"\n'), "500 MB"),
    "alone.npz": (aam.AAM.load, "500 MB"),
    "a.onnx": (lambda path: files.Model(cards.SFACE, path).status, "2150 MB"),
}


def sparse(path, start=b"\0\0\0\x18ftypisom"):
    """Four gigabytes that take no room on the disk."""
    path.write_bytes(start)
    os.truncate(path, 4 * 10**9)
    return path


@pytest.mark.parametrize("name", READERS)
def test_a_video_given_by_mistake_is_refused_unread(name, tmp_path):
    reader, limit = READERS[name]
    with capped(100), pytest.raises(mien.MienError, match=f"{name}.* {limit}"):
        reader(sparse(tmp_path / name))


@pytest.mark.parametrize("name", [name for name in READERS if name != "a.onnx"])
def test_a_pipe_is_not_waited_for(name, tmp_path):
    os.mkfifo(tmp_path / name)
    with capped(100), pytest.raises(mien.MienError, match=f"{name}.*not a file"):
        READERS[name][0](tmp_path / name)


def test_a_huge_file_that_begins_as_a_photo_is_refused_unread(tmp_path):
    with capped(100), pytest.raises(mien.PhotoError, match="over 2 GB"):
        photo.Photo(sparse(tmp_path / "a.webp", b"RIFF\0\0\0\0WEBPVP8 "))


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.toml", lambda: "a." * 45_000 + "a = 1", "too many values"),
        ("card.toml", lambda: "a = " + "[" * 90_000, "too deeply"),
        ("a.toml", lambda: STAGE * 11, "at most 10 stages"),
        ("a.pts", lambda: "n_points: 1 {" * 70_000, "expected"),
        ("a.pts", lambda: "n_points: 999999999 {1 2}", "999999999 points are announced"),
        ("labels.csv", lambda: "file,name\na," + "x" * 10**6, "very long cell"),
        ("pairs.txt", lambda: "999999999 999999999\nAda 1 2\n", "but holds 1"),
        ("a.xmp", lambda: "<a/>" * 10**6, "over 500,000 tags"),
        ("a.xmp", lambda: "<a>" * 10**4 + "</a>" * 10**4, "left as it is"),
        ("a.xmp", lambda: f'<!DOCTYPE a [<!ENTITY b "{"c" * 10**7}">]><a>{"&b;" * 90}</a>', "XMP"),
    ],
)
def test_a_small_file_cannot_take_much_memory(name, make, cause, tmp_path):
    (tmp_path / name).write_text(make())
    with capped(150), pytest.raises(mien.MienError, match=f"{name}.*{cause}"):
        read(tmp_path / name)


def test_long_lists_take_memory_in_proportion(tmp_path):
    count = 20_000
    texts = {
        "labels.csv": "file,name\n" + "".join(f"{n}.jpg,{n // 9}\n" for n in range(count)),
        "pairs.txt": "Ada 1 2\n" * count,
        "all.csv": HEADER + "".join(f"{n or 'a'},1,2,3,4,5,6\n" for n in range(count)),
        "a.xmp": TEXTS["a.xmp"].replace("</rdf:RDF>", "<rdf:Description/>" * count + "</rdf:RDF>"),
    }
    found = {}
    for name, text in texts.items():
        (path := tmp_path / name / name).parent.mkdir()
        path.write_text(text)
        with capped(100):
            found[name] = read(path)
    assert len(found["labels.csv"].samples) == len(found["pairs.txt"].pairs) == count
    assert found["a.xmp"].read_text().count("<rdf:Description/>") == count
    assert len(found["all.csv"]) == 1


@pytest.mark.parametrize("packing", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_a_model_that_would_unpack_to_gigabytes_is_refused(packing):
    file = io.BytesIO(packed({"mien_aam_version": 1}))
    with zipfile.ZipFile(file, "a", packing) as archive:
        archive.writestr("model.settings.bands.npy", bytes(1000))
        if packing == zipfile.ZIP_DEFLATED:  # The other kind can outgrow the size that it states.
            archive.infolist()[-1].file_size = 2 * 10**9
    with capped(100), pytest.raises(mien.ModelError, match="unpack to over 500 MB"):
        aam.AAM.from_bytes(file.getvalue(), "faces.npz")


def test_an_array_that_only_claims_to_be_huge_is_refused():
    file = io.BytesIO(packed({k: v for k, v in ARRAYS.items() if k != "model.eye_weights"}))
    with zipfile.ZipFile(file, "a") as archive, archive.open("model.eye_weights.npy", "w") as npy:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(npy, header)
    with capped(100), pytest.raises(mien.ModelError, match=r"faces\.npz is damaged"):
        aam.AAM.from_bytes(file.getvalue(), "faces.npz")


def test_shapes_have_at_most_1000_points():
    points = np.random.default_rng(0).normal(0, 50, (50_000, 2))
    with capped(100), pytest.raises(mien.DataError, match="a has 50,000 points"):
        checked_shapes([aam.Marked(name, points) for name in "abc"])


def flat_png(width, height, depth, colours, orientation):
    """Made without ever holding its pixels."""

    def chunk(name, data):
        return (
            struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        )

    row = b"\0" + b"\xc8" * (width * {0: 1, 4: 2}[colours] * depth // 8)
    packer, exif = zlib.compressobj(1), Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        map(
            chunk,
            (b"IHDR", b"eXIf", b"IDAT", b"IEND"),
            (
                struct.pack(">IIBB3x", width, height, depth, colours),
                exif.tobytes()[6:],
                b"".join(packer.compress(row) for _ in range(height)) + packer.flush(),
                b"",
            ),
            strict=True,
        )
    )


def test_a_giant_photo_is_held_only_once():
    """Pillow takes 4 bytes for each of these 130 million pixels."""
    data = flat_png(13_000, 10_000, 8, 4, orientation=6)
    with capped(520 + 200):
        opened = photo.Photo(data)
    assert opened.size == (10_000, 13_000)
    assert (opened.scaled(0.001) == np.full((13, 10, 3), 212)).all()


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "1", "I;16"])
@pytest.mark.parametrize("orientation", [1, 5, 8])
def test_reducing_in_bands_keeps_the_picture(mode, orientation, monkeypatch):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    image = Image.open(PHOTO).resize((200, 600)).convert(mode)
    image.save(file := io.BytesIO(), "PNG", exif=exif)
    whole = photo.Photo(file.getvalue())
    expected = whole.scaled(0.5)
    monkeypatch.setattr(photo, "MAX_WORKING_PIXELS", 50_000)
    reduced = photo.Photo(file.getvalue())
    assert reduced.size == whole.size
    assert np.abs(reduced.scaled(0.5).astype(int) - expected).max() <= 1


@pytest.mark.parametrize("size", [(16_000, 15_700), (65_536, 1)])
def test_too_many_pixels_are_refused_from_the_header(size):
    with capped(50), pytest.raises(mien.PhotoError, match="outside the limits"):
        photo.Photo(b"P6 %d %d 255\n" % size)


def test_a_long_video_is_read_a_frame_at_a_time_and_huge_frames_are_refused(tmp_path):
    def video(width, height, frames):
        with (tmp_path / "a.y4m").open("wb") as file:
            file.write(b"YUV4MPEG2 W%d H%d F25:1 Cmono\n" % (width, height))
            for _ in range(frames):
                file.write(b"FRAME\n")
                file.seek(file.truncate(file.tell() + width * height))
        return tmp_path / "a.y4m"

    with capped(300):
        assert sum(1 for _ in read_file(video(640, 480, 500))[0]) == 500
        with pytest.raises(mien.VideoError, match=r"a\.y4m"):
            read_file(video(60_000, 60_000, 1))


def test_names_end_at_200_characters():
    with mien.Gallery(method="classic") as gallery:
        assert gallery.enroll("é" * 200, PHOTO)[0].status == "added"
        for length in (201, 10**7):
            with capped(150), pytest.raises(mien.UsageError, match=r"^A name needs 1 to 200 \w+.$"):
                gallery.enroll("é" * length, PHOTO)


@pytest.mark.parametrize(
    ("estimator", "shape", "cause"),
    [
        (subspace.KernelEigenfaces(), (100_000, 4), "at most 5,000 samples"),
        (classify.OneVsRestSVM(), (100_000, 4), "at most 5,000 samples"),
        (classify.NeuralNetwork(hidden=10_000), (6, 5120), "10,000,000 weights"),
        (classify.BunchGraphMatching(), (6, 10_304), "give their shape"),
        (light.RatioImage(), (6, 10_304), "give their shape"),
        (light.XieLam(), (6, 10_304), "give their shape"),
        (light.BlockEqualisation(), (6, 10_304), "give their shape"),
        (subspace.PCA2D(), (6, 10_304), "give their shape"),
        (features.LBPHistograms(grid=([1], 2)), (6, 9, 9), "Each side of grid"),
        (light.WeberFace(alpha=10**400), (6, 9, 9), "alpha must be"),
        (features.Gabor(), (6, 10_304), "give their shape"),
        (features.WaveletBand(size=(10**5, 10**5)), (6, 9, 9), "1 to 1024"),
        (edges.ShapeDescriptors(grid=(10**5, 10**5)), (6, 9, 9), "1 to 64"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_estimators_refuse_what_would_take_gigabytes(estimator, shape, cause):
    X, y = np.random.default_rng(0).random(shape), np.arange(shape[0]) % 2
    with capped(100), pytest.raises(mien.UsageError, match=cause):
        estimator.fit(X, y).transform(X)


def test_linear_estimators_take_memory_in_proportion_to_their_rows():
    labels = np.arange(30_000) % 10
    rows = np.random.default_rng(0).normal(size=(30_000, 20)) + 9 * np.eye(20)[labels]
    with capped(200):
        found = subspace.Fisherfaces().fit_transform(rows, labels)
        assert classify.NearestNeighbour().fit(found, labels).score(found[:50], labels[:50]) == 1


def test_a_machine_that_would_never_settle_stops():
    rows = np.random.default_rng(0).random((12, 1))
    with pytest.raises(mien.UsageError, match="Lower C"):
        classify.OneVsRestSVM(C=1e12).fit(rows, np.arange(12) % 2)


@pytest.mark.parametrize(
    ("kind", "length", "status"),
    [
        ("application/json", 10**6, 204),
        ("application/json", 10**6 + 1, 413),
        ("multipart/form-data; boundary=b", 10**8, 204),
        ("multipart/form-data; boundary=b", 10**8 + 1, 413),
    ],
)
@pytest.mark.parametrize("announced", [True, False])
def test_requests_have_a_size_limit(kind, length, status, announced):
    import httpx
    from starlette.applications import Starlette
    from starlette.responses import Response
    from starlette.routing import Route

    from mien.web.guard import Guard

    async def swallow(request):
        assert sum([len(part) async for part in request.stream()]) == length
        return Response(status_code=204)

    async def body():
        for start in range(0, length, 10**6):
            yield bytes(min(10**6, length - start))

    app = Guard(Starlette(routes=[Route("/", swallow, methods=["POST"])]), "secret", None)
    headers = {"Content-Type": kind} | ({"Content-Length": str(length)} if announced else {})
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), headers=headers)
    with capped(50):
        answer = asyncio.run(client.post("http://localhost:1/?token=secret", content=body()))
    assert answer.status_code == status

"""Whatever is done to a file, using it gives a result or an error of mien's own that names it."""

import io
import re
from contextlib import contextmanager, suppress

import numpy as np
import pytest
from caps import capped
from conftest import PEOPLE
from hypothesis import given, settings
from hypothesis import strategies as st
from test_old_files import CASCADE, MODEL, PHOTO, ROUGH_EYES, SIDECAR
from test_typed_files import CARD, HEADER, STAGE, read

import mien
from mien import aam, classify, edges, features, light, subspace
from mien.media.photo import Photo
from mien.methods.registry import get_method

RECIPE = """size = [16, 16]\ndetector = "cascade"\n[[stage]]\nuse = "DCTBlock"\nblock = 3
[[stage]]\nuse = "Fisherfaces"\nvectors = "OD"\nn_components = 2"""
TEXTS = {
    "card.toml": CARD,
    "recipe.toml": RECIPE,
    "labels.csv": "file,name,site\na/1.png,Ada,x\nb/1.png,Bob,y\n",
    "pairs.txt": "1\t1\nAda\t1\t2\nAda\t1\tBob\t3\n",
    "a.pts": "version: 1\nn_points: 3\n{\n1 2\n3 4.5\n5 6\n}",
    "a.asf": "# points\n2\n0 0 .1 .4 0 0 1\n0 0 .3 .8 1 0 2\na.png",
    "all.csv": HEADER + "a,1,2,3,4.5,5,6\n",
    "a.xmp": SIDECAR.read_text().replace("mien:Written", "mien:Other"),
}
PIECES = [
    *("", "0", "-1", "1e999", "nan", "true", "[]", "[[1], 2]", "{a = 1}", "1979-05-27", '"x"'),
    *('"\\u0000.xml"', "\0", '"', ",", "\n", "\t", "/", "..", "²", "9" * 30, "x" * 300),
    *("9" * 5000, "1,5", "{", "}", "#", "<", "&", "<a/>", "2147483647", "LBP", ".Inf", "0.5"),
]
STAGES = [
    getattr(package, name)
    for package in (light, edges, features, subspace, classify)
    for name in package.__all__
    if name != "Rejection" and hasattr(getattr(package, name), "fit")
]
ABSURD = ["-1", "0", "1e-300", "1000000000", "1e15", '"x"', "[]", "[1000000000, 1000000000]"]


@contextmanager
def naming(name):
    try:
        yield
    except mien.MienError as error:
        assert name in str(error)


def spoilt(text, data):
    words = re.split(r'( = |[\s,<>"])', text)
    for place in data.draw(st.lists(st.integers(0, len(words) - 1), min_size=1, max_size=2)):
        words[place] = data.draw(st.sampled_from(PIECES))
    return "".join(words)


@pytest.mark.parametrize("name", TEXTS)
@settings(max_examples=150)
@given(data=st.data())
def test_a_spoilt_text_file_never_crashes_its_reader(name, data, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / f"spoilt {name}" / name
    if not path.exists():
        path.parent.mkdir()
        path.write_text(TEXTS[name])
        assert read(path)
    path.write_text(spoilt(TEXTS[name], data), encoding="utf-8")
    with naming(name):
        read(path)


@settings(max_examples=100)
@given(data=st.data())
def test_a_spoilt_cascade_never_crashes_the_scanner(data, tmp_path_factory):
    folder = tmp_path_factory.getbasetemp()
    (folder / "spoilt.xml").write_text(spoilt(" ".join(CASCADE.read_text().split()), data), "utf-8")
    (folder / "scan.toml").write_text(f'detector = "spoilt.xml"\n{STAGE}')
    with naming("spoilt.xml"):
        mien.locate(PHOTO, method=str(folder / "scan.toml"))


@pytest.mark.filterwarnings("ignore:The null space")
@pytest.mark.parametrize("stage", STAGES)
def test_absurd_settings_are_refused_or_give_scores(stage, tmp_path):
    faces = [Photo(file).scaled(1)[::7, 14:78:4, 0] for file in sorted(PEOPLE.glob("s0*/*"))]
    vectors, labels = np.reshape(faces, (8, -1)) / np.float32(255), np.arange(8) // 4

    def scores(line):
        recipe = tmp_path / "a.toml"
        recipe.write_text(f'size = [16, 16]\n[[stage]]\nuse = "{stage.__name__}"\n{line}')
        matcher = get_method(str(recipe)).matcher
        return matcher.scores(matcher.fit(vectors, labels), vectors)

    assert np.isfinite(scores("")).all()
    for setting in stage().get_params():
        for value in ABSURD:
            with capped(500), suppress(mien.UsageError):
                assert np.isfinite(scores(f"{setting} = {value}")).all(), (setting, value)


ARRAYS = dict(np.load(MODEL))
SPOILERS = [
    *(np.zeros_like, np.ravel, np.flip, np.atleast_3d, lambda a: a.astype(str)),
    *(lambda a: a * 30, lambda a: a * 10**5, lambda a: a * np.nan, lambda a: a - 1),
    *(lambda a: a[:-1], lambda a: a[..., :-1], lambda a: a[:0], lambda a: a.astype(complex)),
    lambda a: np.array(None),
]


def packed(arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def use(data):
    with capped(500), naming("faces.npz"):
        model = aam.AAM.from_bytes(data, "faces.npz")
        if (fit := model.fit(PHOTO, ROUGH_EYES)).converged:
            aam.Portrait(model, Photo(PHOTO).scaled(1), fit.points).relit().frontal(partly=True)
            assert np.isfinite(aam.geometric_features(model, fit.points)).all()


@pytest.mark.filterwarnings("ignore:overflow")
@settings(max_examples=200)
@given(
    st.sampled_from([name for name, array in ARRAYS.items() if array.dtype.kind != "U"]),
    st.sampled_from(SPOILERS),
)
def test_a_model_with_a_wrong_array_is_refused_or_works(name, spoil):
    array = ARRAYS[name]
    wrong = spoil(array) if array.ndim else np.squeeze(spoil(array[None]))
    use(packed(ARRAYS | {name: wrong}))


@given(st.floats(0, 1), st.binary(max_size=4))
def test_a_model_with_wrong_bytes_is_refused_or_works(place, junk):
    data = bytearray(MODEL.read_bytes())
    start = int(place * len(data))
    data[start : start + 4] = junk
    use(bytes(data))


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("judge.frame.triangles", ARRAYS["model.judge.frame.triangles"] + 1, "a triangle's corner"),
        ("judge.frame.scale", 100_000, "the size of the frames"),
        ("judge.frame.margin", 0.0, "a frame's size"),
        ("judge.settings.bands", "sepia", "bands must be"),
        ("parts", 10**9, "model.parts.1"),
        ("parts.0.points", np.array([3, 4, 5, 99]), "a list of points"),
        ("whole.levels", 0, "the number of levels"),
        ("whole.levels.0.updates", np.zeros((2, 3, 4)), "the updates"),
        ("eye_weights", np.full((2, 7), np.inf), "eye_weights holds NaN"),
        ("usual_edges", "text", "usual_edges cannot be"),
        ("pose.moves", None, "pose.moves is not"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_array_is_named(name, value, cause):
    arrays = {k: v for k, v in (ARRAYS | {f"model.{name}": value}).items() if v is not None}
    with capped(100), pytest.raises(mien.ModelError, match=f"faces.npz is damaged.*{cause}"):
        aam.AAM.from_bytes(packed(arrays), "faces.npz")

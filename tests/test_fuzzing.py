"""Whatever is done to a text file, reading it gives a result or an error of mien's own."""

import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mien
from mien.evaluate.dataset import load
from mien.models.cards import read_card
from mien.pipeline.catalogue import get_method

CARD = """role = "embedder"\nfile = "a.onnx"\nsha256 = "0"\nchannels = "RGB"\nmean = 0\nstd = 1
[false_match]\n"1e-2" = 0.2\n"1e-3" = 0.3"""
RECIPE = """size = [16, 16]\ndetector = "cascade"\n[[stage]]\nuse = "DCTBlock"\nblock = 3
[[stage]]\nuse = "Fisherfaces"\nvectors = "OD"\nn_components = 2"""
READERS = {
    "card.toml": (CARD, read_card),
    "recipe.toml": (RECIPE, lambda path: get_method(str(path))),
    "labels.csv": ("file,name,site\na/1.png,Ada,x\nb/1.png,Bob,y\n", load),
    "pairs.txt": ("1\t1\nAda\t1\t2\nAda\t1\tBob\t3\n", load),
}
PIECES = [
    *("", "0", "-1", "1e999", "nan", "true", "[]", "[[1], 2]", "{a = 1}", "1979-05-27", '"x"'),
    *('"\\u0000.xml"', "\0", '"', ",", "\n", "\t", "/", "..", "²", "9" * 30, "x" * 300),
]


@pytest.mark.parametrize("name", READERS)
@settings(max_examples=300)
@given(data=st.data())
def test_a_spoilt_text_file_never_crashes_its_reader(name, data, tmp_path_factory):
    text, read = READERS[name]
    path = tmp_path_factory.getbasetemp() / name
    path.write_text(text)
    assert read(path)
    words = re.split(r"( = |[\n\t,])", text)
    for place in data.draw(st.lists(st.integers(0, len(words) - 1), min_size=1, max_size=2)):
        words[place] = data.draw(st.sampled_from(PIECES))
    path.write_text("".join(words), encoding="utf-8")
    with suppress(mien.MienError):
        read(path)

"""A file as people save or type it reads as the clean one does, or its message names the cause."""

import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import VISITORS
from test_old_files import CASCADE, SIDECAR, named

import mien
from mien.aam import read_marked
from mien.archive import write_sidecar
from mien.evaluate.dataset import load
from mien.methods.recipes.definition import read_recipe
from mien.methods.registry import get_method
from mien.models.cards import read_card

CARD = """role = "embedder"\nfile = "sub/a.onnx"\nsha256 = "0"\nchannels = "RGB"\nmean = 0\nstd = 1
[false_match]\n"1e-2" = 0.2\n"1e-3" = 0.3"""
HEADER = "name,x00,y00,x01,y01,x02,y02\n"
STAGE = '[[stage]]\nuse = "Fisherfaces"\n'


def read(path):
    if path.name == "card.toml":
        return read_card(path)
    if path.suffix == ".toml":
        return get_method(str(path))
    if path.name in ("labels.csv", "pairs.txt"):
        return load(path)
    shutil.copy(VISITORS / "s12-5.png", photo := path.with_name("a.png"))
    if path.suffix == ".xmp":
        return write_sidecar(photo, [named("Ada")]) or path
    return read_marked(path.parent)


@pytest.fixture
def saved(tmp_path):
    def save(name, text):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.pts", "n_points: 3\n{\n24 29,5\n47,125 57\n0 0\n}"),
        ("a.pts", "N_POINTS : 3\n{\n24,29.5\n47.125,57\n-1,-1\n}"),
        ("a.pts", "n_points: 3\n{\n24, 29.5\n47.125 , 57\nNaN, NaN\n}"),
        ("a.pts", "n_points: 3\r{\r24;29,5\r47,125;57\r0;0\r}"),
        ("a.asf", "3\n0 0 0,25 0,2544643\n0 0 0,5013587 0,5\n0 0 0 0\n"),
        ("all.csv", HEADER.replace(",", ";") + "a;23;28,5;46,125;56;;"),
        ("all.csv", HEADER + 'a,23,"28,5","46,125",56,NA,NA'),
        ("all.csv", f"Points x00 to y02\n\n{HEADER},,\n{HEADER}A.TIF,23,28.5,46.125,56,0,0\n"),
        ("all.csv", "\ufeffY_1|X_1|X_2|Y_2|X_3|Y_3|Name\r\n28.5|23|46.125|56|0|0|a\r\n"),
    ],
)
def test_landmarks_as_people_save_them(saved, name, text):
    (face,) = read(saved(name, text))
    expected = [(23, 28.5), (46.125, 56), (np.nan, np.nan)]
    assert np.allclose(face.points, expected, atol=1e-3, equal_nan=True)


def test_a_list_of_boxes_is_not_taken_for_landmarks(saved):
    saved("boxes.csv", "name,x1,y1,x2,y2\na,1,2,3,4\n")
    (face,) = read(saved("a.pts", "n_points: 3 {1 2 3 4 5 6}"))
    assert face.source.endswith("a.pts")


def test_a_note_may_run_over_lines(saved):
    dataset = read(saved("labels.csv", 'file,name,note\na.png,Ada,"one\ntwo"\nb.png,Bob'))
    found = [(sample.person, sample.groups["note"]) for sample in dataset.samples]
    assert found == [("Ada", "one two"), ("Bob", "")]


def test_the_letter_case_of_cards_and_settings_makes_no_difference(saved):
    typed = CARD.replace("role", "Role").replace("false_m", "False_M").replace("sub/", "sub\\\\")
    assert read(saved("card.toml", typed)) == read(saved("card.toml", CARD))
    stages = STAGE + 'vectors = " od"\n[[stage]]\nuse = "nearest mean"\nmetric = "Cosine"'
    first, last = read(saved("a.toml", stages)).matcher.stages
    assert (first.vectors, last.metric) == ("OD", "cosine")


@pytest.mark.parametrize("start", ['\ufeff\r\n<?xml version="1.0"?>\r\n', ""])
def test_a_pasted_cascade_is_the_same_cascade(saved, start):
    def found(xml):
        saved("faces.xml", xml)
        recipe = saved("a.toml", f'detector = "faces.xml"\n{STAGE}')
        return mien.locate(VISITORS / "s12-5.png", method=str(recipe))

    clean = CASCADE.read_text()
    assert found(start + clean.partition("\n")[2]) == found(clean) != []


def theirs():
    return SIDECAR.read_text().replace("mien:Written", "mien:Other")


@pytest.mark.parametrize(
    ("change", "names"),
    [
        (lambda xml: xml.replace('="0.', '="0,'), ["s12"]),
        (lambda xml: xml.replace(">Face<", ">face<"), ["s12"]),
        (lambda xml: f"\n  {xml}", ["s12"]),
        (lambda xml: "\r\n", ["Ada"]),
        (lambda xml: xml.partition("<rdf:Bag>")[0] + xml.partition("</rdf:Bag>")[2], ["Ada"]),
    ],
)
def test_sidecars_as_other_programs_leave_them(saved, change, names):
    tree = ElementTree.XML(read(saved("a.xmp", change(theirs()))).read_bytes().lstrip())
    assert [name.text for name in tree.findall(".//{*}Bag/{*}li/{*}Name")] == names


def test_a_sidecar_keeps_its_line_breaks_and_tabs(saved):
    marked = 'rdf:about="" note="a&#xA;b&#x9;c&#xD;"><text>d&#xD;\ne</text>'
    tree = ElementTree.parse(read(saved("a.xmp", theirs().replace('rdf:about="">', marked))))
    description = tree.find(".//{*}Description")
    assert (description.get("note"), description[0].text) == ("a\nb\tc\r", "d\r\ne")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("all.csv", HEADER + 'a,"1,234",900,800,700,600,500', "line 2: '1,234' may hold thousands"),
        ("all.csv", HEADER + 'a,1.234,"9,5",8,7,6,5', "thousands or decimals"),
        ("all.csv", HEADER + "a,1,5,2,5,3,5,4,5,5,5,6,5", "line 2 has more cells"),
        ("all.csv", HEADER + "a,1,2,3,4", "line 2: 5 cells"),
        ("all.csv", HEADER.replace("y01", "x01") + "a,1,2,3,4,5,6", "one x column and one y"),
        ("a.pts", "n_points: 1 {1e300 2}", "beyond any photo"),
        ("a.pts", "n_points: 1 {1 2}\n" * 2, "several shapes"),
        ("labels.csv", 'file,name,note\na.png,Ada,"old\nb.png,Bob,\n', "line 2 has a quote"),
        ("labels.csv", 'file,name\na.png,"Ada\nb.png,"Bob\n', "line 2 has a line break"),
        ("labels.csv", "file,name\na.png,Ada\0\n", "control character"),
        ("labels.csv", "file,name,site,Site\na.png,Ada,x,y\n", "the same title"),
        ("a.toml", STAGE + STAGE.replace("stage", "Stage"), "'stage' is spelt in two ways"),
        ("a.toml", STAGE + "shape = [[1], 2]", "shape must be a word, a number"),
        ("a.toml", STAGE + f"n_components = {'9' * 400}", "over 18 digits"),
        ("a.toml", STAGE + "n_components = nan", "n_components must be"),
        ("a.toml", '[[stage]]\nuse = "Hills"\ntau = 2', "tau must be a number from 0 to 1"),
        ("a.toml", '[[stage]]\nuse = "WaveletBand"\nwavelet = "har"', "wavelet must be"),
        ("card.toml", CARD.replace('"1e-2"', "0.01"), 'as in "0.01" = 0.235'),
        ("card.toml", CARD + '\n"0.01" = 0.1', "different shares"),
        ("card.toml", CARD.replace('"RGB"', "3"), "channels must be text"),
        ("card.toml", CARD.replace("std = 1", 'std = "127,5"'), "std must be a number"),
        ("card.toml", CARD.replace("std = 1", "std = 1e300"), "positive"),
        ("a.xmp", theirs().replace("0.50000", "half"), "'half', which is no number"),
    ],
    ids=lambda value: value[-24:],
)
def test_an_ambiguous_file_is_named_with_the_cause(saved, name, text, cause):
    with pytest.raises(mien.MienError) as refusal:
        read(saved(name, text))
    assert name in str(refusal.value)
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("HAAR", "LBP", "featureType"),
        ("<maxCatCount>0", "<maxCatCount>.Inf", "featureType"),
        ("<width>24", "<width>100000", "the window"),
        ("2 9 22 6 1", "2 9 2147483647 6 1", "a feature's place"),
        ("2 9 22 6 1", "2 9 x 6 1", "a number"),
        ("</rects>", "</rects><tilted>1</tilted>", "a feature's place"),
        ("<rects>", "<rects><_>1 1 2 2 1</_><_>1 1 2 2 1</_>", "a feature's rectangles"),
        ("0 -1 12 ", "0 -1 1200 ", "a tree's node"),
        ("</opencv_storage>", "", "its XML"),
    ],
)
def test_a_cascade_that_would_crash_opencv_is_refused(saved, old, new, cause):
    assert old in CASCADE.read_text()
    saved("faces.xml", CASCADE.read_text().replace(old, new))
    with pytest.raises(mien.UsageError, match=rf"faces\.xml: .*check {cause}"):
        read_recipe(saved("a.toml", f'detector = "faces.xml"\n{STAGE}'))

"""`reproduce` by pose and by light, on a few photos of six people."""

import pytest

from mien.errors import DataError
from mien.evaluate import reproduce


def few(shared, folder, name, patterns, people=6):
    (folder / name).mkdir()
    for person in sorted((shared / "data" / name).glob("*/"))[:people]:
        for file in (file for pattern in patterns for file in person.glob(pattern)):
            (folder / name / file.name).symlink_to(file)


def shares(table, column):
    """Each method's percentages ranked first and named."""
    place = table.rows[0].index(column)
    return {row[0]: tuple(map(float, row[place].split(" / "))) for row in table.rows[1:]}


def test_pose_gives_the_named_share_beside_the_ranking(shared, tmp_path):
    few(shared, tmp_path, "muct", ["i???[qr][ac]-*"])
    (tmp_path / "muct/points.csv").symlink_to(shared / "data/muct/muct76-opencv.csv")
    table, differences = reproduce(tmp_path, ["pose"])
    assert table.rows[0] == ["Method", "All", "Yaw 0", "Yaw 38", "Strangers named"]
    assert table.notes[0].startswith("3 people are enrolled and 3 are strangers")
    frontal, turned = shares(table, "Yaw 0"), shares(table, "Yaw 38")
    assert frontal["classic"][0] == frontal["robust"][0] == 100
    assert all(named <= first for first, named in [*frontal.values(), *turned.values()])
    assert {row[0] for row in differences.rows[1:]} == frontal.keys() - {"classic"}


def test_a_normaliser_helps_in_hard_light(shared, tmp_path):
    few(shared, tmp_path, "yaleb", ["*A+00[05]E+[01]0.*", "*A+020E+10.*", "*A[+-]110E-20.*"])
    normalisers, _, relighting, _ = reproduce(tmp_path, ["shadows"])
    easy, hard = (shares(normalisers, f"Light subset {number}") for number in (2, 5))
    assert easy["Pixels"][0] == hard["Tan-Triggs"][0] == 100 > hard["Pixels"][0]
    assert {"classic", "Relit", "robust"} <= shares(relighting, "All").keys()


def test_too_few_people_name_the_cause(shared, tmp_path):
    few(shared, tmp_path, "yaleb", ["*E+00.*"], people=2)
    with pytest.raises(DataError, match="6 or more people"):
        list(reproduce(tmp_path, ["shadows"]))

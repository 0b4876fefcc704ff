"""Refusing a cascade file that OpenCV would load and then crash on."""

import math

import cv2
import numpy as np

from mien._core.linalg import Array

_WINDOW_SIDES = range(4, 129)  # Photos are enlarged to suit the window.
_MOST_ITEMS = 40_000  # OpenCV finds each by counting from the first.
_CATEGORIES = {"HAAR": 0, "LBP": 256}


def check_cascade(xml: str) -> None:
    """Raise a `ValueError` that says what is wrong, unless OpenCV can safely run the cascade."""
    storage = cv2.FileStorage()
    try:
        _require(storage.open(xml, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY), "its XML")
        _check(storage.getFirstTopLevelNode())
    except cv2.error, SystemError:
        raise ValueError(_because("its XML")) from None


def _check(cascade: cv2.FileNode) -> None:
    _require(cascade.getNode("stageType").string() == "BOOST", "stageType, which is BOOST")
    kind = cascade.getNode("featureType").string()
    categories = cascade.getNode("featureParams").getNode("maxCatCount").real()
    _require(_CATEGORIES.get(kind) == categories, "featureType, which is HAAR or LBP")
    width, height = (cascade.getNode(side).real() for side in ("width", "height"))
    _require(width in _WINDOW_SIDES and height in _WINDOW_SIDES, "the window, 4 to 128 a side")

    features = _items(cascade.getNode("features"))
    for feature in features:
        for x1, y1, x2, y2 in _extents(feature, kind):
            _require(0 <= x1 <= x2 <= width and 0 <= y1 <= y2 <= height, "a feature's place")
    node_length = 3 + (math.ceil(categories / 32) or 1)
    for stage in _items(cascade.getNode("stages")):
        _require(abs(stage.getNode("stageThreshold").real()) < 1e30, "a stage's threshold")
        for tree in _items(stage.getNode("weakClassifiers")):
            numbers, leaves = (_numbers(tree.getNode(n)) for n in ("internalNodes", "leafValues"))
            _require(len(numbers) == node_length * (len(leaves) - 1), "the size of a tree")
            nodes = numbers.reshape(-1, node_length)[:, :3].tolist()
            for number, (*children, used) in enumerate(nodes):
                # A child is a later node, or minus the number of a leaf.
                known = (-len(nodes) <= c <= 0 or number < c < len(nodes) for c in children)
                whole = all(n.is_integer() for n in (*children, used))
                _require(whole and all(known) and 0 <= used < len(features), "a tree's node")


def _extents(feature: cv2.FileNode, kind: str) -> list[tuple[float, ...]]:
    """The boxes x1, y1, x2, y2 within which a feature reads pixels."""
    lbp = kind == "LBP"
    listed = [feature.getNode("rect")] if lbp else _items(feature.getNode("rects"))
    rectangles = list(map(_numbers, listed))
    sized = len(rectangles) <= 3 and all(len(r) == (4 if lbp else 5) for r in rectangles)
    _require(sized and all((r[:4] >= 0).all() for r in rectangles), "a feature's rectangles")
    if feature.getNode("tilted").real():
        _require(not lbp, "a feature's tilt")
        return [(x - h, y, x + w, y + w + h) for x, y, w, h, _ in rectangles]
    cells = 3 if lbp else 1
    return [(x, y, x + cells * w, y + cells * h) for x, y, w, h, *_ in rectangles]


def _numbers(node: cv2.FileNode) -> Array:
    numbers = np.array([item.real() for item in _items(node)])
    # OpenCV reads what is no number as the largest float.
    _require((np.abs(numbers) < 1e30).all(), "a number")
    return numbers


def _items(node: cv2.FileNode) -> list[cv2.FileNode]:
    _require(node.isSeq() and 0 < node.size() <= _MOST_ITEMS, "the length of a list")
    return [node.at(index) for index in range(node.size())]


def _require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(_because(what))


def _because(what: str) -> str:
    return f"this is not an OpenCV cascade such as `mien cascade train` writes: check {what}"

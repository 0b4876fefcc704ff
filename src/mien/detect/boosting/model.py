"""A trained cascade: its verdict on windows, and its text in OpenCV's format."""

from dataclasses import dataclass
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from mien._core.linalg import Array
from mien.detect.boosting import haar
from mien.detect.boosting.committee import Committee
from mien.media.photo import Pixels


class Stage(NamedTuple):
    """One stage of a cascade: a committee, and the score that a window must reach to pass."""

    committee: Committee
    threshold: float

    def accepts(self, rows: Array) -> NDArray[np.bool_]:
        """Tell which windows pass this stage.

        Args:
            rows: The `normalised` windows, of shape (windows, 576).

        Returns:
            A boolean for each window.
        """
        return self.committee.scores(rows) >= self.threshold


@dataclass(frozen=True)
class TrainedCascade:
    """The stages that `train` has learnt, all of which a face must pass."""

    stages: tuple[Stage, ...]

    def accepts(self, windows: Pixels) -> NDArray[np.bool_]:
        """Tell which windows have enough contrast and pass every stage.

        Args:
            windows: Grey `uint8` windows, of shape (windows, 24, 24).

        Returns:
            A boolean for each window.
        """
        passed, rows = haar.has_contrast(windows), haar.normalised(windows)
        for stage in self.stages:
            passed[passed] = stage.accepts(rows[passed])
        return passed

    def to_xml(self) -> str:
        """Convert the cascade to OpenCV's format.

        Returns:
            The text of an XML file, which `Cascade` and OpenCV's `CascadeClassifier` read.
        """
        features = sorted({stump.feature for stage in self.stages for stump in stage.committee})
        numbers = {feature: number for number, feature in enumerate(features)}
        cascade = {
            "stageType": "BOOST",
            "featureType": "HAAR",
            "height": haar.WINDOW,
            "width": haar.WINDOW,
            "stageParams": {"maxWeakCount": max(len(stage.committee) for stage in self.stages)},
            "featureParams": {"maxCatCount": 0},
            "stageNum": len(self.stages),
            "stages": [_stage_node(stage, numbers) for stage in self.stages],
            "features": [{"rects": haar.rectangles(feature)} for feature in features],
        }
        root = _element("opencv_storage", {"cascade": cascade})
        root[0].set("type_id", "opencv-cascade-classifier")
        ElementTree.indent(root)
        return f'<?xml version="1.0"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _stage_node(stage: Stage, numbers: dict[int, int]) -> dict[str, object]:
    return {
        "maxWeakCount": len(stage.committee),
        "stageThreshold": stage.threshold,
        "weakClassifiers": [
            {"internalNodes": (0, -1, numbers[feature], threshold), "leafValues": (-vote, vote)}
            for feature, threshold, vote in stage.committee
        ],
    }


def _element(tag: str, content: object) -> ElementTree.Element:
    element = ElementTree.Element(tag)
    if isinstance(content, dict):
        element.extend([_element(*entry) for entry in content.items()])
    elif isinstance(content, list):
        element.extend([_element("_", item) for item in content])
    else:
        element.text = " ".join(map(str, content)) if isinstance(content, tuple) else str(content)
    return element

"""Recognition by pose and by light, with and without each correction.

Every second person is enrolled and the rest are strangers, so each ranking has its named share.
"""

import base64
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mien.aam import read_marked
from mien.aam.settings import SHIPPED
from mien.errors import DataError
from mien.evaluate.appearance import SAME_PERSON
from mien.evaluate.dataset import LIGHT_SUBSET, Dataset, Sample, load
from mien.evaluate.evaluation import run
from mien.evaluate.protocols import Split
from mien.evaluate.tables import Table, differences_table, ranked_and_named
from mien.methods.choice import Choice
from mien.methods.contracts import Method
from mien.methods.recipes.appearance import with_model
from mien.methods.registry import get_method

_YAW = "yaw"
_LEAST_PEOPLE = 6
_YALE_B_SIZE = [84, 96]
_NORMALISERS: dict[str, list[dict[str, Any]]] = {
    "Pixels": [],
    "Block equalisation": [{"use": "BlockEqualisation"}],
    "Ratio image": [{"use": "RatioImage"}],
    "Ratio image, gamma 0.1": [{"use": "RatioImage", "gamma": 0.1}],
    "Histogram fitting": [{"use": "HistogramFitting"}],
    "Histogram fitting, windows": [{"use": "HistogramFitting", "grid": [15, 12]}],
    "Tan-Triggs": [{"use": "TanTriggs"}],
    "Gradientfaces": [{"use": "Gradientfaces", "output": "vector"}],
    "Weber-face": [{"use": "WeberFace"}],
}
_MODELLED = (
    "The rows between classic and robust keep classic's features and matcher, and use the shipped "
    "appearance model, which has not seen this set. Some settings of classic and robust were "
    "chosen on it."
)


def by_pose(muct: Path) -> Iterator[Table]:
    """Enrol MUCT's three central cameras under one light, and probe by yaw under another."""
    views: dict[tuple[str, Any], list[Path]] = defaultdict(list)
    for face in read_marked(muct):
        if face.person and face.person.isdigit():  # The others are mirror images.
            views[SAME_PERSON.get(face.person, face.person), face.angles].append(face.photo)
    gallery = [Sample(files[0], who) for (who, (yaw, _)), files in views.items() if not yaw]
    probes = [
        Sample(files[1], who, {_YAW: str(yaw)})
        for (who, (yaw, pitch)), files in views.items()
        if not pitch and len(files) > 1
    ]
    methods = [
        get_method("classic"),
        _modelled("Fitted eyes"),
        _modelled("Turned to the front", view="frontal"),
        _modelled("Shape-free", view="shape-free"),
        _modelled("Synthesised poses", poses=[[-18, 0], [18, 0]]),
        get_method("robust"),
    ]
    setting = "Cameras a, d and e are enrolled under one light; a, b and c probe under another."
    dataset = _half_enrolled(gallery, probes, muct)
    yield from _tables("Pose on MUCT", methods, dataset, _YAW, False, setting, _MODELLED)


def by_light(yale_b: Path) -> Iterator[Table]:
    """Enrol Yale B's subset 1 and probe the others: with pixels, then with classic's features."""
    samples = [sample for sample in load(yale_b).samples if LIGHT_SUBSET in sample.groups]
    gallery = [sample for sample in samples if sample.groups[LIGHT_SUBSET] == "1"]
    probes = [sample for sample in samples if sample.groups[LIGHT_SUBSET] != "1"]
    dataset = _half_enrolled(gallery, probes, yale_b)
    setting = "Subset 1 is enrolled."

    methods = [_correlation(name, stages) for name, stages in _NORMALISERS.items()]
    note = (
        "Each row ends in correlation. Xie-Lam is left to the experiment `light`, since it can "
        "learn no lights from this gallery. The rows with a setting were mended on this set."
    )
    title = "Normalisers on Yale B"
    yield from _tables(title, methods, dataset, LIGHT_SUBSET, True, setting, note)

    methods = [
        get_method("classic"),
        _modelled("Fitted eyes"),
        _modelled("Relit", relight=True),
        get_method("robust"),
    ]
    title = "Relighting on Yale B"
    note = "These crops are already aligned, and lack the outline that a fit looks for."
    yield from _tables(title, methods, dataset, LIGHT_SUBSET, True, setting, _MODELLED, note)


def _modelled(name: str, **settings: Any) -> Method:
    model = base64.b64encode(SHIPPED.read_bytes()).decode()
    table = {"model": model, "view": "as-is", "relight": False, "poses": []} | settings
    return replace(with_model(get_method("classic"), table, geometry=False), name=name)


def _correlation(name: str, stages: list[dict[str, Any]]) -> Method:
    stages = [*stages, {"use": "TemplateCorrelation", "shift": 0}]
    recipe = {"describer": "pixels", "detector": "cascade", "size": _YALE_B_SIZE, "stages": stages}
    return get_method(Choice(name, json.dumps(recipe)))


def _half_enrolled(gallery: list[Sample], probes: list[Sample], folder: Path) -> Dataset:
    people = sorted({s.person for s in gallery} & {s.person for s in probes})
    if len(people) < _LEAST_PEOPLE:
        raise DataError(
            f"{folder} needs {_LEAST_PEOPLE} or more people, under their own file names."
        )
    enrolled = [sample for sample in gallery if sample.person in people[::2]]
    return Dataset(enrolled + probes, enrolled=len(enrolled))


def _tables(
    title: str, methods: Sequence[Method], dataset: Dataset, column: str, cropped: bool, *notes: str
) -> Iterator[Table]:
    split = Split(*np.split(np.arange(len(dataset.samples)), [dataset.enrolled]))
    results = run(methods, dataset, [split], cropped)
    known = len(set(dataset.labels[split.train]))
    counts = (
        f"{known} people are enrolled and {len(dataset.people) - known} are strangers. Names are "
        "given at the gallery's own thresholds, and missed faces count as errors."
    )
    errors = [f"{r.method.name} could not be fitted: {r.error}" for r in results if r.error]
    rows = ranked_and_named(results, column)
    yield Table(f"{title}: % ranked first / named", rows, (counts, *notes, *errors))
    if len(fitted := [result for result in results if not result.error]) > 1:
        yield differences_table(*fitted)

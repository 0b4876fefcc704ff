"""The published experiments, run again, with ours beside the published figure or ordering."""

import functools
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mien import light
from mien.classify import NearestNeighbour, TemplateCorrelation
from mien.errors import UsageError
from mien.evaluate.appearance import variants
from mien.evaluate.corrections import by_light, by_pose
from mien.evaluate.dataset import LIGHT_SUBSET
from mien.evaluate.elahi import wavelets
from mien.evaluate.evaluation import evaluate
from mien.evaluate.fei import fisher
from mien.evaluate.metrics import Outcome
from mien.evaluate.paper_data import MUCT, ORL, YALE, YALE_B, Stack, find_sets, read_stack
from mien.evaluate.protocols import Protocol, Split
from mien.evaluate.tables import TIE, Table, ranked_and_named
from mien.evaluate.verdicts import against_published, ordering
from mien.methods.recipes.definition import one_of
from mien.subspace import (
    NNDA,
    Eigenfaces,
    Fisherfaces,
)

log = logging.getLogger("mien")

_ON_FOLDERS = {"aam": (MUCT,), "pose": (MUCT,), "shadows": (YALE_B,)}
_SUBSETS = ("2", "3", "4", "5")


def reproduce(
    data: str | os.PathLike[str], only: Sequence[str] = (), runs: int = 30
) -> Iterator[Table]:
    """Run the published experiments that the data sets at hand allow.

    Args:
        data: A folder with subfolders named orl, yale, yaleb or muct. An experiment whose set is
            missing is left out with a warning in the log.
        only: The experiments to run, from "wavelets", "fisher", "light", "nnda", "edges", "aam",
            "pose" and "shadows". Empty means all.
        runs: The number of random splits, in the experiments that draw them.

    Yields:
        Each table of results, as soon as it is finished.
    """
    known = [*_EXPERIMENTS, *_ON_FOLDERS]
    wanted = [one_of(name, known, "experiment") for name in only] or known
    if runs < 1:
        raise UsageError("runs must be at least 1.")
    folders = find_sets(Path(data))
    stack = functools.cache(lambda title: read_stack(title, folders[title]))
    for name in wanted:
        for title in _ON_FOLDERS.get(name) or _EXPERIMENTS[name][1]:
            if title not in folders:
                log.warning("Left out %s on %s, which is not in %s.", name, title, data)
            elif name == "aam":  # It needs landmarks, not a stack of crops.
                yield from variants(folders[MUCT], folders.get(YALE_B))
            elif name in _ON_FOLDERS:
                yield from (by_pose if name == "pose" else by_light)(folders[title])
            else:
                yield from _EXPERIMENTS[name][0](title, stack(title), runs)


def _light(title: str, faces: Stack, runs: int) -> Iterator[Table]:
    (split,) = faces.splits("light-subsets")
    subsets = faces.dataset.group(LIGHT_SUBSET)[split.probes]
    rows, figures = [["Method", *(f"Subset {s}" for s in _SUBSETS), "All", "Published"]], []
    for label, stage, published in (
        ("None", None, {"3": 23.3, "4": 73.6}),
        ("Block equalisation", light.BlockEqualisation(), {}),
        ("Xie-Lam", light.XieLam(), {}),
        ("Xie-Lam, gain only", light.XieLam(model="gain"), {}),
        ("Ratio image", light.RatioImage(), {}),
        ("Ratio image, gamma 0.1", light.RatioImage(gamma=0.1), {}),
        ("Histogram fitting", light.HistogramFitting(), {}),
        ("Histogram fitting, windows", light.HistogramFitting(grid=(15, 12)), {}),
        ("Tan-Triggs", light.TanTriggs(), {"3": 0, "4": 0.8, "5": 2.8}),
        ("Gradientfaces", light.Gradientfaces(output="vector"), {"all": 1.0}),
        ("Weber-face", light.WeberFace(), {"all": 1.7}),
    ):
        if isinstance(stage, light.XieLam):
            hits = _xie_lam_hits(faces, split, stage)
        else:
            hits = faces.hits(split, *[stage] if stage else [], TemplateCorrelation(shift=0))
        whole = Outcome(hits, split.probes)
        parts = {s: whole.where(subsets == s) for s in _SUBSETS if s in subsets} | {"all": whole}
        errors = {s: f"{100 * (1 - part.hits.mean()):.1f}" for s, part in parts.items()}
        recalled = ", ".join(f"{s}: {error:g}" for s, error in published.items())
        rows.append([label, *(errors.get(s, "-") for s in (*_SUBSETS, "all")), recalled or "lost"])
        figures += [
            (f"{label} on {subset}", faces.rate(parts[subset]), 100 - error)
            for subset, error in published.items()
            if subset in parts
        ]
    notes = (
        "Published errors are recalled, not checked against the papers. They are for 10 people, "
        "but for Tan-Triggs, which is for 38 and with local ternary patterns.",
        "Xie-Lam learns the lights from the half of the people that is not being tested. It, block "
        "equalisation, the ratio image and histogram fitting are reconstructions.",
        "The rows with a setting depart from the sources, to mend their errors on this set.",
        against_published(figures),
    )
    yield Table(f"Light: % wrong on {title}, trained on subset 1, by correlation", rows, notes)


def _xie_lam_hits(faces: Stack, split: Split, stage: light.XieLam) -> np.ndarray:
    labels = faces.dataset.labels
    lights = np.array([sample.file.stem.partition("_P")[2][2:] for sample in faces.dataset.samples])
    hits = np.zeros(len(split.probes), bool)
    for half in (0, 1):
        others, tested = labels % 2 != half, labels[split.probes] % 2 == half
        model = stage.fit(faces.images[others], labels[others], lights=lights[others])
        relit = replace(faces, images=model.transform(faces.images))
        hits[tested] = relit.hits(
            Split(split.train, split.probes[tested]), TemplateCorrelation(shift=0)
        )
    return hits


def _nnda(title: str, faces: Stack, runs: int) -> Iterator[Table]:
    splits, rotated = faces.splits("random", 5, runs), faces.rotated()
    methods = {"PCA": Eigenfaces(), "LDA (OD)": Fisherfaces(vectors="OD"), "NNDA": NNDA()}
    ours = {name: rotated.outcome(splits, m, NearestNeighbour()) for name, m in methods.items()}
    notes = ["The published comparison is lost, and NNDA is a reconstruction."]
    for name in ("PCA", "LDA (OD)"):
        lead = faces.lead(ours["NNDA"], ours[name])
        place = {1: "is ahead of", 0: "ties with", -1: "is behind"}[lead.sign]
        notes.append(f"NNDA {place} {name}: {lead} points.")
    rows = [list(ours), [outcome.percent for outcome in ours.values()]]
    heading = f"NNDA: % right on {title}, 5 photos a person, {runs} runs"
    yield Table(heading, rows, (*notes, TIE, *faces.duplicates()))


def _edges(title: str, faces: Stack, runs: int) -> Iterator[Table]:
    protocol = Protocol("first", 5) if title == ORL else Protocol("light-subsets")
    methods = ("eigenfaces", "eigenedges", "eigenhills", "graph-matching")
    results = evaluate(faces.folder, methods, protocol, cropped=True).results
    rows = ranked_and_named(results, LIGHT_SUBSET)
    notes = ["Eigenhills is a reconstruction."]
    if lead := results[2].differences.get("rank1"):
        notes.append(
            "It is recalled as beating eigenfaces on the AR set, 89% to 82%. Here it leads by "
            f"{lead} points: {ordering(lead)}."
        )
    heading = f"Edges and graphs: % ranked first / named on {title}, {protocol}"
    yield Table(heading, rows, tuple(notes))


_EXPERIMENTS: dict[str, tuple[Callable[[str, Stack, int], Iterator[Table]], tuple[str, ...]]] = {
    "wavelets": (wavelets, (ORL,)),
    "fisher": (fisher, (ORL, YALE)),
    "light": (_light, (YALE_B,)),
    "nnda": (_nnda, (ORL, YALE, YALE_B)),
    "edges": (_edges, (ORL, YALE_B)),
}

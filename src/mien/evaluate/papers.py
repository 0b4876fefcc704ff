"""The published experiments, run again, with ours beside the published figure or ordering."""

import functools
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mien import light
from mien.classify import NearestNeighbour, OneVsRestSVM, TemplateCorrelation
from mien.errors import UsageError
from mien.evaluate.appearance import variants
from mien.evaluate.dataset import LIGHT_SUBSET
from mien.evaluate.evaluation import evaluate
from mien.evaluate.paper_data import MUCT, ORL, YALE, YALE_B, Stack, find_sets, read_stack
from mien.evaluate.protocols import Protocol, Split
from mien.evaluate.tables import Table
from mien.features import DCTBlock, WaveletBand
from mien.methods.recipes.definition import one_of
from mien.subspace import (
    NNDA,
    CDIFisherfaces,
    DirectLDA,
    Eigenfaces,
    Fisherfaces,
    NullSpaceLDA,
)

log = logging.getLogger("mien")

_NOTICEABLE_POINTS = 3
_KERNELS = ("linear", "rbf")
_SUBSETS = ("2", "3", "4", "5")
# Fei et al.'s tables are lost; their text gives the best method for each k from 2 to 8.
_FEI_BEST = {
    ORL: ["Null-space LDA", *["CDI (OD)"] * 5, "Direct LDA"],
    YALE: [*["Null-space LDA"] * 2, *["CDI (UD)"] * 5],
}


def reproduce(
    data: str | os.PathLike[str], only: Sequence[str] = (), runs: int = 30
) -> Iterator[Table]:
    """Run the published experiments that the data sets at hand allow.

    Args:
        data: A folder with subfolders named orl, yale, yaleb or muct. An experiment whose set is
            missing is left out with a warning in the log.
        only: The experiments to run, from "wavelets", "fisher", "light", "nnda", "edges" and "aam".
            Empty means all.
        runs: The number of random splits, in the experiments that draw them.

    Yields:
        Each table of results, as soon as it is finished.
    """
    known = [*_EXPERIMENTS, "aam"]
    wanted = [one_of(name, known, "experiment") for name in only] or known
    if runs < 1:
        raise UsageError("runs must be at least 1.")
    folders = find_sets(Path(data))
    stack = functools.cache(lambda title: read_stack(title, folders[title]))
    for name in wanted:
        for title in (MUCT,) if name == "aam" else _EXPERIMENTS[name][1]:
            if title not in folders:
                log.warning("Left out %s on %s, which is not in %s.", name, title, data)
            elif name == "aam":  # It needs landmarks, not a stack of crops.
                yield from variants(folders[MUCT], folders.get(YALE_B))
            else:
                yield from _EXPERIMENTS[name][0](title, stack(title), runs)


def _elahi(title: str, faces: Stack, runs: int) -> Iterator[Table]:
    (split,), drawn = faces.splits("first", 7), faces.splits("random", 7, runs)
    band = replace(faces, images=WaveletBand().fit_transform(faces.images))
    probes = len(split.probes)
    source = "The paper names neither its kernel nor its 7 training photos; we take the first 7."

    rows, apart = [["DCT block", "Published", "Ours, linear", "Ours, RBF"]], []
    for side, published in enumerate((112, 88, 30, 17, 7, 8), 1):
        stages = [
            (DCTBlock(block=side, shape=(6, 6)), OneVsRestSVM(kernel=kernel)) for kernel in _KERNELS
        ]
        wrong = [int((~band.hits(split, *chain)).sum()) for chain in stages]
        rows.append([f"{side} x {side}", str(published), *map(str, wrong)])
        apart.append((rows[-1][0], 100 * (published / 120 - wrong[0] / probes)))
    notes = source, "Published counts are corrected for garbled digits.", _differences(apart)
    yield Table(f"Elahi and Shirazi: errors of {probes} on {title}, by DCT block", rows, notes)

    header = ["Features", "Published", "Ours, linear", "Ours, RBF"]
    rows, apart = [[*header, f"Linear, {runs} splits", f"RBF, {runs} splits"]], []
    pixels, dct = (
        faces.rotated(),
        replace(faces, images=DCTBlock(block=6).fit_transform(faces.images)),
    )
    for label, figure, images, reduce in (
        ("Raw pixels", 83.3, pixels, []),
        ("PCA only", 90.0, pixels, [Eigenfaces()]),
        ("DCT only", 87.5, dct, []),
        ("Wavelet only", 93.3, band, []),
        ("Wavelet + PCA (22)", 95.0, band, [Eigenfaces(n_components=22)]),
    ):
        ours = [
            images.accuracy(splits, *reduce, OneVsRestSVM(kernel=kernel))
            for splits in ([split], drawn)
            for kernel in _KERNELS
        ]
        rows.append([label, *_figures([figure, *ours])])
        apart.append((label, ours[0] - figure))
    sizes = "Sizes that it leaves open: PCA keeps 90% of the energy, and the DCT a 6 x 6 block."
    notes = source, sizes, _differences(apart)
    yield Table(f"Elahi and Shirazi: % right on {title}, by features", rows, notes)


def _fei(title: str, faces: Stack, runs: int) -> Iterator[Table]:
    methods = {
        "Fisherfaces (UD)": Fisherfaces(vectors="UD"),
        "CDI (UD)": CDIFisherfaces(vectors="UD"),
        "Fisherfaces (OD)": Fisherfaces(vectors="OD"),
        "CDI (OD)": CDIFisherfaces(vectors="OD"),
        "Direct LDA": DirectLDA(),
        "Null-space LDA": NullSpaceLDA(),
    }
    counts, faces = range(2, 9), faces.rotated()
    splits = [faces.splits("random", count, runs) for count in counts]
    ours = {
        name: np.array([faces.accuracy(s, method, NearestNeighbour()) for s in splits])
        for name, method in methods.items()
    }
    best = [max(ours, key=lambda name: ours[name][place]) for place in range(len(counts))]
    rows = [["Method", *(f"k = {count}" for count in counts)]]
    rows += [[name, *_figures(values)] for name, values in ours.items()]
    rows += [["Best, ours", *best], ["Best, published", *_FEI_BEST[title]]]

    def verdict(claim: str, holds: Any) -> str:
        fails = [str(count) for count, true in zip(counts, holds, strict=True) if not true]
        return f"{claim}: " + (f"DIFFERS at k = {', '.join(fails)}." if fails else "agrees.")

    notes = (
        "The paper's figures are lost, and CDI is a reconstruction with up to twice its features.",
        verdict("The best method", np.array(best) == _FEI_BEST[title]),
        *(
            verdict(f"CDI beats plain, {v}", ours[f"CDI ({v})"] > ours[f"Fisherfaces ({v})"])
            for v in ("UD", "OD")
        ),
    )
    yield Table(f"Fei et al.: % right on {title}, k photos a person, {runs} runs", rows, notes)


def _light(title: str, faces: Stack, runs: int) -> Iterator[Table]:
    (split,) = faces.splits("light-subsets")
    subsets = faces.dataset.group(LIGHT_SUBSET)[split.probes]
    rows, apart = [["Method", *(f"Subset {s}" for s in _SUBSETS), "All", "Published"]], []
    for label, stage, published in (
        ("None", None, {"3": 23.3, "4": 73.6}),
        ("Block equalisation", light.BlockEqualisation(), {}),
        ("Xie-Lam", light.XieLam(), {}),
        ("Ratio image", light.RatioImage(), {}),
        ("Histogram fitting", light.HistogramFitting(), {}),
        ("Tan-Triggs", light.TanTriggs(), {"3": 0, "4": 0.8, "5": 2.8}),
        ("Gradientfaces", light.Gradientfaces(output="vector"), {"all": 1.0}),
        ("Weber-face", light.WeberFace(), {"all": 1.7}),
    ):
        if isinstance(stage, light.XieLam):
            hits = _xie_lam_hits(faces, split)
        else:
            hits = faces.hits(split, *[stage] if stage else [], TemplateCorrelation(shift=0))
        errors = {s: 100 * (1 - hits[subsets == s].mean()) for s in _SUBSETS if s in subsets}
        errors["all"] = 100 * (1 - hits.mean())
        ours = [f"{errors[s]:.1f}" if s in errors else "-" for s in (*_SUBSETS, "all")]
        recalled = ", ".join(f"{s}: {error:g}" for s, error in published.items())
        rows.append([label, *ours, recalled or "lost"])
        apart += [(f"{label} on {s}", e - errors[s]) for s, e in published.items() if s in errors]
    notes = (
        "Published errors are recalled, not checked against the papers. They are for 10 people, "
        "but for Tan-Triggs, which is for 38 and with local ternary patterns.",
        "Xie-Lam learns the lights from the half of the people that is not being tested. It, block "
        "equalisation, the ratio image and histogram fitting are reconstructions.",
        _differences(apart),
    )
    yield Table(f"Light: % wrong on {title}, trained on subset 1, by correlation", rows, notes)


def _xie_lam_hits(faces: Stack, split: Split) -> np.ndarray:
    labels = faces.dataset.labels
    lights = np.array([sample.file.stem.partition("_P")[2][2:] for sample in faces.dataset.samples])
    hits = np.zeros(len(split.probes), bool)
    for half in (0, 1):
        others, tested = labels % 2 != half, labels[split.probes] % 2 == half
        model = light.XieLam().fit(faces.images[others], labels[others], lights=lights[others])
        relit = replace(faces, images=model.transform(faces.images))
        hits[tested] = relit.hits(
            Split(split.train, split.probes[tested]), TemplateCorrelation(shift=0)
        )
    return hits


def _nnda(title: str, faces: Stack, runs: int) -> Iterator[Table]:
    splits, faces = faces.splits("random", 5, runs), faces.rotated()
    methods = {"PCA": Eigenfaces(), "LDA (OD)": Fisherfaces(vectors="OD"), "NNDA": NNDA()}
    ours = {name: faces.accuracy(splits, m, NearestNeighbour()) for name, m in methods.items()}
    ahead = [name for name in ours if ours[name] > ours["NNDA"]]
    notes = (
        "The published comparison is lost, and NNDA is a reconstruction.",
        f"NNDA is behind {' and '.join(ahead)} here." if ahead else "NNDA is the best here.",
    )
    rows = [list(ours), _figures(list(ours.values()))]
    yield Table(f"NNDA: % right on {title}, 5 photos a person, {runs} runs", rows, notes)


def _edges(title: str, faces: Stack, runs: int) -> Iterator[Table]:
    protocol = Protocol("first", 5) if title == ORL else Protocol("light-subsets")
    methods = ("eigenfaces", "eigenedges", "eigenhills", "graph-matching")
    results = evaluate(faces.folder, methods, protocol, cropped=True).results
    subsets = list(results[0].groups.get(LIGHT_SUBSET, {}))
    rows = [["Recipe", "All", *(f"Subset {subset}" for subset in subsets)]]
    for result in results:
        parts = [result.rates, *(result.groups[LIGHT_SUBSET][subset] for subset in subsets)]
        rows.append([result.method.name, *_figures([100 * part["rank1"].value for part in parts])])
    plain, _, hills, _ = (result.rates["rank1"].value for result in results)
    notes = (
        "Eigenhills is a reconstruction. It is recalled as beating eigenfaces on the AR set, 89% "
        f"to 82%. That ordering {'agrees' if hills > plain else 'DIFFERS'} here.",
    )
    yield Table(f"Edges and graphs: % right on {title}, {protocol}", rows, notes)


def _figures(values: Any) -> list[str]:
    return [f"{value:.1f}" for value in values]


def _differences(ahead: list[tuple[str, float]]) -> str:
    """`ahead` holds the points by which ours is better than the published figure."""
    large = [
        f"{label} is {abs(points):.0f} points {'better' if points > 0 else 'worse'}"
        for label, points in ahead
        if abs(points) > _NOTICEABLE_POINTS
    ]
    if large:
        return f"DIFFERS from the published figures: {'; '.join(large)}."
    return f"Agrees with the published figures to {_NOTICEABLE_POINTS} points."


_EXPERIMENTS: dict[str, tuple[Callable[[str, Stack, int], Iterator[Table]], tuple[str, ...]]] = {
    "wavelets": (_elahi, (ORL,)),
    "fisher": (_fei, (ORL, YALE)),
    "light": (_light, (YALE_B,)),
    "nnda": (_nnda, (ORL, YALE, YALE_B)),
    "edges": (_edges, (ORL, YALE_B)),
}

"""Elahi and Shirazi's two tables: wavelet features and an SVM."""

from collections.abc import Iterator
from dataclasses import replace

from mien.classify import OneVsRestSVM
from mien.evaluate.paper_data import Stack
from mien.evaluate.tables import Table
from mien.evaluate.verdicts import against_published
from mien.features import DCTBlock, WaveletBand
from mien.subspace import Eigenfaces

_KERNELS = ("linear", "rbf")
_TRAINING_PHOTOS, _PUBLISHED_PROBES = 7, 120
_PUBLISHED_ERRORS = (112, 112, 30, 17, 7, 8)
_RAW, _PROPOSED = "Raw pixels", "Wavelet + PCA (22)"
_SOURCE = "The paper names neither its kernel nor its 7 training photos; we take the first 7."


def wavelets(title: str, faces: Stack, runs: int) -> Iterator[Table]:
    """Errors by the size of the DCT block, then accuracy by the features."""
    band = replace(faces, images=WaveletBand().fit_transform(faces.images))
    yield _by_block(title, band)
    yield _by_features(title, faces, band, runs)


def _by_block(title: str, band: Stack) -> Table:
    first = band.splits("first", _TRAINING_PHOTOS)
    rows, figures = [["DCT block", "Published", "Ours, linear", "Ours, RBF"]], []
    for side, errors in enumerate(_PUBLISHED_ERRORS, 1):
        label, block = f"{side} x {side}", DCTBlock(block=side, shape=(6, 6))
        ours = [band.outcome(first, block, OneVsRestSVM(kernel=kernel)) for kernel in _KERNELS]
        rows.append([label, str(errors), *(str((~outcome.hits).sum()) for outcome in ours)])
        figures.append((label, band.rate(ours[0]), 100 * (1 - errors / _PUBLISHED_PROBES)))
    notes = (
        _SOURCE,
        "Published counts are the whole numbers of 120 that best suit the printed rates, some of "
        "whose digits are garbled. The 2 x 2 block is printed as 93.33%, or 112 errors, like the "
        "1 x 1. That copy often shows 7 as 9, so it may have been 73.33%, or 88.",
        against_published(figures),
    )
    probes = len(first[0].probes)
    return Table(f"Elahi and Shirazi: errors of {probes} on {title}, by DCT block", rows, notes)


def _by_features(title: str, faces: Stack, band: Stack, runs: int) -> Table:
    first, drawn = (faces.splits(kind, _TRAINING_PHOTOS, runs) for kind in ("first", "random"))
    header = ["Features", "Published", "Ours, linear", "Ours, RBF"]
    rows = [[*header, f"Linear, {runs} splits", f"RBF, {runs} splits"]]
    pixels = faces.rotated()
    dct = replace(faces, images=DCTBlock(block=6).fit_transform(faces.images))
    figures, over_splits = [], {}
    for label, published, images, reduce in (
        (_RAW, 83.3, pixels, []),
        ("PCA only", 90.0, pixels, [Eigenfaces()]),
        ("DCT only", 87.5, dct, []),
        ("Wavelet only", 93.3, band, []),
        (_PROPOSED, 95.0, band, [Eigenfaces(n_components=22)]),
    ):
        ours = [
            images.outcome(splits, *reduce, OneVsRestSVM(kernel=kernel))
            for splits in (first, drawn)
            for kernel in _KERNELS
        ]
        rows.append([label, f"{published:.1f}", *(outcome.percent for outcome in ours)])
        figures.append((label, faces.rate(ours[0]), published))
        over_splits[label] = ours[2]

    lead = faces.lead(over_splits[_PROPOSED], over_splits[_RAW])
    finding = "holds" if lead.value > 0 else "is reversed" if lead.value < 0 else "does not hold"
    doubt = "" if lead.sign else ", though the test calls it a tie"
    notes = (
        _SOURCE,
        "Sizes that it leaves open: PCA keeps 90% of the energy, and the DCT a 6 x 6 block.",
        against_published(figures),
        "The paper's main conclusion is that wavelet + PCA beats raw pixels, by 11.7 points. That "
        f"{finding} here{doubt}: over the linear splits its lead is {lead} points. What it surely "
        f"saves is size, with 22 values for {faces.images[0].size}.",
    )
    return Table(f"Elahi and Shirazi: % right on {title}, by features", rows, notes)

"""What may distort an evaluation's results."""

import numpy as np

from mien.evaluate.dataset import Dataset
from mien.evaluate.embedded import EmbeddedSet
from mien.evaluate.protocols import Protocol, Split
from mien.evaluate.results import Result

_DUPLICATE_CORRELATION = 0.9999
_MOST_ERRORS_SHOWN = 5


def cautions(
    dataset: Dataset, protocol: Protocol, splits: list[Split], results: list[Result], cropped: bool
) -> list[str]:
    """The warnings, each as a sentence or two."""
    samples, faces = dataset.samples, results[0].faces
    errors = [f"{samples[row].file}: {error}" for row, error in faces.errors.items()]
    warnings = [f"Counted as missed: {error}" for error in errors[:_MOST_ERRORS_SHOWN]]
    if len(errors) > _MOST_ERRORS_SHOWN:
        warnings.append(f"In all, {len(errors)} photos are unreadable.")
    if leaks := _leaks(faces, splits, dataset):
        first, second = (samples[row].file for row in leaks[0])
        warnings.append(
            f"Duplicate photos fall on both sides of a split, which flatters the results: "
            f"{len(leaks)} pair(s), such as {first} and {second}."
        )
    few = int((np.bincount(dataset.labels) <= (protocol.train or 0)).sum())
    if few and protocol.kind in ("random", "first"):
        warnings.append(f"{few} people have {protocol.train} photos or fewer and are left out.")
    for result in results:
        if result.missed - len(errors) > len(samples) / 10 and not cropped:
            warnings.append(
                f"{result.method.name} found no face in {result.missed} photos. "
                "If they are crops, add --cropped."
            )
        if result.error:
            warnings.append(f"{result.method.name} could not be fitted: {result.error}")
        elif "strangers_named" not in result.rates:
            warnings.append(
                f"{result.method.name} has no stranger rate: too few people are enrolled to leave "
                "some out."
            )
    return warnings


def _leaks(faces: EmbeddedSet, splits: list[Split], dataset: Dataset) -> list[tuple[int, int]]:
    """Pairs of duplicates of which one is enrolled while the other is a probe."""
    twins = []
    for start in range(0, len(faces.prints), 1024):
        alike = faces.prints[start : start + 1024] @ faces.prints.T >= _DUPLICATE_CORRELATION
        twins.append(np.add(np.argwhere(alike), (start, 0)))
    first, second = np.concatenate(twins).T
    leaking = np.zeros(len(first), bool)
    for split in splits:
        leaking |= np.isin(first, split.train) & np.isin(second, split.probes)
    found = {(min(a, b), max(a, b)) for a, b in zip(first[leaking], second[leaking], strict=True)}
    listed = {(pair.first, pair.second) for pair in dataset.pairs}
    return sorted(found | (listed & set(zip(first.tolist(), second.tolist(), strict=True))))

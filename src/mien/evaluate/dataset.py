"""Labelled photos, from each layout that they come in."""

import functools
import math
import os
import re
from bisect import bisect
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien._core.linalg import Labels
from mien._core.parsing import MB, Format, text_of
from mien.errors import DataError, NotAPhotoError, PhotoError
from mien.evaluate.lists import ListedPair, read_labels, read_pairs
from mien.gallery.names import name_key, tidy
from mien.media.files import Input, inputs
from mien.media.photo import Photo

LIGHT_SUBSET = "light subset"

_LIST = Format("a list", 100 * MB, DataError)
_YALE = re.compile(r"(subject\d+)\.?([a-z]*)(\.[a-z]+)?", re.IGNORECASE)
_YALE_B = re.compile(r"(yaleB\d+)_P\d\dA([+-]\d+)E([+-]\d+)\.[a-z]+", re.IGNORECASE)
# The limits exceed the nominal 12, 25, 50 and 77 degrees, as the lights at 51.1 are in subset 3.
_SUBSET_LIMITS = (12.5, 25.5, 52, 77.5)


@dataclass(frozen=True)
class Sample:
    """A photo, its person, and its value in each further column of the labels."""

    file: Path
    person: str
    groups: dict[str, str] = field(default_factory=dict)


class Pair(NamedTuple):
    """Two samples to compare, by their indices, and the fold that the pair belongs to."""

    first: int
    second: int
    fold: int


@dataclass(frozen=True)
class Dataset:
    """Labelled photos, and the pairs to compare if they came from a pair list."""

    samples: list[Sample]
    pairs: list[Pair] = field(default_factory=list)
    enrolled: int = 0
    """With fixed probes, the number of samples before them, which are the gallery."""

    @functools.cached_property
    def people(self) -> list[str]:
        """The distinct names, in order of first appearance."""
        return list(dict.fromkeys(sample.person for sample in self.samples))

    @functools.cached_property
    def labels(self) -> Labels:
        """The index in `people` of each sample's person."""
        numbers = {person: number for number, person in enumerate(self.people)}
        return np.array([numbers[sample.person] for sample in self.samples], int)

    @property
    def columns(self) -> list[str]:
        """The further columns of the labels."""
        return list(dict.fromkeys(column for sample in self.samples for column in sample.groups))

    def group(self, column: str) -> np.ndarray:
        """Each sample's value in a column, or "" where it has none."""
        return np.array([sample.groups.get(column, "") for sample in self.samples])


def load(data: str | os.PathLike[str]) -> Dataset:
    """Read a folder of people, a Yale or Yale B folder, a label list or a pair list."""
    path = Path(data)
    dataset = Dataset(_from_folder(path)) if os.path.isdir(path) else _from_list(path)
    if not dataset.samples:
        fix = "Lay them out as <name>/<photos>" if path.is_dir() else "List them under the header"
        raise DataError(f"{path} holds no labelled photos. {fix}.")
    return replace(dataset, samples=_one_spelling(dataset.samples))


def joined(gallery: Dataset, probes: Dataset) -> Dataset:
    """One data set of a fixed gallery and its probes, in which a name means the same person."""
    if gallery.pairs or probes.pairs:
        raise DataError("A pair list has its own probes. Give folders of people, or label lists.")
    enrolled = {os.path.abspath(sample.file) for sample in gallery.samples}
    for sample in probes.samples:
        if os.path.abspath(sample.file) in enrolled:
            raise DataError(f"{sample.file} is both enrolled and a probe. Keep it to one side.")
    return Dataset(_one_spelling(gallery.samples + probes.samples), enrolled=len(gallery.samples))


def _from_folder(folder: Path) -> list[Sample]:
    items = sorted(inputs(folder), key=lambda item: _natural(item.label))
    paths = [Path(item.label) for item in items]
    if yale_b := [(p, found) for p in paths if (found := _YALE_B.fullmatch(p.name))]:
        return [
            Sample(path, found[1], {LIGHT_SUBSET: _light_subset(int(found[2]), int(found[3]))})
            for path, found in yale_b
        ]
    loose = [path for path in paths if path.parent == folder]
    if yale := [(path, found) for path in loose if (found := _YALE.fullmatch(path.name))]:
        return [Sample(path, found[1], {"condition": found[2]}) for path, found in yale]
    return [
        Sample(path, path.relative_to(folder).parts[0])
        for item, path in zip(items, paths, strict=True)
        if path.parent != folder and _may_be_photo(item)
    ]


def _from_list(path: Path) -> Dataset:
    with _LIST.reading(path):
        text, find = text_of(path), _finder(path.parent)
        if (labels := read_labels(text)) is not None:
            return Dataset([Sample(find(row.file), row.name, row.groups) for row in labels])
        if (pairs := read_pairs(text)) is not None:
            return _from_pairs(pairs, path)
    raise DataError(
        f"{path} has neither a header with the columns `file` and `name`, nor pairs as in "
        "LFW's pairs.txt."
    )


def _from_pairs(listed: list[ListedPair], path: Path) -> Dataset:
    # LFW's photos are unpacked beside the list, or in a folder beside it.
    find, first_name = _finder(path.parent), listed[0].first[0].replace(" ", "_")
    homes = [".", *sorted(folder.name for folder in path.parent.glob("lfw*/"))]
    home = next((h for h in homes if os.path.isdir(find(f"{h}/{first_name}"))), ".")
    places: dict[Path, int] = {}
    samples: list[Sample] = []

    def place(name: str, number: int) -> int:
        name = name.replace(" ", "_")
        file = find(f"{home}/{name}/{name}_{number:04}.jpg")
        if file not in places:
            places[file] = len(samples)
            samples.append(Sample(file, name))
        return places[file]

    pairs = [Pair(place(*pair.first), place(*pair.second), pair.fold) for pair in listed]
    return Dataset(samples, pairs)


def _finder(folder: Path) -> Callable[[str], Path]:
    """Gives the file that a list means, though typed with backslashes or in another letter case."""

    @functools.cache
    def entries(parent: Path) -> dict[str, str]:
        try:
            return {name_key(name): name for name in os.listdir(parent)}
        except OSError, ValueError:  # Its photos are then reported one by one.
            return {}

    def find(typed: str) -> Path:
        relative, path = Path(typed.replace("\\", "/")), folder
        if os.path.exists(path / relative):  # Pathlib raises on impossible names.
            return path / relative
        for depth, part in enumerate(relative.parts):
            exact = os.path.exists(path / part)
            if not (exact or entries(path)):
                return path.joinpath(*relative.parts[depth:])
            path /= part if exact else entries(path).get(name_key(part), part)
        return path

    return find


def _one_spelling(samples: list[Sample]) -> list[Sample]:
    """Names and group values that differ only in case or spacing take their first spelling."""
    spellings: dict[tuple[str | None, str], str] = {}

    def spelt(column: str | None, text: str) -> str:
        return spellings.setdefault((column, name_key(text)), tidy(text))

    return [
        Sample(s.file, spelt(None, s.person), {c: spelt(c, v) for c, v in s.groups.items()})
        for s in samples
    ]


def _light_subset(azimuth: int, elevation: int) -> str:
    cosine = math.cos(math.radians(azimuth)) * math.cos(math.radians(elevation))
    return str(bisect(_SUBSET_LIMITS, math.degrees(math.acos(cosine))) + 1)


def _natural(text: str) -> list[str]:
    """Puts 2.pgm before 10.pgm, which "the first five photos" relies on."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", text)]


def _may_be_photo(item: Input) -> bool:
    try:
        return item.expected or bool(Photo(item.source))
    except PhotoError as error:
        return not isinstance(error, NotAPhotoError)

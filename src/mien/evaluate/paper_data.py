"""The papers' data sets as image stacks, and scoring estimators on them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from sklearn.pipeline import make_pipeline

from mien._core.linalg import Array, principal_axes
from mien._core.threads import ordered_map
from mien.detect.cascade import Cascade
from mien.errors import DataError, PhotoError
from mien.evaluate.dataset import Dataset, Sample, load
from mien.evaluate.differences import Difference, difference
from mien.evaluate.metrics import Outcome, Rate, share
from mien.evaluate.protocols import Protocol, Split
from mien.faces.main_face import main_face
from mien.media.photo import Photo, Pixels, grey
from mien.methods.alignment import aligned
from mien.methods.recipes.definition import plain

ORL, YALE, YALE_B, MUCT = "ORL", "Yale", "Yale B", "MUCT"

_FOLDERS = {
    ORL: ("orl", "orlfaces", "attfaces"),
    YALE: ("yale", "yalefaces"),
    YALE_B: ("yaleb", "croppedyale", "extendedyaleb"),
    MUCT: ("muct",),
}
_SIZES = {ORL: (92, 112), YALE: (100, 100), YALE_B: (84, 96)}


@dataclass(frozen=True, eq=False)
class Stack:
    """A data set with its photos as one array of grey images from 0 to 1."""

    folder: Path
    dataset: Dataset
    images: Array

    def splits(self, kind: str, train: int | None = None, repeats: int = 1) -> list[Split]:
        """The splits that a `Protocol` with these settings makes of the data."""
        return list(Protocol(kind, train, repeats).settled(self.dataset).splits(self.dataset))

    def hits(self, split: Split, *stages: Any) -> np.ndarray:
        """Whether each probe is recognised."""
        labels = self.dataset.labels
        model = make_pipeline(*stages).fit(self.images[split.train], labels[split.train])
        right: np.ndarray = model.predict(self.images[split.probes]) == labels[split.probes]
        return right

    def outcome(self, splits: list[Split], *stages: Any) -> Outcome:
        """Which probes of all the splits a pipeline of `stages` recognises."""
        hits = np.concatenate([self.hits(split, *stages) for split in splits])
        return Outcome(hits, np.concatenate([split.probes for split in splits]))

    def rate(self, outcome: Outcome) -> Rate:
        """The share of hits, with its interval over people."""
        return share(*outcome, self.dataset.labels)

    def lead(self, ours: Outcome, theirs: Outcome) -> Difference:
        """The paired difference of two outcomes on the same splits."""
        return difference(ours, theirs, self.dataset.labels)

    def duplicates(self) -> tuple[str, ...]:
        """A note on photos that are exact copies of others, if there are any."""
        copies = len(self.images) - len({image.tobytes() for image in self.images})
        note = (
            f"{copies} of the {len(self.images)} photos are copies of others. They stay in, so a "
            "probe's copy is sometimes enrolled, which flatters every method."
        )
        return (note,) if copies else ()

    def rotated(self) -> Stack:
        """The images as rows in a basis with no more axes than images.

        It keeps every distance, so a method that treats images as rows gives the same result, much
        sooner.
        """
        rows = self.images.reshape(len(self.images), -1).astype(float)
        return replace(self, images=rows @ principal_axes(rows)[0].T)


def find_sets(data: Path) -> dict[str, Path]:
    """The folder under `data` of each known data set, by its title."""
    folders = {plain(folder.name): folder for folder in data.glob("*/")}
    found = {title: folders[n] for title, names in _FOLDERS.items() for n in names if n in folders}
    if not found:
        raise DataError(f"{data} has no folder named orl, yale, yaleb or muct.")
    return found


def read_stack(title: str, folder: Path) -> Stack:
    """Read the data set `title` as grey images of one size, aligning Yale's uncropped faces."""
    dataset, size, cascade = load(folder), _SIZES[title], Cascade()

    def read(sample: Sample) -> Pixels:
        try:
            photo = Photo(sample.file)
            if title != YALE:
                return np.asarray(
                    cv2.resize(grey(photo.scaled(1)), size, None, 0, 0, cv2.INTER_AREA)
                )
            # Yale is uncropped. A face that is missed stays in, unaligned.
            face = main_face(cascade.detect(photo), photo.size, centred=True) or cascade.whole(
                photo
            )
            return aligned(photo, face.steady_eyes, size)
        except PhotoError as error:
            raise DataError(f"{sample.file}: {error}") from error

    images = np.array(list(ordered_map(read, dataset.samples)), np.float32) / 255
    return Stack(folder, dataset, images)

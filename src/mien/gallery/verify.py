"""Whether two photos show the same person."""

import os

import numpy as np

from mien._core.threads import ordered_map
from mien.errors import FaceError, PhotoError, UsageError
from mien.faces.analysis import AnalysedFace, Request, analyse
from mien.gallery.choose import contenders, usable
from mien.gallery.pairwise import least_similarity, pair_scores
from mien.gallery.thresholds import check_false_alarms
from mien.media.photo import Source, settled
from mien.methods.registry import Wanted, ready_method
from mien.types import FALSE_ALARMS, Verdict


def verify(
    first: Source,
    second: Source,
    *,
    method: Wanted | None = None,
    cropped: bool = False,
    false_alarms: float = FALSE_ALARMS,
    bgr: bool = False,
) -> Verdict:
    """Compare the main faces of two photos.

    Where no face dominates a photo, the closest pair counts, against a threshold raised for the
    number of pairs.

    Args:
        first: A photo.
        second: The other photo.
        method: A method that can compare two faces alone; by default `neural`.
        cropped: Whether each photo is one tightly cropped face.
        false_alarms: The largest share of pairs of different people to call the same (the FMR).
        bgr: Whether arrays have OpenCV's order of colours.

    Returns:
        The verdict, with its score, its threshold and the two faces' boxes.

    Raises:
        FaceError: A photo has no face that can be judged.
    """
    check_false_alarms(false_alarms)
    chosen = ready_method(method)
    if chosen.pairwise is not chosen:
        raise UsageError(
            f"{chosen.name} learns from a gallery of several people, so it cannot compare two "
            "photos alone. Use neural, robust or classic, or enrol people and identify."
        )

    def main_faces(labelled: tuple[str, Source]) -> list[AnalysedFace]:
        label, source = labelled
        try:
            photo = settled(source, bgr)
            return usable(contenders(analyse(chosen, photo, Request(cropped, enrolling=True))))
        except (PhotoError, FaceError) as error:
            label = os.fspath(source) if isinstance(source, str | os.PathLike) else label
            raise type(error)(f"{label}: {error}") from error

    # One open file may be both photos, so it is not read on two threads.
    pair = (settled(source) for source in (first, second))
    labelled = list(zip(("the first photo", "the second photo"), pair, strict=True))
    faces_a, faces_b = ordered_map(main_faces, labelled)
    scores = pair_scores(chosen, [a.embedding for a in faces_a], [b.embedding for b in faces_b])
    thresholds = [
        [
            least_similarity(chosen, false_alarms, scores.size, max(a.quality, b.quality))
            for b in faces_b
        ]
        for a in faces_a
    ]
    a, b = np.unravel_index((scores - thresholds).argmax(), scores.shape)
    score, threshold = round(float(scores[a, b]), 4), thresholds[a][b]
    boxes = faces_a[a].place.box, faces_b[b].place.box
    return Verdict(score >= threshold, score, threshold, chosen.name, boxes)

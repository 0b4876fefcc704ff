"""Whether two photos show the same person."""

import os

import numpy as np

from mien.errors import FaceError, PhotoError, UsageError
from mien.gallery.choose import contenders, usable
from mien.gallery.likeness import least_likeness, likeness_to
from mien.gallery.look import Request, Seen, look
from mien.gallery.thresholds import check_false_alarms
from mien.media.photo import Source
from mien.parallel import ordered_map
from mien.pipeline.catalogue import ready_method
from mien.types import FALSE_ALARMS, Verdict


def verify(
    first: Source,
    second: Source,
    *,
    method: str | None = None,
    cropped: bool = False,
    false_alarms: float = FALSE_ALARMS,
) -> Verdict:
    """Compare the main faces of two photos.

    Where no face dominates a photo, the closest pair counts, against a threshold raised for the
    number of pairs. Raises `FaceError` if a photo has no face that can be judged.
    """
    check_false_alarms(false_alarms)
    chosen = ready_method(method)
    if chosen.pairwise is not chosen:
        raise UsageError(
            f"{chosen.name} learns from a gallery of several people, so it cannot compare two "
            "photos alone. Use neural or classic, or enrol people and identify."
        )

    def main_faces(labelled: tuple[str, Source]) -> list[Seen]:
        label, source = labelled
        try:
            return usable(contenders(look(chosen, source, Request(cropped, enrolling=True))))
        except (PhotoError, FaceError) as error:
            label = os.fspath(source) if isinstance(source, str | os.PathLike) else label
            raise type(error)(f"{label}: {error}") from error

    def against(faces: list[Seen], others: list[Seen]) -> np.ndarray:
        vectors = [other.vector for other in others]
        return np.array([likeness_to(chosen, [face.vector], vectors) for face in faces])

    labelled = [("the first photo", first), ("the second photo", second)]
    faces_a, faces_b = ordered_map(main_faces, labelled)
    scores = (against(faces_a, faces_b) + against(faces_b, faces_a).T) / 2
    thresholds = [
        [
            least_likeness(chosen, false_alarms, scores.size, max(a.quality, b.quality))
            for b in faces_b
        ]
        for a in faces_a
    ]
    a, b = np.unravel_index((scores - thresholds).argmax(), scores.shape)
    score, threshold = round(float(scores[a, b]), 4), thresholds[a][b]
    boxes = faces_a[a].place.box, faces_b[b].place.box
    return Verdict(score >= threshold, score, threshold, chosen.name, boxes)

"""Which face of a photo is the one that was meant."""

from collections.abc import Sequence

import numpy as np

from mien.errors import FaceError
from mien.gallery.likeness import least_likeness, likeness_to
from mien.gallery.look import Seen
from mien.linalg import Array
from mien.pipeline.method import Method
from mien.types import FALSE_ALARMS

_DOMINANCE = 2.0
_PHOTOS_SEARCHED_FOR_RECURRING, _FACES_SEARCHED_FOR_RECURRING = 8, 12
# A face that scores below this share of strangers is plainly someone else's.
_PLAINLY_ANOTHER = 0.5


def _by_prominence(faces: Sequence[Seen]) -> list[Seen]:
    return sorted(faces, key=_prominence, reverse=True)


def contenders(faces: Sequence[Seen]) -> list[Seen]:
    """The faces that no other clearly dominates."""
    most = max(map(_prominence, faces), default=0)
    return [face for face in faces if _prominence(face) * _DOMINANCE > most] or list(faces)


def usable(faces: Sequence[Seen]) -> list[Seen]:
    if not faces:
        raise FaceError("no face found")
    if not (good := [face for face in faces if not face.flaw]):
        raise FaceError(f"the face is {faces[0].flaw}")
    return good


def choose(
    method: Method, photos: Sequence[Sequence[Seen]], known: Sequence[Array]
) -> list[Seen | FaceError]:
    """One person's face in each of their photos, given the vectors already `known` to be theirs."""
    photos = [_by_prominence(faces) for faces in photos]
    anchors = (
        [*known, *_sole_vectors(photos)]
        or _recurring(method, photos[:_PHOTOS_SEARCHED_FOR_RECURRING])
        or _sole_vectors([contenders(faces) for faces in photos])
    )
    crowded = [face for faces in photos if len(faces) > 1 for face in faces if not face.flaw]
    scores: dict[Seen, float] = {}
    if anchors and crowded:
        likeness = likeness_to(method, anchors, [face.vector for face in crowded])
        scores = dict(zip(crowded, likeness.tolist(), strict=True))

    chosen: list[Seen | FaceError] = []
    for faces in photos:
        try:
            chosen.append(_pick(method, faces, scores))
        except FaceError as error:
            chosen.append(error)
    return chosen


def _prominence(seen: Seen) -> float:
    x1, y1, x2, y2 = seen.place.box
    return (x2 - x1) * (y2 - y1) * seen.face.confidence


def _sole_vectors(photos: Sequence[Sequence[Seen]]) -> list[Array]:
    sole = (faces[0].vector for faces in photos if len(faces) == 1 and not faces[0].flaw)
    return [vector for vector in sole if vector is not None]


def _recurring(method: Method, photos: Sequence[Sequence[Seen]]) -> list[Array]:
    """Where one face of a photo turns up in more of the other photos than the rest, that face."""
    judged = [good for faces in photos if (good := [face for face in faces if not face.flaw])]
    everyone = [face.vector for faces in judged for face in faces]
    photo_of = np.repeat(np.arange(len(judged)), [len(faces) for faces in judged])
    threshold = least_likeness(method, FALSE_ALARMS, len(everyone))

    def other_photos_with(face: Seen) -> int:
        return len(set(photo_of[likeness_to(method, [face.vector], everyone) >= threshold])) - 1

    most_seen = []
    for faces in judged:
        counts = {face: other_photos_with(face) for face in faces[:_FACES_SEARCHED_FOR_RECURRING]}
        most = max(1, *counts.values())
        most_seen.append([face for face, count in counts.items() if count == most])
    return _sole_vectors(most_seen)


def _pick(method: Method, faces: Sequence[Seen], scores: dict[Seen, float]) -> Seen:
    good = usable(faces)
    if len(faces) == 1:
        return faces[0]
    if good[0] in scores:
        best = max(good, key=scores.__getitem__)
        if scores[best] >= least_likeness(method, FALSE_ALARMS, len(good)):
            return best
    leaders = contenders(faces)
    if len(leaders) == 1:
        leader = usable(leaders)[0]
        if scores.get(leader, np.inf) >= least_likeness(method, _PLAINLY_ANOTHER):
            return leader
    why = (
        "none matches this person's other photos"
        if scores
        else "none clearly dominates; add a photo of this person alone"
    )
    raise FaceError(f"{len(faces)} faces, and {why}")

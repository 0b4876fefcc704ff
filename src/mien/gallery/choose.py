"""Which face of a photo is the one that was meant."""

from collections.abc import Sequence

import numpy as np

from mien._core.linalg import Array
from mien.errors import FaceError
from mien.faces.analysis import AnalysedFace
from mien.faces.main_face import dominant
from mien.gallery.pairwise import least_similarity, similarity_to
from mien.methods.contracts import Method
from mien.types import FALSE_ALARMS

_PHOTOS_SEARCHED_FOR_RECURRING, _FACES_SEARCHED_FOR_RECURRING = 8, 12
# A face that scores below this share of strangers is plainly someone else's.
_PLAINLY_ANOTHER = 0.5


def _by_prominence(faces: Sequence[AnalysedFace]) -> list[AnalysedFace]:
    return sorted(faces, key=lambda face: face.prominence, reverse=True)


def contenders(faces: Sequence[AnalysedFace]) -> list[AnalysedFace]:
    """The faces that no other clearly dominates."""
    return [faces[place] for place in dominant([face.prominence for face in faces])]


def usable(faces: Sequence[AnalysedFace]) -> list[AnalysedFace]:
    """The faces that are good enough. If there are none, a `FaceError` says why."""
    if not faces:
        raise FaceError("no face found")
    if not (good := [face for face in faces if not face.quality_issue]):
        raise FaceError(f"the face is {faces[0].quality_issue}")
    return good


def numbered(faces: Sequence[AnalysedFace], number: int) -> AnalysedFace | FaceError:
    """The face that the user picked, counting from 1 at the left."""
    try:
        if faces and number > len(faces):
            raise FaceError(f"there is no face {number}, only {len(faces)}")
        return usable(faces[number - 1 : number])[0]
    except FaceError as error:
        return error


def choose(
    method: Method, photos: Sequence[Sequence[AnalysedFace]], known: Sequence[Array]
) -> list[AnalysedFace | FaceError]:
    """One person's face in each of their photos, given the embeddings `known` to be theirs."""
    photos = [_by_prominence(faces) for faces in photos]
    anchors = (
        [*known, *_sole_embeddings(photos)]
        or _recurring(method, photos[:_PHOTOS_SEARCHED_FOR_RECURRING])
        or _sole_embeddings([contenders(faces) for faces in photos])
    )
    crowded = [
        face for faces in photos if len(faces) > 1 for face in faces if not face.quality_issue
    ]
    scores: dict[AnalysedFace, float] = {}
    if anchors and crowded:
        similarities = similarity_to(method, anchors, [face.embedding for face in crowded])
        scores = dict(zip(crowded, similarities.tolist(), strict=True))

    chosen: list[AnalysedFace | FaceError] = []
    for faces in photos:
        try:
            chosen.append(_pick(method, faces, scores))
        except FaceError as error:
            chosen.append(error)
    return chosen


def _sole_embeddings(photos: Sequence[Sequence[AnalysedFace]]) -> list[Array]:
    sole = (
        faces[0].embedding for faces in photos if len(faces) == 1 and not faces[0].quality_issue
    )
    return [embedding for embedding in sole if embedding is not None]


def _recurring(method: Method, photos: Sequence[Sequence[AnalysedFace]]) -> list[Array]:
    """Where one face of a photo turns up in more of the other photos than the rest, that face."""
    judged = [
        good for faces in photos if (good := [face for face in faces if not face.quality_issue])
    ]
    everyone = [face.embedding for faces in judged for face in faces]
    photo_of = np.repeat(np.arange(len(judged)), [len(faces) for faces in judged])
    threshold = least_similarity(method, FALSE_ALARMS, len(everyone))

    def other_photos_with(face: AnalysedFace) -> int:
        return (
            len(set(photo_of[similarity_to(method, [face.embedding], everyone) >= threshold])) - 1
        )

    most_seen = []
    for faces in judged:
        counts = {face: other_photos_with(face) for face in faces[:_FACES_SEARCHED_FOR_RECURRING]}
        most = max(1, *counts.values())
        most_seen.append([face for face, count in counts.items() if count == most])
    return _sole_embeddings(most_seen)


def _pick(
    method: Method, faces: Sequence[AnalysedFace], scores: dict[AnalysedFace, float]
) -> AnalysedFace:
    good = usable(faces)
    if len(faces) == 1:
        return faces[0]
    if good[0] in scores:
        best = max(good, key=scores.__getitem__)
        if scores[best] >= least_similarity(method, FALSE_ALARMS, len(good)):
            return best
    leaders = contenders(faces)
    if len(leaders) == 1:
        leader = usable(leaders)[0]
        if scores.get(leader, np.inf) >= least_similarity(method, _PLAINLY_ANOTHER):
            return leader
    why = (
        "none matches this person's other photos"
        if scores
        else "none clearly dominates; pick one with --face, or add a photo of this person alone"
    )
    raise FaceError(f"{len(faces)} faces, and {why}")

"""Enrolling the one person in a clip."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mien.errors import EndedEarlyError, FaceError, VideoError
from mien.faces.analysis import analyse_crop
from mien.gallery.gallery import Gallery
from mien.gallery.names import clean_name
from mien.media.video.files import read_file
from mien.methods.contracts import Method
from mien.types import Enrolment
from mien.video.track import PLAINLY_ANOTHER, SAME_WITHOUT_FLOW, Observation, Track, gap, margin
from mien.video.tracker import Tracker

log = logging.getLogger("mien")

_FACES_ENROLLED = 6
_OBSERVATIONS_CONSIDERED = 24
_LEAST_SHARE_OF_BEST = 0.9
_DOMINANCE = 3
_MOST_PEOPLE = 20


@dataclass(eq=False)
class _Person:
    track: Track
    presence: float
    """The face's area, summed over its detections."""


def enroll_clip(
    gallery: Gallery, name: str, clip: str | os.PathLike[str], *, force: bool = False
) -> list[Enrolment]:
    """Enrol sharp, varied frames of the one person in a video file. Doing it again adds nothing.

    Args:
        gallery: Where to enrol them.
        name: The person's name.
        clip: A video file in which that person is alone, or clearly dominates.
        force: Whether to enrol faces that are plainly somebody else.

    Returns:
        What became of each chosen frame, or one skipped record with the reason.
    """
    name, method = clean_name(name), gallery.ready_method()
    try:
        observations = pictures(method, _subject(method, clip), _FACES_ENROLLED)
        if not observations:
            raise FaceError("no face that is clear enough")
    except (FaceError, VideoError) as error:
        log.warning("Skipped %s: %s", clip, error)
        return [Enrolment(os.fspath(clip), name, "skipped", str(error))]
    outcomes = gallery.enroll(
        name,
        [observation.crop.jpeg for observation in observations if observation.crop],
        force=force,
    )
    return [
        replace(outcome, file=f"{clip} at {observation.time:.2f} s")
        for observation, outcome in zip(observations, outcomes, strict=True)
    ]


def pictures(method: Method, observations: Sequence[Observation], most: int) -> list[Observation]:
    """Good observations to enrol: the best, and then each time the one least like those taken."""
    left = sorted(observations, key=lambda observation: -observation.quality)
    # A blurred frame is unlike the others too, and must not count as another view.
    left = [each for each in left if each.quality >= _LEAST_SHARE_OF_BEST * left[0].quality]
    taken: list[Observation] = []
    while left and len(taken) < most:
        observation = min(
            left, key=lambda x: max((t.view.resemblance(x.view) for t in taken), default=0)
        )
        left.remove(observation)
        if observation.crop and analyse_crop(method, observation.crop) is not None:
            taken.append(observation)
    return sorted(taken, key=lambda observation: observation.time)


def _subject(method: Method, clip: str | os.PathLike[str]) -> list[Observation]:
    """The observations of the person who dominates a clip."""
    people: list[_Person] = []
    for track in tracks(method, clip):
        if not track.observations:
            continue
        area = sum(observation.view.face.size**2 for observation in track.observations) / len(
            track.observations
        )
        for person in people:
            if (
                margin(method, person.track.observations, track.observations, SAME_WITHOUT_FLOW)
                >= 0
            ):
                person.track.keep(track.observations, _OBSERVATIONS_CONSIDERED)
                person.presence += area * track.detections
                break
        else:
            people.append(_Person(track, area * track.detections))
        people = sorted(people, key=lambda person: -person.presence)[:_MOST_PEOPLE]
    if not people:
        return []
    first, *others = people
    for other in others:
        # One who may be the same person, seen from another side, is left out but is no rival.
        unlike = (
            margin(method, first.track.observations, other.track.observations, PLAINLY_ANOTHER) < 0
        )
        is_rival = unlike or gap(first.track, other.track) < 0
        if is_rival and first.presence < _DOMINANCE * other.presence:
            raise FaceError("several people, and none clearly dominates; use a clip of one alone")
    return first.track.observations


def tracks(method: Method, clip: str | os.PathLike[str]) -> Iterator[Track]:
    """Each track of a file as it ends, with its pictures. A file that is cut short gives some."""
    tracker = Tracker(method, observations_kept=_OBSERVATIONS_CONSIDERED, cropping=True)
    try:
        for frame in read_file(clip)[0]:
            yield from tracker.step(frame)
    except EndedEarlyError as error:
        log.warning("%s", error)
    yield from tracker.finish()

"""Enrolling the one person in a clip."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mien.errors import EndedEarlyError, FaceError, VideoError
from mien.gallery.gallery import Gallery
from mien.gallery.look import describe_crop
from mien.gallery.names import clean_name
from mien.media.video import read_file
from mien.pipeline.method import Method
from mien.types import Enrolment
from mien.video.track import PLAINLY_ANOTHER, SAME_WITHOUT_FLOW, Look, Track, gap, margin
from mien.video.tracker import Tracker

log = logging.getLogger("mien")

_FACES_ENROLLED = 6
_LOOKS_CONSIDERED = 24
_DOMINANCE = 3
_MOST_PEOPLE = 20


@dataclass(eq=False)
class _Person:
    track: Track
    presence: float
    """The face's area, summed over its detections."""


def enroll_clip(gallery: Gallery, name: str, clip: str | os.PathLike[str]) -> list[Enrolment]:
    """Enrol sharp, varied frames of the one person in a video file. Doing it again adds nothing."""
    name, method = clean_name(name), gallery.ready_method()
    try:
        looks = pictures(method, _subject(method, clip), _FACES_ENROLLED)
        if not looks:
            raise FaceError("no face that is clear enough")
    except (FaceError, VideoError) as error:
        log.warning("Skipped %s: %s", clip, error)
        return [Enrolment(os.fspath(clip), name, "skipped", str(error))]
    outcomes = gallery.enroll(name, [look.crop.jpeg for look in looks if look.crop])
    return [
        replace(outcome, file=f"{clip} at {look.time:.2f} s")
        for look, outcome in zip(looks, outcomes, strict=True)
    ]


def pictures(method: Method, looks: Sequence[Look], most: int) -> list[Look]:
    """Good looks to enrol: the best, and then each time the one least like those taken."""
    left = sorted(looks, key=lambda look: -look.quality)
    taken: list[Look] = []
    while left and len(taken) < most:
        look = min(left, key=lambda x: max((t.view.resemblance(x.view) for t in taken), default=0))
        left.remove(look)
        if look.crop and describe_crop(method, look.crop) is not None:
            taken.append(look)
    return sorted(taken, key=lambda look: look.time)


def _subject(method: Method, clip: str | os.PathLike[str]) -> list[Look]:
    """The looks of the person who dominates a clip."""
    people: list[_Person] = []
    for track in _tracks(method, clip):
        if not track.looks:
            continue
        area = sum(look.view.face.size**2 for look in track.looks) / len(track.looks)
        for person in people:
            if margin(method, person.track.looks, track.looks, SAME_WITHOUT_FLOW) >= 0:
                person.track.keep(track.looks, _LOOKS_CONSIDERED)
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
        unlike = margin(method, first.track.looks, other.track.looks, PLAINLY_ANOTHER) < 0
        is_rival = unlike or gap(first.track, other.track) < 0
        if is_rival and first.presence < _DOMINANCE * other.presence:
            raise FaceError("several people, and none clearly dominates; use a clip of one alone")
    return first.track.looks


def _tracks(method: Method, clip: str | os.PathLike[str]) -> Iterator[Track]:
    tracker = Tracker(method, looks_kept=_LOOKS_CONSIDERED, cropping=True)
    try:
        for frame in read_file(clip)[0]:
            yield from tracker.step(frame)
    except EndedEarlyError as error:
        log.warning("%s", error)
    yield from tracker.finish()

"""What is known of one face while it is followed."""

import math
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mien._core.linalg import Array
from mien.faces.crops import Crop
from mien.gallery.pairwise import least_similarity, similarity_to
from mien.methods.contracts import Method
from mien.types import Candidate
from mien.video.flow import Pyramid, View

ALL_BUT_IDENTICAL = 0.95
"""A resemblance at which a second view tells nothing new."""
_LEAST_SHARE_OF_BEST = 0.8
# Flow readily maps one face onto another in the same place. Their detail still differs.
# A change is 1 less the resemblance of two frames, and less is allowed in steady footage.
_MOST_CHANGE, _MOST_CHANGE_FROM_STILL, _TIMES_USUAL_CHANGE = 0.2, 0.08, 3


class Standard(NamedTuple):
    """How alike two faces must be to count as one person."""

    false_matches: float
    """The share of strangers who may pass."""
    stricter_if_poor: bool = False
    """Whether two poor faces must be more alike than two good ones."""


# The less else speaks for a match, the higher the standard.
PLAINLY_ANOTHER = Standard(0.1)
SAME_WITH_FLOW = Standard(0.01)
SAME_WITHOUT_FLOW = Standard(0.0001, stricter_if_poor=True)


@dataclass(frozen=True, eq=False)
class Observation:
    """A face in one frame, embedded."""

    time: float
    view: View
    embedding: Array
    quality: float
    too_poor: bool
    """One that is too poor helps to follow a face, but never to name it."""
    crop: Crop | None


@dataclass(eq=False)
class Track:
    view: View
    start: float
    end: float
    confirmed: float
    """When the detector last found this face."""
    detections: int = 1
    usual_change: float = _MOST_CHANGE / _TIMES_USUAL_CHANGE
    sure: bool = False
    """Whether the detector was ever sure that this is a face."""
    in_company: bool = False
    """Whether another track ran at about the same time."""
    visible: bool = True
    observations: list[Observation] = field(default_factory=list)
    """The best few, oldest first. They are chosen by quality and never by score."""
    latest: Observation | None = None
    changes: int = 0
    """How often `observations` has changed."""
    match: Candidate | None = None
    """Whom the observations point to. `Namer` says whether that is enough to tell anyone."""
    beside: set[Track] = field(default_factory=set, repr=False)
    """Open tracks that were in a frame with this one, and so are other people."""
    barred: set[str] = field(default_factory=set)
    """The names that such tracks have left with."""
    announced: str | None = None
    """The name that it shows now."""
    told: set[str | None] = field(default_factory=set)
    """The names that events have given it, with None for a stranger."""
    trail: dict[float, Array] = field(default_factory=dict, repr=False)
    """Its box by time, if whoever follows it notes that."""
    id: str = field(default_factory=lambda: secrets.token_hex(8))

    @property
    def name(self) -> str | None:
        return self.match.name if self.match else None

    @property
    def score(self) -> float:
        return self.match.score if self.match else -math.inf

    @property
    def known(self) -> list[Observation]:
        """Every observation by which to know this face again."""
        if self.latest is None or self.latest in self.observations:
            return self.observations
        return [*self.observations, self.latest]

    def follow(self, frame: Pyramid) -> bool:
        """Move on to the next frame, unless the face there may be another."""
        if (view := self.view.followed(frame)) is None:
            return False
        change = 1 - self.view.resemblance(view)
        allowed = _MOST_CHANGE_FROM_STILL + _TIMES_USUAL_CHANGE * self.usual_change
        if change > min(allowed, _MOST_CHANGE):
            return False
        self.view, self.usual_change = view, (3 * self.usual_change + change) / 4
        return True

    def keep(self, observations: Iterable[Observation], most: int) -> None:
        kept = list(self.observations)
        for observation in observations:
            twins = [
                old for old in kept if old.view.resemblance(observation.view) >= ALL_BUT_IDENTICAL
            ]
            if not observation.too_poor and all(observation.quality > old.quality for old in twins):
                kept = [*(old for old in kept if old not in twins), observation]
        kept = sorted(kept, key=lambda observation: -observation.quality)[:most]
        kept = [x for x in kept if x.quality >= _LEAST_SHARE_OF_BEST * kept[0].quality]
        if set(kept) != set(self.observations):
            self.observations = sorted(kept, key=lambda observation: observation.time)
            self.changes += 1

    def lose(self, doubtful: bool = False) -> None:
        """If it is `doubtful` whom the flow has followed lately, that time does not count."""
        self.visible = False
        if doubtful:
            self.end = self.confirmed
            self.trail = {time: box for time, box in self.trail.items() if time <= self.end}


def gap(first: Track, second: Track) -> float:
    """Seconds between two tracks; negative if they overlap."""
    return max(first.start, second.start) - min(first.end, second.end)


def margin(
    method: Method, these: Sequence[Observation], those: Sequence[Observation], standard: Standard
) -> float:
    """Positive if two sets of observations are alike enough for the standard."""
    scores = similarity_to(
        method,
        [observation.embedding for observation in these],
        [observation.embedding for observation in those],
    )
    best = max(observation.quality for observation in (*these, *those))
    quality = best if standard.stricter_if_poor else 1
    return float(scores.mean()) - least_similarity(method, standard.false_matches, quality=quality)

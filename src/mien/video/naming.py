"""From a track's observations to a name, within the gallery's target for false alarms.

The best of many frames would name any stranger in the end. So a track's score is the mean over its
best observations, and the target is shared out: among the sightings that one stranger may give, and
then, in ever smaller parts, among the chances that a track has to be named while it lasts.
"""

import math
from collections.abc import Sequence

import numpy as np

from mien._core.linalg import Array
from mien.gallery.gallery import Gallery
from mien.gallery.index import Index, outdone
from mien.gallery.thresholds import check_false_alarms
from mien.types import Candidate
from mien.video.track import Observation, Track

_SIGHTINGS_A_STRANGER = 10
# One new observation moves a mean of several little, so this many changes count as one chance.
_CHANGES_A_CHANCE = 8
# A face that this share of strangers would outscore may be someone enrolled, seen badly.
_MAY_BE_ENROLLED = 0.2


class Namer:
    def __init__(self, gallery: Gallery, false_alarms: float) -> None:
        self._gallery, self._false_alarms = gallery, check_false_alarms(false_alarms)
        self.index = gallery.index()

    def latest_index(self) -> Index:
        """The gallery as it is now. `index` stays until the caller replaces it."""
        return self._gallery.index()

    def match(self, observations: Sequence[Observation]) -> Candidate | None:
        """The closest person, if they are close enough."""
        best = self.closest(observations)
        return best if best and best.score >= self._threshold(observations, 1) else None

    def closest(self, observations: Sequence[Observation]) -> Candidate | None:
        if not observations or not self.index.names:
            return None
        scores = self._scores(observations)
        return Candidate(self.index.names[int(scores.argmax())], round(float(scores.max()), 4))

    def is_plainly_nobody(self, track: Track) -> bool:
        """Whether a face is no closer to anyone enrolled than strangers often are."""
        closest = self.closest(track.observations)
        return closest is None or closest.score < self.index.calibration.usual(_MAY_BE_ENROLLED)

    def announce(self, track: Track) -> None:
        """Update the name that a live track shows."""
        before, track.announced = track.announced, None
        if not self._may_bear(track):
            return
        chance = 1 + (track.changes - 1) // _CHANGES_A_CHANCE
        chances = chance * (chance + 1)
        if before == track.name or track.score >= self._threshold(track.observations, chances):
            track.announced = track.name

    def verdict(self, track: Track) -> str | None:
        """The last word on the name of a track that has ended."""
        track.match = self.match(track.observations)
        name = track.name if self._may_bear(track) else None
        for other in track.beside:
            other.barred.update([name] if name else [])
        return name

    def _may_bear(self, track: Track) -> bool:
        """Of faces that were seen together, only the closest may have a name."""
        if track.name is None or track.name in track.barred:
            return False
        rivals = [t for t in track.beside if t.name not in t.barred]
        # Of equals, one that shows the name already keeps it.
        order = sorted([track, *rivals], key=lambda t: t is track or t.announced is None)
        return order.index(track) not in outdone([(t.name, t.score) for t in order])

    def _scores(self, observations: Sequence[Observation]) -> Array:
        scores: Array = self.index.scores(
            np.array([observation.embedding for observation in observations])
        ).mean(axis=0)
        return scores

    def _threshold(self, observations: Sequence[Observation], chances: int) -> float:
        if not self.index.names:
            return math.inf
        share = max(1e-9, self._false_alarms / _SIGHTINGS_A_STRANGER / chances)
        quality = np.mean([observation.quality for observation in observations], keepdims=True)
        return float(self.index.thresholds(share, self._scores(observations)[None], quality)[0])

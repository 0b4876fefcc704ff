"""Enrolling strangers who keep coming back: a reconstruction, after Turk and Pentland (1991)."""

import logging
import secrets
from collections import deque
from dataclasses import dataclass

from mien.gallery.gallery import Gallery
from mien.video.clips import pictures
from mien.video.naming import Namer
from mien.video.track import SAME_WITHOUT_FLOW, Observation, Track, margin

log = logging.getLogger("mien")

_TRACKS_TO_ENROL = 3
_MOST_PENDING = 100
_OBSERVATIONS_A_TRACK = 2


@dataclass(eq=False)
class _Stranger:
    observations: list[Observation]
    tracks: int
    left: float


class Learner:
    """Until a stranger is enrolled, their observations are held in memory alone."""

    def __init__(self, gallery: Gallery, namer: Namer) -> None:
        self._gallery, self._namer = gallery, namer
        self._pending: deque[_Stranger] = deque(maxlen=_MOST_PENDING)

    def meet(self, track: Track) -> None:
        """Take a track that has ended with no name."""
        index = self._namer.index
        if not self._namer.is_plainly_nobody(track):
            return
        if not (observations := pictures(index.method, track.observations, _OBSERVATIONS_A_TRACK)):
            return
        margins = {
            s: margin(index.method, s.observations, observations, SAME_WITHOUT_FLOW)
            for s in self._pending
        }
        stranger = max(margins, key=margins.__getitem__, default=None)
        if stranger is None or margins[stranger] < 0:
            self._pending.append(_Stranger(observations, 1, track.end))
        elif track.start > stranger.left and stranger.tracks < _TRACKS_TO_ENROL:
            self._pending.remove(stranger)
            stranger = _Stranger(
                stranger.observations + observations, stranger.tracks + 1, track.end
            )
            self._pending.append(stranger)  # Even once enrolled, so that it happens only once.
            if stranger.tracks == _TRACKS_TO_ENROL:
                self._enrol(stranger)

    def _enrol(self, stranger: _Stranger) -> None:
        # A counter would give a new face the name of someone since renamed or forgotten.
        name = f"stranger-{secrets.token_hex(4)}"
        crops = [observation.crop.jpeg for observation in stranger.observations if observation.crop]
        if any(outcome.status == "added" for outcome in self._gallery.enroll(name, crops)):
            log.info("Enrolled a stranger as %s after %d sightings.", name, stranger.tracks)

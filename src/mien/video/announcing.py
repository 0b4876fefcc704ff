"""Turning one source's tracks into events."""

import logging
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from mien._core.files import replacing
from mien.media.video.frames import Frame
from mien.methods.contracts import location
from mien.video.events import Event, Sighting
from mien.video.naming import Namer
from mien.video.track import Track

log = logging.getLogger("mien")

# In seconds. Someone who is enrolled is often named only once they turn or come closer.
_WAIT_FOR_PLAIN_STRANGER, _WAIT_FOR_DOUBTFUL_FACE = 0.85, 3


class Announcer:
    """Every sighting ends in `left`, after a `named` or `stranger` if it could be judged."""

    def __init__(self, namer: Namer, source: str, snapshots: Path | None) -> None:
        self._namer, self._source, self._snapshots = namer, source, snapshots
        self._size = 0, 0
        self._origin: float | None = None

    def attend(self, frame: Frame) -> None:
        """Note the frame that the tracks have reached."""
        self._size = frame.size
        self._origin = None if frame.clock is None else frame.clock - frame.time

    def news(self, track: Track) -> Iterator[Event]:
        """What has just become known about a face in view."""
        self._namer.announce(track)
        if track.announced and track.announced not in track.told:
            yield self._arrival(track, track.announced)
        elif not track.told and self._is_stranger(track):
            yield self._arrival(track, None)

    def departure(self, track: Track) -> Iterator[Event]:
        """The last word on a track, after its arrival if that was too close to call before."""
        name = self._namer.verdict(track)
        is_news = name not in track.told if name else track.observations and not track.told
        if is_news:
            yield self._arrival(track, name)
        yield Event("left", self._sighting(track, name))

    def _is_stranger(self, track: Track) -> bool:
        seconds = track.confirmed - track.start
        if seconds < _WAIT_FOR_PLAIN_STRANGER or track.name or not track.sure:
            return False
        if not track.observations or track.confirmed != track.end:  # Judge only at a detection.
            return False
        return seconds >= _WAIT_FOR_DOUBTFUL_FACE or self._namer.is_plainly_nobody(track)

    def _arrival(self, track: Track, name: str | None) -> Event:
        track.told.add(name)
        return Event("named" if name else "stranger", self._sighting(track, name))

    def _sighting(self, track: Track, name: str | None) -> Sighting:
        closest = self._namer.closest(track.observations)
        return Sighting(
            name,
            round(track.start, 3),
            round(track.end, 3),
            closest.score if closest else None,
            id=track.id,
            source=self._source,
            box=location(track.view.face, self._size).box,
            start_time=self._by_the_clock(track.start),
            end_time=self._by_the_clock(track.end),
            snapshot=self._snapshot(track),
        )

    def _by_the_clock(self, seconds: float) -> datetime | None:
        if self._origin is None:
            return None
        return datetime.fromtimestamp(self._origin + seconds).astimezone()

    def _snapshot(self, track: Track) -> Path | None:
        """Write the best face so far, so that it is there when the event arrives."""
        best = max(track.known, key=lambda observation: observation.quality, default=None)
        if not (self._snapshots and best and best.crop):
            return None
        path = self._snapshots / f"{track.id}.jpg"
        try:
            with replacing(path) as draft:
                draft.write_bytes(best.crop.jpeg)
        except OSError as error:
            log.warning("Could not write %s: %s.", path, error.strerror)
            return None
        return path

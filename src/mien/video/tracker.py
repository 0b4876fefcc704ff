"""From frames to tracks: detect now and then, follow by flow, and check that it is still them.

Flow that breaks off always starts a new track. Only what the faces look like can join the two
again, so a place in the frame never hands on a name.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from mien._core.geometry.boxes import iou, same_place
from mien.detect.detection import Detection
from mien.faces.analysis import Request, analyse_face
from mien.faces.crops import ENROLLED_SIDE, cut
from mien.media.photo import Photo
from mien.media.video.frames import Frame
from mien.methods.contracts import Method
from mien.types import FAIR_QUALITY, Candidate
from mien.video.flow import Pyramid, View
from mien.video.track import (
    ALL_BUT_IDENTICAL,
    PLAINLY_ANOTHER,
    SAME_WITH_FLOW,
    SAME_WITHOUT_FLOW,
    Observation,
    Track,
    gap,
    margin,
)

# In seconds, each a little under a whole number of frames.
_SURVEY_INTERVAL, _URGENT_INTERVAL = 0.299, 0.099
_LONGEST_UNDETECTED = 1.0
_LONGEST_UNEMBEDDED = 1.0
_LONGEST_GAP = 1.5
_TIME_TO_REJOIN = _LONGEST_GAP + 1
_LITTLE_CHANGED, _CLEARLY_LARGER = 0.9, 1.15


class Tracker:
    def __init__(
        self,
        method: Method,
        match: Callable[[Sequence[Observation]], Candidate | None] = lambda _: None,
        observations_kept: int = 8,
        cropping: bool = False,
    ) -> None:
        """`cropping` keeps the picture of each observation."""
        self._method, self._match = method, match
        self._observations_kept = observations_kept
        self._cropping = cropping
        self._surveyed = self._hurried = -math.inf
        self._urgent = False
        self.tracks: list[Track] = []

    def step(self, frame: Frame) -> list[Track]:
        """Take the next frame, and hand over the tracks that have ended."""
        time, pyramid = frame.time, Pyramid(frame)
        for track in self.visible():
            if not track.follow(pyramid):
                track.lose()
                self._urgent = True
            elif time - track.confirmed < _SURVEY_INTERVAL:
                track.end = time
        if self._urgent and time - self._hurried >= _URGENT_INTERVAL:
            self._hurried = time
        if self._hurried == time or time - self._surveyed >= _SURVEY_INTERVAL:
            self._surveyed, self._urgent = time, False
            self._survey(time, pyramid)
        return self._close([t for t in self.tracks if time - t.end > _TIME_TO_REJOIN])

    def finish(self) -> list[Track]:
        """End every track. The next frame, if there is one, starts afresh."""
        self._surveyed = -math.inf
        return self._close(self.tracks)

    def rematch(self) -> None:
        """Match every track again, after the gallery has changed."""
        for track in self.tracks:
            track.match = self._match(track.observations)

    def visible(self) -> list[Track]:
        return [track for track in self.tracks if track.visible]

    def _survey(self, time: float, frame: Pyramid) -> None:
        faces, followed = self._method.faces(frame.photo, upright=True), self.visible()
        claims: dict[Detection, list[Track]] = {face: [] for face in faces}
        for track in followed:
            if (face := _face_under(track, faces)) is not None:
                claims[face].append(track)
            elif time - track.confirmed > _LONGEST_UNDETECTED:
                track.lose()
        seen = [self._place(time, frame, face, claims[face]) for face in faces]
        for track in self.visible():
            if track.name and track not in seen and track.name in (other.name for other in seen):
                track.lose(doubtful=True)  # Flow has stuck to something else.
        for track in seen:
            track.beside.update(other for other in seen if other is not track)
        for track in seen:
            self._rejoin(track, time)

    def _place(self, time: float, frame: Pyramid, face: Detection, claimants: list[Track]) -> Track:
        """Give a face to the track that flow brought there, if it is theirs, or to a new one."""
        view, observation = View(face, frame.patch(face)), None
        if len(claimants) == 1 and _adds_nothing(view, claimants[0].latest, time):
            owner: Track | None = claimants[0]
        else:
            observation = self._observe(time, frame.photo, view)
            fits = {
                track: self._fit(track, observation, len(claimants) == 1) for track in claimants
            }
            owner = max((t for t in fits if fits[t] >= 0), key=fits.__getitem__, default=None)
        for track in claimants:
            if track is not owner:
                track.lose(doubtful=True)
        if owner is None:
            owner = Track(view, time, time, time)
            for track in self.tracks:
                if gap(track, owner) < _LONGEST_UNDETECTED:
                    track.in_company = owner.in_company = True
            self.tracks.append(owner)
        else:
            owner.view, owner.end, owner.confirmed = view, time, time
            owner.detections += 1
        owner.sure |= face.confidence >= self._method.detector.sure_confidence
        if observation:
            owner.latest = observation
            self._keep(owner, [observation])
        return owner

    def _observe(self, time: float, photo: Photo, view: View) -> Observation | None:
        seen = analyse_face(self._method, photo, view.face, Request())
        if seen.embedding is None:
            return None
        crop = cut(photo, view.face, False, ENROLLED_SIDE) if self._cropping else None
        too_poor = seen.quality_issue is not None
        return Observation(time, view, seen.embedding, seen.quality, too_poor, crop)

    def _fit(self, track: Track, observation: Observation | None, alone: bool) -> float:
        """Negative if the face that flow has led a track to may be someone else's."""
        if observation is None or not track.known:
            return 0 if alone or not track.known else -1
        own = self._match([observation]) if track.name and not observation.too_poor else None
        if own and own.name != track.name:
            return -1
        # Each step of a slow dissolve is like the one before, so the oldest frames have a say.
        oldest = track.known[: (len(track.known) + 2) // 3]
        return min(
            margin(self._method, track.known, [observation], SAME_WITH_FLOW),
            margin(self._method, oldest, [observation], PLAINLY_ANOTHER),
        )

    def _keep(self, track: Track, observations: Sequence[Observation]) -> None:
        track.keep(observations, self._observations_kept)
        track.match = self._match(track.observations)

    def _rejoin(self, track: Track, time: float) -> None:
        """Join a track to those lost lately that show the same person."""
        if track.latest and track.latest.time != time:
            return
        for lost in self.tracks[::-1]:
            apart = lost.visible or lost in track.beside or gap(lost, track) > _LONGEST_GAP
            # Listeners know each of two announced tracks by its own id.
            apart |= bool(lost.told and track.told)
            if not apart and self._same(lost, track) and not self._replaced(lost, track):
                self._absorb(track, lost)

    def _same(self, lost: Track, track: Track) -> bool:
        if lost.name and track.name:
            return lost.name == track.name
        # Where neither could be judged there is no name to hand on, and the place will do.
        if not lost.observations and not track.observations and _same_place(lost, track):
            return True
        if not lost.known or not track.known:
            return False
        return margin(self._method, lost.known, track.known, SAME_WITHOUT_FLOW) >= 0

    def _replaced(self, lost: Track, track: Track) -> bool:
        """Whether the gap was no occlusion, but a shot of somebody else."""
        return bool(lost.known) and any(
            lost.end < other.start <= other.end < track.start
            and other.detections > 2
            and other.observations
            and _same_place(lost, other)
            and margin(self._method, lost.known, other.observations, PLAINLY_ANOTHER) < 0
            for other in self.tracks
        )

    def _absorb(self, track: Track, lost: Track) -> None:
        self.tracks.remove(lost)
        for other in lost.beside:
            other.beside = other.beside - {lost} | {track}
        track.beside |= lost.beside
        track.sure |= lost.sure
        track.barred |= lost.barred
        track.start = min(track.start, lost.start)
        track.detections += lost.detections
        track.changes += lost.changes
        track.announced = lost.announced or track.announced
        track.trail |= lost.trail
        if lost.told:
            track.id, track.told = lost.id, lost.told
        self._keep(track, lost.observations)

    def _close(self, ended: list[Track]) -> list[Track]:
        self.tracks = [track for track in self.tracks if track not in ended]
        for track in ended:
            for other in track.beside.intersection(self.tracks):
                other.beside.discard(track)
        return sorted(filter(_is_real, ended), key=lambda track: (track.end, track.start))


def _face_under(track: Track, faces: Sequence[Detection]) -> Detection | None:
    if not faces:
        return None
    box = track.view.face.box
    nearest = faces[int(iou(box, np.array([face.box for face in faces])).argmax())]
    return nearest if same_place(box, nearest.box) else None


def _same_place(first: Track, second: Track) -> bool:
    return same_place(first.view.face.box, second.view.face.box)


def _adds_nothing(view: View, latest: Observation | None, time: float) -> bool:
    """Whether a face is no larger than at its last observation, and plainly the same."""
    if latest is None or view.face.size > _CLEARLY_LARGER * latest.view.face.size:
        return False
    wanted = time - latest.time > _LONGEST_UNEMBEDDED or latest.quality < FAIR_QUALITY
    return latest.view.resemblance(view) >= (ALL_BUT_IDENTICAL if wanted else _LITTLE_CHANGED)


def _is_real(track: Track) -> bool:
    """A face that is half hidden, or fading into another, looks like a stranger for a moment."""
    is_scrap = track.in_company and track.end - track.start < _SURVEY_INTERVAL
    return bool(track.name or track.told) or (track.sure and not is_scrap)

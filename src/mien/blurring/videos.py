"""A video's copy with its faces covered: one pass finds them all, and a second writes."""

import logging
import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from mien._core.linalg import Array
from mien._core.threads import cores, ordered_map
from mien.blurring.covering import covered, others
from mien.blurring.traces import boxes_by_frame, linked
from mien.detect.suspects import LIKELY, Suspects
from mien.detect.yunet_network import BOX, SCORE, best_of_each
from mien.errors import EndedEarlyError
from mien.gallery.gallery import Gallery
from mien.media.photo import Photo
from mien.media.video.files import read_file
from mien.media.video.frames import Frame
from mien.media.video.writer import Writer
from mien.types import FALSE_ALARMS
from mien.video.naming import Namer
from mien.video.track import Track
from mien.video.tracker import Tracker

log = logging.getLogger("mien")

_THOROUGH_INTERVAL = 0.5  # Seconds. It is within the reach of a trace.


def blur_video(
    file: Path, copy: Path, suspects: Suspects, gallery: Gallery | None, keep: Collection[str]
) -> tuple[int, int, int]:
    """Write the copy, and count the covered faces, the doubtful places and the kept faces."""
    frames, rate = read_file(file)
    writer, keeper = Writer(copy, rate, file), _Keeper(gallery, keep)

    def search(job: tuple[float, Photo, bool]) -> tuple[float, Array]:
        return job[0], best_of_each(suspects(*job[1:]))

    times, found = zip(*ordered_map(search, _jobs(frames, keeper), cores()), strict=True)
    keeper.finish()
    kept = [np.reshape(keeper.boxes.get(time, []), (-1, 4)) for time in times]
    strangers = list(map(others, found, kept, strict=True))
    traces = linked(times, strangers)
    plans = zip(boxes_by_frame(traces, times), kept, strangers, strict=True)
    with closing(writer), suppress(EndedEarlyError):
        for frame, (boxes, shown, rows) in zip(read_file(file)[0], plans, strict=True):
            likely = rows[rows[:, SCORE] >= LIKELY, BOX]
            writer.write(frame, covered(frame.pixels, boxes, shown, likely))
    faces = sum(trace.likely for trace in traces)
    return faces, len(traces) - faces, keeper.sightings


def _jobs(frames: Iterator[Frame], keeper: _Keeper) -> Iterator[tuple[float, Photo, bool]]:
    """Each frame's time and picture, and whether to search it thoroughly."""
    due = -math.inf
    try:
        for frame in frames:
            keeper.step(frame)
            if thorough := frame.time >= due:
                due = frame.time + _THOROUGH_INTERVAL
            yield frame.time, Photo(frame.pixels), thorough
    except EndedEarlyError as error:
        log.warning("%s", error)


class _Keeper:
    """Finds where the people to keep are. Only a track's last word on its name counts."""

    def __init__(self, gallery: Gallery | None, keep: Collection[str]) -> None:
        self.boxes: dict[float, list[Array]] = defaultdict(list)
        self.sightings = 0
        self._keep, self._tracker = keep, None
        if gallery and keep:
            self._namer = Namer(gallery, FALSE_ALARMS)
            self._tracker = Tracker(self._namer.index.method, self._namer.match)

    def step(self, frame: Frame) -> None:
        if self._tracker:
            self._note(self._tracker.step(frame))
            for track in self._tracker.visible():
                track.trail[frame.time] = track.view.face.box

    def finish(self) -> None:
        if self._tracker:
            self._note(self._tracker.finish())

    def _note(self, ended: list[Track]) -> None:
        for track in ended:
            if self._namer.verdict(track) in self._keep:
                self.sightings += 1
                for time, box in track.trail.items():
                    if time <= track.end:
                        self.boxes[time].append(box)

"""Linking what may be a face from frame to frame, to cover it between detections and beyond."""

import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from mien._core.geometry.boxes import iou
from mien._core.linalg import Array
from mien.detect.suspects import LIKELY
from mien.detect.yunet_network import BOX, SCORE

_LEAST_IOU = 0.1
# In seconds, for what is doubtful and for a likely face.
_LONGEST_GAPS, _REACHES = (0.3, 2), (0.12, 0.6)
_SECONDS_OF_MOTION = 0.25
_GROWTH = 0.5  # Of its size each second on each side, while a face goes undetected.


@dataclass(eq=False)
class Trace:
    """The detections of one thing, by time."""

    times: list[float] = field(default_factory=list)
    boxes: list[Array] = field(default_factory=list)
    likely: bool = False

    @property
    def span(self) -> tuple[float, float]:
        """From before the first detection to after the last."""
        return self.times[0] - _REACHES[self.likely], self.times[-1] + _REACHES[self.likely]

    def box_at(self, time: float) -> Array:
        """Where the face may be. The longer it has gone undetected, the larger the box."""
        after = bisect.bisect_left(self.times, time)
        if 0 < after < len(self.times):
            known = [after - 1, after]
        else:  # Beyond an end it may have gone on moving, or stood still.
            end, inwards = (0, 1) if after == 0 else (len(self.times) - 1, -1)
            other = bisect.bisect_left(self.times, self.times[end] + inwards * _SECONDS_OF_MOTION)
            known = [end, min(other, len(self.times) - 1)]
        (first, here), (last, there) = ((self.times[i], self.boxes[i]) for i in known)
        box = here + (there - here) * ((time - first) / (last - first) if last != first else 0)
        nearest = here if abs(time - first) <= abs(time - last) else there
        box = np.concatenate([np.minimum(box, nearest)[:2], np.maximum(box, nearest)[2:]])
        unseen = min(abs(time - first), abs(time - last))
        return np.asarray(box + _GROWTH * unseen * np.tile(here[2:] - here[:2], 2) * (-1, -1, 1, 1))


def linked(times: Sequence[float], suspects: Sequence[Array]) -> list[Trace]:
    """Give each frame's suspects, best first, to the traces that they overlap, or to new ones."""
    traces: list[Trace] = []
    recent: list[Trace] = []
    for time, found in zip(times, suspects, strict=True):
        recent = [t for t in recent if time - t.times[-1] <= _LONGEST_GAPS[t.likely]]
        last_boxes = np.reshape([t.boxes[-1] for t in recent], (-1, 4))
        taken = np.zeros(len(recent), bool)
        for row in found:
            overlaps = np.where(taken, 0, iou(row[BOX], last_boxes))
            if overlaps.max(initial=0) >= _LEAST_IOU:
                taken[best := int(overlaps.argmax())] = True
                trace = recent[best]
            else:
                traces.append(trace := Trace())
                recent.append(trace)
            trace.times.append(time)
            trace.boxes.append(row[BOX])
            trace.likely |= bool(row[SCORE] >= LIKELY)
    return traces


def boxes_by_frame(traces: Sequence[Trace], times: Sequence[float]) -> Iterator[Array]:
    """The boxes to cover at each of these times, which are in order."""
    coming = sorted(traces, key=lambda trace: -trace.span[0])
    current: list[Trace] = []
    for time in times:
        while coming and coming[-1].span[0] <= time:
            current.append(coming.pop())
        current = [trace for trace in current if time <= trace.span[1]]
        yield np.reshape([trace.box_at(time) for trace in current], (-1, 4))

"""Reading a source on a thread of its own, and dropping what a live one sent too long ago."""

import threading
from collections import deque
from collections.abc import Generator
from contextlib import closing
from time import monotonic

from mien.media.video.frames import Frame, Packet, Packets

STALL = 2.5
"""Seconds without a frame, after which nothing is known of who stands before a live source."""

_STALE_AFTER = 0.1
_PATIENCE = 0.1
_TIME_TO_LET_GO = 1
_FRAMES_AHEAD = 8
_MOST_PACKETS = 1000


def buffered(packets: Packets, stop: threading.Event) -> Generator[Frame | None]:
    """The frames of a source, with None where a live one has stalled or broken off."""
    backlog, is_live, last = _Backlog(), False, monotonic()
    reader = threading.Thread(target=backlog.fill, args=[packets], daemon=True)
    reader.start()
    try:
        while not stop.is_set() and not backlog.is_drained():
            if (waiting := backlog.take()) is None:
                if is_live and monotonic() - last > STALL:
                    is_live = False
                    yield None
                continue
            last, packet = waiting
            if packet is None:
                yield None
                continue
            frames = packet.decode()  # Even if it is stale, since later frames build on it.
            if not (packet.droppable and backlog.waiting and monotonic() - last > _STALE_AFTER):
                for frame in frames:
                    is_live = frame.clock is not None
                    yield frame
    finally:
        backlog.abandon()
        reader.join(_TIME_TO_LET_GO)
    if backlog.error and not stop.is_set():
        raise backlog.error


class _Backlog:
    """Packets, with the times that they came. Only a recording waits for room."""

    def __init__(self) -> None:
        self.waiting: deque[tuple[float, Packet | None]] = deque()
        self.error: Exception | None = None
        self._changed = threading.Condition()
        self._ended = self._abandoned = False

    def fill(self, packets: Packets) -> None:
        try:
            with closing(packets):
                for packet in packets:
                    self._put(packet)
                    if self._abandoned:
                        break
        except Exception as error:
            self.error = error
        with self._changed:
            self._ended = True
            self._changed.notify()

    def take(self) -> tuple[float, Packet | None] | None:
        with self._changed:
            self._changed.wait_for(lambda: self.waiting or self._ended, _PATIENCE)
            self._changed.notify()
            return self.waiting.popleft() if self.waiting else None

    def is_drained(self) -> bool:
        return self._ended and not self.waiting

    def abandon(self) -> None:
        with self._changed:
            self._abandoned = True
            self._changed.notify()

    def _put(self, packet: Packet | None) -> None:
        with self._changed:
            if packet is None or packet.droppable:
                # Decoding can start afresh only at a key frame, and some cameras send few.
                if packet is None or packet.is_key or len(self.waiting) >= _MOST_PACKETS:
                    self._skip()
            else:
                self._changed.wait_for(lambda: len(self.waiting) < _FRAMES_AHEAD or self._abandoned)
            self.waiting.append((monotonic(), packet))
            self._changed.notify()

    def _skip(self) -> None:
        """Drop all that waits, but not the news of a break."""
        breaks = [entry for entry in self.waiting if entry[1] is None]
        self.waiting = deque(breaks[:1])

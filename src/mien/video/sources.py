"""Files, streams, cameras, stdin and a program's own frames, as one kind of source."""

import itertools
import math
import os
import sys
import threading
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from functools import partial
from io import FileIO
from pathlib import Path
from typing import cast

import numpy as np
from PIL import Image

from mien._core.address import Address
from mien.errors import UsageError, VideoError
from mien.media.photo import Photo, Pixels, settled
from mien.media.video import live
from mien.media.video.files import read_file
from mien.media.video.frames import USUAL_RATE, Frame, Frames, Packet, Packets
from mien.video.backlog import buffered

type Picture = Pixels | Image.Image
type Pictures = Iterable[Picture | tuple[float, Picture]]
type VideoSource = str | os.PathLike[str] | int | Pictures

STDIN = "-"


@dataclass(frozen=True)
class Source:
    """A source whose frames are read once they are wanted."""

    label: str
    frames: Generator[Frame | None]
    """None marks a break in a live source."""
    rate: float = USUAL_RATE
    file: Path | None = None


def is_address(source: VideoSource) -> bool:
    """Whether a source is text that begins as a URL does."""
    return isinstance(source, str) and "://" in source and not os.path.lexists(source)


def is_file(source: VideoSource) -> bool:
    """Whether a source can only be the name of a file."""
    return isinstance(source, str | os.PathLike) and source != STDIN and not is_address(source)


def label_of(source: VideoSource) -> str:
    """What a source is called in output, with no password."""
    if is_address(source):
        return Address.parse(str(source), live.SCHEMES).shown
    if isinstance(source, int):
        return f"camera {source}"
    if isinstance(source, str | os.PathLike):
        return "stdin" if source == STDIN else os.fspath(source)
    return "frames"


def open_source(
    source: VideoSource,
    label: str,
    stop: threading.Event,
    *,
    fps: float,
    is_live: bool,
    bgr: bool,
    reconnect: bool,
) -> Source:
    """Check a source as far as can be done without waiting for it. See `Watch` for the options."""
    if is_file(source):
        if is_live:
            raise UsageError("A file is not live: none of its frames is ever stale.")
        frames, rate = read_file(file := Path(cast(str, source)))
        return Source(label, buffered(_packets(frames, False), stop), rate, file)
    if isinstance(source, str | int):
        return Source(label, buffered(_live_packets(source, label, stop, reconnect), stop))
    one_photo = isinstance(source, np.ndarray) and source.ndim < 4 and source.shape[-1] <= 4
    if one_photo or isinstance(source, bytes) or not isinstance(source, Iterable):
        raise UsageError(
            "A source is a file's path, an address, a camera's number or an iterable of frames."
        )
    if not 0 < fps < math.inf:
        raise UsageError(f"fps must be above 0, not {fps}.")
    frames = _timed(source, fps, is_live, bgr)
    return Source(label, buffered(_packets(frames, True), stop) if is_live else frames, fps)


def _live_packets(source: str | int, label: str, stop: threading.Event, reconnect: bool) -> Packets:
    stopwatch = live.Stopwatch()
    if source == STDIN:
        if sys.stdin.isatty():
            raise UsageError("Nothing is piped to stdin.")
        # A buffer would hold frames back, and its lock would hang the interpreter's exit.
        return live.pipe_packets(FileIO(sys.stdin.fileno(), closefd=False), label)
    if isinstance(source, str):
        connect = partial(
            live.stream_packets, Address.parse(source, live.SCHEMES), label, stopwatch
        )
        return live.reconnecting(connect, label, stop)
    first = live.camera_packets(source, stopwatch)  # A camera that is not there is a slip.
    if not reconnect:
        return first
    later = map(live.camera_packets, itertools.repeat(source), itertools.repeat(stopwatch))
    return live.reconnecting(partial(next, itertools.chain([first], later)), label, stop)


def _packets(frames: Frames, droppable: bool) -> Packets:
    for frame in frames:
        yield Packet.of(frame, droppable)


def _timed(items: Pictures, fps: float, is_live: bool, bgr: bool) -> Frames:
    stopwatch, last = live.Stopwatch(), -math.inf
    for number, item in enumerate(items):
        usual, clock = stopwatch.now() if is_live else (number / fps, None)
        time, picture = item if isinstance(item, tuple) else (usual, item)
        if not (math.isfinite(time) and time >= last):
            raise UsageError(f"Times must be finite and in order, but frame {number} is at {time}.")
        last = time
        # The caller may fill the same array again.
        frame = Frame(float(time), Photo(settled(picture, bgr)).scaled(1).copy())
        frame.clock = clock
        yield frame
    if last == -math.inf:
        raise VideoError("The source has no frames.")

"""Files, cameras and a program's own frames, as one kind of stream."""

import math
import os
import threading
from collections import deque
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from time import monotonic
from typing import TypeAlias

import numpy as np
from PIL import Image

from mien.errors import UsageError, VideoError
from mien.media.photo import Photo, Pixels, settled
from mien.media.video import Frame, Frames, read_camera, read_file

Picture: TypeAlias = Pixels | Image.Image
VideoSource: TypeAlias = str | os.PathLike[str] | int | Iterable[Picture | tuple[float, Picture]]

_FRAMES_AHEAD = 8
_PATIENCE = 0.1
_TIME_TO_LET_GO = 1


def open_source(
    source: VideoSource, fps: float, live: bool, bgr: bool, stop: threading.Event
) -> tuple[Frames, float]:
    """A source's frames and their nominal rate."""
    if isinstance(source, int):
        frames, rate = read_camera(source)
        return _freshest(frames, stop), rate
    if isinstance(source, str | os.PathLike):
        if live:
            raise UsageError("A file is not live: none of its frames is ever stale.")
        frames, rate = read_file(source)
        return _ahead(frames), rate
    one_photo = isinstance(source, np.ndarray) and source.ndim < 4 and source.shape[-1] <= 4
    if one_photo or isinstance(source, bytes) or not isinstance(source, Iterable):
        raise UsageError("A source is a file's path, a camera's number or an iterable of frames.")
    if not 0 < fps < math.inf:
        raise UsageError(f"fps must be above 0, not {fps}.")
    frames = _timed(source, fps, live, bgr)
    return _freshest(frames, stop) if live else frames, fps


def _timed(
    items: Iterable[Picture | tuple[float, Picture]], fps: float, live: bool, bgr: bool
) -> Frames:
    began, last = None, -math.inf
    for number, item in enumerate(items):
        began = began or monotonic()
        usual = monotonic() - began if live else number / fps
        time, picture = item if isinstance(item, tuple) else (usual, item)
        if not (math.isfinite(time) and time >= last):
            raise UsageError(f"Times must be finite and in order, but frame {number} is at {time}.")
        last = time
        yield Frame.from_rgb(float(time), Photo(settled(picture, bgr)).scaled(1))
    if began is None:
        raise VideoError("The source has no frames.")


def _ahead(frames: Frames) -> Frames:
    """Decode on a thread, while earlier frames are being worked on."""
    with closing(frames), ThreadPoolExecutor(1) as reader:
        pending = deque(reader.submit(next, frames, None) for _ in range(_FRAMES_AHEAD))
        while (frame := pending.popleft().result()) is not None:
            pending.append(reader.submit(next, frames, None))
            yield frame


def _freshest(frames: Frames, stop: threading.Event) -> Frames:
    """Read on a thread, and give only the newest frame each time that one is asked for."""
    newest: deque[Frame] = deque(maxlen=1)
    outcome: list[Exception | None] = []
    news, unwanted = threading.Event(), threading.Event()

    def read() -> None:
        try:
            for frame in frames:
                if unwanted.is_set():
                    frames.close()
                newest.append(frame)
                news.set()
            outcome.append(None)
        except Exception as error:
            outcome.append(error)
        news.set()

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    try:
        while not stop.is_set() and (not outcome or newest):
            if newest:
                yield newest.pop()
            elif news.wait(_PATIENCE):
                news.clear()
    finally:
        unwanted.set()
        reader.join(_TIME_TO_LET_GO)
    if outcome and outcome[0]:
        raise outcome[0]

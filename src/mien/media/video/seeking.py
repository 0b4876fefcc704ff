"""Reading the frame of a video file at a given time."""

import os
from contextlib import suppress

import av

from mien.errors import VideoError
from mien.media.video.decoding import Decoder, demuxed
from mien.media.video.files import opened, read_file
from mien.media.video.frames import Frame


def frame_at(path: str | os.PathLike[str], time: float) -> Frame:
    """The upright frame that `read_file` gives at `time` seconds, or else the first one after."""
    if frame := _sought(path, time):
        return frame
    # A bare stream has no index, and a recording that was joined has stamps that start again.
    frames, rate = read_file(path)
    for frame in frames:
        if frame.time >= time - 0.5 / rate:
            return frame
    raise VideoError(f"{path} has no frame at {time:.2f} s.")


def _sought(path: str | os.PathLike[str], time: float) -> Frame | None:
    """Decoded from the key frame before, if the file's stamps lead to exactly that time."""
    with opened(path) as container, suppress(av.FFmpegError):
        decoder = Decoder(container, str(path), live=True)
        stream, tolerance = decoder.stream, 0.5 / decoder.rate
        container.seek(int((time + decoder.origin) / (stream.time_base or 1)), stream=stream)
        for packet in demuxed(container):
            for frame in decoder.decode(packet) if packet.stream is stream else ():
                if frame.time >= time - tolerance:
                    is_exact = frame.picture.time is not None and frame.time <= time + tolerance
                    return frame if is_exact else None
    return None

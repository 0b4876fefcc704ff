"""Reading network streams, cameras and pipes, whose frames come when they come."""

import logging
import threading
from collections.abc import Callable, Sequence
from functools import partial
from time import monotonic, time
from typing import Any, BinaryIO

import av
import cv2
import numpy as np

from mien._core.address import Address
from mien.errors import EndedEarlyError, LoginError, VideoError
from mien.media.video.decoding import BARE_STREAMS, CONTAINERS, Decoder, demuxed, open_container
from mien.media.video.files import recorded_frames
from mien.media.video.frames import Frame, Packet, Packets

log = logging.getLogger("mien")

SCHEMES = ("rtsp", "rtsps", "http", "https")

_LIVE_FORMATS = f"{CONTAINERS},{BARE_STREAMS},mpjpeg,mjpeg,jpeg_pipe"
# FFmpeg would otherwise study the first five seconds before it gave a frame.
_AT_ONCE = {"analyzeduration": "100000", "fpsprobesize": "0"}
_NETWORK = {
    # RTSP itself is left out, since FFmpeg asks for it only to follow a redirect.
    "protocol_whitelist": "tcp,tls,http,https",
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    "max_redirects": "0",
    "http_proxy": "",
}
# In seconds.
_TIME_TO_OPEN, _TIME_TO_READ = 10, 4
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 2
_PAUSE_AFTER_REFUSAL = 60  # Many cameras lock an account after a few quick tries.
_STEADY_AFTER = 5


class Stopwatch:
    """Times a live source's frames by their arrival, since a camera's own clock may jump."""

    def __init__(self) -> None:
        self._began: float | None = None

    def now(self) -> tuple[float, float]:
        """The seconds since the first call, and the time of day."""
        now = monotonic()
        self._began = self._began or now
        return now - self._began, time()


def stream_packets(address: Address, label: str, stopwatch: Stopwatch) -> Packets:
    """One connection to a network stream. An address that serves a whole file is read as one."""
    try:
        url, timeout = address.parts.geturl(), (_TIME_TO_OPEN, _TIME_TO_READ)
        container = open_container(url, f"rtsp,{_LIVE_FORMATS}", timeout, **_AT_ONCE, **_NETWORK)
    except av.FFmpegError as error:
        raise _explained(error, label) from None  # PyAV's error quotes the whole address.
    with container:
        if container.duration and container.size:
            yield from map(Packet.of, recorded_frames(container, label))
            return
        decoder = Decoder(container, label, live=True)
        asked = monotonic()
        for packet in demuxed(container):
            if monotonic() - asked >= _TIME_TO_READ:
                break  # On giving up, FFmpeg hands over an old frame that it had held back.
            if packet.stream is decoder.stream:
                decode = partial(_decoded, decoder, packet, stopwatch.now())
                yield Packet(decode, packet.is_keyframe, droppable=True)
            asked = monotonic()
    raise EndedEarlyError(f"{label} stopped giving frames.")


def camera_packets(number: int, stopwatch: Stopwatch) -> Packets:
    """Open one of this machine's cameras, through OpenCV, which numbers them on every system."""
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    capture = cv2.VideoCapture(number) if 0 <= number < 100 else cv2.VideoCapture()
    cv2.utils.logging.setLogLevel(level)
    if not capture.isOpened():
        raise VideoError(f"There is no camera {number}, or it is in use, or you may not use it.")

    def packets() -> Packets:
        frame = None
        try:
            while capture.grab() and (read := capture.retrieve())[0]:
                frame = Frame(0, np.asarray(cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB)))
                frame.time, frame.clock = stopwatch.now()
                yield Packet.of(frame, droppable=True)
        finally:
            capture.release()
        if frame is None:
            raise VideoError(f"Camera {number} gives no frames.")
        raise EndedEarlyError(f"Camera {number} ended early: it stopped giving frames.")

    return packets()


def pipe_packets(pipe: BinaryIO, label: str) -> Packets:
    """A pipe may bring a camera or a whole file, so it has clock times but loses no frame."""
    try:
        container = open_container(pipe, _LIVE_FORMATS, None, **_AT_ONCE)
    except av.FFmpegError as error:
        raise VideoError(f"{label} is not a video, or is damaged at its start.") from error
    with container:
        try:
            for frame in recorded_frames(container, label, live=True):
                frame.clock = None if pipe.seekable() else time()
                yield Packet.of(frame)
        except VideoError as error:
            if isinstance(error, EndedEarlyError) or "mp4" not in container.format.name:
                raise
            raise VideoError(f"{error} An MP4 file is best given by its name.") from error


def reconnecting(connect: Callable[[], Packets], label: str, stop: threading.Event) -> Packets:
    """Connect again for ever, a little later each time, and tell of each new trouble once."""
    pause, trouble = _FIRST_PAUSE, None
    while not stop.is_set():
        began, packet = monotonic(), None
        try:
            for packet in connect():
                if trouble:
                    log.info("%s is back.", label)
                trouble = None
                yield packet
            return
        except VideoError as error:
            if packet and not packet.droppable:
                raise  # A file would only start again from its first frame.
            if str(error) != trouble:
                log.warning("%s Trying again.", error)
            trouble, refused = str(error), isinstance(error, LoginError)
        yield None
        if packet and monotonic() - began > _STEADY_AFTER:
            pause = _FIRST_PAUSE
        stop.wait(_PAUSE_AFTER_REFUSAL if refused else pause)
        pause = min(2 * pause, _LONGEST_PAUSE)


def _decoded(
    decoder: Decoder, packet: av.Packet[Any], arrival: tuple[float, float]
) -> Sequence[Frame]:
    frames = decoder.decode(packet)
    for frame in frames:
        frame.time, frame.clock = arrival
    return frames


def _explained(error: av.FFmpegError, label: str) -> VideoError:
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return LoginError(f"{label} refused the user name or the password.")
    if isinstance(error, av.InvalidDataError | av.ArgumentError):
        return VideoError(f"{label} gives no video. Playlists and redirects are not followed.")
    reason = "No answer" if isinstance(error, av.ExitError) else error.strerror
    return VideoError(f"Could not open {label}: {reason}.")

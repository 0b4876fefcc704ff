"""Decoding with PyAV, into frames as a player would show them."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from mien.errors import VideoError
from mien.media.photo import Pixels
from mien.media.video.frames import Frame, sensible_rate

# Left to itself, FFmpeg would also follow playlists and patterns to other files and addresses.
CONTAINERS = "mov,matroska,avi,mpeg,mpegts,flv,ogg,asf,mxf,dv,nut,ivf,yuv4mpegpipe"
BARE_STREAMS = "h264,hevc,mpegvideo,m4v,obu"

_MOST_FRAME_PIXELS = 100_000_000  # Three times 8K.
_MOST_STRETCH = 4
_LUMA_FIRST = {"gray", "nv12", *(f"yuv{j}{c}p" for j in ("", "j") for c in (420, 422, 444))}


def open_container(
    source: Any, formats: str, timeout: tuple[float, float] | None = None, **options: str
) -> InputContainer:
    """Open an address or a file object, if it has one of these formats."""
    limits = {"format_whitelist": formats, "max_pixels": str(_MOST_FRAME_PIXELS)}
    container: InputContainer = av.open(
        source, "r", options={"protocol_whitelist": "none"} | limits | options, timeout=timeout
    )
    return container


class Decoder:
    """Decodes a container's main video stream, and passes over what is damaged.

    Args:
        container: What `open_container` gave.
        label: Its name in messages.
        live: Whether each frame is wanted at once. Threads would hold some back.
    """

    def __init__(self, container: InputContainer, label: str, live: bool = False) -> None:
        cover = av.stream.Disposition.attached_pic
        streams = [
            s for s in container.streams.video if s.codec_context and cover not in s.disposition
        ]
        if not streams:
            raise VideoError(f"{label} has no frames that can be read.")
        self.stream, self._codec = streams[0], streams[0].codec_context
        if self._codec.width * self._codec.height > _MOST_FRAME_PIXELS:
            raise VideoError(
                f"{label} has frames of over {_MOST_FRAME_PIXELS // 10**6} megapixels."
            )
        self._codec.options = {"max_pixels": str(_MOST_FRAME_PIXELS)}
        self._codec.thread_type, self._codec.thread_count = "AUTO", 1 if live else 0
        self.rate = sensible_rate(float(self.stream.guessed_rate or 0))
        self.origin = float((self.stream.start_time or 0) * (self.stream.time_base or 0))
        self._stretch = float(self.stream.sample_aspect_ratio or 1)
        self._display: _Display | None = None
        self._time = -math.inf

    def decode(self, packet: av.Packet[Any] | None) -> list[Decoded]:
        """The frames that a packet completes, at the stream's own times. None gives the last."""
        with suppress(av.FFmpegError):
            return list(map(self._timed, self._codec.decode(packet)))
        return []

    def _timed(self, picture: av.VideoFrame) -> Decoded:
        self._display = self._display or _Display(picture, self._stretch)
        stamp = 0.0 if picture.time is None else max(0.0, picture.time - self.origin)
        # Some frames have no stamp, and stamps start again where recordings were joined.
        self._time = stamp if stamp > self._time else self._time + 1 / self.rate
        return Decoded(self._time, picture, self._display)


def demuxed(container: InputContainer) -> Iterator[av.Packet[Any]]:
    """Every packet, up to the end or to damage past which nothing can be read."""
    with suppress(av.FFmpegError):
        yield from (packet for packet in container.demux() if packet.size)


class Decoded(Frame):
    """Most frames are only followed by flow, for which the decoder's own luma plane will do."""

    def __init__(self, time: float, picture: av.VideoFrame, display: _Display) -> None:
        self.time, self.picture, self._display = time, picture, display

    @cached_property
    def pixels(self) -> Pixels:
        return self._display.shown(self._display.converted(self.picture, "rgb24"))

    @cached_property
    def grey(self) -> Pixels:
        picture = self.picture
        if picture.format.name not in _LUMA_FIRST:
            return self._display.shown(self._display.converted(picture, "gray"))
        plane: Any = picture.planes[0]
        luma = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)
        return self._display.shown(luma[: picture.height, : picture.width])


class _Display:
    """How a stream's stored pictures are stretched, turned and mirrored."""

    def __init__(self, first: av.VideoFrame, stretch: float) -> None:
        self._stretch = stretch if 1 / _MOST_STRETCH <= stretch <= _MOST_STRETCH else 1
        matrix: Any = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        self._transposed = abs(b) > abs(a)
        across, down = (c, b) if self._transposed else (a, d)
        self._flips = [axis for axis, sign in ((1, across), (0, down)) if sign < 0]
        # Setting one up costs more than using it.
        self._reformatters = {"rgb24": VideoReformatter(), "gray": VideoReformatter()}

    def converted(self, picture: av.VideoFrame, form: str) -> Pixels:
        converted = self._reformatters[form].reformat(picture, format=form, threads=1)
        return np.asarray(converted.to_ndarray(), np.uint8)

    def shown(self, pixels: Any) -> Pixels:
        if self._stretch != 1:
            pixels = cv2.resize(
                pixels, (max(1, round(pixels.shape[1] * self._stretch)), len(pixels))
            )
        if self._transposed:
            pixels = cv2.transpose(pixels)
        for axis in self._flips:
            pixels = cv2.flip(pixels, axis)
        return np.asarray(pixels)

"""Writing an MP4 file that browsers play: H.264, with the sound of the original."""

import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from mien._core.files import replacing
from mien.errors import UsageError, VideoError
from mien.media.photo import Pixels
from mien.media.video.decoding import Decoded
from mien.media.video.files import opened
from mien.media.video.frames import Frame
from mien.media.video.sound import Sound

_TICK = Fraction(1, 90_000)
_ENCODING = {"preset": "superfast", "crf": "21"}
_BT709 = 1
_OUR_MARK = b"\0\0\0\x0cfreemien"  # An MP4 box that players pass over.


class Writer:
    """Each frame keeps its time. The file takes the place of `path` only once it is whole.

    Nothing of the original's metadata is copied.

    Args:
        path: The new file. It may replace an earlier copy, but no other video.
        rate: The nominal frames a second.
        original: The video file from which the frames come, for its sound.
    """

    def __init__(self, path: Path, rate: float, original: Path | None = None) -> None:
        if path.suffix.lower() != ".mp4" or path.is_dir():
            raise UsageError(f"The copy must be a file whose name ends in .mp4, not {path}.")
        if original and path.exists() and path.samefile(original):
            raise UsageError(f"{path} is the video being read. Give the copy another name.")
        if path.exists() and path.stat().st_size and not _is_copy(path):
            raise UsageError(f"{path} is another video, or another file. Give the copy a new name.")
        self._path, self._rate, self._original = path, rate, original
        self._cleanup, self._reformatter = ExitStack(), VideoReformatter()
        self._file: OutputContainer | None = None
        self._sound: Sound | None = None
        self._tick = -1
        self._encoder = ThreadPoolExecutor(1)
        self._encoding: Future[None] | None = None

    def write(self, frame: Frame, pixels: Pixels) -> None:
        """Show `pixels` in place of a frame. They are encoded while the caller goes on."""
        self._wait()
        self._encoding = self._encoder.submit(self._encode, frame, pixels)

    def close(self) -> None:
        """Finish the file and move it into place. After a failure, `path` stays as it was."""
        with self._explaining(), self._cleanup:
            self._encoder.shutdown()
            self._wait()
            if (file := self._file) is None:
                return
            self._file = None
            self._mux(file, None)
            if self._sound:
                self._sound.finish(float(self._tick * _TICK) + 1 / self._rate)
            file.close()
            with self._draft.open("ab") as draft:
                draft.write(_OUR_MARK)

    def _wait(self) -> None:
        """A failure is raised again by each later call, so that closing discards the draft."""
        if self._encoding:
            self._encoding.result()

    def _encode(self, frame: Frame, pixels: Pixels) -> None:
        with self._explaining():
            file = self._file = self._file or self._open(frame)
            codec = self._stream.codec_context
            if frame.size != self._size:
                pixels = np.asarray(cv2.resize(pixels, self._size))
            if self._size != (codec.width, codec.height):
                extra = (0, codec.height - self._size[1]), (0, codec.width - self._size[0]), (0, 0)
                pixels = np.pad(pixels, extra, "edge")
            picture = self._reformatter.reformat(
                av.VideoFrame.from_ndarray(pixels, "rgb24"),
                format="yuv420p",
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
                threads=1,
            )
            self._tick = max(self._tick + 1, round(frame.time / _TICK))
            picture.pts, picture.time_base = self._tick, _TICK
            self._mux(file, picture)
            if self._sound:
                self._sound.copy_until(frame.time)

    def _mux(self, file: OutputContainer, picture: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(picture):
            packet.duration = round(1 / self._rate / _TICK)  # Or the last frame would not show.
            file.mux(packet)

    def _open(self, first: Frame) -> OutputContainer:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._draft = self._cleanup.enter_context(replacing(self._path))
        # An absolute path is never taken for a URL.
        file = av.open(self._draft.absolute(), "w", "mp4", {"movflags": "faststart"})
        self._cleanup.callback(_abandon, file)
        rate = Fraction(self._rate).limit_denominator(1001)
        self._stream, self._size = file.add_stream("h264", rate, _ENCODING), first.size
        codec = self._stream.codec_context
        codec.width, codec.height = (side + side % 2 for side in first.size)  # H.264 needs that.
        codec.time_base, codec.thread_type = _TICK, "AUTO"
        codec.colorspace, codec.color_range = _BT709, ColorRange.MPEG
        if isinstance(first, Decoded):  # The pixels keep their gamut and curve, HDR's too.
            codec.color_primaries = first.picture.color_primaries
            codec.color_trc = first.picture.color_trc
        if self._original:
            original = self._cleanup.enter_context(opened(self._original))
            if any(stream.codec_context for stream in original.streams.audio):
                self._sound = Sound(original, file)
        return file

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (OSError, av.FFmpegError) as error:
            raise VideoError(f"Could not write {self._path}: {error.strerror}.") from error


def _is_copy(path: Path) -> bool:
    """Whether mien wrote this video."""
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - len(_OUR_MARK)))
        return file.read() == _OUR_MARK


def _abandon(file: OutputContainer) -> None:
    with suppress(OSError, av.FFmpegError):
        file.close()

"""Reading and writing video files, and reading cameras, through OpenCV."""

import logging
import math
import os
import re
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from time import monotonic
from typing import Any, BinaryIO

import cv2
import numpy as np

from mien._core.files import replacing
from mien._core.threads import fork_safe_lock
from mien.errors import EndedEarlyError, UsageError, VideoError
from mien.media.photo import Pixels

log = logging.getLogger("mien")

USUAL_RATE = 25.0

# Left to guess, FFmpeg would also follow playlists and patterns, so it is told the container.
_CONTAINERS = {
    "mov": rb".{4}(ftyp(?!avi[fs]|hei|hev|m[is]f1|crx)|moov|mdat|wide|free|skip)",
    "matroska": rb"\x1a\x45\xdf\xa3",
    "avi": rb"RIFF.{4}AVI ",
    "mpeg": rb"\0\0\x01\xba",
    "mpegvideo": rb"\0\0\x01\xb3",
    "mpegts": rb"(G[\0-\x1f\x40-\x5f].{186}){3}|(.{4}G[\0-\x1f\x40-\x5f].{186}){3}",
    "flv": rb"FLV\x01",
    "ogg": rb"OggS",
    "asf": rb"\x30\x26\xb2\x75\x8e\x66",
    "yuv4mpegpipe": rb"YUV4MPEG2 ",
}
_HEADER_BYTES = 600
_MOST_FRAME_PIXELS = 100_000_000  # Three times 8K.
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_MOST_BAD_FRAMES_IN_A_ROW = 300
_FASTEST_RATE = 240
_LONGEST_PAUSE_WRITTEN = 60
_OUR_MARK = b"\0\0\0\x0cfreemien"  # An MP4 box that players pass over.
_settings_lock = fork_safe_lock()


@dataclass(frozen=True, eq=False)
class Frame:
    """One upright picture of a video."""

    time: float
    """Seconds from the start."""
    bgr: Pixels
    """In OpenCV's order, since most frames are never needed in RGB."""

    @classmethod
    def from_rgb(cls, time: float, pixels: Pixels) -> "Frame":
        """A frame of pixels that are in RGB order."""
        return cls(time, np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)))

    @cached_property
    def pixels(self) -> Pixels:
        """The picture in RGB order."""
        return np.asarray(cv2.cvtColor(self.bgr, cv2.COLOR_BGR2RGB))


Frames = Generator[Frame, None, None]


def is_video(path: str | os.PathLike[str]) -> bool:
    """Whether a file begins as a video does."""
    try:
        with _opened(path) as file:
            return _container(file) is not None
    except VideoError:
        return False


def read_file(path: str | os.PathLike[str]) -> tuple[Frames, float]:
    """A file's upright frames at the stream's own times, and its nominal rate."""
    # Fail now, but hold nothing open until frames are wanted.
    with _decoding(path) as (capture, _):
        return _file_frames(path), _rate(capture)


def read_camera(number: int) -> tuple[Frames, float]:
    """A camera's frames at the times that they arrive, and its nominal rate."""
    with _quietly():
        capture = cv2.VideoCapture(number) if 0 <= number < 100 else cv2.VideoCapture()
    if not capture.isOpened():
        raise VideoError(f"There is no camera {number}, or it is in use, or you may not use it.")

    def frames() -> Frames:
        began = None
        try:
            while capture.grab() and (pixels := _retrieve(capture)) is not None:
                began = began or monotonic()
                yield Frame(monotonic() - began, pixels)
        finally:
            capture.release()
        if began is None:
            raise VideoError(f"Camera {number} gives no frames.")
        raise EndedEarlyError(f"Camera {number} ended early: it stopped giving frames.")

    return frames(), _rate(capture)


class Writer:
    """An MP4 file at a steady rate. It takes the place of `path` only once it is whole."""

    def __init__(self, path: Path, rate: float) -> None:
        if path.suffix.lower() != ".mp4" or path.is_dir():
            raise UsageError(f"The marked copy must be a file whose name ends in .mp4, not {path}.")
        if is_video(path) and not _is_marked_copy(path):
            raise UsageError(f"{path} is another video. Give the marked copy a new name.")
        self._path, self._rate = path, round(rate, 2)
        self._file, self._cleanup = cv2.VideoWriter(), ExitStack()
        self._last: Frame | None = None
        self._encoder = ThreadPoolExecutor(1)
        self._encoding: Future[None] | None = None

    def write(self, frame: Frame) -> None:
        """The frame is encoded on a thread, while the caller works on the next."""
        self._wait()
        self._encoding = self._encoder.submit(self._encode, frame)

    def _wait(self) -> None:
        """A failure is raised again by each later call, so that closing discards the draft."""
        if self._encoding:
            self._encoding.result()

    def _encode(self, frame: Frame) -> None:
        """Frames are repeated or left out, so that each shows at its own time."""
        pixels = frame.bgr
        if self._last is None:
            self._open(pixels.shape[1], pixels.shape[0])
        else:
            if pixels.shape != self._last.bgr.shape:
                pixels = np.asarray(cv2.resize(pixels, self._last.bgr.shape[1::-1]))
            slots = round(frame.time * self._rate) - round(self._last.time * self._rate)
            for _ in range(min(slots, round(_LONGEST_PAUSE_WRITTEN * self._rate))):
                if not self._file.write(self._last.bgr):
                    raise self._disk_full()
        self._last = Frame(frame.time, pixels)

    def close(self) -> None:
        """Finish the file and move it into place. After a failure, `path` stays as it was."""
        with self._cleanup:
            self._encoder.shutdown()
            self._wait()
            if self._last is None:
                return
            self._file.write(self._last.bgr)
            self._file.release()
            self._last = None
            try:  # OpenCV does not report a failure to write the index.
                read_file(self._draft)
                with self._draft.open("ab") as file:
                    file.write(_OUR_MARK)
            except (VideoError, OSError) as error:
                raise self._disk_full() from error

    def _disk_full(self) -> VideoError:
        return VideoError(f"Could not write {self._path}. Is the disk full?")

    def _open(self, width: int, height: int) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._draft = self._cleanup.enter_context(replacing(self._path))
            self._draft.touch()  # OpenCV would not say why it cannot.
        except OSError as error:
            raise VideoError(f"Could not write {self._path}: {error.strerror}.") from error
        self._cleanup.callback(self._file.release)
        codec = cv2.VideoWriter.fourcc(*"mp4v")
        with _quietly():
            self._file.open(_local(self._draft), cv2.CAP_FFMPEG, codec, self._rate, (width, height))
        if not self._file.isOpened():
            raise VideoError(f"Could not write {width} x {height} video to {self._path}.")


def _is_marked_copy(path: Path) -> bool:
    with _opened(path) as file:
        file.seek(max(0, path.stat().st_size - len(_OUR_MARK)))
        return file.read() == _OUR_MARK


def _file_frames(path: str | os.PathLike[str]) -> Frames:
    with _decoding(path) as (capture, cut_short):
        rate, time, failures = _rate(capture), -math.inf, 0
        while failures < _MOST_BAD_FRAMES_IN_A_ROW:
            if not failures and (pixels := _retrieve(capture)) is not None:
                stamp = max(0.0, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
                time = stamp if stamp > time else time + 1 / rate  # Some frames have no stamp.
                yield Frame(time, pixels)
            failures = 0 if capture.grab() else failures + 1
        length = capture.get(cv2.CAP_PROP_FRAME_COUNT) / (capture.get(cv2.CAP_PROP_FPS) or rate)
    if cut_short:
        raise EndedEarlyError(f"{path} ended early, at {time:.2f} s: the file is cut short.")
    if time + 1 / rate < 0.9 * length - 1:  # Longer sound, or a trim, does this to a good file too.
        log.warning("The frames of %s ended early, at %.2f s of %.2f s.", path, time, length)


@contextmanager
def _decoding(path: str | os.PathLike[str]) -> Iterator[tuple[cv2.VideoCapture, bool]]:
    """A decoder that holds the first frame, and whether the file is cut short."""
    with _opened(path) as file:
        if (container := _container(file)) is None:
            what = "not a video, or is damaged at its start" if file.tell() else "empty"
            raise VideoError(f"{path} is {what}.")
        cut_short = _promised_bytes(file, container) > os.fstat(file.fileno()).st_size
    capture = cv2.VideoCapture()
    with _quietly(OPENCV_FFMPEG_CAPTURE_OPTIONS=f"input_format;{container}"):
        capture.open(_local(path), cv2.CAP_FFMPEG)
    try:
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        sides = capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
        if math.prod(sides) > _MOST_FRAME_PIXELS:
            raise VideoError(f"{path} has frames of over {_MOST_FRAME_PIXELS // 10**6} megapixels.")
        if not any(capture.grab() for _ in range(_MOST_BAD_FRAMES_IN_A_ROW)):
            why = ": it ended early" if cut_short else ""
            raise VideoError(f"{path} has no frames that can be read{why}.")
        yield capture, cut_short
    finally:
        capture.release()


def _local(path: str | os.PathLike[str]) -> Any:
    """An absolute path is never taken for a URL, and OpenCV takes any name as bytes."""
    return os.fsencode(Path(path).absolute())


def _opened(path: str | os.PathLike[str]) -> BinaryIO:
    try:
        if Path(path).exists() and not Path(path).is_file():  # Opening a pipe would wait for ever.
            raise VideoError(f"{path} is not a file. Give a video file, or a camera's number.")
        return Path(path).open("rb")
    except OSError as error:
        hint = " Only local files are read." if "://" in os.fspath(path) else ""
        raise VideoError(f"Could not read {path}: {error.strerror}.{hint}") from error


def _container(file: BinaryIO) -> str | None:
    header = file.read(_HEADER_BYTES)
    return next((name for name, mark in _CONTAINERS.items() if re.match(mark, header, re.S)), None)


def _promised_bytes(file: BinaryIO, container: str) -> int:
    """The size that a file's own headers give it, or 0. Counts of frames are only estimates."""
    file.seek(0)
    header = file.read(_HEADER_BYTES)
    if container == "avi":
        return 8 + int.from_bytes(header[4:8], "little")
    if container == "matroska" and (field := header.partition(_MATROSKA_SEGMENT)[2]):
        width = 9 - field[0].bit_length()
        unknown = (1 << 7 * width) - 1
        size = int.from_bytes(field[:width]) & unknown
        return 0 if size == unknown else len(header) - len(field) + width + size
    end, stored = 0, os.fstat(file.fileno()).st_size
    while container == "mov" and end < stored:
        file.seek(end)
        box = file.read(16)
        size = int.from_bytes(box[8:] if box.startswith(b"\0\0\0\1") else box[:4])
        if size < 8 or not box[4:8].islower():  # Phones append data of their own.
            break
        end += size
    return end


def _rate(capture: cv2.VideoCapture) -> float:
    rate = capture.get(cv2.CAP_PROP_FPS)
    return rate if 0.01 <= rate <= _FASTEST_RATE else USUAL_RATE


def _retrieve(capture: cv2.VideoCapture) -> Pixels | None:
    found, pixels = capture.retrieve()
    return np.asarray(pixels) if found else None


@contextmanager
def _quietly(**settings: str) -> Iterator[None]:
    """OpenCV takes FFmpeg's settings only from the environment, so lend it them while it opens."""
    settings["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
    with _settings_lock:
        before = {name: os.environ[name] for name in settings if name in os.environ}
        os.environ.update(settings)
        level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        try:
            yield
        finally:
            cv2.utils.logging.setLogLevel(level)
            for name in settings:
                del os.environ[name]
            os.environ.update(before)

"""Reading video files. Their content says what they are, and their name says nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import BinaryIO

import av
from av.container import InputContainer

from mien._core.address import without_password
from mien.errors import EndedEarlyError, VideoError
from mien.media.video.decoding import BARE_STREAMS, CONTAINERS, Decoder, demuxed, open_container
from mien.media.video.frames import Frames

# HEIC, AVIF and Canon's RAW photos are built like an MP4 file.
_PHOTO_BRANDS = ("avif", "avis", "hei", "hev", "mif1", "msf1", "crx")
_MOST_SECONDS_MISSING = 0.25


def read_file(path: str | os.PathLike[str]) -> tuple[Frames, float]:
    """A file's upright frames at the stream's own times, and its nominal rate."""
    # Fail now, but hold nothing open until frames are wanted.
    with opened(path) as container:
        rate = Decoder(container, str(path)).rate

    def frames() -> Frames:
        with opened(path) as container:
            yield from recorded_frames(container, str(path))

    return frames(), rate


def recorded_frames(container: InputContainer, label: str, live: bool = False) -> Frames:
    """All the frames of a container. It is an error if there are none, or fewer than it states."""
    decoder, reached, frame = Decoder(container, label, live), 0.0, None
    for packet in demuxed(container):
        if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
            reached = max(reached, float((stamp + (packet.duration or 0)) * packet.time_base))
        if packet.stream is decoder.stream:
            for frame in decoder.decode(packet):
                yield frame
    for frame in decoder.decode(None):
        yield frame
    if frame is None:
        raise VideoError(f"{label} has no frames that can be read.")
    if _stated_seconds(container) - reached > _MOST_SECONDS_MISSING + 1 / decoder.rate:
        raise EndedEarlyError(f"{label} ended early, at {frame.time:.2f} s: it is cut short.")


@contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[InputContainer]:
    """A video file's container."""
    with _binary(path) as file:
        if not (header := file.read(12)):
            raise VideoError(f"{path} is empty.")
        brand = header[8:].decode("latin-1") if header[4:8] == b"ftyp" else None
        if brand and brand.startswith(_PHOTO_BRANDS):
            raise VideoError(f"{path} is a photo, and not a video.")
        file.seek(0)
        nameless = SimpleNamespace(read=file.read, seek=file.seek, tell=file.tell)
        try:
            container = open_container(nameless, f"{CONTAINERS},{BARE_STREAMS}")
        except (av.FFmpegError, OSError) as error:
            if brand:
                raise EndedEarlyError(
                    f"{path} has no frames that can be read: it ended early, before its index."
                ) from error
            raise VideoError(f"{path} is not a video, or is damaged at its start.") from error
        with container:
            yield container


def _binary(path: str | os.PathLike[str]) -> BinaryIO:
    try:
        if Path(path).exists() and not Path(path).is_file():  # Opening a pipe would wait for ever.
            raise VideoError(f"{path} is not a file. Give a video file, or - for a pipe to stdin.")
        return Path(path).open("rb")
    except OSError as error:
        # It may be a mistyped address.
        raise VideoError(
            f"Could not read {without_password(str(path))}: {error.strerror}."
        ) from None


def _stated_seconds(container: InputContainer) -> float:
    """The length that a file's header promises, or 0. For other formats FFmpeg only estimates."""
    kind, video = container.format.name.split(",")[0], container.streams.video[0]
    if kind == "avi":  # FFmpeg scales its duration down to the bytes that are there.
        return float(video.frames * (video.time_base or 0))
    return (container.duration or 0) / av.time_base if kind in ("mov", "matroska") else 0

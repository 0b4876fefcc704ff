"""Watching a source, as users see it."""

import logging
import os
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Self

from mien.errors import EndedEarlyError, UsageError
from mien.gallery.gallery import Gallery
from mien.media.draw import mark
from mien.media.video import USUAL_RATE, Frame, Frames, Writer
from mien.methods.contracts import location
from mien.types import FALSE_ALARMS, Face
from mien.video.naming import Namer, Sighting
from mien.video.sources import VideoSource, open_source
from mien.video.strangers import Learner
from mien.video.track import Track
from mien.video.tracker import Tracker

log = logging.getLogger("mien")


class Watch(Iterator[Sighting]):
    """Follow the faces in a video, and give one `Sighting` for each, as they end.

    Args:
        source: A file, a camera's number, or an iterable of frames or of (seconds, frame).
        gallery: The people to name.
        false_alarms: The largest share of strangers that may get a name.
        fps: The rate of frames that bring no time.
        live: Whether frames come when they come, so that stale ones are dropped.
        bgr: Whether frames that are arrays have OpenCV's order of colours.
        draw: An MP4 file to write a marked copy to.
        learn_strangers: Whether to enrol those who keep coming back, which stores the faces of
            people who did not ask for it.
        on_named: Called with the sighting so far as soon as a face is named.
        on_frame: Called with each frame's time and faces.
    """

    def __init__(
        self,
        source: VideoSource,
        gallery: Gallery,
        *,
        false_alarms: float = FALSE_ALARMS,
        fps: float = USUAL_RATE,
        live: bool = False,
        bgr: bool = False,
        draw: str | os.PathLike[str] | None = None,
        learn_strangers: bool = False,
        on_named: Callable[[Sighting], object] | None = None,
        on_frame: Callable[[float, list[Face]], object] | None = None,
    ) -> None:
        self.ended_early = False
        """Whether the source broke off. The sightings up to then are all given."""
        self._stop = threading.Event()
        self._on_named, self._on_frame = on_named, on_frame
        frames, rate = open_source(source, fps, live, bgr, self._stop)
        is_file = isinstance(source, str | os.PathLike)
        if draw and is_file and Path(draw).exists() and Path(draw).samefile(source):  # type: ignore[arg-type]
            raise UsageError(f"{draw} is the video being read. Give the marked copy another name.")
        self._writer = None if draw is None else Writer(Path(draw), rate)
        self._namer = Namer(gallery, false_alarms)
        method = self._namer.index.method
        self._tracker = Tracker(method, self._namer.match, cropping=learn_strangers)
        self._learner = Learner(gallery, self._namer) if learn_strangers else None
        self._sightings = self._run(frames)

    def __next__(self) -> Sighting:
        return next(self._sightings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def stop(self) -> None:
        """Read no more frames; the open sightings still come. Any thread or handler may call it."""
        self._stop.set()

    def close(self) -> None:
        """Let go of the source and finish the marked copy, giving no more sightings."""
        self._sightings.close()

    def _run(self, frames: Frames) -> Generator[Sighting, None, None]:
        try:
            yield from self._read(frames)
        except EndedEarlyError as error:
            self.ended_early = True
            log.warning("%s", error)
        except (Exception, KeyboardInterrupt):
            yield from self._ended(self._tracker.finish())
            raise
        yield from self._ended(self._tracker.finish())

    def _read(self, frames: Frames) -> Iterator[Sighting]:
        with closing(frames), closing(self._writer) if self._writer else nullcontext():
            for frame in frames:
                yield from self._ended(self._tracker.step(frame))
                for track in self._tracker.visible():
                    if (news := self._namer.announce(track)) and self._on_named:
                        self._on_named(news)
                if self._writer or self._on_frame:
                    self._show(frame)
                if self._stop.is_set():
                    break

    def _show(self, frame: Frame) -> None:
        size = frame.bgr.shape[1], frame.bgr.shape[0]
        places = ((location(t.view.face, size), t.announced) for t in self._tracker.visible())
        faces = [Face(place.box, place.eyes, name) for place, name in places]
        if self._on_frame:
            self._on_frame(frame.time, faces)
        if self._writer:
            mark(frame.bgr[..., ::-1], faces)  # The tracker has finished with the frame.
            self._writer.write(frame)

    def _ended(self, tracks: list[Track]) -> Iterator[Sighting]:
        for track in tracks:
            sighting = self._namer.verdict(track)
            yield sighting
            if self._learner and sighting.name is None:
                self._learner.meet(track)


watch = Watch

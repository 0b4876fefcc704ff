"""Watching a source, as users see it."""

import logging
import os
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Self

from mien._core.files import restrict_to_owner
from mien.errors import EndedEarlyError, UsageError
from mien.gallery.gallery import Gallery
from mien.media.draw import mark
from mien.media.video.frames import USUAL_RATE, Frame
from mien.media.video.writer import Writer
from mien.methods.contracts import location
from mien.types import FALSE_ALARMS, Face
from mien.video.announcing import Announcer
from mien.video.backlog import STALL
from mien.video.events import Event, Sighting
from mien.video.naming import Namer
from mien.video.sources import VideoSource, label_of, open_source
from mien.video.strangers import Learner
from mien.video.track import Track
from mien.video.tracker import Tracker

log = logging.getLogger("mien")


class Sightings(Iterator[Sighting]):
    """Gives each `Sighting` as it ends. Iterate over `events` instead to hear of arrivals too."""

    events: Generator[Event]

    def __init__(self) -> None:
        self.ended_early = False
        """Whether a source broke off. The sightings up to then are all given."""
        self._stop = threading.Event()

    def __next__(self) -> Sighting:
        return next(event.sighting for event in self.events if event.kind == "left")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def stop(self) -> None:
        """Read no more frames; the open sightings still come. Any thread or handler may call it."""
        self._stop.set()

    def close(self) -> None:
        """Let go of the source and finish the marked copy, giving no more sightings."""
        self.events.close()


class Watch(Sightings):
    """Follow the faces in a video, and give one `Sighting` for each, as they end.

    Args:
        source: A file, an RTSP or HTTP address, a camera's number, "-" for stdin, or an iterable
            of frames or of (seconds, frame).
        gallery: The people to name.
        false_alarms: The largest share of strangers that may get a name.
        label: What to call the source in sightings and messages.
        fps: The rate of frames that bring no time.
        live: Whether frames come when they come, so that stale ones are dropped.
        bgr: Whether frames that are arrays have OpenCV's order of colours.
        reconnect: Whether to wait for a camera that is unplugged. An address is always waited for.
        draw: An MP4 file to write a marked copy to.
        snapshots: A folder in which to keep the best face of each sighting.
        learn_strangers: Whether to enrol those who keep coming back, which stores the faces of
            people who did not ask for it.
        on_event: Called with each `Event` as it happens.
        on_named: Called with the sighting so far as soon as a face is named.
        on_frame: Called with each frame's time and faces.
    """

    def __init__(
        self,
        source: VideoSource,
        gallery: Gallery,
        *,
        false_alarms: float = FALSE_ALARMS,
        label: str | None = None,
        fps: float = USUAL_RATE,
        live: bool = False,
        bgr: bool = False,
        reconnect: bool = False,
        draw: str | os.PathLike[str] | None = None,
        snapshots: str | os.PathLike[str] | None = None,
        learn_strangers: bool = False,
        on_event: Callable[[Event], object] | None = None,
        on_named: Callable[[Sighting], object] | None = None,
        on_frame: Callable[[float, list[Face]], object] | None = None,
    ) -> None:
        super().__init__()
        self._on_event, self._on_named, self._on_frame = on_event, on_named, on_frame
        label = label or label_of(source)
        self._source = opened = open_source(
            source, label, self._stop, fps=fps, is_live=live, bgr=bgr, reconnect=reconnect
        )
        self._writer = None if draw is None else Writer(Path(draw), opened.rate, opened.file)
        self._namer = Namer(gallery, false_alarms)
        self._cropping = learn_strangers or snapshots is not None
        self._tracker = self._new_tracker()
        self._announcer = Announcer(self._namer, label, _private_folder(snapshots))
        self._learner = Learner(gallery, self._namer) if learn_strangers else None
        self.events = self._run()

    def _new_tracker(self) -> Tracker:
        return Tracker(self._namer.index.method, self._namer.match, cropping=self._cropping)

    def _run(self) -> Generator[Event]:
        try:
            yield from self._read()
        except EndedEarlyError as error:
            self.ended_early = True
            log.warning("%s", error)
        except Exception, KeyboardInterrupt:
            yield from self._ended(self._tracker.finish())
            raise
        yield from self._ended(self._tracker.finish())

    def _read(self) -> Iterator[Event]:
        frames, last = self._source.frames, 0.0
        with closing(frames), closing(self._writer) if self._writer else nullcontext():
            for frame in frames:
                yield from self._follow_gallery()
                if frame is None or (frame.clock and frame.time - last > STALL):
                    yield from self._ended(self._tracker.finish())
                if frame:
                    last = frame.time
                    yield from self._step(frame)
                if self._stop.is_set():
                    break

    def _follow_gallery(self) -> Iterator[Event]:
        """People may be enrolled or forgotten while a camera runs, even as they stand before it."""
        index = self._namer.latest_index()
        if index is self._namer.index:
            return
        if index.method is self._namer.index.method:
            self._namer.index = index
            self._tracker.rematch()
        else:  # A rebuild makes other embeddings.
            yield from self._ended(self._tracker.finish())
            self._namer.index = index
            self._tracker = self._new_tracker()

    def _step(self, frame: Frame) -> Iterator[Event]:
        self._announcer.attend(frame)
        yield from self._ended(self._tracker.step(frame))
        for track in self._tracker.visible():
            for event in self._announcer.news(track):
                if self._on_named and event.kind == "named":
                    self._on_named(event.sighting)
                yield self._told(event)
        if self._writer or self._on_frame:
            self._show(frame)

    def _show(self, frame: Frame) -> None:
        places = ((location(t.view.face, frame.size), t.announced) for t in self._tracker.visible())
        faces = [Face(place.box, place.eyes, name) for place, name in places]
        if self._on_frame:
            self._on_frame(frame.time, faces)
        if self._writer:
            mark(pixels := frame.pixels.copy(), faces)
            self._writer.write(frame, pixels)

    def _ended(self, tracks: list[Track]) -> Iterator[Event]:
        for track in tracks:
            for event in self._announcer.departure(track):
                yield self._told(event)
            if self._learner and event.sighting.name is None:
                self._learner.meet(track)

    def _told(self, event: Event) -> Event:
        if self._on_event:
            self._on_event(event)
        return event


def _private_folder(folder: str | os.PathLike[str] | None) -> Path | None:
    if folder is None:
        return None
    path = Path(folder).absolute()
    try:
        if not path.is_dir():
            path.mkdir(parents=True, exist_ok=True)
            restrict_to_owner(path)
    except OSError as error:
        raise UsageError(f"Could not make the folder {folder}: {error.strerror}.") from error
    return path


watch = Watch

"""Watching several sources in one process, with one copy of the models."""

import logging
import queue
import threading
from collections import Counter, deque
from collections.abc import Generator, Iterable, Mapping
from contextlib import suppress
from typing import Any

from mien._core.threads import cores
from mien.errors import UsageError, VideoError
from mien.gallery.gallery import Gallery
from mien.video.events import Event
from mien.video.sources import VideoSource, is_file, label_of
from mien.video.watching import Sightings, Watch

log = logging.getLogger("mien")


_MOST_UNREAD = 10_000
_PATIENCE = 0.1


class WatchAll(Sightings):
    """Watch several sources at once. One that is dead or damaged never holds up another.

    Each live source has a thread of its own, and files take turns on as many as there are cores.
    Callbacks run on those threads. A file that cannot be read is logged and sets `ended_early`,
    unless it is the only source.

    Args:
        sources: What `watch` takes, in a list, or in a mapping from the label of each.
        gallery: The people to name.
        **options: Those of `watch`. Here `reconnect` is on, and `draw` needs a single source.
    """

    def __init__(
        self,
        sources: Iterable[VideoSource] | Mapping[str, VideoSource],
        gallery: Gallery,
        **options: Any,
    ) -> None:
        super().__init__()
        if isinstance(sources, str):
            raise UsageError("Give a list of sources, or call mien.watch for one.")
        pairs = (
            sources.items() if isinstance(sources, Mapping) else ((label_of(s), s) for s in sources)
        )
        labelled = distinct_labels(pairs)
        if len(labelled) > 1 and options.get("draw") is not None:
            raise UsageError("A marked copy is of one source. Give each its own run.")
        options.setdefault("reconnect", True)
        self._gallery, self._options = gallery, options
        self._alone = len(labelled) == 1
        files = {} if self._alone else {k: file for k, file in labelled.items() if is_file(file)}
        self._files = deque(files.items())
        # A slip in the others is raised now, before any source has started.
        others = [self._watch(*pair) for pair in labelled.items() if pair[0] not in files]
        self._running: set[Watch] = set(others)
        self._unread: queue.Queue[Event | Exception | None] = queue.Queue(_MOST_UNREAD)
        self._dropped, self._closed = 0, False
        self.events = self._merged(others)

    def stop(self) -> None:
        super().stop()
        for watch in list(self._running):
            watch.stop()

    def _watch(self, label: str, source: VideoSource) -> Watch:
        return Watch(source, self._gallery, label=label, **self._options)

    def _merged(self, others: list[Watch]) -> Generator[Event]:
        turns = [self._next_files() for _ in range(min(cores(), len(self._files)))]
        jobs = [*([watch] for watch in others), *turns]
        threads = [threading.Thread(target=self._work, args=[job], daemon=True) for job in jobs]
        for thread in threads:
            thread.start()
        failure, busy = None, len(threads)
        try:
            while busy:
                if isinstance(news := self._unread.get(), Event):
                    yield news
                elif news is None:
                    busy -= 1
                else:
                    failure = failure or news
                    self.stop()
        finally:
            self._closed = True
            self.stop()
            for thread in threads:
                thread.join()
            if self._dropped:
                log.warning("%d events were dropped, since nothing read them.", self._dropped)
        if failure:
            raise failure

    def _next_files(self) -> Generator[Watch]:
        with suppress(IndexError):
            while not self._stop.is_set():
                label, file = self._files.popleft()
                try:
                    yield self._watch(label, file)
                except VideoError as error:
                    self._skip(error)

    def _work(self, watches: Iterable[Watch]) -> None:
        try:
            for watch in watches:
                self._running.add(watch)
                if self._stop.is_set():
                    watch.stop()
                self._relay(watch)
                self._running.discard(watch)
        except Exception as error:
            self._put(error)
        self._put(None)

    def _relay(self, watch: Watch) -> None:
        try:
            for event in watch.events:
                if not (event.sighting.start_time and self._unread.full()):
                    self._put(event)
                    continue
                if not self._dropped:  # A live source cannot wait, and its receivers still listen.
                    log.warning("Nothing reads the events, so new ones are dropped.")
                self._dropped += 1
        except VideoError as error:
            if self._alone:
                raise
            self._skip(error)
        self.ended_early |= watch.ended_early

    def _skip(self, error: VideoError) -> None:
        self.ended_early = True
        log.warning("%s", error)

    def _put(self, news: Event | Exception | None) -> None:
        while not self._closed:
            with suppress(queue.Full):
                return self._unread.put(news, timeout=_PATIENCE)
        return None


def distinct_labels[Labelled](pairs: Iterable[tuple[str, Labelled]]) -> dict[str, Labelled]:
    """Each source under its label. Those that would share one are numbered."""
    labelled, seen = {}, Counter[str]()
    for label, source in pairs:
        seen[label] += 1
        labelled[label if seen[label] == 1 else f"{label} ({seen[label]})"] = source
    return labelled


watch_all = WatchAll

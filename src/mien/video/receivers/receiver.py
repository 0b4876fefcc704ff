"""What every receiver shares: a bounded queue, retries, and an account of what was dropped."""

import logging
import threading
from abc import ABC, abstractmethod
from collections import deque
from typing import Self

from mien.video.events import Event

log = logging.getLogger("mien")

MOST_WAITING = 1000
# In seconds.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 1
_TIME_TO_FINISH = 3


class RefusedError(Exception):
    """Sending this event again would not help."""


class Receiver(ABC):
    """Call it with an event, which it delivers in order on a thread of its own. It never waits.

    Args:
        label: What to call it in messages.
    """

    def __init__(self, label: str) -> None:
        self.dropped = 0
        """The number of events that were given up."""
        self._label = label
        self._waiting: deque[Event] = deque()
        self._changed = threading.Condition()
        self._sending = self._closed = False
        self._trouble: str | None = None
        self._reported = 0
        threading.Thread(target=self._deliver_all, daemon=True).start()

    @abstractmethod
    def _send(self, event: Event) -> None:
        """Deliver an event, or raise `OSError` to try again later, or `RefusedError`."""

    def __call__(self, event: Event) -> None:
        with self._changed:
            self._waiting.append(event)
            self._trim()
            self._changed.notify_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Deliver what waits for as long as that goes on, and say how much was dropped."""
        with self._changed:
            while (left := self._undelivered()) and self._changed.wait_for(
                lambda: self._undelivered() < left, _TIME_TO_FINISH
            ):
                pass
            self.dropped += left
            self._closed, self._sending = True, False
            self._waiting.clear()
            self._changed.notify_all()
            self._report()

    def _undelivered(self) -> int:
        return len(self._waiting) + self._sending

    def _trim(self) -> None:
        if len(self._waiting) > MOST_WAITING:
            self._waiting.popleft()
            if self.dropped == self._reported:
                log.warning("%s is too far behind. Its oldest events are dropped.", self._label)
            self.dropped += 1

    def _report(self) -> None:
        if count := self.dropped - self._reported:
            log.warning("Events dropped on the way to %s: %d.", self._label, count)
        self._reported = self.dropped

    def _deliver_all(self) -> None:
        pause = _FIRST_PAUSE
        while event := self._next():
            failure = self._try(event)
            with self._changed:
                if self._closed:
                    return
                self._sending = False
                if isinstance(failure, OSError):
                    self._waiting.appendleft(event)
                    self._trim()
                    self._changed.wait_for(lambda: self._closed, pause)
                    pause = min(2 * pause, _LONGEST_PAUSE)
                    continue
                pause = _FIRST_PAUSE
                self.dropped += failure is not None
                if not self._waiting:
                    self._report()
                self._changed.notify_all()

    def _next(self) -> Event | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            self._sending = not self._closed
            return None if self._closed else self._waiting.popleft()

    def _try(self, event: Event) -> Exception | None:
        try:
            self._send(event)
        except (OSError, RefusedError) as error:
            reason = getattr(error, "strerror", None) or str(error)
            if reason != self._trouble:
                then = "Events wait for it." if isinstance(error, OSError) else "It is dropped."
                log.warning("Could not send an event to %s: %s. %s", self._label, reason, then)
            self._trouble = reason
            return error
        if self._trouble:
            log.info("%s takes events again.", self._label)
        self._trouble = None
        return None

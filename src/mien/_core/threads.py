"""Per-photo work on all cores, in input order and in bounded memory."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# A thread sleeps while OpenVINO runs its request, so it takes several to keep a core busy.
_THREADS_A_CORE = 2
_AHEAD_A_THREAD = 4
_CROWD = 32


class Pool(Generic[Item]):
    """Things that are slow to make and serve one thread at a time. They outlive the threads."""

    def __init__(self, make: Callable[[], Item]) -> None:
        self._make = make
        self._idle: list[Item] = []

    @contextmanager
    def borrowed(self) -> Iterator[Item]:
        """An idle item, or a new one. One that was in use when an error came is not kept."""
        try:
            item = self._idle.pop()
        except IndexError:
            item = self._make()
        yield item
        self._idle.append(item)


def fork_safe_lock() -> threading.Lock:
    """A module's lock, for which a fork waits, so that no child inherits it held.

    It lasts as long as the process. If two are ever held together, take the newer one first.
    """
    lock = threading.Lock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )
    return lock


def cores() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_crowd(
    work: Callable[[Item], Result], faces: Collection[Item], prepare: Callable[[], object]
) -> list[Result]:
    """Work on the faces of one photo. A crowd is worth all the cores, once `prepare` has run."""
    if len(faces) < _CROWD:
        return list(map(work, faces))
    prepare()
    return list(ordered_map(work, faces))


def ordered_map(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Iterator[Result]:
    """Like `map`, on all cores. Decoding and inference release the GIL."""
    workers = threads or cores() * _THREADS_A_CORE
    pending: deque[Future[Result]] = deque()
    pool, interrupted = ThreadPoolExecutor(workers), False
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > workers * _AHEAD_A_THREAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except KeyboardInterrupt:
        interrupted = True  # A thread may be waiting for a locked gallery.
        raise
    finally:
        pool.shutdown(wait=not interrupted, cancel_futures=True)

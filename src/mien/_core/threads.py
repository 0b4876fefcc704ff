"""Per-photo work on all cores, in input order and in bounded memory."""

import functools
import math
import os
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from mien.errors import UsageError

_AHEAD_A_THREAD = 4
_CROWD = 32
# Each core needs buffers of its own, so memory grows with their number.
_MOST_CORES_UNASKED, _MOST_THREADS = 8, 256


class Pool[Item]:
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
    """The number of cores to work on: MIEN_THREADS, or else those that this process may use."""
    if setting := os.environ.get("MIEN_THREADS", "").strip():
        if not (setting.isdecimal() and 1 <= int(setting) <= _MOST_THREADS):
            raise UsageError(f"MIEN_THREADS must be from 1 to {_MOST_THREADS}, not {setting!r}.")
        return int(setting)
    return max(1, math.ceil(min(os.process_cpu_count() or 1, _cpu_quota(), _MOST_CORES_UNASKED)))


@functools.cache
def _cpu_quota(root: Path = Path("/")) -> float:
    """How many cores' time a container or a systemd unit allows, by cgroups of either version."""
    groups, quotas = root / "sys/fs/cgroup", [math.inf]
    limits = [[groups / "cpu.max"], [groups / f"cpu/cpu.cfs_{x}_us" for x in ("quota", "period")]]
    with suppress(OSError):
        own = Path((root / "proc/self/cgroup").read_text().rpartition("0::/")[2].strip())
        limits += ([groups / group / "cpu.max"] for group in (own, *own.parents))
    for files in limits:
        with suppress(OSError, ValueError):  # With no limit, the quota is "max" or -1.
            quota, period = map(int, " ".join(file.read_text() for file in files).split())
            quotas += [quota / period] * (quota > 0)
    return min(quotas)


def map_crowd[Item, Result](
    work: Callable[[Item], Result], faces: Collection[Item], prepare: Callable[[], object]
) -> list[Result]:
    """Work on the faces of one photo. A crowd is worth all the cores, once `prepare` has run."""
    if len(faces) < _CROWD:
        return list(map(work, faces))
    prepare()
    return list(ordered_map(work, faces))


def ordered_map[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Iterator[Result]:
    """Like `map`, on all cores. Decoding and inference release the GIL."""
    workers = threads or cores()
    pool, interrupted = ThreadPoolExecutor(workers), False
    try:
        yield from pool.map(work, items, buffersize=workers * _AHEAD_A_THREAD + 1)
    except KeyboardInterrupt:
        interrupted = True  # A thread may be waiting for a locked gallery.
        raise
    finally:
        pool.shutdown(wait=not interrupted, cancel_futures=True)

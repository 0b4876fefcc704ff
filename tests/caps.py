"""Running a block under a cap on memory, and a guard against hanging."""

import functools
import re
import resource
import signal
from contextlib import contextmanager
from pathlib import Path

from threadpoolctl import ThreadpoolController

STATUS = Path("/proc/self/status")
blas = functools.cache(ThreadpoolController)  # Made once the tests have loaded their libraries.


class Hung(BaseException):
    """Not an `Exception`, which a reader might turn into an error of its own."""


def hung(*_):
    raise Hung


@contextmanager
def capped(megabytes, seconds=120):
    """The block may allocate this much on top of what the process holds. Only Linux enforces it."""
    before, handler = resource.getrlimit(resource.RLIMIT_DATA), signal.signal(signal.SIGALRM, hung)
    if STATUS.exists():
        held = 1024 * int(re.search(r"VmData:\s+(\d+)", STATUS.read_text())[1])
        resource.setrlimit(resource.RLIMIT_DATA, (held + megabytes * 10**6, before[1]))
    signal.alarm(seconds)
    try:
        with blas().limit(limits=1):  # Each further thread takes a buffer.
            yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, handler)
        resource.setrlimit(resource.RLIMIT_DATA, before)

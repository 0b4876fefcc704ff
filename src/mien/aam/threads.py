"""Keeping BLAS to one thread. A search is many small products, and cores go to photos instead.

On a busy machine, waking BLAS's threads for each product makes a fit thirty times slower.
"""

import functools
import threading
from contextlib import ContextDecorator
from typing import Any

from threadpoolctl import ThreadpoolController

_controller = functools.cache(ThreadpoolController)


class _OneBlasThread(ContextDecorator):
    """The limit is the process's, so the first thread in sets it and the last one out lifts it."""

    def __init__(self) -> None:
        self._lock, self._inside = threading.Lock(), 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._limit = _controller().limit(limits=1, user_api="blas")
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limit.restore_original_limits()


one_blas_thread = _OneBlasThread()

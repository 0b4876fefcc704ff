"""Giving back the memory of large pictures, once those stop coming.

A network's buffers would otherwise stay at their largest, which is 50 MB for each megapixel.
"""

import ctypes
import os
import sys
from contextlib import suppress
from time import monotonic
from typing import Any

_LARGE_PIXELS, _PASSES_BEFORE_RELEASE = 1_250_000, 32
_SECONDS_BETWEEN_TRIMS = 0.5  # One takes a few milliseconds.

# The passes left to each model that holds large buffers. A miscount only moves the moment.
_swollen: dict[Any, int] = {}
_next_trim = 0.0


def after_pass(model: Any, pixels: int) -> None:
    """Note that a compiled `model` has run on so many `pixels`, and free what is due."""
    global _next_trim
    for other, passes in _swollen.copy().items():
        _swollen[other] = passes - 1
        if passes <= 0:
            with suppress(RuntimeError):  # It refuses while it is busy, so a later pass tries.
                other.release_memory()
                _swollen.pop(other, None)
    if pixels > _LARGE_PIXELS:
        _swollen[model] = _PASSES_BEFORE_RELEASE
    if monotonic() > _next_trim:
        _next_trim = monotonic() + _SECONDS_BETWEEN_TRIMS
        _trim_heap()


def _trim_heap() -> None:
    """glibc keeps what each thread frees for that thread, until it is asked to give it back."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_swollen.clear)

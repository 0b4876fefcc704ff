"""OpenVINO, with its usage reporting off, and set up to run one picture on the caller's thread."""

import ctypes
import os
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mien._core.linalg import Array

# Importing OpenVINO sends usage data unless this module is absent.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino as ov  # noqa: E402

__all__ = ["CORE", "compile_for", "infer", "kept", "ov", "settings"]

CORE = ov.Core()
_SETTINGS = {
    # One photo a core is faster than all cores on each photo, and handing over to a thread is slow.
    "NUM_STREAMS": 1,
    "INFERENCE_NUM_THREADS": 1,
    "ENABLE_CPU_PINNING": False,
    # The default keeps the code for every size of photo ever seen, which grows to gigabytes.
    "CPU_RUNTIME_CACHE_CAPACITY": 200,
}

_kept: list[Any] = []


def kept(thing: Any) -> Any:
    """Never free a compiled model, or what it was made from.

    OpenVINO hands the threads of a freed model on to the next one. In a forked child they are gone,
    and the next one would wait for ever.
    """
    _kept.append(thing)
    return thing


def settings(precision: str) -> dict[str, object]:
    """For a model whose floating-point layers run in "f32" or "bf16"."""
    return {**_SETTINGS, "INFERENCE_PRECISION_HINT": precision}


def compile_for(graph: Any, precision: str) -> Any:
    """The graph, compiled for this processor in "f32" or "bf16"."""
    return kept(CORE.compile_model(graph, "CPU", settings(precision)))


def infer(request: Any, pixels: NDArray[np.uint8]) -> Array:
    """The output for one picture."""
    output: Array = request.infer(ov.Tensor(pixels[None]))[0][0]
    return output


if hasattr(os, "register_at_fork"):
    # A child cannot free its parent's models, even as it exits.
    os.register_at_fork(
        after_in_child=lambda: ctypes.pythonapi.Py_IncRef(ctypes.py_object((CORE, *_kept)))
    )

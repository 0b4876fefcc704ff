"""The one module that talks to OpenVINO."""

import ctypes
import hashlib
import io
import math
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mien._core.files import replacing
from mien._core.linalg import Array, unit
from mien._core.threads import Pool, cores
from mien.errors import ModelError
from mien.models.files import Model, cache_folder

# Importing OpenVINO sends usage data unless this module is absent.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino as ov  # noqa: E402

_CACHE_VERSION = 1
_LEAST_COSINE_TO_F32 = 0.999
_CHECK_SIDE = 128
_LARGE_PIXELS, _PASSES_BEFORE_RELEASE = 1_250_000, 32
_SECONDS_BETWEEN_TRIMS = 2  # One takes a few milliseconds.
_CORE = ov.Core()

# A lock for each model, so that several load at once.
_loading: dict[str, threading.Lock] = {}
# Each model is compiled once in a process.
_runners: dict[str, "_Runner"] = {}
# OpenVINO hands the threads of a freed model on to the next one. In a forked child they are gone,
# and the next one would wait for ever. So no compiled model is freed.
_compiled: list[Any] = []


class Network:
    """A model that takes one uint8 RGB picture. It loads on first use.

    Any thread may call it, and so may a forked process, which loads it again.
    """

    def __init__(self, model: Model, side: int | None, outputs: Sequence[str | int] = (0,)) -> None:
        """`side` is the input's width and height, or None if any size goes."""
        self._model, self._side, self._outputs = model, side, outputs
        card = model.card
        self._key = repr((card.sha256, card.channels, card.mean, card.std, side, outputs))
        self._verified = False

    def load(self) -> None:
        """Verify the file and compile it now, so that a bad model fails before any photo."""
        if self._verified and self._key in _runners:
            return
        with _loading.setdefault(self._key, threading.Lock()):
            if not self._verified:
                self._model.fetch()
                self._verified = True
            if self._key not in _runners:
                _runners[self._key] = _Runner(self._compile())

    def __call__(self, pixels: NDArray[np.uint8]) -> Array:
        """The outputs, flattened and joined."""
        self.load()
        return _runners[self._key](pixels)

    def _compile(self) -> Any:
        try:
            return _load(self._model, self._side, self._outputs, _cache_file(self._key))
        except RuntimeError as error:
            path, reason = self._model.path, str(error).strip().splitlines()[-1]
            raise ModelError(f"{path} does not run as its card describes: {reason}") from error


class _Runner:
    """Runs a compiled model, and frees the buffers of a large picture once those stop coming.

    Each core's buffers would otherwise stay at their largest, which is 50 MB for each megapixel.
    """

    _next_trim = 0.0

    def __init__(self, compiled: Any) -> None:
        self._compiled, self._requests = compiled, Pool(compiled.create_infer_request)
        self._passes_left = math.inf  # Threads may miscount, which only moves the moment.

    def __call__(self, pixels: NDArray[np.uint8]) -> Array:
        with self._requests.borrowed() as request:
            output = _infer(request, pixels)
        self._passes_left -= 1
        if math.prod(pixels.shape[:2]) > _LARGE_PIXELS:
            self._passes_left = _PASSES_BEFORE_RELEASE
        elif self._passes_left <= 0:
            with suppress(RuntimeError):  # It refuses while a core is busy, so a later pass tries.
                self._compiled.release_memory()
                self._passes_left = math.inf
        if monotonic() > _Runner._next_trim:
            _Runner._next_trim = monotonic() + _SECONDS_BETWEEN_TRIMS
            _trim_heap()
        return output


def _trim_heap() -> None:
    """glibc keeps what each thread frees for that thread, until it is asked to give it back."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _abandon_inherited() -> None:
    """A child can neither run its parent's models nor free them, even as it exits."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object((_CORE, *_compiled, *_runners.values())))
    _runners.clear()
    _loading.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon_inherited)


def _infer(request: Any, pixels: NDArray[np.uint8]) -> Array:
    output: Array = request.infer(ov.Tensor(pixels[None]))[0][0]
    return output


def _settings() -> dict[str, object]:
    return {
        # One photo a core is faster than all cores on each photo.
        "NUM_STREAMS": cores(),
        "INFERENCE_NUM_THREADS": cores(),
        "ENABLE_CPU_PINNING": False,
        # The default keeps the code for every size of photo ever seen, which grows to gigabytes.
        "CPU_RUNTIME_CACHE_CAPACITY": 200,
    }


def _abilities() -> Any:
    return _CORE.get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def _cache_file(network: str) -> Path:
    processor = _CORE.get_property("CPU", "FULL_DEVICE_NAME")
    key = _CACHE_VERSION, network, ov.__version__, processor, _abilities()
    return cache_folder() / "compiled" / hashlib.sha256(repr(key).encode()).hexdigest()


def _kept(compiled: Any) -> Any:
    _compiled.append(compiled)
    return compiled


def _load(model: Model, side: int | None, outputs: Sequence[str | int], cached: Path) -> Any:
    """Compiling takes several times longer than the rest of a start, so the result is cached."""
    with suppress(OSError, RuntimeError):
        content = cached.read_bytes()
        if hashlib.sha256(content[32:]).digest() == content[:32]:
            return _kept(_CORE.import_model(content[32:], "CPU", _settings()))

    graph = _graph(model, side, outputs)
    compiled = _compile(graph, "f32")
    if "BF16" in _abilities():
        # It is listed even where ONEDNN_MAX_CPU_ISA forbids it, and then fails to compile.
        with suppress(RuntimeError):
            reduced = _compile(graph, "bf16")
            if _agree(compiled, reduced, side or _CHECK_SIDE):
                compiled = reduced
    with suppress(OSError):  # A read-only or full disk costs only time.
        _save(compiled, cached)
    return compiled


def _graph(model: Model, side: int | None, outputs: Sequence[str | int]) -> Any:
    """The model with the card's preprocessing in front, and its outputs joined into one."""
    graph = _CORE.read_model(model.path)
    graph.reshape([1, 3, side or -1, side or -1])
    steps = ov.preprocess.PrePostProcessor(graph)
    steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    steps.input().model().set_layout(ov.Layout("NCHW"))
    prepare = steps.input().preprocess().convert_element_type(ov.Type.f32)
    if model.card.channels == "BGR":
        prepare.reverse_channels()
    if (model.card.mean, model.card.std) != (0, 1):
        prepare.mean(model.card.mean).scale(model.card.std)
    graph = steps.build()
    sources = [graph.output(name).get_node().input_value(0) for name in outputs]
    rows = [ov.opset13.reshape(source, np.array([1, -1]), False) for source in sources]
    joined = ov.opset13.convert(ov.opset13.concat(rows, 1), ov.Type.f32)
    return ov.Model([joined], graph.get_parameters())


def _compile(graph: Any, precision: str) -> Any:
    settings = _settings() | {"INFERENCE_PRECISION_HINT": precision}
    return _kept(_CORE.compile_model(graph, "CPU", settings))


def _agree(exact: Any, reduced: Any, side: int) -> bool:
    """Whether reduced precision leaves the outputs alone, on blotchy pictures."""
    blotches = np.random.default_rng(0).integers(40, 216, (4, side // 8, side // 8, 3), np.uint8)
    pictures = blotches.repeat(8, axis=1).repeat(8, axis=2)
    requests = exact.create_infer_request(), reduced.create_infer_request()
    pairs = [[unit(_infer(request, picture)) for request in requests] for picture in pictures]
    return all(first @ second >= _LEAST_COSINE_TO_F32 for first, second in pairs)


def _save(compiled: Any, path: Path) -> None:
    stream = io.BytesIO()
    compiled.export_model(stream)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_bytes(hashlib.sha256(stream.getvalue()).digest() + stream.getvalue())

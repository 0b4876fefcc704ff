"""Compiling a model for this processor, which is slow, and caching the result."""

import hashlib
import io
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mien._core.files import replacing
from mien._core.threads import fork_safe_lock
from mien.models.engine import CORE, kept, ov, settings
from mien.models.files import Model, cache_folder
from mien.models.precision import fastest, has_bfloat16, instruction_limit

Shape = tuple[int, int]
"""A height and a width."""

_CACHE_VERSION = 8
_PRECISIONS = "f32", "bf16"
_CHECK_SHAPE = 128, 128
_CHECKSUM_BYTES = 8
# A child that is forked while a network is compiled would inherit OpenVINO half set up.
_building = fork_safe_lock()


class Compiled:
    """A network as OpenVINO exports it, followed by the precision to run it in."""

    def __init__(self, content: NDArray[np.uint8]) -> None:
        self._tensor = kept(ov.Tensor(kept(content)[:-1], shared_memory=True))
        self._precision = _PRECISIONS[content[-1]]

    def copy(self) -> Any:
        """One more compiled model. Left to itself, an import would take the default precision."""
        return kept(CORE.import_model(self._tensor, "CPU", settings(self._precision)))


def compiled(model: Model, shape: Shape | None, outputs: Sequence[str | int]) -> Compiled:
    """From the cache if it is there and whole. With no `shape`, it takes pictures of any size."""
    path = _cache_file(model, shape, outputs)
    with suppress(OSError, ValueError):
        # Mapped, not read: OpenVINO then uses the weights where they lie.
        content, checksum = np.split(np.memmap(path, np.uint8, "c"), [-_CHECKSUM_BYTES])
        if _checksum(content) == checksum.tobytes():
            return Compiled(content)
    with _building:
        graph = _graph(model, shape, outputs)
        chosen, precision = fastest(graph, shape or _CHECK_SHAPE, model.card.quantise)
        chosen.export_model(stream := io.BytesIO())
    fresh = np.append(
        np.frombuffer(stream.getvalue(), np.uint8), np.uint8(_PRECISIONS.index(precision))
    )
    with suppress(OSError):  # A read-only or full disk costs only time.
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(fresh.tobytes() + _checksum(fresh))
    return Compiled(fresh)


def _checksum(content: NDArray[np.uint8]) -> bytes:
    """A plain sum finds a damaged file, at a tenth of the cost of a hash."""
    words = len(content) // 8 * 8
    total = int(content[:words].view(np.uint64).sum()) + int(content[words:].sum())
    # With the size added, a file of nothing but zeros does not pass.
    return ((total + len(content) + 1) % 2**64).to_bytes(_CHECKSUM_BYTES)


def _cache_file(model: Model, shape: Shape | None, outputs: Sequence[str | int]) -> Path:
    card, processor = model.card, CORE.get_property("CPU", "FULL_DEVICE_NAME")
    network = card.sha256, card.mean, card.std, card.quantise, shape, outputs
    machine = ov.__version__, processor, has_bfloat16(), instruction_limit()
    key = hashlib.sha256(repr((_CACHE_VERSION, network, machine)).encode()).hexdigest()
    return cache_folder() / "compiled" / key


def _as_floats(pixels: Any) -> Any:
    """Converted as plain rows. OpenVINO would otherwise transpose the bytes there and back."""
    rows = ov.opset13.convert(ov.opset13.reshape(pixels, np.array([0, 0, -1]), True), ov.Type.f32)
    return ov.opset13.reshape(rows, np.array([0, 0, -1, 3]), True).output(0)


def _graph(model: Model, shape: Shape | None, outputs: Sequence[str | int]) -> Any:
    """The model with the card's scaling in front, and its outputs joined, as logits."""
    graph = CORE.read_model(model.path)
    graph.reshape([1, 3, *(shape or (-1, -1))])
    steps = ov.preprocess.PrePostProcessor(graph)
    steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    steps.input().model().set_layout(ov.Layout("NCHW"))
    prepare = steps.input().preprocess().custom(_as_floats)
    if (model.card.mean, model.card.std) != (0, 1):
        prepare.mean(model.card.mean).scale(model.card.std)
    graph = steps.build()
    sources = [graph.output(name).get_node().input_value(0) for name in outputs]
    # Whether a last sigmoid is rounded depends on the shape, so it is left to the caller.
    sources = [
        source.get_node().input_value(0)
        if source.get_node().get_type_name() == "Sigmoid"
        else source
        for source in sources
    ]
    rows = [ov.opset13.reshape(source, np.array([1, -1]), False) for source in sources]
    joined = ov.opset13.convert(ov.opset13.concat(rows, 1), ov.Type.f32)
    return ov.Model([joined], graph.get_parameters())

"""Choosing the fastest arithmetic that leaves a network's outputs alone on this processor."""

import os
import platform
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mien._core.linalg import Array, unit
from mien.models.engine import CORE, compile_for, infer
from mien.models.quantising import quantised
from mien.models.samples import Pixels, mirrored, sample_faces, tinted, turned

# The least mean cosine to the outputs in float32. At this, a score moves by about 0.005.
_LEAST_COSINE = 0.998
_BEFORE_BFLOAT16 = re.compile(r"SSE41|AVX|AVX2\w*|AVX512_CORE(_VNNI)?", re.IGNORECASE)
_BLOTCHES, _BLOTCH_SIDE = 4, 8


def has_bfloat16() -> bool:
    """OpenVINO lists it even where oneDNN may not use it, and then emulates it slowly, or fails."""
    is_listed = "BF16" in CORE.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return is_listed and not _BEFORE_BFLOAT16.fullmatch(instruction_limit())


def instruction_limit() -> str:
    """The newest instructions that the environment lets oneDNN use, if it names any."""
    return os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA") or ""


def fastest(graph: Any, shape: tuple[int, int], quantise: bool) -> tuple[Any, str]:
    """The compiled graph, and the precision of its layers that are not on integers.

    Args:
        graph: An OpenVINO model that takes one picture.
        shape: A height and width that it takes.
        quantise: Whether to try integers, for which it must take aligned faces.
    """
    pictures = tinted(sample_faces()) if quantise else _blotches(shape)
    exact = compile_for(graph, "f32")
    expected = _outputs(exact, pictures)
    for candidate, precision in _candidates(graph, quantise):
        reduced = compile_for(candidate, precision)
        if np.vecdot(expected, _outputs(reduced, pictures)).mean() >= _LEAST_COSINE:
            return reduced, precision
    return exact, "f32"


def _candidates(graph: Any, quantise: bool) -> Iterator[tuple[Any, str]]:
    precision = "bf16" if has_bfloat16() else "f32"
    # OpenVINO's integer layers have been measured to be faster on x86 alone.
    if quantise and platform.machine().lower() in ("x86_64", "amd64"):
        faces = sample_faces()
        yield quantised(graph, faces + tinted(mirrored(faces) + turned(faces))), precision
    if precision != "f32":
        yield graph, precision


def _blotches(shape: tuple[int, int]) -> list[Pixels]:
    cells = _BLOTCHES, shape[0] // _BLOTCH_SIDE, shape[1] // _BLOTCH_SIDE, 3
    blotches = np.random.default_rng(0).integers(40, 216, cells, np.uint8)
    return list(blotches.repeat(_BLOTCH_SIDE, axis=1).repeat(_BLOTCH_SIDE, axis=2))


def _outputs(model: Any, pictures: Sequence[Pixels]) -> Array:
    request = model.create_infer_request()
    return unit(np.array([infer(request, picture) for picture in pictures]))

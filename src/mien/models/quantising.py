"""Post-training quantisation: a network's widest layers on 8-bit integers.

One range for a whole layer's input loses too much, since its channels differ widely. So each
channel gets its own, and the steps are folded into the weights that follow (as in SmoothQuant, Xiao
et al. 2023). The bias takes up the mean error of rounding those (Nagel et al. 2019).
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mien._core.linalg import Array
from mien.models.engine import compile_for, infer, ov
from mien.models.samples import Pixels

op = ov.opset13

# A narrower layer waits for memory, not for arithmetic, and has few inputs to average errors over.
_LEAST_CHANNELS = 64
_TOP = 255
# Without the VNNI instructions, the products of two neighbouring weights are summed in 16 bits.
_LARGEST_PAIR = 127
# Real faces reach further than a few samples do, most of all in channels that those left quiet.
_HEADROOM, _LEAST_EFFECT = 1.4, 1.0


class _Layer(NamedTuple):
    """A linear layer with no padding, so that an offset in its input is a constant bias."""

    node: Any
    source: Any
    """Its input, as (1, channels, height, width)."""
    weights: Array
    """As (outputs, channels, places)."""


def quantised(graph: Any, pictures: Sequence[Pixels]) -> Any:
    """A copy of the graph with integer layers.

    Args:
        graph: An OpenVINO model that takes one picture of a fixed shape.
        pictures: Typical inputs, on which each channel's range is measured.
    """
    graph = graph.clone()
    layers = [layer for node in graph.get_ordered_ops() if (layer := _as_layer(node))]
    if not layers:
        return graph
    ranges = _ranges(graph, layers, pictures)
    # The last goes first, since one layer's output may be the next one's source.
    for layer, measured in reversed(list(zip(layers, ranges, strict=True))):
        layer.node.output(0).replace(_on_integers(layer, *measured).output(0))
    return graph


def _as_layer(node: Any) -> _Layer | None:
    kind, settings = node.get_type_name(), node.get_attributes
    if kind == "Convolution" and list(node.input_value(1).shape)[2:] == [1, 1]:
        source = node.input_value(0)
        is_plain = not any([*settings()["pads_begin"], *settings()["pads_end"]])
    elif kind == "MatMul" and node.input_value(0).get_node().get_type_name() == "Reshape":
        source = node.input_value(0).get_node().input_value(0)
        is_plain = settings()["transpose_b"] and list(node.input_value(0).shape)[:-1] == [1]
    else:
        return None
    weights, shape = node.input_value(1).get_node(), list(source.shape)
    is_wide = len(shape) == 4 and shape[1] >= _LEAST_CHANNELS and shape[1] % 2 == 0
    if not (is_plain and is_wide and weights.get_type_name() == "Constant"):
        return None
    return _Layer(node, source, weights.data.reshape(len(weights.data), shape[1], -1))


def _ranges(
    graph: Any, layers: list[_Layer], pictures: Sequence[Pixels]
) -> list[tuple[Array, Array, Array]]:
    """For each layer, the least, mean and greatest value in each channel of its input."""
    rows = [
        op.concat([reduce(layer.source, np.array([2, 3])) for layer in layers], 1)
        for reduce in (op.reduce_min, op.reduce_mean, op.reduce_max)
    ]
    probe = ov.Model([op.concat(rows, 1)], graph.get_parameters())
    request = compile_for(probe, "f32").create_infer_request()
    seen = np.array([infer(request, picture).reshape(3, -1) for picture in pictures])
    table = np.array([seen[:, 0].min(axis=0), seen[:, 1].mean(axis=0), seen[:, 2].max(axis=0)])
    ends = np.cumsum([layer.weights.shape[1] for layer in layers])
    return [(low, mean, high) for low, mean, high in np.split(table, ends[:-1], axis=1)]


def _on_integers(layer: _Layer, low: Array, mean: Array, high: Array) -> Any:
    """A node that gives the layer's output from unsigned inputs and signed weights."""
    tiny = np.float32(1e-12)
    effects = (high - low) * np.linalg.norm(layer.weights, axis=(0, 2))
    least = _LEAST_EFFECT * np.median(effects)
    widening = _HEADROOM * np.divide(least, effects, np.ones_like(low), where=effects > 0).clip(1)
    step = (widening * (high - low) / _TOP).clip(tiny)
    # Zero falls on a step, since a rectifier gives many values at or near it.
    low = np.round((mean + widening * (low - mean)) / step) * step

    folded = layer.weights * step[:, None]
    pairs = folded.reshape(len(folded), -1, 2)
    reach = np.maximum(np.abs(pairs.sum(axis=2)).max(axis=1), np.abs(pairs).max(axis=(1, 2)))
    scale = reach.clip(tiny) / _LARGEST_PAIR
    integers = np.round(folded / scale[:, None, None])
    bias = layer.weights.sum(axis=2) @ mean - scale * (integers.sum(axis=2) @ ((mean - low) / step))

    limits = (_along(1, 4, limit) for limit in (low, low + _TOP * step, 0, _TOP))
    inputs = op.fake_quantize(layer.source, *limits, _TOP + 1)
    shape = list(layer.node.input_value(1).shape)
    weights = op.convert(op.constant(integers.astype(np.int8).reshape(shape)), ov.Type.f32)
    weights = op.multiply(weights, _along(0, len(shape), scale))
    if layer.node.get_type_name() == "MatMul":
        flat = op.reshape(inputs, np.array([1, math.prod(shape[1:])]), False)
        product = op.matmul(flat, weights, False, True)
    else:
        strides = layer.node.get_attributes()["strides"]
        product = op.convolution(inputs, weights, strides, [0, 0], [0, 0], [1, 1])
    return op.add(product, _along(1, len(shape), bias))


def _along(axis: int, rank: int, values: Array | float) -> Any:
    """A constant that broadcasts its values along one axis."""
    shape = [-1 if other == axis else 1 for other in range(rank)]
    return op.constant(np.asarray(values, np.float32).reshape(shape))

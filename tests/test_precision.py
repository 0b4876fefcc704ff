"""Reduced arithmetic is used only where it leaves a network's outputs alone."""

import platform
import subprocess
import sys

import numpy as np
import pytest

import mien
from mien._core.linalg import unit
from mien.models import compiling, files, precision
from mien.models.engine import compile_for, infer, ov
from mien.models.quantising import quantised
from mien.models.runtime import Network

op = ov.opset13
on_x86 = pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs x86")


def small_network(rng):
    """Its channels differ by a factor of 10,000, lie off centre, and include a dead one."""
    pixels = op.parameter([1, 4, 4, 3], ov.Type.u8)
    x = op.transpose(op.convert(pixels, ov.Type.f32), np.array([0, 3, 1, 2]))
    gains = np.geomspace(0.01, 100, 64).astype("f4")[:, None, None, None]
    first = rng.normal(size=(64, 3, 1, 1)).astype("f4") * gains
    first[5] = 0
    for weights in (first, rng.normal(size=(64, 64, 1, 1)).astype("f4") / gains[:, 0]):
        x = op.convolution(x, op.constant(weights), [1, 1], [0, 0], [0, 0], [1, 1])
    last = op.constant(rng.normal(size=(32, 1024)).astype("f4"))
    flat = op.reshape(x, np.array([1, -1]), False)
    return ov.Model([op.matmul(flat, last, False, True)], [pixels])


def outputs(graph, pictures):
    request = compile_for(graph, "f32").create_infer_request()
    return np.array([infer(request, picture) for picture in pictures])


def test_a_network_on_integers_gives_the_outputs_of_the_original():
    rng = np.random.default_rng(0)
    graph, pictures = small_network(rng), rng.integers(0, 256, (60, 4, 4, 3), np.uint8)
    expected = outputs(graph, pictures[30:])
    reduced = quantised(graph, pictures[:30])
    kinds = [node.get_type_name() for node in reduced.get_ordered_ops()]
    assert (kinds.count("FakeQuantize"), kinds.count("Convolution")) == (2, 2)
    error = outputs(reduced, pictures[30:]) - expected
    assert 0 < np.sqrt(np.mean(error**2)) < 0.03 * expected.std(axis=0).mean()
    assert np.array_equal(outputs(graph, pictures[30:]), expected)


@pytest.mark.parametrize("model", [files.detector, files.embedder])
def test_a_model_that_fails_the_check_stays_in_float32(models, tmp_path, monkeypatch, model):
    monkeypatch.setenv("MIEN_CACHE", str(tmp_path))
    monkeypatch.setattr(precision, "_LEAST_COSINE", 1.1)
    shape = (112, 112) if model is files.embedder else (64, 64)
    for _ in ("compiled", "cached"):
        network = compiling.compiled(model(), shape, [0]).copy()
        assert network.get_property("INFERENCE_PRECISION_HINT").get_type_name() == "f32"
        assert not integer_layers(network)


def integer_layers(network):
    nodes = network.get_runtime_model().get_ordered_ops()
    return sum(
        node.rt_info["runtimePrecision"] == "u8" and node.rt_info["layerType"] == "Convolution"
        for node in nodes
    )


@on_x86
def test_sface_runs_on_integers_and_stays_true_on_real_faces(models, shared):
    photos = sorted(shared.glob("data/lfw/B*/*.jpg"))[:40]
    crops = [mien.embed(photo)[0].aligned for photo in photos]
    assert integer_layers(compiling.compiled(files.embedder(), (112, 112), (0,)).copy()) == 12
    exact = unit(outputs(compiling._graph(files.embedder(), (112, 112), (0,)), crops))
    reduced = unit(np.array(list(map(Network(files.embedder(), 112), crops))))
    assert np.median(np.vecdot(exact, reduced)) > 0.998
    assert np.abs(reduced @ exact.T - exact @ exact.T).mean() < 0.005


def test_another_embedder_is_not_put_on_integers(second_models):
    assert not integer_layers(compiling.compiled(files.embedder(), (112, 112), (0,)).copy())


SATURATING = """
import numpy as np
from mien.models.engine import compile_for, infer, ov
from mien.models import quantising
op, quantising._HEADROOM = ov.opset13, 1
pixels = op.parameter([1, 4, 4, 64], ov.Type.u8)
x = op.transpose(op.convert(pixels, ov.Type.f32), np.array([0, 3, 1, 2]))
x = op.convolution(x, op.constant(np.ones((16, 64, 1, 1), "f4")), [1, 1], [0, 0], [0, 0], [1, 1])
black, white = (np.full((4, 4, 64), level, np.uint8) for level in (0, 255))
graph = quantising.quantised(ov.Model([x], [pixels]), [black, white])
print(infer(compile_for(graph, "f32").create_infer_request(), white).mean())
"""


@on_x86
def test_integer_sums_do_not_overflow_on_a_processor_without_vnni(monkeypatch):
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "AVX2")
    output = subprocess.check_output([sys.executable, "-c", SATURATING], text=True)
    assert float(output) == pytest.approx(64 * 255, rel=0.01)

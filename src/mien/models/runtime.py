"""Running a network from any thread, on a copy of it for each core."""

import math
import os
import threading
from collections import Counter
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mien._core.linalg import Array
from mien._core.threads import Pool, cores
from mien.errors import ModelError
from mien.models import memory
from mien.models.compiling import Compiled, Shape, compiled
from mien.models.engine import infer, kept
from mien.models.files import Model

# The buffers of a network for one shape are never freed.
_USES_OF_A_COMMON_SHAPE, _MOST_FIXED_SHAPES, _MOST_FIXED_PIXELS = 32, 5, 600_000

# A lock for each model, so that several load at once.
_loading: dict[object, threading.Lock] = {}
# Each model is loaded once in a process.
_runners: dict[object, _Runner] = {}


class Network:
    """A model that takes one uint8 RGB picture. It loads on first use.

    Any thread may call it, and so may a forked process, which loads it again.
    """

    def __init__(self, model: Model, side: int | None, outputs: Sequence[str | int] = (0,)) -> None:
        """`side` is the input's width and height, or None if any size goes."""
        self._model, self._outputs = model, outputs
        self._shape = (side, side) if side else None
        card = model.card
        self._key = repr((card.sha256, card.mean, card.std, card.quantise, outputs))
        self._verified = False
        self._uses = Counter[Shape]()
        self._fixed: set[Shape] = set()

    def load(self) -> None:
        """Verify the file and compile it now, so that a bad model fails before any photo."""
        self._runner(self._shape)

    def __call__(self, pixels: NDArray[np.uint8]) -> Array:
        """The outputs, flattened and joined. One that ends in a sigmoid comes as logits."""
        if self._model.card.channels == "BGR":
            pixels = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))
        return self._runner(self._shape or self._if_common(pixels.shape[:2]))(pixels)

    def _if_common(self, shape: Shape) -> Shape | None:
        """Compiled for one shape, a network gives the same outputs in two thirds of the time."""
        self._uses[shape] += 1
        if self._uses[shape] == _USES_OF_A_COMMON_SHAPE:
            fixed = {*self._fixed, shape}
            if (
                len(fixed) <= _MOST_FIXED_SHAPES
                and sum(map(math.prod, fixed)) <= _MOST_FIXED_PIXELS
            ):
                self._runner(shape)  # Other threads go on with the network for any shape.
                self._fixed.add(shape)
        return shape if shape in self._fixed else None

    def _runner(self, shape: Shape | None) -> _Runner:
        key = self._key, shape
        if not (self._verified and key in _runners):
            with _loading.setdefault(key, threading.Lock()):
                if not self._verified:
                    self._model.fetch()
                    self._verified = True
                if key not in _runners:
                    _runners[key] = self._new_runner(shape)
        return _runners[key]

    def _new_runner(self, shape: Shape | None) -> _Runner:
        try:
            return _Runner(compiled(self._model, shape, self._outputs))
        except RuntimeError as error:
            path, reason = self._model.path, str(error).strip().splitlines()[-1]
            raise ModelError(f"{path} does not run as its card describes: {reason}") from error


class _Runner:
    """Makes a copy of the network when all are busy, up to one for each core."""

    def __init__(self, network: Compiled) -> None:
        self._requests = Pool(lambda: _with_request(network.copy()))
        self._turns = threading.Semaphore(cores())
        with self._requests.borrowed():
            pass

    def __call__(self, pixels: NDArray[np.uint8]) -> Array:
        with self._turns, self._requests.borrowed() as (model, request):
            output = infer(request, pixels)
        memory.after_pass(model, math.prod(pixels.shape[:2]))
        return output


def _with_request(model: Any) -> tuple[Any, Any]:
    return model, kept(model.create_infer_request())


def _forget_inherited() -> None:
    """A child cannot run its parent's models."""
    _runners.clear()
    _loading.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_inherited)

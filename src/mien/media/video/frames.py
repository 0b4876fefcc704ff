"""One picture of a video, converted only as far as it is needed."""

from collections.abc import Callable, Generator, Sequence
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from mien.media.photo import Pixels

USUAL_RATE = 25.0
_FASTEST_RATE = 240


class Frame:
    """An upright picture.

    Args:
        time: Seconds from the start.
        pixels: The picture in RGB order.
    """

    clock: float | None = None
    """When it came from a live source, in seconds since 1970."""

    def __init__(self, time: float, pixels: Pixels) -> None:
        self.time, self._pixels = time, pixels

    @property
    def pixels(self) -> Pixels:
        """The picture in RGB order."""
        return self._pixels

    @cached_property
    def grey(self) -> Pixels:
        """The picture's brightness."""
        return np.asarray(cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY))

    @property
    def size(self) -> tuple[int, int]:
        """The width and the height."""
        return self.grey.shape[1], self.grey.shape[0]


Frames = Generator[Frame]


class Packet(NamedTuple):
    """What a source gives at once. Whoever takes it does the work of decoding."""

    decode: Callable[[], Sequence[Frame]]
    is_key: bool = True
    """Whether it can be decoded without the packets before it."""
    droppable: bool = False
    """Whether it is only worth having while it is fresh."""

    @classmethod
    def of(cls, frame: Frame, droppable: bool = False) -> Packet:
        """A frame that is decoded already."""
        return cls(lambda: [frame], droppable=droppable)


Packets = Generator[Packet | None]
"""None marks a break, across which nothing is known."""


def sensible_rate(rate: float) -> float:
    """The rate that a source states, or the usual one if that cannot be right."""
    return rate if 0.01 <= rate <= _FASTEST_RATE else USUAL_RATE

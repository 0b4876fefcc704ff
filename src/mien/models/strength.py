"""How much of a face an embedding network saw, read from its raw output.

Networks trained with an angular margin give long outputs for clear faces and short ones for
pictures that they cannot read. A card may state the two lengths. Otherwise they are measured on a
few faces that come with mien, upright and spoilt.
"""

from collections.abc import Callable

import numpy as np

from mien._core.linalg import Array, unit
from mien.models.samples import Pixels, sample_faces, turned

Gauge = Callable[[Array], float]
"""From a raw output to a quality, from 0 to 1."""

# Some networks normalise their outputs, whose lengths then say nothing.
_LEAST_TELLING_RATIO = 1.4
_CLEAR_PERCENTILE = 75


def by_length(junk: float, clear: float) -> Gauge:
    """Quality 0 at the length of `junk`, and 1 at that of a `clear` face."""
    return lambda output: min(max((float(np.linalg.norm(output)) - junk) / (clear - junk), 0), 1)


def measured(network: Callable[[Pixels], Array]) -> Gauge:
    """The gauge for a network whose card states no lengths."""
    clear, junk = sample_outputs(network)
    shortest, longest = typical_lengths(clear, junk)
    if longest >= _LEAST_TELLING_RATIO * shortest:
        return by_length(shortest, longest)
    # Pictures that a network cannot read also all point the same way.
    towards = unit(unit(junk).mean(axis=0))
    ends = [np.median(unit(outputs) @ towards) for outputs in (clear, junk)]
    return lambda output: float(np.interp(unit(output) @ towards, ends, (0.8, 0)))


def typical_lengths(clear: Array, junk: Array) -> tuple[float, float]:
    """The `lengths` of a card, from `sample_outputs`."""
    lengths = np.linalg.norm(junk, axis=1), np.linalg.norm(clear, axis=1)
    return float(np.median(lengths[0])), float(np.percentile(lengths[1], _CLEAR_PERCENTILE))


def sample_outputs(network: Callable[[Pixels], Array]) -> tuple[Array, Array]:
    """The outputs for clear faces, and for the same faces lying sideways or upside down."""
    faces = sample_faces()
    return np.array(list(map(network, faces))), np.array(list(map(network, turned(faces))))

"""Elastic bunch graph matching (Lades et al. 1993; Wiskott et al. 1997).

The nodes start on a grid, as in Lades et al., so no face needs landmarks marked. Jets are
compared by their magnitudes alone.
"""

import functools
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax

from mien._core.estimator import Classifier, Shape, check_number, check_shape, encode_labels
from mien._core.linalg import Array, Labels, spread_out, unit
from mien._core.validation import proportioned

STEP = 2
"""Pixels between the places where jets are taken. Their magnitudes change slowly."""

_SIGMA = 2 * np.pi
_FREQUENCIES = np.repeat(np.pi * 2 ** (-(np.arange(5) + 2) / 2), 8)
_ANGLES = np.tile(np.arange(8) * np.pi / 8, 5)
_TEMPERATURES = np.geomspace(0.05, 0.002, 24)


def jets(image: Array) -> Array:
    """Unit vectors of 40 Gabor magnitudes, of shape (height / STEP, width / STEP, 40)."""
    (down, blur_down), (across, blur_across) = (
        _filters(length, axis) for axis, length in enumerate(image.shape)
    )
    pixels = (image - image.flat[0]).astype(np.float32)
    responses = down @ pixels @ across.mT
    # Take off what each kernel would make of a constant image.
    leak = down.sum(axis=2)[:, :, None] * across.sum(axis=2)[:, None]
    responses -= leak * (blur_down @ pixels @ blur_across.mT)
    return unit(np.abs(responses).transpose(1, 2, 0))


class BunchGraphMatching(Classifier):
    """Fits a graph to each face, and scores the mean similarity of matching nodes, from 0 to 1.

    A graph is placed rigidly and then bent.

    Args:
        grid: The (rows, columns) of nodes.
        bunch: The most training faces whose jets the bunch holds.
        reach: The farthest that a node moves along an axis, from 0 to 32 pixels.
        stiffness: The cost, in similarity, of stretching an edge by its own length.
        shape: The (height, width) of the images, needed only if they are given as rows.
    """

    def __init__(
        self,
        grid: Shape = (10, 8),
        bunch: int = 48,
        reach: int = 6,
        stiffness: float = 0.3,
        shape: Shape | None = None,
    ) -> None:
        self.grid, self.bunch, self.reach = grid, bunch, reach
        self.stiffness, self.shape = stiffness, shape

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_number("bunch", self.bunch, 1, whole=True)
        check_number("reach", self.reach, 0, 32, whole=True)
        check_number("stiffness", self.stiffness, 0)
        grid = check_shape("grid", self.grid)
        images = proportioned(self._images(X, fitting=True))
        self.classes_, labels = encode_labels(y, len(images))
        order = np.argsort(labels, kind="stable")
        self.starts_ = np.flatnonzero(np.diff(labels[order], prepend=-1))

        sides = -(-self.image_shape_ // STEP)
        lines = [
            ((np.arange(min(count, side)) + 0.5) * side / min(count, side)).astype(int)
            for count, side in zip(grid, sides, strict=True)
        ]
        self.nodes_ = np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1)
        chosen = images[order[spread_out(len(images), self.bunch)]]
        self.bunch_ = np.stack([_at(jets(image), self.nodes_) for image in chosen], axis=-1)
        self.graphs_ = self._graphs(images)[order]
        return self

    def scores(self, X: ArrayLike) -> Array:
        # In float64, so that a face scores the same alone and in a batch.
        similarities = self._graphs(self._images(X)).astype(float) @ self.graphs_.T
        best: Array = np.maximum.reduceat(similarities, self.starts_, axis=1)
        return (best / self.nodes_[..., 0].size).clip(0, 1)

    def locate(self, X: ArrayLike) -> Labels:
        """Find where the graph's nodes settle on each face.

        Args:
            X: Images of the size that was given to `fit`.

        Returns:
            The nodes as (x, y) in pixels, of shape (images, rows, columns, 2).
        """
        return np.array([self._placed(jets(image)) for image in self._images(X)])[..., ::-1] * STEP

    def _graphs(self, images: Array) -> Array:
        return np.array([_at(field, self._placed(field)).ravel() for field in map(jets, images)])

    def _placed(self, field: Array) -> Labels:
        span = np.arange(-(self.reach // STEP), self.reach // STEP + 1)
        moves = np.stack(np.meshgrid(span, span), axis=-1).reshape(-1, 2)
        moves = moves[np.argsort((moves**2).sum(axis=1), kind="stable")]  # Ties go to short moves.
        places = np.clip(self.nodes_[:, :, None] + moves, 0, np.subtract(field.shape[:2], 1))
        similarity = (_at(field, places) @ self.bunch_).max(axis=-1)

        edge_squared = field[..., 0].size / similarity[..., 0].size
        strain = self.stiffness * ((moves[:, None] - moves) ** 2).sum(axis=2) / edge_squared
        # Moving one node at a time would never leave the rigid placement, so this is mean-field
        # annealing: each node holds a probability for every move, which sharpens as it cools.
        beliefs = np.zeros_like(similarity)
        beliefs[..., similarity.sum(axis=(0, 1)).argmax()] = 1
        colours = np.indices(similarity.shape[:2]).sum(axis=0)[..., None] % 2
        for turn, temperature in enumerate(_TEMPERATURES):
            pull = np.pad(beliefs @ strain, ((1, 1), (1, 1), (0, 0)))
            cost = pull[:-2, 1:-1] + pull[2:, 1:-1] + pull[1:-1, :-2] + pull[1:-1, 2:]
            merit = similarity - cost / 2  # A grid has two edges for each node.
            # Nodes of one chessboard colour share no edge, so they can all change at once.
            beliefs = np.where(colours == turn % 2, softmax(merit / temperature, axis=2), beliefs)
        chosen = beliefs.argmax(axis=2)
        return np.take_along_axis(places, chosen[..., None, None], axis=2)[:, :, 0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # scikit-learn's test data are not images.
        return tags


def _at(field: Array, places: Labels) -> Array:
    return field[places[..., 0], places[..., 1]]


@functools.lru_cache(maxsize=4)
def _filters(length: int, axis: int) -> tuple[NDArray[np.complex64], Array]:
    """The kernels are separable. These matrices apply one factor of each, and of its envelope."""
    offsets = np.arange(0, length, STEP)[:, None] - np.arange(length)
    frequencies = _FREQUENCIES[:, None, None]
    envelopes = np.exp(-((frequencies * offsets / _SIGMA) ** 2) / 2)
    envelopes[envelopes < 1e-9] = 0  # Subnormal numbers would slow every product.
    envelopes /= envelopes.sum(axis=2, keepdims=True)
    share = (np.cos if axis else np.sin)(_ANGLES)[:, None, None]
    waves = envelopes * np.exp(1j * frequencies * share * offsets)
    return waves.astype(np.complex64), envelopes.astype(np.float32)

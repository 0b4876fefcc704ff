"""Procrustes alignment and the linear shape model (Cootes, Edwards and Taylor 2001).

Inside this package a point is the complex number x + iy, and a shape is the last axis of an array.
A similarity is then `turn * shape + shift`, which cannot mirror.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mien._core.linalg import Array, count_holding, principal_axes, signs

type Shapes = NDArray[Any]

RIGID = 4
"""The leading parameters, which shift, scale and turn."""
_ROUNDS = 5
_MOST_DEVIATIONS = 3
_MARKING_NOISE = 0.02  # This is a share of a shape's radius.


def as_complex(points: Array) -> Shapes:
    """Convert points of shape (..., 2) to complex numbers x + iy."""
    return np.asarray(np.asarray(points, float) @ (1, 1j))


def as_points(shapes: Shapes) -> Array:
    """Convert complex numbers to points (x, y) along a new last axis."""
    return np.stack([shapes.real, shapes.imag], axis=-1)


def as_matrix(turn: Any, shift: Any) -> Array:
    """The 2 x 3 matrix of the similarity transform `turn * point + shift`."""
    return as_points(np.hstack([turn, 1j * turn, shift])).T


def centred(shapes: Shapes) -> Shapes:
    """Each shape moved so that the mean of its points is 0."""
    return np.asarray(shapes - shapes.mean(axis=-1, keepdims=True))


def placement(source: Shapes, targets: Shapes) -> tuple[Shapes, Shapes]:
    """The least-squares turns and shifts of one shape onto each of the targets."""
    spread = centred(source)
    turn = (targets @ spread.conj() / np.vdot(spread, spread).real)[..., None]
    return turn, targets.mean(axis=-1, keepdims=True) - turn * source.mean()


def aligned_to(mean: Shapes, shapes: Shapes, carried: Shapes | None = None) -> Shapes:
    """The shapes in the place of `mean`, or where that move takes the `carried` points."""
    turn, shift = placement(mean, shapes)
    return np.asarray(((shapes if carried is None else carried) - shift) / turn)


def procrustes_mean(shapes: Shapes) -> Shapes:
    """The centred shape of length 1 that is closest to all, up to a turn."""
    rows = centred(shapes)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(np.linalg.svd(rows, full_matrices=False)[2][0])


def completed(shapes: Shapes) -> Shapes:
    """The shapes with each hidden (NaN) point where it is most probable, given the others."""
    hidden = np.isnan(shapes)
    whole = ~hidden.any(axis=1)
    mean = procrustes_mean(shapes[whole])
    filled = shapes.copy()
    deviations = as_points(aligned_to(mean, shapes[whole]) - mean)
    noise = _MARKING_NOISE**2 / len(mean)
    scatter = np.tensordot(deviations, deviations, (0, 0)) / len(deviations)
    for shape, lost in zip(filled[~whole], np.flatnonzero(~whole), strict=True):
        visible = ~hidden[lost]
        known = scatter[:, :, visible].reshape(len(mean), 2, -1)
        among = known[visible].reshape(known.shape[2], -1)
        gain = known[~visible] @ np.linalg.inv(among + noise * np.eye(len(among)))
        turn, shift = placement(mean[visible], shape[visible])
        for _ in range(_ROUNDS):
            offsets = as_points((shape[visible] - shift) / turn - mean[visible]).ravel()
            shape[~visible] = turn * (mean[~visible] + as_complex(gain @ offsets)) + shift
            turn, shift = placement(mean, shape)
        filled[lost] = shape
    return filled


@dataclass(frozen=True, eq=False)
class ShapeModel:
    """A point distribution model: a mean shape and its linear modes of variation."""

    mean: Shapes
    """Upright, with the eyes at -0.5 and 0.5, so that lengths are in eye distances."""
    basis: Shapes
    """Orthonormal rows: `RIGID` similarities, then the modes."""
    deviations: Array
    """The standard deviation of each mode."""

    @classmethod
    def learn(cls, mean: Shapes, shapes: Shapes, energy: float) -> Self:
        """Find the modes about `mean` that hold the share `energy` of the shapes' variance."""
        offsets = as_points(aligned_to(mean, shapes) - mean).reshape(len(shapes), -1)
        axes, values = principal_axes(offsets)
        count = min(count_holding(energy, values), int((values > 1e-12).sum()))
        modes = (axes * signs(axes)[:, None])[:count].reshape(count, len(mean), 2)
        rigid = np.array([np.ones(len(mean)), centred(mean)])
        rigid /= np.linalg.norm(rigid, axis=1, keepdims=True)
        basis = np.vstack([rigid, 1j * rigid, as_complex(modes)])
        return cls(mean, basis, np.sqrt(values[:count] / len(shapes)))

    def project(self, offsets: Shapes) -> Array:
        """The coordinates in `basis` of offsets from the mean shape."""
        return np.asarray((offsets @ self.basis.conj().T).real)

    def modes(self, shapes: Shapes) -> Array:
        """How far along each mode the shapes lie, in standard deviations."""
        return (
            self.project(aligned_to(self.mean, shapes) - self.mean)[..., RIGID:] / self.deviations
        )

    def plausible(self, shapes: Shapes) -> Shapes:
        """The nearest shapes of the model with no mode beyond three standard deviations."""
        turn, shift = placement(self.mean, shapes)
        modes = self.modes(shapes).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS) * self.deviations
        return np.asarray(turn * (self.mean + modes @ self.basis[RIGID:]) + shift)

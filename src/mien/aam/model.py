"""A trained model, and fitting it to a face."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from mien._core.linalg import Array, unit
from mien.aam import storage
from mien.aam.bands import CENTRE, EYES, SCALE, Crop, pyramid
from mien.aam.mesh import areas
from mien.aam.parameters import Parameters
from mien.aam.shapes import Shapes, aligned_to, as_complex, as_points, placement
from mien.aam.threads import one_blas_thread
from mien.errors import UsageError
from mien.media.photo import Photo, Source

_MOST_PART_MOVE = 0.15
_PART_SHARE = 0.85  # The rest stays with the whole face, whose errors are others.
_MOST_DRIFT = 0.6
_MOST_FOLDED = 0.02
_LEAST_VISIBLE = 0.6
_LEAST_LIKENESS, _SURE_LIKENESS = 0.25, 0.6
_MOST_RESTARTS, _SETTLED = 3, 0.04


@dataclass(frozen=True, eq=False)
class Fit:
    points: Array
    """(x, y) in the photo, in the order of the training landmarks."""
    eyes: Array
    likeness: float
    """The correlation, from -1 to 1, of the edges under the points with the mean face's."""
    reason: str | None
    """Why the fit failed. Its points are then only the last guess."""

    @property
    def converged(self) -> bool:
        return self.reason is None


@dataclass(frozen=True, eq=False)
class AAM(Parameters):
    """Fixed once trained, so threads may share it."""

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        return cls.from_bytes(storage.read(Path(path)), str(path))

    @classmethod
    def from_bytes(cls, data: bytes, label: str) -> Self:
        return storage.decode(cls, data, label)

    def save(self, path: str | os.PathLike[str]) -> None:
        storage.write(self, Path(path))

    @cached_property
    def eye_points(self) -> list[list[int]]:
        """The numbers, from 0, of the points on the viewer's left eye and on the right one."""
        on_eyes = (self.eye_weights >= 0).all()
        return [np.flatnonzero(row).tolist() if on_eyes else [] for row in self.eye_weights]

    @one_blas_thread
    def fit(self, photo: Source | Photo, eyes: Array) -> Fit:
        """Start from the mean shape on two rough eye positions, the viewer's left first."""
        photo = photo if isinstance(photo, Photo) else Photo(photo)
        eyes = np.asarray(eyes, float)
        if eyes.shape != (2, 2) or not np.isfinite(eyes).all() or (eyes[0] == eyes[1]).all():
            raise UsageError("eyes must be two different points (x, y).")
        start = as_complex(eyes)
        shape, likeness = self._attempt(photo, start)
        move = 0.0
        # A doubtful fit starts again from its own eyes. On a face it comes back to the same place.
        for _ in range(_MOST_RESTARTS):
            if likeness >= _SURE_LIKENESS or self._drift(shape, start) > _MOST_DRIFT:
                break
            before, (shape, likeness) = shape, self._attempt(photo, self.eye_weights @ shape)
            move = float(np.abs((shape - before) / placement(self.mean, shape)[0]).mean())
            if move < _SETTLED:
                break
        points = as_points(shape)
        visible = ((points >= -0.5) & (points <= np.subtract(photo.size, 0.5))).all(axis=1).mean()
        failures = {
            "the fit drifted off the face": not self._drift(shape, start) <= _MOST_DRIFT,
            "too much of the face is outside the picture": visible < _LEAST_VISIBLE,
            "what lies under the points is not like a face": likeness < _LEAST_LIKENESS,
            "the fit did not settle": move >= _SETTLED and likeness < _SURE_LIKENESS,
            "the shape folded over": self._folded(shape) > _MOST_FOLDED,
        }
        reason = next((reason for reason, failed in failures.items() if failed), None)
        return Fit(points, self.eye_weights @ points, likeness, reason)

    def _attempt(self, photo: Photo, eyes: Shapes) -> tuple[Shapes, float]:
        crop = Crop.at(photo, eyes)
        planes = pyramid(crop.pixels, self.settings.bands)
        shape = self._refined(planes, self.whole.run(planes, SCALE * self.mean + CENTRE))
        edges = self.judge.maps([pyramid(crop.pixels, "grey")], shape[None])[0]
        return crop.to_photo(shape), likeness_of(edges, self.usual_edges)

    def _refined(self, planes: list[Array], shape: Shapes) -> Shapes:
        """A part that strays keeps its place, and a point of two parts takes their mean."""
        moves, counts = np.zeros_like(shape), np.zeros(len(shape))
        reach = _MOST_PART_MOVE * np.abs(placement(self.mean, shape)[0])
        for part in self.parts:
            move = part.run(planes, shape[part.points]) - shape[part.points]
            if np.abs(move).mean() < reach:
                moves[part.points] += move
                counts[part.points] += 1
        return np.asarray(shape + _PART_SHARE * moves / np.maximum(counts, 1))

    def _drift(self, shape: Shapes, start: Shapes) -> float:
        return float(np.abs(aligned_to(EYES, start, self.eye_weights @ shape) - EYES).max())

    def _folded(self, shape: Shapes) -> float:
        """The share of the mesh that is inside out."""
        frame = self.judge.frame
        before, after = (areas(frame.spread @ s, frame.triangles) for s in (self.mean, shape))
        return float(np.abs(after[before * after < 0]).sum() / np.abs(after).sum())


def likeness_of(edges: Array, usual: Array) -> float:
    """The correlation of two orientation maps on the better half, as a shadow may hide one."""
    half = edges.shape[2] // 2
    # What a cell has in every direction, or a direction in every cell, says little of a face.
    maps = np.array([edges, usual])
    maps -= maps.mean(axis=1, keepdims=True)
    maps -= maps.mean(axis=(2, 3), keepdims=True)
    sides = unit(np.array([maps[..., :half], maps[..., -half:]]).reshape(2, 2, -1))
    return float(np.vecdot(sides[:, 0], sides[:, 1]).max())

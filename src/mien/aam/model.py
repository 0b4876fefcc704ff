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
from mien.aam.settings import SHIPPED
from mien.aam.shapes import Shapes, aligned_to, as_complex, as_points, placement
from mien.aam.threads import one_blas_thread
from mien.errors import UsageError
from mien.media.photo import Photo, Source

_MOST_PART_MOVE = 0.15
_PART_SHARE = 0.85  # The whole face's fit keeps the rest, since it errs independently.
_MOST_DRIFT = 0.6
_MOST_FOLDED = 0.02
_LEAST_VISIBLE = 0.6
_LEAST_SIMILARITY, _SURE_SIMILARITY = 0.25, 0.6
_MOST_RESTARTS, _SETTLED = 3, 0.04


@dataclass(frozen=True, eq=False)
class Fit:
    """The result of fitting an appearance model to one face.

    Attributes:
        points: The landmarks as (x, y) in the photo, of shape (points, 2), in the order of the
            training landmarks.
        eyes: The centres of the eyes as (x, y), of shape (2, 2), the viewer's left first.
        likeness: The similarity to the mean face, from -1 to 1: the correlation of the edges under
            the points with the mean face's.
        reason: Why the fit failed, or None. A failed fit's points are only the last guess.
    """

    points: Array
    eyes: Array
    likeness: float
    reason: str | None

    @property
    def converged(self) -> bool:
        """Whether the fit succeeded. If not, `reason` says why."""
        return self.reason is None


@dataclass(frozen=True, eq=False)
class AAM(Parameters):
    """An active appearance model, from `train` or `load`. It is fixed, so threads may share it."""

    @classmethod
    def load(cls, path: str | os.PathLike[str] = SHIPPED) -> Self:
        """Read a model from its file.

        Args:
            path: A file that `save` or `mien aam train` wrote. The default is the model that
                ships with mien.

        Returns:
            The model.

        Raises:
            ModelError: The file is unreadable, damaged, or of another format.
        """
        return cls.from_bytes(storage.read(Path(path)), str(path))

    @classmethod
    def from_bytes(cls, data: bytes, label: str) -> Self:
        """Read a model from the content of its file.

        Args:
            data: The bytes of a file that `save` wrote.
            label: What to call the data in an error message.

        Returns:
            The model.

        Raises:
            ModelError: The data is damaged or of another format.
        """
        return storage.decode(cls, data, label)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as an `.npz` archive of plain arrays. A failure keeps any earlier file.

        Args:
            path: The file to write, in a folder that exists. No suffix is added.

        Raises:
            ModelError: The file cannot be written.
        """
        storage.write(self, Path(path))

    @cached_property
    def eye_points(self) -> list[list[int]]:
        """The numbers, from 0, of the points on the viewer's left eye and on the right one."""
        on_eyes = (self.eye_weights >= 0).all()
        return [np.flatnonzero(row).tolist() if on_eyes else [] for row in self.eye_weights]

    @one_blas_thread
    def fit(self, photo: Source | Photo, eyes: Array) -> Fit:
        """Place the model's landmarks on one face, starting from the mean shape.

        Args:
            photo: The photo, in any form that `mien.locate` takes, such as a path or an RGB array.
            eyes: Two rough eye positions (x, y) in pixels, the viewer's left first.

        Returns:
            The fit. A failed one is returned too, so check `converged`.
        """
        photo = photo if isinstance(photo, Photo) else Photo(photo)
        eyes = np.asarray(eyes, float)
        if eyes.shape != (2, 2) or not np.isfinite(eyes).all() or (eyes[0] == eyes[1]).all():
            raise UsageError("eyes must be two different points (x, y).")
        start = as_complex(eyes)
        shape, similarity = self._attempt(photo, start)
        move = 0.0
        # A doubtful fit starts again from its own eyes. On a face it comes back to the same place.
        for _ in range(_MOST_RESTARTS):
            if similarity >= _SURE_SIMILARITY or self._drift(shape, start) > _MOST_DRIFT:
                break
            before, (shape, similarity) = shape, self._attempt(photo, self.eye_weights @ shape)
            move = float(np.abs((shape - before) / placement(self.mean, shape)[0]).mean())
            if move < _SETTLED:
                break
        points = as_points(shape)
        visible = ((points >= -0.5) & (points <= np.subtract(photo.size, 0.5))).all(axis=1).mean()
        failures = {
            "the fit drifted off the face": not self._drift(shape, start) <= _MOST_DRIFT,
            "too much of the face is outside the picture": visible < _LEAST_VISIBLE,
            "what lies under the points is not like a face": similarity < _LEAST_SIMILARITY,
            "the fit did not settle": move >= _SETTLED and similarity < _SURE_SIMILARITY,
            "the shape folded over": self._folded(shape) > _MOST_FOLDED,
        }
        reason = next((reason for reason, failed in failures.items() if failed), None)
        return Fit(points, self.eye_weights @ points, similarity, reason)

    def _attempt(self, photo: Photo, eyes: Shapes) -> tuple[Shapes, float]:
        crop = Crop.at(photo, eyes)
        planes = pyramid(crop.pixels, self.settings.bands)
        shape = self._refined(planes, self.whole.run(planes, SCALE * self.mean + CENTRE))
        edges = self.judge.maps([pyramid(crop.pixels, "grey")], shape[None])[0]
        return crop.to_photo(shape), edge_similarity(edges, self.usual_edges)

    def _refined(self, planes: list[Array], shape: Shapes) -> Shapes:
        """Refine by parts. A part that strays keeps its place, and shared points take the mean."""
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


def edge_similarity(edges: Array, usual: Array) -> float:
    """The correlation of two orientation maps on the better half, as a shadow may hide one."""
    half = edges.shape[2] // 2
    # The means over directions and over cells say little about a face, so both are removed.
    maps = np.array([edges, usual])
    maps -= maps.mean(axis=1, keepdims=True)
    maps -= maps.mean(axis=(2, 3), keepdims=True)
    halves = unit(np.array([maps[..., :half], maps[..., -half:]]).reshape(2, 2, -1))
    return float(np.vecdot(halves[:, 0], halves[:, 1]).max())

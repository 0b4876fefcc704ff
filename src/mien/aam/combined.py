"""Shape and texture joined in one PCA: a reconstruction, after Cootes, Edwards and Taylor 2001."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from mien._core.linalg import Array, Span, count_holding, signs, spread_out, unit
from mien.aam.bands import EYES, SCALE, Crop
from mien.aam.editing import Portrait
from mien.aam.mesh import Frame, morph
from mien.aam.shapes import RIGID, Shapes, aligned_to, as_complex, as_points, placement
from mien.errors import UsageError
from mien.media.photo import Photo, grey

_MARGIN = 0.1
_LEAST_SCALE = 4
_MOST_DISPLACED = 30
_RIGID_NUDGES, _MODE_NUDGE = (0.05, np.radians(5), 0.05, 0.05), 0.5
_MOST_DEVIATIONS = 3
_MOST_ROUNDS = 30
_STEP_SIZES = np.array([[1], [0.5], [0.25], [0.125]])


@dataclass(frozen=True, eq=False)
class _Space:
    """A mean, and the principal axes about it as orthonormal rows."""

    mean: Array
    axes: Array
    deviations: Array

    @classmethod
    def learn(cls, rows: Array, energy: float) -> Self:
        span = Span(rows)
        if not (count := count_holding(energy, span.values)):
            raise UsageError("The faces must differ in both shape and texture.")
        axes = span.lift(np.eye(len(span.values), count))
        return cls(span.mean, axes * signs(axes)[:, None], np.sqrt(span.values[:count] / len(rows)))

    def project(self, rows: Array) -> Array:
        return (rows - self.mean) @ self.axes.T

    def reconstruct(self, amounts: Array) -> Array:
        return self.mean + amounts @ self.axes


@dataclass(frozen=True, eq=False)
class _Reader:
    """Reads the shape-free texture under a shape, with its light corrected."""

    frame: Frame
    normaliser: Any = None

    def cropped(self, face: Portrait) -> tuple[Crop, Array, Shapes]:
        """The face's crop, that in grey with no more detail than the frame holds, and its shape."""
        shape = as_complex(face.points)
        if shape.shape != self.frame.mean.shape or not np.isfinite(shape).all():
            raise UsageError(f"Each face needs {len(self.frame.mean)} finite points.")
        turn, shift = placement(self.frame.mean, shape)
        crop = Crop.at(Photo(face.pixels), turn * EYES + shift)
        image = cv2.GaussianBlur(grey(crop.pixels) / 255, (0, 0), SCALE / self.frame.scale / 2)
        return crop, np.asarray(image), crop.from_photo(shape)

    def textures(self, image: Array, shapes: Shapes) -> Array:
        """The face's pixels under each shape, with a mean of 0 and a variance of 1."""
        warped = self.frame.warp([image] * len(shapes), shapes)
        if self.normaliser is not None:
            warped = self.normaliser.transform(warped)
        rows = warped[:, self.frame.outside == 0]
        return unit(rows - rows.mean(axis=1, keepdims=True)) * float(np.sqrt(rows.shape[1]))


@dataclass(frozen=True, eq=False)
class CombinedModel:
    """One set of appearance parameters for a face's shape and texture. A reconstruction.

    Attributes:
        reader: What warps a face to the mean shape and corrects its light.
        shapes: The PCA of the aligned shapes.
        textures: The PCA of the shape-free textures.
        weight: The factor that gives the shape's modes as much variance as the texture's.
        joint: The PCA of both sets of modes.
        update: The matrix from a texture's residual to the error in the pose and the parameters.
    """

    reader: _Reader
    shapes: _Space
    textures: _Space
    weight: float
    joint: _Space
    update: Array

    @classmethod
    def learn(
        cls, faces: Sequence[Portrait], energy: float = 0.95, scale: float = 36, light: Any = None
    ) -> Self:
        """Learn the three PCAs, and how the residual changes with each parameter.

        Args:
            faces: At least 3 portraits of one appearance model, with marked or fitted points.
            energy: The share of the variance that each PCA keeps, above 0 and at most 1.
            scale: The texture's pixels between the eyes, from 4 to 48. A coarse model reaches
                further in `search`.
            light: A normaliser of `mien.light` that keeps an image's size, or None. A copy of it
                corrects every warped face, in learning and in each round of `search`.

        Returns:
            The model.
        """
        if len(faces) < 3:
            raise UsageError(f"A combined model needs at least 3 faces, not {len(faces)}.")
        if not (0 < energy <= 1 and _LEAST_SCALE <= scale <= SCALE):
            raise UsageError(
                f"energy must be above 0 and at most 1, and scale from {_LEAST_SCALE} to {SCALE}, "
                f"not {energy!r} and {scale!r}."
            )
        reader = _Reader(frame := Frame.around(faces[0].model.mean, scale, _MARGIN))
        _, images, found = zip(*map(reader.cropped, faces), strict=True)
        marks = np.array(found)
        if light is not None:
            from sklearn.base import clone  # Without a normaliser, scikit-learn is not needed.

            reader = _Reader(frame, clone(light).fit(frame.warp(list(images), marks)))
        pixels = np.vstack(list(map(reader.textures, images, marks[:, None], strict=True)))
        shapes = _Space.learn(_shape_rows(frame, marks), energy)
        textures = _Space.learn(pixels, energy)
        weight = float(np.linalg.norm(textures.deviations) / np.linalg.norm(shapes.deviations))
        both = [weight * shapes.project(_shape_rows(frame, marks)), textures.project(pixels)]
        joint = _Space.learn(np.hstack(both), energy)
        model = cls(reader, shapes, textures, weight, joint, np.zeros(0))
        sample = spread_out(len(faces), _MOST_DISPLACED)
        jacobian = sum(model._jacobian(images[n], marks[n]) for n in sample) / len(sample)
        return replace(model, update=np.linalg.pinv(jacobian))

    def texture(self, face: Portrait) -> Array:
        """Read a face's light-corrected, shape-free texture, on which PCA or LDA can recognise it.

        Args:
            face: A portrait with the model's points.

        Returns:
            A row of the pixels on the face, with a mean of 0 and a variance of 1.
        """
        _, image, shape = self.reader.cropped(face)
        return np.asarray(self.reader.textures(image, shape[None])[0])

    def parameters(self, face: Portrait) -> Array:
        """Describe a face by its appearance parameters, which ignore position, size and roll.

        Args:
            face: A portrait with the model's points.

        Returns:
            The amount of each joint mode in standard deviations, the most important first.
        """
        return self._parameters(*self.reader.cropped(face)[1:])

    def synthesise(self, parameters: ArrayLike) -> tuple[Array, Array]:
        """Draw the face that appearance parameters describe.

        Args:
            parameters: The amount of each joint mode in standard deviations.

        Returns:
            A grey picture that is 0, the face's mean level, around the face, and the landmarks in
            it as (x, y).
        """
        amounts, frame = np.asarray(parameters, float), self.reader.frame
        if amounts.shape != self.joint.deviations.shape or not np.isfinite(amounts).all():
            raise UsageError(f"parameters must be {len(self.joint.deviations)} finite numbers.")
        (shape,), (texture,) = self._instances(amounts[None])
        picture = np.zeros(frame.size[::-1])
        picture[frame.outside == 0] = texture
        canvas = Frame.around(frame.mean, frame.scale, 4 * _MARGIN)
        source = frame.in_pixels(frame.spread @ frame.mean)
        target = canvas.in_pixels(frame.spread @ shape)
        return morph(picture, source, target, canvas.size), as_points(target[: len(shape)])

    def search(self, face: Portrait) -> tuple[Portrait, list[float]]:
        """Adjust the pose and the appearance parameters until the model's face matches the picture.

        Args:
            face: A portrait whose points are the start, such as the mean shape placed on the eyes.

        Returns:
            The portrait with new points, and the residual's mean square at the start and after each
            round. It never rises.
        """
        crop, image, start = self.reader.cropped(face)
        now = np.append(np.zeros(RIGID), self._parameters(image, start))[None]
        now = now.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        shapes, residuals = self._compared(image, start, now)
        costs = [float(np.square(residuals).mean())]
        for _ in range(_MOST_ROUNDS):
            steps = _STEP_SIZES * (residuals @ self.update)
            tried = (now - steps).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
            moved, left = self._compared(image, start, tried)
            squares = np.square(left).mean(axis=1)
            first = np.flatnonzero(squares < costs[-1])[:1]
            if not len(first):
                break
            now, shapes, residuals = tried[first], moved[first], left[first]
            costs.append(squares[first].item())
        return replace(face, points=as_points(crop.to_photo(shapes[0]))), costs

    def _parameters(self, image: Array, shape: Shapes) -> Array:
        of_shape = self.weight * self.shapes.project(_shape_rows(self.reader.frame, shape[None]))
        of_texture = self.textures.project(self.reader.textures(image, shape[None]))
        both = np.append(of_shape, of_texture)
        return self.joint.project(both) / self.joint.deviations

    def _instances(self, parameters: Array) -> tuple[Shapes, Array]:
        """The shape and the texture that each row of parameters describes."""
        both = self.joint.reconstruct(parameters * self.joint.deviations)
        of_shape, of_texture = np.split(both, [len(self.shapes.axes)], axis=1)
        points = self.shapes.reconstruct(of_shape / self.weight).reshape(len(both), -1, 2)
        return as_complex(points), self.textures.reconstruct(of_texture)

    def _compared(self, image: Array, start: Shapes, states: Array) -> tuple[Shapes, Array]:
        """The shapes and residuals of rows of four changes to the start's pose, then parameters."""
        shapes, textures = self._instances(states[:, RIGID:])
        growth, move = as_complex(states[:, :RIGID].reshape(-1, 2, 2)).T[..., None]
        turn, shift = placement(self.reader.frame.mean, start)
        shapes = turn * ((1 + growth) * shapes + move) + shift
        return shapes, self.reader.textures(image, shapes) - textures

    def _jacobian(self, image: Array, shape: Shapes) -> Array:
        """The residual's slope along each part of the state, by central differences."""
        state = np.append(np.zeros(RIGID), self._parameters(image, shape))
        nudges = np.append(_RIGID_NUDGES, np.full(len(state) - RIGID, _MODE_NUDGE))
        ahead, behind = (
            self._compared(image, shape, state + np.diag(sign * nudges))[1] for sign in (1, -1)
        )
        return np.asarray((ahead - behind) / (2 * nudges[:, None]))


def _shape_rows(frame: Frame, shapes: Shapes) -> Array:
    return as_points(aligned_to(frame.mean, shapes)).reshape(len(shapes), -1)

"""Moving a shape until the texture under it looks like a face, from coarse to fine."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mien._core.linalg import Array, Labels
from mien.aam.bands import BLACK_LEVEL, SCALE, lit_planes, orientations, pooled
from mien.aam.mesh import Frame
from mien.aam.settings import Settings
from mien.aam.shapes import ShapeModel, Shapes, placement

Pyramids = Sequence[list[Array]]

_BATCH = 16
_LOG_CONTRAST = 0.35
_RATIO_BLUR = 0.3  # The unit is the distance between the eyes.
_SHAPE_WEIGHT = 3  # In ridge regression, a shape mode is scaled by this against a texture value.
_MOST_ROUNDS = 30
_STEP_SIZES = np.array([[1], [0.5], [0.25], [0.125]])
_LEAST_GAIN = 1e-3


@dataclass(frozen=True, eq=False)
class Sampler:
    """Reads the texture under a shape: warp, correct the light, make the bands, standardise."""

    settings: Settings
    frame: Frame
    reference: Array
    """The mean face in the frame, which is what a light correction aims for."""

    @property
    def cell(self) -> int:
        """The side of the square of pixels that gives one value of each band."""
        return 4 if self.settings.bands == "orientations" else 2

    @cached_property
    def inside(self) -> Labels:
        """The cells on the face or just around it."""
        return np.flatnonzero(pooled(self.frame.outside, self.cell) < 0.7 * self.frame.margin)

    def textures(self, pyramids: Pyramids, shapes: Shapes) -> Array:
        """The standardised texture under each shape, of shape (faces, values)."""
        batches = [slice(start, start + _BATCH) for start in range(0, len(shapes), _BATCH)]
        return np.vstack([self._standardised(self.maps(pyramids[b], shapes[b])) for b in batches])

    def warped(self, pyramids: Pyramids, shapes: Shapes) -> Array:
        """The planes warped to the mean shape, of shape (faces, planes, height, width)."""
        halved = int(self.frame.scale <= SCALE / 2)
        planes = self.frame.warp([pyramid[halved] for pyramid in pyramids], shapes / 2**halved)
        return planes.reshape(*planes.shape[:3], -1).transpose(0, 3, 1, 2)

    def maps(self, pyramids: Pyramids, shapes: Shapes) -> Array:
        """The light-corrected, pooled bands, of shape (faces, bands, rows, columns)."""
        planes, lit = self.warped(pyramids, shapes), lit_planes(self.settings.bands)
        if self.settings.light in ("ratio", "histogram"):
            for plane in range(lit):
                planes[:, plane] = self._normaliser.transform(planes[:, plane])
        if self.settings.bands == "orientations":
            return orientations(planes[:, 0], self.cell)
        if self.settings.light == "model":  # In the log image, light is a term of its own.
            planes[:, :lit] = np.log(planes[:, :lit] + BLACK_LEVEL)
        return pooled(planes, self.cell)

    def within(self, maps: Array) -> Array:
        """Keep the cells on the face, from (..., rows, columns) to (..., cells inside)."""
        return maps.reshape(*maps.shape[:-2], -1).take(self.inside, axis=-1)

    def contrasts(self, bands: Array) -> Array:
        """What each band is divided by: a constant for a log image, which light does not scale."""
        contrasts: Array = np.sqrt(bands.var(axis=-1)) + 1e-4
        if self.settings.light == "model" and self.settings.bands != "orientations":
            contrasts[:, : lit_planes(self.settings.bands)] = _LOG_CONTRAST
        return contrasts

    def _standardised(self, maps: Array) -> Array:
        bands = self.within(maps)
        offsets = bands - bands.mean(axis=-1, keepdims=True)
        return np.asarray(offsets / self.contrasts(bands)[..., None]).reshape(len(maps), -1)

    @cached_property
    def _normaliser(self) -> Any:
        from mien import light  # It loads scikit-learn, which the other variants do not need.

        ratio = self.settings.light == "ratio"
        normaliser = (
            light.RatioImage(_RATIO_BLUR * self.frame.scale, rounds=0)
            if ratio
            else light.HistogramFitting()
        )
        return normaliser.fit(self.reference[None])


@dataclass(frozen=True, eq=False)
class Level:
    """A texture model at one resolution, and the updates that were learnt with it."""

    sampler: Sampler
    mean: Array
    basis: Array
    """Orthonormal rows: identity, then light."""
    updates: Array
    """Matrices from `evidence` to the change in the shape's parameters."""

    def evidence(self, model: ShapeModel, pyramids: Pyramids, shapes: Shapes) -> Array:
        """The texture's offset from the mean, the shape's modes, and a 1."""
        offsets = self.sampler.textures(pyramids, shapes) - self.mean
        return np.hstack(
            [offsets, _SHAPE_WEIGHT * model.modes(shapes), np.ones((len(shapes), 1))], dtype="f4"
        )

    def residuals(self, offsets: Array) -> Array:
        """The mean square that the texture model leaves unexplained."""
        offsets = offsets[:, : len(self.mean)]
        explained = np.square(offsets @ self.basis.T).sum(axis=1)
        return np.asarray((np.square(offsets).sum(axis=1) - explained) / len(self.mean))


@dataclass(frozen=True, eq=False)
class Search:
    """The model of a whole face, or of one part."""

    points: Labels
    """Which of the face's points it moves."""
    shape: ShapeModel
    levels: tuple[Level, ...]

    def run(self, pyramid: list[Array], shape: Shapes) -> Shapes:
        """Move a starting shape onto the face, through each level from coarse to fine."""
        for level in self.levels:
            if level.sampler.settings.update != "cascade":
                shape = self.descend(level, pyramid, shape)[0]
                continue
            for update in level.updates:
                evidence = level.evidence(self.shape, [pyramid], shape[None])
                shape = moved(self.shape, shape, evidence[0] @ update)
        return shape

    def descend(
        self, level: Level, pyramid: list[Array], shape: Shapes
    ) -> tuple[Shapes, list[float]]:
        """Repeat the level's update while it helps. Gives the residual after each round too."""
        evidence = level.evidence(self.shape, [pyramid], shape[None])
        costs = [float(level.residuals(evidence)[0])]
        for _ in range(_MOST_ROUNDS):
            for step in _STEP_SIZES * (evidence @ level.updates[0]):
                if level.sampler.settings.update == "compositional":
                    tried = level.sampler.frame.compose(shape, step @ self.shape.basis)
                else:
                    tried = moved(self.shape, shape, step)
                tried = self.shape.plausible(tried)
                new_evidence = level.evidence(self.shape, [pyramid], tried[None])
                if (cost := float(level.residuals(new_evidence)[0])) < costs[-1]:
                    break
            else:
                break
            shape, evidence = tried, new_evidence
            costs.append(cost)
            if cost > (1 - _LEAST_GAIN) * costs[-2]:
                break
        return shape, costs


def moved(model: ShapeModel, shapes: Shapes, steps: Array) -> Shapes:
    """Shapes after a change in their parameters, each in its own scale and turn."""
    return np.asarray(shapes + placement(model.mean, shapes)[0] * (steps @ model.basis))

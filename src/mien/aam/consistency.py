"""Whether the arrays of a model file fit together, so that using the model is safe."""

import math

import numpy as np

from mien.aam.bands import EYES, SIDE, pooled
from mien.aam.mesh import Frame, areas, border, bounds
from mien.aam.parameters import Parameters
from mien.aam.search import Level, Sampler, Search
from mien.aam.shapes import RIGID, ShapeModel, Shapes, centred

# These limits are many times what training produces.
_MOST_SEARCHES = _MOST_LEVELS = _MOST_ROUNDS = 16
_MOST_APPEARANCE_MODES = 1000
_FRAME_SIDES = range(4, 1025)
_MOST_WEIGHTS = 200_000_000
_LEAST_LENGTH, _LONGEST = 1e-9, 100


def check_model(model: Parameters) -> None:
    """Raise a `ValueError` that names the part of a model that does not fit the rest.

    No large array is computed before its size is checked.
    """
    count, searches, appearance = len(model.mean), (model.whole, *model.parts), model.appearance
    _require(len(searches) <= _MOST_SEARCHES, "the number of parts")
    _require(all(0 < len(s.levels) <= _MOST_LEVELS for s in searches), "the number of levels")
    frames = [level.sampler.frame for search in searches for level in search.levels]
    frames += [model.judge.frame, appearance.frame]
    weights = sum(len(f.mean) * (len(f.mean) + math.prod(f.size)) for f in frames)
    _require(weights <= _MOST_WEIGHTS, "the size of the frames")

    _require(np.array_equal(model.whole.points, np.arange(count)), "the list of points")
    for search in searches:
        _check_search(search, count)
        used = {level.sampler.settings for level in search.levels}
        _require(used == {model.settings}, "a level's settings")
    _shaped(model.eye_weights, "eye_weights", 2, count)
    _require(np.abs(model.eye_weights @ model.mean - EYES).max() < 0.1, "the place of the eyes")
    _require(model.judge.settings.bands == "orientations", "the judge's settings")
    _check_sampler(model.judge, model.mean)
    _shaped(model.usual_edges, "usual_edges", *_map_shape(model.judge))

    _check_frame(appearance.frame, model.mean)
    _shaped(appearance.mean, "the mean appearance", *appearance.frame.size[::-1])
    for modes in (appearance.identity, appearance.light):
        _shaped(
            modes,
            "the modes of appearance",
            min(len(modes), _MOST_APPEARANCE_MODES),
            *appearance.mean.shape,
        )
    _shaped(appearance.shape_of_identity, "shape_of_identity", len(appearance.identity), count)
    _check_shapes(model.pose.frontal, count)
    _shaped(model.pose.moves, "the pose model", 4, count)
    _require(np.abs(model.pose.moves).max() < _LONGEST, "the pose model")


def _check_search(search: Search, count: int) -> None:
    points = search.points
    _require(points.ndim == 1 and ((points >= 0) & (points < count)).all(), "a list of points")
    _check_shapes(search.shape, len(points))
    for level in search.levels:
        _check_sampler(level.sampler, search.shape.mean)
        _check_level(level, len(search.shape.deviations))


def _check_level(level: Level, modes: int) -> None:
    values = _map_shape(level.sampler)[0] * len(level.sampler.inside)
    _shaped(level.mean, "a mean texture", max(1, values))
    _shaped(level.basis, "a texture basis", len(level.basis), values)
    rounds = min(max(1, len(level.updates)), _MOST_ROUNDS)
    _shaped(level.updates, "the updates", rounds, values + modes + 1, RIGID + modes)


def _check_shapes(shapes: ShapeModel, count: int) -> None:
    modes = len(shapes.deviations)
    _shaped(shapes.mean, "a mean shape", count)
    _shaped(shapes.deviations, "the deviations", modes)
    _shaped(shapes.basis, "a shape basis", RIGID + modes, count)
    lengths = np.append(shapes.deviations, np.linalg.norm(centred(shapes.mean)))
    _require(((lengths > _LEAST_LENGTH) & (lengths < _LONGEST)).all(), "the size of a shape")
    _require(np.allclose(np.linalg.norm(shapes.basis, axis=1), 1, atol=0.01), "a shape basis")


def _check_sampler(sampler: Sampler, mean: Shapes) -> None:
    _check_frame(sampler.frame, mean)
    if sampler.settings.light in ("ratio", "histogram"):
        _shaped(sampler.reference, "a reference face", *sampler.frame.size[::-1])


def _check_frame(frame: Frame, mean: Shapes) -> None:
    _require(np.array_equal(frame.mean, mean), "a frame's shape")
    sized = frame.margin > 0 and 1 <= frame.scale <= SIDE
    _require(sized and all(side in _FRAME_SIDES for side in frame.size), "a frame's size")
    vertices, triangles = np.append(mean, border(*bounds(mean, frame.margin))), frame.triangles
    _shaped(triangles, "a mesh", min(len(triangles), 2 * len(vertices)), 3)
    _require(((triangles >= 0) & (triangles < len(vertices))).all(), "a triangle's corner")
    whole = np.ptp(vertices.real) * np.ptp(vertices.imag)
    _require(math.isclose(np.abs(areas(vertices, triangles)).sum(), whole, rel_tol=0.01), "a mesh")


def _map_shape(sampler: Sampler) -> tuple[int, ...]:
    """The bands, rows and columns of the sampler's maps."""
    bands = {"orientations": 8, "rgb": 3, "hhg": 3}.get(sampler.settings.bands, 1)
    return bands, *pooled(sampler.frame.outside, sampler.cell).shape


def _shaped(array: np.ndarray, what: str, *shape: int) -> None:
    if array.shape != shape:
        raise ValueError(f"{what}: the shape is {array.shape}, not {shape}")


def _require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"something is wrong with {what}")

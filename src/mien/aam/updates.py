"""Learning a search: the texture model of each level, and one of three kinds of update.

`regression` estimates the residual's Jacobian by differences (Cootes, Edwards and Taylor 2001), and
`compositional` from the mean texture's gradient (Matthews and Baker 2004). `cascade` regresses the
step itself, afresh for each round (after Xiong and De la Torre 2013).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import blas, lapack

from mien._core.linalg import Array, Labels, count_holding, principal_axes, spread_out
from mien.aam.bands import pooled
from mien.aam.mesh import Frame
from mien.aam.search import Level, Sampler, Search, moved
from mien.aam.settings import Settings
from mien.aam.shapes import RIGID, ShapeModel, Shapes, placement

LIGHT_MODES = 9
_TEXTURE_ENERGY, _MOST_TEXTURE_MODES, _MOST_TEXTURES = 0.95, 60, 300
_MOST_DIFFERENCED = 24
_DIFFERENCE_PIXELS = 0.7
_DAMPING = 60.0  # Neighbouring cells err together, so the noise counts many times over.
_RIDGE = 1.5
_FOLDS = 12
_JITTER = 0.7


@dataclass(frozen=True)
class Plan:
    """The resolutions, margin and shape variance with which a search is trained."""

    levels: tuple[tuple[int, int], ...]
    """For each level, the pixels in one eye distance and the rounds of a cascade."""
    margin: float
    energy: float
    """The share of the shapes' variance that a cascade keeps."""


@dataclass(frozen=True, eq=False)
class Views:
    """Training crops. Each is a photo as it is, or a mirrored or relit copy."""

    pyramids: list[list[Array]]
    shapes: Shapes
    photos: Labels
    """The number of the photo that each was made from."""
    unlit: Labels
    """For a relit view the same one in its own light, and for the others itself."""

    def of(self, chosen: Labels) -> tuple[list[list[Array]], Shapes]:
        """The pyramids and the shapes of the chosen views."""
        return [self.pyramids[view] for view in chosen], self.shapes[chosen]

    def sample(self, most: int, relit: bool = False) -> Labels:
        """The indices of up to `most` evenly spaced views, among the relit or the other ones."""
        views = np.flatnonzero((self.unlit != np.arange(len(self.unlit))) == relit)
        return views[spread_out(len(views), most)]


def learn_search(
    settings: Settings,
    plan: Plan,
    views: Views,
    mean: Shapes,
    points: Labels,
    trials: tuple[Labels, Shapes],
    random: np.random.Generator,
) -> tuple[Search, Shapes]:
    """A search for some of the points, and where it takes the trials (views, and their starts)."""
    views, (tried, shapes) = replace(views, shapes=views.shapes[:, points]), trials
    cascade = settings.update == "cascade"
    model = ShapeModel.learn(mean[points], views.shapes, plan.energy if cascade else 0.95)
    shapes, levels = shapes[:, points], []
    for scale, rounds in plan.levels:
        level = _texture_model(settings, Frame.around(model.mean, scale, plan.margin), views)
        updates = []
        for _ in range(rounds if cascade else 0):
            update, shapes = _cascade_round(level, model, views, tried, shapes, random)
            updates.append(update)
        updates = updates or [_gauss_newton(level, model, views)]
        levels.append(replace(level, updates=np.array(updates, np.float32)))
    return Search(points, model, tuple(levels)), shapes


def leading_axes(rows: Array, most: int, energy: float = 1) -> tuple[Array, Array]:
    """Up to `most` principal axes that hold `energy`, and the standard deviation along each."""
    axes, values = principal_axes(rows)
    count = min(most, count_holding(energy, values))
    return axes[:count].astype(np.float32), np.sqrt(values[:count] / max(1, len(rows)))


def _texture_model(settings: Settings, frame: Frame, views: Views) -> Level:
    plain = views.of(views.sample(_MOST_TEXTURES))
    sampler = Sampler(settings, frame, np.zeros(0))
    sampler = replace(sampler, reference=sampler.warped(*plain)[:, 0].mean(axis=0))
    textures = sampler.textures(*plain)
    mean = textures.mean(axis=0)
    if settings.update == "cascade":  # Its updates learn for themselves what to ignore.
        return Level(sampler, mean, np.zeros((0, len(mean)), np.float32), np.zeros(0))
    basis = leading_axes(textures - mean, _MOST_TEXTURE_MODES, _TEXTURE_ENERGY)[0]
    if len(relit := views.sample(_MOST_TEXTURES, relit=True)):
        changes = sampler.textures(*views.of(relit))
        changes -= sampler.textures(*views.of(views.unlit[relit]))
        # The changes are not centred, so that zero stands for the training photos' own light.
        light = leading_axes(changes - changes @ basis.T @ basis, LIGHT_MODES)[0]
        basis = np.vstack([basis, light])
    return Level(sampler, mean, basis, np.zeros(0))


def _cascade_round(
    level: Level,
    model: ShapeModel,
    views: Views,
    tried: Labels,
    shapes: Shapes,
    random: np.random.Generator,
) -> tuple[Array, Shapes]:
    """Ridge regression of the step. Each trial moves on by a fit that left out its own photos.

    So the next round meets the errors that new people will bring, not the far smaller ones of the
    training set. Folds are runs of photos, because one person's usually lie together.
    """
    pyramids, truths = views.of(tried)

    def wanted(shapes: Shapes) -> Array:
        return model.project((truths - shapes) / placement(model.mean, shapes)[0])

    # The trials on one face would soon coincide, so other trials' errors are added as jitter.
    signs = random.choice([-_JITTER, _JITTER], (len(shapes), 1))
    shaken = moved(model, shapes, signs * random.permutation(wanted(shapes)))
    evidence = level.evidence(model, pyramids, shaken)
    gram = blas.ssyrk(1, evidence.T, trans=1)
    gram[np.diag_indices_from(gram)] += _RIDGE * (gram.trace() / len(gram))
    inverse = lapack.spotri(lapack.spotrf(gram, overwrite_a=True)[0], overwrite_c=True)[0]
    inverse += np.triu(inverse, 1).T
    steps = wanted(shaken).astype(np.float32)
    dual = inverse @ steps
    folds = views.photos[tried] * _FOLDS // (views.photos.max() + 1)
    for fold in np.unique(folds):
        own = np.flatnonzero(folds == fold)
        steps[own] -= np.linalg.solve(inverse[np.ix_(own, own)], dual[own])
    return evidence.T @ dual, moved(model, shaken, steps)


def jacobian(level: Level, model: ShapeModel, views: Views) -> Array:
    """How the residual changes with each parameter, as rows that are orthogonal to the basis."""
    sampler = level.sampler
    if sampler.settings.update == "regression":
        pyramids, shapes = views.of(views.sample(_MOST_DIFFERENCED))
        sizes = _DIFFERENCE_PIXELS * sampler.cell / sampler.frame.scale
        sizes = sizes / np.abs(model.basis).max(axis=1)

        def texture(step: Array) -> Array:
            return np.asarray(sampler.textures(pyramids, moved(model, shapes, step)).mean(axis=0))

        rows = np.array([texture(s) - texture(-s) for s in np.diag(sizes)]) / (2 * sizes[:, None])
    else:
        maps = sampler.maps(*views.of(views.sample(_MOST_TEXTURES)))
        maps /= sampler.contrasts(sampler.within(maps))[..., None, None]
        spacing = sampler.cell / sampler.frame.scale
        down, across = np.gradient(maps.mean(axis=0), spacing, axis=(1, 2))
        flows = (model.basis @ sampler.frame.weights).reshape(-1, 1, *sampler.frame.size[::-1])
        flows = pooled(flows, sampler.cell)
        rows = sampler.within(flows.real * across + flows.imag * down)
        rows = (rows - rows.mean(axis=-1, keepdims=True)).reshape(len(rows), -1)
    return np.asarray(rows - rows @ level.basis.T @ level.basis)


def _gauss_newton(level: Level, model: ShapeModel, views: Views) -> Array:
    """The least-squares step, damped along the modes in which faces vary little."""
    rows = jacobian(level, model, views)
    noise = _DAMPING * level.sampler.textures(*views.of(views.sample(_MOST_TEXTURES))).var(0).mean()
    damping = np.append(np.full(RIGID, 1e-6), noise / model.deviations**2)
    update = -np.linalg.solve(rows @ rows.T + np.diag(damping), rows).T
    return np.vstack([update, np.zeros((len(model.deviations) + 1, len(rows)))])

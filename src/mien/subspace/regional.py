"""Shrinkage discriminant analysis of a feature grid, one region of the face at a time.

In each region, directions in which one person's photos vary are damped by the inverse root of the
shrunk within-person scatter. The score is the mean over regions of the cosine to a person's mean,
so that a shadow or a hand spoils only the regions that it covers.

Unlike plain LDA it does not then project onto the span of the people's means. That leaves the
ranking alone, but discards the very part of a stranger's face that resembles nobody enrolled.
"""

from dataclasses import dataclass

import numpy as np

from mien._core.linalg import (
    Array,
    Fitted,
    Labels,
    class_means,
    gaussian_weights,
    principal_axes,
    spread_out,
    unit,
)

# More rows than this no longer improve a region's scatter, and would only cost time.
_MOST_FACES, _MOST_SHIFTED_MEANS = 1500, 500


@dataclass(frozen=True)
class RegionalDiscriminant:
    """A matcher that damps within-person variation in each region, then averages cosines."""

    grid: tuple[int, int]
    """Rows and columns of cells. An embedding is (channels, rows, columns), flattened."""
    region: int = 4
    """A region's side in cells."""
    damping: float = 8.0
    """The inverse of the shrinkage, relative to the mean within-person variance."""
    shift: float = 0.3
    """Alignment error in cells. It supplies within-person scatter even from a single photo."""
    blur: float = 1.1
    """Blurred by this many cells, a person's features stand in for the average face."""
    discount: float = 5.0
    """The weight of shared blandness. At 1 only the likeness that it makes itself is taken out."""

    def fit(self, embeddings: Array, labels: Labels) -> Fitted:
        """Learn each region's damping, the average face and a template for each label from 0 up."""
        means = class_means(embeddings, labels)
        faces = spread_out(len(embeddings), _MOST_FACES)
        shifted = self._maps(means[spread_out(len(means), _MOST_SHIFTED_MEANS)])
        variation = [self._maps(embeddings[faces] - means[labels[faces]])]
        variation += [
            self.shift * np.gradient(shifted, axis=axis)
            for axis in (2, 3)
            if shifted.shape[axis] > 1
        ]

        solved = [principal_axes(rows) for rows in self._regions(np.concatenate(variation))]
        rank = max(len(variances) for _, variances in solved)
        axes = np.zeros((len(solved), rank, solved[0][0].shape[1]), np.float32)
        for padded, (directions, variances) in zip(axes, solved, strict=True):
            if len(variances):
                removed = 1 - (1 + self.damping * variances / variances.mean()) ** -0.5
                padded[: len(variances)] = directions * np.sqrt(removed)[:, None]

        fitted = {"axes": axes, "centre": self._centre(means)}
        return fitted | self.templates(fitted, means)

    def scores(self, fitted: Fitted, embeddings: Array) -> Array:
        """Of shape (embeddings, people): the mean cosine over regions, less shared blandness.

        A face from an unfamiliar camera lacks detail that the gallery's faces have in common, so it
        resembles their blurred average. Two such faces are alike in other ways, whoever they show.
        """
        probes = self.templates(fitted, embeddings)
        shared = np.outer(probes["blandness"], fitted["blandness"])
        return np.asarray(probes["templates"] @ fitted["templates"].T - self.discount * shared)

    def _centre(self, means: Array) -> Array:
        """The average face. The plain mean of very few people would be too like each of them."""
        mean = self._maps(means).mean(axis=0)
        return np.asarray(mean + (self._blurred(mean) - mean) / len(means))

    def _blurred(self, maps: Array) -> Array:
        down, across = (gaussian_weights(length, self.blur) for length in self.grid)
        return np.asarray(down @ maps @ across.T)

    def templates(self, fitted: Fitted, embeddings: Array) -> Fitted:
        """Each embedding's unit template, distance from the average face, and blandness."""
        centre = fitted["centre"]
        maps = np.concatenate([self._maps(embeddings), self._blurred(centre)[None]])
        regions = self._regions(maps - centre)
        regions = regions - regions @ fitted["axes"].mT @ fitted["axes"]
        joined = unit(regions).swapaxes(0, 1).reshape(len(maps), -1) / len(regions) ** 0.5
        return {
            "templates": joined[:-1],
            "distances": np.sqrt(np.vecdot(regions, regions)).mean(axis=0)[:-1],
            "blandness": (joined[:-1] @ joined[-1]).clip(0),
        }

    def _maps(self, embeddings: Array) -> Array:
        return embeddings.reshape(len(embeddings), -1, *self.grid)

    def _regions(self, maps: Array) -> Array:
        """From (faces, channels, rows, columns) to (regions, faces, values)."""
        down, across = (length // self.region for length in self.grid)
        split = maps.reshape(len(maps), -1, down, self.region, across, self.region)
        return split.transpose(2, 4, 0, 1, 3, 5).reshape(down * across, len(maps), -1)

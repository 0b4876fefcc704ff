"""The matcher of `classic` as an estimator. The mathematics is in `regional`."""

import math
from typing import Self

from numpy.typing import ArrayLike

from mien._core.estimator import Classifier, Shape, check_number, check_shape, encode_labels
from mien._core.linalg import Array, in_batches
from mien.errors import UsageError
from mien.subspace.regional import RegionalDiscriminant


class RegionalLDA(Classifier):
    """Shrinkage discriminant analysis in each region of a feature grid, scored by mean cosine.

    After `LogGabor` on 64 x 80 crops, `grid=(20, 16)` makes it the matcher of `classic`.

    Args:
        grid: The rows and columns of cells, if a sample is (channels, rows, columns) flattened.
            With None the features have no places, and form one region.
        region: A region's side in cells. It must divide both sides of `grid`.
        damping: How strongly directions of within-class variation are damped; 0 leaves them.
    """

    def __init__(self, grid: Shape | None = None, region: int = 4, damping: float = 8.0) -> None:
        self.grid, self.region, self.damping = grid, region, damping

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_number("region", self.region, 1, whole=True)
        check_number("damping", self.damping, 0, 1e6)
        matcher, rows = self._matcher(), self._rows(X, fitting=True)
        if rows.shape[1] % math.prod(matcher.grid) or math.gcd(*matcher.grid) % matcher.region:
            raise UsageError(
                f"{rows.shape[1]} feature(s) do not make a grid of {matcher.grid} cells in regions "
                f"of {matcher.region} by {matcher.region}."
            )
        self.classes_, labels = encode_labels(y, len(rows))
        fitted = matcher.fit(rows, labels)
        self.axes_, self.centre_ = fitted["axes"], fitted["centre"]
        self.templates_, self.blandness_ = fitted["templates"], fitted["blandness"]
        return self

    def scores(self, X: ArrayLike) -> Array:
        rows = self._rows(X)
        fitted = {"axes": self.axes_, "centre": self.centre_, "templates": self.templates_}
        fitted["blandness"] = self.blandness_
        return in_batches(lambda batch: self._matcher().scores(fitted, batch), rows)

    def _matcher(self) -> RegionalDiscriminant:
        if self.grid is None:
            return RegionalDiscriminant((1, 1), 1, self.damping)
        return RegionalDiscriminant(check_shape("grid", self.grid), self.region, self.damping)

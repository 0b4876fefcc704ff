"""One support vector machine for each class against the rest (Cortes and Vapnik 1995)."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from mien._core.estimator import (
    Classifier,
    check_choice,
    check_kernel_size,
    check_number,
    encode_labels,
)
from mien._core.linalg import Array, all_alike, in_batches, squared_distances
from mien.errors import UsageError

_DEFAULT_C = {"linear": 1.0, "rbf": 10.0}
_MOST_STEPS = 5_000_000  # Where classes overlap, the steps grow in proportion to C.


class OneVsRestSVM(Classifier):
    """A support vector machine for each class against the rest, for at most 5,000 samples.

    Scores are decision values, not probabilities. Features are centred and scaled together to a
    mean variance of 1. A lone class has no rest to be set against, so it is scored by minus the
    distance to its mean.

    Args:
        kernel: "linear" or "rbf".
        C: The penalty for a sample inside the margin. None takes 1 for "linear" and 10 for "rbf".
        gamma: The factor on the squared distance in the "rbf" kernel. None takes 1 / features.
    """

    def __init__(
        self, kernel: str = "linear", C: float | None = None, gamma: float | None = None
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.gamma = gamma

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_choice("kernel", self.kernel, *_DEFAULT_C)
        for name, value in (("C", self.C), ("gamma", self.gamma)):
            if value is not None:
                check_number(name, value, 1e-30)
        rows, _ = self._checked(X, fitting=True)
        check_kernel_size(len(rows))
        self.classes_, labels = encode_labels(y, len(rows))
        self.mean_ = rows.mean(axis=0, dtype=np.float64)
        scaled = rows - self.mean_
        spread = float(np.linalg.norm(scaled) / np.sqrt(scaled.size))
        self.scale_ = spread if spread and not all_alike(rows) else 1.0
        scaled /= self.scale_

        coefficients = np.zeros((len(self.classes_), len(rows)))
        self.intercept_ = np.zeros(len(self.classes_))
        if len(self.classes_) > 1:
            kernel = self._kernel(scaled, scaled)  # All the machines share this matrix.
            price = self.C or _DEFAULT_C[self.kernel]
            machine = SVC(kernel="precomputed", C=price, max_iter=_MOST_STEPS)
            for label, row in enumerate(coefficients):
                with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                    machine.fit(kernel, labels == label)
                if machine.fit_status_:
                    raise UsageError(f"With C={price:g} the machine does not settle. Lower C.")
                row[machine.support_] = machine.dual_coef_[0]
                self.intercept_[label] = machine.intercept_[0]
        used = coefficients.any(axis=0)
        self.support_vectors_, self.dual_coef_ = scaled[used], coefficients[:, used]
        return self

    def scores(self, X: ArrayLike) -> Array:
        return in_batches(self._scores, self._rows(X))

    def _scores(self, rows: Array) -> Array:
        scaled = (rows - self.mean_) / self.scale_
        if len(self.classes_) == 1:
            return -np.sqrt(squared_distances(scaled, np.zeros_like(scaled[:1])))
        return self._kernel(scaled, self.support_vectors_) @ self.dual_coef_.T + self.intercept_

    def _kernel(self, first: Array, second: Array) -> Array:
        if self.kernel == "linear":
            return first @ second.T
        gamma = self.gamma or 1 / first.shape[1]
        return np.asarray(np.exp(-gamma * squared_distances(first, second)))

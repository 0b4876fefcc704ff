"""A small neural network, meant for PCA features."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from mien._core.estimator import Classifier, check_choice, check_number, encode_labels
from mien._core.linalg import Array
from mien.errors import SettingError

_MOST_WEIGHTS = 10_000_000  # L-BFGS keeps some 30 copies of them.


class NeuralNetwork(Classifier):
    """One hidden layer of tanh units and a softmax, fitted by L-BFGS.

    Args:
        hidden: The number of hidden units. Times the features, it may be at most 10 million.
        alpha: The strength of the weight decay (an L2 penalty).
        max_iter: The most iterations of L-BFGS. Reaching it gives no warning.
        random_state: The seed of the initial weights.
        output: What the scores are. "softmax" sums to 1 whoever is shown, so it tells little about
            strangers. "logits" are the values before the softmax, which rank alike.
    """

    def __init__(
        self,
        hidden: int = 100,
        alpha: float = 0.1,
        max_iter: int = 200,
        random_state: int = 0,
        output: str = "softmax",
    ) -> None:
        self.hidden, self.alpha = hidden, alpha
        self.max_iter, self.random_state, self.output = max_iter, random_state, output

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_number("hidden", self.hidden, 1, 10_000, whole=True)
        check_number("alpha", self.alpha, 0)
        check_number("max_iter", self.max_iter, 1, 10**6, whole=True)
        check_number("random_state", self.random_state, 0, 2**32 - 1, whole=True)
        check_choice("output", self.output, "softmax", "logits")
        rows = self._rows(X, fitting=True)
        if self.hidden * rows.shape[1] > _MOST_WEIGHTS:
            raise SettingError(
                f"hidden={self.hidden} on {rows.shape[1]:,} features makes over "
                f"{_MOST_WEIGHTS:,} weights. Lower it, or put Eigenfaces first."
            )
        self.classes_, labels = encode_labels(y, len(rows))
        self.mean_ = rows.mean(axis=0)
        # All features share one scale, so that the last components stay weaker than the first.
        self.scale_ = float((rows - self.mean_).std()) or 1.0
        network = MLPClassifier(
            (self.hidden,),
            "tanh",
            solver="lbfgs",
            alpha=self.alpha,
            max_iter=self.max_iter,
            random_state=self.random_state,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit((rows - self.mean_) / self.scale_, labels)
        self.n_iter_ = max(1, network.n_iter_)
        self.hidden_weights_, self.output_weights_ = network.coefs_
        self.hidden_biases_, self.output_biases_ = network.intercepts_
        return self

    def scores(self, X: ArrayLike) -> Array:
        inputs = (self._rows(X) - self.mean_) / self.scale_
        hidden = np.tanh(inputs @ self.hidden_weights_ + self.hidden_biases_)
        outputs = hidden @ self.output_weights_ + self.output_biases_
        if len(self.classes_) == 2:  # The one output is then the second class's lead.
            outputs = outputs * (0, 1)
        return np.asarray(outputs if self.output == "logits" else softmax(outputs, axis=1))

"""What a network's final weights minimise. Arrays are (outputs, rows); `scores` are the network's raw outputs."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from rbfga.errors import InputError


class Loss(Protocol):
    name: str
    is_squared: bool  # so that least squares minimises it in one solve
    sharpness: float  # times the scores that least squares gives, a start for this loss
    curvature: float  # a typical second derivative: a row's weight when the loss is treated as a squared one

    def independent(self, outputs: int) -> int:
        """How many independent targets so many outputs are worth."""

    def mean(self, scores: np.ndarray) -> np.ndarray:
        """The targets to expect."""

    def scores(self, means: np.ndarray) -> np.ndarray:
        """The inverse of `mean`."""

    def value(self, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """For each row."""

    def gradient(self, scores: np.ndarray, targets: np.ndarray) -> np.ndarray: ...


class Squared:
    name = "squared"
    is_squared = True
    sharpness = curvature = 1.0

    def independent(self, outputs: int) -> int:
        return outputs

    def mean(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def scores(self, means: np.ndarray) -> np.ndarray:
        return means

    def value(self, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return np.square(scores - targets).sum(axis=0) / 2

    def gradient(self, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return scores - targets


class Logistic:
    """Multinomial, on one-hot targets or probabilities. Scores are log-odds."""

    name = "logistic"
    is_squared = False
    sharpness = 5.0
    curvature = 0.03  # p (1 - p), where most rows are classified with confidence

    def independent(self, outputs: int) -> int:
        return 1

    def mean(self, scores: np.ndarray) -> np.ndarray:
        return softmax(scores, axis=0)

    def scores(self, means: np.ndarray) -> np.ndarray:
        return np.log(means + 1e-12)

    def value(self, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        scores = scores - scores.max(axis=0)
        return np.log(np.exp(scores).sum(axis=0)) - (targets * scores).sum(axis=0)

    def gradient(self, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return self.mean(scores) - targets


class OwnLoss(Squared):
    """A user's ``loss(y_true, y_predicted)``, value by value and in the user's units, on standardised targets."""

    is_squared = False
    STEP = 1e-6

    def __init__(
        self, function: Callable[..., Any], offset: np.ndarray, scale: np.ndarray, targets: np.ndarray
    ) -> None:
        self.function, self.offset, self.scale, self.unit = function, offset, scale, 1.0
        self.name = getattr(function, "__name__", "your own")
        values = self._each(np.zeros_like(targets), targets)
        if values.shape != targets.shape or not np.isfinite(values).all():
            raise InputError("loss must return a finite number for each value of y, not their sum or mean.")
        # Ridges and fitness then mean what they do for the squared loss.
        self.unit = 2 * float(np.abs(values).mean()) or 1.0

    def _each(self, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        truth, predicted = ((self.offset + self.scale * values).T for values in (targets, scores))
        return np.asarray(self.function(truth, predicted), float).T / self.unit

    def value(self, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return self._each(scores, targets).sum(axis=0)

    def gradient(self, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return (self._each(scores + self.STEP, targets) - self._each(scores - self.STEP, targets)) / (2 * self.STEP)


class StudentT:
    """A heavy-tailed loss, as the weights under which least squares descends it."""

    FREEDOM = 4

    @classmethod
    def weights(cls, residuals: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """For each row: 1 without a residual, and falling with the square of its largest."""
        return cls.FREEDOM / (cls.FREEDOM + np.square(residuals / noise).max(axis=0))


def softmax(scores: np.ndarray, axis: int) -> np.ndarray:
    # SciPy has one, but importing scipy.special would double the start-up time of a prediction.
    odds = np.exp(scores - scores.max(axis=axis, keepdims=True))
    return odds / odds.sum(axis=axis, keepdims=True)


SQUARED, LOGISTIC = Squared(), Logistic()

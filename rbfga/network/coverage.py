"""Where the training data lay, and how large the errors were there."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rbfga.core import design
from rbfga.core.frozen import Frozen
from rbfga.core.input_map import FARTHEST

# The coverage levels at which `Errors.quantiles` is tabulated.
LEVELS = np.r_[np.arange(50) / 50, 0.99, 0.995, 0.999]


@dataclass(frozen=True, eq=False)
class Coverage(Frozen):
    """A summary of the training inputs: a rounded box, and a few balls of five rows or more.

    Stray rows are in neither. Balls are in standardised features, ``(x - offset) / scale``.
    """

    offset: np.ndarray  # (features,)
    scale: np.ndarray
    low: np.ndarray  # (features,), in the user's units
    high: np.ndarray
    inputs: tuple[int, ...]  # the features that the balls span: those that the fit uses
    means: np.ndarray  # (balls, inputs)
    spreads: np.ndarray  # (balls, inputs): the standard deviation of each ball's rows
    reaches: np.ndarray  # (balls,): the radii
    counts: np.ndarray  # (balls,): the summed weight of each ball's rows

    @cached_property
    def _K(self) -> np.ndarray:
        return design.coefficients(self.means, self.reaches[:, None] ** -2.0)

    def distances(self, columns: np.ndarray) -> np.ndarray:
        """(features, rows) -> (balls, rows): squared distances, 1 on a ball's surface."""
        used = list(self.inputs)
        u = (columns[used] - self.offset[used, None]) / self.scale[used, None]
        return self._K @ design.expand(u.clip(-FARTHEST, FARTHEST, out=u))

    def remoteness(self, columns: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """0 among the data; 1 at two radii beyond the nearest ball, or half the box's width beyond the box."""
        beyond_balls = (np.sqrt(distances.min(axis=0).clip(1, None)) - 1) / 2
        width = np.where(self.high > self.low, self.high - self.low, self.scale)[:, None]
        beyond = np.abs(columns - (self.low / 2 + self.high / 2)[:, None])
        beyond -= (self.high - self.low)[:, None] / 2
        beyond /= width / 2
        return np.maximum(beyond_balls, beyond.max(axis=0)).clip(0, FARTHEST)


@dataclass(frozen=True, eq=False)
class Errors(Frozen):
    """The size of held-out residuals, for each output, in the target's units."""

    spread: np.ndarray  # (outputs,): the target's standard deviation
    local: np.ndarray  # (balls, outputs): RMSE around each ball of the coverage
    quantiles: np.ndarray  # (len(LEVELS), outputs): quantiles of |residual| / local RMSE

    def std(self, distances: np.ndarray, doubt: np.ndarray | float = 0.0) -> np.ndarray:
        """(outputs, rows). `doubt` adds that share of the target's variance."""
        blended = np.vstack([(self.local / self.spread).T ** 2, np.ones(len(self.local))]) @ closeness(distances)
        return self.spread[:, None] * np.sqrt(blended[:-1] / blended[-1] + doubt)

    def multiplier(self, level: float) -> np.ndarray:
        """How many standard deviations either side hold that share of new rows."""
        tail = -np.log1p(-LEVELS)
        wanted = -np.log1p(-level)
        inside = np.array([np.interp(wanted, tail, column) for column in self.quantiles.T])
        return inside * max(1.0, wanted / tail[-1])


def closeness(distances: np.ndarray) -> np.ndarray:
    """Smooth weights of the balls for each row."""
    weights = distances.clip(0, 1e60)
    weights += 0.25
    np.reciprocal(weights, out=weights)
    weights *= weights
    weights *= weights
    return weights

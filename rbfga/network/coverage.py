"""Where the training data lay, and how large the errors were there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rbfga.core import design
from rbfga.core.frozen import Frozen
from rbfga.core.input_map import FARTHEST

# The coverage levels at which `Errors.quantiles` is tabulated.
LEVELS = np.r_[np.arange(50) / 50, 0.99, 0.995, 0.999]
PREDICTION = -1  # in place of a feature's position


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
    holes: np.ndarray | None = None  # (holes, inputs + 1): the middle and the radius of each ball that holds no row
    spacing: float = 1.0  # how far from every row a point may lie and still be among them
    failures: int = 0  # how many of the holes, at the end, are around failed runs

    @cached_property
    def _K(self) -> np.ndarray:
        return design.coefficients(self.means, self.reaches[:, None] ** -2.0)

    def distances(self, columns: np.ndarray) -> np.ndarray:
        """(features, rows) -> (balls, rows): squared distances, 1 on a ball's surface."""
        return self._K @ design.expand(self.points(columns))

    def points(self, columns: np.ndarray) -> np.ndarray:
        used = list(self.inputs)
        u = (columns[used] - self.offset[used, None]) / self.scale[used, None]
        return u.clip(-FARTHEST, FARTHEST, out=u)

    def depths(self, columns: np.ndarray) -> np.ndarray:
        """(holes, rows): how far inside each hole the rows lie, in spacings."""
        holes = np.empty((0, len(self.inputs) + 1)) if self.holes is None else self.holes
        squares = design.coefficients(holes[:, :-1], np.ones((len(holes), 1))) @ design.expand(self.points(columns))
        return (holes[:, -1:] - np.sqrt(squares.clip(0))) / self.spacing

    def remoteness(self, columns: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """0 among the data; 1 at two radii beyond the nearest ball, or half the box's width beyond the box.

        In a hole it grows from 0, half a spacing deep.
        """
        beyond_balls = (np.sqrt(distances.min(axis=0).clip(1, None)) - 1) / 2
        if self.holes is not None:
            beyond_balls = np.maximum(beyond_balls, (self.depths(columns).max(axis=0) - 0.5).clip(None, 1))
        width = np.where(self.high > self.low, self.high - self.low, self.scale)[:, None]
        beyond = np.abs(columns - (self.low / 2 + self.high / 2)[:, None])
        beyond -= (self.high - self.low)[:, None] / 2
        beyond /= width / 2
        return np.maximum(beyond_balls, beyond.max(axis=0)).clip(0, FARTHEST)


@dataclass(frozen=True, eq=False)
class Curve(Frozen):
    """A factor on one output's errors. Its logarithm is linear between the knots, and level beyond them."""

    output: int
    feature: int  # or PREDICTION: that output's own sum, under the link
    knots: np.ndarray  # ascending
    logs: np.ndarray


def loudness(curves: Sequence[Curve], columns: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """(outputs, rows): the product of each output's curves."""
    logs = np.zeros(sums.shape)
    for curve in curves:
        x = sums[curve.output] if curve.feature == PREDICTION else columns[curve.feature]
        logs[curve.output] += np.interp(x, curve.knots, curve.logs)
    return np.exp(logs)


@dataclass(frozen=True, eq=False)
class Errors(Frozen):
    """The size of held-out residuals, for each output, in the target's units under its link.

    Beside a `Posterior`, this is the noise alone.
    """

    spread: np.ndarray  # (outputs,): the target's standard deviation
    local: np.ndarray  # (balls, outputs): RMSE around each ball of the coverage, before the curves
    quantiles: np.ndarray  # (len(LEVELS), outputs): quantiles of |residual| / local RMSE
    curves: tuple[Curve, ...] = ()

    def of_outputs(self, first: int, end: int) -> "Errors":
        curves = (replace(curve, output=curve.output - first) for curve in self.curves if first <= curve.output < end)
        return Errors(self.spread[first:end], self.local[:, first:end], self.quantiles[:, first:end], tuple(curves))

    def std(self, distances: np.ndarray, doubt: np.ndarray | float, loudness: np.ndarray | float) -> np.ndarray:
        """(outputs, rows). `doubt` adds that share of the target's variance."""
        blended = np.vstack([(self.local / self.spread).T ** 2, np.ones(len(self.local))]) @ closeness(distances)
        return self.spread[:, None] * np.sqrt(blended[:-1] / blended[-1] * loudness**2 + doubt)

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

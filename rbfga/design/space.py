"""The runs that may be proposed, as points: a number is one axis from 0 to 1, and a category has an axis a level."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import qmc

SAME = 1e-9  # points that are nearer than this are one run
EVEN_RUNS = 200  # evening out a larger design takes long, and gains little


@dataclass(frozen=True)
class Input:
    """A number from `low` to `high`, or one of the `levels`, which are all numbers or all text."""

    name: str
    low: float = 0.0
    high: float = 1.0
    step: float = 0.0  # its values are multiples of this; 1 for whole numbers
    levels: tuple[Any, ...] = ()
    period: float = 0.0
    span: float = 0.0  # of the runs so far; the scale of an input that is held at one value
    is_log: bool = False  # whether its axis is even in the logarithm

    @property
    def is_category(self) -> bool:
        return bool(self.levels) and isinstance(self.levels[0], str)

    @property
    def scale(self) -> float:
        return (self.high - self.low) or self.span or 1.0

    def _wrapped(self, values: np.ndarray) -> np.ndarray:
        """Into the period that has the bounds in its middle."""
        start = (self.low + self.high - self.period) / 2
        return start + (values - start) % self.period if self.period else values

    def nearest(self, values: np.ndarray) -> np.ndarray:
        """The allowed numbers that are nearest to these."""
        values = self._wrapped(values)
        if self.levels:
            return np.array(self.levels, float)[np.abs(values[:, None] - self.levels).argmin(axis=1)]
        if not self.step or self.low == self.high:
            return values.clip(self.low, self.high)
        ends = math.ceil(self.low / self.step - SAME), math.floor(self.high / self.step + SAME)
        multiples = (values / self.step).round().clip(*ends) * self.step
        return multiples.round(max(0, math.ceil(-math.log10(self.step)) + 1)).clip(self.low, self.high) + 0.0

    def at(self, shares: np.ndarray) -> np.ndarray:
        """Values, evenly likely for even shares in [0, 1)."""
        if self.levels:
            return np.array(self.levels, object)[(shares * len(self.levels)).astype(int)]
        if self.is_log:
            return self.values(shares[:, None])
        return self.nearest(self.low - self.step / 2 + shares * (self.high - self.low + self.step))

    def axes(self, values: np.ndarray) -> np.ndarray:
        if self.is_category:
            return (values[:, None] == np.array(self.levels, object)) / math.sqrt(2)  # two levels are 1 apart
        numbers = self._wrapped(values[:, None].astype(float))
        if self.is_log:
            return np.nan_to_num(np.log((numbers / self.low).clip(1e-300)) / math.log(self.high / self.low), nan=0.5)
        return np.nan_to_num((numbers - self.low) / self.scale, nan=0.5)

    def values(self, axes: np.ndarray) -> np.ndarray:
        if self.is_category:
            return np.array(self.levels, object)[axes.argmax(axis=1)]
        if self.is_log:
            return self.nearest(self.low * (self.high / self.low) ** axes[:, 0].clip(0, 1))
        return self.nearest(self.low + axes[:, 0] * self.scale)


class Space:
    """*Rows* are (runs, inputs) in the user's terms, and *points* are (runs, axes)."""

    def __init__(self, inputs: Sequence[Input]) -> None:
        self.inputs = tuple(inputs)
        widths = [len(one.levels) if one.is_category else 1 for one in inputs]
        self.cuts, self.axes = np.cumsum(widths)[:-1], sum(widths)
        self.periods = np.repeat([one.period / one.scale for one in inputs], widths)
        self.is_box = not any(one.levels or one.step or one.period or one.low == one.high for one in inputs)

    def points(self, rows: np.ndarray) -> np.ndarray:
        return np.hstack([one.axes(values) for one, values in zip(self.inputs, rows.T, strict=True)])

    def rows(self, points: np.ndarray) -> np.ndarray:
        """The nearest allowed runs."""
        parts = np.hsplit(points, self.cuts)
        return np.column_stack([one.values(part) for one, part in zip(self.inputs, parts, strict=True)])

    def allowed(self, points: np.ndarray) -> np.ndarray:
        return points.clip(0, 1) if self.is_box else self.points(self.rows(points))

    def contains(self, points: np.ndarray) -> np.ndarray:
        """Whether each lies within the bounds, on a step or not."""
        stepless = Space([replace(one, step=0.0) for one in self.inputs])
        return np.abs(self.steps(stepless.allowed(points), points)).max(axis=1) < 1e-6

    def steps(self, points: np.ndarray, origin: np.ndarray) -> np.ndarray:
        """points - origin, the short way round a period."""
        steps = points - origin
        for axis in np.flatnonzero(self.periods):
            steps[..., axis] -= self.periods[axis] * (steps[..., axis] / self.periods[axis]).round()
        return steps

    def distances(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        if not self.periods.any() or not len(others):
            return cdist(points, others)
        return np.column_stack([np.linalg.norm(self.steps(points, other), axis=1) for other in others])

    def gaps(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        """From each point to the nearest of the others."""
        return self.distances(points, others).min(axis=1, initial=np.inf)

    def at(self, shares: np.ndarray) -> np.ndarray:
        """Points, from the unit cube of the inputs."""
        if self.is_box:
            return shares
        return self.points(np.column_stack([one.at(part) for one, part in zip(self.inputs, shares.T, strict=True)]))

    def random(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.at(rng.random((count, len(self.inputs))))

    def latin(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """A Latin hypercube of low discrepancy. Where inputs are discrete, it may hold repeats."""
        evening = "random-cd" if 2 < count <= EVEN_RUNS and len(self.inputs) > 1 else None
        return self.at(qmc.LatinHypercube(len(self.inputs), optimization=evening, seed=rng).random(count))

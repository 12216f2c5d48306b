"""The rows that a search sees, standardised."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from rbfga.core import design

if TYPE_CHECKING:
    from rbfga.search.state.chromosome import Traits

CACHED_VIEWS = 2


@dataclass(eq=False)
class Rows:
    """One column for each row of data. Rows are in random order, so the first few are a fair sample."""

    points: np.ndarray  # (inputs, rows)
    targets: np.ndarray  # (outputs, rows)
    weights: np.ndarray | None = None  # (rows,), about 1 on average
    _features: dict[Any, np.ndarray] = field(default_factory=dict, repr=False)
    _spherical: tuple[Any, np.ndarray, float] | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return self.points.shape[1]

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Rows, (self.points, self.targets, self.weights)

    def take(self, index: np.ndarray | slice) -> "Rows":
        points, targets = (np.ascontiguousarray(values[:, index]) for values in (self.points, self.targets))
        return Rows(points, targets, None if self.weights is None else self.weights[index])

    def sample(self, most: int, rng: np.random.Generator) -> "Rows":
        return self if len(self) <= most else self.take(rng.choice(len(self), most, replace=False))

    def head(self, most: int) -> "Rows":
        return self if len(self) <= most else self.take(slice(most))

    @cached_property
    def roots(self) -> np.ndarray | None:
        return None if self.weights is None else np.sqrt(self.weights)

    @cached_property
    def total_weight(self) -> float:
        return len(self) if self.weights is None else float(self.weights.sum())

    def mean(self, values: np.ndarray) -> Any:
        """The weighted mean over the last axis."""
        return np.average(values, axis=-1, weights=self.weights)

    def features(self, traits: "Traits") -> np.ndarray:
        """[p, p^2, 1] for the inputs that the traits use, before any tilt."""
        key = traits.view.name, traits.inputs
        if (features := self._features.get(key)) is None:
            features = design.expand(traits.view(self.points)[traits.axes])
            # Replaced, not edited: a worker's threads share these rows.
            self._features = dict([*self._features.items(), (key, features)][-CACHED_VIEWS:])
        return features

    def spherical_features(self, traits: "Traits") -> tuple[np.ndarray, float]:
        """[p, |p|^2, 1], and the largest |p|^2."""
        key, known = (traits.view.name, traits.inputs), self._spherical
        if known is None or known[0] != key:
            points = traits.view(self.points)[traits.axes]
            squares = np.einsum("ar,ar->r", points, points)
            known = self._spherical = key, np.vstack([points, squares, np.ones(len(self))]), float(squares.max())
        return known[1:]

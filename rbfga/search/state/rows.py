"""The rows that a search sees, standardised."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rbfga.core.input_map import InputMap
from rbfga.core.kernels.arrays import Table


@dataclass(eq=False)
class Rows:
    """One column for each row of data. Rows are in random order, so the first few are a fair sample."""

    points: np.ndarray  # (inputs, rows)
    targets: np.ndarray  # (outputs, rows)
    weights: np.ndarray | None = None  # (rows,), about 1 on average
    _tables: dict[Any, Table] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return self.points.shape[1]

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Rows, (self.points, self.targets, self.weights)

    def take(self, index: np.ndarray | slice) -> "Rows":
        points, targets = (
            values[:, index] if isinstance(index, slice) else values.take(index, axis=1)
            for values in (self.points, self.targets)
        )
        return Rows(points, targets, None if self.weights is None else self.weights[index])

    def sample(self, most: int, rng: np.random.Generator) -> "Rows":
        first = int(rng.integers(len(self) - most + 1)) if len(self) > most else None
        return self if first is None else self.take(slice(first, first + most))

    def head(self, most: int) -> "Rows":
        return self if len(self) <= most else self.take(slice(most))

    @cached_property
    def roots(self) -> np.ndarray | None:
        return None if self.weights is None else np.sqrt(self.weights)

    @cached_property
    def total_weight(self) -> float:
        return len(self) if self.weights is None else float(self.weights.sum())

    @cached_property
    def total_squares(self) -> float:
        return float(self.mean(np.square(self.targets)).sum()) * self.total_weight

    def mean(self, values: np.ndarray) -> Any:
        """The weighted mean over the last axis."""
        return (values.sum(axis=-1) if self.weights is None else values @ self.weights) / self.total_weight

    def table(self, input_map: InputMap, dtype: Any, weighted: bool = True) -> Table:
        """As the kernels take them, under that map but before its mix. The last few are kept."""
        roots = self.roots if weighted else None
        key = input_map.key, dtype, roots is None
        if (table := self._tables.get(key)) is None:
            table = Table.of(input_map(self.points), self.targets, roots, dtype)
            self._tables = dict([*self._tables.items(), (key, table)][-3:])  # replaced, since threads share these rows
        return table

"""Everything that a worker needs and that does not change during a fit."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rbfga.search.state.rows import Rows
from rbfga.search.state.settings import Spec
from rbfga.search.state.views import View

FOLDS = 8


class Fold(NamedTuple):
    """Positions among the rows."""

    train: np.ndarray
    held: np.ndarray


class Split(NamedTuple):
    train: Rows
    held: Rows | None


@dataclass(frozen=True, eq=False)
class Task:
    rows: Rows
    spec: Spec
    views: list[View]
    target_offset: np.ndarray  # (outputs, 1)
    target_scale: np.ndarray

    def split(self, fold: Fold | None, most: int | None = None) -> Split:
        if fold is None:
            return Split(self.rows, None)
        return Split(self.rows.take(fold.train[:most]), self.rows.take(fold.held))

    def in_user_units(self, targets: np.ndarray) -> np.ndarray:
        """(outputs, rows) -> (rows,) or (rows, outputs)."""
        values = (self.target_offset + self.target_scale * targets).T
        return values[:, 0] if len(targets) == 1 else values

    def rmse(self, errors: np.ndarray | float) -> float:
        """In the user's units, from the standardised MSE of each output."""
        largest = self.target_scale.max()
        return float(largest * np.sqrt(np.mean((self.target_scale[:, 0] / largest) ** 2 * errors)))


def stratified_folds(rows: Rows, count: int, rng: np.random.Generator) -> list[Fold]:
    """Each fold holds out one row in eight, from across the target's range, so that rare classes and tails show."""
    order = np.argsort(np.arange(1, len(rows.targets) + 1) @ rows.targets, kind="stable")
    folds: list[Fold] = []
    while len(folds) < count:
        labels = np.empty(len(rows), int)
        labels[order] = rng.random((-(-len(rows) // FOLDS), FOLDS)).argsort(axis=1).ravel()[: len(rows)]
        folds += [Fold(np.flatnonzero(labels != k), np.flatnonzero(labels == k)) for k in range(min(FOLDS, count))]
    return folds[:count]

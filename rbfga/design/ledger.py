"""The runs so far: as they were given, or as far as a network still shows them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rbfga.network.encoding import Encoding

MOST_RUNS = 5000


@dataclass(frozen=True, eq=False)
class Ledger:
    """Rows are as `Encoding.matrix` gives them."""

    matrix: np.ndarray  # (runs, inputs)
    targets: np.ndarray  # (runs, outputs); all NaN for a failed run
    is_real: bool = True  # or else the rows only stand in for runs that the network does not hold

    @property
    def has_failed(self) -> np.ndarray:
        return np.isnan(self.targets).all(axis=1)

    def joined(self, matrix: np.ndarray, targets: np.ndarray | None = None) -> "Ledger":
        """With more runs. Without `targets` they failed."""
        targets = np.full((len(matrix), self.targets.shape[1]), np.nan) if targets is None else targets
        return replace(self, matrix=np.vstack([self.matrix, matrix]), targets=np.vstack([self.targets, targets]))


@dataclass(frozen=True, eq=False)
class Memory:
    """What an estimator keeps of its rows until its next fit. A pickle leaves it out, since they may be private."""

    ledger: Ledger | None = None
    pending: Any = None  # rows that `partial_fit` will learn again
    refusals: int = 0  # its batches in a row that were wild throughout

    @classmethod
    def of(cls, encoding: Encoding, X: Any, targets: np.ndarray, weights: np.ndarray | None) -> "Memory":
        if len(X) > MOST_RUNS:
            return cls()
        matrix = encoding.matrix(X)
        rows = np.arange(len(matrix)) if weights is None else np.flatnonzero(weights)
        return cls(Ledger(matrix[rows].astype(float), targets[rows].astype(float)))

    def joined(self, matrix: np.ndarray, targets: np.ndarray | None = None) -> "Memory":
        has_room = self.ledger is not None and len(self.ledger.matrix) + len(matrix) <= MOST_RUNS
        return replace(self, ledger=self.ledger.joined(matrix, targets) if self.ledger and has_room else None)

    def __deepcopy__(self, _: Any) -> "Memory":
        return self

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Memory, ()


def decoded(encoding: Encoding, features: np.ndarray) -> np.ndarray:
    """(features, rows) -> the nearest rows of `Encoding.matrix`."""
    matrix = encoding.places(features.T)
    for values, first, column in zip(matrix.T, encoding.firsts, encoding.columns, strict=True):
        if column.levels is not None:
            own = features[first : first + len(column.table)]
            values[:] = (np.square(column.table).sum(axis=0)[:, None] - 2 * column.table.T @ own).argmin(axis=0)
        elif column.whole:  # a warp and its inverse leave rounding errors
            values[:] = values.round()
    return matrix


def as_rows(encoding: Encoding, matrix: np.ndarray) -> np.ndarray:
    """With each category's name in place of its code; None where that is not known."""
    if not encoding.has_categories:
        return matrix
    rows = matrix.astype(object)
    for position, column in enumerate(encoding.columns):
        if column.levels is not None:
            codes = np.nan_to_num(matrix[:, position], nan=-1).astype(int)
            rows[:, position] = np.array([*column.levels, None], object)[codes]
    return rows

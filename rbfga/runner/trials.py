"""What is to be run."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd

from rbfga.errors import InputError
from rbfga.problems import Problem
from rbfga.search.state.settings import check_count

FOLDS = 5


class Split(NamedTuple):
    X: Any
    y: Any
    X_test: Any
    y_test: Any


@dataclass(frozen=True, eq=False)
class Case:
    """Rows to learn from and to test on, as arrays or DataFrames. With `classes`, y holds labels.

    With `test_rows`, every seed tests on that many last rows. Without, seeds 0 to 4 test on the five folds of one
    shuffle, seeds 5 to 9 on those of the next, and so on. Rows that share a label in `groups` stay in one fold.
    """

    name: str
    X: Any
    y: Any
    classes: bool = False
    test_rows: int | None = None
    groups: Any = None

    def __post_init__(self) -> None:
        if len(self.X) != len(self.y):
            raise InputError(f"{self.name} has {len(self.X)} rows and {len(self.y)} targets. Give one for each row.")
        if len(self.X) < FOLDS:
            raise InputError(f"{self.name} has {len(self.X)} row(s). A comparison needs {FOLDS}, to test on some.")
        if self.test_rows is not None:
            check_count("test_rows", self.test_rows, 1, len(self.X) - 1)
        if self.groups is not None and (
            self.test_rows or len(self.groups) != len(self.X) or self._units.max() < FOLDS - 1
        ):
            raise InputError(f"{self.name} needs a group for each row, {FOLDS} groups or more, and no fixed test rows.")

    @cached_property
    def _units(self) -> np.ndarray:
        """For each row, the number of what is shuffled: its group, or itself."""
        if self.groups is None:
            return np.arange(len(self.X))
        return pd.factorize(pd.Series(self.groups), use_na_sentinel=False)[0]

    @classmethod
    def of(cls, problem: Problem) -> "Case":
        """A problem with its own training and test rows."""
        X, y = np.vstack([problem.X, problem.X_test]), np.concatenate([problem.y, problem.y_test])
        return cls(problem.name, X, y, test_rows=len(problem.y_test))

    @property
    def training_rows(self) -> int:
        return len(self.X) - (self.test_rows or len(self.X) // FOLDS)

    @cached_property
    def digest(self) -> str:
        grouping = [] if self.groups is None else [self._units]
        return joblib.hash(([_content(self.X), _content(self.y), *grouping], self.classes, self.test_rows))

    def split(self, seed: int) -> Split:
        rows = np.arange(len(self.X))
        if self.test_rows is None:
            tested = (
                np.random.default_rng(seed // FOLDS).permutation(self._units.max() + 1)[self._units] % FOLDS
                == seed % FOLDS
            )
        else:
            tested = rows >= self.training_rows
        return Split(*(take(values, rows[chosen]) for chosen in (~tested, tested) for values in (self.X, self.y)))


def take(values: Any, rows: np.ndarray) -> Any:
    return values.iloc[rows] if hasattr(values, "iloc") else np.asarray(values)[rows]


def _content(values: Any) -> Any:
    """A DataFrame's pickle also depends on its caches and its layout in memory."""
    if not hasattr(values, "iloc"):
        return np.asarray(values)
    frame = pd.DataFrame(values)
    return list(map(str, frame.columns)), list(map(str, frame.dtypes)), pd.util.hash_pandas_object(frame).to_numpy()


@dataclass(frozen=True, eq=False)
class Trial:
    """One method on one case, run `seeds` times, with the seeds from `first_seed` on.

    `estimator` is any scikit-learn estimator; each run gets a clone with every `random_state` set to its seed.
    `size` tells trials apart that differ only in their number of units. `keep_network` keeps the first network.
    `expected_seconds` is a guess at one fit, for progress; by default the estimator's `max_time`.
    """

    case: Case
    method: str
    estimator: Any
    seeds: int = 10
    size: int = 0
    keep_network: bool = False
    expected_seconds: float | None = None
    first_seed: int = 0

    def __post_init__(self) -> None:
        check_count("seeds", self.seeds, 1, 100_000)
        check_count("first_seed", self.first_seed, 0, 2**32 - self.seeds)
        if not isinstance(self.case, Case):
            raise InputError("A trial needs a Case. Use Case(name, X, y), or Case.of(problem).")
        if not all(hasattr(self.estimator, name) for name in ("get_params", "fit", "predict")):
            raise InputError(f"The method {self.method!r} needs a scikit-learn estimator, not {self.estimator!r}.")

    @property
    def seed_range(self) -> range:
        return range(self.first_seed, self.first_seed + self.seeds)

    @property
    def run_seconds(self) -> float:
        """The guess at one run, with its scoring."""
        return (self.expected_seconds or getattr(self.estimator, "max_time", None) or 0.1) + 0.04

"""Everything that a worker needs and that does not change during a fit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from rbfga.core.bases import GAUSSIAN, Basis
from rbfga.core.input_map import InputMap
from rbfga.core.losses import Loss
from rbfga.search.state import tuning
from rbfga.search.state.chromosome import Traits
from rbfga.search.state.rows import Rows
from rbfga.search.state.settings import Search


class Breeding(NamedTuple):
    """How a method runs the generation loop, unless the user's `Search` differs."""

    population: int
    crossover_rate: float
    mutation_rate: float
    patience: int
    children: float = 0  # a generation, for each member; one at least
    refinements: int = 0  # how many an island affords at least; 0 for none
    restart: float = np.inf  # generations without a stride before the population starts afresh

    def brood(self, search: Search) -> int:
        """How many children a generation has."""
        return search.children or max(1, round(self.children * self.population))


class Method(Protocol):
    """A way to fit. `rbfga.search.methods` has one module for each."""

    name: str
    summary: str  # for the plan
    effort: float  # its share of the default work
    size: tuple[float, int]  # units: a factor on the root of the rows, and the most
    breeding: Breeding | None  # None if it has no search
    averaged_breeding: Breeding | None  # None if it neither averages islands nor evolves its size

    def fit(self, job: Any) -> Any:
        """From a `Job` to an `Outcome`."""

    def register(self, toolbox: Any, context: Any) -> None:
        """Add `found`, `restart`, `mate` and `mutate`, and perhaps `select` and `refine`, to a DEAP toolbox."""


@dataclass(frozen=True, eq=False)
class Spec:
    """The estimator's settings, checked and in standardised units. None means that the search chooses."""

    method: Method
    units: int | None
    most_units: int
    init: str | np.ndarray
    basis: Basis | None
    shape: str | None  # "spherical", "elliptical" or "fixed"
    fixed_radii: np.ndarray | None  # (1 or units, inputs)
    alpha: float | None
    bias: bool
    loss: Loss
    search: Search
    most_joined: int = 0  # units in a network that is made of several

    def uses(self, part: str) -> bool:
        return part not in self.search.without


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
    views: tuple[InputMap, ...]  # the first leaves the inputs as they are
    target_offset: np.ndarray  # (outputs, 1)
    target_scale: np.ndarray

    def plain_traits(self) -> Traits:
        """The textbook's: spherical Gaussians on the inputs as they are, with a ridge that only steadies the solve."""
        spec, plain = self.spec, self.views[0]
        alpha = 1e-6 if spec.alpha is None else spec.alpha
        return Traits(spec.basis or GAUSSIAN, alpha, spec.shape or "spherical", plain, plain)

    @cached_property
    def error_unit(self) -> float:
        """Fitness is an MSE in the target's units, unless the square of those is beyond floating point."""
        scale = self.rmse(1.0)
        return scale * scale if 1e-100 < scale < 1e100 else 1.0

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


def stratified_folds(rows: Rows, count: int, rng: np.random.Generator, parts: int = tuning.FOLDS) -> list[Fold]:
    """Each fold holds out one row in `parts`, from across the target's range, so that rare classes and tails show."""
    order = np.argsort(np.arange(1, len(rows.targets) + 1) @ rows.targets, kind="stable")
    folds: list[Fold] = []
    while len(folds) < count:
        labels = np.empty(len(rows), int)
        labels[order] = rng.random((-(-len(rows) // parts), parts)).argsort(axis=1).ravel()[: len(rows)]
        folds += [Fold(np.flatnonzero(labels != k), np.flatnonzero(labels == k)) for k in range(min(parts, count))]
    return folds[:count]

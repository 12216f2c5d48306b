"""What a search may be told."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from rbfga.errors import InputError

PARTS = (
    "inheritance",
    "crossover",
    "reseeding",
    "averaging",
    "priors",
    "tilt",
    "views",
    "input-selection",
    "epochs",
    "gap-filling",
)


@dataclass(frozen=True, kw_only=True)
class Search:
    """A researcher's own settings. None leaves the choice to the method.

    Parameters
    ----------
    population : chromosomes on each island.
    generations : run this many on each island, in place of the work budget.
    crossover_rate, mutation_rate : the chance that a child is crossed, and that it is mutated.
    patience : an island stops after this many generations without a gain.
    islands : how many populations evolve side by side.
    effort : multiplies the default work budget.
    callback : called with each generation's `Record`. Returning True stops the search.
    select, mate, mutate : operators with DEAP's signatures, ``select(population, k)``, ``mate(a, b)`` and
        ``mutate(a)``. One that has a parameter named ``rng`` is given the island's NumPy generator.
    fitness : ``fitness(y_true, y_predicted)``, in the target's units. Lower is better.
    without : parts to switch off, for ablations; see `PARTS`.
    """

    population: int | None = None
    generations: int | None = None
    crossover_rate: float | None = None
    mutation_rate: float | None = None
    patience: int | None = None
    islands: int | None = None
    effort: float = 1.0
    callback: Callable[[Any], Any] | None = None
    select: Callable[..., Any] | None = None
    mate: Callable[..., Any] | None = None
    mutate: Callable[..., Any] | None = None
    fitness: Callable[[np.ndarray, np.ndarray], Any] | None = None
    without: Collection[str] = ()
    PARTS = PARTS

    def __post_init__(self) -> None:
        for name, least in ("population", 1), ("generations", 0), ("patience", 1), ("islands", 1):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), least, 100_000 if name in ("population", "islands") else 10**9)
        for name in "crossover_rate", "mutation_rate":
            rate = getattr(self, name)
            if rate is not None and not (isinstance(rate, Real) and 0 <= float(rate) <= 1):
                raise InputError(f"{name}={rate!r} must be a number from 0 to 1.")
        check_positive("effort", self.effort)
        for name in "callback", "select", "mate", "mutate", "fitness":
            if getattr(self, name) is not None and not callable(getattr(self, name)):
                raise InputError(f"{name}={getattr(self, name)!r} must be a function.")
        if isinstance(self.without, str) or not set(self.without) <= set(PARTS):
            raise InputError(f"without={self.without!r} must be a list of some of: {', '.join(PARTS)}.")


def check_count(name: str, value: Any, least: int, most: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name}={value!r} must be a whole number from {least} to {most:,}.")


def check_positive(name: str, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name}={value!r} must be a positive number.")

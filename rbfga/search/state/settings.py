"""What a search may be told."""

import math
from collections.abc import Callable, Collection, Sequence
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
    "dense",
)


@dataclass(frozen=True, kw_only=True)
class Search:
    """A researcher's own settings. None leaves the choice to the method.

    Parameters
    ----------
    population : chromosomes on each island.
    children : how many are bred in a generation.
    elites : how many of the best parents compete with them for a place; more do if there are too few children.
    generations : run this many on each island, in place of the work budget.
    evaluations : the islands share this many, in place of the work budget.
    crossover_rate, mutation_rate : the chance that a child is crossed, and that it is mutated.
    patience : an island stops after this many generations without a gain.
    islands : how many populations evolve side by side.
    effort : multiplies the default work budget.
    callback : called with each generation's `Record`. Returning True stops the search.
    select, mate, mutate : operators with DEAP's signatures, ``select(population, k)``, ``mate(a, b)`` and
        ``mutate(a)``. One that has a parameter named ``rng`` is given the island's NumPy generator.
    mutations : added to the method's own: functions ``(child, context) -> bool``, or pairs of one and its weight.
    fitness : ``fitness(y_true, y_predicted)``, in the target's units. Lower is better. It only ranks candidates.
    without : parts to switch off, for ablations; see `PARTS`.
    """

    population: int | None = None
    children: int | None = None
    elites: int | None = None
    generations: int | None = None
    evaluations: int | None = None
    crossover_rate: float | None = None
    mutation_rate: float | None = None
    patience: int | None = None
    islands: int | None = None
    effort: float = 1.0
    callback: Callable[[Any], Any] | None = None
    select: Callable[..., Any] | None = None
    mate: Callable[..., Any] | None = None
    mutate: Callable[..., Any] | None = None
    mutations: Sequence[Any] = ()
    fitness: Callable[[np.ndarray, np.ndarray], Any] | None = None
    without: Collection[str] = ()
    PARTS = PARTS

    def __post_init__(self) -> None:
        for name in "population", "children", "elites", "islands", "generations", "evaluations", "patience":
            if getattr(self, name) is not None:
                most = 10**9 if name in ("generations", "evaluations", "patience") else 100_000
                check_count(name, getattr(self, name), int(name not in ("elites", "generations")), most)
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
        if not isinstance(self.mutations, list | tuple) or not all(
            len(pair) == 2 and callable(pair[0]) for pair in self.weighted_mutations
        ):
            raise InputError(f"mutations={self.mutations!r} must be a list of functions, or of (function, weight).")
        for _, weight in self.weighted_mutations:
            check_positive("A mutation's weight", weight)
        if self.mutations and self.mutate is not None:
            raise InputError("mutate replaces the method's mutations, and mutations adds to them. Give only one.")

    @property
    def weighted_mutations(self) -> list[Any]:
        return [given if isinstance(given, list | tuple) else (given, 1.0) for given in self.mutations]

    @property
    def is_own(self) -> bool:
        """Whether the user has shaped the search itself. It then gets no rivals."""
        return any((self.fitness, self.select, self.mate, self.mutate, self.mutations, self.length))

    @property
    def length(self) -> tuple[int, str] | None:
        """The count that replaces the work budget, and what it counts."""
        counts = (self.generations, "generations"), (self.evaluations, "evaluations")
        return next(((count, name) for count, name in counts if count is not None), None)


def check_count(name: str, value: Any, least: int, most: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name}={value!r} must be a whole number from {least} to {most:,}.")


def check_positive(name: str, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name}={value!r} must be a positive number.")

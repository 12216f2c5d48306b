"""CMA-ES, differential evolution and a particle swarm on the hybrid's fitness, as estimators to compare with the GA."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from deap import base, cma
from scipy.optimize import differential_evolution
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from rbfga.errors import InputError
from rbfga.estimators import options
from rbfga.estimators.objective import Objective
from rbfga.estimators.regressor import RBFRegressor
from rbfga.parallel.blas import one_blas_thread
from rbfga.search.state.settings import check_count, check_positive

# (function, first vectors, bounds, generator). It runs until the function raises `_Spent`.
Optimiser = Callable[[Callable[[np.ndarray], float], np.ndarray, np.ndarray, np.random.Generator], None]
EVALUATIONS = 10_000  # where no budget is given
FIRST_STEP = 0.3  # CMA-ES's, in standard deviations of the inputs
INERTIA, PULL = 0.7298, 1.49618  # the usual constriction coefficients


class _Spent(Exception):
    """The budget is used up."""


class _Error(base.Fitness):
    weights = (-1.0,)


class _Sample(np.ndarray):
    fitness: _Error


def cma_es(function: Any, first: np.ndarray, bounds: np.ndarray, rng: np.random.Generator) -> None:
    """DEAP's, from the best of the first vectors. Like the GA, it needs no bounds."""
    strategy = cma.Strategy(min(first, key=function), FIRST_STEP, lambda_=len(first))
    while np.isfinite(strategy.BD).all():
        # As `Strategy.generate`, which would draw from NumPy's global generator.
        points = strategy.centroid + strategy.sigma * rng.standard_normal(first.shape) @ strategy.BD.T
        samples = [point.view(_Sample) for point in points]
        for sample, point in zip(samples, points, strict=True):
            sample.fitness = _Error((function(point),))
        strategy.update(samples)


def differential(function: Any, first: np.ndarray, bounds: np.ndarray, rng: np.random.Generator) -> None:
    """SciPy's, with its default strategy and rates, and without its last polish by gradients."""
    differential_evolution(function, bounds, init=first, maxiter=10**9, tol=0, polish=False, rng=rng)


def swarm(function: Any, first: np.ndarray, bounds: np.ndarray, rng: np.random.Generator) -> None:
    """Each particle is drawn to its own best place, and to the best of its two neighbours' on a ring."""
    places, best, errors = first, first.copy(), np.full(len(first), np.inf)
    speeds, members = (rng.permutation(first) - first) / 2, np.arange(len(first))
    ring = (members[:, None] + [-1, 0, 1]) % len(first)
    while True:
        found = np.array([function(place) for place in places])
        best[found < errors], errors = places[found < errors], np.minimum(found, errors)
        guides, (own, social) = best[ring[members, errors[ring].argmin(axis=1)]], rng.random((2, *first.shape))
        speeds = INERTIA * speeds + PULL * (own * (best - places) + social * (guides - places))
        places = np.clip(places + speeds, *bounds.T)


# With the population for so many numbers. CMA-ES's is its standard one; larger ones did worse for the others.
OPTIMISERS: dict[str, tuple[Optimiser, Callable[[int], int]]] = {
    "cma-es": (cma_es, lambda numbers: int(4 + 3 * math.log(numbers)) + (numbers == 1)),
    "differential-evolution": (differential, lambda _: 20),
    "particle-swarm": (swarm, lambda _: 20),
}


class OptimisedRBF(RegressorMixin, BaseEstimator):
    """An `Objective` minimised by one of `OPTIMISERS`, from the first population that the classic GA would have.

    It stops at the first of `evaluations`, `generations` and `max_time` that is given and reached, or when the
    optimiser has collapsed to a point. A generation is `population` evaluations. The rest is as in `RBFRegressor`.
    """

    def __init__(
        self,
        n_centers: int = 8,
        *,
        method: str = "cma-es",
        init: str = "kmeans",
        basis: Any = "gaussian",
        radii: Any = "spherical",
        alpha: float | str = "auto",
        bias: bool = True,
        scale: bool = True,
        population: int | None = None,
        evaluations: int | None = None,
        generations: int | None = None,
        max_time: float | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_centers, self.method, self.init, self.basis, self.radii = n_centers, method, init, basis, radii
        self.alpha, self.bias, self.scale, self.population = alpha, bias, scale, population
        self.evaluations, self.generations, self.max_time = evaluations, generations, max_time
        self.random_state = random_state

    def _network_settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("n_centers", "basis", "radii", "alpha", "bias", "scale")}

    def check(self) -> None:
        """Everything that can be checked before the data is read."""
        if not isinstance(self.method, str) or self.method not in OPTIMISERS:
            raise InputError(f"method={self.method!r} is unknown. Use one of {', '.join(OPTIMISERS)}.")
        options.check(RBFRegressor(init=self.init, **self._network_settings()).get_params(deep=False))
        for name, least in ("n_centers", 1), ("population", 5), ("evaluations", 1), ("generations", 0):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), least, 10**9)
        if self.max_time is not None:
            check_positive("max_time", self.max_time)

    def warm_up(self) -> None:
        options.prepare_kernels({"basis": self.basis, "method": "ga"})

    def fit(self, X: Any, y: Any) -> Self:
        self.check()
        self.warm_up()
        began, rng = time.perf_counter(), options.generator(self.random_state)
        with one_blas_thread(), np.errstate(all="ignore"):
            objective = Objective(X, y, **self._network_settings())
            optimiser, usual = OPTIMISERS[self.method]
            population = self.population or usual(len(objective.bounds))
            counts = [self.evaluations, None if self.generations is None else (self.generations + 1) * population]
            most = min(filter(None, counts), default=math.inf if self.max_time else EVALUATIONS)
            watched = _Watched(objective, population, most, began, self.max_time or math.inf)
            with suppress(_Spent):
                optimiser(watched, objective.starts(population, self.init, rng), np.array(objective.bounds), rng)
            self.history_ = watched.history()
        self.network_, self.n_centers_ = self.history_["champion"].iloc[-1], self.n_centers
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.network_.predict(X)


class _Watched:
    """The objective, under a budget, with a record of each generation and of the best vector so far."""

    def __init__(self, objective: Objective, population: int, most: float, began: float, seconds: float) -> None:
        self.objective, self.population, self.most = objective, population, most
        self.began, self.seconds = began, seconds
        self.errors: list[float] = []  # of this generation
        self.count, self.best, self.vector = 0, math.inf, np.empty(0)
        self.records: list[dict[str, Any]] = []

    def __call__(self, vector: np.ndarray) -> float:
        if self.count and (self.count >= self.most or time.perf_counter() - self.began > self.seconds):
            raise _Spent
        self.errors.append(error := self.objective(vector))
        self.count += 1
        if error < self.best or self.count == 1:
            self.best, self.vector = error, np.array(vector)
        if len(self.errors) == self.population:
            self._record()
        return error

    def _record(self) -> None:
        self.records.append(
            {
                "phase": "evolve",
                "island": 0,
                "generation": len(self.records),
                "evaluations": self.count,
                "seconds": time.perf_counter() - self.began,
                "best_fitness": self.best,
                "mean_fitness": sum(self.errors) / len(self.errors),
                "train_rmse": math.sqrt(self.best),
                "champion": self.vector,
            }
        )
        self.errors = []

    def history(self) -> pd.DataFrame:
        if self.errors:
            self._record()
        vectors = {id(record["champion"]): record["champion"] for record in self.records}
        networks = {key: self.objective.network(vector) for key, vector in vectors.items()}
        return pd.DataFrame(record | {"champion": networks[id(record["champion"])]} for record in self.records)

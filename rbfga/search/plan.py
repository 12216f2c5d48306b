"""How a budget is divided."""

import math
import time
from dataclasses import dataclass

import numpy as np

from rbfga.search.island import Pace
from rbfga.search.meter import Meter
from rbfga.search.settings import Spec

BASE_SECONDS = 8.0  # of a nominal core, at 600 to 2,000 rows
PARALLEL_SECONDS = 3.0  # below this, starting workers costs more than they save
MOST_ISLANDS = 16
AVERAGED_ROWS = 60_000
CHILDREN = 10  # an island can afford at least this many
COMPRESSION_SHARE = 0.3
LADDER_SHARE = 0.2
ADEQUATE = 2.5
NOISE_FREE = 1e-4  # a standardised MSE below which averaging gains less than a single long search


def default_work(rows: int, spec: Spec) -> float:
    """In seconds of a nominal core."""
    growth = float(np.interp(math.log(rows), np.log([10, 600, 2000, 20_000, 1e5, 1e6]), np.log([0.1, 1, 1, 6.5, 8, 11])))
    return BASE_SECONDS * math.exp(growth) * spec.search.effort * (1 if spec.method == "memetic" else 0.25)


@dataclass
class Budget:
    """The core-seconds of one fit: counted as work, or by the clock until `deadline`."""

    total: float
    workers: int
    deadline: float | None = None
    spent: float = 0.0

    @classmethod
    def of(cls, rows: int, spec: Spec, jobs: int, deadline: float | None) -> "Budget":
        total = default_work(rows, spec) if deadline is None else max(deadline - time.perf_counter(), 1e-3)
        workers = jobs if total >= PARALLEL_SECONDS or spec.search.generations is not None and deadline is None else 1
        return cls(total if deadline is None else total * workers, workers, deadline)

    def left(self) -> float:
        if self.deadline is None:
            return self.total - self.spent
        return (self.deadline - time.perf_counter()) * self.workers

    def each(self, amount: float, jobs: int) -> float:
        """What each of several jobs may spend, out of `amount`. By the clock, an idle worker's time is lost."""
        return amount / (jobs if self.deadline is None else self.workers * math.ceil(jobs / self.workers))

    def meter(self, allowance: float) -> Meter:
        return Meter(allowance, timed=self.deadline is not None)


def averaged_islands(rows: int, inputs: int, spec: Spec, budget: Budget) -> int:
    """How many islands to run on splits of their own and then average; 0 pools the search on one split."""
    few_genes = spec.units is not None and 2 * spec.units * inputs < 0.3 * rows
    if spec.method != "memetic" or not spec.uses("averaging") or few_genes or rows > AVERAGED_ROWS:
        return 0
    adequate = ADEQUATE * min(2.5e-4 * rows * max(1, rows / 4000), 3.0)
    count = spec.search.islands or min(MOST_ISLANDS, 2 * int(budget.total * (1 - COMPRESSION_SHARE) / adequate / 2))
    return count if count > 1 else 0


def pooled_islands(spec: Spec, budget: Budget) -> int:
    if spec.search.islands is not None:
        return spec.search.islands
    if spec.method != "memetic":
        return 1
    return budget.workers if budget.deadline is not None else 2


POPULATION = 4
CROSSOVER = 0.2
PATIENCE = 30
GA = (24, 48, 0.7, 0.7)
EPOCH = 10
POOLED = (6, 0.3)


def pace(spec: Spec, averaged: bool, allowance: float) -> Pace:
    search = spec.search
    if spec.method == "ga":
        population = search.population or GA[0]
        usual = Pace(population, GA[1] * population // GA[0], GA[2], GA[3], 200, 0.0)
    elif spec.method == "gradient":
        usual = Pace(6, 1, 0.0, 0.0, 4, allowance / 4)
    elif averaged:
        usual = Pace(POPULATION, 1, CROSSOVER, 1.0, PATIENCE, allowance / CHILDREN, pooled=False)
    else:
        usual = Pace(POOLED[0], 1, POOLED[1], 1.0, 300, allowance / CHILDREN, epoch=EPOCH)
    given = {name: getattr(search, name) for name in ("population", "crossover_rate", "mutation_rate", "patience")}
    if search.generations is not None and search.patience is None:
        given["patience"] = search.generations + 1
    if not spec.uses("crossover"):
        given["crossover_rate"] = 0.0
    return usual._replace(**{name: value for name, value in given.items() if value is not None})


def first_size(rows: int, spec: Spec) -> int:
    """Where the search starts, or for the methods that keep one size, the size."""
    factor = {"memetic": FIRST, "two-stage": 2.0}.get(spec.method, 0.8)
    most = {"two-stage": 256}.get(spec.method, 48)
    return spec.units or max(1, min(round(factor * math.sqrt(rows)), most, spec.most_units, rows // 2))


FIRST = 0.6

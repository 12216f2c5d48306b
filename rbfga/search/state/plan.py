"""How a budget is divided."""

import math
import time
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from rbfga.search.evolve.island import Pace
from rbfga.search.state.meter import Meter
from rbfga.search.state.rows import Rows
from rbfga.search.state.settings import Spec
from rbfga.search.state.task import Task

BASE_SECONDS = 8.0  # of a nominal core
GROWTH = {10: 0.1, 600: 1, 2000: 1, 20_000: 6.5, 100_000: 8, 1_000_000: 11}  # rows: multiples of BASE_SECONDS
PARALLEL_SECONDS = 3.0  # below this, starting workers costs more than they save
MOST_ISLANDS = 16
AVERAGED_ROWS = 60_000
CHILDREN = 10  # an island can afford at least this many
COMPRESSION_SHARE = 0.33
ROUGH = 0.2  # as a share of the target's variance
NOISE_FREE = 1e-4  # a standardised MSE below which averaging gains less than a single long search


def default_work(rows: int, spec: Spec) -> float:
    """In seconds of a nominal core."""
    growth = np.interp(math.log(rows), np.log(list(GROWTH)), np.log(list(GROWTH.values())))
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
        open_ended = spec.search.generations is not None and deadline is None
        workers = jobs if total >= PARALLEL_SECONDS or open_ended else 1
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


def has_few_genes(task: Task) -> bool:
    """Whether the size is fixed, and too small to overfit much."""
    return task.spec.units is not None and 2 * task.spec.units * len(task.rows.points) < 0.3 * len(task.rows)


def _is_rough(rows: Rows) -> bool:
    """Whether nearest neighbours' targets differ much, as they do under noise."""
    sample = rows.head(800)
    nearest = KDTree(sample.points.T).query(sample.points.T, [2])[1][:, 0]
    return bool(
        np.square(sample.targets - sample.targets[:, nearest]).mean() > 2 * ROUGH * sample.targets.var(axis=1).mean()
    )


def averaged_islands(task: Task, budget: Budget) -> int:
    """How many islands to run on splits of their own and then average; 0 pools the search on one split."""
    spec, rows = task.spec, len(task.rows)
    if spec.method != "memetic" or not spec.uses("averaging") or rows > AVERAGED_ROWS:
        return 0
    if has_few_genes(task) and not _is_rough(task.rows):
        return 0
    adequate = min(6.25e-4 * rows * max(1, rows / 4000), 7.5)  # the work that one island needs to be worth having
    count = spec.search.islands or min(MOST_ISLANDS, 2 * int(budget.total * (1 - COMPRESSION_SHARE) / adequate / 2))
    return count if count > 1 else 0


def pooled_islands(spec: Spec, budget: Budget) -> int:
    if spec.search.islands is not None:
        return spec.search.islands
    if spec.method != "memetic":
        return 1
    return budget.workers if budget.deadline is not None else 2


def finishing_share(spec: Spec) -> float:
    """Of the budget, for a search on one split: the front, the last refinement and a classifier's weights."""
    share = 0.0 if spec.method == "ga" else 0.2 if spec.units is None else 0.09
    return share + 0.1 * spec.classes


def pace(task: Task, averaged: bool, allowance: float) -> Pace:
    """The method's usual way to run an island with that `allowance`, except where the user's `Search` differs."""
    spec, search = task.spec, task.spec.search
    if spec.method == "ga":
        population = search.population or 24
        usual = Pace(population, brood=2 * population, crossover_rate=0.7, mutation_rate=0.7, patience=200)
    elif spec.method == "gradient":
        usual = Pace(6, crossover_rate=0.0, mutation_rate=0.0, patience=4, refinement=allowance / 4)
    elif averaged:
        usual = Pace(4, crossover_rate=0.2, patience=30, refinement=allowance / CHILDREN, pooled=False)
    else:
        usual = Pace(6, crossover_rate=0.3, patience=300, refinement=allowance / CHILDREN, epoch=8)
    usual = usual._replace(few_genes=has_few_genes(task))
    given = {name: getattr(search, name) for name in ("population", "crossover_rate", "mutation_rate", "patience")}
    if search.generations is not None and search.patience is None:
        given["patience"] = search.generations + 1
    if not spec.uses("epochs"):
        usual = usual._replace(epoch=math.inf)
    if not spec.uses("crossover"):
        given["crossover_rate"] = 0.0
    return usual._replace(**{name: value for name, value in given.items() if value is not None})


def first_size(rows: int, spec: Spec) -> int:
    """Where the search starts; or, for the methods that keep one size, the size."""
    factor, most = {"memetic": (0.6, 48), "two-stage": (2.0, 256)}.get(spec.method, (0.8, 48))
    return spec.units or max(1, min(round(factor * math.sqrt(rows)), most, spec.most_units, rows // 2))

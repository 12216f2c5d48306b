"""The fit's log: one record a generation, in a DEAP Logbook."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from deap import tools

from rbfga.network.model import RBFNetwork
from rbfga.search.state import tuning
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.evaluation import mean_squared_errors, outputs
from rbfga.search.state.rows import Rows
from rbfga.search.state.task import Task

COLUMNS = (
    "phase",
    "island",
    "generation",
    "evaluations",
    "seconds",
    "best_fitness",
    "mean_fitness",
    "median_fitness",
    "train_rmse",
    "units",
    "diversity",
)


class Generation(NamedTuple):
    """`evaluations` are this generation's alone, and `moment` is a reading of `time.perf_counter`."""

    phase: str
    island: int
    generation: int
    evaluations: int
    moment: float
    best_fitness: float
    mean_fitness: float
    median_fitness: float
    train_rmse: float
    diversity: float
    champion: Chromosome


@dataclass(frozen=True)
class Record:
    """One generation. `evaluations` and `seconds` count from the start of the fit; `progress` runs from 0 to 1."""

    phase: str
    island: int
    generation: int
    evaluations: int
    seconds: float
    best_fitness: float
    mean_fitness: float
    median_fitness: float
    train_rmse: float
    units: int
    diversity: float
    progress: float
    _build: Callable[[], RBFNetwork]

    @cached_property
    def champion(self) -> RBFNetwork:
        return self._build()


class History:
    def __init__(self, task: Task, to_network: Callable[[Chromosome], RBFNetwork], began: float, verbose: int) -> None:
        self.task, self.to_network, self.began, self.verbose = task, to_network, began, verbose
        self.logbook = tools.Logbook()
        self.evaluations = 0
        self.stop_asked = False
        self._last_shown = 0.0

    def write(self, generation: Generation, progress: float) -> None:
        self.evaluations += generation.evaluations
        entry = generation._asdict()
        champion = entry.pop("champion")
        entry |= {"evaluations": self.evaluations, "seconds": entry.pop("moment") - self.began, "units": champion.units}
        self.logbook.record(**entry, champion=champion)
        if self.verbose and (self.verbose > 1 or progress == 1 or entry["seconds"] > self._last_shown + 1):
            self._last_shown = entry["seconds"]
            line = (
                "{seconds:6.1f} s  {phase:8} generation {generation:<5} {units:4} units  training RMSE {train_rmse:.4g}"
            )
            print(line.format(**entry), file=sys.stderr)
        if (callback := self.task.spec.search.callback) is not None:
            record = Record(**entry, progress=min(max(progress, 0.0), 1.0), _build=lambda: self.to_network(champion))
            self.stop_asked |= bool(callback(record))

    def close(self, chromosome: Chromosome, error: float, rmse: float | None = None) -> None:
        """Record the network that the fit returns, with its standardised MSE as the fitness, and its training RMSE."""
        if self.logbook and self.logbook[-1]["phase"] == "final":
            return
        task, rows = self.task, self.task.rows.head(tuning.SAMPLE_ROWS)
        if rmse is None:
            rmse = task.rmse(mean_squared_errors(task.spec.loss.mean(outputs(chromosome, rows)), rows))
        generation = max(self.logbook.select("generation"), default=-1) + 1
        fitness, breeding = error * task.error_unit, task.spec.method.breeding
        if self.logbook and breeding is not None and not breeding.refinements:  # the classic GA's is its training error
            fitness = self.logbook[-1]["best_fitness"]
        now = time.perf_counter()
        self.write(Generation("final", 0, generation, 0, now, fitness, fitness, fitness, rmse, 0.0, chromosome), 1.0)


def train_rmse(chromosome: Chromosome, task: Task, rows: Rows) -> float:
    if len(set(task.target_scale.ravel().tolist())) == 1:
        return float(task.target_scale[0, 0] * chromosome.error**0.5)
    rows = rows.head(tuning.FEW_ROWS if rows.targets.size > 4 * tuning.SAMPLE_ROWS else tuning.SAMPLE_ROWS)
    return task.rmse(mean_squared_errors(outputs(chromosome, rows), rows))

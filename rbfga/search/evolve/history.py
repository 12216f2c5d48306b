"""The fit's log: one record a generation, in a DEAP Logbook."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from deap import tools

from rbfga.network.model import RBFNetwork
from rbfga.search.evolve.island import Generation
from rbfga.search.finish.front import Point, judged, predictions
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.meter import Meter
from rbfga.search.state.task import Task

MEASURED_VALUES = 2_000_000
COLUMNS = (
    "phase",
    "island",
    "generation",
    "evaluations",
    "seconds",
    "best_fitness",
    "median_fitness",
    "train_rmse",
    "units",
    "diversity",
)


@dataclass(frozen=True)
class Record:
    """One generation. `evaluations` and `seconds` count from the start of the fit; `progress` runs from 0 to 1."""

    phase: str
    island: int
    generation: int
    evaluations: int
    seconds: float
    best_fitness: float
    median_fitness: float
    train_rmse: float
    units: int
    diversity: float
    progress: float
    _build: Callable[[], RBFNetwork]

    @cached_property
    def champion(self) -> RBFNetwork:
        return self._build()


class Journal:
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

    def close(self, chosen: Point) -> None:
        """Record the network that the fit returns. Except in the classic GA, its fitness is the MSE to expect."""
        if self.logbook and self.logbook[-1]["phase"] == "final":
            return
        task, chromosome = self.task, chosen.chromosome
        rows = task.rows.head(max(200, MEASURED_VALUES // chromosome.units))
        rmse = task.rmse(judged(chromosome, predictions(chromosome, rows, task.spec, Meter(0)), rows).errors)
        generation = max(self.logbook.select("generation"), default=-1) + 1
        fitness, moment = chosen.error * error_unit(task), time.perf_counter()
        if task.spec.method == "ga" and self.logbook:
            fitness = self.logbook[-1]["best_fitness"]
        self.write(Generation("final", 0, generation, 0, moment, fitness, fitness, rmse, 0.0, chromosome), 1.0)


def error_unit(task: Task) -> float:
    """Fitness is an MSE in the target's units, unless the square of those is beyond floating point."""
    scale = task.rmse(1.0)
    return scale * scale if 1e-100 < scale < 1e100 else 1.0

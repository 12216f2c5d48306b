"""One population, and the generation loop that every method shares."""

import copy
import math
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from deap import base, tools

from rbfga.search.evolve.toolbox import mend, random_start, toolbox_for
from rbfga.search.state.chromosome import Chromosome, Start, same_fitness
from rbfga.search.state.evaluation import outputs
from rbfga.search.state.meter import Meter
from rbfga.search.state.rows import Rows
from rbfga.search.state.settings import Spec
from rbfga.search.state.task import Fold, Task

LEAST_GAIN = 1e-4  # relative; less counts as stagnation
EXACT = 1e-26  # a standardised MSE that rounding would explain
STRIDE = 0.04  # the relative gain that keeps an epoch going
REWARD = 0.002  # the relative gain that counts to a mutation's credit
LAST_EPOCH = 0.3  # no epoch starts with less left than this, as a share of what is spent
FOUNDER_SHARE = 0.25  # of a child's refinement


def _fitness(chromosome: Chromosome) -> float:
    return -chromosome.fitness.wvalues[0]


STATISTICS = tools.Statistics(key=_fitness)
STATISTICS.register("median_fitness", statistics.median)


class Pace(NamedTuple):
    """How a method runs the loop."""

    population: int
    crossover_rate: float
    patience: int
    mutation_rate: float = 1.0
    brood: int = 1  # children a generation
    refinement: float = 0.0  # the most that one child's refinement may spend
    few_genes: bool = False
    pooled: bool = True  # whether all islands share one split
    epoch: float = math.inf  # generations without a stride before the population starts afresh


class Generation(NamedTuple):
    """`evaluations` are this generation's alone, and `moment` is a reading of `time.perf_counter`."""

    phase: str
    island: int
    generation: int
    evaluations: int
    moment: float
    best_fitness: float
    median_fitness: float
    train_rmse: float
    diversity: float
    champion: Chromosome


@dataclass
class Island:
    index: int
    fold: Fold | None
    starts: list[Start]
    pace: Pace
    meter: Meter
    rng: np.random.Generator
    error_unit: float  # turns a standardised MSE into a fitness
    arrivals: list[Chromosome] = field(default_factory=list)  # to be evaluated here, and then to compete
    population: list[Chromosome] = field(default_factory=list)  # best first
    hall: tools.HallOfFame = field(default_factory=lambda: tools.HallOfFame(1, same_fitness))
    front: tools.ParetoFront = field(default_factory=lambda: tools.ParetoFront(same_fitness))
    elders: tools.HallOfFame = field(default_factory=lambda: tools.HallOfFame(4, same_fitness))
    success: dict[str, float] = field(default_factory=dict)
    searched_rows: int | None = None
    generation: int = 0
    last_gain: int = 0
    last_stride: int = 0
    stride_from: float = math.inf
    stop_reason: str | None = None

    @property
    def champion(self) -> Chromosome:
        return self.hall[0]

    def search_more_rows(self, rows: int) -> None:
        """Fitness on other rows cannot be compared, so everyone is judged again."""
        self.searched_rows, self.arrivals, self.population = rows, [*self.arrivals, *self.hall, *self.population], []
        for archive in self.hall, self.front, self.elders:
            archive.clear()

    def evolve(self, task: Task, until: float) -> Iterator[Generation]:
        """Run whole generations until the meter reads `until`."""
        split = task.split(self.fold, self.searched_rows)
        toolbox = toolbox_for(self, task, split)
        while self.stop_reason is None and (not self.population or self.meter.spent < until):
            before = self.meter.evaluations
            with self.meter, np.errstate(all="ignore"):
                self._step(toolbox, task, split.train)
            yield Generation(
                "evolve",
                self.index,
                self.generation,
                self.meter.evaluations - before,
                time.perf_counter(),
                best_fitness=_fitness(self.champion),
                train_rmse=train_rmse(self.champion, task, split.train),
                diversity=_diversity(self.population),
                champion=self.champion,
                **STATISTICS.compile(self.population),
            )
            self._check_for_stop(task)
            self.generation += 1

    def _step(self, toolbox: base.Toolbox, task: Task, rows: Rows) -> None:
        spec, refines, share = task.spec, hasattr(toolbox, "refine"), 1.0
        if self.generation == 0:
            offspring, share = toolbox.found(self.starts, self.pace.population), FOUNDER_SHARE
        elif not self.population:
            offspring = []
        elif not spec.uses("inheritance"):
            offspring = self._strangers(toolbox, spec, rows, self.pace.brood)
        elif self.generation - self.last_stride >= self.pace.epoch:
            offspring = self._new_epoch(toolbox, spec, rows)
        else:
            offspring = self._breed(toolbox)
        judged, self.arrivals = [toolbox.clone(arrival) for arrival in self.arrivals], []
        for arrival in judged:
            arrival.fitness.values = toolbox.evaluate(arrival)
        for child in offspring:
            if judged and self.meter.timed and self.meter.left <= 0:
                break
            mend(child, spec.fixed_radii)
            if refines:
                rival = self.population[0].error if self.population and spec.uses("inheritance") else np.inf
                toolbox.refine(child, allowance=share * self.pace.refinement, rival=rival)
            child.fitness.values = toolbox.evaluate(child)
            judged.append(child)
        self.meter.charge(calls=12 * len(judged) + 60)

        leader, record = (_fitness(best[0]) if best else np.inf for best in (self.population, self.hall))
        self.population = toolbox.survive(self.population + judged, self.pace.population)
        self.hall.update(self.population[:1])
        if spec.units is None:
            self.front.update(judged)
        now = _fitness(self.population[0])
        if record - now > LEAST_GAIN * abs(now):
            self.last_gain = self.generation
        if self.stride_from - now > STRIDE * abs(now):
            self.last_stride, self.stride_from = self.generation, now
        if refines:
            toolbox.reward(leader - now > REWARD * abs(now))

    def _strangers(self, toolbox: base.Toolbox, spec: Spec, rows: Rows, count: int) -> list[Chromosome]:
        """Fresh starts, which inherit nothing but roughly a size."""
        sizes = (self.champion.units * 2 ** self.rng.uniform(-1, 1, count)).round().clip(1, spec.most_units)
        starts = [random_start(rows, spec.units or int(size), self.rng) for size in sizes]
        return [toolbox.stranger(start, self.champion) for start in starts]

    def _new_epoch(self, toolbox: base.Toolbox, spec: Spec, rows: Rows) -> list[Chromosome]:
        """A population that has stalled retires its leader and starts afresh. Near the end, those leaders compete."""
        self.elders.update(self.population[:1])
        self.population, self.last_stride, self.stride_from = [], self.generation, np.inf
        if self.meter.left < LAST_EPOCH * self.meter.spent:
            self.population = [copy.deepcopy(elder) for elder in self.elders]
            return []
        return self._strangers(toolbox, spec, rows, 1)

    def _breed(self, toolbox: base.Toolbox) -> list[Chromosome]:
        brood, rng = self.pace.brood, self.rng
        parents = toolbox.select(self.population, brood + brood % 2)
        children = [toolbox.clone(parent) for parent in parents]
        crossed = (rng.random(len(children) // 2) < self.pace.crossover_rate).tolist()
        for pair, cross in enumerate(crossed):
            if cross and parents[2 * pair] is not parents[2 * pair + 1]:
                children[2 * pair : 2 * pair + 2] = toolbox.mate(*children[2 * pair : 2 * pair + 2])
        mutated = (rng.random(brood) < self.pace.mutation_rate).tolist()
        return [toolbox.mutate(child)[0] if mutate else child for child, mutate in zip(children, mutated, strict=False)]

    def _check_for_stop(self, task: Task) -> None:
        generations = task.spec.search.generations
        if generations is not None and self.generation >= generations:
            self.stop_reason = f"Ran the {generations} generations that were asked for."
        elif self.champion.error < EXACT:
            self.stop_reason = "The fit is exact."
        elif self.generation - self.last_gain >= self.pace.patience:
            self.stop_reason = f"No gain in {self.pace.patience} generations; Search(patience=...) waits longer."


def train_rmse(chromosome: Chromosome, task: Task, rows: Rows) -> float:
    if len(set(task.target_scale.ravel().tolist())) == 1:
        return float(task.target_scale[0, 0] * chromosome.error**0.5)
    rows = rows.head(5000)
    return task.rmse(rows.mean(np.square(outputs(chromosome, rows, Meter(0)) - rows.targets)))


def _diversity(population: list[Chromosome]) -> float:
    """The spread of the members' average units, a measure that ignores the units' order and number."""
    sizes = np.array([len(member.genes) for member in population])
    sums = np.add.reduceat(np.concatenate([member.genes for member in population]), sizes.cumsum() - sizes)
    means = sums / sizes[:, None]
    means -= means.sum(axis=0) / len(means)
    return float(np.vdot(means, means) / means.size) ** 0.5

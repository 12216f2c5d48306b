"""One population, and the generation loop that every method shares."""

import copy
import math
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from deap import base, tools

from rbfga.core import work
from rbfga.search.evolve.history import Generation, train_rmse
from rbfga.search.evolve.toolbox import toolbox_for
from rbfga.search.operators.context import Context
from rbfga.search.operators.starts import scattered
from rbfga.search.state import tuning
from rbfga.search.state.chromosome import Chromosome, Start, same_fitness
from rbfga.search.state.plan import Plan
from rbfga.search.state.settings import Search
from rbfga.search.state.task import Breeding, Fold, Spec, Task

EXACT = 1e-26  # a standardised MSE that rounding would explain


def fitness_of(chromosome: Chromosome) -> float:
    return -chromosome.fitness.wvalues[0]


STATISTICS = tools.Statistics(key=fitness_of)
STATISTICS.register("mean_fitness", lambda values: statistics.fmean([*filter(math.isfinite, values)] or [math.inf]))
STATISTICS.register("median_fitness", statistics.median)


@dataclass
class Island:
    index: int
    fold: Fold | None
    starts: list[Start]
    plan: Plan
    refinement: float  # the most that one child's may spend
    meter: work.Meter
    rng: np.random.Generator
    migrants: list[Chromosome] = field(default_factory=list)  # to be evaluated here, and then to compete
    population: list[Chromosome] = field(default_factory=list)  # best first
    hall: tools.HallOfFame = field(default_factory=lambda: tools.HallOfFame(1, same_fitness))
    archive: tools.HallOfFame = field(default_factory=lambda: tools.HallOfFame(4, same_fitness))  # of past leaders
    success: dict[int, float] = field(default_factory=dict)
    audit: Fold | None = None  # with held-out rows that the fitness never sees
    searched_rows: int | None = None
    generation: int = 0
    founded: float = math.inf  # the best founder's fitness
    gain: tuple[int, float] = (0, math.inf)  # the generation and the fitness of the last gain
    stride: tuple[int, float] = (0, math.inf)  # and of the last large one
    stop_reason: str | None = None

    @property
    def champion(self) -> Chromosome:
        return self.hall[0]

    @property
    def breeding(self) -> Breeding:
        assert self.plan.breeding is not None
        return self.plan.breeding

    def search_rows(self, most: int) -> None:
        """Fitness on other rows cannot be compared, so the best are judged again."""
        self.searched_rows = most
        self.migrants, self.population = [*self.migrants, *self.hall, *self.archive], []
        self.hall.clear()
        self.archive.clear()

    def evolve(self, task: Task, until: float) -> Iterator[Generation]:
        """Run whole generations until the meter reads `until`."""
        split = task.split(self.fold, self.searched_rows)

        def may_drop_priors(child: Chromosome) -> bool:
            error = self.champion.error if self.hall else tuning.PRECISE
            if self.hall and task.spec.search.fitness is None:  # a user's own is no squared error
                error = fitness_of(self.champion) / task.error_unit
            few = child.free_genes < tuning.GENES_PER_ROW[error > tuning.PRECISE] * len(split.train)
            # Without growth or inheritance, a search can hardly work its way down under priors.
            low = 3 * tuning.NOISE_FREE if task.spec.uses("inheritance") and self.plan.sized else tuning.PRECISE
            return error < low or (few and not self.plan.averaged)

        context = Context(task, split.train, self.rng, may_drop_priors, self.success, lambda: self.population[0])
        toolbox = toolbox_for(context, split, self.plan)
        while self.stop_reason is None and (not self.population or self.meter.spent < min(until, self.meter.allowance)):
            before = self.meter.evaluations
            with self.meter, np.errstate(all="ignore"):
                self._step(toolbox, context)
            champion = self.champion
            generation = Generation(
                "evolve",
                self.index,
                self.generation,
                self.meter.evaluations - before,
                time.perf_counter(),
                best_fitness=fitness_of(champion),
                train_rmse=train_rmse(champion, task, split.train),
                diversity=_diversity(self.population),
                champion=champion,
                **STATISTICS.compile(self.population),
            )
            self._check_for_stop(task)
            self.generation += 1
            yield generation

    def _step(self, toolbox: base.Toolbox, context: Context) -> None:
        spec, breeding, allowance = context.spec, self.breeding, self.refinement
        children = breeding.brood(spec.search)
        if self.generation == 0:
            offspring, allowance = toolbox.found(self.starts, breeding.population), allowance / 4
        elif not self.population:
            offspring = []
        elif not spec.uses("inheritance"):
            offspring = self._restarts(toolbox, context, children)
        elif self.generation - self.stride[0] >= breeding.restart:
            offspring = self._start_afresh(toolbox, context)
        else:
            offspring = self._breed(toolbox, children)
        judged, self.migrants = [toolbox.clone(migrant) for migrant in self.migrants], []
        for migrant in judged:
            migrant.fitness.values = toolbox.evaluate(migrant)
        for child in offspring:
            if judged and (self.meter.late or self._has_evaluated_its_share(spec.search)):
                break
            _mend(child, spec.fixed_radii)
            if breeding.refinements:
                rival = self.population[0].error if self.population and spec.uses("inheritance") else math.inf
                toolbox.refine(child, allowance=allowance, rival=rival)
            child.fitness.values = toolbox.evaluate(child)
            judged.append(self._converged(child, toolbox) if self._deserves_more(child, spec) else child)
        work.charge((12 * len(judged) + 250) * work.CALL)

        leader = fitness_of(self.population[0]) if self.population else math.inf
        elites = breeding.population if spec.search.elites is None else spec.search.elites
        parents = self.population[: max(elites, breeding.population - len(judged))]
        self.population = toolbox.survive(parents + judged, breeding.population)
        self.hall.update(self.population[:1])
        now = fitness_of(self.population[0])
        if self.generation == 0:
            self.founded = now
        if self.gain[1] - now > tuning.GAIN * abs(now):
            self.gain = self.generation, now
        if self.stride[1] - now > tuning.STRIDE * abs(now):
            self.stride = self.generation, now
        if hasattr(toolbox, "reward"):
            toolbox.reward(leader - now > tuning.GAIN * abs(now))

    def _deserves_more(self, child: Chromosome, spec: Spec) -> bool:
        """A restart has no children to carry it further. At a fixed size, a precise new leader is worth it too."""
        if not self.breeding.refinements:
            return False
        leads = not self.population or child.fitness > self.population[0].fitness
        is_restart = self.generation > 0 and not spec.uses("inheritance")
        return is_restart or (leads and not self.plan.sized and not child.traits.noisy)

    def _converged(self, start: Chromosome, toolbox: base.Toolbox) -> Chromosome:
        """Refined again for as long as that gains much."""
        while self.meter.left > 0:
            toolbox.refine(further := toolbox.clone(start), allowance=self.refinement)
            further.fitness.values = toolbox.evaluate(further)
            if not fitness_of(start) - fitness_of(further) > tuning.STRIDE * abs(fitness_of(start)):
                return max(start, further, key=lambda member: member.fitness)
            start = further
        return start

    def _restarts(self, toolbox: base.Toolbox, context: Context, count: int) -> list[Chromosome]:
        """Fresh starts, which inherit nothing but roughly a size."""
        spec = context.spec
        sizes = (self.champion.units * 2 ** self.rng.uniform(-1, 1, count)).round().clip(1, spec.most_units)
        starts = [scattered(context.rows, spec.units or int(size), self.rng) for size in sizes]
        return [toolbox.restart(start, self.champion) for start in starts]

    def _start_afresh(self, toolbox: base.Toolbox, context: Context) -> list[Chromosome]:
        """A population that has stalled archives its leader. Near the end, the archived leaders compete instead."""
        self.archive.update(self.population[:1])
        self.population, self.stride = [], (self.generation, math.inf)
        if self.meter.left < self.meter.spent / 3:
            self.population = [copy.deepcopy(leader) for leader in self.archive]
            return []
        return self._restarts(toolbox, context, 1)

    def _breed(self, toolbox: base.Toolbox, count: int) -> list[Chromosome]:
        parents = toolbox.select(self.population, count + count % 2)
        children = [toolbox.clone(parent) for parent in parents]
        crossed = (self.rng.random(len(children) // 2) < self.breeding.crossover_rate).tolist()
        for pair, cross in enumerate(crossed):
            if cross and parents[2 * pair] is not parents[2 * pair + 1]:
                children[2 * pair : 2 * pair + 2] = toolbox.mate(*children[2 * pair : 2 * pair + 2])
        mutated = (self.rng.random(count) < self.breeding.mutation_rate).tolist()
        return [toolbox.mutate(child)[0] if mutate else child for child, mutate in zip(children, mutated, strict=False)]

    def _has_evaluated_its_share(self, search: Search) -> bool:
        return search.evaluations is not None and self.meter.evaluations * self.plan.islands >= search.evaluations

    def _check_for_stop(self, task: Task) -> None:
        generations, patience = task.spec.search.generations, self.breeding.patience
        if generations is not None and self.generation >= generations:
            self.stop_reason = f"Ran the {generations} generations that were asked for."
        elif self._has_evaluated_its_share(task.spec.search):
            self.stop_reason = f"Made the {task.spec.search.evaluations} evaluations that were asked for."
        elif self.champion.error < EXACT:
            self.stop_reason = "The fit is exact."
        elif self.generation - self.gain[0] >= patience:
            self.stop_reason = f"No gain in {patience} generations; Search(patience=...) waits longer."


def _mend(child: Chromosome, fixed_radii: np.ndarray | None) -> None:
    """Bring the radii back within their bounds."""
    log_radii, (low, high) = child.log_radii, tuning.LOG_RADII
    if fixed_radii is not None:
        log_radii[...] = fixed_radii
    else:
        np.minimum(np.maximum(log_radii, low), high, out=log_radii)


def _diversity(population: list[Chromosome]) -> float:
    """The spread of the members' average units, a measure that ignores the units' order and number."""
    inputs = population[0].traits.input_map.inputs
    alike = [member.genes for member in population if member.traits.input_map.inputs == inputs]
    sizes = np.array([len(genes) for genes in alike])
    means = np.add.reduceat(np.concatenate(alike), sizes.cumsum() - sizes) / sizes[:, None]
    means -= means.sum(axis=0) / len(means)
    return float(np.vdot(means, means) / means.size) ** 0.5

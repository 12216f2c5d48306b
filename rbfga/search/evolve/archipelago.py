"""Islands evolve in rounds. Between rounds they report, and those that share a split exchange champions."""

import copy
import math
import time
from dataclasses import replace

import numpy as np

from rbfga.parallel.workers import Workers
from rbfga.search.evolve.history import Journal, error_unit
from rbfga.search.evolve.island import Generation, Island
from rbfga.search.finish.rounds import evolve_round
from rbfga.search.operators import starts
from rbfga.search.state import plan
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.plan import Budget
from rbfga.search.state.task import Fold, Task, stratified_folds

ROUND_WORK = 8.0  # core-seconds; progress, and what Ctrl-C can save, advance a round at a time
LEAST_ROUNDS = 4
FIRST_SAMPLE = 30_000
START_ROWS = 4000


class Archipelago:
    """With `averaged`, each island has a split of its own. Otherwise all share one."""

    def __init__(
        self,
        task: Task,
        budget: Budget,
        journal: Journal,
        rng: np.random.Generator,
        folds: list[Fold] | None,
        inherited: Chromosome | None,
    ) -> None:
        self.task, self.budget, self.journal, self.rng = task, budget, journal, rng
        rows, spec = task.rows, task.spec
        # The callback runs in the caller's process, and may hold what cannot be pickled, such as a progress bar's lock.
        silent = replace(spec, search=replace(spec.search, callback=None))
        self.workers = Workers(replace(task, spec=silent), budget.workers)
        count = plan.averaged_islands(task, budget)
        self.averaged = count > 0
        count = count or plan.pooled_islands(spec, budget)
        folds = stratified_folds(rows, count if self.averaged else 1, rng) if folds is None else folds[::-1]
        self.islands = [
            self._island(index, count, None if spec.method == "ga" else folds[index * self.averaged % len(folds)])
            for index in range(count)
        ]
        if inherited is not None:
            for island in self.islands:
                island.arrivals.append(inherited)

    @property
    def reserve(self) -> float:
        """What is kept back for after the evolution."""
        if self.averaged:
            return plan.COMPRESSION_SHARE * self.budget.total
        return plan.finishing_share(self.task.spec) * self.budget.total

    def _island(self, index: int, count: int, fold: Fold | None) -> Island:
        rng, spec, rows = self.rng.spawn(1)[0], self.task.spec, self.task.rows
        pace = plan.pace(self.task, self.averaged, self.budget.each(self.budget.total - self.reserve, count))
        units = plan.first_size(len(rows), spec)
        most = max(START_ROWS, 4 * units)
        sample = rows.head(most) if fold is None else rows.take(fold.train[:most])
        varied = spec.method != "gradient" and isinstance(spec.init, str) and spec.init in ("random", "subset")
        placed = [starts.place(spec.init, sample, units, rng) for _ in range(min(pace.population, 12) if varied else 1)]
        return Island(index, fold, placed, pace, self.budget.meter(0.0), rng, error_unit(self.task))

    def evolve(self) -> str:
        """Returns the reason for stopping."""
        budget, search = self.budget, self.task.spec.search
        rounds = max(LEAST_ROUNDS, math.ceil(budget.total / ROUND_WORK))
        open_ended = search.generations is not None and budget.deadline is None
        done = 0
        while running := [island for island in self.islands if island.stop_reason is None]:
            share = budget.each(budget.left() - self.reserve, len(running))
            if self.journal.stop_asked:
                return "The callback asked to stop."
            if done and not open_ended and (done >= rounds or share <= 0):
                return "Used max_time." if budget.deadline else "Used the work budget; Search(effort=...) allows more."
            step = budget.total / rounds / len(running) if open_ended else share / (rounds - done)
            done += 1
            for island in running:
                island.meter.allowance = math.inf if open_ended else island.meter.spent + share
                self._grow_sample(island, done / rounds)
            self._round(running, step)
            self._regroup()
        return str(self.best().stop_reason)

    def _grow_sample(self, island: Island, progress: float) -> None:
        if island.fold is not None and len(island.fold.train) > 2 * FIRST_SAMPLE:
            rows = min(FIRST_SAMPLE * 4 ** int(4 * progress), len(island.fold.train))
            if rows != island.searched_rows:
                island.search_more_rows(rows)

    def _round(self, running: list[Island], step: float) -> None:
        before, began = sum(island.meter.spent for island in running), time.perf_counter()
        if self.workers.keeps(len(running)):
            for island in running:
                for generation in island.evolve(self.task, island.meter.spent + step):
                    self._write(generation, sum(other.meter.spent for other in running) - before)
                    if self.journal.stop_asked:
                        return
        else:
            results = self.workers.map(evolve_round, [(island, island.meter.spent + step) for island in running])
            running = [island for island, _ in results]
            for island in running:
                self.islands[island.index] = island
            # A worker's clock is its own, so its generations are spread over the round as this process saw it.
            lasted = time.perf_counter() - began
            timeline = [one._replace(moment=began + one.moment * lasted) for _, log in results for one in log]
            spent = sum(island.meter.spent for island in running) - before
            for generation in sorted(timeline, key=lambda one: one.moment):
                self._write(generation, spent * (generation.moment - began) / lasted)
        self.budget.spent += sum(island.meter.spent for island in running) - before

    def _write(self, generation: Generation, newly_spent: float) -> None:
        budget, generations = self.budget, self.task.spec.search.generations
        if budget.deadline is not None:
            progress = 1 - budget.left() / budget.total
        elif generations is not None:
            progress = generation.generation / (generations + 1)
        else:
            progress = (budget.spent + newly_spent) / budget.total
        self.journal.write(generation, min(progress, 0.99))

    def make_sure_of_a_champion(self) -> None:
        """If no island has reported yet, one judges its founders here, unrefined."""
        if not any(island.hall for island in self.islands):
            self.islands[0].meter.allowance, self.islands[0].generation = 0.0, 0
            self.journal.write(next(self.islands[0].evolve(self.task, 0.0)), 0.0)

    def best(self) -> Island:
        return max((island for island in self.islands if island.hall), key=lambda island: island.champion.fitness)

    def _regroup(self) -> None:
        if self.journal.stop_asked:
            return
        best, spec = self.best(), self.task.spec
        typical = np.median([island.champion.fitness.values[0] for island in self.islands]) / best.error_unit
        if self.averaged and not spec.classes and spec.search.fitness is None and typical < plan.NOISE_FREE:
            # There is no noise to average away, so the rest of the budget goes to the best island's line.
            self.averaged = False
            count = plan.pooled_islands(spec, self.budget)
            pace = plan.pace(self.task, False, self.budget.each(self.budget.left() - self.reserve, count))
            self.islands = [copy.deepcopy(best) for _ in range(count)]
            for index, island in enumerate(self.islands):
                island.index, island.rng, island.pace = index, self.rng.spawn(1)[0], pace
                island.stop_reason = island.stop_reason if spec.search.generations is not None else None
        elif not self.averaged and spec.uses("inheritance"):
            for island in self.islands:
                if island.champion.fitness < best.champion.fitness:
                    # Where generations are cheap, islands are better left to explore, and to meet at the end.
                    island.elders.update([best.champion])
                    island.arrivals = [best.champion] if island.generation < 3 * island.pace.epoch else []

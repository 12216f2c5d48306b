"""Islands evolve in rounds. Between rounds they report, and those that share a split exchange champions."""

import copy
import math
import time
from itertools import cycle

import numpy as np

from rbfga.core.losses import LOGISTIC
from rbfga.search.evolve.history import Generation
from rbfga.search.evolve.island import Island, fitness_of
from rbfga.search.evolve.job import Job
from rbfga.search.operators import starts
from rbfga.search.state import tuning
from rbfga.search.state.task import Fold, Task, stratified_folds


class Archipelago:
    def __init__(self, job: Job) -> None:
        self.job, plan = job, job.plan
        assert plan.breeding is not None
        count, parts = plan.islands if plan.averaged else 1, tuning.FOLDS // (1 + plan.audited)
        folds = job.folds[::-1] if job.folds else stratified_folds(job.task.rows, count, job.rng, parts)
        self.levels: list[float] = []  # the champions' mean fitness after each round
        audits: list[Fold] = []
        if plan.audited and not job.folds:
            # Two islands that hold out the same rows swap the halves, so that every row is used both ways.
            pairs = [(folds[index // 2], index % 2) for index in range(count)]
            # One champion is far worse than their average at numbers, which the other half's optimism offsets.
            both = job.task.spec.loss is not LOGISTIC
            audits = [fold if both else Fold(fold.train, fold.held[half::2]) for fold, half in pairs]
            folds = [Fold(fold.train, fold.held[1 - half :: 2]) for fold, half in pairs]
        self.islands = [
            self._island(index, folds[index * plan.averaged % len(folds)] if plan.breeding.refinements else None)
            for index in range(plan.islands)
        ]
        for island, audit in zip(self.islands, cycle(audits), strict=False):
            island.audit = audit

    def _share(self, islands: int) -> float:
        """Of what is left for the evolution."""
        budget = self.job.budget
        return budget.each(budget.left() - self.job.plan.finishing * budget.total, islands)

    def _refinement(self) -> float:
        plan = self.job.plan
        return self._share(plan.islands) / ((plan.breeding and plan.breeding.refinements) or 1)

    def _island(self, index: int, fold: Fold | None) -> Island:
        job, rng = self.job, self.job.rng.spawn(1)[0]
        init, rows, units = job.task.spec.init, job.task.rows, job.plan.units
        most = max(4000 * tuning.MANY_INPUTS // max(len(rows.points), tuning.MANY_INPUTS), 4 * units)
        sample = rows.head(most) if fold is None else rows.take(fold.train[:most])
        varied = isinstance(init, str) and init in ("random", "subset") and job.plan.breeding
        placed = [starts.place(init, sample, units, rng) for _ in range(min(varied.population, 12) if varied else 1)]
        migrants = [] if job.inherited is None else [job.inherited]
        return Island(index, fold, placed, job.plan, self._refinement(), job.budget.meter(0.0), rng, migrants)

    def evolve(self) -> str:
        """Returns the reason for stopping. Each island's fold then holds out the rows that are to measure it."""
        try:
            return self._evolve()
        finally:
            for island in self.islands:
                island.fold = island.audit or island.fold

    def _evolve(self) -> str:
        budget, search = self.job.budget, self.job.task.spec.search
        rounds, done = max(4, math.ceil(budget.total / tuning.ROUND_WORK)), 0
        open_ended = search.length is not None and not budget.timed
        while running := [island for island in self.islands if island.stop_reason is None]:
            share = self._share(len(running))
            if self.job.history.stop_asked:
                return "The callback asked to stop."
            if done and not open_ended and (done >= rounds or share <= 0):
                return "Used max_time." if budget.timed else "Used the work budget; Search(effort=...) allows more."
            if done == rounds // 2 and self._has_stopped_paying():
                return "Half of the search gained little; Search(patience=...) goes on."
            # Islands that exchange nothing need meet only to report, once it is known that the search pays.
            alone = self.job.plan.averaged and done > 1 and not open_ended and budget.total <= 2 * tuning.ROUND_WORK
            count = rounds - done if alone else 1
            step = budget.total / rounds / len(running) if open_ended else share * count / (rounds - done)
            done += count
            for island in running:
                island.meter.allowance = math.inf if open_ended else island.meter.spent + share
                if island.fold is not None and len(island.fold.train) > tuning.AVERAGED_ROWS:
                    rows = min(tuning.AVERAGED_ROWS // 2 * 4 ** (4 * (done - 1) // rounds), len(island.fold.train))
                    if rows != island.searched_rows:
                        island.search_rows(rows)
            self._round(running, step)
            self.levels.append(float(np.mean([fitness_of(one.champion) for one in self.islands if one.hall])))
            if not self.job.history.stop_asked:
                self._regroup()
        return str(self.best().stop_reason)

    def _has_stopped_paying(self) -> bool:
        """A search whose length, time or patience the user has set runs its course."""
        job, search = self.job, self.job.task.spec.search
        if not job.plan.averaged or job.budget.timed or search.length or search.patience:
            return False
        founded, now = np.mean([island.founded for island in self.islands]), self.levels[-1]
        gains = founded - now, self.levels[len(self.levels) // 2 - 1] - now
        return all(gain < least * abs(now) for gain, least in zip(gains, tuning.PAYS, strict=True))

    def _round(self, running: list[Island], step: float) -> None:
        job, before, began = self.job, sum(island.meter.spent for island in running), time.perf_counter()
        if job.workers.keeps(len(running)):
            for island in running:
                for generation in island.evolve(job.task, island.meter.spent + step):
                    self._write(generation, sum(other.meter.spent for other in running) - before)
                    if job.history.stop_asked:
                        return
        else:
            rounds = [(island, island.meter.spent + step) for island in running]
            results = job.workers.map(_evolve, rounds, [island.meter for island in running])
            running = [island for island, _ in results]
            for island in running:
                self.islands[island.index] = island
            # A worker's clock may be its own, so its generations are spread over the round as this process saw it.
            lasted, spent = time.perf_counter() - began, sum(island.meter.spent for island in running) - before
            for one in sorted((one for _, log in results for one in log), key=lambda one: one.moment):
                self._write(one._replace(moment=began + one.moment * lasted), spent * one.moment)
        job.budget.spent += sum(island.meter.spent for island in running) - before

    def _write(self, generation: Generation, newly_spent: float) -> None:
        budget, length = self.job.budget, self.job.task.spec.search.length
        if length and not budget.timed:
            done = {"generations": generation.generation, "evaluations": self.job.history.evaluations}
            progress = done[length[1]] / (length[0] + 1)
        else:
            progress = 1 - (budget.left() - newly_spent * (not budget.timed)) / budget.total
        self.job.history.write(generation, min(progress, 0.99))

    def make_sure_of_a_champion(self) -> None:
        """If no island has one yet, the first judges its founders here, unrefined."""
        if not any(island.hall for island in self.islands):
            first = self.islands[0]
            first.meter.allowance, first.generation, first.population = 0.0, 0, []
            self.job.history.write(next(first.evolve(self.job.task, 0.0)), 0.0)

    def best(self) -> Island:
        return max((island for island in self.islands if island.hall), key=lambda island: island.champion.fitness)

    def _regroup(self) -> None:
        job, best = self.job, self.best()
        spec, typical = job.task.spec, np.median([fitness_of(island.champion) for island in self.islands])
        is_error = spec.loss.is_squared and spec.search.fitness is None
        # At a fixed size, islands under priors cannot grow their way down to the usual mark.
        low = tuning.NOISE_FREE * (1 if job.plan.sized or job.profile.rough else 10)
        if job.plan.averaged and is_error and typical < low * job.task.error_unit:
            job.replan(noise_free=True)
            self.islands = [copy.deepcopy(best) for _ in range(job.plan.islands)]
            for index, island in enumerate(self.islands):
                island.index, island.rng, island.plan = index, job.rng.spawn(1)[0], job.plan
                island.refinement = self._refinement()
                island.stop_reason = island.stop_reason if spec.search.length else None
        elif not job.plan.averaged and spec.uses("inheritance"):
            for island in self.islands:
                if island.champion.fitness < best.champion.fitness:
                    # Where generations are cheap, islands are better left to explore, and to meet at the end.
                    island.archive.update([best.champion])
                    island.migrants = [best.champion] if island.generation < 3 * island.breeding.restart else []


def _evolve(task: Task, job: tuple[Island, float]) -> tuple[Island, list[Generation]]:
    """Each generation's `moment` comes back as a share of the job's time."""
    (island, until), began = job, time.perf_counter()
    log = list(island.evolve(task, until))
    lasted = time.perf_counter() - began
    return island, [generation._replace(moment=(generation.moment - began) / lasted) for generation in log]

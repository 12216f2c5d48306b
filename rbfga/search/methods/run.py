"""One fit, from standardised rows to a front of networks."""

import copy
import math
from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from rbfga.parallel.workers import one_blas_thread
from rbfga.search.evolve.archipelago import Archipelago
from rbfga.search.evolve.history import Journal
from rbfga.search.finish import averaging as compression
from rbfga.search.finish import front
from rbfga.search.finish import pruning as descent
from rbfga.search.finish.front import Outcome
from rbfga.search.methods import exact
from rbfga.search.methods import two_stage as direct
from rbfga.search.state import plan
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.meter import Meter
from rbfga.search.state.plan import Budget
from rbfga.search.state.task import Fold, Task

THREADED_ROWS = 1000  # from here, `exact` gains enough from BLAS's threads to let them change its rounding
INTERRUPTED = "Interrupted."


def run(
    task: Task,
    budget: Budget,
    journal: Journal,
    rng: np.random.Generator,
    folds: list[Fold] | None = None,
    inherited: Chromosome | None = None,
) -> Outcome:
    """After Ctrl-C this returns the best so far, with `INTERRUPTED` as the reason."""
    spec, rows = task.spec, task.rows
    if spec.method == "exact":
        with one_blas_thread() if len(rows) < THREADED_ROWS else nullcontext():
            return replace(exact.interpolate(task, folds), stop_reason="Solved; this method has no search.")
    unexplained = np.ptp(rows.targets, axis=1) if spec.bias or spec.classes else rows.targets
    nothing_to_search = not np.ptp(rows.points, axis=1).any() or not unexplained.any()
    with one_blas_thread(), np.errstate(all="ignore"):
        if spec.method == "two-stage" or nothing_to_search or (len(rows) < direct.FEWEST_ROWS and spec.method != "ga"):
            if nothing_to_search:
                task = replace(task, spec=replace(spec, most_units=1))
            with Meter(budget.left() / budget.workers if budget.deadline else math.inf, timed=True) as meter:
                outcome = direct.settle(direct.two_stage(task, meter, rng), task, meter, folds)
            journal.evaluations += meter.evaluations
            why = "this method has no search" if spec.method == "two-stage" else "there is too little to search"
            return replace(outcome, stop_reason=f"Solved; {why}.")
        if spec.method != "memetic":
            units = plan.first_size(len(rows), spec) if inherited is None else inherited.units
            task = replace(task, spec=replace(spec, units=units))
        archipelago = Archipelago(task, budget, journal, rng, folds, inherited)
        try:
            reason = archipelago.evolve()
            return replace(_finish(archipelago, folds), stop_reason=reason)
        except KeyboardInterrupt:
            archipelago.make_sure_of_a_champion()
            return replace(_best_so_far(archipelago, folds), stop_reason=INTERRUPTED)
        finally:
            archipelago.workers.close()


def _finish(archipelago: Archipelago, folds: list[Fold] | None) -> Outcome:
    if archipelago.task.spec.method == "ga" or archipelago.journal.stop_asked:
        return _best_so_far(archipelago, folds)
    return compression.compress(archipelago) if archipelago.averaged else descent.descend(archipelago)


def _best_so_far(archipelago: Archipelago, folds: list[Fold] | None) -> Outcome:
    task, island, meter = archipelago.task, archipelago.best(), Meter(math.inf)
    champion = copy.deepcopy(island.champion)
    if island.fold is None:
        return direct.settle(champion, task, meter, folds, champion.free_genes)
    train, held = (task.rows.take(part) for part in island.fold)
    if task.spec.classes:
        front.read_out(champion, train, task.spec, meter, held)
    predicted = front.predictions(champion, held, task.spec, meter)
    front.read_out(champion, task.rows, task.spec, meter)
    point = front.judged(champion, predicted, held)
    return Outcome([point], point, island.fold.held, predicted)

"""The baseline: `init` places the centres, and leave-one-out error picks the radius and the ridge."""

from dataclasses import replace
from typing import Any

import numpy as np

from rbfga.core import work
from rbfga.search.evolve.job import Job
from rbfga.search.finish.front import Outcome
from rbfga.search.finish.leave_one_out import ALPHAS, TUNED_ROWS, leave_one_out, settled
from rbfga.search.operators import starts
from rbfga.search.state import tuning
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.task import Task

WIDTHS = np.log(2.0) / 2 * np.arange(-5, 5)  # log radii, about the data's own spread


class TwoStage:
    name, summary = "two-stage", "centres placed first, then a radius and a ridge by leave-one-out error"
    effort, size = 0.0, (2.0, 256)
    breeding = averaged_breeding = None

    def fit(self, job: Job) -> Outcome:
        with job.budget.meter(job.budget.left() / job.budget.workers if job.budget.timed else np.inf) as meter:
            outcome = settled(two_stage(job.task, job.plan.units, job.rng), job.task, job.folds)
        job.history.evaluations += meter.evaluations
        why = "there is too little to search" if job.task.spec.method.breeding else "this method has no search"
        return replace(outcome, stop_reason=f"Solved; {why}.")

    def register(self, toolbox: Any, context: Any) -> None:
        """It has no operators."""


def two_stage(task: Task, units: int, rng: np.random.Generator) -> Chromosome:
    """Place the centres; then choose one radius, or radii that follow the clusters' spreads, and the ridge."""
    spec, traits, sample = task.spec, task.plain_traits(), task.rows.head(max(TUNED_ROWS, 4 * units))
    start, few = starts.place(spec.init, sample, units, rng), len(sample) < tuning.FEWEST_ROWS
    alphas = np.array([spec.alpha]) if spec.alpha is not None else np.array([tuning.NOISE_FREE]) if few else ALPHAS
    tried: list[tuple[float, Chromosome]] = []

    def attempt(log_radii: np.ndarray) -> None:
        if not (tried and work.meter().late):
            chromosome = Chromosome.of(start.centers, log_radii, traits)
            alpha, residuals = leave_one_out(chromosome, sample, spec.bias, alphas)
            chromosome.change(alpha=alpha)
            tried.append((float(sample.mean(np.square(residuals)).sum()), chromosome))

    def best() -> Chromosome:
        return min(tried, key=lambda pair: pair[0])[1]

    if spec.fixed_radii is not None:
        attempt(spec.fixed_radii)
        return best()
    spreads, extent = start.log_radii(traits.shape), np.log(2 * len(sample.points)) / 2
    # With many units on few inputs, the best radius is near the clusters' size, far below the data's.
    narrow = np.arange(spreads.mean() + 0.3, extent + WIDTHS[0], np.log(2.0))
    for width in sorted([*narrow, *(extent + WIDTHS)], key=lambda width: abs(width - extent)):
        attempt(np.full((1, 1), width))
    attempt(best().log_radii.mean() + spreads - spreads.mean())
    return best()

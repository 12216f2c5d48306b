"""The end of a fit that searched on a sample."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np

from rbfga.core.design import row_blocks
from rbfga.core.kernels import calls
from rbfga.core.kernels.preparing import DOUBLE
from rbfga.core.solve import SEARCH_PIVOT, solve_gram
from rbfga.core.work import Meter
from rbfga.search.evolve.job import Job
from rbfga.search.refine import adam
from rbfga.search.refine.readout import Descent, read_out
from rbfga.search.state import evaluation
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.rows import Rows
from rbfga.search.state.task import Task

BLOCK_ROWS = 8192
REFINED_VALUES = 12_000_000  # in the rows of the last refinement, to bound its memory
PASSES = 8
FAIR_BLOCKS = 50  # fewer pieces of a sorted table are no fair sample of it


Read = Callable[[slice | np.ndarray], Rows]


def finish_on_every_row(chosen: Chromosome, job: Job, read: Read, count: int, deadline: float | None) -> Chromosome:
    """Refine on far more rows than the search saw, and take the weights from all."""
    task, breeding = job.task, job.plan.breeding
    seconds = job.budget.total / 8 if deadline is None else (deadline - time.perf_counter()) * 0.9
    with job.budget.meter(seconds) as meter:
        wanted = min(count, int(REFINED_VALUES * min(seconds, 1) / (len(task.rows.points) + len(task.rows.targets))))
        if breeding and breeding.refinements and wanted > 1.5 * len(task.rows):
            rows = _gathered(read, job.rng.choice(count, wanted, replace=False), task.rows, job.budget.workers)
            rivals = copy.deepcopy(chosen), chosen.clone()
            adam.refine(rivals[1], rows, task.spec, job.rng, (0.9 if task.spec.loss.is_squared else 0.5) * meter.left)
            sample = rows.head(len(task.rows) // 2)
            better = min(rivals, key=lambda one: _misfit(one, sample, task))
            chosen = chosen if better is rivals[0] else better
        if task.spec.loss.is_squared:
            _solve(chosen, task, read, count, deadline, job.rng, job.budget.workers)
    if not task.spec.loss.is_squared:
        _descend(chosen, task, read, count, deadline)
    job.history.evaluations += meter.evaluations
    return chosen


def _misfit(chromosome: Chromosome, rows: Rows, task: Task) -> float:
    read_out(chromosome, rows, task.spec)
    return rows.mean(task.spec.loss.value(evaluation.outputs(chromosome, rows), rows.targets))


def _descend(chromosome: Chromosome, task: Task, read: Read, count: int, deadline: float | None) -> None:
    """Under a loss that no solve minimises: a few passes over all the rows, as many as the time allows."""
    parts = list(row_blocks(count, len(task.rows.points), BLOCK_ROWS))

    def blocks() -> Iterator[Rows]:
        for part in parts:
            if deadline is not None and time.perf_counter() > deadline:
                raise TimeoutError
            yield read(part)

    descent = Descent(chromosome, task.spec, blocks, task.rows.head(BLOCK_ROWS), count)
    with Meter(math.inf if deadline is None else (deadline - time.perf_counter()) / 2, True), suppress(TimeoutError):
        chromosome.weights = descent.from_weights(chromosome.weights, chromosome.traits.readout_ridge, PASSES)


def _gathered(read: Read, positions: np.ndarray, like: Rows, workers: int) -> Rows:
    """Read in blocks that stay in cache."""
    points, targets = (np.empty((len(values), len(positions))) for values in (like.points, like.targets))
    weights = np.ones(len(positions))

    def fill(part: slice) -> None:
        block = read(positions[part])
        points[:, part], targets[:, part] = block.points, block.targets
        weights[part] = 1 if block.weights is None else block.weights

    with ThreadPoolExecutor(workers) as threads:
        list(threads.map(fill, row_blocks(len(positions), len(points), BLOCK_ROWS)))
    return Rows(points, targets, None if (weights == 1).all() else weights)


def _solve(
    chromosome: Chromosome,
    task: Task,
    read: Read,
    count: int,
    deadline: float | None,
    rng: np.random.Generator,
    workers: int,
) -> None:
    """In blocks, so that memory stays flat. Blocks come in random order, in case the time runs out."""
    parts = list(row_blocks(count, len(task.rows.points), BLOCK_ROWS))
    parts, bias = [parts[position] for position in rng.permutation(len(parts))], task.spec.bias

    def sums(part: slice) -> tuple[slice, np.ndarray, float] | None:
        if part is not parts[0] and deadline is not None and time.perf_counter() > deadline:
            return None
        rows = read(part)
        return part, calls.gram(*evaluation.operands(chromosome, rows, DOUBLE), bias), rows.total_squares

    taken, gram, total = [], np.zeros(1), 0.0
    with ThreadPoolExecutor(workers) as threads:
        for first in range(0, len(parts), 4 * workers):
            for part, products, squares in filter(None, threads.map(sums, parts[first : first + 4 * workers])):
                taken.append(part)
                gram, total = gram + products, total + squares

    def blocks() -> Iterator[np.ndarray]:
        for part in taken:
            yield from evaluation.blocks(chromosome, read(part), bias)

    if len(taken) == len(parts) or (len(taken) > FAIR_BLOCKS and len(taken) * BLOCK_ROWS > 2 * len(task.rows)):
        alpha = chromosome.traits.alpha
        chromosome.weights = solve_gram(gram, total, blocks, chromosome.units, alpha, SEARCH_PIVOT).weights

"""The final solve of a fit that searched on a sample."""

import time
from collections.abc import Callable, Iterator

import numpy as np

from rbfga.core.design import row_blocks
from rbfga.core.solve import solve
from rbfga.search.state import evaluation
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.rows import Rows
from rbfga.search.state.task import Task

BLOCK_ROWS = 8192
FAIR_BLOCKS = 50  # fewer pieces of a sorted table are no fair sample of it


def solve_on_every_row(
    chromosome: Chromosome,
    task: Task,
    read: Callable[[slice], Rows],
    count: int,
    deadline: float | None,
    rng: np.random.Generator,
) -> None:
    """In blocks, so that memory stays flat. Blocks come in random order, in case the time runs out."""
    parts = list(row_blocks(count, len(task.rows.points), BLOCK_ROWS))
    taken: list[slice] = []

    def while_in_time() -> Iterator[slice]:
        for position in rng.permutation(len(parts)):
            if taken and deadline is not None and time.perf_counter() > deadline:
                return
            taken.append(parts[position])
            yield parts[position]

    def blocks() -> Iterator[np.ndarray]:
        for part in taken or while_in_time():  # a solve may take several passes, all over the same rows
            yield from evaluation.blocks(chromosome, read(part), task.spec.bias)

    solution = solve(blocks, chromosome.units, task.spec.bias, chromosome.traits.alpha)
    if len(taken) == len(parts) or (len(taken) > FAIR_BLOCKS and len(taken) * parts[0].stop > 2 * len(task.rows)):
        chromosome.weights = solution.weights

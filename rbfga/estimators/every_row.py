"""The final solve of a fit that searched on a sample."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from rbfga.core.design import row_blocks
from rbfga.core.kernels import calls
from rbfga.core.kernels.preparing import DOUBLE
from rbfga.core.solve import SEARCH_PIVOT, solve_gram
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

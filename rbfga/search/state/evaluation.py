"""From a chromosome to its weights, its outputs and its error."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from rbfga.core import design
from rbfga.core.kernels import calls
from rbfga.core.kernels.arrays import Table, Units
from rbfga.core.kernels.preparing import DOUBLE, SINGLE
from rbfga.core.solve import SEARCH_PIVOT, Solution, solve_gram
from rbfga.search.state import tuning
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.rows import Rows


def least_single_ridge(chromosome: Chromosome, rows: Rows) -> float:
    return tuning.SINGLE_RIDGE * math.sqrt(chromosome.units * len(rows))


def precision(chromosome: Chromosome, rows: Rows) -> np.dtype:
    """Single, where the ridge hides its rounding."""
    traits = chromosome.traits
    return SINGLE if traits.noisy and traits.alpha >= least_single_ridge(chromosome, rows) else DOUBLE


def operands(chromosome: Chromosome, rows: Rows, dtype: np.dtype, weighted: bool = True) -> tuple[Table, Units]:
    traits, genes, axes = chromosome.traits, chromosome.genes, chromosome.axes
    units = calls.units_of(traits.basis, genes[:, :axes], np.exp(-genes[:, axes:]), traits.input_map.mix, dtype)
    return rows.table(traits.input_map, dtype, weighted), units


def blocks(chromosome: Chromosome, rows: Rows, bias: bool) -> Iterator[np.ndarray]:
    """[H; 1; y], weighted, in pieces that stay in cache."""
    table, units = operands(chromosome, rows, DOUBLE)
    for part in design.row_blocks(len(rows), 1024, 1024):
        yield calls.design(table, units, bias + table.outputs, part=part)[:, : len(range(len(rows))[part])]


def activations(chromosome: Chromosome, rows: Rows) -> np.ndarray:
    """(units, rows), unweighted."""
    return calls.design(*operands(chromosome, rows, DOUBLE, weighted=False))[:, : len(rows)]


def fit_weights(chromosome: Chromosome, rows: Rows, bias: bool, final_pivot: float | None = None) -> Solution:
    """Solve, and leave the weights and the training MSE on the chromosome. Final weights are in double precision."""
    gram = calls.gram(*operands(chromosome, rows, DOUBLE if final_pivot else precision(chromosome, rows)), bias)
    solution = solve_gram(
        gram,
        rows.total_squares,
        lambda: blocks(chromosome, rows, bias),
        len(chromosome.genes),
        chromosome.traits.alpha,
        final_pivot or SEARCH_PIVOT,
    )
    chromosome.weights = solution.weights
    chromosome.error = solution.squared_error / (rows.total_weight * len(rows.targets))
    return solution


def outputs(chromosome: Chromosome, rows: Rows) -> np.ndarray:
    """(outputs, rows), from the weights that the chromosome holds."""
    weights, bias = np.split(chromosome.weights, [chromosome.units])
    is_tame = chromosome.traits.noisy and np.abs(weights).max() ** 2 * tuning.SINGLE_RIDGE**2 < chromosome.error / 1e3
    scores = calls.outputs(*operands(chromosome, rows, SINGLE if is_tame else DOUBLE, weighted=False), weights)
    return scores + bias.sum(axis=0)[:, None]


def mean_squared_errors(predicted: np.ndarray, rows: Rows) -> Any:
    """(outputs,)."""
    return rows.mean(np.square(predicted - rows.targets))


def slope_energy(chromosome: Chromosome, rows: Rows) -> np.ndarray:
    """The mean squared slope of the outputs along each axis. Many outputs are represented by their main directions."""
    table, units = operands(chromosome, rows, DOUBLE, weighted=False)
    _, slopes, points = calls.design(table, units, slopes=True)
    weights, energy, count = chromosome.weights[: chromosome.units], np.zeros(chromosome.axes), len(rows)
    if weights.shape[1] > 4:
        directions, sizes, _ = np.linalg.svd(np.nan_to_num(weights), full_matrices=False)
        weights = (directions * sizes)[:, :4]
    factors = 2 * np.hstack([units.scales, units.shifts]).T * np.tile(units.scales.T, (2, 1))
    for weight in weights.T:
        steep, level = np.split(calls.combine(factors * weight, slopes, count)[:, :count], 2)
        along = steep * points[:, :count] - level
        energy += np.square(along if chromosome.tilt is None else chromosome.tilt @ along).mean(axis=1)
    return energy / len(rows.targets)

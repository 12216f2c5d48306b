"""The kernels as functions of arrays. Each charges its work to the meter in force."""

from typing import Any

import numpy as np

from rbfga.core.bases import Basis
from rbfga.core.kernels.arrays import Table, Units, buffers, padded
from rbfga.core.kernels.loading import activation, module
from rbfga.core.work import CALL, FLOP, charge

BLOCK_BYTES = 4096  # of a row of the design matrix: long enough to repay its sums, and in the second cache
BASIS_FLOPS = 30  # for one value of phi, with its slope and its trips to memory


def flop(dtype: np.dtype) -> float:
    return FLOP * dtype.itemsize / 8


def design_flops(units: int, axes: int) -> int:
    """For one row."""
    return units * (4 * axes + BASIS_FLOPS)


def units_of(basis: Basis, centers: np.ndarray, scales: np.ndarray, mix: np.ndarray | None, dtype: np.dtype) -> Units:
    """`scales` are 1 / radius: one for each unit, or for each of its axes."""
    each, shifts = np.empty((2, *centers.shape), dtype)
    each[...] = scales
    np.multiply(centers if mix is None else centers @ mix, scales, out=shifts)
    turn = np.empty((0, 0), dtype) if mix is None else np.array(mix.T, dtype, order="C")
    return Units(each, shifts, turn, activation(basis, dtype))


def design(table: Table, units: Units, tail: int = 0, slopes: bool = False, part: slice = slice(None)) -> Any:
    """[phi; the table's last `tail` rows], weighted and padded; with `slopes`, also dphi/ds and the mixed points."""
    start, stop, _ = part.indices(table.rows)
    dtype, size = table.values.dtype, len(units.scales)
    count = padded(stop - start, dtype)
    assert units.scales.shape[1] == table.axes  # kernels check no bounds
    v, H, G = buffers(count, dtype, table.axes, size + tail, size if slopes else 1)
    module("forward").design(table.values, start, count, units, v, H, G)
    charge(count * design_flops(size, table.axes) * flop(dtype) + 12 * CALL)
    return (H, G, v) if slopes else H


def gram(table: Table, units: Units, bias: bool) -> np.ndarray:
    """[H; y] H', of which the lower triangle is right."""
    dtype, size = table.values.dtype, len(units.scales) + bias
    count = padded(table.rows, dtype)
    block, out = min(count, BLOCK_BYTES // dtype.itemsize), np.zeros((size + table.outputs, size))
    space = buffers(block, dtype, table.axes, len(out), 1)
    module("forward").gram(table.values, count, block, units, tuple(space), out)
    charge(count * (design_flops(size, table.axes) + size * (size + 2 * table.outputs)) * flop(dtype) + 12 * CALL)
    return out


def outputs(table: Table, units: Units, weights: np.ndarray) -> np.ndarray:
    """(outputs, rows), for weights of (units, outputs) and a table without weights."""
    dtype, (size, width) = table.values.dtype, weights.shape
    assert units.scales.shape == (size, table.axes)  # kernels check no bounds
    count = padded(table.rows, dtype)
    block = min(count, 512 // dtype.itemsize)
    space, (out,) = buffers(block, dtype, table.axes, size, 1, width), buffers(count, dtype, width)
    module("forward").outputs(
        table.values, count, block, units, tuple(space), np.array(weights.T, dtype, order="C"), out
    )
    charge(count * (design_flops(size, table.axes) + 2 * weights.size) * flop(dtype) + 20 * CALL)
    return out[:, : table.rows]


def dots(A: np.ndarray, B: np.ndarray, rows: int, lower: bool = False) -> np.ndarray:
    """A B', or its lower triangle, in double precision. A and B are `buffers` of that many rows, padded with 0."""
    count, out = padded(rows, A.dtype), np.zeros((len(A), len(B)))
    module("products").dots(A, B, 0, count, out, lower, True)
    charge(out.size * (count + 50) * (2 - lower) * flop(A.dtype) + 3 * CALL)
    return out


def combine(M: np.ndarray, B: np.ndarray, rows: int) -> np.ndarray:
    """M B, over as many rows of B as M has columns."""
    count = padded(rows, B.dtype)
    (out,) = buffers(count, B.dtype, len(M))
    module("products").combine(np.array(M, B.dtype, order="C"), B, 0, count, out, False)
    charge(2 * M.size * count * flop(B.dtype) + 5 * CALL)
    return out


def forward_selection(products: np.ndarray, reach: np.ndarray, floor: np.ndarray, count: int) -> np.ndarray:
    """The `count` candidates that explain most, chosen in turn."""
    chosen = np.zeros(min(count, len(reach)), np.intp)
    module("factors").forward_selection(products, reach, floor, np.empty((len(chosen), len(reach))), chosen)
    charge(len(chosen) * (8 * len(chosen) * len(reach) + 150 * reach.size) * FLOP)
    return chosen


def backward_elimination(weights: np.ndarray, inverse: np.ndarray, candidates: int, count: int) -> np.ndarray:
    """A mask of the units that stay."""
    kept = np.ones(len(weights), bool)
    module("factors").backward_elimination(np.array(weights, order="C"), inverse, candidates, count, kept)
    charge(count * (16 * inverse.size + 100 * weights.size) * FLOP)
    return kept

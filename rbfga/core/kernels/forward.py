"""The design matrix, the Gram matrix and the outputs."""

from typing import Any

import numpy as np

from rbfga.core.kernels.arrays import Units
from rbfga.core.kernels.compiling import kernel
from rbfga.core.kernels.lanes import address, call, load_wide, load_widest, store, wide, widest, zero_widest
from rbfga.core.kernels.products import NO, START, YES, combine, dots

PIECE_BYTES = 1024  # of each axis, so that a piece of the points stays in the first cache for all the units


@kernel
def design(
    table: np.ndarray, start: Any, count: int, units: Units, v: np.ndarray, H: np.ndarray, G: np.ndarray
) -> None:
    """For `count` rows from `start`: v = the mixed points, H = [phi; the table's last rows], G = dphi/ds.

    A G of one row is scratch space.
    """
    scales, shifts, turn, activate = units
    size, axes = scales.shape
    if len(turn):
        combine(turn, table, start, count, v, NO)
    for r in range(0, count, wide(H)):
        for a in range(len(turn), axes):
            store(v, a, r, load_wide(table, a, start + r))
        for row in range(size, len(H)):
            store(H, row, r, load_wide(table, len(table) - len(H) + row, start + r))
    piece = PIECE_BYTES // H.itemsize
    for first in range(0, count, piece):
        last = min(first + piece, count)
        for j in range(size):
            for r in range(first, last, widest(H)):
                s = zero_widest(H)
                for a in range(axes):
                    step = load_widest(v, a, r) * scales[j, a] - shifts[j, a]
                    s += step * step
                store(H, j, r, s)
            slopes, roots = address(G, min(j, len(G) - 1), first), address(table, axes, start + first)
            call(activate, address(H, j, first), slopes, roots, last - first)


@kernel
def gram(table: np.ndarray, count: int, block: int, units: Units, space: Any, out: np.ndarray) -> None:
    """out = [H; y] H', a block of rows at a time. Only the lower triangle is right."""
    v, H, G = space
    for start in range(0, count, block):
        rows = min(block, count - start)
        design(table, start, rows, units, v, H, G)
        dots(H, H[: out.shape[1]], START, rows, out, YES, start > 0)


@kernel
def outputs(table: np.ndarray, count: int, block: int, units: Units, space: Any, weights: Any, out: Any) -> None:
    """out = weights phi, for weights of (outputs, units)."""
    v, H, G, part = space
    for start in range(0, count, block):
        rows = min(block, count - start)
        design(table, start, rows, units, v, H, G)
        combine(weights, H, START, rows, part, NO)
        for output in range(len(out)):
            for r in range(0, rows, wide(H)):
                store(out, output, start + r, load_wide(part, output, r))

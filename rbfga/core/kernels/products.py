"""The two matrix products from which the Gram matrix and the backward pass are built.

Rows of data run along the last axis. `count` of them take part, a multiple of a wide vector's lanes.
"""

from typing import Any

import numpy as np

from rbfga.core.kernels.compiling import inner, kernel
from rbfga.core.kernels.lanes import (
    add_totals,
    lanes,
    load,
    load_wide,
    load_widest,
    store,
    total,
    wide,
    widest,
    zero,
    zero_wide,
    zero_widest,
)

# NumPy's scalars, since Numba would compile a kernel again for each literal that it is called with.
START, YES, NO = np.intp(0), np.True_, np.False_
STRETCH_BYTES = 4096  # of a row at a time: three such pieces stay in the first cache while others stream past


@kernel
def dots(A: np.ndarray, B: np.ndarray, shift: Any, count: int, out: np.ndarray, lower: Any, add: Any) -> None:
    """out = A B[:, shift:]', summed in double precision. With `lower`, only its lower triangle need be right."""
    if not add:
        for i in range(len(A)):
            for j in range(len(B)):
                out[i, j] = 0
    stretch = STRETCH_BYTES // A.itemsize
    for start in range(0, count, stretch):
        stop = min(start + stretch, count)
        for i in range(0, len(A), 3):
            columns = min(len(B), (i + 6) // 4 * 4) if lower else len(B)
            for j in range(0, columns - 3, 4):
                _three_by_four(A, B, shift, i, j, start, stop, out)
            for j in range(columns // 4 * 4, columns):
                for row in range(i, min(i + 3, len(A))):
                    running = zero_widest(A)
                    for r in range(start, stop, widest(A)):
                        running += load_widest(A, row, r) * load_widest(B, j, shift + r)
                    out[row, j] += total(running)


@inner
def _three_by_four(
    A: np.ndarray, B: np.ndarray, shift: Any, i: int, j: int, start: int, stop: int, out: np.ndarray
) -> None:
    second, third = min(i + 1, len(A) - 1), min(i + 2, len(A) - 1)
    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = zero(A)
    for r in range(start, stop, lanes(A)):
        a, b, c = load(A, i, r), load(A, second, r), load(A, third, r)
        other = load(B, j, shift + r)
        a0, b0, c0 = a0 + a * other, b0 + b * other, c0 + c * other
        other = load(B, j + 1, shift + r)
        a1, b1, c1 = a1 + a * other, b1 + b * other, c1 + c * other
        other = load(B, j + 2, shift + r)
        a2, b2, c2 = a2 + a * other, b2 + b * other, c2 + c * other
        other = load(B, j + 3, shift + r)
        a3, b3, c3 = a3 + a * other, b3 + b * other, c3 + c * other
    add_totals(out, i, j, a0, a1, a2, a3)
    if second > i:
        add_totals(out, second, j, b0, b1, b2, b3)
    if third > second:
        add_totals(out, third, j, c0, c1, c2, c3)


@kernel
def combine(M: np.ndarray, B: np.ndarray, shift: Any, count: int, out: np.ndarray, times: Any) -> None:
    """out = M B[:, shift:], over as many rows of B as M has columns. With `times`, that multiplies out instead."""
    rows, terms = M.shape
    for r in range(0, count, wide(B)):
        for i in range(0, rows - 3, 4):
            a = b = c = d = zero_wide(B)
            for k in range(terms):
                term = load_wide(B, k, shift + r)
                a, b, c, d = a + term * M[i, k], b + term * M[i + 1, k], c + term * M[i + 2, k], d + term * M[i + 3, k]
            if times:
                a, b = a * load_wide(out, i, r), b * load_wide(out, i + 1, r)
                c, d = c * load_wide(out, i + 2, r), d * load_wide(out, i + 3, r)
            store(out, i, r, a)
            store(out, i + 1, r, b)
            store(out, i + 2, r, c)
            store(out, i + 3, r, d)
    for i in range(rows // 4 * 4, rows):
        for r in range(0, count, widest(B)):
            running = zero_widest(B)
            for k in range(terms):
                running += load_widest(B, k, shift + r) * M[i, k]
            store(out, i, r, running * load_widest(out, i, r) if times else running)

"""Small dense algebra in double precision. A call to LAPACK would cost more than it computes at these sizes."""

import math

import numpy as np

from rbfga.core.kernels.arrays import padded
from rbfga.core.kernels.compiling import inner, kernel, plain_kernel
from rbfga.core.kernels.lanes import lanes, load, load_wide, store, wide, zero_wide

_PADDING = padded(1, float)


@inner
def _subtract_rows(space: np.ndarray, row: int, first: int, last: int, start: int, stop: int) -> None:
    """space[row] -= space[first:last, row] @ space[first:last], on the columns from start to stop."""
    for r in range(start // wide(space) * wide(space), stop, wide(space)):
        running = zero_wide(space)
        for k in range(first, last):
            running += load_wide(space, k, r) * space[k, row]
        store(space, row, r, load_wide(space, row, r) - running)


@kernel
def invert(gram: np.ndarray, space: np.ndarray, inverse: np.ndarray) -> float:
    """For gram = [A; b'], with A in its lower triangle: b becomes A^-1 b, and `inverse` gets A^-1's lower triangle.

    Cholesky's elimination turns [A, I] into [R, R'^-1], side by side in `space`. Returns log det R, or infinity.
    """
    size, half, log_root = gram.shape[1], space.shape[1] // (2 * _PADDING) * _PADDING, 0.0
    for i in range(size):
        for r in range(0, 2 * half, wide(space)):
            store(space, i, r, zero_wide(space))
        for j in range(i, size):
            space[i, j] = gram[j, i]
        space[i, half + i] = 1
        _subtract_rows(space, i, 0, i, i, size)
        for first in range(0, i, wide(space)):
            _subtract_rows(space, i, first, i, half + first, half + first + 1)
        if not space[i, i] > 0:
            return math.inf
        log_root += math.log(space[i, i]) / 2
        scale = 1 / math.sqrt(space[i, i])
        for r in range(i // lanes(space) * lanes(space), half + i + 1, lanes(space)):
            store(space, i, r, load(space, i, r) * scale)
    for i in range(size):
        for r in range(0, i + 1, wide(space)):
            running = zero_wide(space)
            for k in range(i, size):
                running += load_wide(space, k, half + r) * space[k, half + i]
            store(inverse, i, r, running)
    # Through the factor, since A^-1 b would lose twice the digits.
    for row in range(size, len(gram)):
        for i in range(size - 1, -1, -1):
            value = 0.0
            for k in range(i + 1):
                value += space[i, half + k] * gram[row, k]
            gram[row, i] = 0
            space[i, 0] = value
        for i in range(size):
            for k in range(i + 1):
                gram[row, k] += space[i, half + k] * space[i, 0]
    return log_root


@plain_kernel
def forward_selection(
    products: np.ndarray, reach: np.ndarray, floor: np.ndarray, factor: np.ndarray, chosen: np.ndarray
) -> None:
    """Orthogonal least squares, as a pivoted Cholesky factorisation of the candidates' products.

    `reach` is (candidates, outputs): their products with the residuals. Both are overwritten.
    """
    candidates, outputs = reach.shape
    for step in range(len(chosen)):
        best, most = 0, -1.0
        for j in range(candidates):
            gain = 0.0
            for output in range(outputs):
                gain += reach[j, output] * reach[j, output]
            gain /= max(products[j, j], 0.0) + floor[j]
            if floor[j] > 0 and (gain > most or most < 0):
                best, most = j, gain if gain > 0 else 0.0
        chosen[step] = best
        scale = 1 / math.sqrt(max(products[best, best], 0.0) + floor[best])
        floor[best] = 0
        for j in range(candidates):
            factor[step, j] = products[best, j] * scale
        for earlier in range(step):
            share = factor[earlier, best] * scale
            for j in range(candidates):
                factor[step, j] -= share * factor[earlier, j]
        for j in range(candidates):
            products[j, j] -= factor[step, j] * factor[step, j]
            for output in range(outputs if j != best else 0):
                reach[j, output] -= factor[step, j] * scale * reach[best, output]


@plain_kernel
def backward_elimination(
    weights: np.ndarray, inverse: np.ndarray, candidates: int, count: int, kept: np.ndarray
) -> None:
    """Drop `count` of the first `candidates` units, one at a time. Dropping j costs |w_j|^2 / (H'H)^-1_jj."""
    size, outputs = weights.shape
    for _ in range(count):
        worst, least = -1, math.inf
        for j in range(candidates):
            cost = 0.0
            for output in range(outputs):
                cost += weights[j, output] * weights[j, output]
            cost /= max(inverse[j, j], 1e-300)
            if kept[j] and (cost < least or worst < 0):
                worst, least = j, cost
        kept[worst] = False
        for j in range(size):
            if j != worst:
                share = inverse[j, worst] / max(inverse[worst, worst], 1e-300)
                for output in range(outputs):
                    weights[j, output] -= share * weights[worst, output]
                for other in range(size):
                    inverse[j, other] -= share * inverse[worst, other]

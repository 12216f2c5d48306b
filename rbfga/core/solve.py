"""Output weights by least squares: w = (H'H + alpha I)^-1 H'y, with an unpenalised bias."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

# Blocks of [H; 1; y], each (units + bias + outputs, rows), already scaled by the root of the rows' weights.
Blocks = Callable[[], Iterable[np.ndarray]]

# Cholesky works on H'H, which squares the condition number. Below this ratio of pivots it hands over to QR.
SEARCH_PIVOT = 3e-7
FINAL_PIVOT = 1e-3


@dataclass(slots=True)
class Solution:
    weights: np.ndarray  # (units + bias, outputs); the bias is the last row
    squared_error: float  # summed over rows and outputs
    factor: np.ndarray  # upper triangle R, with R'R = H'H + alpha I

    def inverse(self) -> np.ndarray:
        """(H'H + alpha I)^-1, for the search's derivatives and rankings; never used for the weights."""
        root, singular = lapack.dtrtri(self.factor)
        if singular:
            root = np.linalg.pinv(self.factor)
        return root @ root.T


def stack(units: int, bias: bool, targets: np.ndarray) -> np.ndarray:
    """A block whose first `units` rows are left for the caller to fill."""
    block = np.empty((units + bias + len(targets), targets.shape[1]))
    block[units : units + bias] = 1
    block[units + bias :] = targets
    return block


def gram(blocks: Iterable[np.ndarray]) -> np.ndarray:
    """H'H, H'y and y'y in one symmetric product a block."""
    products = (block @ block.T for block in blocks)
    total = next(products)
    for product in products:
        total += product
    return total


def solve(blocks: Blocks, units: int, bias: bool, alpha: float, least_pivot: float = SEARCH_PIVOT) -> Solution:
    """Solve by Cholesky where that is accurate, and otherwise by QR and an SVD."""
    size = units + bias
    products = gram(blocks())
    products.ravel()[: units * (len(products) + 1) : len(products) + 1] += alpha
    factor, failed = lapack.dpotrf(products[:size, :size])
    pivots = factor.diagonal().tolist()
    largest = max(pivots)
    if failed or not sum(pivots) < np.inf or not min(pivots) > least_pivot * largest:
        return _solve_by_qr(blocks, units, size, alpha)
    weights = lapack.dpotrs(factor, products[:size, size:])[0]
    total, norm = sum(products.diagonal()[size:].tolist()), np.vdot(weights[:units], weights[:units])
    error = total - np.vdot(weights, products[:size, size:]) - alpha * norm
    # The subtraction keeps few digits when the fit is close or the weights are large.
    if error < 1e-9 * (total + largest**2 * norm):
        error = _squared_error(blocks, weights)
    return Solution(weights, float(error), factor)


def _squared_error(blocks: Blocks, weights: np.ndarray) -> float:
    size = len(weights)
    residuals = (weights.T @ block[:size] - block[size:] for block in blocks())
    return float(sum(np.vdot(residual, residual) for residual in residuals))


def _solve_by_qr(blocks: Blocks, units: int, size: int, alpha: float) -> Solution:
    triangle, rows = None, 0
    for block in blocks():
        if triangle is None:
            triangle = np.zeros((len(block), len(block)), order="F")
            triangle[range(units), range(units)] = np.sqrt(alpha)
        triangle = lapack.dtpqrt(0, min(16, len(block)), triangle, block.T, overwrite_a=True)[0]
        rows += block.shape[1]
    assert triangle is not None
    factor, projected = triangle[:size, :size], triangle[:size, size:]
    if not np.isfinite(triangle).all():
        return Solution(np.zeros_like(projected), np.inf, np.eye(size))
    cutoff = np.finfo(float).eps * max(min(rows, 10_000), size)
    if lapack.dtrcon(factor)[0] > cutoff * size:
        weights = lapack.dtrtrs(factor, projected)[0]
    else:
        weights = np.linalg.lstsq(factor, projected, rcond=cutoff)[0]
    return Solution(weights, _squared_error(blocks, weights), factor)

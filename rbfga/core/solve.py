"""Output weights by least squares: w = (H'H + alpha I)^-1 H'y, with an unpenalised bias."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from rbfga.core.work import CALL, FLOP, charge

# Blocks of [H; 1; y], each (units + bias + outputs, rows), already scaled by the root of the rows' weights.
Blocks = Callable[[], Iterable[np.ndarray]]

# Cholesky works on H'H, which squares the condition number. Below this ratio of pivots it hands over to QR.
SEARCH_PIVOT = 3e-7
FINAL_PIVOT = 1e-3


@dataclass(frozen=True, slots=True)
class Solution:
    weights: np.ndarray  # (units + bias, outputs); the bias is the last row
    squared_error: float  # summed over rows and outputs
    factor: np.ndarray  # upper triangle R, with R'R = H'H + alpha I

    def inverse(self) -> np.ndarray:
        """(H'H + alpha I)^-1, for the search's derivatives and rankings; never used for the weights."""
        root = self.inverse_root()
        return root @ root.T

    def inverse_root(self) -> np.ndarray:
        """R^-1. For a new row h, |h R^-1|^2 is the variance of its prediction, in units of the noise."""
        root, singular = lapack.dtrtri(self.factor)
        charge(len(root) ** 3 * 3 * FLOP + 10 * CALL)
        return np.linalg.pinv(self.factor) if singular else root


def stack(units: int, bias: bool, targets: np.ndarray) -> np.ndarray:
    """A block whose first `units` rows are left for the caller to fill."""
    block = np.empty((units + bias + len(targets), targets.shape[1]))
    block[units : units + bias] = 1
    block[units + bias :] = targets
    return block


def solve(blocks: Blocks, units: int, bias: bool, alpha: float, least_pivot: float = SEARCH_PIVOT) -> Solution:
    """Solve by Cholesky where that is accurate, and otherwise by QR and an SVD."""
    size, products = units + bias, sum(block @ block.T for block in blocks())
    assert isinstance(products, np.ndarray)
    return solve_gram(products[:, :size].copy(), products[size:, size:].trace(), blocks, units, alpha, least_pivot)


def solve_gram(
    gram: np.ndarray, total: float, blocks: Blocks, units: int, alpha: float, least_pivot: float
) -> Solution:
    """From the lower triangle of [H; y] H', which is overwritten, and |y|^2. `blocks` are read only if need be."""
    size = gram.shape[1]
    gram.ravel()[: units * (size + 1) : size + 1] += alpha
    (factor, failed), sides = lapack.dpotrf(gram[:size].T), gram[size:].T
    charge(size**2 * (size + 60 + 8 * sides.shape[1]) * FLOP + 15 * CALL, evaluations=1)
    pivots = factor.diagonal().tolist()
    largest = max(pivots)
    if failed or not sum(pivots) < np.inf or not min(pivots) > least_pivot * largest:
        return _solve_by_qr(blocks, units, size, alpha)
    weights = lapack.dpotrs(factor, sides)[0]
    norm = np.vdot(weights[:units], weights[:units])
    error = total - np.vdot(weights, sides) - alpha * norm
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
        charge(block.size * len(block) * 10 * FLOP + 50 * CALL)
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

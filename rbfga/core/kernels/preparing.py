"""Having the kernels ready before a fit's clock starts, by running each once on a toy."""

from functools import cache

import numpy as np

from rbfga.core.bases import GAUSSIAN, Basis
from rbfga.core.kernels import calls, descents
from rbfga.core.kernels.arrays import Table
from rbfga.core.kernels.loading import activation

SINGLE, DOUBLE = np.dtype(np.float32), np.dtype(float)
_ONE = np.ones((1, 1))


def prepare(bases: tuple[Basis, ...], refines: bool) -> None:
    """All that a fit needs at once, so that a user waits for the compiler only once."""
    _keep_memory()
    for dtype in (DOUBLE, SINGLE) if refines else (DOUBLE,):
        _evaluate(dtype)
        for basis in bases:
            activation(basis, dtype)
    if refines:
        _refine()


@cache
def _keep_memory() -> None:
    """Large temporary arrays would be mapped afresh each time, but glibc stops that once it has freed a larger one."""
    np.empty(30 << 20, np.uint8)


@cache
def _evaluate(dtype: np.dtype) -> None:
    table, units = Table.of(_ONE, _ONE, None, dtype), calls.units_of(GAUSSIAN, _ONE, _ONE, None, dtype)
    H = calls.design(table, units)
    calls.dots(H, H, 1), calls.combine(_ONE, H, 1), calls.gram(table, units, True), calls.outputs(table, units, _ONE)


@cache
def _refine() -> None:
    vector, shapes = np.ones(1), ((1, 1), (1, 0), (1, 0), (0, 0))
    space = descents.Space(GAUSSIAN, shapes, vector, vector, vector, vector, _ONE, (0, 1))
    table, rng = Table.of(_ONE, _ONE, None, DOUBLE), np.random.default_rng(0)
    descents.lbfgs(space, table, False, alpha=1, alphas=(1, 1), counted=1, occam=1, evaluations=1, allowance=1)
    projection = descents.Projection(space, table, False)
    projection.solve(vector, 1.0)
    projection.changes(projection.H)
    table = Table.of(_ONE, _ONE, None, SINGLE)
    descents.adam(space, table, _ONE, weight_step=1, error=1.0, counted=1, rate=0, epochs=64, allowance=1, rng=rng)
    calls.forward_selection(_ONE.copy(), _ONE.copy(), vector.copy(), 1)
    calls.backward_elimination(_ONE, _ONE.copy(), 1, 1)

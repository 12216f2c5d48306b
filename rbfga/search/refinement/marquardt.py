"""Levenberg-Marquardt with the weights projected out (Kaufman's variable projection). For noise-free data."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from rbfga.network import design
from rbfga.network.solve import Solution, solve, stack
from rbfga.search.chromosome import Chromosome
from rbfga.search.evaluation import tilted
from rbfga.search.meter import Meter, cost, solve_work
from rbfga.search.refinement.vector import Point, Vector
from rbfga.search.rows import Rows
from rbfga.search.settings import Spec

RIDGE_PER_ERROR = 1e-6  # keeps the weights to about a thousand times the target's spread
MOST_VALUES = 12_000_000  # in the Jacobian
DAMPING = 1e-3
DIAGONAL = 0.0


class _State(NamedTuple):
    values: np.ndarray
    point: Point
    features: np.ndarray
    phi: np.ndarray
    block: np.ndarray
    solution: Solution
    objective: float


def _work(genes: int, units: int, rows: int) -> tuple[float, float, float]:
    return rows * genes * (genes + 4 * units + 10) + genes**3, 5 * rows * genes + 8 * genes**2, 70


def affordable_rows(chromosome: Chromosome, allowance: float) -> int:
    """On how many rows one step can be taken."""
    genes = chromosome.free_genes
    fixed, one = (cost(*_work(genes, chromosome.units, rows)) for rows in (0, 1))
    return min(int((allowance - fixed) / (one - fixed)), MOST_VALUES // genes)


def refine(chromosome: Chromosome, rows: Rows, spec: Spec, meter: Meter, allowance: float, steps: int) -> None:
    if spec.alpha is None:
        chromosome.change(alpha=max(RIDGE_PER_ERROR * chromosome.error, 1e-16))
    vector, traits, units = Vector(chromosome), chromosome.traits, chromosome.units
    untilted, until = rows.features(traits), meter.spent + allowance

    def state_at(values: np.ndarray) -> _State:
        point = vector.point(values)
        features, block = tilted(untilted, point.tilt), stack(units, spec.bias, rows.targets)
        phi = design.activations(design.fold(point.K, traits.basis), features, traits.basis, block[:units])
        if rows.roots is not None:
            block = block * rows.roots
        solution = solve(lambda: [block], units, spec.bias, traits.alpha)
        meter.charge(*solve_work(units, len(features) // 2, len(rows)), evaluations=1)
        meter.charge(calls=20)
        penalty = traits.alpha * np.vdot(solution.weights[:units], solution.weights[:units])
        return _State(values, point, features, phi, block, solution, solution.squared_error + penalty)

    state, damping = state_at(vector.start), DAMPING
    for _ in range(steps):
        if meter.spent >= until:
            break
        places, curvature, gradient = _normal_equations(state, vector, rows, untilted)
        meter.charge(*_work(len(places), units, len(rows)))
        diagonal = curvature.diagonal().copy()
        # Damping in proportion to the error keeps steps of a sensible length however close the fit is.
        metric = state.objective / vector.steps[places] ** 2 * 100 + DIAGONAL * diagonal
        for _ in range(8):
            np.fill_diagonal(curvature, diagonal + damping * metric)
            _, step, failed = lapack.dposv(curvature, gradient)
            if not failed and np.isfinite(step).all():
                values = state.values.copy()
                values[places] -= step
                trial = state_at(values)
                if trial.objective < state.objective:
                    break
            damping *= 5
        else:
            break
        state, gain, damping = trial, 1 - trial.objective / state.objective, damping / 4
        if gain < 1e-4:
            break
    vector.write(state.values)


def _normal_equations(
    state: _State, vector: Vector, rows: Rows, untilted: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The positions of the values that move, J'J and J'r."""
    (centers, precisions, tilt, _), weights = state.point, state.solution.weights
    (units, axes), own, size = centers.shape, vector.own, len(weights)
    factor, slope = vector.chromosome.traits.basis.slope(state.phi)
    slope = slope * (-2 * factor if rows.roots is None else -2 * factor * rows.roots)
    # With several outputs each would need its own rows for the tilt, so the tilt stays as it is.
    tilts = np.flatnonzero(vector.steps[vector.ends[3] :]) if len(rows.targets) == 1 else np.arange(0)
    places = np.r_[: vector.ends[2], vector.ends[3] + tilts]

    # A row of the Jacobian is a row of `changes` times its unit's weight.
    changes = np.empty((len(places), len(rows)))
    by_center = changes[: units * axes].reshape(units, axes, -1)
    offsets = state.features[:axes] - centers[:, :, None]
    np.multiply(offsets, slope[:, None], out=by_center)
    by_center *= precisions[:, :, None]
    if own == axes:
        np.multiply(by_center, offsets, out=changes[units * axes : vector.ends[2]].reshape(units, axes, -1))
    elif own:
        changes[units * axes : vector.ends[2]] = np.einsum("uar,uar->ur", by_center, offsets)
    loads = [weights[:units].repeat(axes, axis=0), weights[:units].repeat(own, axis=0)]
    if tilt is not None and len(tilts):
        by_point = -np.tensordot(weights[:units, 0], by_center, 1)
        changes[vector.ends[2] :] = untilted[tilts // axes] * by_point[tilts % axes]
        loads.append(np.ones((len(tilts), 1)))
    load = np.vstack(loads)

    residuals = weights.T @ state.block[:size] - state.block[size:]
    gradient = np.vecdot(changes @ residuals.T, load)
    basis = blas.dtrsm(1.0, state.solution.factor, state.block[:size].T, side=1)
    overlap = changes @ basis
    changes -= overlap @ basis.T
    ridge = blas.dtrsm(np.sqrt(vector.chromosome.traits.alpha), state.solution.factor, overlap, side=1, trans_a=1)
    curvature = changes @ changes.T
    curvature += ridge[:, :units] @ ridge[:, :units].T
    curvature *= load @ load.T
    return places, curvature, gradient

"""Levenberg-Marquardt with the weights projected out (Kaufman's variable projection). For noise-free data."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from rbfga.core import design
from rbfga.core.solve import Solution, solve, stack
from rbfga.search.refine.vector import Point, Vector
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.evaluation import tilted
from rbfga.search.state.meter import Meter, cost, solve_work
from rbfga.search.state.rows import Rows
from rbfga.search.state.settings import Spec

RIDGE_PER_ERROR = 2e-3  # keeps the weights to tens of times the target's spread
MOST_VALUES = 12_000_000  # in the Jacobian
DAMPING, UP, DOWN = 0.03, 5, 7
NOISE_PRIOR = 5.0
CORRECTIONS = 3
HOPELESS = 30  # a step that multiplies the error by more is not worth correcting
LEAST_PACE = 1e-3  # in log error a step
OUTGROWN = 8
HORIZON = 30  # steps


class _State(NamedTuple):
    values: np.ndarray
    point: Point
    features: np.ndarray
    phi: np.ndarray
    block: np.ndarray
    solution: Solution
    objective: float


def _work(genes: int, units: int, rows: int) -> tuple[float, float, float]:
    return rows * genes * (genes + 4 * units + 10) + genes**3, 5 * rows * genes + 8 * genes**2, 50


def affordable_rows(chromosome: Chromosome, allowance: float) -> int:
    """On how many rows one step can be taken."""
    genes = chromosome.free_genes
    fixed, one = (cost(*_work(genes, chromosome.units, rows)) for rows in (0, 1))
    return min(int((allowance - fixed) / (one - fixed)), MOST_VALUES // genes)


def refine(
    chromosome: Chromosome, rows: Rows, spec: Spec, meter: Meter, allowance: float, steps: int, rival: float
) -> None:
    """It gives up early once it is unlikely to catch a `rival` error."""
    until = meter.spent + allowance
    while steps > 0 and meter.spent < until:
        steps = _stage(chromosome, rows, spec, meter, until, steps, rival)


def _stage(chromosome: Chromosome, rows: Rows, spec: Spec, meter: Meter, until: float, steps: int, rival: float) -> int:
    """The ridge and the priors suit the present error. If they come to be too strong, returns the steps left."""
    if spec.alpha is None:
        chromosome.change(alpha=max(RIDGE_PER_ERROR * chromosome.error, 1e-16))
    # The priors fade with the error, so that they restrain a noisy fit and vanish from a precise one.
    vector = Vector(chromosome, stiffness=NOISE_PRIOR * min(chromosome.error, 1) ** 2)
    traits, units = chromosome.traits, chromosome.units
    untilted, steps_left = rows.features(traits), 0
    jacobian = Jacobian(vector, rows, untilted)
    places, rival = jacobian.places, rival * rows.targets.size + 1e-300

    def moved(origin: np.ndarray, step: np.ndarray | float) -> _State:
        values = origin.copy()
        values[places] -= step
        point = vector.point(values)
        features, block = tilted(untilted, point.tilt), stack(units, spec.bias, rows.targets)
        phi = design.activations(design.fold(point.K, traits.basis), features, traits.basis, block[:units])
        if rows.roots is not None:
            block = block * rows.roots
        solution = solve(lambda: [block], units, spec.bias, traits.alpha)
        meter.charge(*solve_work(units, len(features) // 2, len(rows)), evaluations=1)
        meter.charge(calls=20)
        penalty = traits.alpha * np.vdot(solution.weights[:units], solution.weights[:units])
        penalty += 2 * vector.penalty(values)[0]
        return _State(values, point, features, phi, block, solution, solution.squared_error + penalty + 1e-300)

    def pull(state: _State) -> np.ndarray:
        return jacobian.pull(state) + vector.penalty(state.values)[1][places]

    state, damping, pace = moved(vector.start, 0.0), DAMPING, 0.3
    metric = vector.steps[places] ** -2.0
    for taken in range(1, steps + 1):
        if meter.spent >= until:
            break
        curvature = jacobian.update(state)
        meter.charge(*_work(len(places), units, len(rows)))
        diagonal, gradient = curvature.diagonal() + vector.prior[places], pull(state)
        for attempt in range(8):  # noqa: B007
            # Damping in proportion to the error keeps steps of a sensible length however close the fit is.
            np.fill_diagonal(curvature, diagonal + damping * state.objective * metric)
            factor, step, failed = lapack.dposv(curvature, gradient)
            if not failed:
                trial = moved(state.values, step)
                # More steps on the same Jacobian are cheap, and bend the path along a curved valley.
                for _ in range(CORRECTIONS if trial.objective < HOPELESS * state.objective else 0):
                    further = moved(trial.values, lapack.dpotrs(factor, pull(trial))[0])
                    if not further.objective < trial.objective:
                        break
                    trial = further
                if trial.objective < state.objective:
                    break
            damping *= UP
        else:
            break
        pace += 0.35 * (math.log(state.objective / trial.objective) - pace)
        state, damping = trial, damping if attempt else damping / DOWN
        error = state.solution.squared_error / (rows.total_weight * len(rows.targets))
        if error < chromosome.error / OUTGROWN:
            chromosome.error, steps_left = error, steps - taken
            break
        if pace < LEAST_PACE or math.log(state.objective) - HORIZON * pace > math.log(rival):
            break
    vector.write(state.values)
    return steps_left


class Jacobian:
    """Of the residuals, ridge rows included. A row is a row of `changes` times the weight of its unit, its `load`."""

    def __init__(self, vector: Vector, rows: Rows, untilted: np.ndarray) -> None:
        self.vector, self.rows, self.untilted = vector, rows, untilted
        units, axes = vector.shapes[0]
        # With several outputs each would need its own rows for the tilt, so then the tilt stays as it is.
        tilts = np.flatnonzero(vector.steps[vector.ends[3] :]) if len(rows.targets) == 1 else np.arange(0)
        self.places, self.tilts = np.r_[: vector.ends[2], vector.ends[3] + tilts], np.divmod(tilts, axes)
        self.owners = np.r_[np.arange(units).repeat(axes), np.arange(units).repeat(vector.own), 0 * tilts]
        self.changes = np.empty((len(self.places), len(rows)))
        self.alpha = vector.chromosome.traits.alpha

    def update(self, state: _State) -> np.ndarray:
        """Move to that state, and return J'J."""
        (centers, precisions, _, _), weights, roots = state.point, state.solution.weights, self.rows.roots
        (units, axes), own, changes, end = centers.shape, self.vector.own, self.changes, self.vector.ends[2]
        factor, slope = self.vector.chromosome.traits.basis.slope(state.phi)
        by_center = changes[: units * axes].reshape(units, axes, -1)
        offsets = state.features[:axes] - centers[:, :, None]
        np.multiply(offsets, (slope if roots is None else slope * roots)[:, None], out=by_center)
        by_center *= -2 * factor * precisions[:, :, None]
        if own == axes:
            np.multiply(by_center, offsets, out=changes[units * axes : end].reshape(units, axes, -1))
        elif own:
            np.einsum("uar,uar->ur", by_center, offsets, out=changes[units * axes : end])
        self.load = weights[self.owners]
        if end < len(changes):
            by_point = (weights[:units, 0] @ by_center.reshape(units, -1)).reshape(axes, -1)
            np.multiply(self.untilted[self.tilts[0]], by_point[self.tilts[1]], out=changes[end:])
            self.load[end:] = -1

        spanned = blas.dtrsm(1.0, state.solution.factor, state.block[: len(weights)].T, side=1)
        overlap = changes @ spanned
        blas.dgemm(-1.0, spanned, overlap.T, 1.0, changes.T, overwrite_c=True)
        self.shifts = blas.dtrsm(1.0, state.solution.factor, overlap, side=1, trans_a=1)[:, :units]
        curvature = changes @ changes.T
        curvature += (self.alpha * self.shifts) @ self.shifts.T
        curvature *= self.load @ self.load.T
        return curvature

    def pull(self, state: _State) -> np.ndarray:
        """J'r, for the residuals of that state."""
        weights = state.solution.weights
        residuals = weights.T @ state.block[: len(weights)] - state.block[len(weights) :]
        ridge = self.shifts @ (self.alpha * weights[: self.shifts.shape[1]])
        return np.vecdot(self.changes @ residuals.T - ridge, self.load)

"""Levenberg-Marquardt with the weights projected out (Kaufman's variable projection). For noise-free data."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from rbfga.core import work
from rbfga.core.kernels import calls
from rbfga.core.kernels.arrays import buffers
from rbfga.core.kernels.descents import Projection
from rbfga.core.kernels.preparing import DOUBLE
from rbfga.search.refine import vector
from rbfga.search.state import tuning
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.rows import Rows
from rbfga.search.state.task import Spec

MOST_VALUES = 6_000_000  # in the Jacobian, to bound its memory
LEAST_RIDGE = 1e-15  # for each row: the rounding of H'H, below which Cholesky's method would fail


class State(NamedTuple):
    values: np.ndarray
    weights: np.ndarray
    residuals: np.ndarray
    squared_error: float
    objective: float


def affordable_rows(chromosome: Chromosome, allowance: float) -> int:
    """On how many rows one step can be taken."""
    genes = chromosome.free_genes
    flops = allowance / work.FLOP - 2 * genes**3
    return int(min(flops / (genes * (genes + 6 * chromosome.units + 200)), MOST_VALUES / genes))


def refine(chromosome: Chromosome, rows: Rows, spec: Spec, allowance: float, steps: int, rival: float) -> None:
    """It gives up early once it is unlikely to catch a `rival` error."""
    meter = work.meter()
    until = meter.spent + allowance
    while steps > 0 and meter.spent < until:
        steps = _stage(chromosome, rows, spec, until, steps, rival * rows.targets.size + 1e-300)


def _stage(chromosome: Chromosome, rows: Rows, spec: Spec, until: float, steps: int, rival: float) -> int:
    """The ridge and the priors suit the present error. If they come to be too strong, returns the steps left."""
    if spec.alpha is None:
        chromosome.change(alpha=max(tuning.MARQUARDT_RIDGE * chromosome.error, 1e-16))
    meter, problem, steps_left = work.meter(), Problem(chromosome, rows, spec.bias), 0
    state, (damping, up, down), pace = problem.at(problem.space.start, 0.0), tuning.DAMPING, 0.3
    for taken in range(1, steps + 1):
        if meter.spent >= until or meter.late or not state.objective < math.inf:
            break
        curvature = problem.linearise(state)
        diagonal, gradient = curvature.diagonal() + problem.space.prior[problem.places], problem.pull(state)
        for attempt in range(8):  # noqa: B007
            # Damping in proportion to the error keeps steps of a sensible length however close the fit is.
            np.fill_diagonal(curvature, diagonal + damping * state.objective * problem.metric)
            if (trial := _step(problem, state, curvature, gradient)).objective < state.objective:
                break
            damping *= up
        else:
            break
        pace += (math.log(state.objective / trial.objective) - pace) / 3  # in log error a step
        state, damping = trial, damping if attempt else damping / down
        error = state.squared_error / (rows.total_weight * len(rows.targets))
        if error < chromosome.error / 8:
            chromosome.error, steps_left = error, steps - taken
            break
        if pace < tuning.GAIN / 2 or math.log(state.objective) - math.log(rival) > 2 * tuning.MARQUARDT_STEPS[0] * pace:
            break
    vector.write(chromosome, problem.space, state.values)
    return steps_left


def _step(problem: "Problem", state: State, curvature: np.ndarray, gradient: np.ndarray) -> State:
    factor, step, failed = lapack.dposv(curvature.T, gradient)
    work.charge(len(step) ** 2 * (len(step) + 100) * work.FLOP)
    if failed:
        return state
    trial = problem.at(state.values, step)
    # More steps on the same Jacobian are cheap, and bend the path along a curved valley.
    for _ in range(3 if trial.objective < 30 * state.objective else 0):
        further = problem.at(trial.values, lapack.dpotrs(factor, problem.pull(trial))[0])
        if not further.objective < trial.objective:
            break
        trial = further
    return trial


class Problem:
    """The residuals, ridge rows included. A row of their Jacobian is a row of `changes` times its unit's weight."""

    def __init__(self, chromosome: Chromosome, rows: Rows, bias: bool) -> None:
        self.alpha = max(chromosome.traits.alpha, LEAST_RIDGE * rows.total_weight)
        self.space = space = vector.space_of(chromosome, tuning.MARQUARDT_PRIOR * min(chromosome.error, 1) ** 2)
        self.table, self.own = rows.table(chromosome.traits.input_map, DOUBLE), chromosome.own_radii
        units, axes = space.shapes[0]
        self.end, first_tilt = units * (axes + self.own), len(space.start) - math.prod(space.shapes[3])
        # With several outputs each would need its own rows for the tilt, so then the tilt stays as it is.
        tilts = np.flatnonzero(space.steps[first_tilt:]) if len(rows.targets) == 1 else np.arange(0)
        self.places, self.tilts = np.r_[: self.end, first_tilt + tilts], np.divmod(tilts, axes)
        self.owners = np.r_[np.arange(units).repeat(axes), np.arange(units).repeat(self.own), 0 * tilts]
        self.projection, self.solved = Projection(space, self.table, bias), space.start
        self.metric, self.count = space.steps[self.places] ** -2.0, self.projection.count
        (self.changes,) = buffers(self.count, DOUBLE, len(self.places))
        self.changes[:, self.count :] = 0

    def at(self, origin: np.ndarray, step: np.ndarray | float) -> State:
        self.solved, projection = origin.copy(), self.projection
        self.solved[self.places] -= step
        (error, norm), distance = projection.solve(self.solved, self.alpha), self.solved - self.space.rest
        objective = error + self.alpha * norm + (self.space.prior * distance) @ distance + 1e-300
        return State(self.solved, projection.weights.copy(), projection.residuals.copy(), error, objective)

    def linearise(self, state: State) -> np.ndarray:
        """Move to that state, and return the lower triangle of J'J."""
        if state.values is not self.solved:
            self.at(state.values, 0.0)
        (units, axes), weights, count, end = self.space.shapes[0], state.weights, self.count, self.end
        self.projection.changes(changes := self.changes)
        self.load = weights[self.owners]
        if end < len(changes):
            by_point = (weights[:units, 0] @ changes[: units * axes].reshape(units, -1)).reshape(axes, -1)
            changes[end:, :count] = self.table.values[self.tilts[1], :count] * by_point[self.tilts[0], :count]
            self.load[end:] = -1

        root = self.projection.system.inverse_root
        spanned = calls.combine(root, self.projection.H, count)
        overlap = calls.dots(self.changes, spanned, count)
        changes[:, :count] -= calls.combine(overlap, spanned, count)[:, :count]
        self.shifts = overlap @ root[:, :units]
        curvature = calls.dots(self.changes, self.changes, count, lower=True)
        curvature += (self.alpha * self.shifts) @ self.shifts.T
        curvature *= self.load @ self.load.T
        work.charge(changes.size * 40 * work.FLOP + 20 * work.CALL)
        return curvature

    def pull(self, state: State) -> np.ndarray:
        """J'r for the residuals of that state, and the priors' pull."""
        weights, residuals, space = state.weights, state.residuals, self.space
        ridge = self.shifts @ (self.alpha * weights[: self.shifts.shape[1]])
        work.charge(self.changes.size * (10 + 4 * len(residuals)) * work.FLOP + 10 * work.CALL)
        fit = np.vecdot(self.changes[:, : self.count] @ residuals.T - ridge, self.load)
        return fit + (space.prior * (state.values - space.rest))[self.places]

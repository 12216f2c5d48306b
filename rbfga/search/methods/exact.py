"""A centre on every distinct row: (K + alpha I) w + b = y, with sum(w) = 0 if there is a bias."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import lapack
from scipy.spatial.distance import cdist

from rbfga.core.bases import Basis
from rbfga.core.design import row_blocks
from rbfga.errors import InputError
from rbfga.search.evolve.job import Job
from rbfga.search.finish import front
from rbfga.search.finish.front import Outcome
from rbfga.search.state.chromosome import Chromosome, Traits
from rbfga.search.state.evaluation import outputs
from rbfga.search.state.rows import Rows
from rbfga.search.state.task import Fold, Task

TUNED_ROWS = 500
PASSES_THROUGH = 1e-6  # the largest standardised residual of the linear system that counts as solved
MOST_MISS = 1e-3  # the same for radii that the user gives, past which the fit is refused
MOST_WEIGHT = 4e6  # summed, in units of the target's spread; past this, rounding shows in the ninth digit
JITTER = 1e-11  # on the diagonal, it lets a radius be wide although a few rows lie very close together


class Exact:
    name, summary = "exact", "a unit on every distinct row"
    effort, size = 0.0, (0.0, 0)
    breeding = averaged_breeding = None

    def fit(self, job: Job) -> Outcome:
        return replace(interpolate(job.task, job.folds), stop_reason="Solved; this method has no search.")

    def register(self, toolbox: Any, context: Any) -> None:
        """It has no operators."""


def interpolate(task: Task, folds: list[Fold] | None) -> Outcome:
    spec, rows = task.spec, task.rows
    alpha = spec.alpha or 0.0
    traits = replace(task.plain_traits(), alpha=alpha, shape="fixed")
    if spec.fixed_radii is None:
        traits = replace(traits, alpha=alpha or (JITTER if traits.basis.family.is_definite else -JITTER))
        sample = rows.head(TUNED_ROWS)
        radii = np.full(len(rows.points), _best_radius(sample, traits, spec.bias))
    else:
        sample = rows.head(max(min(len(rows) // 4, TUNED_ROWS), 100))
        radii = np.exp(spec.fixed_radii[0])
    if folds is None:
        held, predicted = (
            np.arange(len(sample)),
            sample.targets - _left_out_residuals(sample, radii, traits, spec.bias)[0],
        )
    else:
        held = np.concatenate([fold.held for fold in folds])
        predicted = np.hstack([_held_outputs(task, fold, radii, traits) for fold in folds])
    sample = rows.take(held)
    weights, strain = _solve(rows, radii, traits, spec.bias)
    # A radius that suits the sample may be too wide for all the rows to be told apart.
    for _ in range(20 * (spec.fixed_radii is None)):
        if strain < 1:
            break
        radii *= 0.5
        weights, strain = _solve(rows, radii, traits, spec.bias)
    chromosome = Chromosome.of(rows.points.T, np.log(radii), traits)
    chromosome.weights, chromosome.error = weights, 0.0
    if spec.fixed_radii is not None and not alpha:
        _check_passes_through(chromosome, rows.head(TUNED_ROWS))
    if alpha:
        ridged = traits.alpha * weights[: len(rows)].T / (1 if rows.weights is None else rows.weights)
        chromosome.error = float(rows.mean(np.square(ridged)).mean())
    if not spec.loss.is_squared:
        factors = 1.25 ** np.arange(16)
        sharpness = min(factors, key=lambda factor: sample.mean(spec.loss.value(factor * predicted, sample.targets)))
        chromosome.weights, predicted = sharpness * weights, spec.loss.mean(sharpness * predicted)
    member = front.judged(chromosome, predicted, sample)
    return Outcome([member], member, held, predicted)


def _check_passes_through(chromosome: Chromosome, rows: Rows) -> None:
    if not (miss := np.abs(outputs(chromosome, rows) - rows.targets).max()) <= MOST_MISS:
        raise InputError(
            "With these radii the units are too alike to be told apart, and the interpolant misses a row by "
            f"{miss:.2g} of the target's spread. Give smaller radii, radii='auto', or a small alpha such as 1e-8."
        )


def _held_outputs(task: Task, fold: Fold, radii: np.ndarray, traits: Traits) -> np.ndarray:
    train = task.rows.take(fold.train[: 4 * TUNED_ROWS])
    chromosome = Chromosome.of(train.points.T, np.log(radii), traits)
    chromosome.weights = _solve(train, radii, traits, task.spec.bias)[0]
    return outputs(chromosome, task.rows.take(fold.held))


def _kernel(points: np.ndarray, others: np.ndarray, basis: Basis) -> np.ndarray:
    squared = cdist(points, others, "sqeuclidean")
    for part in row_blocks(len(squared), len(others), 1):
        squared[part] = basis(squared[part])
        squared[part][np.abs(squared[part]) < 1e-90] = 0  # underflow in the factorisation is very slow
    return squared


def _system(rows: Rows, radii: np.ndarray, traits: Traits) -> np.ndarray:
    points = np.ascontiguousarray(rows.points.T / radii)
    system = _kernel(points, points, traits.basis)
    # A row that stands for several gets a share of the ridge, as its copies together would.
    system.flat[:: len(rows) + 1] += traits.alpha / (1 if rows.weights is None else rows.weights)
    return system


def _solve(rows: Rows, radii: np.ndarray, traits: Traits, bias: bool) -> tuple[np.ndarray, float]:
    """The weights, and the `_strain` on a sample of the equations."""
    sides, system = np.vstack([rows.targets, np.ones(len(rows))]).T, _system(rows, radii, traits)
    checked = system[:TUNED_ROWS].copy()
    failed = not traits.basis.family.is_definite
    if not failed:
        _, solved, failed = lapack.dposv(system.T, sides, overwrite_a=True)
        if failed:
            del system
            system = _system(rows, radii, traits)
    if failed:
        _, _, solved, singular = lapack.dgesv(system.T, sides, overwrite_a=True)
        if singular:
            solved = np.linalg.lstsq(_system(rows, radii, traits), sides)[0]
    weights, for_ones = solved[:, :-1], solved[:, -1:]
    intercept = weights.sum(axis=0) / for_ones.sum() * bias
    weights = weights - for_ones * intercept
    strain = _strain(checked @ weights + intercept - sides[:TUNED_ROWS, :-1], weights)
    return np.vstack([weights, intercept]) if bias else weights, strain


def _strain(misses: np.ndarray, weights: np.ndarray) -> float:
    """Below 1, rounding neither keeps the fit from the data nor shows in its predictions."""
    sizes = np.abs(weights)
    miss = np.abs(misses).max() + JITTER * sizes.max()
    return float(np.maximum(miss / PASSES_THROUGH, sizes.sum(axis=0).max() / MOST_WEIGHT))


def _left_out_residuals(rows: Rows, radii: np.ndarray, traits: Traits, bias: bool) -> tuple[np.ndarray, float]:
    """By Rippa's formula, w_i / (A^-1)_ii; and the `_strain`."""
    count, system = len(rows), np.pad(_system(rows, radii, traits), (0, bias), constant_values=1.0)
    system[count:, count:] = 0
    sides = np.pad(rows.targets.T, ((0, bias), (0, 0)))
    _, _, solved, singular = lapack.dgesv(system, np.hstack([sides, np.eye(len(system))]))
    if singular or count == 1:
        return rows.targets.copy(), np.inf
    weights, inverse = np.hsplit(solved, [len(rows.targets)])
    return (weights[:count] / inverse.diagonal()[:count, None]).T, _strain(system @ weights - sides, weights)


def _best_radius(rows: Rows, traits: Traits, bias: bool) -> float:
    """Of the radii that rounding allows. Those may lie on both sides of ones that it does not."""
    distances = cdist(rows.points.T, rows.points.T)
    np.fill_diagonal(distances, np.inf)
    spacing = float(np.median(distances.min(axis=0))) if len(rows) > 1 else 1.0
    best, least = spacing / 4, np.inf
    for radius in spacing / 4 * 1.5 ** np.arange(18):
        residuals, strain = _left_out_residuals(rows, np.full(len(rows.points), radius), traits, bias)
        if strain < 0.5 and (error := float(rows.mean(np.square(residuals)).sum())) < least:
            best, least = radius, error
    return best

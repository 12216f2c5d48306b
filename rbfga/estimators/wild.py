"""A heavy-tailed loss against the squared one: finding the few targets that are no part of the data's own noise.

A small pilot network is fitted under Student's t, which wild targets cannot pull. If its residuals tail off smoothly,
however slowly, the squared loss wins and the fit gives the mean. Rows beyond a gap in that tail are left out.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from rbfga.core.design import row_blocks
from rbfga.core.losses import SQUARED, StudentT
from rbfga.core.work import Meter
from rbfga.search.operators.context import Context
from rbfga.search.operators.founders import founders
from rbfga.search.operators.starts import scattered
from rbfga.search.refine import adam
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.evaluation import fit_weights, outputs
from rbfga.search.state.rows import Rows
from rbfga.search.state.task import Task

WORK_SHARE = 0.02  # of the search's
FEWEST_ROWS = 20  # fewer have no tail to judge by
PILOT_ROWS = 4000
PILOT_UNITS = 24
ORDINARY = 6.0  # robust standard deviations: no smaller residual is wild
MOST_WILD = 0.08  # as a share of the rows; more are a second population
EXAMINED = 2000  # the most that are compared with their neighbours
NEIGHBOURS = 10
ISOLATED = 5.0  # in usual spacings: a row so far from all others may well differ from them
LEAST_GAP = 2.0  # between the smallest wild residual and the largest other one, as a ratio
CHANCE = 1e-3  # that a smooth tail has such a gap
HEAVY = 2.5  # the index of a tail so heavy that its variance hardly exists


@dataclass(frozen=True)
class Pilot:
    chromosome: Chromosome
    middle: np.ndarray  # (outputs, 1)
    spread: np.ndarray
    noise: np.ndarray  # a robust standard deviation of the residuals

    def residuals(self, rows: Rows) -> np.ndarray:
        """For each row, the largest among its outputs, with its sign, in units of the noise."""
        scaled = np.nan_to_num(
            ((rows.targets - self.middle) / self.spread - outputs(self.chromosome, rows)) / self.noise
        )
        return np.take_along_axis(scaled, np.abs(scaled).argmax(axis=0)[None], axis=0)[0]


def fit_pilot(task: Task, seconds: float, rng: np.random.Generator) -> Pilot | None:
    """By reweighted least squares. None where most targets are equal, so that the others are the signal."""
    rows = task.rows.head(PILOT_ROWS)
    lowest, low, middle, high, highest = np.nanquantile(rows.targets, [0.1, 0.25, 0.5, 0.75, 0.9], axis=1)[..., None]
    if len(rows) < FEWEST_ROWS or not (high > low).all():
        return None
    spread, own = highest - lowest, np.ones(len(rows)) if rows.weights is None else rows.weights
    targets = np.nan_to_num((rows.targets - middle) / spread).clip(-30, 30)
    spec = replace(task.spec, units=None, basis=None, shape=None, fixed_radii=None, alpha=None, bias=True, loss=SQUARED)
    weighted = Rows(rows.points, targets.clip(-2, 2), own * StudentT.weights(targets, np.ones(1)))
    start = scattered(rows, min(PILOT_UNITS, round(len(rows) ** 0.5)), rng)
    (pilot,) = founders(
        [start], 1, Context(replace(task, spec=spec), weighted, rng, lambda _: False, {}, lambda: pilot)
    )
    with Meter():
        for _ in range(3):
            fit_weights(pilot, weighted, True)
            adam.refine(pilot, weighted, spec, rng, seconds / 3)
            fit_weights(pilot, weighted, True)
            residuals = targets - outputs(pilot, rows)
            # Units take up some of the noise, and a perfect fit has none to measure by.
            noise = (
                1.48 * np.median(np.abs(residuals), axis=1, keepdims=True) * (1 + 2 * pilot.units / len(rows)) + 1e-3
            )
            weighted = Rows(rows.points, targets, own * StudentT.weights(residuals, noise))
    return Pilot(pilot, middle, spread, noise)


def _unexplained(rows: Rows, residuals: np.ndarray) -> np.ndarray:
    """A mask of the wild rows. The pilot also misses steps, peaks and lone rows, which their neighbours give away."""
    sizes, signs, points = np.abs(residuals), np.sign(residuals), np.ascontiguousarray(rows.points.T)
    is_wild = sizes > _cut(sizes, signs)
    examined = np.flatnonzero(is_wild)
    if not 0 < len(examined) <= EXAMINED:
        return is_wild
    others = np.union1d(np.arange(min(len(rows), PILOT_ROWS)), examined)
    typical = cdist(points[:100], points[others])
    spacing = np.quantile(np.where(typical > 0, typical, np.inf).min(axis=1), 0.9)
    distances = cdist(points[examined], points[others])
    distances[np.arange(len(examined)), np.searchsorted(others, examined)] = np.inf
    # Mistakes strike at random. A real feature lifts the nearest rows too, on the same side.
    nearest = others[np.argsort(distances, axis=1)[:, :3]]
    lifted = (residuals[nearest] * signs[examined, None] > ORDINARY).mean()
    if lifted > 1 / 8 + (sizes > ORDINARY).mean():
        return np.zeros(len(rows), bool)
    distances[:, is_wild[others]] = np.inf
    around, own = rows.targets[:, others[np.argsort(distances, axis=1)[:, :NEIGHBOURS]]], rows.targets[:, examined]
    margin = np.ptp(around, axis=2) / 4
    stands_out = ((own > around.max(axis=2) + margin) | (own < around.min(axis=2) - margin)).any(axis=0)
    is_wild[examined] = stands_out & (distances.min(axis=1) < ISOLATED * spacing)
    return is_wild if is_wild.sum() >= len(examined) / 2 else np.zeros(len(rows), bool)


def _cut(sizes: np.ndarray, signs: np.ndarray) -> float:
    """Above this, a residual is wild.

    In a tail like Pareto's, k times the log of the ratio of the k-th largest value to the next is exponential, with a
    mean that Hill's estimator takes from the smaller values.
    """
    order = np.argsort(-sizes)
    logs, span = np.log(sizes[order] + 1e-9), int(np.clip(len(order) // 10, 10, 100))
    gaps = np.arange(1, len(logs)) * -np.diff(logs)
    counts = np.arange(1, min(max(3, int(MOST_WILD * len(logs))), len(gaps) - span) + 1)
    hill = np.convolve(logs, np.ones(span), "valid")[counts] - span * logs[counts + span] + 1e-9
    unlikely = (1 + gaps[counts - 1] / hill) ** -span < CHANCE
    wild = counts[
        unlikely & (logs[counts - 1] - logs[counts] > np.log(LEAST_GAP)) & (logs[counts - 1] > np.log(ORDINARY))
    ]
    if len(wild):
        return float(np.exp(logs[wild[-1] - 1 : wild[-1] + 1].mean()))
    # Trimming a tail that is as heavy on both sides leaves the mean where it is.
    far = sizes > ORDINARY
    balanced = far.sum() >= 10 and abs(signs[far].sum()) < far.sum() / 3
    return 1.5 * ORDINARY if balanced and np.log(sizes[far] / ORDINARY).mean() > 1 / HEAVY else np.inf


def findings(suspects: np.ndarray) -> tuple[str, ...]:
    return (f"Loss: heavy-tailed, which leaves out {len(suspects):,} wild target(s).",) if len(suspects) else ()


def wild_rows(
    task: Task, positions: np.ndarray, read: Callable[[np.ndarray], Rows], unseen: np.ndarray, seconds: float
) -> np.ndarray:
    """Positions in X. The task's rows are at `positions`; `read` gives the `unseen`: repeats, or unsampled ones."""
    pilot = fit_pilot(task, seconds, np.random.default_rng(0))
    if pilot is None:
        return np.arange(0)
    residuals = pilot.residuals(task.rows)
    is_wild, sizes = _unexplained(task.rows, residuals), np.abs(residuals)
    bar = max(sizes[~is_wild].max(), min(0.999 * sizes[is_wild].min(initial=np.inf), ORDINARY * sizes[~is_wild].max()))
    parts = (unseen[part] for part in row_blocks(len(unseen), len(task.rows.points), 8192))
    return np.sort(
        np.concatenate([positions[is_wild], *(at[np.abs(pilot.residuals(read(at))) > 1.0005 * bar] for at in parts)])
    )

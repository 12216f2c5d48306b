"""Gaussian units that fit a batch's residuals, and vanish where the old rows lay."""

import math

import numpy as np
from scipy.spatial import KDTree

from rbfga.core.bases import GAUSSIAN
from rbfga.core.input_map import InputMap
from rbfga.core.losses import SQUARED
from rbfga.core.solve import FINAL_PIVOT
from rbfga.core.work import Meter
from rbfga.search.finish.leave_one_out import ALPHAS, leave_one_out
from rbfga.search.methods import METHODS
from rbfga.search.operators import starts
from rbfga.search.refine import refine
from rbfga.search.state.chromosome import Chromosome, Traits
from rbfga.search.state.evaluation import fit_weights, outputs
from rbfga.search.state.rows import Rows
from rbfga.search.state.settings import Search
from rbfga.search.state.task import Spec

MOST_UNITS, JOIN_UNITS = 32, 8
NEAR_GUARDS, OTHER_GUARDS = 300, 200
CHOICES = 5  # what choosing the widths and the ridge by the same rows is worth, in rows
WIDTHS = (0.25, 0.5, 1, 2, 4)
MOST_DRIFT = 0.003  # of the target's spread, anywhere among the old data
REFINEMENT = 0.02  # seconds of work
SPEC = Spec(METHODS["gradient"], None, 0, "kmeans", GAUSSIAN, "elliptical", None, None, False, SQUARED, Search())


def candidates(rows: Rows, stand_ins: np.ndarray, rng: np.random.Generator) -> list[Chromosome]:
    """On the rows' clusters, in several widths and shapes. Each vanishes across a gap to the nearest stand-ins."""
    plain, spreads = InputMap.identity(len(rows.points)), rows.points.std(axis=1)
    units = int(np.clip(round(2.5 * math.sqrt(len(rows))), 1, min(MOST_UNITS, len(rows))))
    centers, gap = starts.place("kmeans", rows, units, rng).centers, np.inf
    if stand_ins.size:
        gap = KDTree(rows.points.T).query(stand_ins.T, eps=1.0)[0].min()
    if (
        gap < np.linalg.norm(spreads) and stand_ins.shape[1] > NEAR_GUARDS
    ):  # units on the far side of a join can cancel the others there
        near = Rows(stand_ins[:, : NEAR_GUARDS // 2], stand_ins[:0, : NEAR_GUARDS // 2])
        centers = np.vstack([centers, starts.place("kmeans", near, JOIN_UNITS, rng).centers])
    extent = max(np.linalg.norm(spreads), 0.2 * min(gap, 1e3) + 0.03)
    # Along an indicator that the rows share, a unit can be too narrow to reach any other level.
    shaped = np.where(spreads > 0, np.sqrt(spreads / spreads.max(initial=1e-300)) * extent, np.nan)
    shapes = [np.full(len(spreads), extent), shaped] if len(rows) > 1 else [np.full(1, extent)]
    traits = Traits(GAUSSIAN, 1.0, "elliptical", plain, plain, noisy=True)
    return [
        Chromosome.of(centers, np.log(np.nan_to_num(width * shape, nan=0.5))[None], traits)
        for shape in shapes
        for width in WIDTHS
    ]


def apart_from(rows: Rows, stand_ins: np.ndarray) -> tuple[np.ndarray, bool]:
    """The stand-ins' positions, nearest first, without those among the rows; and whether they touch those."""
    if not stand_ins.size:
        return np.arange(0), True
    tree = KDTree(rows.points.T)
    spacing = np.median(tree.query(rows.points.T[:200], [2])[0]) if len(rows) > 1 else 0.1
    gaps, margin = tree.query(stand_ins.T, eps=1.0)[0], 1e-9 if len(rows) > 1 else spacing
    is_among = ((tree.mins - margin <= stand_ins.T) & (tree.maxes + margin >= stand_ins.T)).all(axis=1)
    order = np.argsort(gaps)
    order = order[~(is_among & (gaps < min(1.5 * spacing, np.median(gaps))))[order]]
    return order, bool(gaps.min() < 3 * spacing)


def local_units(rows: Rows, stand_ins: np.ndarray, rng: np.random.Generator) -> tuple[Chromosome, np.ndarray]:
    """Also the rows' leave-one-out residuals."""
    order, touches = apart_from(rows, stand_ins)
    stand_ins = stand_ins[:, order]
    others = rng.permutation(np.arange(NEAR_GUARDS, stand_ins.shape[1]))[:OTHER_GUARDS]
    guards = np.hstack([stand_ins[:, :NEAR_GUARDS], stand_ins[:, others]])
    own = np.ones(len(rows)) if rows.weights is None else rows.weights

    def guarded(weight: float) -> Rows:
        zeros, weights = np.zeros((len(rows.targets), guards.shape[1])), np.r_[own, np.full(guards.shape[1], weight)]
        return Rows(np.hstack([rows.points, guards]), np.hstack([rows.targets, zeros]), weights)

    # Where the batch touches the old data, the join has to give a little.
    first, tried = min(1.0, len(rows) / NEAR_GUARDS) if touches else 1.0, []
    both = guarded(first)
    for candidate in candidates(rows, stand_ins, rng):
        if len(rows) < 3:  # too few to leave any out
            candidate.change(alpha=1e-4)
            tried.append(
                (fit_weights(candidate, both, False).squared_error - 1e-6 * candidate.log_radii.mean(), candidate)
            )
        else:
            alpha, residuals = leave_one_out(candidate, both, False, ALPHAS)
            candidate.change(alpha=alpha)
            tried.append((float(both.mean(np.square(residuals)).sum()), candidate))
    chromosome = min(tried, key=lambda pair: pair[0])[1]
    for weight in first * 10.0 ** np.arange(1 if touches else 5):
        both = guarded(weight)
        left_out = leave_one_out(chromosome, both, False, np.array([chromosome.traits.alpha]))[1][:, : len(rows)]
        if len(rows) >= 4 * chromosome.units:
            with Meter():
                refine(refined := chromosome.clone(), both, SPEC, rng, REFINEMENT, length=3)
            fitted = leave_one_out(refined, both, False, np.array([refined.traits.alpha]))[1][:, : len(rows)]
            # Where the units must cancel a large offset, the refinement's ridge can do more harm than it does good.
            if (gain := np.linalg.norm(left_out) / (np.linalg.norm(fitted) + 1e-300)) > 1:
                chromosome, left_out = refined, fitted * min(1 + refined.free_genes / len(rows), gain)  # it saw them
        fit_weights(chromosome, both, False, FINAL_PIVOT)
        drifts = np.zeros(1) if touches else np.abs(outputs(chromosome, Rows(stand_ins, stand_ins[:0]))).max(axis=0)
        if drifts.max() < MOST_DRIFT:
            break
        guards = np.hstack([guards, stand_ins[:, np.argsort(-drifts)[:50]]])
    return chromosome, left_out * (1 + CHOICES / len(rows))

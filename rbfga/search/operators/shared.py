"""Mutations of the genes that all of a chromosome's units share."""

import numpy as np

from rbfga.core import work
from rbfga.core.bases import GAUSSIAN, INVERSE_QUADRATIC, Basis
from rbfga.search.operators.context import Context
from rbfga.search.state import tuning
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.evaluation import fit_weights, slope_energy
from rbfga.search.state.rows import Rows

BASES = (INVERSE_QUADRATIC, GAUSSIAN, Basis("inverse-multiquadric"), Basis("multiquadric"))  # likeliest first


def promising_inputs(rows: Rows, residuals: np.ndarray) -> np.ndarray:
    """All the inputs, ranked by how much of the residuals a slope and a bend along each would explain."""
    count = min(len(rows), tuning.SAMPLE_ROWS)
    points, residuals = rows.points[:, :count], residuals[:, :count] - residuals[:, :count].mean(axis=1, keepdims=True)
    scores = np.zeros(len(points))
    for shape in points, np.abs(points):
        spread = np.vecdot(shape, shape) - shape.sum(axis=1) ** 2 / count
        scores += np.square(shape @ residuals.T).sum(axis=1) / (spread + 1e-9)
    work.charge(points.size * (400 + 8 * len(residuals)) * work.FLOP)
    return np.argsort(-scores)


def select_inputs(child: Chromosome, context: Context) -> bool:
    """Drop the inputs that hardly move the output; or give a few dropped ones another chance."""
    spec, rows, rng, used = context.spec, context.rows, context.rng, child.traits.input_map.positions
    if spec.shape is not None or not spec.uses("input-selection") or len(rows.points) == 1:
        return False
    fit_weights(child, rows.head(tuning.SAMPLE_ROWS), spec.bias)
    energy = slope_energy(child, rows.head(tuning.FEW_ROWS))
    wanted = used[energy >= 0.02 * min(child.error * 20 ** rng.random(), energy.max())]
    if len(wanted) in (0, len(used)):
        if len(used) == len(rows.points) or rng.random() < 0.5:
            return False
        ranked = promising_inputs(rows, context.residuals(child))
        dropped = ranked[~np.isin(ranked, used)][: 2 * len(used)]
        wanted = np.union1d(used, rng.permutation(dropped)[: max(1, len(dropped) // 2)])
    child.use_inputs(wanted)
    return True


def change_basis(child: Chromosome, context: Context) -> bool:
    if context.spec.basis is None:
        others = [basis for basis in BASES if basis != child.traits.basis]
        child.change(basis=others[int(len(others) * context.rng.random() ** 2)])
    return context.spec.basis is None


def toggle_tilt(child: Chromosome, context: Context) -> bool:
    if context.spec.shape is not None or not context.spec.uses("tilt") or not 1 < child.axes <= tuning.MANY_INPUTS:
        return False
    child.set_tilt(np.eye(child.axes) if child.tilt is None else None)
    child.change(tilt_anchor=None)
    return True


def toggle_shape(child: Chromosome, context: Context) -> bool:
    """Between a shape for each unit, and their average for all."""
    if context.spec.shape is not None or child.axes == 1:
        return False
    if child.traits.shape == "elliptical":
        sizes = child.log_radii.mean(axis=1, keepdims=True)
        child.log_radii[...] = sizes + (child.log_radii - sizes).mean(axis=0)
        child.anchors = child.genes.copy()
    child.change(shape="aligned" if child.traits.shape == "elliptical" else "elliptical")
    return True


def change_priors(child: Chromosome, context: Context) -> bool:
    """Firmer, looser, or back again after they were dropped."""
    traits, spec = child.traits, context.spec
    if not spec.loss.is_squared and context.rng.random() < 0.5:
        child.change(readout_ridge=traits.readout_ridge * 5.0 ** context.rng.choice([-1, 1]))
    elif not traits.noisy and spec.uses("priors"):
        child.anchors = child.genes.copy()
        child.change(noisy=True, prior=1 / 3, alpha=max(traits.alpha, child.error * (spec.alpha is None)))
    else:
        child.change(prior=float(np.clip(traits.prior * 3.0 ** context.rng.choice([-1, 1]), 3**-3, 3**3)))
    return spec.uses("priors")


def drop_priors(child: Chromosome, context: Context) -> bool:
    if applies := child.traits.noisy and context.spec.loss.is_squared and context.may_drop_priors(child):
        child.change(noisy=False)
    return applies

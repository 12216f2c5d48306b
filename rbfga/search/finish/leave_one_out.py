"""Finishing a network whose centres stay put: its error when rows are left out of the solve."""

import numpy as np

from rbfga.core import work
from rbfga.core.losses import LOGISTIC, OwnLoss
from rbfga.search.finish import front
from rbfga.search.finish.front import Outcome
from rbfga.search.refine.readout import read_out
from rbfga.search.state import tuning
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.evaluation import activations, fit_weights, outputs
from rbfga.search.state.rows import Rows
from rbfga.search.state.task import Fold, Task

ALPHAS = 10.0 ** np.arange(-9, 4)
TUNED_ROWS = 10_000


def leave_one_out(chromosome: Chromosome, rows: Rows, bias: bool, alphas: np.ndarray) -> tuple[float, np.ndarray]:
    """The best of the ridges, and the residuals when each row in turn is left out of the solve."""
    design, targets, roots = activations(chromosome, rows), rows.targets, 1.0 if rows.roots is None else rows.roots
    if bias:
        design -= rows.mean(design)[:, None]
        targets = targets - rows.mean(targets)[:, None]
    if rows.roots is not None:
        design, targets = design * roots, targets * roots
    spectrum, axes = np.linalg.eigh(design @ design.T)
    turned = axes.T @ design
    damped = 1 / (spectrum.clip(0, None) + alphas[:, None] + 1e-15 * spectrum[-1] + 1e-300)  # (alphas, units)
    fitted = (damped[:, None] * (targets @ turned.T)).reshape(-1, len(turned)) @ turned
    leverage = damped @ np.square(turned, out=turned) + bias * np.square(roots) / rows.total_weight
    residuals = (targets - fitted.reshape(len(alphas), *targets.shape)) / (1 - leverage[:, None]).clip(1e-9, None)
    work.charge(0.0, evaluations=1)
    best = int(np.square(residuals).sum(axis=(1, 2)).argmin())
    return float(alphas[best]), residuals[best] / roots


def settled(chromosome: Chromosome, task: Task, folds: list[Fold] | None, fitted_genes: int = 0) -> Outcome:
    """Final weights from all the rows, and an error estimate from leaving out each row, or each of the `folds`.

    Leaving a row out of the solve does not leave it out of the `fitted_genes`; Akaike's factor allows for them.
    """
    spec, sample = task.spec, task.rows.head(TUNED_ROWS)
    if folds is None:
        held, rows = np.arange(len(sample)), sample
        residuals = leave_one_out(chromosome, rows, spec.bias, np.array([chromosome.traits.alpha]))[1]
    else:
        held = np.concatenate([fold.held for fold in folds])
        rows = task.rows.take(held)
        residuals = rows.targets - np.hstack([_held_outputs(chromosome, task, fold) for fold in folds])
    # Stretching the residuals of one-hot targets would turn narrow wins into mistakes.
    share = min(fitted_genes / len(task.rows), 0.8) * (spec.loss is not LOGISTIC)
    predicted = spec.loss.mean(spec.loss.sharpness * (rows.targets - residuals * np.sqrt(front.akaike(share))))
    if not spec.loss.is_squared and (cut := len(sample) // 5) >= tuning.FEWEST_ROWS // 3:
        read_out(chromosome, sample.take(slice(cut, None)), spec, sample.take(slice(cut)))  # chooses its ridge
    if isinstance(spec.loss, OwnLoss):  # those residuals are least squares', so they move as the fit does
        fit_weights(chromosome, task.rows, spec.bias)
        predicted = predicted - outputs(chromosome, rows)
    read_out(chromosome, task.rows, spec)
    if isinstance(spec.loss, OwnLoss):
        predicted += outputs(chromosome, rows)
    member = front.judged(chromosome, predicted, rows)
    return Outcome([member], member, held, predicted)


def _held_outputs(chromosome: Chromosome, task: Task, fold: Fold) -> np.ndarray:
    trial = chromosome.clone()
    fit_weights(trial, task.rows.take(fold.train[:TUNED_ROWS]), task.spec.bias)
    return outputs(trial, task.rows.take(fold.held))

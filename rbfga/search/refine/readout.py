"""A network's final weights, which minimise the task's own loss."""

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from rbfga.core import work
from rbfga.core.kernels import calls
from rbfga.core.kernels.arrays import buffers
from rbfga.core.kernels.preparing import DOUBLE
from rbfga.core.losses import Loss
from rbfga.core.solve import FINAL_PIVOT, SEARCH_PIVOT
from rbfga.search.refine import refine
from rbfga.search.state import tuning
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.evaluation import fit_weights, mean_squared_errors, operands, outputs
from rbfga.search.state.rows import Rows
from rbfga.search.state.task import Spec

MOST_VALUES = 8_000_000  # in the design matrix, to bound its memory


def predictions(chromosome: Chromosome, rows: Rows, spec: Spec) -> np.ndarray:
    """Standardised targets, or probabilities, from final weights."""
    return spec.loss.mean(outputs(chromosome, rows))


def read_out(chromosome: Chromosome, rows: Rows, spec: Spec, held: Rows | None = None) -> None:
    """Least squares, and from there a descent of any other loss. With `held` rows, its ridge is chosen on them.

    Weights that were fitted together with the genes stay: solved afresh, they would overfit those genes.
    """
    if chromosome.descended is not None:
        chromosome.weights = chromosome.descended
        chromosome.error = float(mean_squared_errors(predictions(chromosome, rows, spec), rows).mean())
        return
    fit_weights(chromosome, rows, spec.bias, FINAL_PIVOT if chromosome.traits.alpha < 1e-7 else 3 * SEARCH_PIVOT)
    loss, units = spec.loss, chromosome.units
    if loss.is_squared:
        return
    rows, weights = rows.head(MOST_VALUES // max(units, len(rows.targets))), loss.sharpness * chromosome.weights
    table, compiled = operands(chromosome, rows, DOUBLE, weighted=False)
    H = calls.design(table._replace(values=table.values[: table.axes + 1]), compiled, spec.bias)
    gram = np.tril(calls.gram(*operands(chromosome, rows, DOUBLE), spec.bias)[: len(H)])
    best_loss, best = np.inf, (weights, chromosome.traits.readout_ridge)
    for ridge in (chromosome.traits.readout_ridge,) if held is None else tuning.LOGISTIC_RIDGES:
        chromosome.weights = weights = _descend(loss, H, gram, weights, ridge * (np.arange(len(H)) < units), rows)
        score = 0.0 if held is None else held.mean(loss.value(outputs(chromosome, held), held.targets))
        if score < best_loss:
            best_loss, best = score, (weights, ridge)
        elif score > (1 + 2 * tuning.TIE) * best_loss:
            break
    chromosome.weights = best[0]
    chromosome.change(readout_ridge=best[1])


def _descend(
    loss: Loss, H: np.ndarray, gram: np.ndarray, start: np.ndarray, ridges: np.ndarray, rows: Rows
) -> np.ndarray:
    # L-BFGS needs few steps in coordinates where the expected Hessian is the identity.
    hessian = loss.curvature * gram + np.diag(ridges + 1e-9 * (gram.diagonal().max() + 1))
    root, count, meter = np.linalg.inv(np.linalg.cholesky(hessian)), len(rows), work.meter()
    shares, (pulls,) = (
        np.ones(count) if rows.weights is None else rows.weights,
        buffers(count, DOUBLE, len(rows.targets)),
    )
    pulls[:, count:] = 0

    def objective(moves: np.ndarray) -> tuple[float, np.ndarray]:
        weights = start + root.T @ moves.reshape(start.shape)
        scores, shrinking = calls.combine(weights.T, H, count)[:, :count], ridges[:, None] * weights
        np.multiply(loss.gradient(scores, rows.targets), shares, out=pulls[:, :count])
        work.charge((700 * scores.size + 5000 * start.size) * work.FLOP + 100 * work.CALL, evaluations=1)
        value = shares @ loss.value(scores, rows.targets) + np.vdot(shrinking, weights) / 2
        return value, (root @ (calls.dots(H, pulls, count) + shrinking)).ravel()

    def stop_when_spent(intermediate_result: OptimizeResult) -> None:
        if meter.left < 0 and (meter.late or meter.left < -meter.allowance):
            raise StopIteration

    options = {"maxfun": 30, "ftol": 1e-5}
    moves = minimize(
        objective, np.zeros(start.size), jac=True, method="L-BFGS-B", callback=stop_when_spent, options=options
    ).x
    return start + root.T @ moves.reshape(start.shape)


def polished(chromosome: Chromosome, rows: Rows, spec: Spec, rng: np.random.Generator) -> Chromosome:
    """Refined on those rows, if that lowers its error there; with final weights."""
    rough, smooth = chromosome.clone(), chromosome.clone()
    if chromosome.descended is not None:
        refine(smooth, rows, spec, rng, 0.9 * work.meter().left)
        read_out(smooth, rows, spec)
        return smooth
    fit_weights(rough, rows, spec.bias)
    smooth.error = rough.error
    refine(smooth, rows, spec, rng, 0.7 * work.meter().left, length=1.5 if smooth.traits.noisy else 0.6)
    read_out(smooth, rows, spec)
    if smooth.error <= rough.error:
        return smooth
    read_out(rough, rows, spec)
    return rough

"""A network's final weights, which minimise the task's own loss."""

from collections.abc import Callable, Iterable

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from rbfga.core import work
from rbfga.core.design import row_blocks
from rbfga.core.kernels import calls
from rbfga.core.kernels.arrays import buffers
from rbfga.core.kernels.preparing import DOUBLE
from rbfga.core.losses import LOGISTIC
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
    if spec.loss.is_squared:
        return
    chromosome.weights = spec.loss.sharpness * chromosome.weights
    parts = row_blocks(len(rows), 1, MOST_VALUES // max(chromosome.units, len(rows.targets)))
    blocks = [rows.take(part) for part in parts]
    descent = Descent(chromosome, spec, (lambda: blocks) if len(blocks) > 1 else None, blocks[0], len(rows))
    best_loss, best = np.inf, (chromosome.weights, chromosome.traits.readout_ridge)
    for ridge in (chromosome.traits.readout_ridge,) if held is None else tuning.LOGISTIC_RIDGES:
        chromosome.weights = descent.from_weights(chromosome.weights, ridge)
        score = 0.0 if held is None else held.mean(spec.loss.value(outputs(chromosome, held), held.targets))
        if score < best_loss:
            best_loss, best = score, (chromosome.weights, ridge)
        elif score > (1 + 2 * tuning.TIE) * best_loss:
            break
    chromosome.weights = best[0]
    chromosome.change(readout_ridge=best[1])


class Descent:
    """L-BFGS on the weights, over `count` rows in `blocks`; or, without those, over the `sample`.

    It needs few steps in coordinates where the Hessian that the sample leads it to expect is the identity.
    """

    def __init__(
        self, chromosome: Chromosome, spec: Spec, blocks: Callable[[], Iterable[Rows]] | None, sample: Rows, count: int
    ) -> None:
        self.chromosome, self.spec, self.blocks = chromosome, spec, blocks
        self.kept = [] if blocks else [self._designed(sample)]
        gram = calls.gram(*operands(chromosome, sample, DOUBLE), spec.bias)[: chromosome.units + spec.bias]
        self.hessian = spec.loss.curvature * np.tril(gram) * count / len(sample)

    def _designed(self, rows: Rows) -> tuple[np.ndarray, Rows]:
        table, units = operands(self.chromosome, rows, DOUBLE, weighted=False)
        return calls.design(table._replace(values=table.values[: table.axes + 1]), units, self.spec.bias), rows

    def _loss(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        loss, value, gradient = self.spec.loss, 0.0, np.zeros(weights.shape)
        for H, rows in self.kept if self.blocks is None else map(self._designed, self.blocks()):
            count = len(rows)
            scores, (pulls,) = calls.combine(weights.T, H, count)[:, :count], buffers(count, DOUBLE, len(rows.targets))
            pulls[:, :count], pulls[:, count:] = loss.gradient(scores, rows.targets), 0
            pulls[:, :count] *= 1 if rows.weights is None else rows.weights
            value += rows.mean(loss.value(scores, rows.targets)) * rows.total_weight if rows.total_weight else 0
            gradient += calls.dots(H, pulls, count)
            work.charge((700 * scores.size + 5000 * weights.size) * work.FLOP + 100 * work.CALL, evaluations=1)
        return value, gradient

    def from_weights(self, start: np.ndarray, ridge: float, passes: int = 30) -> np.ndarray:
        ridges, meter = ridge * (np.arange(len(start)) < self.chromosome.units), work.meter()
        floor = 1e-9 * (self.hessian.diagonal().max() + 1)
        root = np.linalg.inv(np.linalg.cholesky(self.hessian + np.diag(ridges + floor)))

        def objective(moves: np.ndarray) -> tuple[float, np.ndarray]:
            weights = start + root.T @ moves.reshape(start.shape)
            (value, gradient), shrinking = self._loss(weights), ridges[:, None] * weights
            return value + np.vdot(shrinking, weights) / 2, (root @ (gradient + shrinking)).ravel()

        def stop_when_spent(intermediate_result: OptimizeResult) -> None:
            # Cut short, a user's own loss would leave weights that are still least squares'.
            if meter.late or (self.spec.loss is LOGISTIC and meter.left < -meter.allowance):
                raise StopIteration

        options = {"maxfun": passes, "ftol": 1e-5}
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

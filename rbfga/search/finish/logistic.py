"""A classifier's final weights: multinomial logistic regression on the units, so that probabilities are calibrated."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import OptimizeResult, minimize

from rbfga.network.model import softmax
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.evaluation import activations, outputs
from rbfga.search.state.meter import Meter
from rbfga.search.state.rows import Rows

RIDGES = (3.0, 0.3, 0.03, 3e-3, 3e-4)
CURVATURE = 0.03  # a typical p (1 - p)
STEPS = 30
MOST_VALUES = 8_000_000
SHARPNESS = 5.0  # turns least-squares outputs into rough log-odds


def log_loss(scores: np.ndarray, rows: Rows) -> float:
    return float(-rows.mean((rows.targets * np.log(softmax(scores, axis=0) + 1e-15)).sum(axis=0)))


def fit(chromosome: Chromosome, rows: Rows, meter: Meter, held: Rows | None = None) -> None:
    """Replace least-squares weights by logistic ones. With `held` rows, the ridge is chosen on them."""
    units, weights = chromosome.units, SHARPNESS * chromosome.weights
    rows = rows.head(MOST_VALUES // max(units, len(rows.targets)))
    design = np.vstack([activations(chromosome, rows), np.ones((len(weights) - units, len(rows)))])
    products = CURVATURE * (design if rows.weights is None else design * rows.weights) @ design.T
    meter.charge(2 * design.size * len(design), 6 * design.size, 40)
    best_loss, best = np.inf, (weights, chromosome.traits.logistic_ridge)
    for ridge in (chromosome.traits.logistic_ridge,) if held is None else RIDGES:
        chromosome.weights = weights = _descend(
            design, products, weights, ridge * (np.arange(len(design)) < units), rows, meter
        )
        loss = 0.0 if held is None else log_loss(outputs(chromosome, held, meter), held)
        if loss < best_loss:
            best_loss, best = loss, (weights, ridge)
        elif loss > 1.02 * best_loss:
            break
    chromosome.weights = best[0]
    chromosome.change(logistic_ridge=best[1])


def _descend(
    design: np.ndarray, products: np.ndarray, start: np.ndarray, ridges: np.ndarray, rows: Rows, meter: Meter
) -> np.ndarray:
    # L-BFGS needs few steps in coordinates where the expected Hessian is the identity.
    factor = np.linalg.cholesky(products + np.diag(ridges + 1e-9 * products.diagonal().max() + 1e-9))
    shares = np.ones(len(rows)) if rows.weights is None else rows.weights

    def weights_at(moves: np.ndarray) -> np.ndarray:
        return start + solve_triangular(factor, moves.reshape(start.shape), lower=True, trans=1, check_finite=False)

    def objective(moves: np.ndarray) -> tuple[float, np.ndarray]:
        weights = weights_at(moves)
        scores = weights.T @ design
        scores -= scores.max(axis=0)
        odds = np.exp(scores.clip(-60, None))
        totals = odds.sum(axis=0)
        loss = shares @ (np.log(totals) - (rows.targets * scores).sum(axis=0))
        pull = ridges[:, None] * weights
        slope = design @ ((odds / totals - rows.targets) * shares).T + pull
        meter.charge(design.size * (4 * len(scores) + 30), 16 * scores.size, 110, evaluations=1)
        return loss + np.vdot(pull, weights) / 2, solve_triangular(
            factor, slope, lower=True, check_finite=False
        ).ravel()

    def stop_when_late(intermediate_result: OptimizeResult) -> None:
        if meter.timed and meter.left < 0:
            raise StopIteration

    options = {"maxfun": STEPS, "ftol": 1e-5}
    return weights_at(
        minimize(
            objective, np.zeros(start.size), jac=True, method="L-BFGS-B", callback=stop_when_late, options=options
        ).x
    )

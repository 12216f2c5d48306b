"""The methods that need no search: two-stage, and the leave-one-out errors of a network whose centres stay put."""

import numpy as np

from rbfga.network.model import softmax
from rbfga.search.finish import front, logistic
from rbfga.search.finish.front import Outcome
from rbfga.search.operators import starts
from rbfga.search.operators.classic import plain_traits
from rbfga.search.state import plan
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.evaluation import activations, fit_weights, outputs
from rbfga.search.state.meter import Meter
from rbfga.search.state.rows import Rows
from rbfga.search.state.settings import Spec
from rbfga.search.state.task import Fold, Task

ALPHAS = 10.0 ** np.arange(-9, 4)
WIDTHS = np.log(2.0) / 2 * np.arange(-5, 5)  # log radii, about the data's own spread
TUNED_ROWS = 10_000
FEWEST_ROWS = 12  # with fewer, no rows can be spared to judge a search, a size or a ridge by
FEW_ROWS_ALPHA = 1e-4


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
    best = int(np.square(residuals).sum(axis=(1, 2)).argmin())
    return float(alphas[best]), residuals[best] / roots


def two_stage(task: Task, meter: Meter, rng: np.random.Generator) -> Chromosome:
    """Place the centres; then choose one radius, or radii that follow the clusters' spreads, and the ridge."""
    spec, traits = task.spec, plain_traits(task.spec)
    few = len(task.rows) < FEWEST_ROWS
    units = spec.units or (min(len(task.rows), spec.most_units) if few else plan.first_size(len(task.rows), spec))
    sample = task.rows.head(max(TUNED_ROWS, 4 * units))
    start = starts.place(spec.init, sample, units, rng)
    alphas = np.array([spec.alpha]) if spec.alpha is not None else np.array([FEW_ROWS_ALPHA]) if few else ALPHAS
    tried: list[tuple[float, Chromosome]] = []

    def attempt(log_radii: np.ndarray) -> None:
        if tried and meter.left <= 0:
            return
        chromosome = Chromosome.of(start.centers, log_radii, traits)
        alpha, residuals = leave_one_out(chromosome, sample, spec.bias, alphas)
        chromosome.change(alpha=alpha)
        tried.append((float(sample.mean(np.square(residuals)).sum()), chromosome))
        meter.charge(evaluations=1)

    def best() -> Chromosome:
        return min(tried, key=lambda pair: pair[0])[1]

    if spec.fixed_radii is not None:
        attempt(spec.fixed_radii)
        return best()
    spreads = start.log_radii(traits.shape)
    extent = np.log(2 * len(sample.points)) / 2
    # With many units on few inputs, the best radius is near the clusters' size, far below the data's.
    narrow = np.arange(spreads.mean() + 0.3, extent + WIDTHS[0], np.log(2.0))
    for width in sorted([*narrow, *(extent + WIDTHS)], key=lambda width: abs(width - extent)):
        attempt(np.full((1, 1), width))
    attempt(best().log_radii.mean() + spreads - spreads.mean())
    return best()


def settle(
    chromosome: Chromosome, task: Task, meter: Meter, folds: list[Fold] | None, fitted_genes: int = 0
) -> Outcome:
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
        residuals = rows.targets - np.hstack([_held_outputs(chromosome, task, fold, meter) for fold in folds])
    # Stretching the residuals of one-hot targets would turn narrow wins into mistakes.
    share = 0.0 if spec.classes else min(fitted_genes / len(task.rows), 0.8)
    predicted = rows.targets - residuals * np.sqrt(front.akaike(share))
    if spec.classes:
        predicted = softmax(logistic.SHARPNESS * predicted, axis=0)
        _choose_logistic_ridge(chromosome, sample, spec, meter)
    front.read_out(chromosome, task.rows, spec, meter)
    point = front.judged(chromosome, predicted, rows)
    return Outcome([point], point, held, predicted)


def _held_outputs(chromosome: Chromosome, task: Task, fold: Fold, meter: Meter) -> np.ndarray:
    trial = chromosome.clone()
    fit_weights(trial, task.rows.take(fold.train[:TUNED_ROWS]), task.spec.bias, meter)
    return outputs(trial, task.rows.take(fold.held), meter)


def _choose_logistic_ridge(chromosome: Chromosome, rows: Rows, spec: Spec, meter: Meter) -> None:
    if (cut := len(rows) // 5) >= 4:
        train = rows.take(slice(cut, None))
        fit_weights(chromosome, train, spec.bias, meter)
        logistic.fit(chromosome, train, meter, rows.take(slice(cut)))

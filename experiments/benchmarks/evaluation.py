"""The search's inner loop."""

import math
import time
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy.linalg import lapack
from sklearn.metrics import root_mean_squared_error
from sklearn.preprocessing import scale

from experiments.benchmarks import textbook
from experiments.benchmarks.figures import Figure, Figures, agreement, best_seconds, cost, duration, speed_up
from experiments.scope import Scope
from rbfga import RBFRegressor, Search, load_problem
from rbfga.core import design
from rbfga.core.bases import GAUSSIAN
from rbfga.core.input_map import InputMap
from rbfga.problems import friedman1
from rbfga.search.evolve import fitness
from rbfga.search.state.chromosome import Chromosome, Traits
from rbfga.search.state.evaluation import fit_weights
from rbfga.search.state.rows import Rows
from rbfga.study.markup import number

RIDGE = 1e-6
TITLE = "Fitness evaluation"
SETUP = """One core, 8 inputs, double precision. The bare calls are NumPy's: a product, `exp2` and a symmetric product
for each block of rows, into ready buffers, and one Cholesky solve. The textbook GA (`textbook.py`) and the memetic GA
both fit spherical Gaussians from a k-means start; their errors are on the training rows, and the figure is the median
over seeds. The memetic GA has `max_time=2`."""


def measure(scope: Scope) -> Figures:
    yield from one_evaluation(scope, 1000, 32, least=5)
    yield from one_evaluation(scope, 3000 if scope.quick else 100_000, 128, least=10)
    yield loop_overhead(scope)
    yield race(scope)


def one_evaluation(scope: Scope, count: int, units: int, least: float) -> Figures:
    problem = friedman1(count, inputs=8)
    X, y, size = scale(problem.X), scale(problem.y), f"{count:,} rows x {units} units"
    plain_map, rows = InputMap.identity(8), Rows(X.T.copy(), y[None])
    chromosome = Chromosome.of(X[:units], np.log([[3.0]]), Traits(GAUSSIAN, RIDGE, "spherical", plain_map, plain_map))

    # For spheres, the exponent of 2 is one product with [x, |x|^2, 1].
    folded = np.c_[-2 * X[:units], np.ones(units), np.square(X[:units]).sum(axis=1)] * -math.log2(math.e) / 9
    features = np.vstack([X.T, np.square(X).sum(axis=1), np.ones(count)])
    parts = [(features[:, part].copy(), y[part]) for part in design.row_blocks(count, units, 768)]
    buffers = {len(targets): np.ones((units + 2, len(targets))) for _, targets in parts}
    ridge = np.diag([RIDGE] * units + [0, 0])

    def bare() -> np.ndarray:
        products = ridge
        for features, targets in parts:
            block = buffers[len(targets)]
            block[-1] = targets
            np.exp2(np.matmul(folded, features, out=block[:units]), out=block[:units])
            products = products + block @ block.T
        return lapack.dposv(products[:-1, :-1], products[:-1, -1:])[1]

    def plain() -> float:
        return textbook.mean_squared_error(chromosome.genes, X, y)

    fit_weights(chromosome, rows, True)  # loads the kernels
    ours, floor, theirs = best_seconds(scope, lambda: fit_weights(chromosome, rows, True), bare, plain)
    yield speed_up(f"{size}, against cdist + lstsq", ours, theirs, least)
    yield cost(f"{size}, against the bare calls", ours, floor, most=1.5)
    yield agreement(f"{size}, fitness against lstsq's", np.array(chromosome.error), np.array(plain()), most=1e-4)
    yield agreement(f"{size}, weights against the bare calls'", chromosome.weights, bare(), most=1e-4)


def loop_overhead(scope: Scope) -> Figure:
    """The share of the classic GA's generations that is spent outside `fit_weights`."""
    problem, spent = friedman1(1000, inputs=8), []

    def timed(*arguments: Any) -> None:
        began = time.perf_counter()
        fit_weights(*arguments)
        spent.append(time.perf_counter() - began)

    model = RBFRegressor(32, method="ga", search=Search(generations=3 if scope.quick else 100), random_state=0)
    with patch.object(fitness, "fit_weights", timed):
        history = model.fit(problem.X, problem.y).history_.query("phase == 'evolve'")
    counts, totals = history["evaluations"].to_numpy(), np.diff(history["seconds"])
    outside = totals - np.diff(np.cumsum(spent)[counts - 1])
    detail = f"{duration(np.median(outside))} of a generation's {duration(np.median(totals))}"
    return Figure("The loop's overhead at 1,000 x 32: %", 100 * np.median(outside / totals), detail, most=20)


def race(scope: Scope) -> Figure:
    problem, runs = load_problem("mackey-glass"), []
    for seed in range(1 if scope.quick else 3):
        goal, theirs = textbook.evolve(problem.X, problem.y, problem.units, scope.seconds(10), seed)
        model = RBFRegressor(problem.units, basis="gaussian", radii="spherical", random_state=seed)
        history = model.set_params(max_time=scope.seconds(2)).fit(problem.X, problem.y).history_
        errors = history["champion"].map(lambda best: root_mean_squared_error(problem.y, best.predict(problem.X)))
        ours = min(history["seconds"][errors <= goal], default=math.inf)
        runs.append((theirs / ours, f"RMSE {number(goal)} after {duration(ours)} against {duration(theirs)}"))
    ratio, detail = sorted(runs)[len(runs) // 2]
    return Figure("Memetic GA to the textbook GA's error, Mackey-Glass: times sooner", ratio, detail, least=50)

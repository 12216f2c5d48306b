"""Runs that `suggest` chooses, against a Latin hypercube of as many."""

import numpy as np
from scipy.stats import gmean, qmc

from experiments.benchmarks.figures import Figure, Figures, error_ratio
from experiments.scope import Scope
from experiments.simulators import SIMULATORS, TEST_ROWS
from rbfga import RBFRegressor

TITLE = "Choosing runs"
SETUP = (
    "Ten runs an input, either as one Latin hypercube, or as a hypercube of half as many and then two batches from "
    '`suggest(goal="explore")`. Default fits, tested on random rows; geometric means of five seeds.'
)
SEEDS = 5
FIRST, BATCHES = 5, (3, 2)  # runs an input


def _errors(name: str, seed: int) -> tuple[float, float]:
    """The RMSE with chosen runs, and with a hypercube."""
    function, ranges = SIMULATORS[name]
    inputs, model = len(ranges), RBFRegressor(random_state=seed)
    test = qmc.scale(np.random.default_rng(1).random((TEST_ROWS, inputs)), *np.transpose(ranges))
    chosen, latin = (
        qmc.scale(qmc.LatinHypercube(inputs, seed=seed).random(each * inputs), *np.transpose(ranges))
        for each in (FIRST, FIRST + sum(BATCHES))
    )
    for each in BATCHES:
        chosen = np.vstack([chosen, model.fit(chosen, function(chosen)).suggest(each * inputs, ranges)])
    ours, theirs = (np.square(model.fit(X, function(X)).predict(test) - function(test)) for X in (chosen, latin))
    return ours.mean() ** 0.5, theirs.mean() ** 0.5


def measure(scope: Scope) -> Figures:
    ratios = []
    for name in list(SIMULATORS)[: 1 if scope.quick else None]:
        ours, theirs = gmean([_errors(name, seed) for seed in range(1 if scope.quick else SEEDS)])
        ratios.append(ours / theirs)
        yield error_ratio(f"The {name}", ours, theirs)
    yield Figure("The mean of those ratios", float(np.mean(ratios)), most=0.8)

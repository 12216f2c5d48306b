"""A default fit of a few runs, against the time that SMT's kriging takes."""

from functools import partial

import numpy as np
from smt.surrogate_models import KRG

from experiments import simulators
from experiments.benchmarks.figures import Figures, best_seconds, cost
from experiments.scope import Scope
from rbfga import RBFRegressor

TITLE = "Few runs"
SETUP = "Whole fits on Latin hypercubes. SMT's `KRG` has its own defaults, with the Matern-5/2 correlation."
SIZES = {"oscillator": 30, "beam": 120, "borehole": 300}


def kriging(X: np.ndarray, y: np.ndarray) -> None:
    model = KRG(corr="matern52", print_global=False)
    model.set_training_values(X, y)
    model.train()


def measure(scope: Scope) -> Figures:
    for name, runs in scope.some(list(SIZES.items())):
        case = simulators.case(name, "", partial(simulators.latin, runs=runs))
        X, y, fit = case.X[:runs], case.y[:runs], RBFRegressor(random_state=0).fit
        seconds = best_seconds(scope, partial(fit, X, y), partial(kriging, X, y), rounds=1)
        yield cost(f"A default fit of {runs} runs of the {name}, against kriging", seconds[0], seconds[1], most=1)
    curve = y[:, None] ** np.linspace(0.5, 1.5, 200)
    seconds = best_seconds(scope, partial(fit, X, curve), partial(fit, X, curve[:, ::70]), rounds=1)
    yield cost("200 outputs, against 3", seconds[0], seconds[1], most=2)

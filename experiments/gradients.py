"""Ten runs of a simulator with its gradients, beside the same runs without them and gradient-enhanced kriging."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from itertools import product
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from experiments import simulators
from experiments.page import Report, geometric_mean, grid
from experiments.scope import Scope
from rbfga import Log, RBFRegressor, Trial
from rbfga.study.markup import number

QUESTION = "What are a solver's gradients worth?"
REFERENCE = "rbfga, gradients"
WITHOUT, PEER = "rbfga", "SMT GEKPLS"
KEPT_GENERATIONS = 2
RUNS, DESIGNS = 10, 4
TUNING_RUNS = 200


class Adjoint(BaseEstimator):
    """It asks the simulator for the gradients at its training rows. Without a `model`, it is GEKPLS.

    The model is a parameter, so that logged runs are not reused once its code has changed.
    """

    def __init__(self, simulator: str, model: RBFRegressor | None = None, random_state: int = 0) -> None:
        self.simulator, self.model, self.random_state = simulator, model, random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        slopes = simulators.gradients(self.simulator, X)
        if self.model is None:
            self.predictor_ = self._best_gekpls(X, y, slopes)
        else:
            model = clone(self.model).set_params(random_state=self.random_state)
            self.predictor_ = model.fit(X, y, gradients=slopes).predict
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.predictor_(X)

    def _best_gekpls(self, X: np.ndarray, y: np.ndarray, slopes: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """Ten runs are too few to tune on, so it is given further runs for that, which rbfga never sees."""
        from smt.surrogate_models import GEKPLS

        (function, ranges), inputs, rivals = simulators.SIMULATORS[self.simulator], X.shape[1], []
        (low, high), cube = np.transpose(ranges), np.tile([0.0, 1.0], (inputs, 1))
        for components, extra, step in product((2, min(inputs, 4)), (inputs // 2, inputs), (1e-4, 1e-2)):
            options = {"n_comp": components, "extra_points": extra, "delta_x": step, "theta0": [0.01] * components}
            model = GEKPLS(xlimits=cube, n_start=3, seed=self.random_state, print_global=False, **options)
            model.set_training_values((X - low) / (high - low), y)
            for axis, along in enumerate((slopes * (high - low)).T):
                model.set_training_derivatives((X - low) / (high - low), along, axis)
            model.train()
            rivals.append(lambda rows, model=model: model.predict_values((rows - low) / (high - low)).ravel())
        further = np.random.default_rng(2).uniform(low, high, (TUNING_RUNS, inputs))
        return min(rivals, key=lambda predict: np.square(predict(further) - function(further)).sum())


def trials(scope: Scope) -> list[Trial]:
    found = []
    for name, seed in scope.some(list(product(simulators.SIMULATORS, range(DESIGNS)))):
        case = simulators.case(name, f"design {seed + 1}", partial(simulators.latin, runs=RUNS, seed=seed))
        found += [Trial(case, REFERENCE, Adjoint(name, RBFRegressor()), 1), Trial(case, WITHOUT, RBFRegressor(), 1)]
        found += [Trial(case, PEER, Adjoint(name), 1, expected_seconds=3)] * bool(find_spec("smt"))
    return found


def report(log: Log, summary: pd.DataFrame) -> Report:
    errors = summary.pivot(index="problem", columns="method", values="test_error")
    for other in errors.columns.drop(REFERENCE):
        ratios = errors[REFERENCE] / errors[other]
        yield (
            f"From {RUNS} runs with their gradients, rbfga has {number(geometric_mean(ratios))} times the error of "
            f"{'the same runs without' if other == WITHOUT else other} (geometric mean), and at worst "
            f"{number(ratios.max())} times, on {ratios.idxmax()}."
        )
    yield (
        f"Each case is a Latin hypercube, tested on random rows. GEKPLS takes the best of eight settings on "
        f"{TUNING_RUNS} further runs. Test RMSE:"
    )
    yield grid(summary, "problem")

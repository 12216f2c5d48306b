"""scikit-learn's perceptron, trained against the clock, with a history like rbfga's."""

import time
from copy import deepcopy
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

from experiments.rivals.peer import network_numbers

HELD_OUT = 0.15
FIRST_STEPS, STEP_GROWTH = 10, 1.4


class Checkpoint(NamedTuple):
    scaler: StandardScaler
    mlp: MLPRegressor
    offset: float
    scale: float

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.offset + self.scale * self.mlp.predict(self.scaler.transform(X))


class TimedMLP(RegressorMixin, BaseEstimator):
    """Trains for `max_time` seconds, and keeps the checkpoint that does best on held-out rows."""

    def __init__(
        self,
        layers: tuple[int, ...],
        activation: str,
        solver: str,
        max_time: float,
        alpha: float = 1e-4,
        random_state: int = 0,
    ) -> None:
        self.layers, self.activation, self.solver = layers, activation, solver
        self.max_time, self.alpha, self.random_state = max_time, alpha, random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        began, scaler, offset, scale = time.perf_counter(), StandardScaler().fit(X), y.mean(), y.std()
        X, X_held, y, y_held = train_test_split(
            scaler.transform(X), (y - offset) / scale, test_size=HELD_OUT, random_state=self.random_state
        )
        mlp = MLPRegressor(hidden_layer_sizes=self.layers, activation=self.activation, solver=self.solver, tol=0)
        # A generator and not a seed, or every epoch would shuffle alike.
        shuffler = np.random.RandomState(self.random_state)
        mlp.set_params(alpha=self.alpha, warm_start=True, batch_size=64, random_state=shuffler)
        rows: list[dict[str, Any]] = []
        best: dict[str, Any] = {"best_fitness": np.inf}
        steps, done = FIRST_STEPS, 0
        while steps > 0:
            if self.solver == "lbfgs":
                mlp.set_params(max_iter=steps).fit(X, y)
            else:
                mlp.partial_fit(X, y)
            done += max(mlp.n_iter_, 1) if self.solver == "lbfgs" else 1  # L-BFGS may converge before its last step
            if (fitness := np.mean(np.square(mlp.predict(X_held) - y_held))) < best["best_fitness"]:
                best = {"best_fitness": fitness, "champion": Checkpoint(scaler, deepcopy(mlp), offset, scale)}
            seconds = time.perf_counter() - began
            rows.append(best | {"generation": len(rows), "evaluations": done, "seconds": seconds})
            # L-BFGS forgets its curvature at each stop, so stops get rarer; the last stretch is cut to the time left.
            steps = int(min(FIRST_STEPS + (STEP_GROWTH - 1) * done, (self.max_time - seconds) * done / seconds))
        self.history_, self.champion_ = pd.DataFrame(rows), rows[-1]["champion"]
        self.n_parameters_ = network_numbers(mlp)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.champion_.predict(X)

"""Very wide tables, against an ordinary one with the same budget."""

import time
from typing import Any

import numpy as np

from experiments.benchmarks.figures import Figure, Figures, duration
from experiments.scope import Scope
from rbfga import RBFClassifier, RBFRegressor, Search
from rbfga.problems import friedman1
from rbfga.search.state.plan import stated_work

TITLE = "Near the limits"
SETUP = """Default fits on one core. The budget is [counted work](../docs/limits.md#time). It is turned into this
machine's seconds by an ordinary fit, of Friedman 1 on 2,000 rows, which is made to use all of its own."""


def timed(model: Any, X: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """The seconds that the fit took, and its budget."""
    began = time.perf_counter()
    model.fit(X, y)
    seconds, columns = time.perf_counter() - began, X.shape[1] + len(model.network_.intercept)
    return seconds, stated_work(len(X), columns, isinstance(model, RBFClassifier)) * model.search.effort


def measure(scope: Scope) -> Figures:
    rng, shrink, effort = np.random.default_rng(0), 20 if scope.quick else 1, 0.05 if scope.quick else 1.0
    rows, search = 2000 // shrink, Search(effort=effort)
    ordinary, patient = friedman1(rows), RBFRegressor(search=Search(effort=effort, patience=1000), random_state=0)
    timed(patient, ordinary.X[:30], ordinary.y[:30])  # loads the kernels
    seconds, budget = timed(patient, ordinary.X, ordinary.y)
    yield Figure("An ordinary fit: seconds for each of its budget", pace := seconds / budget, duration(seconds))

    wide, narrow = rng.normal(size=(rows, 2000 // shrink)), rng.random((rows, 5))
    curves = np.sin(2 * narrow @ rng.normal(size=(5, 200 // shrink)))
    labels = rng.integers(500 // shrink, size=5000 // shrink)
    clouds = rng.normal(size=(labels.max() + 1, 10))[labels] + rng.normal(0, 0.3, (len(labels), 10))
    cases = {
        f"{wide.shape[1]:,} columns": (wide, np.sin(wide[:, 0]) + wide[:, 1] ** 2 + rng.normal(0, 0.1, rows)),
        f"{curves.shape[1]} outputs": (narrow, curves + rng.normal(0, 0.05, curves.shape)),
        f"{labels.max() + 1} classes": (clouds, labels),
    }
    for name, (X, y) in cases.items():
        model = (RBFClassifier if y is labels else RBFRegressor)(search=search, random_state=0)
        seconds, budget = timed(model, X, y)
        detail = f"{duration(seconds)} for a budget of {budget:.2g}; held-out error {model.held_out_error_:.2g}"
        yield Figure(f"{len(X):,} rows, {name}: times its budget", seconds / pace / budget, detail, most=2)

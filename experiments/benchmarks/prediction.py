"""Using a fitted model."""

import copy
import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.base import clone
from sklearn.neural_network import MLPRegressor

from experiments.benchmarks.figures import Figure, Figures, agreement, best_seconds, cost, duration, speed_up
from experiments.scope import Scope
from rbfga import RBFRegressor, Search
from rbfga.problems import Problem, friedman1
from rbfga.tables import write_table

TITLE = "Prediction"
SETUP = """A fitted network of 64 Gaussian units on 8 inputs; one core. The refit has default settings. Commands are
timed as whole processes. Reading and writing alone is a script that has Arrow read the file and write two columns."""
READ_AND_WRITE = """
import sys, pyarrow.compute, pyarrow.csv
table = pyarrow.csv.read_csv(sys.argv[1])
pyarrow.csv.write_csv(pyarrow.table([table[0], pyarrow.compute.less(table[0], 0)], ["a", "b"]), sys.argv[2])
"""


def measure(scope: Scope) -> Figures:
    problem = friedman1(300 if scope.quick else 2000, inputs=8)
    model = RBFRegressor(64, basis="gaussian", search=Search(effort=0.01 if scope.quick else 0.2), random_state=0)
    model.fit(problem.X, problem.y)
    yield from in_python(scope, model, problem)
    yield from updating(scope, model, problem)
    with TemporaryDirectory() as folder:
        yield from on_the_command_line(scope, model, Path(folder))


def in_python(scope: Scope, model: RBFRegressor, problem: Problem) -> Figures:
    with warnings.catch_warnings(action="ignore"):  # an MLP's speed does not depend on its having converged
        mlp = MLPRegressor(hidden_layer_sizes=(100, 100), max_iter=20, random_state=0).fit(problem.X, problem.y)
    trees = LGBMRegressor(n_estimators=500, n_jobs=1, verbose=-1).fit(problem.X, problem.y).booster_
    X = np.random.default_rng(0).random((1000 if scope.quick else 50_000, 8))
    calls = model.predict, mlp.predict, model.gradient, model.predict_interval
    ours, perceptron, gradient, interval = best_seconds(scope, *(partial(call, X) for call in calls))
    [boosted] = best_seconds(scope, partial(trees.predict, X, num_threads=1), rounds=2)
    yield speed_up(f"{len(X):,} rows, against a 100x100 MLP", ours, perceptron, least=15)
    yield speed_up(f"{len(X):,} rows, against 500 LightGBM trees", ours, boosted, least=100)
    one_row = best_seconds(scope, partial(model.network_.predict, X[:1]), partial(mlp.predict, X[:1]))
    yield speed_up("One row through RBFNetwork.predict, against the MLP", one_row[0], one_row[1], least=6)
    yield cost("gradient, against predict", gradient, ours, most=4)
    yield cost("predict_interval, against predict", interval, ours, most=4)
    yield agreement("One row against many", model.network_.predict(X[:1]), model.predict(X)[:1])


def updating(scope: Scope, model: RBFRegressor, problem: Problem) -> Figures:
    new = friedman1(200, inputs=8, seed=1)
    X = new.X + 3
    [update] = best_seconds(scope, lambda: copy.copy(model).partial_fit(X, new.y))
    afresh = clone(model).set_params(search=model.search if scope.quick else None)
    refit = afresh.fit(np.vstack([problem.X, X]), np.r_[problem.y, new.y]).history_["seconds"].max()
    yield speed_up("partial_fit on 200 distant rows, against a refit", update, refit, least=10)


def on_the_command_line(scope: Scope, model: RBFRegressor, folder: Path) -> Figures:
    def python(*arguments: str) -> partial:
        return partial(subprocess.run, [sys.executable, *arguments], cwd=folder, check=True, capture_output=True)

    X = np.random.default_rng(0).random((1000 if scope.quick else 1_000_000, 8))
    write_table(pd.DataFrame(X, columns=model.network_.inputs), folder / "rows.csv")
    model.save(folder / "model.json")
    helping, importing, predicting, copying = best_seconds(
        scope,
        python("-m", "rbfga", "--help"),
        python("-c", "import sklearn.base"),
        python("-m", "rbfga", "predict", "model.json", "rows.csv", "--out", "predicted.csv"),
        python("-c", READ_AND_WRITE, "rows.csv", "copied.csv"),
        rounds=2,
    )
    yield speed_up("rbfga --help, against importing scikit-learn", helping, importing, least=1)
    yield cost(f"rbfga predict on {len(X):,} rows, against reading and writing alone", predicting, copying)
    [computing] = best_seconds(scope, lambda: (model.predict(X), model.network_.outside(X)), rounds=2)
    yield Figure("The network's share of that command's time: %", 100 * computing / predicting, duration(computing))
    written = pd.read_csv(folder / "predicted.csv")["predicted_y"].to_numpy()
    yield agreement("rbfga predict against Python", written, model.predict(X))

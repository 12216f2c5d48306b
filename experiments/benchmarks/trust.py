"""Whether a default fit resists noise, and tells the truth about its errors."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics import root_mean_squared_error

from experiments.benchmarks.figures import Figure, Figures, error_ratio
from experiments.page import geometric_mean
from experiments.scope import Scope
from rbfga import Case, RBFRegressor, Search, load_problem
from rbfga.problems import friedman1
from rbfga.study.markup import number

TITLE = "Trust"
SETUP = """Default fits with `n_jobs=2` and one seed. Each table is split once, with a fifth of its rows for the test,
so a small table's own figures are rough. Without `--data`, the table is the built-in diabetes problem."""
SMALL_TABLE = 2000


def measure(scope: Scope) -> Figures:
    cases = [case for cases in scope.tables.values() for case in cases if not case.classes]
    yield from on_tables(scope, cases or [Case.of(load_problem("diabetes"))])
    yield from under_noise(scope, 200 if scope.quick else 1000)


def fit(scope: Scope, X: np.ndarray, y: np.ndarray, effort: float = 1.0) -> RBFRegressor:
    search = Search(effort=effort * (0.01 if scope.quick else 1))
    return RBFRegressor(search=search, n_jobs=2, random_state=0).fit(X, y)


def on_tables(scope: Scope, cases: list[Case]) -> Figures:
    covered, misses, longer = {}, {}, {}
    for case in cases:
        X, y, X_test, y_test = case.split(0)
        model = fit(scope, X, y)
        lower, upper = model.predict_interval(X_test, 0.9)
        error = root_mean_squared_error(y_test, model.predict(X_test))
        covered[case.name] = 100 * np.mean((lower <= y_test) & (y_test <= upper))
        misses[case.name] = 100 * (model.held_out_error_ / error - 1)
        if len(case.X) < SMALL_TABLE:
            longer[case.name] = root_mean_squared_error(y_test, fit(scope, X, y, effort=4).predict(X_test)) / error
    shares = list(covered.values())
    yield Figure("Test rows inside 90% intervals, mean: %", np.mean(shares), _listed(covered), least=87, most=93)
    yield Figure("Test rows inside 90% intervals, worst table: %", min(shares), least=84)
    miss = np.abs(list(misses.values())).mean()
    yield Figure("Held-out estimate against test RMSE, mean miss: %", miss, _listed(misses), most=15)
    if longer:
        name = f"Four times the budget, tables under {SMALL_TABLE:,} rows: times the error"
        yield Figure(name, geometric_mean(list(longer.values())), _listed(longer), most=1.02)


def _listed(values: dict[str, float]) -> str:
    return ", ".join(f"{name} {number(value)}" for name, value in values.items())


def under_noise(scope: Scope, rows: int) -> Figures:
    rng = np.random.default_rng(0)
    X, y = rng.random((rows + 4000, 10)), rng.normal(size=rows + 4000)
    error = root_mean_squared_error(y[rows:], fit(scope, X[:rows], y[:rows]).predict(X[rows:]))
    yield error_ratio("Pure noise, against the mean", error, np.mean((y[rows:] - y[:rows].mean()) ** 2) ** 0.5, 1.03)

    problem = friedman1(rows, inputs=30)
    noisy = problem.y_test + rng.normal(size=len(problem.y_test))
    wide, narrow = (fit(scope, problem.X[:, :n], problem.y).predict(problem.X_test[:, :n]) for n in (30, 10))
    for name, truth, most in ("noisy test rows", noisy, 1.1), ("the true function", problem.y_test, np.inf):
        errors = root_mean_squared_error(truth, wide), root_mean_squared_error(truth, narrow)
        yield error_ratio(f"Twenty more noise columns on Friedman 1, against {name}", *errors, most)

    centers = 0.5 + 0.25 * np.array([[-1, -1, -1], [1, 1, -1], [1, -1, 1], [-1, 1, 1], [1, 1, 1]])
    X = rng.random((rows, 3))
    y = np.exp(-cdist(X, centers, "sqeuclidean") / rng.uniform(0.15, 0.25, 5) ** 2) @ [1, -1, 1.5, -0.8, 1.2]
    model = fit(scope, X, y + 0.05 * y.std() * rng.normal(size=rows))
    yield Figure("Five planted units under 5% noise: units found", model.n_centers_, most=6)

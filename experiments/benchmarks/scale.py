"""Many rows, and many inputs."""

import time

from lightgbm import LGBMRegressor
from sklearn.metrics import root_mean_squared_error

from experiments.benchmarks.figures import Figure, Figures, error_ratio
from experiments.benchmarks.fresh import fit_afresh
from experiments.scope import Scope
from rbfga.problems import friedman1
from rbfga.study.markup import number

TITLE = "Scale"
GROWTH_EFFORT = 0.1
SETUP = f"""Friedman 1 with noise 1; errors are against the true function. Each fit runs once, in a fresh process, on
memory-mapped rows. Memory is sampled ten times a second and summed over the processes. The peak is all that is
resident; working memory leaves out mapped files, on Linux. The race with LightGBM and the default fit have two cores.
The growth figures have one, and `Search(effort={GROWTH_EFFORT})`."""


def measure(scope: Scope) -> Figures:
    yield from against_lightgbm(scope)
    yield from growth(scope)


def against_lightgbm(scope: Scope) -> Figures:
    problem, trees = (friedman1(1000), 50) if scope.quick else (friedman1(1_000_000), 1000)
    size, began = f"{len(problem.X):,} x 10", time.perf_counter()
    boosted = LGBMRegressor(n_estimators=trees, learning_rate=0.05, num_leaves=63, n_jobs=2, verbose=-1)
    boosted.fit(problem.X, problem.y)
    seconds = time.perf_counter() - began
    theirs = root_mean_squared_error(problem.y_test, boosted.booster_.predict(problem.X_test))
    yield Figure(f"{size}, LightGBM with {trees:,} trees: seconds", seconds, f"RMSE {number(theirs)}")

    hurried = fit_afresh(problem, n_jobs=2, max_time=min(seconds / 4, 1) if scope.quick else seconds / 4)
    error = root_mean_squared_error(problem.y_test, hurried.predicted)
    yield error_ratio(f"{size}, given a quarter of LightGBM's time", error, theirs, most=0.2)
    yield Figure(f"{size}, time taken over time given", 4 * hurried.seconds / seconds, most=1.2)

    default = fit_afresh(problem, 0.01 if scope.quick else 1, n_jobs=2)
    error = root_mean_squared_error(problem.y_test, default.predicted)
    yield Figure(f"{size}, the default fit: seconds", default.seconds, f"RMSE {number(error)}")
    yield Figure(f"{size}, peak memory of either fit: GB", max(hurried.peak, default.peak), most=1)


def growth(scope: Scope) -> Figures:
    """Each size against the first. Time may grow in proportion to the number of cells."""
    sizes = [(10_000, 10), (100_000, 10), (1_000_000, 10), (10_000_000, 10), (10_000, 50), (10_000, 200)]
    base = None
    for rows, inputs in [(300, 10), (600, 20)] if scope.quick else sizes:
        problem = friedman1(rows, inputs)
        fit = fit_afresh(problem, 0.01 if scope.quick else GROWTH_EFFORT)
        base = base or (fit, rows * inputs)
        name, error = f"Growth to {rows:,} x {inputs}", root_mean_squared_error(problem.y_test, fit.predicted)
        detail = f"{number(fit.seconds)} s, RMSE {number(error)}"
        if fit is base[0]:
            yield Figure(f"Growth from {rows:,} x {inputs}: seconds", fit.seconds, detail)
            continue
        yield Figure(f"{name}: times as long", fit.seconds / base[0].seconds, detail, most=rows * inputs / base[1])
        detail = f"{number(fit.working_peak)} GB against {number(base[0].working_peak)} GB"
        yield Figure(f"{name}: times the working memory", fit.working_peak / base[0].working_peak, detail)

"""The two methods that need no search, against the libraries that do the same."""

from functools import partial

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.linear_model import RidgeCV
from sklearn.metrics import root_mean_squared_error
from sklearn.preprocessing import StandardScaler

from experiments.benchmarks.figures import Figures, agreement, best_seconds, error_ratio, speed_up
from experiments.scope import Scope
from rbfga import RBFRegressor
from rbfga.problems import Problem, friedman1
from rbfga.search.finish.leave_one_out import ALPHAS
from rbfga.search.methods.two_stage import WIDTHS

TITLE = "Methods without a search"
SETUP = """One core, Friedman 1 with 8 inputs; each time is for a fit and 4,000 predictions. KMeans + RidgeCV tries the
same ridges and the same grid of radii as `two-stage`. Our fits also estimate their error and each input's relevance."""
RADIUS = 0.8


def measure(scope: Scope) -> Figures:
    for rows, units in scope.some([(500, 20), (10_000, 100)]):
        problem, name = friedman1(rows, inputs=8), f"two-stage, {rows:,} rows x {units} units, against KMeans + RidgeCV"
        model = RBFRegressor(units, method="two-stage", random_state=0)
        calls = partial(fit_and_predict, model, problem), partial(kmeans_and_ridge, units, problem)
        ours, theirs = best_seconds(scope, *calls, rounds=3)
        yield speed_up(name, ours, theirs, least=1)
        error, their_error = (root_mean_squared_error(problem.y_test, call()) for call in calls)
        yield error_ratio(name, error, their_error)
    for rows in scope.some([200, 1000, 4000]):
        problem, name = friedman1(rows, inputs=8, noise=0), f"exact, {rows:,} rows, against RBFInterpolator"
        model = RBFRegressor(method="exact", basis="gaussian", radii=RADIUS, alpha=0, random_state=0)
        calls = partial(fit_and_predict, model, problem), partial(interpolator, problem)
        ours, theirs = best_seconds(scope, *calls, rounds=3)
        yield speed_up(name, ours, theirs, least=1)
        ours, theirs = best_seconds(scope, partial(model.fit, problem.X, problem.y), partial(fitted, problem), rounds=2)
        yield speed_up(f"{name}, the fit alone", ours, theirs, least=1)
        yield agreement(name, calls[0](), calls[1]())


def fit_and_predict(model: RBFRegressor, problem: Problem) -> np.ndarray:
    return model.fit(problem.X, problem.y).predict(problem.X_test)


def kmeans_and_ridge(units: int, problem: Problem) -> np.ndarray:
    standardised = StandardScaler().fit(problem.X).transform
    X = standardised(problem.X)
    centers = KMeans(units, n_init=1, random_state=0).fit(X).cluster_centers_
    squares, radii = cdist(X, centers, "sqeuclidean"), np.sqrt(2 * X.shape[1]) * np.exp(WIDTHS)
    ridges = {radius: RidgeCV(ALPHAS).fit(np.exp(-squares / radius**2), problem.y) for radius in radii}
    best = max(ridges, key=lambda radius: ridges[radius].best_score_)
    return ridges[best].predict(np.exp(-cdist(standardised(problem.X_test), centers, "sqeuclidean") / best**2))


def fitted(problem: Problem) -> RBFInterpolator:
    return RBFInterpolator(problem.X, problem.y, kernel="gaussian", epsilon=1 / RADIUS, degree=0)


def interpolator(problem: Problem) -> np.ndarray:
    return fitted(problem)(problem.X_test)

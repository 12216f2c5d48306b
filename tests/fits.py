"""Small problems and quick fits for the estimators' tests."""

import numpy as np

from rbfga import RBFClassifier, RBFRegressor, Search

METHODS = ("memetic", "ga", "gradient", "two-stage", "exact")
SEARCHES = METHODS[:3]
QUICK = Search(effort=0.02)
FORMULAS = {
    "gaussian": lambda s: np.exp(-s),
    "inverse-multiquadric": lambda s: (1 + s) ** -0.5,
    "multiquadric": lambda s: np.sqrt(1 + s),
}


def regressor(n_centers="auto", **settings):
    return RBFRegressor(n_centers, **{"search": QUICK, "random_state": 0, **settings})


def classifier(n_centers="auto", **settings):
    return RBFClassifier(n_centers, **{"search": QUICK, "random_state": 0, **settings})


def hills(X):
    return np.sin(2 * X[:, 0]) + np.cos(2 * X[:, -1]) * X[:, 0] / 2


def table(rows=150, inputs=2, noise=0.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, inputs))
    return X, hills(X) + rng.normal(0, noise, rows)


def rmse(predicted, truth):
    return float(np.sqrt(np.mean(np.square(predicted - truth))))


def miss(model, X, y):
    """The RMSE, in units of the target's spread."""
    return rmse(model.predict(X), y) / np.std(y)


def design(X, centers, radii, basis="gaussian"):
    """H, from the textbook's formula."""
    return FORMULAS[basis](np.square((X[:, None] - centers) / radii).sum(axis=2))

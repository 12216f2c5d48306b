"""Kernel regressors. Their cost grows as the square or the cube of the rows, so each has a cap."""

from typing import Self

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.linalg import cho_solve, lapack
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVR

from experiments.rivals.peer import Fitted, in_blocks, tuned

PROCESS_TUNING_ROWS, PROCESS_ROWS = 1500, 10_000
SVM_ROWS = 8000
NYSTROEM_COMPONENTS = 500
INTERPOLATOR_TUNING_ROWS, INTERPOLATOR_ROWS = 1200, 5000
KRIGING_TUNING_ROWS, KRIGING_ROWS = 400, 2000


def evidence(logs: np.ndarray, X: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """Minus the log marginal likelihood of a Matern-5/2 process, up to a constant, and its gradient.

    `logs` holds a length for each input, then the noise as a share of the signal, whose own variance is solved for.
    scikit-learn's gradient builds a rows x rows x inputs array; this needs none, so more rows can be tuned on.
    """
    points, noise, rows = X * (5**0.5 / np.exp(logs[:-1])), np.exp(logs[-1]), len(X)
    distance = cdist(points, points)
    fade = np.exp(-distance)
    slope = (1 + distance) * fade
    factor, failed = lapack.dpotrf(slope + distance**2 / 3 * fade + noise * np.eye(rows), lower=True)
    if failed:
        return 1e12, np.zeros(len(logs))
    dual = cho_solve((factor, True), y)
    signal = y @ dual / rows + 1e-300
    loss = rows / 2 * np.log(signal) + np.log(factor.diagonal()).sum()
    half = lapack.dpotri(factor, lower=True)[0]
    pull = (half + half.T - np.diag(half.diagonal()) - np.outer(dual, dual / signal)) / 2  # d loss / d kernel
    weighted = pull * slope / 3
    by_length = 2 * np.einsum("ij,ij->j", points, weighted.sum(axis=1)[:, None] * points - weighted @ points)
    return loss, np.append(by_length, noise * pull.trace())


def gaussian_process(X: np.ndarray, y: np.ndarray, seed: int) -> Fitted:
    inputs, sample = X.shape[1], (X[:PROCESS_TUNING_ROWS], y[:PROCESS_TUNING_ROWS])
    start, bounds = np.log([1.6 * inputs**0.5] * inputs + [0.05]), [(-4, 8)] * inputs + [(-23, 5)]
    found = minimize(evidence, start, sample, "L-BFGS-B", jac=True, bounds=bounds, options={"maxiter": 40})
    *lengths, noise = np.exp(found.x)
    model = GaussianProcessRegressor(Matern(lengths, "fixed", nu=2.5), alpha=noise)
    model.fit(X[:PROCESS_ROWS], y[:PROCESS_ROWS])
    return Fitted(in_blocks(model.predict), model.X_train_.size + model.alpha_.size + inputs)


def svm(X: np.ndarray, y: np.ndarray, seed: int) -> Fitted:
    model = tuned(SVR(), {"C": [1, 10, 100], "gamma": np.array([0.06, 0.25, 1, 4, 16]) / X.shape[1]}, X, y, seed)
    model = tuned(model, {"epsilon": [0.003, 0.03, 0.1, 0.3]}, X, y, seed).fit(X[:SVM_ROWS], y[:SVM_ROWS])
    return Fitted(model.predict, model.support_vectors_.size + model.dual_coef_.size + 2)


def nystroem(X: np.ndarray, y: np.ndarray, seed: int) -> Fitted:
    """Its whitening could be folded into the weights, so that is not counted."""
    model = make_pipeline(
        Nystroem(n_components=NYSTROEM_COMPONENTS, random_state=seed), RidgeCV(np.logspace(-9, 1, 11))
    )
    model = tuned(model, {"nystroem__gamma": 4.0 ** np.arange(-3, 4) / X.shape[1]}, X, y, seed).fit(X, y)
    return Fitted(model.predict, model[0].components_.size + model[1].coef_.size + 2)


class Interpolator(RegressorMixin, BaseEstimator):
    def __init__(self, kernel: str = "thin_plate_spline", epsilon: float = 1.0, smoothing: float = 0.0) -> None:
        self.kernel, self.epsilon, self.smoothing = kernel, epsilon, smoothing

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.function_ = RBFInterpolator(X, y, **self.get_params())
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.function_(X)


def interpolator(X: np.ndarray, y: np.ndarray, seed: int) -> Fitted:
    smoothing = {"smoothing": [1e-9, 1e-5, 1e-3, 1e-2, 0.1, 1, 10]}
    widths = np.array([0.25, 0.5, 1, 2, 4]) / X.shape[1] ** 0.5
    choices = [smoothing, smoothing | {"kernel": ["multiquadric"], "epsilon": widths}]
    X, y = X[:INTERPOLATOR_ROWS], y[:INTERPOLATOR_ROWS]
    model = tuned(Interpolator(), choices, X, y, seed, INTERPOLATOR_TUNING_ROWS).fit(X, y)
    return Fitted(model.predict, X.size + y.size)


def kriging(X: np.ndarray, y: np.ndarray, seed: int) -> Fitted:
    from smt.surrogate_models import KRG

    def trained(rows: int, **settings: object) -> KRG:
        model = KRG(corr="matern52", print_global=False, seed=seed, **settings)
        model.set_training_values(X[:rows], y[:rows])
        model.train()
        return model

    model = trained(KRIGING_TUNING_ROWS, eval_noise=True, hyper_opt="Cobyla", theta0=[0.1], noise0=[0.01], n_start=2)
    if len(X) > KRIGING_TUNING_ROWS:
        noise = np.ravel(model.optimal_noise).tolist()
        model = trained(KRIGING_ROWS, hyper_opt="NoOp", theta0=model.optimal_theta, noise0=noise)
    return Fitted(in_blocks(model.predict_values), X[:KRIGING_ROWS].size + y[:KRIGING_ROWS].size + X.shape[1])

"""Boosted trees, ridge regression, a perceptron, and two other libraries for RBF networks."""

from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.neural_network import MLPRegressor

from experiments.rivals.peer import Fitted, network_numbers, tuned

LARGE = 3000  # rows
UNITS = 64


def boosted(kind: Any, X: np.ndarray, y: np.ndarray, seed: int) -> Fitted:
    """Held-out rows choose the number of trees; then all rows are used."""
    from lightgbm import early_stopping

    leaves, leaf_rows = (63, 10) if len(X) > LARGE else (15, 5)
    sampling = {"subsample": 0.8, "subsample_freq": 1, "colsample_bytree": 0.8 if X.shape[1] > 2 else 1.0}
    model = kind(num_leaves=leaves, min_child_samples=leaf_rows, learning_rate=0.04, n_estimators=3000, **sampling)
    model.set_params(random_state=seed, n_jobs=1, verbose=-1)
    cut = len(X) - max(len(X) // 8, 1)
    # A class that the training part lacks cannot be scored.
    held = cut + np.flatnonzero(np.isin(y[cut:], y[:cut]) | (y.dtype.kind == "f"))
    model.fit(X[:cut], y[:cut], eval_set=[(X[held], y[held])], callbacks=[early_stopping(100, verbose=False)])
    model.set_params(n_estimators=model.best_iteration_).fit(X, y)
    text = model.booster_.model_to_string().splitlines()
    counts = [int(line.removeprefix("num_leaves=")) for line in text if line.startswith("num_leaves=")]
    return Fitted(model.predict, sum(3 * count - 2 for count in counts))  # a value a leaf; an input and a cut a split


def lightgbm(X: np.ndarray, y: np.ndarray, seed: int) -> Fitted:
    from lightgbm import LGBMRegressor

    return boosted(LGBMRegressor, X, y, seed)


def catboost(X: np.ndarray, y: np.ndarray, seed: int) -> Fitted:
    """Its own defaults, which set the rate from the data."""
    from catboost import CatBoostRegressor

    model = CatBoostRegressor(verbose=0, thread_count=1, allow_writing_files=False, random_seed=seed).fit(X, y)
    leaves = model.get_tree_leaf_counts()
    return Fitted(partial(model.predict, thread_count=1), int((leaves + 2 * np.log2(leaves)).sum()))  # a cut a level


def ridge(X: np.ndarray, y: np.ndarray, seed: int) -> Fitted:
    return Fitted(RidgeCV(np.logspace(-4, 4, 17)).fit(X, y).predict, X.shape[1] + 1)


def mlp(X: np.ndarray, y: np.ndarray, seed: int) -> Fitted:
    model = MLPRegressor(hidden_layer_sizes=(100, 100), batch_size=200 if len(X) > LARGE else 64, random_state=seed)
    model.set_params(max_iter=400, early_stopping=True, n_iter_no_change=30).fit(X, y)
    return Fitted(model.predict, network_numbers(model))


def erbf(X: np.ndarray, y: np.ndarray, seed: int) -> Fitted:
    from erbf import ERBFRegressor

    units = min(UNITS, len(X) // 2)
    model = tuned(ERBFRegressor(n_rbf=units, random_state=seed), {"alpha": [1e-4, 1e-2, 1]}, X, y, seed).fit(X, y)
    return Fitted(model.predict, units * (2 * X.shape[1] + 1) + 1)


@cache
def _compile_erbf() -> None:
    import numba

    numba.set_num_threads(1)
    rows = np.random.default_rng(0).normal(size=(40, 3))
    erbf(rows[:, 1:].copy(), rows[:, 0].copy(), 0).predict(rows[:, 1:].copy())


erbf.warm_up = _compile_erbf  # type: ignore[attr-defined]


def evorbf(X: np.ndarray, y: np.ndarray, seed: int) -> Fitted:
    from evorbf import NiaRbfRegressor

    units = min(UNITS, len(X) // 2)
    search = {"optim": "BaseGA", "optim_params": {"epoch": 30, "pop_size": 20}}
    model = NiaRbfRegressor(units, regularization=True, obj_name="MSE", verbose=False, seed=seed, **search)
    model.fit(X, y)
    return Fitted(model.predict, units * (X.shape[1] + 2))

"""One run: a fit on one core, and then its scores. The estimator never sees the test rows while it fits."""

import time
import timeit
import traceback
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from joblib import parallel_config
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from rbfga.network.model import RBFNetwork
from rbfga.parallel.blas import one_blas_thread
from rbfga.runner.trials import Case, Split, take

TIMED_ROWS = 10_000
QUICK_SECONDS = 0.05  # a prediction that takes less is timed again, on more rows
GENERATION_TEST_ROWS = 10_000
DIGITS = 6


@dataclass
class Outcome:
    """`scores` is the run's row of the log, and `generations` has a list for each column of its history."""

    scores: dict[str, Any]
    generations: dict[str, list[Any]] = field(default_factory=dict)
    environment: dict[str, Any] = field(default_factory=dict)
    network: RBFNetwork | None = None


def measure(case: Case, estimator: Any, seed: int, keep_network: bool) -> Outcome:
    """An exception in the estimator becomes the outcome's `failure`."""
    try:
        model = clone(estimator)
        model.set_params(**{name: seed for name in model.get_params() if name.split("__")[-1] == "random_state"})
        with warnings.catch_warnings(action="ignore"):  # about convergence, mostly; the scores tell more
            getattr(model, "warm_up", lambda: None)()
            with one_blas_thread(), threadpool_limits(1, "openmp"), parallel_config(backend="sequential"):
                outcome = _fit_and_score(model, case.split(seed), case.classes)
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        message = f"{type(error).__name__}: {error} (in {Path(frame.filename).name}, {frame.name})"
        return Outcome({"failure": " ".join(message.split())})
    outcome.network = getattr(model, "network_", None) if keep_network else None
    return outcome


def _fit_and_score(model: Any, split: Split, classes: bool) -> Outcome:
    began = time.perf_counter()
    model.fit(split.X, split.y)
    fitted = time.perf_counter()
    predicted = model.predict(split.X_test)
    predicting = time.perf_counter() - fitted
    error = _error(predicted, split.y_test, classes)
    if not np.isfinite(error):
        raise ArithmeticError("some predictions are not finite")

    rows = len(split.y_test)
    if predicting < QUICK_SECONDS:
        many = take(split.X_test, np.arange(max(rows, min(TIMED_ROWS, int(rows * QUICK_SECONDS / predicting)))) % rows)
        predicting, rows = min(timeit.repeat(lambda: model.predict(many), number=1, repeat=3)), len(many)
    network, generations = getattr(model, "network_", None), _generations(model, split, classes)
    scores = {
        "test_error": error,
        "target_spread": 1.0 if classes else np.sqrt(np.var(np.asarray(split.y_test, float), axis=0).mean()),
        "units": getattr(model, "n_centers_", None),
        "parameters": getattr(model, "n_parameters_", None) if network is None else network.n_parameters,
        "evaluations": generations.get("evaluations", [None])[-1],
        "seconds": fitted - began,
        "predict_microseconds": 1e6 * predicting / rows,
    }
    scores = {name: _rounded(value) for name, value in scores.items()}
    alone: dict[str, list[Any]] = {"phase": ["final"], "island": [0], "generation": [0], "leader": [True]}
    return Outcome(scores, generations or alone | {name: [scores[name]] for name in ("seconds", "test_error")})


def _error(predicted: Any, truth: Any, classes: bool) -> float:
    """The RMSE, or the share misclassified."""
    truth = np.asarray(truth)
    predicted = np.asarray(predicted).reshape(truth.shape)
    return float(np.mean(predicted != truth) if classes else np.sqrt(np.mean(np.square(predicted - truth))))


def _generations(model: Any, split: Split, classes: bool) -> dict[str, list[Any]]:
    """The model's `history_`, with each champion's test error.

    Islands take turns, so a row is marked `leader` if its fitness is the best so far. The last row, which holds the
    model that the fit returned, always is.
    """
    history = getattr(model, "history_", None)
    if "champion" not in getattr(history, "columns", ()) or history is None:
        return {}
    rows = np.arange(0, len(split.y_test), -(-len(split.y_test) // GENERATION_TEST_ROWS))
    X, y = take(split.X_test, rows), take(split.y_test, rows)
    champions = {id(champion): champion for champion in history["champion"]}
    errors = {key: _error(champion.predict(X), y, classes) for key, champion in champions.items()}
    fitness = history["best_fitness"].astype(float).fillna(np.inf)
    leader = (fitness < fitness.cummin().shift(fill_value=np.inf)) | (np.arange(len(history)) == len(history) - 1)
    scored = history.assign(test_error=[errors[id(champion)] for champion in history["champion"]], leader=leader)
    return {name: list(map(_rounded, values.tolist())) for name, values in scored.drop(columns="champion").items()}


def _rounded(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return float(f"{value:.{DIGITS}g}") if isinstance(value, float) else value

"""Simple models that a fit has to beat, scored on rows that they did not see."""

import warnings
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rbfga.network.encoding import Encoding
from rbfga.network.model import RBFNetwork
from rbfga.network.posterior import known_together
from rbfga.tables import Dataset

LINEAR = "Linear model"
FOLDS = 5
MOST_ROWS = 50_000  # a linear model has long settled by then
MOST_CLASSIFIED_ROWS = 5_000
MOST_LEVELS = 300
PENALTIES = np.logspace(-6, 4, 11)
INVERSE_PENALTIES = (0.01, 1.0, 100.0)


def _features(encoding: Encoding, X: Any) -> np.ndarray:
    """(rows, features). Scores have seen every target, so their commonest levels get indicators instead."""
    matrix = encoding.matrix(X)
    parts = [encoding.features(matrix)[~np.isin(encoding.owners, encoding.scored)].T]
    for codes in matrix[:, encoding.scored].T:
        levels, counts = np.unique(codes, return_counts=True)
        parts.append(codes[:, None] == levels[np.argsort(-counts)[:MOST_LEVELS]])
    return np.hstack(parts)


def baseline_errors(
    dataset: Dataset, network: RBFNetwork, splitter: Any = None, found: np.ndarray | None = None, suspects: Any = ()
) -> dict[str, float]:
    """The cross-validated errors of a tuned linear model on the network's features, and of a constant.

    `found` is the estimator's `groups_`; the `suspects` are left out. Empty if too few rows or groups remain.
    """
    classify = network.classes is not None
    usable, labels = (
        (np.arange(len(dataset.X)), dataset.groups) if found is None else (np.flatnonzero(found >= 0), found)
    )
    usable = np.setdiff1d(usable, suspects)
    count = min(len(usable), MOST_CLASSIFIED_ROWS if classify else MOST_ROWS)
    rows = np.sort(np.random.default_rng(0).choice(usable, count, replace=False))
    X = _features(network.encoding, dataset.X.iloc[rows])
    y, groups = dataset.y.to_numpy()[rows], None if labels is None else labels[rows]
    folds = min(FOLDS, count if groups is None else len(np.unique(groups)))
    if count <= FOLDS or folds < 2:
        return {}
    splitter = splitter or (KFold(folds, shuffle=True, random_state=0) if groups is None else GroupKFold(folds))
    splits = list(splitter.split(X, y, groups))
    blocks: list[Any] = known_together(~np.isnan(y)) if y.ndim > 1 else [(np.arange(count), slice(None))]

    def error(model: Any) -> float:
        losses = []
        for (rows, outputs), (train, test) in product(blocks, splits):
            train, test, own = np.intersect1d(train, rows), np.intersect1d(test, rows), y[..., outputs]
            if not len(train) or not len(test):
                continue
            if len(np.unique(own[train], axis=None if classify else 0)) == 1:  # nothing to learn, which some refuse
                predicted = own[train[:1]]
            else:
                predicted = make_pipeline(StandardScaler(), clone(model)).fit(X[train], own[train]).predict(X[test])
            truth, predicted = own[test], predicted.reshape(-1, *own.shape[1:])
            losses.append((predicted != truth if classify else (predicted - truth) ** 2).ravel())
        mean = float(np.concatenate(losses).mean())
        return mean if classify else mean**0.5

    with warnings.catch_warnings(action="ignore"):  # about convergence or rare classes; nothing that a user can act on
        if classify:
            linear = min(error(LogisticRegression(C=C, max_iter=200)) for C in INVERSE_PENALTIES)
            return {LINEAR: linear, "Always the commonest class": error(DummyClassifier())}
        return {LINEAR: error(RidgeCV(PENALTIES)), "Always the mean": error(DummyRegressor())}

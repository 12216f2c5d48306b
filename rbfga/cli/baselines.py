"""Simple models that a fit has to beat, scored on rows that they did not see."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rbfga.network.model import RBFNetwork
from rbfga.tables import Dataset

LINEAR = "Linear model"
FOLDS = 5
MOST_ROWS = 50_000  # a linear model has long settled by then
MOST_CLASSIFIED_ROWS = 5_000
PENALTIES = np.logspace(-6, 4, 11)
INVERSE_PENALTIES = (0.01, 1.0, 100.0)


def baseline_errors(dataset: Dataset, network: RBFNetwork, splitter: Any = None) -> dict[str, float]:
    """The cross-validated errors of a tuned linear model on the network's features, and of a constant.

    Empty if there are too few rows or groups to hold any out.
    """
    classify = network.classes is not None
    count = min(len(dataset.X), MOST_CLASSIFIED_ROWS if classify else MOST_ROWS)
    rows = np.sort(np.random.default_rng(0).choice(len(dataset.X), count, replace=False))
    X = network.encoding.features(network.encoding.matrix(dataset.X.iloc[rows])).T
    y, groups = dataset.y.to_numpy()[rows], None if dataset.groups is None else dataset.groups[rows]
    folds = min(FOLDS, count if groups is None else len(np.unique(groups)))
    if count <= FOLDS or folds < 2:
        return {}
    splitter = splitter or (KFold(folds, shuffle=True, random_state=0) if groups is None else GroupKFold(folds))
    splits = list(splitter.split(X, y, groups))

    def error(model: Any) -> float:
        losses = []
        for train, test in splits:
            if len(np.unique(y[train], axis=None if classify else 0)) == 1:  # nothing to learn, which some refuse
                predicted = y[train[:1]]
            else:
                predicted = make_pipeline(StandardScaler(), clone(model)).fit(X[train], y[train]).predict(X[test])
            losses.append(predicted != y[test] if classify else (predicted - y[test]) ** 2)
        mean = float(np.concatenate(losses).mean())
        return mean if classify else mean**0.5

    with warnings.catch_warnings(action="ignore"):  # about convergence or rare classes; nothing that a user can act on
        if classify:
            linear = min(error(LogisticRegression(C=C, max_iter=200)) for C in INVERSE_PENALTIES)
            return {LINEAR: linear, "Always the commonest class": error(DummyClassifier())}
        return {LINEAR: error(RidgeCV(PENALTIES)), "Always the mean": error(DummyRegressor())}

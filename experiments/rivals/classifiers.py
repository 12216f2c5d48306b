"""Rival classifiers. Labels come as positions, from 0."""

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from experiments.rivals.peer import Fitted, network_numbers
from experiments.rivals.regressors import boosted

SVM_TUNING_ROWS, SVM_ROWS = 10_000, 30_000


def svm(X: np.ndarray, y: np.ndarray, seed: int) -> Fitted:
    choices = {"C": [1, 10, 100], "gamma": [factor / X.shape[1] for factor in (0.25, 1, 4)]}
    search = GridSearchCV(SVC(), choices, cv=3, refit=False).fit(X[:SVM_TUNING_ROWS], y[:SVM_TUNING_ROWS])
    model = SVC(**search.best_params_).fit(X[:SVM_ROWS], y[:SVM_ROWS])
    return Fitted(model.predict, model.support_vectors_.size + model.dual_coef_.size + model.intercept_.size)


def lightgbm(X: np.ndarray, y: np.ndarray, seed: int) -> Fitted:
    from lightgbm import LGBMClassifier

    return boosted(LGBMClassifier, X, y, seed)


def mlp(X: np.ndarray, y: np.ndarray, seed: int) -> Fitted:
    model = MLPClassifier(hidden_layer_sizes=(100, 100), random_state=seed).fit(X, y)
    return Fitted(model.predict, network_numbers(model))

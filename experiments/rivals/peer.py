"""What all rivals share: standardised, shuffled rows, and tuning on the training rows alone."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

TUNING_ROWS = 2000
BLOCK_ROWS = 1000


class Fitted(NamedTuple):
    predict: Callable[[np.ndarray], np.ndarray]
    numbers: int  # that it has to store in order to predict


class Peer(BaseEstimator):
    """An estimator from a function `train(X, y, seed)`. Its rows come shuffled, so `X[:n]` is a fair sample."""

    def __init__(
        self, train: Callable[..., Fitted], classes: bool = False, library: str = "sklearn", random_state: int = 0
    ) -> None:
        self.train, self.classes, self.library, self.random_state = train, classes, library, random_state

    def warm_up(self) -> None:
        """Importing and compiling are no part of a fit's time."""
        import_module(self.library)
        getattr(self.train, "warm_up", lambda: None)()

    def fit(self, X: Any, y: Any) -> Self:
        self.encoder_ = make_pipeline(_encoder(), StandardScaler()) if isinstance(X, pd.DataFrame) else StandardScaler()
        X, y = self.encoder_.fit_transform(X), np.asarray(y)
        if self.classes:
            self.classes_, y = np.unique(y, return_inverse=True)
        else:
            self.offset_, self.scale_ = y.mean(), y.std() or 1.0
            y = (y - self.offset_) / self.scale_
        order = np.random.default_rng(self.random_state).permutation(len(X))
        self.predictor_, self.n_parameters_ = self.train(X[order], y[order], self.random_state)
        return self

    def predict(self, X: Any) -> np.ndarray:
        predicted = np.ravel(self.predictor_(self.encoder_.transform(X)))
        return self.classes_[predicted] if self.classes else self.offset_ + self.scale_ * predicted


def _encoder() -> ColumnTransformer:
    numbers = (
        "numbers",
        SimpleImputer(strategy="median", add_indicator=True),
        make_column_selector(dtype_include="number"),
    )
    return ColumnTransformer([numbers], remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False))


def tuned(model: Any, choices: Any, X: np.ndarray, y: np.ndarray, seed: int, rows: int = TUNING_ROWS) -> Any:
    """An unfitted regressor with the best of the choices on held-out quarters: three if they are small, else one."""
    splits = ShuffleSplit(3 if len(X) < 1000 else 1, test_size=0.25, random_state=seed)
    search = GridSearchCV(model, choices, scoring="neg_mean_squared_error", cv=splits, refit=False)
    return clone(model).set_params(**search.fit(X[:rows], y[:rows]).best_params_)


def in_blocks(predict: Callable[[np.ndarray], np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    """For models that would otherwise hold every pair of a new row and a training row in memory."""
    return lambda X: np.concatenate([predict(X[start : start + BLOCK_ROWS]) for start in range(0, len(X), BLOCK_ROWS)])


def network_numbers(mlp: Any) -> int:
    return sum(array.size for array in mlp.coefs_ + mlp.intercepts_)

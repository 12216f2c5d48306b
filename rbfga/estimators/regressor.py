"""The regressor."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from rbfga.errors import InputError
from rbfga.estimators import options
from rbfga.estimators.base import RBFEstimator
from rbfga.estimators.intake import Targets, checked_weights
from rbfga.estimators.updating import updated
from rbfga.network.encoding import as_numbers


class RBFRegressor(RegressorMixin, RBFEstimator):
    __doc__ = (
        f"A small, smooth radial-basis-function network for one or more numeric targets.\n\n    {RBFEstimator.__doc__}"
    )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _targets(self, y: Any) -> Targets:
        is_real = isinstance(y, np.ndarray) and y.dtype.kind in "fiu"
        try:
            values = y if is_real else as_numbers(y if hasattr(y, "iloc") else np.asarray(y), "y")
        except ValueError as error:
            raise InputError(f"{error} For labels, use RBFClassifier.") from error
        if values.ndim not in (1, 2) or 0 in values.shape[1:]:
            raise InputError(f"y has shape {values.shape}. Give (rows,), or (rows, outputs).")
        if not np.isfinite(values).all():
            raise InputError(f"y contains NaN or infinity in {(~np.isfinite(values)).sum():,} places. Drop those rows.")
        if isinstance(y, pd.DataFrame) and y.columns.astype(str).is_unique:
            names = tuple(map(str, y.columns))
        elif values.ndim == 1:
            names = (str(y.name) if getattr(y, "name", None) is not None else "y",)
        else:
            names = tuple(f"y{output}" for output in range(values.shape[1]))
        return Targets(values.reshape(len(values), len(names)), names, flat=values.ndim == 1)

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """With `return_std`, also the expected size of each prediction's error, noise included."""
        X = self._inputs(X)
        return self.network_.predict(X, return_std)

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """(lower, upper) bounds that hold the share `level` of new rows, and widen away from the data."""
        X = self._inputs(X)
        return self.network_.predict_interval(X, level)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn new rows without the old ones. Where the network has seen no data, local units are added."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y, sample_weight)
        X, names = self._inputs(X), list(self.network_.targets)
        if not len(X):
            raise InputError("X has no rows. Give at least one.")
        if isinstance(y, pd.DataFrame) and set(y.columns) == set(names):
            y = y[names]
        targets, weights = self._targets_for(X, y).values, checked_weights(sample_weight, len(X))
        if targets.shape[1] != len(names):
            raise InputError(f"y has {targets.shape[1]} outputs, but the model has {len(names)}.")
        network = updated(self.network_, X, targets, weights, options.generator(self.random_state))
        self._use(network, (network,))
        return self

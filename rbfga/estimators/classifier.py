"""The classifier."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from rbfga import limits
from rbfga.errors import InputError
from rbfga.estimators.base import RBFEstimator
from rbfga.estimators.intake import Targets


@dataclass(eq=False, repr=False, kw_only=True)
class RBFClassifier(ClassifierMixin, RBFEstimator):
    __doc__ = (
        f"A small radial-basis-function network with calibrated class probabilities.\n\n    {RBFEstimator.__doc__}"
    )

    class_weight: str | dict[Any, float] | None = None

    def _targets(self, y: Any) -> Targets:
        name = y.columns[0] if isinstance(y, pd.DataFrame) and y.shape[1] == 1 else getattr(y, "name", None)
        try:
            labels = column_or_1d(y, warn=True)
            if pd.isna(labels).any() or (labels.dtype.kind == "f" and np.isinf(labels).any()):
                raise ValueError("y contains NaN or infinity. Drop the rows that have no label.")
            check_classification_targets(labels)
            codes, classes = pd.factorize(labels, sort=True)
        except (TypeError, ValueError) as error:
            raise InputError(str(error)) from error
        if len(classes) > limits.CLASSES:
            raise InputError(f"y has {len(classes):,} classes; the limit is {limits.CLASSES}. Is it a regression?")
        return Targets(codes[:, None], ("y" if name is None else str(name),), False, tuple(classes.tolist()))

    def predict(self, X: Any) -> np.ndarray:
        X = self._inputs(X)
        return self.network_.predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, classes), in the order of `classes_`."""
        X = self._inputs(X)
        return self.network_.predict_proba(X)

"""The classifier."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from rbfga import limits
from rbfga.errors import InputError
from rbfga.estimators.base import RBFEstimator
from rbfga.estimators.intake import Targets, checked_weights, class_shifts
from rbfga.estimators.updating.labels import updated, with_classes
from rbfga.parallel.blas import one_blas_thread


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

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn new rows without the old ones. They may bring new classes, which `classes` can announce earlier."""
        if isinstance(self.class_weight, str):
            raise InputError("A batch cannot tell how to balance the classes. Give class_weight as a dict.")
        if is_first := not self.__sklearn_is_fitted__():
            self.fit(X, y, sample_weight)
        X, network = self._batch(X), self.network_
        given, announced = self._targets_for(X, y), () if classes is None else self._targets(classes).classes
        labels = [*(network.classes or ()), *(announced or ()), *(given.classes or ())]
        if len({isinstance(label, str) for label in labels}) > 1:
            raise InputError(f"y mixes text and numbers with the model's classes, such as {labels[0]!r}. Convert it.")
        known = self._targets(np.array(labels)).classes or ()
        if is_first:
            network = with_classes(network, known)
        else:
            places = np.array([known.index(label) for label in given.classes or ()])
            given, weights = (
                replace(given, values=places[given.values], classes=known),
                checked_weights(sample_weight, len(X)),
            )
            shifts = class_shifts(self.class_weight, given, weights)
            with one_blas_thread(), np.errstate(all="ignore"):
                network = updated(network, X, given, weights, shifts, self.get_params(deep=False))
        if network is not self.network_:
            self._held = {}
            self._use(network, (network,))
        return self

    def predict(self, X: Any) -> np.ndarray:
        X = self._inputs(X)
        return self.network_.predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, classes), in the order of `classes_`."""
        X = self._inputs(X)
        return self.network_.predict_proba(X)

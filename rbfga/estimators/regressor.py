"""The regressor."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from rbfga.design import suggesting
from rbfga.design.ledger import Memory
from rbfga.errors import InputError
from rbfga.estimators import next_runs, options
from rbfga.estimators.base import RBFEstimator
from rbfga.estimators.gradients import with_gradients
from rbfga.estimators.intake import Targets, checked_weights, notation_of
from rbfga.estimators.updating.levels import with_new_levels
from rbfga.estimators.updating.numbers import updated, wild_rows
from rbfga.network.encoding import from_arrow
from rbfga.network.notation import as_numbers, attached
from rbfga.parallel.blas import one_blas_thread

MOST_REFUSALS = 2  # batches in a row that were wild throughout; any more are taken for a change in the process


@dataclass(eq=False, repr=False, kw_only=True)
class RBFRegressor(RegressorMixin, RBFEstimator):
    __doc__ = (
        f"A small, smooth radial-basis-function network for one or more numeric targets.\n\n    {RBFEstimator.__doc__}"
    )

    loss: str | Callable[[np.ndarray, np.ndarray], Any] = "auto"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _targets(self, y: Any) -> Targets:
        y = from_arrow(y)
        y = y if hasattr(y, "iloc") else np.asarray(pd.Series(y) if isinstance(y, pd.Index) else y)
        is_real = isinstance(y, np.ndarray) and y.dtype.kind in "fiu"
        try:
            values = y if is_real else as_numbers(y, "y")
        except ValueError as error:
            raise InputError(f"{error} Drop the rows of failed runs; for labels, use RBFClassifier.") from error
        if values.ndim not in (1, 2) or 0 in values.shape[1:]:
            raise InputError(f"y has shape {values.shape}. Give (rows,), or (rows, outputs).")
        if not np.isfinite(values).all():
            gaps = np.isnan(values).reshape(len(values), -1)
            if lost := int(gaps.all(axis=1).sum() + np.isinf(values).sum()):
                remedy = "Drop those rows. If they are failed runs, give them to mark_failed after the fit."
                raise InputError(f"y contains NaN or infinity in {lost:,} places. {remedy}")
        if isinstance(y, pd.DataFrame) and y.columns.astype(str).is_unique:
            names = tuple(map(str, y.columns))
        elif values.ndim == 1:
            names = (str(y.name) if getattr(y, "name", None) is not None else "y",)
        else:
            names = tuple(f"y{output}" for output in range(values.shape[1]))
        parts = [part for _, part in y.items()] if isinstance(y, pd.DataFrame) else [y] if y.ndim == 1 else y.T
        written = attached(y)
        notations = tuple(notation_of(part, name, written) for part, name in zip(parts, names, strict=True))
        return Targets(values.reshape(len(values), len(names)), names, values.ndim == 1, notations=notations)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², with dates in days and durations in hours, as they are predicted."""
        return super().score(X, as_numbers(from_arrow(y), "y"), sample_weight)

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """With `return_std`, also the expected size of each prediction's error, noise included."""
        X = self._inputs(X)
        return self.network_.predict(X, return_std)

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """(lower, upper) bounds that hold the share `level` of new rows, and widen away from the data."""
        X = self._inputs(X)
        return self.network_.predict_interval(X, level)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, gradients: Any = None) -> Self:
        """Learn new rows without the old ones. Where the network has seen no data, local units are added."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y, sample_weight, gradients=gradients)
        if callable(self.loss) or "loss" in self._settings.get("not_saved", ()):
            raise InputError("partial_fit uses least squares, and would undo your own loss. Fit afresh.")
        X, y, names = self._batch(X), from_arrow(y), list(self.network_.targets)
        if isinstance(y, pd.DataFrame) and set(y.columns) == set(names):
            y = y[names]
        targets, weights = self._targets_for(X, y), checked_weights(sample_weight, len(X))
        if len(targets.names) != len(names):
            raise InputError(f"y has {len(targets.names)} outputs, but the model has {len(names)}.")
        for name, known, given in zip(names, self.network_.encoding.targets, targets.notations, strict=False):
            if known and given and given.kind not in ("number", known.kind):
                raise InputError(f"y holds {given.kind}s, but {name!r} was fitted on {known.kind}s. Convert it.")
        targets = with_gradients(replace(targets, names=self.network_.targets), gradients, self.network_.encoding)
        trusting = self.loss == "squared" or self._memory.refusals >= MOST_REFUSALS
        self.suspect_rows_ = suspects = (
            np.arange(0) if trusting else wild_rows(self.network_, X, targets.values, weights)
        )
        weights = np.ones(len(X)) if weights is None else weights.copy()
        weights[suspects] = 0
        if not weights.any():
            self._memory = replace(self._memory, refusals=self._memory.refusals + 1)
            return self
        with one_blas_thread(), np.errstate(all="ignore"):
            old, settings = with_new_levels(self.network_, X, targets, weights), self.get_params(deep=False)
            network, pending = updated(next_runs.unmarked(old), X, targets, weights, settings, self._memory.pending)
        matrix = old.encoding.matrix(X)[weights > 0]
        network = next_runs.marked_as(old, network, matrix)
        self._held = {}
        self._memory = Memory(self._memory.joined(matrix, targets.values[weights > 0]).ledger, pending)
        self._use(network, (network,))
        return self

    def mark_failed(self, X: Any) -> Self:
        """After a fit, note runs that gave no result: `suggest` avoids their region, and `outside` marks it."""
        check_is_fitted(self)
        if not len(X):
            return self
        matrix, front = self.network_.encoding.matrix(X), list(self.front_["network"])
        ledger = next_runs.ledger_of(self.network_, self._memory).joined(matrix)
        network, *front = next_runs.marked([self.network_, *front], ledger)
        self._memory = self._memory.joined(matrix)
        self._use(network, tuple(network if one.n_centers == network.n_centers else one for one in front))
        return self

    def suggest(
        self,
        n_runs: int = 1,
        bounds: Any = None,
        goal: str = "explore",
        *,
        target: str | int | None = None,
        limits: Any = None,
        pending: Any = None,
        X: Any = None,
        y: Any = None,
        random_state: Any = None,
    ) -> Any:
        """The runs to make next, a row each: to "explore", or to "minimize" or "maximize" the `target`.

        `bounds` is a list or a dict with, for an input: (low, high), a `range` of whole numbers, a set of values, or a
        list of categories. By default they are those of the runs. Before any fit, the runs are a Latin hypercube.
        `limits` holds other outputs to (low, high). `pending` are runs under way. `X` and `y`, with NaN for a failed
        run, are the runs so far, for a loaded model that does not hold them.
        """
        suggesting.check_goal(goal)
        suggesting.check_runs(n_runs, is_first := not self.__sklearn_is_fitted__())
        rng = options.generator(self.random_state if random_state is None else random_state)
        if is_first:
            if X is not None or y is not None:
                raise InputError("X and y are the runs behind a fitted model. Fit it to them first.")
            return next_runs.first_design(n_runs, bounds, self.warp, pending, rng)
        network, is_given = self.network_, X is not None or y is not None
        ledger = next_runs.ledger_of(
            network, Memory(next_runs.given_ledger(network, X, y)) if is_given else self._memory
        )
        space, encoding = suggesting.space_of(network, ledger, bounds, self.warp), network.encoding
        proposer = suggesting.Proposer(network, ledger, space, suggesting.limits_of(network, limits), goal, target)
        under_way = ledger.matrix[:0] if pending is None or not len(pending) else encoding.matrix(pending)
        # With one seed, each round of a loop would otherwise try the same candidates.
        rng = np.random.default_rng([*rng.integers(2**63, size=2), len(ledger.matrix)])
        with one_blas_thread(), np.errstate(all="ignore"):
            points = proposer.suggest(n_runs, under_way, rng)
        kinds = {column.name: column.notation.kind for column in encoding.columns if column.notation}
        return next_runs.as_table(space, suggesting.found(space, points, n_runs), encoding.named, kinds)

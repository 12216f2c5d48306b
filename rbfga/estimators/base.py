"""What the regressor and the classifier share."""

import copy
import time
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from rbfga.core.bases import Basis
from rbfga.design.ledger import Memory
from rbfga.errors import InputError
from rbfga.estimators import history, options, remembering
from rbfga.estimators.fitting import Fitting
from rbfga.estimators.gradients import with_gradients
from rbfga.estimators.intake import Targets, checked_weights, describe_columns
from rbfga.estimators.privacy import RowFinder
from rbfga.estimators.running import Fit, run
from rbfga.estimators.standings import Held
from rbfga.files import PathLike
from rbfga.network.encoding import from_arrow
from rbfga.network.model import RBFNetwork
from rbfga.network.storage import ModelFile, Snapshot, at_most
from rbfga.parallel.blas import one_blas_thread
from rbfga.search.methods.evolving import INTERRUPTED
from rbfga.search.state.settings import Search, check_count


@dataclass(eq=False, repr=False)
class RBFEstimator(BaseEstimator):
    """Parameters
    ----------
    n_centers : "auto" or int. The number of units; "auto" lets it evolve, up to `max_centers`.
    method : "memetic", "ga", "gradient", "two-stage" or "exact".
    init : "kmeans", "som", "tree", "subset", "random", or an array of centres in the inputs' units.
    basis : "auto", "gaussian", "inverse-multiquadric", "multiquadric", "matern32", "matern52", "thin-plate", "cubic",
        or a `Basis`.
    radii : "auto", "spherical", "elliptical", or fixed numbers in the inputs' units.
    alpha : "auto", or the ridge in ``w = (H'H + alpha I)^-1 H'y``.
    bias : whether the network has a constant term.
    tail : "auto", "none", "linear" or "quadratic": a polynomial beside the units, which carries a trend on.
    link : "auto", "identity", "sqrt" or "log": the scale on which the target is fitted.
    warp : "auto", "none" or "log", or a dict of those by input: the scale on which distances are measured.
    periods : a dict by input, such as ``{"angle": 360}``. The network repeats exactly along those inputs.
    loss : for a regressor: "auto", which leaves out wild targets; "squared"; or ``loss(y_true, y_predicted)``.
    class_weight : for a classifier: None, "balanced", or a dict of weights by class.
    scale : whether shapes refer to standardised inputs.
    max_centers : the most units that may be chosen; "auto" goes past 256 only where that clearly lowers the error.
    search : a `Search`, for the GA's own settings.
    cv : a scikit-learn splitter that says which rows to hold out, for time series and the like.
    warm_start : whether `fit` goes on from the network that the estimator holds.
    max_time : seconds to search for. Without it the budget is counted in work, and a seed gives one model.
    n_jobs : workers, through joblib.
    verbose : 1 prints progress about once a second, 2 every generation.
    random_state : a seed.

    Attributes
    ----------
    network_ : the fitted `RBFNetwork`.
    n_centers_ : its number of units.
    held_out_error_ : the RMSE, or share misclassified, to expect on new rows; None after a fit to one row.
    relevance_ : each input's share in the output's variation.
    error_by_target_, relevance_by_target_ : the same two, by the name of each target.
    groups_ : if rows proved not to be independent, a label for each; -1 for one that was merged or not sampled.
    front_ : a DataFrame with a row for each size; see `with_centers`.
    history_ : a DataFrame with a row for each generation.
    plan_ : what the fit chose to do, and why; print it. None after `load`.
    stop_reason_ : why the search ended.
    held_out_rows_, held_out_predictions_ : positions in X, and what was predicted there while they were held out.
    suspect_rows_ : positions in X of the rows whose targets were too wild to be noise, and were left out.
    """

    n_centers: int | str = "auto"
    _: KW_ONLY
    method: str = "memetic"
    init: Any = "kmeans"
    basis: str | Basis = "auto"
    radii: Any = "auto"
    alpha: float | str = "auto"
    bias: bool = True
    tail: str = "auto"
    link: str = "auto"
    warp: str | dict[Any, str] = "auto"
    periods: dict[Any, float] | None = None
    scale: bool = True
    max_centers: int | str = "auto"
    search: Search | None = None
    cv: Any = None
    warm_start: bool = False
    max_time: float | None = None
    n_jobs: int | None = None
    verbose: int = 0
    random_state: Any = None
    network_: RBFNetwork = field(init=False)
    _memory = Memory()

    def set_params(self, **params: Any) -> Self:
        """As scikit-learn's. `search__population` and the like give the estimator a changed copy of its `Search`."""
        nested = {name.removeprefix("search__"): params.pop(name) for name in list(params) if name[:8] == "search__"}
        known = [part.name for part in fields(Search)]
        if unknown := sorted(set(nested) - set(known)):
            raise InputError(f"A Search has no setting {unknown[0]!r}. Use one of {', '.join(known)}.")
        if nested:
            params["search"] = replace(params.get("search", self.search) or Search(), **nested)
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def _targets(self, y: Any) -> Targets:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, gradients: Any = None) -> Self:
        """X is an array or a DataFrame, which may have categories and gaps. Rows of a group are held out together.

        A regressor takes `gradients`: y's derivatives, shaped as `gradient` gives them or named in a DataFrame.
        After Ctrl-C the estimator holds the best network so far, and the interrupt is raised again.
        """
        options.check(settings := self.get_params(deep=False))
        options.prepare_kernels(settings)
        began = time.perf_counter()
        previous = getattr(self, "network_", None) if self.warm_start else None
        X = copy.copy(self)._table(X, reset=True)
        if previous is not None and previous.encoding.named and isinstance(X, pd.DataFrame):
            X = X[list(previous.inputs)] if set(X.columns) == set(previous.inputs) else X
        targets = self._targets_for(X, y)
        weights = checked_weights(sample_weight, len(X))
        targets = with_gradients(targets, gradients, encoding := describe_columns(X, targets))
        with one_blas_thread():
            fitting = Fitting.of(settings, encoding, X, targets, weights, groups, previous)
        stored = remembering.remembered(settings, groups)
        stored["not_saved"] += ["gradients"] * (gradients is not None)
        if previous is not None:
            remembering.warn_of_lost(self._settings, stored)
            if previous.held_out_error is None and previous.classes is None:
                previous = replace(previous, held_out_error=history.searched_rmse(self.history_))
        fit = run(fitting, began, previous and self._to_go_on_from(previous))
        self._conclude(fit, fitting, previous, stored)
        self._memory = (
            Memory.of(fitting.encoding, X, targets.values, fitting.weights) if targets.classes is None else Memory()
        )
        if self.stop_reason_ == INTERRUPTED:
            raise KeyboardInterrupt
        return self

    def _to_go_on_from(self, previous: RBFNetwork) -> RBFNetwork:
        """Only a compact network can evolve. The others are found afresh."""
        rivals = [previous, *self.front_["network"][::-1]]
        return next((network for network in rivals if network.n_centers and not network.posterior), previous)

    def _targets_for(self, X: Any, y: Any) -> Targets:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        targets = self._targets(y)
        if len(targets.values) != len(X):
            raise InputError(f"X has {len(X)} rows and y has {len(targets.values)}. Give one target for each row.")
        return targets

    def _table(self, X: Any, reset: bool = False) -> Any:
        """A DataFrame or a numeric array. Numeric arrays, memory-mapped ones too, are not copied."""
        X = from_arrow(X) if hasattr(X, "columns") else X
        if isinstance(X, pd.DataFrame):
            if reset and not X.size:
                raise InputError(f"X has shape {X.shape}. A fit needs at least one row and one input.")
            return X
        if not reset and self.network_.encoding.takes_objects:
            return X
        try:
            return validate_data(self, X, reset=reset, dtype="numeric", ensure_all_finite=False)
        except ValueError as error:
            remedy = " For columns of text, pass a DataFrame." if "string" in str(error) else ""
            raise InputError(f"{error}{remedy}") from error

    def _inputs(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._table(X)

    def _batch(self, X: Any) -> Any:
        if not len(X := self._inputs(X)):
            raise InputError("X has no rows. Give at least one.")
        return X

    def _conclude(self, fit: Fit, fitting: Fitting, previous: RBFNetwork | None, settings: dict[str, Any]) -> None:
        """Take on a new fit, while its rows are at hand, after the record of the fit that it went on from."""
        rows = RowFinder(fitting.columns, fitting.scaling.scale)
        front = tuple(map(rows.marked, fit.front))
        network = fit.history["champion"][-1] = front[fit.front.index(fit.network)]
        goes_on = previous is not None and (previous.features, previous.targets) == (network.features, network.targets)
        whole = history.continued(self.history_ if goes_on else None, pd.DataFrame(fit.history))
        latest = whole.tail(len(fit.history["champion"]))
        replay = history.replay(self._replay if goes_on else (), latest, rows, fitting)
        self._adopt(replace(fit, network=network, front=front), whole, replay, settings)

    def _adopt(self, fit: Fit, record: pd.DataFrame, replay: tuple[Snapshot, ...], settings: dict[str, Any]) -> None:
        self._replay, self._settings = replay, settings
        self.history_, self.stop_reason_, self.plan_ = record, fit.stop_reason, fit.plan
        self._held, self.groups_, self.suspect_rows_ = fit.held, fit.groups, fit.suspects
        self._use(fit.network, fit.front)

    def _use(self, network: RBFNetwork, front: tuple[RBFNetwork, ...]) -> None:
        self.network_, self.n_centers_, self.n_features_in_ = network, network.n_centers, len(network.inputs)
        self.held_out_error_, self.relevance_ = network.held_out_error, network.relevance
        self.error_by_target_, self.relevance_by_target_ = network.error_by_target, network.relevance_by_target
        held = self._held.get(network.n_centers) or Held(np.arange(0), np.arange(0))
        self.held_out_rows_, self.held_out_predictions_ = held.rows, held.predictions
        self.__dict__.pop("feature_names_in_", None)
        if network.encoding.named:
            self.feature_names_in_ = np.array(network.inputs, dtype=object)
        if network.classes is not None:
            self.classes_ = np.array(network.classes)
            self.held_out_log_loss_, self.held_out_recall_ = held.log_loss, held.recalls
        self.front_ = pd.DataFrame(
            {
                "units": [member.n_centers for member in front],
                "held_out_error": [member.held_out_error for member in front],
                "parameters": [member.n_parameters for member in front],
                "chosen": [member.n_centers == network.n_centers for member in front],
                "network": front,
            }
        )

    def with_centers(self, n_centers: int) -> Self:
        """A fitted copy that uses the front's largest network with at most that many units."""
        check_is_fitted(self)
        check_count("n_centers", n_centers, 0, 10**9)
        other, front = copy.copy(self), tuple(self.front_["network"])
        other._use(at_most(front, n_centers), front)
        return other

    def model_file(self) -> ModelFile:
        """What `save` writes: the network, the front, the history, snapshots of the search, and the fit's settings."""
        check_is_fitted(self)
        front = tuple(self.front_["network"]) if len(self.front_) > 1 else ()
        return ModelFile(self.network_, front, history.as_json(self.history_), self._replay, self._settings)

    def save(self, path: PathLike) -> None:
        """Write the model to one JSON file, atomically."""
        self.model_file().save(path)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """A fitted estimator, with the settings of its fit, from a model file. This runs no code from the file."""
        stored, model = ModelFile.load(path), cls()
        if is_classifier(model) != (stored.network.classes is not None):
            kind = "RBFRegressor" if stored.network.classes is None else "RBFClassifier"
            raise InputError(f"{path} holds another kind of model. Open it with {kind}.load.")
        try:
            model.set_params(**remembering.recalled(stored.settings, model.get_params(deep=False)))
            options.check(model.get_params(deep=False))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{path} has settings that cannot be used ({error}). RBFNetwork.load skips them."
            ) from error
        fit = Fit(stored.network, stored.front or (stored.network,), stored.history, {}, "Loaded from a file.")
        model._adopt(fit, pd.DataFrame(stored.history), stored.replay, stored.settings)
        return model

    def gradient(self, X: Any) -> np.ndarray:
        """Exact derivatives in the user's units; see `RBFNetwork.gradient`. X may be one point."""
        check_is_fitted(self)
        return self.network_.gradient(X)

"""Small, smooth, accurate models of tables: radial-basis-function networks evolved with DEAP."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rbfga.core.bases import Basis
    from rbfga.core.bases.own import OwnBasis
    from rbfga.errors import InputError
    from rbfga.estimators.classifier import RBFClassifier
    from rbfga.estimators.objective import Objective
    from rbfga.estimators.regressor import RBFRegressor
    from rbfga.minimizer import minimize
    from rbfga.network.model import RBFNetwork
    from rbfga.network.storage import ModelFile
    from rbfga.problems import Problem, load_problem
    from rbfga.runner import Case, Log, Trial, run_trials
    from rbfga.search.state.settings import Search

__version__ = "0.1.0"
__all__ = [
    "Basis",
    "Case",
    "InputError",
    "Log",
    "ModelFile",
    "Objective",
    "OwnBasis",
    "Problem",
    "RBFClassifier",
    "RBFNetwork",
    "RBFRegressor",
    "Search",
    "Trial",
    "load_problem",
    "minimize",
    "run_trials",
]

# Names load on first use, so that predicting does not pay for scikit-learn, DEAP or matplotlib.
_HOMES = {
    "Basis": "core.bases",
    "Case": "runner",
    "InputError": "errors",
    "Log": "runner",
    "ModelFile": "network.storage",
    "Objective": "estimators.objective",
    "OwnBasis": "core.bases.own",
    "Problem": "problems",
    "RBFClassifier": "estimators.classifier",
    "RBFNetwork": "network.model",
    "RBFRegressor": "estimators.regressor",
    "Search": "search.state.settings",
    "Trial": "runner",
    "load_problem": "problems",
    "minimize": "minimizer",
    "run_trials": "runner",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rbfga' has no attribute {name!r}")
    return getattr(import_module(f"rbfga.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

"""From a study's table of settings to estimators, one for each combination of the swept values."""

from dataclasses import fields
from itertools import product
from typing import Any, NamedTuple

from rbfga.core.bases import Basis
from rbfga.errors import InputError
from rbfga.estimators import options
from rbfga.estimators.classifier import RBFClassifier
from rbfga.estimators.regressor import RBFRegressor
from rbfga.optimisers import OPTIMISERS, OptimisedRBF
from rbfga.search.methods import METHODS
from rbfga.search.state.settings import Search
from rbfga.study.keys import checked

BUDGETS = {"seconds": "max_time", "evaluations": "search.evaluations", "generations": "search.generations"}
_CODE = ("callback", "select", "mate", "mutate", "mutations", "fitness", "loss")  # a file holds no functions
_OF_THE_RUN = ("search", "random_state", "n_jobs", "verbose", "warm_start")  # the runner decides these
KEYS = [
    *(name for name in RBFRegressor().get_params() if name not in _OF_THE_RUN + _CODE),
    *(f"search.{part.name}" for part in fields(Search) if part.name not in _CODE),
]
_COUNTS = ("population", "evaluations", "generations")
OPTIMISER_KEYS = [
    f"search.{name}" if name in _COUNTS else name for name in OptimisedRBF().get_params() if name not in _OF_THE_RUN
]


class Variant(NamedTuple):
    name: str
    swept: dict[str, Any]
    settings: dict[str, Any]  # with the swept ones

    def label(self, with_size: bool) -> str:
        shown = {key: value for key, value in self.swept.items() if with_size or key != "n_centers"}
        return ", ".join([self.name, *(f"{key.removeprefix('search.')}={_text(shown[key])}" for key in shown)])


def _text(value: Any) -> str:
    parts = list(value.values()) if isinstance(value, dict) else value
    return "+".join(map(_text, parts)) or "none" if isinstance(parts, list) else str(value)


def flattened(table: Any, where: str) -> dict[str, Any]:
    """TOML makes a table of `search.population = 10`."""
    if isinstance(table, dict) and isinstance(search := table.get("search"), dict):
        table = {key: table[key] for key in table if key != "search"} | {f"search.{key}": search[key] for key in search}
    return checked(table, KEYS, where)


def variants(name: str, own: dict[str, Any], shared: dict[str, Any]) -> list[Variant]:
    """A table that is named after a method need not name it again. Its own budget replaces the shared one."""
    if set(own) & set(BUDGETS.values()):
        shared = {key: value for key, value in shared.items() if key not in BUDGETS.values()}
    named = {"method": name.lower()} if name.lower() in (*METHODS, *OPTIMISERS) else {}
    settings = shared | named | own
    swept = {key: values for key, values in settings.items() if isinstance(values, list)}
    for key, values in swept.items():
        if not values or len(set(map(_text, values))) < len(values):
            raise InputError(f"{key} = {values!r} is swept, so it needs one value or more, all different.")
    combinations = [dict(zip(swept, values, strict=True)) for values in product(*swept.values())]
    return [Variant(name, chosen, settings | chosen) for chosen in combinations]


def estimator(settings: dict[str, Any], classes: bool) -> Any:
    """Checked, so that a mistake stops the study before its first run."""
    method = settings.get("method")
    if isinstance(settings.get("basis"), dict):
        basis = checked(settings["basis"], ("name", "power"), "basis")
        settings = settings | {
            "basis": Basis(basis.get("name", "inverse-multiquadric"), basis.get("power", Basis.power))
        }
    if method in list(OPTIMISERS):
        if classes or "n_centers" not in settings:
            raise InputError(f"{method} needs a numeric target, and n_centers.")
        checked(settings, OPTIMISER_KEYS, method)
        (optimised := OptimisedRBF(**{key.removeprefix("search."): settings[key] for key in settings})).check()
        return optimised
    if method not in (None, *METHODS):
        raise InputError(f"method={method!r} is unknown. Use one of {', '.join([*METHODS, *OPTIMISERS])}.")
    if isinstance(part := settings.get("search.without"), str):
        settings = settings | {"search.without": [part]}
    model = (RBFClassifier if classes else RBFRegressor)()
    model.set_params(**{key.replace(".", "__"): value for key, value in settings.items()})
    options.check(model.get_params(deep=False))
    return model

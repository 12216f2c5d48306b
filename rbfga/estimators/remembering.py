"""An estimator's parameters as a model file's `settings`, and back. Only data is stored, never code."""

import inspect
import json
import warnings
from dataclasses import asdict, fields
from typing import Any

import numpy as np
from sklearn import model_selection

from rbfga.core.bases import Basis
from rbfga.search.state.settings import Search

OF_THE_RUN = ("n_jobs", "verbose", "warm_start", "callback")  # these say nothing about the model
SPLITTERS = {
    name: getattr(model_selection, name)
    for name in model_selection.__all__
    if name.endswith(("KFold", "ShuffleSplit", "Out")) or name == "TimeSeriesSplit"
}


def remembered(parameters: dict[str, Any], groups: Any) -> dict[str, Any]:
    """`not_saved` names what the fit was given and a file cannot hold; `groups` is the name of the groups' column."""
    given = dict(parameters)
    search, basis, cv = given.pop("search") or Search(), given["basis"], given["cv"]
    if not isinstance(given["init"], str):  # given centres are often rows
        given["n_centers"], given["init"] = len(given["init"]), NotImplemented
    if type(basis) is Basis:
        given["basis"] = asdict(basis)
    if type(cv) in SPLITTERS.values():
        held = vars(cv) | getattr(cv, "cvargs", {})
        given["cv"] = {"splitter": type(cv).__name__} | {n: held[n] for n in inspect.signature(type(cv)).parameters}
    elif not isinstance(cv, int | np.integer | None):  # splits by position fit no other rows
        given["cv"] = NotImplemented
    changed = {
        part.name: getattr(search, part.name)
        for part in fields(search)
        if getattr(search, part.name) != getattr(Search(), part.name)
    }
    not_saved = [] if groups is None else ["groups"]
    settings = _storable(given, not_saved) | {"search": _storable(changed, not_saved)}
    name = getattr(groups, "name", None)
    return settings | {"groups": name if isinstance(name, str) else None, "not_saved": not_saved}


def _storable(values: dict[str, Any], not_saved: list[str]) -> dict[str, Any]:
    stored = {}
    for name in values:
        if name not in OF_THE_RUN:
            try:
                stored[name] = json.loads(json.dumps(values[name], default=_listed, allow_nan=False))
            except (AttributeError, TypeError, ValueError):
                not_saved.append(name)
    return stored


def _listed(value: Any) -> Any:
    return sorted(value) if isinstance(value, set | frozenset) else value.tolist()


def recalled(settings: dict[str, Any], known: dict[str, Any]) -> dict[str, Any]:
    """The parameters that the settings hold, of those that are `known`."""
    parameters = {name: settings[name] for name in known if name in settings and name not in OF_THE_RUN}
    if isinstance(basis := parameters.get("basis"), dict):
        parameters["basis"] = Basis(**basis)
    if isinstance(cv := parameters.get("cv"), dict):
        arguments = dict(cv)
        parameters["cv"] = SPLITTERS[arguments.pop("splitter")](**arguments)
    search = dict(settings.get("search", {}))
    if "without" in search:
        search["without"] = tuple(search["without"])
    return parameters | {"search": Search(**search) if search else None}


def warn_of_lost(earlier: dict[str, Any], now: dict[str, Any]) -> None:
    """A warm start that is not given the earlier groups, splits or operators again is another search."""
    has_splits = now["groups"] or now.get("cv") is not None or {"groups", "cv"} & set(now["not_saved"])
    harmless = ["init", "random_state", *now["not_saved"], *(("groups", "cv") if has_splits else ())]
    if lost := [name for name in earlier.get("not_saved", ()) if name not in harmless]:
        message = f"The earlier fit was given {', '.join(lost)}, which a model does not keep. This one goes on without."
        warnings.warn(message, stacklevel=3)

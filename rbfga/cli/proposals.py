"""The runs that `suggest` proposes: a design where none has a result yet, and otherwise a fitted model's advice."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rbfga import RBFRegressor
from rbfga.cli.console import note
from rbfga.cli.data import dataset_of, named_gradients
from rbfga.cli.options import Wishes
from rbfga.cli.outlook import show_best, show_expected
from rbfga.cli.pending import is_among, listed_runs, points_of, under_way
from rbfga.cli.progress import showing_progress
from rbfga.cli.ranges import described, input_for, limits_for, named_bounds
from rbfga.cli.roles import Roles
from rbfga.cli.settings import Settings
from rbfga.design.choosing import Chooser
from rbfga.design.space import Input, Space
from rbfga.design.suggesting import check_runs, checked_space, found, usual_inputs
from rbfga.errors import InputError
from rbfga.estimators.next_runs import as_table, given_ledger
from rbfga.network.notation import Notation, as_numbers, attached
from rbfga.parallel.cluster import on_cluster
from rbfga.tables import Dataset, Table
from rbfga.tables.continuing import next_numbers
from rbfga.tables.selection import listing

Notations = dict[str, Notation]


@dataclass(frozen=True)
class Request:
    table: Table
    queue: Table | None  # of --pending
    roles: Roles
    wishes: Wishes
    settings: Settings


def proposed(request: Request) -> tuple[pd.DataFrame, Notations]:
    """The runs with their numbers, and how to write each numeric input."""
    is_first = request.wishes.bounds and not request.roles.has_result.any()
    runs, notations = (_design if is_first else _advice)(request)
    for column in request.roles.numbered:
        runs[column.name] = numbers = next_numbers(column, request.table, request.queue, len(runs))
        note(f"{column.name!r} numbers the runs. The next is {numbers[0]}.")
    return runs, notations


def _space(request: Request, usual: dict[str, Input | None], notations: Notations) -> Space:
    table, wishes = request.table, request.wishes
    given = {table.find(name).name: text for name, text in named_bounds(wishes.bounds or ()).items()}
    whole = [column.name for column in table.find_all(wishes.whole or ())]
    if strays := [name for name in [*given, *whole] if name not in usual]:
        raise InputError(f"{strays[0]!r} is no input. The inputs: {', '.join(map(repr, usual))}. Check --target.")
    written = {name: notations.get(name, Notation()) for name in usual}
    inputs = [input_for(name, given.get(name), one, table, written[name], name in whole) for name, one in usual.items()]
    note(f"Bounds: {'; '.join(described(one, table, written[one.name]) for one in inputs)}")
    return checked_space(inputs, request.settings.warps)


def _design(request: Request) -> tuple[pd.DataFrame, Notations]:
    table, wishes, spelling = request.table, request.wishes, request.table.columns[0].spelling
    names = [table.find(name).name for name in named_bounds(wishes.bounds or ())]
    notations = dict.fromkeys(names, Notation(decimal=spelling.decimal or spelling.proven_decimal))
    space = _space(request, dict.fromkeys(names), notations)
    if unbounded := request.roles.unbounded:
        note(f"Left empty: {listing(list(map(repr, unbounded)))}. An input needs --bounds.")
    tried = listed_runs(table, space, {}, table.names)
    pending = under_way(request.queue, table, space, {}, tried[:0])
    failed = tried[~is_among(tried, pending, space)]
    check_runs(wishes.runs, is_first=failed.empty and pending.empty)
    if len(failed):
        targets = listing(list(map(repr, request.roles.columns.target or ())))
        note(f"No row has a result in {targets}. {len(failed):,} count as failed runs.{_hint(request)}")
    note("These runs fill the space evenly.")
    rng = np.random.default_rng(request.settings.seed or 0)
    chooser = Chooser(space, rng, np.empty((0, space.axes)), points_of(failed, space), points_of(pending, space))
    runs = as_table(space, found(space, chooser.filling(wishes.runs), wishes.runs), True)
    return runs, {one.name: notations[one.name] for one in space.inputs if not one.is_category}


def _hint(request: Request) -> str:
    return " Give --pending for any that are under way." if request.queue is None else ""


def _fitted(dataset: Dataset, goal: str, settings: Settings) -> RBFRegressor:
    # An outstanding run is what an optimiser looks for, so none is left out as wild.
    model = RBFRegressor(loss="auto" if goal == "explore" else "squared")
    model.set_params(**settings.parameters(model.get_params(deep=False)))
    with on_cluster(settings.scheduler), showing_progress("Fitting") as update:
        model.set_params(search__callback=lambda record: update(record.progress, record.phase))
        model.fit(dataset.X, dataset.y, gradients=named_gradients(dataset))
    return model


def _advice(request: Request) -> tuple[pd.DataFrame, Notations]:
    table, wishes, roles = request.table, request.wishes, request.roles
    check_runs(wishes.runs, is_first=False)
    dataset = dataset_of(table, roles.columns, None, wishes.gradient or (), partial_rows=True, left_out=roles.left_out)
    notations = attached(dataset.X)
    limits = limits_for(wishes.limit or (), table, attached(dataset.y))
    model = _fitted(dataset, wishes.goal, request.settings)

    X = pd.concat([dataset.X, dataset.failed], ignore_index=True)
    y = pd.DataFrame(dataset.y).reindex(X.index)
    usual = usual_inputs(model.network_, given_ledger(model.network_, X, y))
    space = _space(request, {one.name: one for one in usual}, notations)
    pending = under_way(request.queue, table, space, notations, dataset.X)
    has_ended = (X.index < len(dataset.X)) | ~is_among(X, pending, space)
    X, y = X[has_ended], y[has_ended]
    if failed := len(X) - len(dataset.X):
        note(f"{failed:,} row(s) without a result count as failed runs. Their region is avoided.{_hint(request)}")
    if roles.aim and wishes.goal != "explore":
        show_best(table, dataset, roles.aim, wishes.goal, limits)

    bounds = {one.name: one for one in space.inputs}
    runs = model.suggest(wishes.runs, bounds, wishes.goal, target=roles.aim, limits=limits, pending=pending, X=X, y=y)
    show_expected(model, runs, dataset.targets, limits)
    moments = [one.name for one in space.inputs if one.name in notations and runs[one.name].dtype.kind in "mM"]
    return runs.assign(**{name: as_numbers(runs[name], name) for name in moments}), notations

"""A regressor's side of `suggest` and `mark_failed`: which runs it knows of, and the form of its answer."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rbfga.design.bounds import fresh_inputs
from rbfga.design.choosing import Chooser
from rbfga.design.failures import (
    carried_over,
    failed_places,
    is_in_failures,
    lie_together,
    with_failures,
    without_failures,
)
from rbfga.design.ledger import MOST_RUNS, Ledger, Memory, decoded
from rbfga.design.space import Space
from rbfga.design.suggesting import NOISY, checked_space, found
from rbfga.errors import InputError
from rbfga.estimators.updating.past import rows_like
from rbfga.estimators.updating.resolving import runs_of
from rbfga.network.model import RBFNetwork
from rbfga.network.notation import as_kind, as_numbers

STAND_INS = 500
FEW_RUNS = 600


def ledger_of(network: RBFNetwork, memory: Memory) -> Ledger:
    """The remembered runs; or those that a dense network gives back; or rows that lie where the runs did."""
    if network.coverage is None or network.errors is None:
        raise InputError("This network has no record of its training data's extent. Fit it again.")
    if memory.ledger is not None:
        return memory.ledger
    if network.posterior is not None:
        runs = runs_of(network)
        ledger = Ledger(decoded(network.encoding, runs.columns), runs.targets.T)
    else:
        count = int(np.clip(network.coverage.counts.sum(), 10, STAND_INS))
        columns = rows_like(network.coverage, count, np.random.default_rng(0))
        matrix = decoded(network.encoding, columns[:, ~is_in_failures(network.coverage, columns)])
        ledger = Ledger(matrix, network.outputs(network.encoding.features(matrix)).T, is_real=False)
    return ledger.joined(decoded(network.encoding, failed_places(network.coverage)))


def marked_as(old: RBFNetwork, new: RBFNetwork, matrix: np.ndarray) -> RBFNetwork:
    """The network that has learnt these rows, with the failures of the one before it."""
    assert old.coverage is not None and new.coverage is not None
    return replace(new, coverage=carried_over(old.coverage, new.coverage, new.encoding.features(matrix)))


def unmarked(network: RBFNetwork) -> RBFNetwork:
    return network if network.coverage is None else replace(network, coverage=without_failures(network.coverage))


def given_ledger(network: RBFNetwork, X: Any, y: Any) -> Ledger:
    if X is None or y is None:
        raise InputError("X and y are the runs so far. Give both, or neither.")
    if isinstance(y, pd.DataFrame) and set(network.targets) <= set(y.columns):
        y = y[list(network.targets)]
    matrix, targets = network.encoding.matrix(X).astype(float), as_numbers(y, "y")
    if targets.size != len(matrix) * len(network.targets):
        raise InputError(f"y has shape {targets.shape}. Give {len(network.targets)} output(s) for each row of X.")
    return Ledger(matrix, np.where(np.isfinite(targets), targets, np.nan).reshape(len(matrix), -1))


def marked(networks: list[RBFNetwork], ledger: Ledger) -> list[RBFNetwork]:
    """With the ledger's failed runs in their coverages."""
    features, coverages = networks[0].encoding.features, {}
    good, failed = (features(ledger.matrix[rows]) for rows in (~ledger.has_failed, ledger.has_failed))
    is_private = not any(network.posterior for network in networks)
    for coverage in {network.coverage for network in networks}:
        coverages[coverage] = coverage and with_failures(coverage, good, failed, is_private)
    return [replace(network, coverage=coverages[network.coverage]) for network in networks]


def look_failed(network: RBFNetwork, X: Any, unlabelled: Any) -> bool:
    """Whether rows without a target are failed runs, and not just rows of a table that nobody has measured.

    They are if they lie together, or if the others are a few precise runs.
    """
    if not len(unlabelled) or len(X) > MOST_RUNS or network.coverage is None or network.errors is None:
        return False
    if len(X) <= FEW_RUNS and (network.errors.local.mean(axis=0) < NOISY * network.errors.spread).all():
        return True
    good, failed = (network.encoding.features(network.encoding.matrix(rows)) for rows in (X, unlabelled))
    return lie_together(network.coverage, good, failed)


def first_design(count: int, bounds: Any, warp: Any, pending: Any, rng: np.random.Generator) -> Any:
    space = checked_space(fresh_inputs(bounds), warp)
    none = np.empty((0, space.axes))
    if isinstance(pending, pd.DataFrame) and isinstance(bounds, Mapping):
        pending = pending[list(bounds)]
    under_way = none if pending is None else space.points(np.array(pending, object).reshape(-1, len(space.inputs)))
    rows = found(space, Chooser(space, rng, none, none, under_way).filling(count), count)
    return as_table(space, rows, isinstance(bounds, Mapping))


def as_table(space: Space, rows: np.ndarray, is_named: bool, kinds: Mapping[str, str] | None = None) -> Any:
    """A DataFrame if the inputs have names or categories, and otherwise an array."""
    if not is_named and not any(one.is_category for one in space.inputs):
        return rows.astype(float)
    columns = {}
    for one, values in zip(space.inputs, rows.T, strict=True):
        if (kind := (kinds or {}).get(one.name, "number")) != "number":
            columns[one.name] = as_kind(values.astype(float), kind)
        else:
            is_whole = one.step == 1 and max(-one.low, one.high) < 2**53
            columns[one.name] = values if one.is_category else values.astype(int if is_whole else float)
    return pd.DataFrame(columns)

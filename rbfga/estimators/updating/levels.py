"""Room in a network for categories that it has not seen."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rbfga import limits
from rbfga.core.losses import LOGISTIC, SQUARED
from rbfga.errors import InputError
from rbfga.estimators.intake import Targets
from rbfga.estimators.scaling import INDICATOR_SCALE
from rbfga.estimators.trust import FEWEST_ROWS
from rbfga.estimators.updating.past import coverage_of
from rbfga.network.coverage import PREDICTION
from rbfga.network.encoding import OTHER, Column, level_text
from rbfga.network.model import RBFNetwork

TRIED_SCORES, TRIED_ROWS = 100, 50
CLEAR_GAIN = 8.0  # in twice the log likelihood: a level's own score must earn this


def with_new_levels(network: RBFNetwork, X: Any, given: Targets, weights: np.ndarray | None) -> RBFNetwork:
    """Each gets an indicator; or, in a column of scores and with rows enough, the score that suits its targets."""
    if not network.encoding.has_categories:
        return network
    unknown = (network.encoding.matrix(X) < 0) & (True if weights is None else weights[:, None] > 0)
    for position, (column, cells) in enumerate(zip(network.encoding.columns, network.encoding.cells(X), strict=True)):
        if column.levels is None or not unknown[:, position].any():
            continue
        rows = np.flatnonzero(unknown[:, position])
        names = pd.Series(np.asarray(cells, object)[rows]).map(level_text)
        if column.scores is None and len(column.levels) + names.nunique() > limits.CATEGORIES:
            raise InputError(f"Input {column.name!r} would have over {limits.CATEGORIES} categories. Fit afresh.")
        matrix = network.encoding.matrix(X)
        for name, own in names.groupby(names).indices.items():
            if column.scores is None:
                network = _with_indicator(network, position, str(name))
            elif len(own) >= FEWEST_ROWS:
                some = rows[own[:TRIED_ROWS]]
                network = _with_score(network, position, str(name), matrix[some], given.columns(given.values[some]))
    return network


def _with_column(network: RBFNetwork, position: int, column: Column) -> RBFNetwork:
    columns = network.encoding.columns
    return replace(
        network, encoding=replace(network.encoding, columns=(*columns[:position], column, *columns[position + 1 :]))
    )


def _with_indicator(network: RBFNetwork, position: int, name: str) -> RBFNetwork:
    """The old units ignore it, and all the old rows have 0 there."""
    column, old = network.encoding.columns[position], coverage_of(network)
    at = int(network.encoding.firsts[position]) + len(column.fill)

    def moved(features: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(feature + (feature >= at) for feature in features)

    groups = tuple(
        replace(one, input_map=replace(one.input_map, inputs=moved(one.input_map.inputs))) for one in network.groups
    )
    place = int(np.searchsorted(old.inputs, at))
    coverage = replace(
        old,
        offset=np.insert(old.offset, at, 0),
        scale=np.insert(old.scale, at, INDICATOR_SCALE),
        low=np.insert(old.low, at, 0),
        high=np.insert(old.high, at, 0),
        inputs=(*old.inputs[:place], at, *moved(old.inputs[place:])),
        means=np.insert(old.means, place, 0, axis=1),
        spreads=np.insert(old.spreads, place, 0, axis=1),
        holes=None if old.holes is None else np.insert(old.holes, place, 0, axis=1),
    )
    errors = network.errors
    if errors is not None:
        curves = (replace(one, feature=one.feature + (one.feature >= at > PREDICTION)) for one in errors.curves)
        errors = replace(errors, curves=tuple(curves))
    network = replace(network, groups=groups, coverage=coverage, errors=errors)
    return _with_column(
        network, position, replace(column, levels=(*(column.levels or ()), name), fill=(*column.fill, 0.0))
    )


def _with_score(network: RBFNetwork, position: int, name: str, matrix: np.ndarray, targets: np.ndarray) -> RBFNetwork:
    column, encoding = network.encoding.columns[position], network.encoding
    assert column.levels is not None and column.scores is not None
    known = np.unique(column.scores, axis=0)
    tried = np.vstack([column.fill, known[np.linspace(0, len(known) - 1, TRIED_SCORES).astype(int)]])
    columns, first = np.tile(encoding.features(matrix), len(tried)), encoding.firsts[position]
    columns[first : first + tried.shape[1]] = tried.repeat(len(matrix), axis=0).T
    sums, truth = network.sums(columns), np.tile(targets, len(tried))
    if network.classes is None:
        assert network.errors is not None
        noise = np.hypot.reduce(network.errors.local, axis=0)[:, None] / np.sqrt(len(network.errors.local)) + 1e-300
        losses = SQUARED.value(np.nan_to_num((sums - network.link(truth)) / noise), np.zeros(1))
    else:
        losses = LOGISTIC.value(sums, truth)
    totals = 2 * losses.reshape(len(tried), -1).sum(axis=1)
    if totals[0] - totals.min() < CLEAR_GAIN:
        return network
    at, score = len(column.levels) - (column.levels[-1] == OTHER), tuple(tried[totals.argmin()].tolist())
    levels, scores = (*column.levels[:at], name, *column.levels[at:]), (*column.scores[:at], score, *column.scores[at:])
    return _with_column(network, position, replace(column, levels=levels, scores=scores))

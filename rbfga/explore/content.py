"""What the page knows: the model, its snapshots, and a sample of the data. Rows are `Encoding.matrix`'s codes."""

from typing import Any

import numpy as np

from rbfga.core.bases import Basis
from rbfga.errors import InputError
from rbfga.export.description import bases_of, describe, has_long_labels
from rbfga.export.trust import describe_trust
from rbfga.network.model import RBFNetwork
from rbfga.network.notation import Notation, as_numbers
from rbfga.network.scoring import class_codes
from rbfga.network.storage import ModelFile, Snapshot

MOST_ROWS = 1_500  # the playground solves on these at every move of the pointer
MOST_CELLS = 100_000
MOST_SNAPSHOTS = 500
SURFACE_ROWS = {1: 300, 2: 1_024}  # by the number of inputs


def page_bases(model: ModelFile) -> list[Basis]:
    return bases_of(model.network, *(snapshot.network for snapshot in model.replay))


def page_content(model: ModelFile, X: Any, y: Any) -> dict[str, Any]:
    network = model.network
    rows, targets, total = _sample(network, X, y)
    ranges = _ranges(network, rows)
    return {
        "network": _drawable(network, page_bases(model)) | describe_trust(network),
        "bases": list(dict.fromkeys(str(group.basis) for group in network.groups if len(group.centers))),
        "heldOutError": None if network.held_out_error is None else float(network.held_out_error),
        "targetErrors": None if network.target_errors is None else network.target_errors.tolist(),
        "relevance": list(network.relevance.values()),
        "targetRelevance": None if network.target_relevance is None else network.target_relevance.tolist(),
        "ranges": ranges.tolist(),
        "trainingRanges": None if network.coverage is None else _ranges(network, rows[:0]).tolist(),
        "kinds": [_kind(column.notation) for column in network.encoding.columns],
        "targetKinds": list(map(_kind, network.encoding.targets)),
        "whole": [column.whole for column in network.encoding.columns],
        "totalRows": total,
        "rows": np.where(np.isnan(rows), np.array(None), rows).tolist(),
        "targets": None if targets is None else targets.tolist(),
        "surface": _surface(network, ranges) if targets is None else None,
        "replay": _replay(model.replay, page_bases(model)) if len(network.inputs) <= 2 else [],
    }


def _kind(notation: Notation | None) -> str:
    return "number" if notation is None else notation.kind


def _drawable(network: RBFNetwork, bases: list[Basis]) -> dict[str, Any]:
    """The export's description, plus each centre's place in the user's units."""
    description = describe(network, bases)
    if has_long_labels(description):
        description["classes"] = list(map(str, description["classes"]))
    places = network.centers.tolist()
    for entry in description["groups"]:
        entry["places"], places = places[: len(entry["centers"])], places[len(entry["centers"]) :]
    return description


def _replay(snapshots: tuple[Snapshot, ...], bases: list[Basis]) -> list[dict[str, Any]]:
    kept = np.linspace(0, len(snapshots) - 1, min(len(snapshots), MOST_SNAPSHOTS)).round().astype(int)
    return [
        {
            "phase": snapshot.phase,
            "generation": int(snapshot.generation),
            "error": float(snapshot.train_rmse),
            "errors": list(snapshot.errors),
            "network": _drawable(snapshot.network, bases),
        }
        for snapshot in (snapshots[position] for position in kept)
    ]


def _sample(network: RBFNetwork, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray | None, int]:
    """Some of the usable rows, their targets, and how many were usable."""
    if X is None:
        if y is not None:
            raise InputError("y was given without X. Give both, X alone, or neither.")
        return np.empty((0, len(network.inputs))), None, 0
    matrix = network.encoding.matrix(X)
    targets = None if y is None else _targets(network, y, len(matrix))
    if targets is not None and np.isfinite(targets).any() and np.isnan(targets).any(axis=1).all():
        targets = None  # every row lacks some output, and the playground solves for all at once
    usable = np.arange(len(matrix)) if targets is None else np.flatnonzero(np.isfinite(targets).all(axis=1))
    if not len(usable):
        raise InputError("The data has no row with a target that the model knows. Check the target, or omit the data.")
    size = min(len(usable), MOST_ROWS, MOST_CELLS // len(network.inputs))
    chosen = np.sort(np.random.default_rng(0).choice(usable, size, replace=False))
    rows = matrix[chosen].astype(float)
    network.encoding.features(rows)  # refuses infinity
    for values, column in zip(rows.T, network.encoding.columns, strict=True):
        if column.period:
            values[:] = column.start + (values - column.start) % column.period
    return rows, None if targets is None else targets[chosen], len(usable)


def _targets(network: RBFNetwork, y: Any, rows: int) -> np.ndarray:
    """(rows, targets). A class is its position; a gap or an unknown class is NaN."""
    if hasattr(y, "columns") and set(network.targets) <= set(y.columns):
        y = y[list(network.targets)]
    values = as_numbers(y, "y") if network.classes is None else np.asarray(y, dtype=object)
    table = values[:, None] if values.ndim == 1 else values
    expected = (rows, len(network.intercept) if network.classes is None else 1)
    if table.shape != expected:
        raise InputError(f"y has shape {values.shape}, but X and the model call for {expected}.")
    if network.classes is None:
        return table
    codes = class_codes(network, table[:, 0])
    return np.where(codes < 0, np.nan, codes)[:, None]


def _ranges(network: RBFNetwork, rows: np.ndarray) -> np.ndarray:
    """(inputs, 2): the ends of each input's slider, which hold the training data and the rows shown."""
    if network.coverage is not None:
        box = np.array([network.coverage.low, network.coverage.high])
    else:
        box = np.array([network.centers.min(axis=0), network.centers.max(axis=0)])
    known = np.vstack([network.encoding.ranges(*box).T, rows])
    ranges = np.c_[np.nanmin(known, axis=0), np.nanmax(known, axis=0)]
    for ends, column in zip(ranges, network.encoding.columns, strict=True):
        if column.levels is not None:
            ends[:] = -0.5, len(column.levels) - 0.5
        elif ends[0] == ends[1]:
            ends += np.array([-0.5, 0.5]) * (abs(ends[0]) or 1)
    return ranges


def _surface(network: RBFNetwork, ranges: np.ndarray) -> dict[str, Any]:
    """The model's own answers over its ranges, which stand in for data: on a grid, or scattered in many inputs."""
    inputs = len(ranges)
    if inputs in SURFACE_ROWS:
        side = round(SURFACE_ROWS[inputs] ** (1 / inputs))
        shares = np.indices((side,) * inputs).reshape(inputs, -1).T / (side - 1)
    else:
        shares = np.random.default_rng(0).random((50, inputs))
    rows = ranges[:, 0] + shares * (ranges[:, 1] - ranges[:, 0])
    for values, column in zip(rows.T, network.encoding.columns, strict=True):
        if column.levels is not None:
            values[:] = values.round().clip(0, len(column.levels) - 1)
    scores = network.outputs(network.encoding.features(rows)).T
    targets = scores if network.classes is None else scores.argmax(axis=1, keepdims=True)
    return {"rows": rows.tolist(), "targets": targets.tolist()}

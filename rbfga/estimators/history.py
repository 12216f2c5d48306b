"""The record of a search, which a warm start carries on, and the snapshots taken from it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rbfga.core.losses import LOGISTIC
from rbfga.estimators.fitting import Fitting
from rbfga.estimators.privacy import RowFinder
from rbfga.network.model import RBFNetwork
from rbfga.network.storage import Snapshot

SNAPSHOTS = 100
REPLAYED_INPUTS = 2  # the page can draw no more
MEASURED_ROWS = 1500
SHARPENINGS = 2 ** np.arange(0, 5.5, 0.5)


def continued(earlier: pd.DataFrame | None, later: pd.DataFrame) -> pd.DataFrame:
    """Both histories, with the later one's counters running on from the earlier's."""
    if earlier is None or earlier.empty:
        return later
    steps = {"generation": 1, "evaluations": 0, "seconds": 0}
    counters = {name: later[name] + earlier[name].max() + step for name, step in steps.items() if name in earlier}
    if "champion" in later and "champion" not in earlier:
        earlier = earlier.assign(champion=None)
    return pd.concat([earlier, later.assign(**counters)], ignore_index=True)


def as_json(history: pd.DataFrame) -> dict[str, list[Any]]:
    numbers = history.drop(columns="champion", errors="ignore").replace([np.inf, -np.inf], np.nan)
    return numbers.astype(object).where(numbers.notna(), None).to_dict("list")


def searched_rmse(history: pd.DataFrame) -> float | None:
    """What the islands last measured: for a checkpoint, which claims no error, the only guide to it."""
    if not {"island", "best_fitness"} <= set(history):
        return None
    fitness = history.groupby("island")["best_fitness"].last().astype(float).median()
    return float(np.sqrt(fitness)) if fitness >= 0 else None


def replay(
    earlier: tuple[Snapshot, ...], history: pd.DataFrame, rows: RowFinder, fitting: Fitting
) -> tuple[Snapshot, ...]:
    """The `earlier` snapshots, and then this history's gains, all measured on the same rows."""
    final = history["champion"].iloc[-1]
    if len(final.inputs) > REPLAYED_INPUTS or len(history) < 2:
        return ()
    gains = _gains(history)
    columns = (gains[name].tolist() for name in ("phase", "generation", "train_rmse", "champion"))
    snapshots = [
        replace(snapshot, network=rows.marked(replace(snapshot.network, coverage=None, errors=None)))
        for snapshot in _thinned([*earlier, *map(Snapshot, *columns)])
    ]
    # A search often starts with centres on rows. That must not give away what the fitted network does not.
    return tuple(
        _measured(one, fitting) for one in snapshots if final.centers_on_rows or not one.network.centers_on_rows
    )


def _gains(history: pd.DataFrame) -> pd.DataFrame:
    """The champions of the island that ended best, and the final network. Other islands' are not their descendants."""
    evolving = history.iloc[:-1]
    last = evolving.groupby("island")["best_fitness"].last().fillna(np.inf)
    line = evolving[evolving["island"] == last.idxmin()]
    # An island that restarts as a copy of another takes on that one's count.
    line = line[line["generation"] > line["generation"].cummax().shift(fill_value=-1)]
    return pd.concat([line[line["best_fitness"] != line["best_fitness"].shift()], history.tail(1)])


def _measured(snapshot: Snapshot, fitting: Fitting) -> Snapshot:
    """With errors on the training rows. The search's own are on each island's share of them."""
    network, sample, some = snapshot.network, fitting.sample, slice(MEASURED_ROWS)
    targets, shares = fitting.targets.columns(sample.targets[some]), sample.weights[some] / sample.weights[some].sum()
    scores = network.outputs(network.encoding.features(sample.matrix[some]))
    if network.classes is None:
        errors = np.hypot.reduce(np.nan_to_num(scores - targets) * np.sqrt(shares), axis=1, initial=0)
        errors /= np.sqrt(~np.isnan(targets) @ shares).clip(1e-150)
        rmse = np.hypot.reduce(errors, initial=0) / np.sqrt(len(errors))
    else:
        errors, factor = np.array([(scores.argmax(axis=0) != targets.argmax(axis=0)) @ shares]), 1.0
        if snapshot.phase != "final":  # its scores are least-squares fits of 0 and 1, not yet log-odds
            factor = min(SHARPENINGS, key=lambda factor: LOGISTIC.value(factor * scores, targets) @ shares)
            network = _sharpened(network, factor)
        rmse = np.sqrt(np.mean(np.square(LOGISTIC.mean(factor * scores) - targets) @ shares))
    return replace(snapshot, train_rmse=float(rmse), network=network, errors=tuple(errors.tolist()))


def _sharpened(network: RBFNetwork, factor: float) -> RBFNetwork:
    groups = tuple(replace(group, weights=factor * group.weights) for group in network.groups)
    return replace(network, groups=groups, intercept=factor * network.intercept)


def _thinned(snapshots: Sequence[Snapshot]) -> list[Snapshot]:
    picks = np.linspace(0, len(snapshots) - 1, min(len(snapshots), SNAPSHOTS)).round().astype(int)
    return [snapshots[pick] for pick in picks]

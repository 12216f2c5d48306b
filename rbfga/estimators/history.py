"""The record of a search, which a warm start carries on, and the snapshots taken from it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rbfga.estimators.privacy import RowFinder
from rbfga.network.storage import Snapshot

SNAPSHOTS = 100
REPLAYED_INPUTS = 2  # the page can draw no more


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


def replay(earlier: tuple[Snapshot, ...], history: pd.DataFrame, rows: RowFinder) -> tuple[Snapshot, ...]:
    """The `earlier` snapshots, and then those of this history's gains."""
    final = history["champion"].iloc[-1]
    if len(final.inputs) > REPLAYED_INPUTS or len(history) < 2:
        return ()
    # Islands that are judged on different rows can be compared only by their training errors.
    scores = history[["best_fitness", "train_rmse"]].to_numpy(float)
    is_news = np.r_[True, (scores[1:] < np.fmin.accumulate(scores)[:-1]).any(axis=1)]
    is_news[-1] = True
    columns = (history[name].to_numpy()[is_news].tolist() for name in ("phase", "generation", "train_rmse", "champion"))
    snapshots = [
        replace(snapshot, network=rows.marked(replace(snapshot.network, coverage=None, errors=None)))
        for snapshot in _thinned([*earlier, *map(Snapshot, *columns)])
    ]
    # A search often starts with centres on rows. That must not give away what the fitted network does not.
    return tuple(snapshot for snapshot in snapshots if final.centers_on_rows or not snapshot.network.centers_on_rows)


def _thinned(snapshots: Sequence[Snapshot]) -> list[Snapshot]:
    picks = np.linspace(0, len(snapshots) - 1, min(len(snapshots), SNAPSHOTS)).round().astype(int)
    return [snapshots[pick] for pick in picks]

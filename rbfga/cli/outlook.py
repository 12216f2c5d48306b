"""What `suggest` says of the best run so far, and of the runs to come."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rbfga.cli.console import note
from rbfga.cli.ranges import readable
from rbfga.network.notation import attached
from rbfga.tables import Dataset, Table
from rbfga.tables.selection import listing

SHOWN = 6  # outputs, and runs of each

Limits = Mapping[str, list[float]]


def _kept(outputs: pd.DataFrame, limits: Limits) -> pd.DataFrame:
    """Whether each run keeps each limit. One whose value is missing does not."""
    return pd.DataFrame(
        {name: outputs[name].between(*ends) for name, ends in limits.items()}, outputs.index, dtype=bool
    )


def show_best(table: Table, dataset: Dataset, aim: str, goal: str, limits: Limits) -> None:
    results = pd.DataFrame(dataset.y)
    eligible = results[aim][_kept(results, limits).all(axis=1)].dropna()
    if eligible.empty:
        note(f"No run so far has a value for {aim!r} and keeps the limits.")
        return
    row = eligible.idxmin() if goal == "minimize" else eligible.idxmax()
    notations = attached(dataset.X) | attached(dataset.y)

    def cells(frame: pd.DataFrame) -> str:
        known = {str(name): values[row] for name, values in frame.items() if pd.notna(values[row])}
        for name in known.keys() & notations.keys():
            [known[name]] = readable([known[name]], table.find(name), notations[name], np.ptp(frame[name].dropna()))
        return listing([f"{name!r} {value}" for name, value in known.items()], separator="; ")

    assert dataset.lines is not None
    outputs = results[list(dict.fromkeys([aim, *limits]))]
    within = " within the limits" if limits else ""
    note(f"Best so far{within}, on line {dataset.lines[row]}: {cells(outputs)} at {cells(dataset.X)}")


def show_expected(model: Any, runs: pd.DataFrame, targets: list[str], limits: Limits) -> None:
    predicted, std = (part.reshape(len(runs), -1) for part in model.predict(runs, return_std=True))
    for name, means, errors in zip(targets[:SHOWN], predicted[:SHOWN].T, std[:SHOWN].T, strict=False):
        values = [f"{mean:.4g} ± {error:.2g}" for mean, error in zip(means, errors, strict=True)]
        note(f"Expected {name!r}: {', '.join(values)}{', ...' * (len(runs) > SHOWN)}")
    broken = ~_kept(pd.DataFrame(predicted, columns=targets), limits)
    if count := broken.any(axis=1).sum():
        names = listing([repr(name) for name in limits if broken[name].any()])
        note(f"{count:,} of the {len(runs):,} new run(s) are expected to break a limit, on {names}.")

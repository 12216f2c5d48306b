"""`--pending`: runs that are under way, and so have no result although they have not failed."""

import numpy as np
import pandas as pd

from rbfga.cli.console import note
from rbfga.design.space import Space
from rbfga.errors import InputError
from rbfga.network.notation import Notation
from rbfga.tables import Table, match

EQUAL = 1e-6  # of the inputs' ranges: finer than the digits that a run is written with


def listed_runs(table: Table, space: Space, notations: dict[str, Notation], layout: list[str]) -> pd.DataFrame:
    """A table's inputs, in the space's order. Without a header, it has just those or the columns of `layout`."""
    names = [one.name for one in space.inputs]
    if not len(table.blank):
        return pd.DataFrame(columns=names)
    levels = {one.name: one.levels for one in space.inputs if one.is_category}
    return match(table, names, levels, columns=layout, notations=notations).dropna(how="all")


def under_way(
    queue: Table | None, table: Table, space: Space, notations: dict[str, Notation], done: pd.DataFrame
) -> pd.DataFrame:
    """The runs of the `queue` that are not `done`, so that nobody need strike those out."""
    try:
        runs = done[:0] if queue is None else listed_runs(queue, space, notations, table.names)
    except InputError as error:
        raise InputError(f"--pending: {error}") from error
    runs = runs[~is_among(runs, done, space)]
    if queue is not None:
        note(f"{len(runs):,} run(s) are under way. New ones keep their distance.")
    return runs


def points_of(runs: pd.DataFrame, space: Space) -> np.ndarray:
    return space.points(runs[[one.name for one in space.inputs]].to_numpy(object))


def is_among(runs: pd.DataFrame, others: pd.DataFrame, space: Space) -> np.ndarray:
    return space.gaps(points_of(runs, space), points_of(others, space)) < EQUAL

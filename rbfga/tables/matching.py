"""Finding a model's inputs in a table to predict."""

import re
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pandas as pd
import pyarrow as pa

from rbfga.errors import InputError
from rbfga.network.notation import Notation
from rbfga.tables.table import Table, is_empty
from rbfga.tables.values import Column


def match(
    table: Table,
    inputs: Sequence[str],
    levels: Mapping[str, Iterable[object]] | None = None,
    targets: Sequence[str] = (),
    columns: Sequence[str] = (),
    named: bool = True,
    notations: Mapping[str, Notation | None] | None = None,
) -> pd.DataFrame:
    """The model's `inputs`, in its order, with one row for every row of the table. Notes go to `table.notes`.

    `levels` gives the categories of each categorical input; the other inputs are numbers. `columns` is the training
    file's `Dataset.columns`, by which a file without a header is read if it is as wide. A model that was fitted on an
    array is not `named`: it takes the file's columns in order, unless they have its made-up names.
    `notations` say how the training file wrote its numbers: cells are read that way, or refused.
    """
    by_name = table.has_header and (named or all(map(table.named, inputs)))
    found = _by_name(table, inputs) if by_name else _by_position(table, inputs, targets, columns)

    def read(name: str) -> pd.Series:
        column = replace(found[name], known=(notations or {}).get(name))
        if levels and name in levels:
            column = replace(column, levels=tuple(levels[name]))
            if column.unit.strip("-") in set(column.levels or ()) - {""}:
                raise InputError(f"{column.unit!r} below {name!r} may be a unit or a category. Put another row first.")
            return column.categories(notes[name])
        return pd.Series(column.numbers(notes[name], "The model needs one: correct or empty the cell.")[0], copy=False)

    notes: dict[str, list[str]] = {name: [] for name in inputs}
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        values = list(pool.map(read, inputs))
    table.notes += [note for group in notes.values() for note in group]
    return pd.DataFrame(dict(zip(inputs, values, strict=True)), copy=False)


def _by_name(table: Table, inputs: Sequence[str]) -> dict[str, Column]:
    found = {}
    for name in inputs:
        column = table.named(name)
        # With inputs t and T, the file's T must not stand in for both.
        if column is None or (column.name != name and column.name in inputs):
            if all(_is_generic(other) and table.named(other) is None for other in inputs):
                return _by_position(table, inputs, (), ())
            raise InputError(f"The model needs the column {name!r}. {table.suggest(name)} Add it, or rename one.")
        twins = [other for other in table.columns if other.heading == column.heading != "" and other.name not in inputs]
        if any(not twin.cells.equals(column.cells) for twin in twins):
            raise InputError(f"More than one column is called {column.name!r}. Rename or remove the other.")
        found[name] = column
    return found


def _is_generic(name: str) -> bool:
    return re.fullmatch(r"column_\d+", name) is not None


def _by_position(
    table: Table, inputs: Sequence[str], targets: Sequence[str], columns: Sequence[str]
) -> dict[str, Column]:
    if not columns and all(map(_is_generic, [*inputs, *targets])):
        width = max(int(name.removeprefix("column_")) for name in [*inputs, *targets])
        width = max(width, sum(not is_empty(column) for column in table.columns))  # the fit may have ignored the last
        columns = [f"column_{position}" for position in range(1, width + 1)]
    subsets = inputs, columns, set(columns) - set(targets), {*inputs, *targets}
    layouts = [[name for name in columns if name in subset] or inputs for subset in subsets]
    # An empty column is a missing input if the count fits with it, and padding otherwise.
    filled = [column for column in table.columns if not is_empty(column)]
    for present in table.columns, table.columns[: filled[-1].position], filled:
        fitting = [dict(zip(names, present, strict=True)) for names in layouts if len(names) == len(present)]
        readings = {tuple(found[name].position for name in inputs) for found in fitting}
        if len(readings) == 1:
            table.notes.append(f"Matched by position: the columns were read as {', '.join(map(repr, fitting[0]))}.")
            return fitting[0]
        if readings:
            break
    raise InputError(
        f"Cannot tell which of the file's {len(filled)} column(s) are the model's {len(inputs)} input(s). "
        f"Add a header line with their names, or give just these columns in order: {', '.join(map(repr, inputs))}."
    )

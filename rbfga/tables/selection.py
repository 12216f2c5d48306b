"""Choosing a table's inputs and targets for a fit."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rbfga.errors import InputError
from rbfga.network.notation import Notation, attach
from rbfga.tables.identifiers import has_index_name, why_no_input
from rbfga.tables.table import Table, is_empty
from rbfga.tables.values import NO_NUMBER, Column


@dataclass(frozen=True, eq=False)
class Dataset:
    """Inputs and targets of the rows that have a target. `columns` names all of the file's columns, in order."""

    X: pd.DataFrame
    y: pd.Series | pd.DataFrame
    task: str
    columns: list[str]
    notes: list[str]
    groups: np.ndarray | None = None  # a number for each row
    lines: np.ndarray | None = None  # of the file, for each row
    gradients: pd.DataFrame | None = None
    failed: pd.DataFrame | None = None  # the inputs of the rows that have no target at all

    @property
    def targets(self) -> list[str]:
        return list(pd.DataFrame(self.y).columns)

    def summary(self) -> str:
        """A few lines on what was understood. Names are quoted, with control characters escaped."""
        task = f"classification, {self.y.nunique()} classes" if self.task == "classification" else self.task
        lines = [
            f"{len(self.X):,} rows, {self.X.shape[1]} input(s): {listing(list(map(repr, self.X)))}",
            f"Target: {listing(list(map(repr, self.targets)))} ({task})",
        ]
        categories = [f"{name!r} ({values.nunique()})" for name, values in self.X.items() if values.dtype != float]
        missing = [f"{count:,} in {name!r}" for name, count in self.X.isna().sum().items() if count]
        parts = {"Categories": categories, "Missing cells, to be filled": missing}
        lines += [f"{label}: {listing(items)}" for label, items in parts.items() if items]
        return "\n".join(lines + self.notes)


def listing(items: list[str], most: int = 12, separator: str = ", ") -> str:
    return separator.join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")


def select(
    table: Table,
    targets: Sequence[str | int] = (),
    ignore: Sequence[str | int] = (),
    task: str = "auto",
    *,
    categorical: Sequence[str | int] = (),
    keep: Sequence[str | int] = (),
    groups: str | int | None = None,
    gradients: Sequence[str | int] = (),
    partial_rows: bool = False,
    left_out: Mapping[str, str] | None = None,
) -> Dataset:
    """Split a table into inputs and targets, given as `Table.find_all` takes them; the default is the last column.

    Empty columns, row indices and identifiers are dropped, unless they are in `keep` or `categorical`.
    The column `groups` is no input either: it tells which rows belong together. Nor are the `gradients`.
    With `partial_rows`, a row is kept if it has some of several targets. `left_out` has a reason for each further
    column to drop.
    """
    if task not in ("auto", "regression", "classification"):
        raise InputError(f"--task takes auto, regression or classification, not {task!r}.")
    chosen, ignored, textual, kept, derivatives = (
        {column.name: column for column in table.find_all(references)}
        for references in (targets, ignore, categorical, keep, gradients)
    )
    if both := [name for name in chosen if name in ignored]:
        raise InputError(f"{both[0]!r} is both a --target and in --ignore. Give it to one of them.")
    grouping = None if groups is None else table.find(groups)
    if grouping and grouping.name in chosen:
        raise InputError(f"{grouping.name!r} is both a --target and the --groups. Give it to one of them.")
    if both := [name for name in derivatives if name in chosen | ignored]:
        raise InputError(f"{both[0]!r} is a --gradient, and also a --target or in --ignore. Give it to one of them.")
    unused = {*ignored, *derivatives, *([grouping.name] if grouping and grouping.name not in kept else [])}
    notes = list(table.notes) if table.has_header else [*table.notes, "No header: columns are named by position."]
    present = [column for column in table.columns if column.heading or not is_empty(column)]
    columns = [column for column in present if column.name not in unused]
    if len(columns) < 2 or all(column.name in chosen for column in columns):
        raise InputError("A fit needs an input column and a target column. Check --separator, --target and --ignore.")
    if not chosen:
        last = next((column for column in columns[::-1] if not _is_trailing_index(column, table)), columns[-1])
        chosen = {last.name: last}
    task = "classification" if chosen.keys() & textual.keys() else task
    written: dict[str, Notation] = {}
    y, task = _targets(list(chosen.values()), task, notes, written)

    candidates = [column for column in columns if column.name not in chosen]
    inputs, dropped = {}, [f"{name!r} (ignored)" for name in ignored]
    for column in candidates:
        if left_out and column.name in left_out:
            dropped.append(f"{column.name!r} ({left_out[column.name]})")
            continue
        values = column.categories(notes) if column.name in textual else _convert(column, notes, written)
        reason = "empty" if values.isna().all() else None
        if not reason and column.name not in kept | textual:
            reason = why_no_input(column, values[~table.blank], table.has_header, column is columns[0], candidates)
        if reason:
            dropped.append(f"{column.name!r} ({reason})")
        else:
            # As plain text, codes such as 3 and 4 would pass for numbers.
            inputs[column.name] = values.astype("category") if column.name in textual else values
    if dropped:
        notes.append(f"Dropped: {listing(dropped)}")
    if not inputs:
        raise InputError(f"No input is left after dropping {listing(dropped)}. Name one with --keep.")

    X, labelled = pd.DataFrame(inputs, copy=False), (y.count(axis=1) >= (1 if partial_rows else y.shape[1])).to_numpy()
    if partial_rows and (gaps := int(y[labelled].isna().sum().sum())):
        notes.append(f"{gaps:,} target cell(s) are empty. The other targets of their rows are used.")
    remedy = "To mark a derivative that is not known, empty the cell."
    slopes = pd.DataFrame({name: _convert(column, notes, {}, remedy) for name, column in derivatives.items()})
    if not labelled.any():
        raise InputError(f"No row has a value for the target {listing(list(map(repr, y)))}. Choose it with --target.")
    skipped = {"row(s) without a target": ~labelled & ~table.blank, "empty row(s)": table.blank}
    notes += [f"Left out {rows.sum():,} {what}." for what, rows in skipped.items() if rows.any()]
    failed = X[y.isna().all(axis=1) & X.notna().any(axis=1)]
    X, y = (frame if labelled.all() else frame[labelled].reset_index(drop=True) for frame in (X, y))
    target = y.iloc[:, 0] if y.shape[1] == 1 else y
    target = _labels(target) if task == "classification" else target
    attach(X, written)
    attach(target, written)
    labels = _groups(grouping, labelled, notes) if grouping else None
    lines, slopes = columns[0].lines[labelled], slopes[labelled] if derivatives else None
    return Dataset(X, target, task, table.names, notes, labels, lines, slopes, failed)


def _convert(column: Column, notes: list[str], written: dict[str, Notation], remedy: str = "") -> pd.Series:
    """Numbers, whose notation goes into `written`, or else categories. With a `remedy`, numbers are required."""
    if not (remedy or column.known or column.is_numeric()):
        return column.categories(notes)
    remedy = remedy or "Correct or empty the cell, or name the column with --categorical or --ignore."
    values, written[column.name] = column.numbers(notes, remedy)
    return pd.Series(values, copy=False)


def _groups(column: Column, used: np.ndarray, notes: list[str]) -> np.ndarray:
    values = column.categories(notes)
    column.refuse(values.isna().to_numpy() & used, "names no group. Give every row one.")
    numbers, names = pd.factorize(values[used])
    if len(names) < 2:
        raise InputError(f"{column.name!r} holds one group, so none can be held out. Choose other --groups.")
    notes.append(f"Groups: {len(names):,} in {column.name!r}, each held out as a whole.")
    return numbers


def _targets(
    columns: list[Column], task: str, notes: list[str], written: dict[str, Notation]
) -> tuple[pd.DataFrame, str]:
    if task == "auto":
        task = "regression" if all(column.is_numeric() for column in columns) else "classification"
    if task == "regression":
        remedy = "To mark a failed run, empty the cell or write NA: its row is left out. Or choose another --target."
        return pd.DataFrame({column.name: _convert(column, notes, written, remedy) for column in columns}), task
    if len(columns) > 1:
        raise InputError("Classification takes one target. Give one --target, or only numeric ones.")
    labels = columns[0].categories(notes)
    if columns[0].is_numeric():
        labels = labels.mask(labels.isin(NO_NUMBER) & (labels.str.lower() != "none"))
    if labels.nunique() > max(20, labels.count() / 2):
        raise InputError(
            f"The target {columns[0].name!r} has {labels.nunique():,} different labels in {labels.count():,} rows, "
            "so they are hardly classes. Choose another --target or --task."
        )
    return pd.DataFrame({columns[0].name: labels}), task


def _labels(labels: pd.Series) -> pd.Series:
    """Integers, if every label is one."""
    plain = {label: re.fullmatch(r"([-+]?\d{1,18})([.,]0+)?", label) for label in labels.unique()}
    integers = {label: int(found[1]) for label, found in plain.items() if found}
    return labels.map(integers) if len(integers) == len(plain) else labels


def _is_trailing_index(column: Column, table: Table) -> bool:
    suspect = table.has_header and has_index_name(column)
    return bool(suspect and why_no_input(column, _convert(column, [], {})[~table.blank], True, False, []))

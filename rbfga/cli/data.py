"""Loading DATA, which is a file or a built-in problem. This imports pandas, so commands import it as they run."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rbfga.cli.console import note
from rbfga.cli.options import Columns, Reading
from rbfga.errors import InputError
from rbfga.network.model import RBFNetwork
from rbfga.network.notation import Notation, attach, attached
from rbfga.problems import PROBLEMS, Problem, load_problem
from rbfga.tables import Dataset, Table, match, read_table, select
from rbfga.tables.values import Column


def builtin_problem(source: str) -> Problem | None:
    """The problem that DATA names, or None for a file. A file wins over a problem of the same name."""
    path = Path(source)
    if source in PROBLEMS and not path.is_file():
        return load_problem(source)
    if path.exists():
        return None
    close = get_close_matches(source.lower(), PROBLEMS, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else "Check the path."
    raise InputError(f"There is no file or built-in problem {source!r}. {hint} The problems: {', '.join(PROBLEMS)}.")


def load_table(source: str, reading: Reading, known_names: Collection[str] = (), to_predict: bool = False) -> Table:
    """A file's table, or a problem's training rows. Rows `to_predict` are all of a file's, or a problem's test rows."""
    problem = builtin_problem(source)
    if problem is None:
        return read_table(source, known_names=known_names, every_row=to_predict, **asdict(reading))
    values = np.column_stack((problem.X_test, problem.y_test) if to_predict else (problem.X, problem.y))
    columns = [
        Column(name, at + 1, name, pa.chunked_array([values[:, at]]), np.arange(len(values)) + 1)
        for at, name in enumerate([*problem.input_names, problem.target_name])
    ]
    about = f"The {'test' if to_predict else 'training'} rows of {problem.name}: {problem.description}."
    return Table(columns, True, np.zeros(len(values), bool), [about])


def load_dataset(
    source: str,
    columns: Columns,
    reading: Reading,
    groups: str | None = None,
    earlier: RBFNetwork | None = None,
    gradients: Sequence[str] = (),
    partial_rows: bool = False,
) -> Dataset:
    """DATA as inputs and targets for a fit, which may go on from an `earlier` network. Says what was understood."""
    table = load_table(source, reading, earlier.inputs if earlier else ())
    if earlier is not None:
        columns, table = _columns_of(earlier, table, columns, gradients), _as_remembered(table, earlier)
    dataset = dataset_of(table, columns, groups, gradients, partial_rows)
    return dataset if earlier is None else _as_fitted(dataset, earlier, table)


def dataset_of(
    table: Table,
    columns: Columns,
    groups: str | None = None,
    gradients: Sequence[str] = (),
    partial_rows: bool = False,
    left_out: Mapping[str, str] | None = None,
) -> Dataset:
    unwanted = _derivatives_of_ignored(table, columns.ignore or (), gradients)
    dataset = select(
        table,
        columns.target or (),
        [*(columns.ignore or ()), *unwanted],
        columns.task,
        categorical=columns.categorical or (),
        keep=columns.keep or (),
        groups=groups,
        gradients=[column.name for column in table.find_all(gradients) if column.name not in unwanted],
        partial_rows=partial_rows,
        left_out=left_out,
    )
    note(dataset.summary())
    return dataset


def _derivatives_of_ignored(table: Table, ignore: Sequence[str], gradients: Sequence[str]) -> list[str]:
    """Those of the `gradients` whose names say that they are of an ignored column, or along one."""
    if not ignore or not gradients:
        return []
    from rbfga.estimators.gradients import meant

    ignored, labels = ([column.name for column in table.find_all(names)] for names in (ignore, gradients))
    names = [name for name in table.names if name not in labels]
    return [label for label in labels if set(meant(label, names, names) or ()) & set(ignored)]


def _columns_of(network: RBFNetwork, table: Table, given: Columns, gradients: Sequence[str]) -> Columns:
    """The choice of columns that the network was fitted with. Options may repeat that choice, but not change it."""
    inputs, targets = ([table.find(name).name for name in names] for names in (network.inputs, network.targets))
    task = "regression" if network.classes is None else "classification"
    wanted, ignored = ([one.name for one in table.find_all(names or ())] for names in (given.target, given.ignore))
    if wanted not in ([], targets) or given.task not in ("auto", task) or set(ignored) & set(inputs):
        raise InputError(
            f"--resume keeps the model's inputs, its task ({task}) and its target ({', '.join(map(repr, targets))}). "
            "Leave out --target, --ignore and --task, or fit afresh."
        )
    used = {*inputs, *targets, *(column.name for column in table.find_all(gradients))}
    unused = [name for name in table.names if name not in used]
    return Columns(targets, unused, list(_levels(network)), inputs, task)


def _as_remembered(table: Table, network: RBFNetwork) -> Table:
    """The table, with its columns held to the network's notations and spellings of categories."""
    notations, levels, held = _notations(network), _levels(network) | _classes(network), {}
    for name in *network.inputs, *network.targets:
        column, spellings = table.find(name), tuple(map(str, levels[name])) if name in levels else None
        held[column.name] = replace(column, known=notations.get(name), levels=spellings)
    return replace(table, columns=[held.get(column.name, column) for column in table.columns])


def _as_fitted(dataset: Dataset, network: RBFNetwork, table: Table) -> Dataset:
    """The dataset with the network's names and order of inputs."""
    names, written = {table.find(name).name: name for name in network.inputs}, attached(dataset.X)
    X = dataset.X.reindex(columns=list(names)).set_axis(network.inputs, axis=1)
    attach(X, {name: written[found] for found, name in names.items() if found in written})
    failed = None if dataset.failed is None else dataset.failed.reindex(columns=list(names)).set_axis(X.columns, axis=1)
    return replace(dataset, X=X, failed=failed)


def _levels(network: RBFNetwork) -> dict[str, tuple[Any, ...]]:
    return {column.name: column.levels for column in network.encoding.columns if column.levels is not None}


def _classes(network: RBFNetwork) -> dict[str, tuple[Any, ...]]:
    return {} if network.classes is None else {network.targets[0]: network.classes}


def _notations(network: RBFNetwork) -> dict[str, Notation | None]:
    targets = dict(zip(network.targets, network.encoding.targets, strict=False))
    return targets | {column.name: column.notation for column in network.encoding.columns}


def model_inputs(table: Table, network: RBFNetwork) -> pd.DataFrame:
    """The network's inputs, with a row for every row of the table."""
    named = network.encoding.named
    columns = () if named else [*network.inputs, *network.targets]
    return match(table, network.inputs, _levels(network), network.targets, columns, named, _notations(network))


def copied(column: Column) -> pd.Series:
    """A column's cells as the file holds them, with their types."""
    cells = column.cells if column.original is None else column.original
    if isinstance(cells, np.ndarray):
        return pd.Series(np.where(cells == "", np.array(None), cells), dtype=object)
    return pd.Series(pd.arrays.ArrowExtensionArray(cells))


def named_gradients(dataset: Dataset) -> pd.DataFrame | None:
    """Columns whose names do not say what they are come in the order of the targets, and of the numeric inputs."""
    from rbfga.estimators.gradients import SPELLINGS, meant

    frame, inputs = dataset.gradients, [str(name) for name, values in dataset.X.items() if values.dtype == float]
    if frame is None or any(meant(label, dataset.targets, inputs) for label in frame):
        return frame
    names = [SPELLINGS[0].format(target, name) for target in dataset.targets for name in inputs]
    if len(names) != frame.shape[1]:
        raise InputError(
            f"--gradient gives {frame.shape[1]} column(s) for {len(names)} derivative(s). Give them all, in order, "
            f"or name each as in {SPELLINGS[0].format(dataset.targets[0], dataset.X.columns[0])!r}."
        )
    pairs = [f"{given!r} is {name!r}" for given, name in zip(frame, names, strict=True)]
    note(f"Gradients, by their order: {', '.join(pairs[:12])}{', ...' * (len(pairs) > 12)}")
    return frame.set_axis(names, axis=1)


def _absent_targets(table: Table, network: RBFNetwork) -> list[str]:
    """Empty unless the table names the inputs and some target: others are matched by position, or refused."""
    names = {*network.inputs, *network.targets}
    found = {name: table.named(name) for name in names}
    # With targets t and T, the file's T does not stand in for both.
    present = {name for name, column in found.items() if column and (column.name == name or column.name not in names)}
    if not table.has_header or not present > set(network.inputs):
        return []
    return [name for name in network.targets if name not in present]


def load_examples(
    source: str, reading: Reading, network: RBFNetwork, to_test: bool = False, some_targets: bool = False
) -> tuple[pd.DataFrame, np.ndarray]:
    """The rows of DATA that have a target, as the network takes them. `to_test` takes a problem's test rows.

    With `some_targets`, a target that the file lacks is NaN throughout.
    """
    table = load_table(source, reading, network.inputs, to_test and builtin_problem(source) is not None)
    absent = _absent_targets(table, network) if some_targets else []
    classes, names = _classes(network), [name for name in (*network.inputs, *network.targets) if name not in absent]
    frame = match(table, names, _levels(network) | classes, named=network.encoding.named, notations=_notations(network))
    frame = frame.assign(**dict.fromkeys(absent, np.nan)).dropna(subset=list(network.targets), how="all")
    for line in table.notes:
        note(line)
    if frame.empty:
        raise InputError(f"No row of {source} has a value for {network.targets[0]!r}. Give rows that have.")
    y = frame[list(network.targets)].to_numpy()
    return frame[list(network.inputs)].reset_index(drop=True), y[:, 0] if network.flat or classes else y

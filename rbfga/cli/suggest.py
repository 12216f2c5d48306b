"""`rbfga suggest`."""

import os
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from rbfga.cli.console import note
from rbfga.cli.options import Columns, DataSource, Reading
from rbfga.cli.progress import showing_progress
from rbfga.cli.settings import Settings
from rbfga.errors import InputError
from rbfga.files import check_writable, replacing

if TYPE_CHECKING:
    import pandas as pd

    from rbfga.design.space import Input, Space
    from rbfga.network.notation import Notation
    from rbfga.tables import Table

TYPED = (".xlsx", ".parquet", ".pq", ".xls", ".xlsm", ".xlsb", ".ods")  # `write_table` writes these, or says why not


def _repeatable(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=f"{help} Repeatable.")


@dataclass(frozen=True)
class Wishes:
    runs: Annotated[int, Option(metavar="N", min=1, help="How many runs.")] = 1
    goal: Annotated[
        str, Option("--goal", metavar="GOAL", help="explore, to improve the model; or minimize or maximize the target.")
    ] = "explore"
    bounds: Annotated[
        list[str] | None, _repeatable("INPUT=RANGE", "speed=1:9, size=2,4,8 or alloy=steel,brass; else as in DATA.")
    ] = None
    whole: Annotated[list[str] | None, _repeatable("INPUT", "An input that takes whole numbers only.")] = None
    limit: Annotated[list[str] | None, _repeatable("RULE", "Keep another output in bounds: 'stress<=200'.")] = None
    gradient: Annotated[list[str] | None, _repeatable("COLUMN", "Columns of derivatives, as for fit.")] = None


def suggest(
    data: DataSource,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="A .csv, .tsv, .xlsx or .parquet file.", show_default="standard output"),
    ] = None,
    *,
    wishes: Wishes,
    columns: Columns,
    settings: Settings,
    reading: Reading,
) -> None:
    """Write the runs to make next, in DATA's columns. Rows without a result have failed. DATA need not exist yet."""
    from rbfga.cli.ranges import named_limits
    from rbfga.design.suggesting import check_goal
    from rbfga.tables.table import is_empty

    check_goal(wishes.goal)
    if (out := None if out == Path("-") else out) is not None:
        check_writable(out, data)
    limited = [name for name, _, _ in named_limits(wishes.limit or ())]
    table = _table(data, reading, wishes, [*limited, *(columns.target or ["result"])])
    others = [table.find(name).name for name in limited]
    ignored = [one.name for one in table.find_all([*(columns.ignore or ()), *(wishes.gradient or ())])]
    last = [
        one.name for one in table.columns if one.name not in others + ignored and (one.heading or not is_empty(one))
    ]
    aims = [one.name for one in table.find_all(columns.target or last[-1:])]
    columns = replace(columns, target=list(dict.fromkeys(aims + others)), task="regression")
    aims = [name for name in aims if name not in others] or aims
    if len(aims) > 1 and wishes.goal != "explore":
        raise InputError(f"Only one --target can be the one to {wishes.goal}. Give the others to --limit or --ignore.")
    if wishes.bounds and all(is_empty(table.find(name)) for name in columns.target or ()):
        runs, notations = _design(table, wishes, settings.seed or 0)
    else:
        runs, notations = _advice(table, wishes, columns, settings, aims[0] if aims else None)
    _write(table, runs, notations, Path(data), out, reading)


def _table(data: str, reading: Reading, wishes: Wishes, outputs: list[str]) -> "Table":
    """DATA's; or, before there are runs, one without rows."""
    from rbfga.cli.data import load_table
    from rbfga.cli.ranges import named_bounds
    from rbfga.problems import PROBLEMS
    from rbfga.tables.continuing import empty_table, header_alone

    path, names = Path(data), list(named_bounds(wishes.bounds or ()))
    if (not path.exists() and data not in PROBLEMS) or (path.is_file() and not path.stat().st_size):
        if not names:
            raise InputError(f"{data} is missing or empty. For a first design, give each input --bounds NAME=LOW:HIGH.")
        note(f"{data} has no runs yet.")
        return empty_table(list(dict.fromkeys(names + outputs)))
    try:
        return load_table(data, reading, names)
    except InputError:
        if not names or (table := header_alone(path, reading.separator, reading.sheet, reading.encoding)) is None:
            raise
        return table


def _space(
    table: "Table", wishes: Wishes, usual: dict[str, "Input | None"], notations: dict[str, "Notation"]
) -> "Space":
    from rbfga.cli.ranges import described, input_for, named_bounds
    from rbfga.design.suggesting import checked_space
    from rbfga.network.notation import Notation

    given = {table.find(name).name: text for name, text in named_bounds(wishes.bounds or ()).items()}
    whole = [column.name for column in table.find_all(wishes.whole or ())]
    if strays := [name for name in [*given, *whole] if name not in usual]:
        raise InputError(f"{strays[0]!r} is no input. The inputs: {', '.join(map(repr, usual))}. Check --target.")
    written = {name: notations.get(name, Notation()) for name in usual}
    inputs = [input_for(name, given.get(name), one, table, written[name], name in whole) for name, one in usual.items()]
    note(f"Bounds: {'; '.join(described(one, table, written[one.name]) for one in inputs)}")
    return checked_space(inputs)


def _design(table: "Table", wishes: Wishes, seed: int) -> tuple["pd.DataFrame", dict[str, "Notation"]]:
    """Runs that fill the space, where none has a result."""
    import numpy as np

    from rbfga.cli.ranges import named_bounds
    from rbfga.design.choosing import Chooser
    from rbfga.design.suggesting import check_runs, found
    from rbfga.estimators.next_runs import as_table
    from rbfga.network.notation import Notation
    from rbfga.tables import match

    names = [table.find(name).name for name in named_bounds(wishes.bounds or ())]
    space = _space(table, wishes, dict.fromkeys(names), {})
    check_runs(wishes.runs, is_first=not len(table.blank))
    failed = none = np.empty((0, space.axes))
    if len(table.blank):
        levels = {one.name: one.levels for one in space.inputs if one.is_category}
        failed = space.points(match(table, names, levels)[~table.blank].to_numpy(object))
        note(f"None of the {len(failed):,} row(s) has a result. They count as failed runs.")
    note("These runs fill the space evenly.")
    points = Chooser(space, np.random.default_rng(seed), none, failed, none).filling(wishes.runs)
    notation = Notation(decimal=table.columns[0].spelling.decimal or table.columns[0].spelling.proven_decimal)
    notations = {one.name: notation for one in space.inputs if not one.is_category}
    return as_table(space, found(space, points, wishes.runs), True), notations


def _advice(
    table: "Table", wishes: Wishes, columns: Columns, settings: Settings, target: str | None
) -> tuple["pd.DataFrame", dict[str, "Notation"]]:
    import pandas as pd

    from rbfga import RBFRegressor
    from rbfga.cli.data import dataset_of, named_gradients
    from rbfga.cli.ranges import limits_for, named_bounds
    from rbfga.design.suggesting import check_runs, usual_inputs
    from rbfga.estimators.next_runs import given_ledger
    from rbfga.network.notation import as_numbers, attached
    from rbfga.parallel.cluster import on_cluster

    check_runs(wishes.runs, is_first=False)
    named = [*named_bounds(wishes.bounds or ()), *(wishes.whole or ())]  # these are inputs, whatever they look like
    columns = replace(columns, keep=[*(columns.keep or ()), *named])
    dataset = dataset_of(table, columns, gradients=wishes.gradient or (), partial_rows=True)
    notations, model = attached(dataset.X), RBFRegressor()
    limits = limits_for(wishes.limit or (), table, notations)
    # An outstanding run is what an optimiser looks for, so none is left out as wild.
    model.set_params(loss="auto" if wishes.goal == "explore" else "squared")
    model.set_params(**settings.parameters(model.get_params(deep=False)))
    with on_cluster(settings.scheduler), showing_progress("Fitting") as update:
        model.set_params(search__callback=lambda record: update(record.progress, record.phase))
        model.fit(dataset.X, dataset.y, gradients=named_gradients(dataset))
    X = pd.concat([dataset.X, dataset.failed], ignore_index=True)
    y = pd.DataFrame(dataset.y).reindex(X.index)
    if len(X) > len(dataset.X):
        note(f"The {len(X) - len(dataset.X):,} row(s) without a result count as failed runs. Their region is avoided.")
    usual = usual_inputs(model.network_, given_ledger(model.network_, X, y))
    space = _space(table, wishes, {one.name: one for one in usual}, notations)
    bounds = {one.name: one for one in space.inputs}
    runs = model.suggest(wishes.runs, bounds, wishes.goal, target=target, limits=limits, X=X, y=y)
    numbers = {one.name: as_numbers(runs[one.name], one.name) for one in space.inputs if one.name in notations}
    _show_expected(model, runs, dataset.targets, limits)
    return runs.assign(**{name: values for name, values in numbers.items() if runs[name].dtype.kind in "mM"}), notations


def _show_expected(model: Any, runs: "pd.DataFrame", targets: list[str], limits: dict[str, list[float]]) -> None:
    predicted, std = (part.reshape(len(runs), -1) for part in model.predict(runs, return_std=True))
    for output, name in enumerate(targets[:6]):
        values = [
            f"{mean:.4g} ± {error:.2g}" for mean, error in zip(predicted[:6, output], std[:6, output], strict=True)
        ]
        note(f"Expected {name!r}: {', '.join(values)}{', ...' * (len(runs) > 6)}")
    for name, (low, high) in limits.items():
        if not ((low <= (values := predicted[:, targets.index(name)])) & (values <= high)).any():
            note(f"No run is expected to keep the limit on {name!r}. These have the best chance.")


def _is_standard_output(path: Path) -> bool:
    with suppress(OSError, ValueError):
        return path.is_file() and os.path.samestat(os.fstat(sys.stdout.fileno()), path.stat())
    return False


def _write(
    table: "Table",
    runs: "pd.DataFrame",
    notations: dict[str, "Notation"],
    data: Path,
    out: Path | None,
    reading: Reading,
) -> None:
    from rbfga.tables import write_table
    from rbfga.tables.continuing import appendix, as_lines, continued

    suffix = out.suffix.lower() if out else ""
    cells = continued(table, runs, notations, as_text=suffix not in TYPED)
    separator = "\t" if suffix in (".tsv", ".tab") else table.separator if table.separator in set(";\t|") else ","
    if out is None:
        is_data = _is_standard_output(data)
        text = appendix(data, table, cells, reading.encoding) if is_data else as_lines(table, cells, separator).encode()
        sys.stdout.flush()
        sys.stdout.buffer.write(text)
        sys.stdout.buffer.flush()
        return
    if suffix in TYPED:
        write_table(cells, out)
    else:
        with replacing(out) as temporary:
            temporary.write_bytes(as_lines(table, cells, separator).encode())
    note(f"Wrote {out}")

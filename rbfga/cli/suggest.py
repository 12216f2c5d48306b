"""`rbfga suggest`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from rbfga.cli.options import Columns, DataSource, Reading, Wishes
from rbfga.cli.settings import Settings
from rbfga.files import check_writable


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
    """Write the runs to make next, in DATA's columns. DATA need not exist yet.

    Rows without a result have failed, unless they are --pending.
    """
    from rbfga.cli.proposals import Request, proposed
    from rbfga.cli.roles import roles_of
    from rbfga.cli.sheet import load_queue, load_runs, write_runs
    from rbfga.design.suggesting import check_goal

    check_goal(wishes.goal)
    if (out := None if out == Path("-") else out) is not None:
        check_writable(out, data, wishes.pending or data)
    table = load_runs(data, reading, columns, wishes)
    queue = load_queue(wishes.pending, data, table, reading)
    runs, notations = proposed(Request(table, queue, roles_of(table, columns, wishes), wishes, settings))
    write_runs(table, runs, notations, Path(data), out, reading)

"""Arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from rbfga.errors import InputError

MOST_DEFAULT_JOBS = 8

ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model file from `rbfga fit`.")]
DataSource = Annotated[
    str, Argument(metavar="DATA", help="A CSV, TSV, text, xlsx or Parquet file, or a built-in problem such as sinc.")
]
OptionalData = Annotated[
    str | None, Argument(metavar="DATA", help="Rows to show with the model: a file or a built-in problem.")
]
FrontPoint = Annotated[
    int | None,
    Option("--centers", metavar="K", min=1, help="Use the front's largest network with at most K units."),
]
Seed = Annotated[int, Option(metavar="N", min=0, max=2**32 - 1, help="Seed of the search.")]
Jobs = Annotated[
    int | None,
    Option(metavar="N", help="Workers; -1 for every core.", show_default=f"the cores, {MOST_DEFAULT_JOBS} at most"),
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")]


def workers(jobs: int | None, scheduler: str | None = None) -> int:
    """joblib's `n_jobs` for --jobs. On a cluster, the default is all of its workers."""
    from joblib import cpu_count

    if jobs == 0:
        raise InputError("--jobs cannot be 0. Give a number of workers, or -1 for every core.")
    return jobs or (-1 if scheduler else min(cpu_count(), MOST_DEFAULT_JOBS))


def check_level(level: float | None) -> None:
    if level is not None and not 0 < level < 1:
        raise InputError(f"--interval takes a share between 0 and 1, not {level:g}. For 90%, give 0.9.")


def _column_option(help: str) -> Any:
    return Option(metavar="COLUMN", help=help, rich_help_panel="Columns (a name, a position from 1, 3:8 or 'y*')")


@dataclass(frozen=True)
class Columns:
    """Which columns a fit uses."""

    target: Annotated[list[str] | None, _column_option("What to predict; the last column by default. Repeatable.")] = (
        None
    )
    ignore: Annotated[list[str] | None, _column_option("Leave a column out. Repeatable.")] = None
    categorical: Annotated[list[str] | None, _column_option("Read a column's numbers as categories. Repeatable.")] = (
        None
    )
    keep: Annotated[list[str] | None, _column_option("Use a column that looks like a row index. Repeatable.")] = None
    task: Annotated[
        str,
        Option("--task", metavar="TASK", help="regression or classification; auto takes a text target for classes."),
    ] = "auto"


def _file_option(*names: str, help: str, metavar: str | None = None) -> Any:
    return Option(*names, metavar=metavar, help=help, rich_help_panel="The file (worked out unless given)")


@dataclass(frozen=True)
class Reading:
    """The options of `read_table`."""

    header: Annotated[bool | None, _file_option("--header/--no-header", help="Whether a row names the columns.")] = None
    separator: Annotated[str | None, _file_option(metavar="CHAR", help="One character, tab or space.")] = None
    decimal: Annotated[str | None, _file_option(metavar="MARK", help="A point or a comma.")] = None
    day_first: Annotated[bool | None, _file_option("--day-first/--month-first", help="How to read 01/02/2024.")] = None
    sheet: Annotated[str | None, _file_option(metavar="NAME", help="A workbook's sheet, by name or position.")] = None
    encoding: Annotated[str | None, _file_option(metavar="NAME", help="Such as utf-8 or cp1252.")] = None


def _repeatable(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=f"{help} Repeatable.")


@dataclass(frozen=True)
class Wishes:
    """What `suggest` is asked for."""

    runs: Annotated[int, Option(metavar="N", min=1, help="How many runs.")] = 1
    goal: Annotated[
        str, Option("--goal", metavar="GOAL", help="explore, to improve the model; or minimize or maximize the target.")
    ] = "explore"
    bounds: Annotated[
        list[str] | None, _repeatable("INPUT=RANGE", "speed=1:9, size=2,4,8 or alloy=steel,brass; else as in DATA.")
    ] = None
    whole: Annotated[list[str] | None, _repeatable("INPUT", "An input that takes whole numbers only.")] = None
    limit: Annotated[list[str] | None, _repeatable("RULE", "For a result: 'stress<=200' or '50<=stress<=200'.")] = None
    pending: Annotated[
        Path | None, Option(metavar="FILE", help="Runs under way. With DATA itself, all rows without a result are.")
    ] = None
    gradient: Annotated[list[str] | None, _repeatable("COLUMN", "Columns of derivatives, as for fit.")] = None


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass, such as `Reading`, as one parameter. Typer sees its fields as options."""
    groups: dict[str, type] = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += inspect.signature(parameter.annotation).parameters.values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def flat(**options: Any) -> None:
        for name, group in groups.items():
            options[name] = group(**{field: options.pop(field) for field in inspect.signature(group).parameters})
        command(**options)

    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    flat.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    flat.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return flat

"""The table of runs as a file, which need have no rows yet, or not even exist: reading it, and adding to it."""

import os
import re
import sys
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

import pandas as pd
import pyarrow as pa

from rbfga.cli.console import note
from rbfga.cli.data import load_table
from rbfga.cli.options import Columns, Reading, Wishes
from rbfga.cli.ranges import named_bounds, named_limits
from rbfga.errors import InputError
from rbfga.estimators.gradients import SPELLINGS
from rbfga.files import replacing
from rbfga.network.notation import Notation
from rbfga.problems import PROBLEMS
from rbfga.tables import Table, write_table
from rbfga.tables.continuing import appendix, as_lines, continued, empty_table, header_alone
from rbfga.tables.identifiers import is_named_as_run_number
from rbfga.tables.sources import named_separator
from rbfga.tables.table import check_decimal
from rbfga.tables.values import Spelling, decimal_mark, is_quantity

TYPED = (".xlsx", ".parquet", ".pq", ".xls", ".xlsm", ".xlsb", ".ods")  # `write_table` writes these, or says why not
_RANGE = re.compile(r":|\.\.")


def _is_blank(path: Path) -> bool:
    """Of no bytes, or of just the mark and the line end that an editor or `echo` leaves."""
    return path.is_file() and path.stat().st_size < 8 and not path.read_bytes().strip(b"\xef\xbb\xbf \r\n")


def load_runs(data: str, reading: Reading, columns: Columns, wishes: Wishes) -> Table:
    """DATA's table; or, before there are runs, one without rows."""
    check_decimal(reading.decimal)
    path, bounds = Path(data), named_bounds(wishes.bounds or ())
    is_new = (not path.exists() and data not in PROBLEMS) or _is_blank(path)
    if not is_new and len((table := _rows_or_header(data, reading, list(bounds))).blank):
        return table
    if not bounds:
        state = "is missing or empty" if is_new else "has no runs"
        raise InputError(f"{data} {state}. For a first design, give each input --bounds NAME=LOW:HIGH.")
    if is_new:
        note(f"{data} has no runs yet.")
        table = empty_table(_first_names(bounds, columns, wishes), _separator(reading, ""))
    # No cell shows the decimal mark yet, but bounds such as 1,5:8 may.
    ends = pa.array([end for text in bounds.values() if _RANGE.search(text) for end in _RANGE.split(text)], pa.string())
    spelling = Spelling(reading.decimal, reading.day_first, decimal_mark(ends) if table.separator == ";" else None)
    return replace(table, columns=[replace(column, spelling=spelling) for column in table.columns])


def load_queue(path: Path | None, data: str, table: Table, reading: Reading) -> Table | None:
    """The table of --pending. It may be DATA's own, or have no rows."""
    if path is None:
        return None
    if path.resolve() == Path(data).resolve():
        return table
    if not path.exists():
        raise InputError(f"There is no file {path} for --pending. Check the path; an empty file will do.")
    try:
        return empty_table([]) if _is_blank(path) else _rows_or_header(str(path), replace(reading, sheet=None), [])
    except InputError as error:
        raise InputError(f"--pending: {error}") from error


def _rows_or_header(source: str, reading: Reading, known_names: list[str]) -> Table:
    try:
        return load_table(source, reading, known_names)
    except InputError:
        if (table := header_alone(Path(source), reading.separator, reading.sheet, reading.encoding)) is None:
            raise
        return table


def _first_names(bounds: dict[str, str], columns: Columns, wishes: Wishes) -> list[str]:
    """A new file has a column for each one that the options name, so that the same command serves in every round."""
    limited = [name for name, _, _ in named_limits(wishes.limit or ())]
    results = [*limited, *(columns.target or ["result"])]
    ranged = [name for name, text in bounds.items() if _RANGE.search(text)]
    slopes = [name for given in wishes.gradient or () for name in _slope_names(given, results, ranged)]
    given = [name for name in [*results, *slopes, *(columns.ignore or ())] if name not in bounds]
    unclear = [name for name in given if {"*", "?"} & set(name) or _RANGE.search(name) or is_quantity([name])[0]]
    names = list(bounds)
    for name in given:
        names += [name] * (name not in unclear and empty_table(names).named(name) is None)
    table = empty_table(names)
    for reference in unclear:
        try:
            table.find_all([reference])
        except InputError as error:
            raise InputError(
                f"There are no columns yet for {reference!r} to stand for. Name each, or start the file with a header."
            ) from error
    counts = [one.name for one in table.find_all(columns.ignore or ()) if is_named_as_run_number(one)]
    return list(dict.fromkeys(counts[:1] + names))


def _slope_names(reference: str, results: list[str], inputs: list[str]) -> list[str]:
    """The derivatives that a pattern matches, in the first spelling that it does; or else the reference itself."""
    for spelling in SPELLINGS:
        names = [spelling.format(result, name) for result in results for name in inputs]
        if found := [name for name in names if fnmatchcase(name, reference.replace("[", "[[]"))]:
            return found
    return [reference]


def _separator(reading: Reading, found: str) -> str:
    if reading.separator:
        return named_separator(reading.separator)
    return found if found in set(",;\t|") else ";" if reading.decimal == "," else ","


def _is_standard_output(path: Path) -> bool:
    with suppress(OSError, ValueError):
        return path.is_file() and os.path.samestat(os.fstat(sys.stdout.fileno()), path.stat())
    return False


def write_runs(
    table: Table, runs: pd.DataFrame, notations: dict[str, Notation], data: Path, out: Path | None, reading: Reading
) -> None:
    suffix = out.suffix.lower() if out else ""
    notations = {name: replace(one, decimal=reading.decimal or one.decimal) for name, one in notations.items()}
    cells = continued(table, runs, notations, as_text=suffix not in TYPED)
    separator = "\t" if suffix in (".tsv", ".tab") else _separator(reading, table.separator)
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

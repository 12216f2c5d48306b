"""New rows for a table, in its own columns and notation, so that they can be pasted below the old ones."""

import codecs
import csv
import io
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rbfga.errors import InputError
from rbfga.network.notation import Notation, as_kind
from rbfga.tables.identifiers import Numbering
from rbfga.tables.layout import row_cells
from rbfga.tables.sources import read_grid
from rbfga.tables.table import Table
from rbfga.tables.values import NO_NUMBER, Column
from rbfga.tables.writing import inert

_AROUND_DIGITS = re.compile(r"[-+(]?([^\d.,+-]*)[-+]?[\d.,' ]*\d(?:[eEdD][-+]?\d+)?\.?(.*?)\)?")


def empty_table(names: list[str], separator: str = ",") -> Table:
    nothing = pa.chunked_array([], pa.string())
    columns = [Column(name, at, name, nothing, np.arange(0)) for at, name in enumerate(names, 1)]
    return Table(columns, True, np.zeros(0, bool), [], separator)


def header_alone(path: Path, separator: str | None, sheet: str | None, encoding: str | None) -> Table | None:
    """The columns of a file that has one line."""
    grid = read_grid(path, separator, sheet, encoding)
    if grid.named:
        return None if len(grid.cells) else empty_table(grid.cells.column_names)
    lines = [[cell.strip() for cell in row_cells(grid.cells, row)] for row in range(min(len(grid.cells), 100))]
    filled = [line for line in lines if any(line)]
    return empty_table(filled[0], grid.separator) if len(filled) == 1 else None


def number_like(text: str, column: Column | None, notation: Notation) -> float:
    """A number from the command line: a plain one, or else written as in the column."""
    try:
        if notation.kind == "number" and not notation.percent:
            return float(text)
    except ValueError:
        pass
    cell = replace(column or empty_table([""]).columns[0], cells=pa.chunked_array([[text]]), lines=np.ones(1, int))
    try:
        return float(replace(cell, original=None, known=notation).numbers([], "")[0][0])
    except InputError as error:
        form = "percentage" if notation.percent else notation.kind
        raise InputError(f"{text!r} is not a {form}. Write it as the table does.") from error


def continued(table: Table, runs: pd.DataFrame, notations: Mapping[str, Notation], as_text: bool) -> pd.DataFrame:
    """`runs` has numbers, categories or labels for some columns. The other cells are empty."""
    cells: dict[str, Any] = {}
    for column in table.columns:
        if column.name not in runs:
            cells[column.name] = [None] * len(runs)
        elif column.name not in notations:
            cells[column.name] = [inert(str(cell)) if as_text else cell for cell in runs[column.name]]
        elif as_text:
            cells[column.name] = spelled(runs[column.name].to_numpy(float), column, notations[column.name])
        else:
            cells[column.name] = as_kind(runs[column.name].to_numpy(), notations[column.name].kind)
    return pd.DataFrame(cells)


def next_numbers(column: Column, table: Table, queue: Table | None, count: int) -> list[int | str]:
    """Run numbers past the greatest in the table's column, or in its namesake among the runs that are queued."""
    namesake = queue.named(column.name) if queue else None
    used = [found for one in (column, namesake) if one and (found := Numbering.of(one)) and found.numbers]
    last = max((max(one.numbers) for one in used), default=np.count_nonzero(~table.blank))
    return [(used[0] if used else Numbering(())).label(int(last) + 1 + at) for at in range(count)]


def spelled(values: np.ndarray, column: Column, notation: Notation) -> list[str]:
    """As the column's last cell is written."""
    last = "".join(column.text(NO_NUMBER).drop_null()[-1:].to_pylist())
    if notation.kind == "date":
        clock = " %H:%M:%S" if (values % 1).any() or ":" in last else ""
        found = re.match(r"\d\d?([-/.])\d\d?[-/.]", last)
        parts = ("%d", "%m", "%Y") if notation.day_first else ("%m", "%d", "%Y")
        day = found[1].join(parts) if found and notation.day_first is not None else "%Y-%m-%d"
        return list(as_kind(values, "date").strftime(day + clock))
    if notation.kind == "time":
        clocks = [f"{s // 3600}:{s // 60 % 60:02}:{s % 60:02}" for s in (3600 * values).round().astype(int)]
        return [clock[:-3] if notation.unit == "h:mm" else clock for clock in clocks]
    around = _AROUND_DIGITS.fullmatch(last)
    before, after = around.groups() if around and notation.unit and not column.unit else ("", "")
    after = "%" if notation.percent and "%" not in before + after else after
    numbers = values * (100 if notation.percent else 1)
    digits = [f"{abs(number):.15g}".replace(".", notation.decimal or ".") for number in numbers]
    return [f"{'-' * int(number < 0)}{before}{text}{after}" for number, text in zip(numbers, digits, strict=True)]


def as_lines(table: Table, cells: pd.DataFrame, separator: str, header: bool = True, end: str = "\n") -> str:
    """`cells` are text, from `continued`."""
    writer = csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=end)
    if header and table.has_header:
        writer.writerow(inert(column.heading) for column in table.columns)
    gap = "NA" if separator == " " else ""  # a run of spaces is one separator
    writer.writerows([gap if pd.isna(cell) else cell for cell in row] for row in cells.itertuples(index=False))
    return text.getvalue()


def appendix(path: Path, table: Table, cells: pd.DataFrame, encoding: str | None) -> bytes:
    """The bytes that add these rows to the table's own file."""
    old = path.read_bytes()
    is_new = not old.removeprefix(codecs.BOM_UTF8).strip()
    has_footer = any("below the table" in note for note in table.notes)
    if has_footer or b"\0" in old or not table.separator:
        raise InputError(
            f"Rows can be appended only to plain text that ends with its table, and {path} is not. Use --out."
        )
    end = "\r\n" if b"\r\n" in old else "\n"
    text = end * (not is_new and not old.endswith((b"\n", b"\r"))) + as_lines(
        table, cells, table.separator, is_new, end
    )
    encoding = encoding or ("utf-8" if old.decode(errors="replace").encode() == old else "cp1252")
    try:
        return text.encode(encoding.removesuffix("-sig") if old else encoding)
    except (UnicodeError, LookupError) as error:
        raise InputError(f"The new rows cannot be written in {encoding}. Give --encoding, or use --out.") from error

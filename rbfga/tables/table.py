"""A file's named columns."""

import re
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rbfga.errors import InputError
from rbfga.files import PathLike
from rbfga.tables.layout import find_layout, row_cells
from rbfga.tables.sources import NO_SEPARATOR, Grid, read_grid
from rbfga.tables.values import Column, Spelling, decimal_mark, key


@dataclass
class Table:
    """Columns in the file's order, and notes on what was skipped. Rows whose cells are all empty are `blank`."""

    columns: list[Column]
    has_header: bool
    blank: np.ndarray
    notes: list[str]
    separator: str = ""  # of a text file

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def named(self, name: str) -> Column | None:
        """The column with this name, or else the only one that has it in another case or spacing."""
        if name in self._by_name:
            return self._by_name[name]
        alike = [column for column in self.columns if key(column.name) == key(name)]
        return alike[0] if len(alike) == 1 else None

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    def suggest(self, name: str) -> str:
        names = {key(known): known for known in self.names}
        close = get_close_matches(key(name), names, n=1)
        listing = ", ".join(map(repr, self.names[:20])) + (", ..." if len(self.names) > 20 else "")
        return (f"Did you mean {names[close[0]]!r}? " if close else "") + f"The columns are {listing}."

    def find(self, reference: str | int) -> Column:
        """The column that a user means by a name or a 1-based position."""
        column = self.named(reference) if isinstance(reference, str) else None
        if column is not None:
            return column
        if not re.fullmatch(r"[-+]?\d{1,9}", str(reference)):
            raise InputError(f"There is no column {reference!r}. {self.suggest(str(reference))}")
        if not 1 <= int(reference) <= len(self.columns):
            raise InputError(f"There is no column {reference}. Positions run from 1 to {len(self.columns)}.")
        return self.columns[int(reference) - 1]

    def find_all(self, references: Iterable[str | int]) -> list[Column]:
        """As `find`; but what is no column's name may be a range, `first:last`, or a pattern with `*` and `?`."""
        found = (column for reference in references for column in self._expanded(reference))
        return list({column.name: column for column in found}.values())

    def _expanded(self, reference: str | int) -> list[Column]:
        if not isinstance(reference, str) or self.named(reference) is not None:
            return [self.find(reference)]
        for mark in re.finditer(r":|\.\.|(?<=\d)-(?=\d+$)", reference):
            with suppress(InputError):  # the mark may be part of a name
                first, last = (self.find(end).position for end in (reference[: mark.start()], reference[mark.end() :]))
                return self.columns[min(first, last) - 1 : max(first, last)]
        if not {"*", "?"} & set(reference):
            ends = reference.split(":")
            return [self.find(end) for end in (ends if len(ends) == 2 and all(ends) else [reference])]  # it refuses
        pattern = reference.replace("[", "[[]")  # brackets hold units
        found = [column for column in self.columns if fnmatchcase(column.name, pattern)]
        found = found or [column for column in self.columns if fnmatchcase(key(column.name), key(pattern))]
        if not found:
            raise InputError(f"No column matches {reference!r}. {self.suggest(reference)}")
        return found


def is_empty(column: Column) -> bool:
    return not _filled(column.cells).any()


def _filled(cells: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(pc.fill_null(pc.not_equal(cells, ""), False) if cells.type == pa.string() else cells.is_valid())


def check_decimal(decimal: str | None) -> None:
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal takes '.' or ',', not {decimal!r}.")


def read_table(
    path: PathLike,
    *,
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    known_names: Collection[str] = (),
    every_row: bool = False,
) -> Table:
    """Read CSV, TSV, whitespace-separated text, a workbook or Parquet. Options left at None are worked out.

    `known_names`, such as a model's inputs, identify the header of a file that is too short to show it.
    `every_row` is for rows to predict, of which none is skipped as a total.
    """
    check_decimal(decimal)
    grid = read_grid(Path(path), separator, sheet, encoding)
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        cells = pa.table(list(pool.map(_trim, grid.cells.columns)), grid.cells.column_names)
    if not len(cells) or not cells.num_columns:
        raise InputError(f"{path} has no rows. Export the data again.")
    grid, filled = replace(grid, cells=cells), sum(map(_filled, cells.columns), np.zeros(len(cells), np.int32))
    names, units, rows = _body(grid, filled, header, known_names, every_row)
    contiguous = len(rows) == rows[-1] + 1 - rows[0]
    cells = cells.slice(rows[0], len(rows)) if contiguous else cells.take(rows)
    originals = [column.take(rows) for column in grid.originals] if grid.originals else [None] * len(units)
    spelling, lines = Spelling(decimal, day_first, *_decimal_marks(grid, cells[:100])), rows + 1
    given = [" ".join(name.split()) for name in names or [""] * cells.num_columns]
    given = ["" if re.fullmatch(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__", name) else name for name in given]
    columns = [
        Column(name, at + 1, given[at], cells.column(at), lines, spelling, units[at], originals[at])
        for at, name in enumerate(_unique_names(given, grid.notes))
    ]
    return Table(columns, names is not None, filled[rows] == 0, grid.notes, grid.separator)


def _trim(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    textual = cells.type in (pa.string(), pa.large_string(), pa.string_view(), pa.null())
    return pc.utf8_trim_whitespace(cells.cast(pa.string())) if textual else cells


def _decimal_marks(grid: Grid, head: pa.Table) -> tuple[str | None, str | None]:
    """The mark that a file's text proves, and the one to assume where commas, or nothing, separate its cells."""
    chunks = [chunk for column in head.columns if column.type == pa.string() for chunk in column.chunks]
    text = pa.chunked_array(chunks, pa.string())
    unseparated = grid.separator in ("", NO_SEPARATOR) and not pc.any(pc.match_substring_regex(text, r"\d,\d")).as_py()
    return decimal_mark(text) if grid.separator else None, "." if grid.separator == "," or unseparated else None


def _body(
    grid: Grid, filled: np.ndarray, header: bool | None, known: Collection[str], every_row: bool
) -> tuple[list[str] | None, list[str], np.ndarray]:
    """The header's cells, the units and the numbers of the data rows."""
    if grid.named:
        return grid.cells.column_names, [""] * grid.cells.num_columns, np.arange(len(filled))
    top, units, span = find_layout(grid, filled, header, known, every_row)
    # Empty rows at the end are a spreadsheet's leftovers, but a single column that ends with "" means it.
    padded = grid.separator == NO_SEPARATOR and not filled[span.stop :].any()
    rows = np.arange(span.start, len(filled) if padded else span.stop)
    names = None if top is None else row_cells(grid.cells, top)
    if names:  # files that were joined repeat their header
        repeats = rows
        for column, name in zip(grid.cells.columns, names, strict=True):
            repeats = repeats[np.asarray(pc.equal(column.take(repeats), name).fill_null(not name))]
        if 0 < len(repeats) < np.count_nonzero(filled[rows]):
            grid.notes.append(f"Skipped {len(repeats)} repeat(s) of the header, from line {repeats[0] + 1}.")
            rows = np.setdiff1d(rows, repeats)
    width = int(np.bincount(grid.widths[rows[filled[rows] > 0]]).argmax())
    if width > 1:  # in a single column, a blank line is a missing value
        rows = rows[(filled[rows] > 0) | (grid.widths[rows] > 1)]
    used = [at for at, column in enumerate(grid.cells.columns, 1) if _filled(column)[rows].any()][-1]
    if names and grid.widths[top] == width - 1 and used == width:
        names = ["", *names[:-1]]  # R's write.table has no header cell for the row names
    elif names and grid.widths[top] < min(used, width):
        raise InputError(
            f"The header has {grid.widths[top]} cells and the rows have {width}. Check --separator, "
            "and put quotes around values that hold it."
        )
    ragged = (filled[rows] > 0) & (grid.widths[rows] < min(used, width))
    for column in grid.cells.columns[width:]:
        ragged |= _filled(column)[rows]
    if ragged.any():
        row = rows[ragged.argmax()]
        count = f"{grid.widths[row]} cell(s) where other rows have {width}"
        raise InputError(f"Line {row + 1} has {count}. Correct the line, or give --separator.")
    return names, units, rows


def _unique_names(given: list[str], notes: list[str]) -> list[str]:
    names: dict[str, None] = {}
    taken = set(given)
    for position, name in enumerate(given, 1):
        unique = name or f"column_{position}"
        while unique in names or (unique != name and unique in taken):
            unique += f"_{position}"
        if name and unique != name:
            notes.append(f"The name {name!r} repeats; column {position} is called {unique!r}.")
        names[unique] = None
    return list(names)

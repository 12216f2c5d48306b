"""Writing a table whose text stays text."""

import math
import re
import sys
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rbfga.errors import InputError
from rbfga.files import PathLike, replacing
from rbfga.text import printable

MAX_SHEET_ROWS, MAX_SHEET_COLUMNS = 1_048_575, 16_384
_FORMULA = re.compile(r"\s*(?![-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\Z)[-+=@].", re.DOTALL)


def write_table(frame: pd.DataFrame, path: PathLike | None = None) -> None:
    """Write Parquet, xlsx, TSV or else CSV, by the suffix; without a path, CSV to standard output."""
    table = pa.table([pa.array(values, from_pandas=True) for _, values in frame.items()], list(map(str, frame.columns)))
    if path is None:
        sys.stdout.flush()
        _write_text(table, sys.stdout.buffer, ",")
        sys.stdout.buffer.flush()
        return
    suffix = Path(path).suffix.lower()
    if suffix in (".xls", ".xlsm", ".xlsb", ".ods"):
        raise InputError(f"Cannot write {suffix} files. Use .xlsx, .csv, .tsv or .parquet.")
    if suffix == ".xlsx" and (len(table) > MAX_SHEET_ROWS or table.num_columns > MAX_SHEET_COLUMNS):
        raise InputError(f"A sheet holds {MAX_SHEET_ROWS:,} rows of {MAX_SHEET_COLUMNS:,} cells. Use .csv or .parquet.")
    with replacing(path) as temporary, temporary.open("wb") as stream:
        if suffix in (".parquet", ".pq"):
            from pyarrow.parquet import write_table as write_parquet

            write_parquet(table, stream)
        elif suffix == ".xlsx":
            _write_workbook(table, stream)
        else:
            _write_text(table, stream, "\t" if suffix in (".tsv", ".tab") else ",")


def _inert(text: str) -> str:
    """Text that neither a spreadsheet nor a terminal acts on. Negative numbers and a lone sign need no guard."""
    return "'" * bool(_FORMULA.match(text)) + printable(text)


def _write_text(table: pa.Table, stream: BinaryIO, separator: str) -> None:
    columns = []
    for column in table.columns:
        if pa.types.is_dictionary(column.type) or column.type in (pa.string(), pa.large_string()):
            encoded = column.cast(pa.string()).combine_chunks().dictionary_encode()
            guarded = pa.array([_inert(text) for text in encoded.dictionary.to_pylist()], pa.string())
            column = pc.take(guarded, encoded.indices)
        columns.append(column)
    names = [_inert(name) for name in table.column_names]
    # Arrow would quote every name, which trips up tools that only split lines.
    stream.write(pd.DataFrame(columns=names).to_csv(index=False, sep=separator, lineterminator="\n").encode())
    texts = [text for column in columns if column.type == pa.string() for text in column.unique().to_pylist()]
    quoting = "needed" if any(re.search(f'["\n,;{separator}]', text or "") for text in texts) else "none"
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator, quoting_style=quoting)
    pyarrow.csv.write_csv(pa.table(columns, names), stream, options)


def _write_workbook(table: pa.Table, stream: BinaryIO) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")

    def cell(value: object) -> object:
        if not isinstance(value, str | float):
            return value
        # The type is set by hand, or =1+1 would be a formula and floats would be cut to 16 digits.
        written = WriteOnlyCell(sheet, printable(str(value)))
        written.data_type = "n" if isinstance(value, float) and math.isfinite(value) else "s"
        return written

    sheet.append([cell(name) for name in table.column_names])
    for batch in table.to_batches(10_000):
        for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            sheet.append([cell(value) for value in row])
    book.save(stream)

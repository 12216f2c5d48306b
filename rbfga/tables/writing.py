"""Writing a table whose text stays text."""

import io
import re
import sys
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rbfga.errors import InputError
from rbfga.files import PathLike, replacing
from rbfga.tables.sources import spell
from rbfga.text import printable

MAX_SHEET_ROWS, MAX_SHEET_COLUMNS = 1_048_575, 16_384
_FORMULA = re.compile(r"\s*(?![-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\Z)[-+=@].", re.DOTALL)
_BEYOND_A_SHEET = re.compile(r"\.\d{3}0*[1-9]|:.*[-+]|^1[0-8]\d\d-")  # microseconds, a zone, a date before 1900


def write_table(frame: pd.DataFrame, path: PathLike | None = None) -> None:
    """Write Parquet, xlsx, TSV or else CSV, by the suffix; without a path, CSV to standard output."""
    if path is None:
        sys.stdout.flush()
        _write_text(frame, sys.stdout.buffer, ",")
        sys.stdout.buffer.flush()
        return
    suffix = Path(path).suffix.lower()
    if suffix in (".xls", ".xlsm", ".xlsb", ".ods"):
        raise InputError(f"Cannot write {suffix} files. Use .xlsx, .csv, .tsv or .parquet.")
    if suffix == ".xlsx" and (len(frame) > MAX_SHEET_ROWS or frame.shape[1] > MAX_SHEET_COLUMNS):
        raise InputError(f"A sheet holds {MAX_SHEET_ROWS:,} rows of {MAX_SHEET_COLUMNS:,} cells. Use .csv or .parquet.")
    with replacing(path) as temporary, temporary.open("wb") as stream:
        if suffix in (".parquet", ".pq"):
            from pyarrow.parquet import write_table as write_parquet

            write_parquet(_arrow(frame), stream)
        elif suffix == ".xlsx":
            stream.write(_workbook(frame))
        else:
            _write_text(frame, stream, "\t" if suffix in (".tsv", ".tab") else ",")


def _arrow(frame: pd.DataFrame) -> pa.Table:
    """A column that mixes types, as a sheet's may, becomes text."""
    arrays = []
    for _, values in frame.items():
        mixed = values.dtype == object and len(kinds := set(map(type, values.dropna()))) > 1 and kinds != {int, float}
        arrays.append(pa.array(values.map(spell, na_action="ignore") if mixed else values, from_pandas=True))
    return pa.table(arrays, list(map(str, frame.columns)))


def inert(text: str) -> str:
    """Text that neither a spreadsheet nor a terminal acts on. Negative numbers and a lone sign need no guard."""
    return "'" * bool(_FORMULA.match(text)) + printable(text)


def _write_text(frame: pd.DataFrame, stream: BinaryIO, separator: str) -> None:
    table, columns = _arrow(frame), []
    for column in table.columns:
        if pa.types.is_duration(column.type) or pa.types.is_nested(column.type) or "binary" in str(column.type):
            column = pa.chunked_array([[None if cell is None else spell(cell) for cell in column.to_pylist()]], "str")
        if pa.types.is_dictionary(column.type) or column.type in (pa.string(), pa.large_string(), pa.string_view()):
            encoded = column.cast(pa.string()).combine_chunks().dictionary_encode()
            guarded = pa.array([inert(text) for text in encoded.dictionary.to_pylist()], pa.string())
            column = pc.take(guarded, encoded.indices)
        columns.append(column)
    names = [inert(name) for name in table.column_names]
    # Arrow would quote every name, which trips up tools that only split lines.
    stream.write(pd.DataFrame(columns=names).to_csv(index=False, sep=separator, lineterminator="\n").encode())
    texts = [text for column in columns if column.type == pa.string() for text in column.unique().to_pylist()]
    quoting = "needed" if any(re.search(f'["\n,;{separator}]', text or "") for text in texts) else "none"
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator, quoting_style=quoting)
    pyarrow.csv.write_csv(pa.table(columns, names), stream, options)


def _workbook(frame: pd.DataFrame) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book, content = Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet("Sheet1")

    def cell(value: Any) -> object:
        """What a sheet would round or refuse, such as a 16-digit id or a time with a zone, is written as text."""
        if isinstance(value, bool | date | time | timedelta) and not _BEYOND_A_SHEET.search(str(value)):
            return value
        # The type is set by hand, or =1+1 would be a formula and floats would be cut to 16 digits.
        written = WriteOnlyCell(sheet, printable(spell(value)))
        short = isinstance(value, int | Decimal) and Decimal(f"{value:.15g}") == value
        written.data_type = "n" if short or (isinstance(value, float) and abs(value) < float("inf")) else "s"
        return written

    try:
        sheet.append([cell(str(name)) for name in frame.columns])
        for row in frame.itertuples(index=False, name=None):
            sheet.append([None if pd.isna(value) is True else cell(value) for value in row])
        book.save(content)
    finally:
        with suppress(Exception):  # left open on a full disk, the sheet would print tracebacks when it is collected
            sheet.close()
    return content.getvalue()

"""From a file to its cells, with no opinion yet on headers or types."""

import csv
import datetime
import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from rbfga.errors import InputError
from rbfga.tables.values import is_quantity

MAX_BYTES = 4 * 10**9
MAX_COLUMNS = 10_000
MAX_SHEET_CELLS = 50_000_000
SAMPLE_BYTES = 2**20
NO_SEPARATOR = "\x1f"  # for a single column: a character that no text holds
# A table has too few words to tell code pages apart: offered more of them, the detector reads Größe as Chinese.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_NOT_WESTERN = re.compile(r"[^\0-\x7f]{3}|[ðþýÐÞÝŸ]|[a-z][³¹¿][a-z]{2}|£[à-ÿ]|[ìòù][a-z]|ñ[^aeiouáéíóú]")


@dataclass
class Grid:
    """Every row of a file, titles and blank lines included, so that row i is line i + 1."""

    cells: pa.Table
    widths: np.ndarray  # the number of cells that each row really had
    separator: str = ""
    named: bool = False  # the format itself holds the names
    notes: list[str] = field(default_factory=list)
    originals: list[pa.ChunkedArray | np.ndarray] | None = None  # each column with its types, where cells have any


def read_grid(path: Path, separator: str | None, sheet: str | int | None, encoding: str | None) -> Grid:
    """Read a workbook, a Parquet file or text, told apart by content because exports often carry the wrong suffix."""
    try:
        _check_limit(path.stat().st_size, MAX_BYTES, "bytes")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _read_workbook(data, sheet)
    if data.startswith(b"PAR1") and (data.endswith(b"PAR1") or path.suffix.lower() == ".parquet"):
        return _read_parquet(data)
    return _read_text(data, separator, encoding)


def _check_limit(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(f"The file has {size:,} {what}, and the limit is {limit:,}. Split it, or use the Python API.")


def _read_parquet(data: bytes) -> Grid:
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(pa.BufferReader(data))
        _check_limit(file.metadata.num_columns, MAX_COLUMNS, "columns")
        _check_limit(8 * file.metadata.num_rows * file.metadata.num_columns, MAX_BYTES, "bytes unpacked")
        cells = file.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"The Parquet file is damaged ({error}). Export it again.") from error
    return Grid(cells, np.full(len(cells), cells.num_columns), named=True, originals=cells.columns)


def _read_workbook(data: bytes, sheet: str | int | None) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        _check_workbook_size(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [meta.name for meta in book.sheets_metadata if meta.visible == SheetVisibleEnum.Visible]
        if sheet is not None:
            by_position = {str(at): name for at, name in enumerate(book.sheet_names, 1)}
            chosen = (by_position | {name.casefold(): name for name in book.sheet_names}).get(str(sheet).casefold())
            if chosen is None:
                raise InputError(f"There is no sheet {sheet!r}. Give --sheet one of {book.sheet_names}.")
            names = [chosen]
        sheets = [found for name in names if (found := book.get_sheet_by_name(name, load_merged_cells=False)).start]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"The workbook is damaged or locked ({error}). Save it again as xlsx or CSV.") from error
    sheets = [found for found in sheets if min(found.height, found.width) > 1] or sheets
    if len(sheets) > 1:
        raise InputError(f"Several sheets hold data: {[found.name for found in sheets]}. Choose one with --sheet.")
    if not sheets:
        raise InputError("The sheet is empty. Save the data again, or choose another with --sheet.")
    rows = sheets[0].to_python(skip_empty_area=False)
    rows = [[int(c) if isinstance(c, float) and c.is_integer() and abs(c) < 2**53 else c for c in row] for row in rows]
    notes = [f"Read sheet {sheets[0].name!r}."] if len(book.sheet_names) > 1 else []
    cells = _from_rows([list(map(spell, row)) for row in rows])
    return Grid(cells, np.full(len(rows), len(rows[0])), notes=notes, originals=list(np.array(rows, object).T))


def _check_workbook_size(data: bytes) -> None:
    """A sheet is loaded as one rectangle, so a stray cell in its far corner would exhaust memory."""
    if not data.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check_limit(sum(part.file_size for part in archive.infolist()), MAX_BYTES, "bytes unpacked")
        for name in archive.namelist():
            with archive.open(name) as part:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', part.read(4096))
            if corner:
                width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(corner[1])))
                _check_limit(width * int(corner[2]), MAX_SHEET_CELLS, "cells in a sheet's used range")


def spell(value: object) -> str:
    """A typed cell as text, with a duration in hours, minutes and seconds."""
    if isinstance(value, datetime.timedelta):
        hours, rest = divmod(abs(value), datetime.timedelta(hours=1))
        return f"{'-' * (value.days < 0)}{hours}:{str(rest).partition(':')[2]}"
    return str(value)


def _from_rows(rows: Sequence[Sequence[str]]) -> pa.Table:
    _check_limit(max(map(len, rows)), MAX_COLUMNS, "columns")
    return pa.table({f"f{at}": pa.array(cells) for at, cells in enumerate(zip_longest(*rows, fillvalue=""))})


def _read_text(data: bytes, separator: str | None, encoding: str | None) -> Grid:
    if encoding or not data.isascii():
        import chardet

        detected = encoding or chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)["encoding"]
        try:
            text = data.decode(detected or "utf-8").removeprefix("\ufeff")
        except (UnicodeError, LookupError) as error:
            raise InputError(f"Cannot read the file as text ({error}). If it is text, give its --encoding.") from error
        if not encoding and "1252" in str(detected) and (odd := _NOT_WESTERN.search(text)):
            raise InputError(f"The file is not UTF-8, and {odd[0]!r} looks misread. Give --encoding, such as cp1250.")
        data = text.encode()
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    data = data.replace(b"\0", b"")
    if not data or data.isspace():
        raise InputError("The file is empty. Export the data again.")
    try:
        return _parse(data, named_separator(separator) if separator else _sniff(_sample(data)))
    except (csv.Error, pa.ArrowInvalid) as error:
        raise InputError(f"Cannot split the file into cells ({error}). Check its quotes, or --separator.") from error


def named_separator(given: str) -> str:
    separator = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}.get(given.lower(), given)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise InputError(f"--separator takes one character, 'tab' or 'space', not {given!r}.")
    return separator


def _sample(data: bytes) -> list[str]:
    lines = data[:SAMPLE_BYTES].decode(errors="ignore").split("\n")
    whole = lines[:-1] if len(data) > SAMPLE_BYTES else lines
    return [line for line in whole[:400] if line.strip() and not line.startswith("```")] or [lines[0]]


def _sniff(lines: list[str]) -> str:
    """CleverCSV's choice, except for what it misreads: runs of spaces, and decimal commas with no other separator."""
    import clevercsv

    body = lines[len(lines) // 2 :][-30:]  # past any title
    if not re.search(r"[\s,;|]", lines[0]) and re.search(r"[^-+\d.,\seEdD]", body[-1]) and is_quantity(body).all():
        return NO_SEPARATOR  # one column of cells such as 500 g
    if (spaced := _is_spaced(body) and not re.fullmatch(r"\S*[,;]\S*", lines[0])) or _is_tabbed(body):
        return " " if spaced else "\t"
    if "," not in lines[0] and all(re.fullmatch(r"\s*(-?\d+(,\d+)?|[^,;\t|]*)\s*", line) for line in lines):
        return NO_SEPARATOR
    # Long rows say no more than their beginnings, and the detector is slow.
    sample = "\n".join(body[: max(2, 4000 // len(body[0]))] + [line for line in lines[:1] if len(body) < 3])
    dialect = clevercsv.Detector().detect(sample + "\n", delimiters=list(",;\t|"), method="consistency")
    if dialect is None:
        raise InputError("Cannot tell what separates the cells. Give it with --separator.")
    return dialect.delimiter or NO_SEPARATOR


def _is_tabbed(lines: list[str]) -> bool:
    return "\t" in lines[0] and len({line.count("\t") for line in lines}) == 1 and not re.search("[,;]\t", lines[0])


def _is_spaced(lines: list[str]) -> bool:
    if _is_tabbed(lines) and not re.search(r"\d  +-?\d", lines[0]):
        return False
    rows = [re.findall(r'(?:"[^"]*"|\S)+', line) for line in lines if not line.startswith("#")]
    cells = [cell for row in rows for cell in row if not cell.startswith('"')]
    number = re.compile(r"[-+]?(\d+[.,]?|[.,])\d*([eEdD][-+]?\d+)?(?<!,)")
    others = [cell for cell in cells if not number.fullmatch(cell)]
    spaced = 2 * sum(len(row) > 1 for row in rows) > len(rows) and len(cells) - len(others) >= len(rows) / 2
    tabbed = _is_tabbed(lines[:-1] or lines) and len(set(map(len, rows))) > 1
    return spaced and not tabbed and 4 * sum(bool(re.search("[,;|]", cell)) for cell in others) < len(rows)


def _single_spaced(data: bytes) -> bytes:
    lines = data.split(b"\n")
    width = len(_sample(data)[-1].split())
    for at, line in enumerate(lines[:50]):
        lines[at] = line.strip().lstrip(b"#%")  # as NumPy and MATLAB write headers
        names = re.split(rb"\s\s+|\t", lines[at].strip())
        if len(names) == width and b'"' not in line:  # aligned names may hold single spaces
            lines[at] = b" ".join(b'"%s"' % name for name in names)
    return b"\n".join([b" ".join(line.split()) for line in lines])


def _parse(data: bytes, separator: str) -> Grid:
    if separator == " ":
        data = _single_spaced(data)
    elif f'{separator} "'.encode() in data[:SAMPLE_BYTES]:
        data = data.replace(f'{separator} "'.encode(), f'{separator}"'.encode())  # Arrow opens no quote after a space
    # Arrow pads an empty line to full width; a blank cell keeps it apart from a row of bare separators.
    if data.startswith(b"\n") or b"\n\n" in data or not data.endswith(b"\n"):
        data = (b"\n" + data.rstrip(b"\n") + b"\n").replace(b"\n\n", b'\n""\n').replace(b"\n\n", b'\n""\n')[1:]
    sample = _sample(data)
    widths = [len(row) for row in csv.reader(sample[len(sample) // 2 :], delimiter=separator)]
    width = max(widths, key=widths.count)
    _check_limit(width, MAX_COLUMNS, "columns")
    odd: dict[int, list[str]] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd[row.number - 1] = next(csv.reader([row.text], delimiter=separator))
        return "skip"

    def read(ragged: bool) -> pa.Table:
        names = [f"f{at}" for at in range(width)]
        quoted, handler = b'"' in data, set_aside if ragged else None
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=not ragged, block_size=4 * SAMPLE_BYTES),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=quoted, invalid_row_handler=handler),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )

    try:
        cells = read(ragged=False)
    except pa.ArrowInvalid:
        cells = read(ragged=True)  # Arrow numbers the odd rows only on one thread
    row_widths = np.full(len(cells) + len(odd), width)
    if b'"' in data and len(row_widths) < data.count(b"\n") and data.count(b'"') % 2:
        raise InputError(f"A quote on or before line {len(row_widths)} is never closed. Close it or remove it.")
    if odd:
        row_widths[list(odd)] = [len(row) for row in odd.values()]
        _check_limit(4 * len(row_widths) * int(row_widths.max()), MAX_BYTES, "bytes once its rows are padded")
        cells = pa.concat_tables([cells, _from_rows(list(odd.values()))], promote_options="default")
        places = np.concatenate([np.flatnonzero(row_widths == width), list(odd)])
        cells = cells.take(np.argsort(places, kind="stable"))
    return Grid(cells, row_widths, separator)

"""Where the header and the data lie among titles, units, blank rows and footnotes."""

import re
from collections.abc import Collection
from itertools import compress, pairwise

import numpy as np
import pandas as pd
import pyarrow as pa

from rbfga.errors import InputError
from rbfga.tables.sources import Grid
from rbfga.tables.values import NO_NUMBER, UNIT, is_quantity, key

HEAD_ROWS = 200
_UNITS = re.compile(rf"[(\[].*[)\]]|(?:(?:{UNIT}|1)(?:\^?-?\d|[²³])?(?:[/·* ]|$))+|-")
_SUMMARY = re.compile(r"(grand )?totals?|sum|mean|average|avg|median|std|min|max|count|summe|gesamt")


def row_cells(cells: pa.Table, row: int) -> list[str]:
    return [column[row].as_py() or "" for column in cells.columns]


def find_layout(
    grid: Grid, filled: np.ndarray, header: bool | None, known: Collection[str], every_row: bool
) -> tuple[int | None, list[str], range]:
    """The header's row, the units and the data's rows. `filled` counts each row's cells that are not empty."""
    cells, widths, rows = grid.cells, grid.widths, np.flatnonzero(filled)
    if not len(rows):
        raise InputError("The file has only empty cells. Export the data again.")
    head = _Head(grid, rows[:HEAD_ROWS])
    top, start = head.split(header, {key(name) for name in known})
    stop = len(rows)
    while stop > start + 1 and head.is_footer(row_cells(cells, rows[stop - 1]), widths[rows[stop - 1]], every_row):
        stop -= 1
    above = start if top is None else top
    parts = {"above the table": rows[:above], "of units": rows[above + 1 : start], "below the table": rows[stop:]}
    for what, skipped in parts.items():
        if len(skipped):
            text = " ".join(filter(None, row_cells(cells, skipped[0])))[:40]
            grid.notes.append(f"Skipped {len(skipped)} line(s) {what}, from line {skipped[0] + 1}: {text!r}.")
    if start == len(rows):
        raise InputError("The file has a header but no data rows. Export it again, or give --no-header.")
    # Empty rows right below the header are rows of the table.
    first = rows[start] if top is None else rows[start - 1] + 1
    units = row_cells(cells, rows[start - 1]) if start > above + 1 else [""] * cells.num_columns
    return None if top is None else int(rows[top]), units, range(first, rows[stop - 1] + 1)


class _Head:
    """The first rows that are not empty. Their later half shows which columns hold numbers."""

    def __init__(self, grid: Grid, rows: np.ndarray) -> None:
        self.lines, self.widths, self.spaced = rows + 1, grid.widths[rows], grid.separator == " "
        columns = [column.take(rows).fill_null("").to_pylist() for column in grid.cells.columns]
        self.text = np.array(columns, dtype=object).T
        quantity = is_quantity(self.text.ravel().tolist()).reshape(self.text.shape)
        word = ~quantity & np.array([[cell not in NO_NUMBER for cell in row] for row in self.text])
        body = slice(len(rows) // 2, None)
        self.numeric = (quantity[body].sum(axis=0) >= word[body].sum(axis=0)) & quantity[body].any(axis=0)
        self.numbers = quantity[:, self.numeric].sum(axis=1)
        self.words = word[:, self.numeric].sum(axis=1)
        self.filled = (self.text != "").sum(axis=1)
        self.width = int(np.sort(self.widths[body])[len(self.widths[body]) // 2])
        self.usual = self.filled[body].max()
        # A header may be a cell short: of R's row names, or of the separator that ends every row.
        labels = self.text[body, 0]
        row_names = len(set(labels)) == len(labels) and (not self.numeric[0] or all(map(str.isdigit, labels)))
        slack = row_names or not any(self.text[body, self.width - 1])
        self.full = (2 * self.filled > self.usual) & (self.widths >= self.width - slack)
        self.full &= (self.widths <= self.width) | (not self.spaced)  # spaces split the words of a title like cells

    def split(self, header: bool | None, known: set[str]) -> tuple[int | None, int]:
        """The places of the header and of the first data row."""
        first = next((at for at in range(len(self.text)) if not self._is_title(at)), 0)
        if header is False:
            return None, first
        hits = [len(known.intersection(map(key, row))) for row in self.text[:50]] if known else [0]
        top = int(np.argmax(hits)) if 2 * max(hits) > len(known) else self._worded_header()
        if top is None and (header or self._is_header(first)):
            top = first
        if top is None:
            above = first - 1
            if first and not self.spaced and self.filled[above] > 1 and self.lines[above] + 1 == self.lines[first]:
                raise InputError(
                    f"Line {self.lines[above]} has {self.filled[above]} name(s) for {self.width} columns. Correct it, "
                    "put quotes around values that hold the separator, or give --no-header if it is a title."
                )
            return None, first
        return top, top + 1 + (top + 1 < len(self.text) and self._is_units(top + 1))

    def _is_title(self, at: int) -> bool:
        if re.match(r"```|sep=.?$", self.text[at, 0]):
            return True
        sentence = self.filled[at] == 1 and " " in "".join(self.text[at]) and not self.numbers[at]
        return not self.full[at] and (self.widths[at] < self.width or self.words[at] > 0 or sentence)

    def _is_units(self, at: int) -> bool:
        cells = [cell for cell in self.text[at, self.numeric] if cell]
        mostly = 2 * sum(bool(_UNITS.fullmatch(cell)) for cell in cells) > len(cells)
        return bool(self.words[at]) and mostly and set(compress(cells, is_quantity(cells))) <= {"1"}

    def _worded_header(self) -> int | None:
        """Of the rows with words above the columns of numbers, the one with the most different names."""
        candidates: list[int] = []
        for at in np.flatnonzero(self.full).tolist():
            if self.words[at] > self.numbers[at]:
                if not (candidates and self._is_units(at)) and not self._holds_categories(at):
                    candidates.append(at)
            elif self.numbers[at] and not self.words[at] and self.filled[at] == self.usual:
                break
        return max(candidates[::-1], key=lambda at: len(set(self.text[at]) - {""}), default=None)

    def _holds_categories(self, at: int) -> bool:
        """A row whose texts all turn up again among the data is data, whatever is wrong with its numbers."""
        data = self.text[at + 1 :][self.numbers[at + 1 :] > 0]
        found = [cell in data[:, place] for place, cell in enumerate(self.text[at]) if cell and not self.numeric[place]]
        return bool(found) and all(found)

    def _is_header(self, at: int) -> bool:
        """Decide on a first row that has no clear words above numbers."""
        row, below = self.text[at], self.text[at + 1 :]
        recurs = np.array([cell in column for cell, column in zip(row, below.T, strict=True)])
        integers = [int(cell) for cell in row[self.numeric] if re.fullmatch(r"\d{1,9}", cell)]
        counting = len(integers) == self.numbers[at] > 1 and all(b == a + 1 for a, b in pairwise(integers))
        from_zero = counting and integers[0] == 0
        if (counting and self.words[at]) or (from_zero and not row[0] and self.numeric[0]):
            return True  # x,2019,2020, or pandas' ,0,1,2
        if self.numbers[at]:
            numbered = from_zero and len(integers) > 2 and not recurs.all()
            if not self.words[at] and not (len(below) > 9 and (numbered or self._stands_apart(at))):
                return False
        elif not self.words[at]:
            named = np.array([cell not in NO_NUMBER for cell in row])
            if not named.any() or recurs[named].any():
                return False
            if all(2 * len(set(column)) <= len(column) > 0 for column in below.T[named]):
                return True
        doubt = "could be column names or data" if len(below) else "may be a header with no data rows below it"
        cells = ", ".join(repr(cell[:20]) for cell in row[:6])
        raise InputError(f"Line {self.lines[at]} ({cells}) {doubt}. Give --header or --no-header.")

    def _stands_apart(self, at: int) -> bool:
        """Rising numbers, each far from those below it, may be names: years, or a spectrum's wavelengths."""
        values = pd.DataFrame(self.text[at:, self.numeric]).apply(pd.to_numeric, errors="coerce")
        first, low, high = values.iloc[0], values[1:].min(), values[1:].max()
        far = (first < 2 * low - high) | (first > 2 * high - low)
        return len(first) > 2 and bool((first.diff()[1:] > 0).all() and far.all())

    def is_footer(self, row: list[str], width: int, every_row: bool) -> bool:
        """A row of totals, a footnote or the end of a code fence. With `every_row`, only what could be no row."""
        cells = list(filter(None, row))
        label = row.index(cells[0])
        if (fence := cells[0].startswith("```")) or is_quantity(cells[:1])[0]:
            return fence
        if every_row:
            no_row = width < self.width or (self.numeric[label] and len(cells) == 1 < self.usual)
            return bool(no_row and " " in cells[0] and not is_quantity(cells).any())
        repeated = (self.text[:, label] == cells[0]).sum() > 1
        if _SUMMARY.fullmatch(key(cells[0]).rstrip(":")) and len(cells) > 1 and not repeated:
            return bool(is_quantity(cells[1:]).all())
        prose = (self.numeric[label] and cells[0] not in NO_NUMBER) or (cells[0].count(" ") > 1 and not repeated)
        if width < self.width:
            return bool(prose or (width == 1 and " " in cells[0])) and not is_quantity(cells).all()
        return self.usual > 1 and len(cells) == 1 and bool(prose)

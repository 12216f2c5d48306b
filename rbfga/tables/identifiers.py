"""Columns that only tell the rows apart: indices, identifiers and run numbers."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rbfga.tables.values import NO_NUMBER, UNIT, Column, key

LONG_COUNT = 10  # an input seldom has a whole number of its own in so many runs, each next to another's

_IDENTIFIER = re.compile(r"(.*[ .-])?(id|idx|uuid)|row ?(names?|id|num|number)?|#|n[°o]\.?|nr\.?|s\.? ?no\.?|serial.*")
_NUMBER = r"(index|no|nr|num|number|#)\.?"
_ROW = (
    r"sample|specimen|run|obs|observation|case|record|item|test|trial|entry|experiment|subject|patient|participant"
    r"|sim|simulation|design point|lauf|versuch"
)
_COUNTER = re.compile(rf"(.*\b)?{_NUMBER}|(sample|run|user|case|test)id|{_ROW}|order|line|sn|key")
# Narrower, since it needs less of the values: a Reynolds number and an element's order are inputs.
_RUN = re.compile(rf"({_ROW}|job)[ .-]?({_NUMBER}|id|nummer)?|{_NUMBER}|nummer")
_PERHAPS_RUN = re.compile(r"dp|design|point|variante?|iter(ation)?")
_WITH_UNIT = re.compile(rf".*[(\[]({UNIT})([/^].*)?[)\]]")
_NUMBERED = re.compile(r"(?:((?:[^\W\d]|#).*?)(\d{1,15})(\D*)|(\d{1,15})(?:[.,]0)?)")


def _name(column: Column) -> str:
    return key(re.sub("(?<=[a-z])(?=I[Dd]$)", " ", column.name))


def has_index_name(column: Column) -> bool:
    """Whether it is named as the index that pandas stores last in Parquet, or the id with which some exports end."""
    return not column.heading or bool(_IDENTIFIER.fullmatch(key(column.name)))


def why_no_input(column: Column, values: pd.Series, header: bool, first: bool, inputs: list[Column]) -> str | None:
    """Regular spacing alone does not make an index: a column is also judged by its name, or by having none."""
    if values.dtype != float:
        kinds = values.nunique()
        return "identifier" if kinds > max(20, 0.9 * values.count()) or kinds == len(values) > 5 else None
    numbers = values.dropna().to_numpy()
    labelled = _IDENTIFIER.fullmatch(_name(column)) if column.heading else header
    suspect = _COUNTER.fullmatch(_name(column)) if column.heading else first
    if not (labelled or suspect) or (numbers % 1).any():
        return None
    distinct = np.unique(numbers)
    if labelled:  # filtered, shuffled and joined frames have gaps and repeats in their index
        index = (first and not column.heading) or len(distinct) > 0.9 * len(numbers)
    else:
        counts = len(numbers) > 2 and distinct[-1] - distinct[0] + 1 == len(distinct) == len(numbers)
        index = counts and distinct[0] in (0, 1) and len(inputs) > 1
    return "row index; --keep makes it an input" if index else None


@dataclass(frozen=True)
class Numbering:
    """A column's whole numbers, and the text around each, as in R001."""

    numbers: tuple[int, ...]
    before: str = ""
    digits: int = 1
    after: str = ""

    @classmethod
    def of(cls, column: Column) -> "Numbering | None":
        """None unless all cells that are filled have one form."""
        cells = [_NUMBERED.fullmatch(text) for text in column.text(NO_NUMBER).drop_null().to_pylist()]
        found = [(cell[1] or "", cell[2] or cell[4], cell[3] or "") for cell in cells if cell]
        if len(found) < len(cells) or len({(before, after) for before, _, after in found}) > 1:
            return None
        before, _, after = found[0] if found else ("", "", "")
        width = max((len(digits) for _, digits, _ in found if digits.startswith("0")), default=1)
        return cls(tuple(int(digits) for _, digits, _ in found), before, width, after)

    def label(self, number: int) -> int | str:
        return f"{self.before}{number:0{self.digits}}{self.after}" if self.before or self.digits > 1 else number

    def counts(self) -> bool:
        """Whether the numbers alone look like a count of runs, of which some may be deleted, and not like a sweep."""
        ordered = np.unique(self.numbers)
        if len(ordered) < len(self.numbers) or 2 * np.count_nonzero(np.diff(ordered) == 1) < len(ordered) - 1:
            return False
        # A design's whole numbers are distinct and shuffled too, but they seldom fill the range from 1.
        is_ordered = tuple(ordered) in (self.numbers, self.numbers[::-1])
        return bool(ordered[0] <= 1 or len(ordered) >= LONG_COUNT) and (
            is_ordered or 3 * len(ordered) > 2 * ordered[-1]
        )


def is_named_as_run_number(column: Column) -> bool:
    return bool(_RUN.fullmatch(_name(column)))


def is_run_number(column: Column, others_vary: bool) -> bool:
    """In a table of runs, where a false input costs more than in a fit: new runs would differ in it alone.

    The first column needs a telling name or telling numbers, and any other needs both. Where no other input varies,
    numbers alone are a sweep.
    """
    if (numbering := Numbering.of(column)) is None or _WITH_UNIT.fullmatch(column.heading) or column.unit.strip("[-]"):
        return False
    numbers, name = numbering.numbers, _name(column)
    if column.position > 1:
        return bool(numbers) and is_named_as_run_number(column) and numbering.counts()
    is_named = is_named_as_run_number(column) or bool(_IDENTIFIER.fullmatch(name))
    if not numbers:
        return is_named or bool(_PERHAPS_RUN.fullmatch(name))
    if is_named:  # a run that was made again may have kept its number
        return 2 * len(set(numbers)) > len(numbers)
    return others_vary and numbering.counts()

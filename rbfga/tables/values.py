"""What a column's cells mean: numbers, dates or categories, however they are spelled."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rbfga.errors import InputError

SAMPLE_ROWS = 1000
_EPOCH = pd.Timestamp("1899-12-30", tz="UTC")  # so a date that lost its cell format is still the same number
_ERRORS = ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#NV", "#WERT!"]
_NO_VALUE = {"", "?", "NA", "N/A", "n.a.", "NaN", "NaT", "<NA>", "NULL", "\\N", *_ERRORS}
_NO_NUMBER = _NO_VALUE | {"-", "--", "---", "\u2013", "\u2014", ".", "..", "None", "missing", "unknown", "n.d.", "ND"}
NO_VALUE, NO_NUMBER = (
    {spell(marker) for marker in markers for spell in (str, str.lower, str.upper, str.title)}
    for markers in (_NO_VALUE, _NO_NUMBER)
)

UNIT = (
    r"[kMGmcdnuµμh]?(?:m|g|s|l|L|N|Pa|J|W|Wh|V|A|Hz|bar|mol|Ω)|°[CFK]?|deg ?[CF]?|K|C|F|%|h|min|sec|days?|years?"
    r"|ppm|ppb|rpm|dB|psi|lbs?|ft|in|mph|rad|Nm|t|USD|EUR|GBP|CHF|kr|[$€£¥₹]"
)
_SIGNS = r"[$€£¥₹%]|USD|EUR|GBP|CHF"
# A lone letter counts as a unit only after a space: 3A and 3C are labels.
_AMOUNT = (
    rf"^(?P<sign>[-+(]?)(?P<before>{_SIGNS}|) ?(?P<digits>[-+]?(?:\d[\d.,' ]*\d|\d|[.,]\d+)\.?(?:[eEdD][-+]?\d+)?)"
    rf"(?P<after>| ?(?:{_SIGNS}|°[CF]?|[kmc][gm])| (?:{UNIT})[²³23]?(?:/(?:{UNIT})[²³23]?)?)(?P<close>\)?)$"
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY_MONTH = r"^(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<year>\d{4}|\d\d)(?P<time>[ ,T]+\d\d?:\d\d.*|)$"
_DATE = (
    rf"(?i)^(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d{{4}}-[01]\d|(?:\d\d?[-/.]){{2}}\d\d(?:\d\d)?|(?:[a-z]{{3,9}},? )?"
    rf"(?:\d\d?(?:st|nd|rd|th|\.)?[- ]{_MONTH}[-, ]+\d\d(?:\d\d)?|{_MONTH}[- ](?:\d\d?(?:st|nd|rd|th)?,? )?\d{{4}}))"
    r"(?:[ ,T]+\d\d?:\d\d.*)?$"
)
_CLOCK = r"(?i)^(?P<hours>\d+):(?P<minutes>\d\d)(?::(?P<seconds>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m|)$"
_EITHER_MARK = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"


def key(text: str) -> str:
    """What two spellings of a name or category share. The apostrophe is the one that `write_table` adds."""
    folded = " ".join(unicodedata.normalize("NFKC", text).casefold().replace("_", " ").split())
    return re.sub(r"^'(?=[-+=@])|(?<=\d)\.0+$|(?<=\w\w)\.$", "", folded)


def _matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.fill_null(pc.match_substring_regex(cells, pattern), False))


def _plain(cells: pa.Array) -> pa.Array:
    """Typeset minus signs, spaces and digits as their ASCII kin, without Excel's ways of forcing text."""
    if pc.all(pc.string_is_ascii(cells)).as_py() is False:
        cells = pc.replace_substring_regex(pc.utf8_normalize(cells, "NFKC"), "[\u2212\u2013]", "-")
        cells = pc.utf8_trim(pc.replace_substring(cells, "\u2019", "'"), " \u200b\u200e\u200f\ufeff")
    return pc.utf8_trim(cells, "'=\"")


def _present(cells: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(cells, pa.array(NO_NUMBER)), None, cells)


def is_quantity(cells: Sequence[str] | pa.Array) -> np.ndarray:
    """Which cells spell a number, a date or a time."""
    text = _plain(pa.array(cells, pa.string()) if isinstance(cells, Sequence) else cells)
    return _matches(text, "|".join(f"(?:{pattern})" for pattern in (_AMOUNT, _DATE, _CLOCK, "(?i)^[-+]?inf(inity)?$")))


def _number_pattern(mark: str) -> str:
    point, group = (r"\.", "[,' ]") if mark == "." else (",", "[.' ]")
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}}"
    return rf"^[-+]?(?:(?:{whole})(?:{point}\d*)?|{point}\d+)(?:[eEdD][-+]?\d+)?$"


def _digits(cells: pa.Array) -> pa.Array:
    return pc.struct_field(pc.extract_regex(_plain(cells), _AMOUNT), "digits")


def decimal_mark(cells: pa.Array) -> str | None:
    """The mark that most cells can only be read with: 1,5 and 1.234,5 prove a comma, and 1,234 proves nothing."""
    digits = _digits(cells)
    point, comma = (_matches(digits, _number_pattern(mark)).sum() for mark in ".,")
    return None if point == comma else "." if point > comma else ","


@dataclass(frozen=True)
class Spelling:
    """How a file writes numbers and dates: what the user said, and what the file as a whole suggests."""

    decimal: str | None = None
    day_first: bool | None = None
    usual_decimal: str | None = None


@dataclass(frozen=True)
class Column:
    """A column's cells below the header, converted only on demand: a messy column that nobody uses is no error."""

    name: str
    position: int  # 1-based, as in the file
    heading: str  # as in the file: perhaps empty, perhaps repeated
    cells: pa.ChunkedArray
    lines: np.ndarray
    spelling: Spelling

    def text(self) -> pa.ChunkedArray:
        try:
            return pc.fill_null(self.cells.cast(pa.string()), "")
        except pa.ArrowException as error:
            raise InputError(f"Column {self.name!r} holds {self.cells.type}. Leave it out with --ignore.") from error

    def _is_typed(self) -> bool:
        return pa.types.is_integer(self.cells.type) or pa.types.is_floating(self.cells.type)

    def _sample(self) -> pa.Array:
        """Cells that are not missing, from the whole length of the column."""
        text = self.text()
        sample = _present(text.take(np.arange(0, len(text), len(text) // SAMPLE_ROWS + 1))).drop_null()
        return (sample if len(sample) else _present(text).drop_null()[:SAMPLE_ROWS]).combine_chunks()

    def is_numeric(self) -> bool:
        """Mostly numbers or dates, or more kinds of them than categories would have."""
        if self._is_typed():
            return True
        sample = self._sample()
        quantity = is_quantity(sample)
        numbers, words = (len(sample.filter(mask).unique()) for mask in (quantity, ~quantity))
        return 2 * quantity.sum() > len(sample) or numbers > max(words, 10) or not len(sample)

    def refuse(self, bad: np.ndarray, problem: str) -> None:
        if bad.any():
            row = int(bad.argmax())
            value = str(self.cells[row].as_py())[:60]
            raise InputError(f"Line {self.lines[row]}, column {self.name!r}: {value!r} {problem}")

    def numbers(self, notes: list[str], remedy: str) -> np.ndarray:
        """Floats, with NaN where missing. Dates are a spreadsheet's day numbers, and times are hours."""
        if self._is_typed():
            values = np.asarray(self.cells.cast(pa.float64(), safe=False))
        else:
            cells, sample = _present(self.text()), _plain(self._sample())
            if 2 * _matches(sample, _DATE).sum() > len(sample):
                notes.append(f"{self.name!r} holds dates, read as a spreadsheet's day numbers.")
                values, what = self._days(cells), "a date"
            elif 2 * _matches(sample, _CLOCK).sum() > len(sample):
                notes.append(f"{self.name!r} holds times, read as hours.")
                values, what = _hours(cells), "a time"
            else:
                values, what = self._amounts(cells, sample), "a number"
            self.refuse(np.isnan(values) & np.asarray(cells.is_valid()), f"is not {what}. {remedy}")
        self.refuse(np.isinf(values), "is infinite. Correct the cell, or empty it.")
        return values

    def _amounts(self, cells: pa.ChunkedArray, sample: pa.Array) -> np.ndarray:
        mark = self.spelling.decimal or decimal_mark(sample) or self.spelling.usual_decimal
        with suppress(pa.ArrowInvalid):  # plain numbers need no pattern
            if mark == ".":
                return np.asarray(cells.cast(pa.float64()))
            if mark == "," and not pc.any(pc.match_substring(cells, ".")).as_py():
                return np.asarray(pc.replace_substring(cells, ",", ".").cast(pa.float64()))
        parts = pc.extract_regex(_plain(cells), _AMOUNT)
        sign, before, digits, after, close = parts.flatten()
        mark = self.spelling.decimal or decimal_mark(digits) or self.spelling.usual_decimal
        if mark is None:
            self.refuse(
                _matches(digits, _EITHER_MARK), "may have decimals or thousands. Give --decimal . or --decimal ,"
            )
        valid = _matches(digits, _number_pattern(mark or ".")) & (_matches(sign, r"\(") == _matches(close, r"\)"))
        digits = pc.replace_substring_regex(pc.if_else(valid, digits, None), "[.' ]" if mark == "," else "[,' ]", "")
        values = np.asarray(pc.replace_substring(pc.replace_substring_regex(digits, "[dD]", "e"), ",", ".").cast("f8"))
        units = pc.utf8_trim_whitespace(pc.binary_join_element_wise(before, after, ""))
        percent = _matches(units, "%")
        # A bare 12 among 12 kg is in kilograms, but beside 12% it could be either 12% or 1200%.
        stated = valid & (values != 0) & (percent.any() | _matches(units, "."))
        if stated.any():
            usual = Counter(units.filter(stated).to_pylist()).most_common(1)[0][0]
            other = np.asarray(pc.fill_null(pc.not_equal(units, usual), False))
            self.refuse(stated & other, "is not in the unit of the other cells. Use one unit in a column.")
        return np.where(_matches(sign, "[-(]"), -values, values) / np.where(percent, 100, 1)

    def _days(self, cells: pa.ChunkedArray) -> np.ndarray:
        cells = _plain(cells)
        parts = pc.extract_regex(cells, _DAY_MONTH).flatten()
        first, second, year = (np.asarray(part.cast(pa.float64())) for part in parts[:3])
        day_first = self.spelling.day_first
        if day_first is None:
            dotted = _matches(cells, r"^\d\d?\.").any()
            day_first = bool((first > 12).any() or dotted)
            if not day_first and not (second > 12).any():
                self.refuse(abs(first - second) > 0, "is an ambiguous date. Give --day-first or --month-first.")
        day, month = parts[:2] if day_first else parts[1::-1]
        full_year = pa.array(year + np.select([year < 69, year < 100], [2000, 1900]), from_pandas=True).cast(
            pa.string()
        )
        iso = pc.binary_join_element_wise(full_year, "-", month, "-", day, parts[3], "")
        text = pc.coalesce(iso, pc.if_else(_matches(cells, _DATE), cells, None)).to_pandas()
        moments = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
        days = ((moments - _EPOCH) / pd.Timedelta(days=1)).to_numpy(float, copy=True)
        # Only month names and AM/PM need the slow parser, which would swap a month above 12 with the day.
        worded = np.isnan(days) & _matches(cells, "[A-Za-z]{2}")
        moments = pd.to_datetime(text[worded], format="mixed", errors="coerce", utc=True)
        days[worded] = (moments - _EPOCH) / pd.Timedelta(days=1)
        return days

    def categories(self, notes: list[str], levels: Iterable[object] | None = None) -> pd.Series:
        """Text, with NaN where missing and one spelling a category: that of `levels`, or else the commonest."""
        encoded = self.text().combine_chunks().dictionary_encode()
        codes = np.asarray(encoded.indices)
        spellings = [" ".join(unicodedata.normalize("NFC", text).split()) for text in encoded.dictionary.to_pylist()]
        counts: Counter[str] = Counter()
        for spelling, count in zip(spellings, np.bincount(codes), strict=True):
            counts[spelling] += count
        meaning: dict[str, object] = dict.fromkeys(NO_VALUE)
        if levels is None:
            meaning |= _merge_spellings(counts)
            if merged := [text for text in counts if meaning[text] not in (None, text)]:
                notes.append(
                    f"In {self.name!r}, read {merged[0]!r} as {meaning[merged[0]]!r}, and so with others like it."
                )
        else:
            exact = {str(level): level for level in levels}
            alike = {key(text): level for text, level in exact.items()}
            meaning = {text: exact.get(text, alike.get(key(text), meaning.get(text, text))) for text in counts}
        return pd.Series(np.array([meaning[text] for text in spellings], dtype=object)[codes])


def _hours(cells: pa.ChunkedArray) -> np.ndarray:
    *parts, half = pc.extract_regex(_plain(cells), _CLOCK).flatten()
    hours, minutes, seconds = (np.asarray(pc.utf8_lpad(part, 1, "0").cast(pa.float64())) for part in parts)
    hours = np.where(_matches(half, "."), hours % 12 + 12 * _matches(half, "[pP]"), hours)
    return hours + minutes / 60 + seconds / 3600


def _merge_spellings(counts: Counter[str]) -> dict[str, str]:
    real = [text for text, _ in counts.most_common() if text not in NO_VALUE]
    commonest: dict[str, str] = {}
    meaning = {}
    for text in real:
        usual = commonest.setdefault(key(text), text)
        # Short codes that are common in both cases, such as the genotypes AA and Aa, differ on purpose.
        code = len(text) <= 2 and key(text) not in ("no", "ok") and counts[text] >= max(2, counts[usual] / 4)
        meaning[text] = text if code else usual
    # Among EU and APAC, NA is North America; among Fe and Cl, Na is sodium.
    if all(re.fullmatch("[A-Z]{2,5}", text) for text in real) and {2} & set(map(len, set(real) - {"NO", "OK"})):
        meaning["NA"] = "NA"
    if real and all(re.fullmatch("[A-Z][a-z]?", text) for text in real) and "No" not in real:
        meaning["Na"] = "Na"
    return meaning

"""What a column's cells mean: numbers, dates or categories, however they are spelled."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rbfga.errors import InputError
from rbfga.network.notation import Notation, as_numbers, cell_kind, kind_of

SAMPLE_ROWS = 1000
_READ_AS = {"date": "a spreadsheet's day numbers", "time": "hours"}
_ERRORS = ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#NV", "#WERT!"]
_NO_VALUE = {"", "?", "NA", "N/A", "n.a.", "NaN", "NaT", "<NA>", "NULL", "\\N", *_ERRORS}
_NO_NUMBER = _NO_VALUE | {"-", "--", "---", "\u2013", "\u2014", ".", "..", "None", "missing", "unknown", "n.d.", "ND"}
NO_VALUE = {spelled for text in _NO_VALUE for spelled in (text, text.lower(), text.upper(), text.title())}
NO_NUMBER = {spelled for text in _NO_NUMBER for spelled in (text, text.lower(), text.upper(), text.title())}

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
_ZONE = r"(?i)\d:\d\d[\d:.,]* ?([ap]\.?m\.?)? ?(Z|UTC|GMT|[-+][\d:]+)?$"  # EST and its like name several zones
_POWER = r"^[-+\d.,x\xd7· ]*\d[⁻⁺]?\p{No}+( .*)?$"


def key(text: str) -> str:
    """What two spellings of a name or category share. The apostrophe is the one that `write_table` adds."""
    folded = " ".join(unicodedata.normalize("NFKC", text).casefold().replace("_", " ").split())
    return re.sub(r"^'(?=[-+=@])|(?<=\d)\.0+$|(?<=\w\w)\.$", "", folded)


def _matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.fill_null(pc.match_substring_regex(cells, pattern), False))


def _plain(cells: pa.Array) -> pa.Array:
    """Typeset minus signs, spaces and digits as their ASCII kin, without Excel's ways of forcing text."""
    if pc.all(pc.string_is_ascii(cells)).as_py() is False:
        cells = pc.replace_substring_regex(cells, r"(^|\PL)\p{No}", r"\1^")  # m³ is m3, but 10³ is not 103
        cells = pc.replace_substring_regex(pc.utf8_normalize(cells, "NFKC"), "[\u2212\u2013]", "-")
        cells = pc.utf8_trim(pc.replace_substring(cells, "\u2019", "'"), " \u200b\u200e\u200f\ufeff")
    return pc.utf8_trim(cells, "'=\"")


def _sample(text: pa.ChunkedArray) -> pa.Array:
    """Cells that are not missing, from the whole length of a column."""
    present = text.drop_null()
    return present.take(np.arange(0, len(present), len(present) // SAMPLE_ROWS + 1)).combine_chunks()


def is_quantity(cells: Sequence[str] | pa.Array) -> np.ndarray:
    """Which cells spell a number, a date or a time."""
    text = pa.array(cells, pa.string()) if isinstance(cells, Sequence) else cells
    spelled = "|".join(f"(?:{pattern})" for pattern in (_AMOUNT, _DATE, _CLOCK, "(?i)^[-+]?inf(inity)?$"))
    return _matches(_plain(text), spelled) | _matches(text, _POWER)


def _number_pattern(mark: str) -> str:
    point, group = (r"\.", "[,' ]") if mark == "." else (",", "[.' ]")
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}}"
    return rf"^[-+]?(?:(?:{whole})(?:{point}\d*)?|{point}\d+)(?:[eEdD][-+]?\d+)?$"


def decimal_mark(cells: pa.Array) -> str | None:
    """The mark that most cells can only be read with: 1,5 and 1.234,5 prove a comma, and 1,234 proves nothing."""
    digits = pc.struct_field(pc.extract_regex(_plain(cells), _AMOUNT), "digits")
    point, comma = (_matches(digits, _number_pattern(mark)).sum() for mark in ".,")
    return None if point == comma else "." if point > comma else ","


@dataclass(frozen=True)
class Spelling:
    """How a file writes numbers and dates: what the user said, what its cells prove, and what its separator implies."""

    decimal: str | None = None
    day_first: bool | None = None
    proven_decimal: str | None = None
    usual_decimal: str | None = None


@dataclass(frozen=True)
class Column:
    """A column's cells below the header, converted only on demand: a messy column that nobody uses is no error."""

    name: str
    position: int  # 1-based, as in the file
    heading: str  # as in the file: perhaps empty, perhaps repeated
    cells: pa.ChunkedArray
    lines: np.ndarray
    spelling: Spelling = Spelling()
    unit: str = ""  # from a row of units
    original: pa.ChunkedArray | np.ndarray | None = None  # Parquet's cells, or a sheet's as objects
    known: Notation | None = None  # a model's memory of this column
    levels: tuple[object, ...] | None = None  # a model's categories

    def text(self, missing: set[str]) -> pa.ChunkedArray:
        try:
            cells = self.cells.cast(pa.string())
        except pa.ArrowException as error:
            raise InputError(f"Column {self.name!r} holds {self.cells.type}. Leave it out with --ignore.") from error
        gaps = pc.is_in(cells, pa.array(missing, pa.string()))
        return pc.if_else(gaps, None, cells) if pc.any(gaps).as_py() else cells

    def _is_typed(self) -> bool:
        return pa.types.is_primitive(self.cells.type) or pa.types.is_decimal(self.cells.type)

    def is_numeric(self) -> bool:
        """Mostly numbers or dates, or more kinds of them than categories would have."""
        if self._is_typed():
            return self.cells.type != pa.bool_()
        sample = _sample(replace(self, cells=pa.chunked_array([_sample(self.cells)])).text(NO_NUMBER))
        sample = sample or _sample(self.text(NO_NUMBER))  # a nearly empty column is searched whole
        quantity = is_quantity(sample)
        numbers, words = (len(sample.filter(mask).unique()) for mask in (quantity, ~quantity))
        return 2 * quantity.sum() > len(sample) or numbers > max(words, 10) or not len(sample)

    def refuse(self, bad: np.ndarray, problem: str) -> None:
        if bad.any():
            row = int(bad.argmax())
            raise InputError(f"Line {self.lines[row]}, column {self.name!r}: {str(self.cells[row])[:60]!r} {problem}")

    def numbers(self, notes: list[str], remedy: str) -> tuple[np.ndarray, Notation]:
        """Floats as `as_numbers` gives them, and how they were written. A conflict with `known` is refused."""
        if self._is_typed():
            stored = self.cells.to_pandas()
            values, kind = as_numbers(stored, self.name), kind_of(stored, self.name)
            found = self._in_units(values, self.known or Notation(kind), typed=True)
            self.refuse(~np.isnan(values) & (kind != found.kind), f"is not a {found.kind}. {remedy}")
        else:
            sample = _plain(_sample(cells := self.text(NO_NUMBER)))
            dates, times = (2 * _matches(sample, pattern).sum() > len(sample) for pattern in (_DATE, _CLOCK))
            found, stored = self.known or Notation("date" if dates else "time" if times else "number"), None
            if isinstance(self.original, np.ndarray):  # of a sheet's cells, only text is parsed
                typed = [not isinstance(cell, str | bool) and cell_kind(cell) == found.kind for cell in self.original]
                stored = as_numbers(np.where(typed, self.original, np.array(None)), self.name)
                cells, found = pc.if_else(typed, None, cells), self._in_units(stored, found, typed=True)
            values, found = {"date": self._days, "time": self._hours, "number": self._amounts}[found.kind](cells, found)
            self.refuse(np.isnan(values) & np.asarray(cells.is_valid()), f"is not a {found.kind}. {remedy}")
            values = values if stored is None else np.fmax(values, stored)  # no cell is in both
        self.refuse(np.isinf(values), "is infinite. Correct the cell, or empty it.")
        if found.kind != "number":
            notes.append(f"{self.name!r} holds {found.kind}s, read as {_READ_AS[found.kind]}.")
        return values, found

    def _marks(self, cells: pa.Array, known: Notation) -> tuple[str | None, str]:
        """The decimal mark, and the marks that are in doubt where three digits follow them."""
        given, usual = self.spelling.decimal, self.spelling.usual_decimal
        proven = given or decimal_mark(cells) or self.spelling.proven_decimal
        if known.decimal and not proven:
            return known.decimal, "" if known.thousands or usual == known.decimal else ".,".replace(known.decimal, "")
        mark = proven or usual
        return mark, "" if given or (mark and known.decimal in (None, mark)) else ".,"

    def _amounts(self, cells: pa.ChunkedArray, known: Notation) -> tuple[np.ndarray, Notation]:
        mark, doubted = self._marks(_sample(cells), known)
        if not any(pc.any(pc.match_substring(cells, sign)).as_py() for sign in doubted + "." * (mark == ",")):
            with suppress(pa.ArrowInvalid):  # plain numbers need no pattern
                values = np.asarray((pc.replace_substring(cells, ",", ".") if mark == "," else cells).cast("f8"))
                return values, self._in_units(values, replace(known, decimal=known.decimal or mark))
        sign, before, digits, after, close = pc.extract_regex(_plain(cells), _AMOUNT).flatten()
        mark, doubted = self._marks(digits, known)
        either = _matches(digits, rf"^[-+]?[1-9]\d{{0,2}}[{doubted}]\d{{3}}$") if doubted else np.zeros(0)
        fitted = f", and the model's data had the decimal mark {known.decimal!r}" if known.decimal else ""
        self.refuse(either, f"may have decimals or thousands{fitted}. Give --decimal . or --decimal ,")
        valid = _matches(digits, _number_pattern(mark or ".")) & (_matches(sign, r"\(") == _matches(close, r"\)"))
        thousands = known.thousands or bool(_matches(digits, r"\." if mark == "," else ",").any())
        digits = pc.replace_substring_regex(pc.if_else(valid, digits, None), "[.' ]" if mark == "," else "[,' ]", "")
        values = np.asarray(pc.replace_substring(pc.replace_substring_regex(digits, "[dD]", "e"), ",", ".").cast("f8"))
        units = pc.replace_substring(pc.binary_join_element_wise(before, after, ""), " ", "")
        found = self._in_units(values, replace(known, decimal=known.decimal or mark, thousands=thousands), units)
        return np.where(_matches(sign, "[-(]"), -values, values) / (100 if found.percent else 1), found

    def _in_units(self, values: np.ndarray, known: Notation, units: pa.Array = None, typed: bool = False) -> Notation:
        """Hold the cells' `units`, and the row of units, to one unit: the model's, if there is a model."""
        usual = next((unit for unit, _ in Counter(units.to_pylist() if units else ()).most_common() if unit), "")
        row = unicodedata.normalize("NFKC", self.unit).strip("()[]-").replace(" ", "") * (known.kind == "number")
        if row and known.unit not in ("", row):
            raise InputError(f"Column {self.name!r} is in {row!r}, but the model's was in {known.unit!r}. Convert it.")
        found = replace(known, unit=known.unit or row or ("" if self.known and known.kind == "number" else usual))
        found = found if self.known else replace(found, percent=usual == "%")
        whose = "the model's data" if self.known else "the rest of the column"
        if usual:
            expected = "" if found.unit == "%" and not found.percent else found.unit
            other = _matches(units, ".") & np.asarray(pc.not_equal(units, expected).fill_null(False))
            self.refuse(other, f"is not in the unit of {whose} ({expected or 'none'}). Convert the cell.")
        # A bare 12 among 12 kg is in kilograms, but beside 12% it could be 12% or 1200%. A sheet stores 12% as 0.12.
        if found.percent:
            bare = (abs(values) > typed) & (units is None or ~_matches(units, "%"))
            self.refuse(bare, f"lacks the percent sign of {whose}. Add it.")
        return found

    def _hours(self, cells: pa.ChunkedArray, known: Notation) -> tuple[np.ndarray, Notation]:
        *parts, half = pc.extract_regex(_plain(cells), _CLOCK).flatten()
        hours, minutes, seconds = (np.asarray(pc.utf8_lpad(part, 1, "0").cast(pa.float64())) for part in parts)
        values = np.where(_matches(half, "."), hours % 12 + 12 * _matches(half, "[pP]"), hours)
        values = np.where(np.maximum(minutes, seconds) < 60, values + minutes / 60 + seconds / 3600, np.nan)
        # Beside 1:03:14, 56:52 may be minutes and seconds.
        forms = pc.if_else(pc.equal(half, ""), pc.if_else(pc.equal(parts[2], ""), "h:mm", "h:mm:ss"), "")
        return values, self._in_units(values, known, forms)

    def _days(self, cells: pa.ChunkedArray, known: Notation) -> tuple[np.ndarray, Notation]:
        # The parser would take GMT+2 for two hours behind, and choose a short year's century by today's date.
        cells = pc.replace_substring_regex(_plain(cells), r"(?i) ?(?:GMT|UTC) ?([-+]\d)", r" \1")
        parts = pc.extract_regex(cells, _DAY_MONTH).flatten()
        first, second, year = (np.asarray(part.cast(pa.float64())) for part in parts[:3])
        day_first = known.day_first if self.spelling.day_first is None else self.spelling.day_first
        if day_first is None and not np.isnan(first).all():
            problem = "is an ambiguous date. Give --day-first or --month-first, or write it as 2024-12-31."
            day_first = bool((first > 12).any() or _matches(cells, r"^\d\d?\.\d").any())
            if not ((second > 12) | (year > 31)).any():  # the year could come first
                self.refuse(year <= 31, problem)
            if not day_first and not (second > 12).any():
                self.refuse(abs(first - second) > 0, problem)
                day_first = None
        elif self.spelling.day_first is None:
            problem = "is not in the order of the model's dates. Give --day-first or --month-first."
            self.refuse((second if day_first else first) > 12, problem)
        for years, century in (r"69|[7-9]\d", 19), (r"\d\d", 20):
            short = rf"(?i)^((?:\d\d?[-/.]){{2}}|.*\d[a-z.]*[- ]{_MONTH}[-, ]+)({years})($|[ ,T])"
            cells = pc.replace_substring_regex(cells, short, rf"\1{century}\2\3")
        valid = _matches(cells, _DATE) & (_matches(cells, _ZONE) | ~_matches(cells, ":"))
        iso = pc.replace_substring_regex(cells, _DAY_MONTH, r"\3-\2-\1\4" if day_first else r"\3-\1-\2\4")
        text = pc.if_else(valid, iso, None).to_pandas()
        days = as_numbers(pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True), self.name)
        # Only month names and AM/PM need the slow parser, which would swap a month above 12 with the day.
        worded = np.isnan(days) & _matches(cells, "[A-Za-z]{2}") & ~((second if day_first else first) > 12)
        days[worded] = as_numbers(pd.to_datetime(text[worded], format="mixed", errors="coerce", utc=True), self.name)
        return days, replace(known, day_first=day_first if known.day_first is None else known.day_first)

    def categories(self, notes: list[str]) -> pd.Series:
        """Text, with NaN where missing and one spelling a category: that of `levels`, or else the commonest."""
        encoded = self.text(set()).fill_null("").combine_chunks().dictionary_encode()
        spellings = [" ".join(unicodedata.normalize("NFC", text).split()) for text in encoded.dictionary.to_pylist()]
        counts: Counter[str] = Counter()
        for spelling, count in zip(spellings, np.bincount(encoded.indices), strict=True):
            counts[spelling] += count
        meaning: dict[str, object] = dict.fromkeys(NO_VALUE, np.nan)
        if self.levels is None:
            meaning |= _merge_spellings(counts)
            if merged := [text for text in counts if meaning[text] not in (np.nan, text)]:
                notes.append(f"In {self.name!r}, read {merged[0]!r} as {meaning[merged[0]]!r}, and others likewise.")
        else:
            exact = {str(level): level for level in self.levels}
            keys = Counter(map(key, exact))
            alike = {key(text): level for text, level in exact.items() if keys[key(text)] == 1}
            meaning = {text: exact.get(text, alike.get(key(text), meaning.get(text, text))) for text in counts}
        return pd.Series(np.array([meaning[text] for text in spellings], dtype=object)[encoded.indices])


def _merge_spellings(counts: Counter[str]) -> dict[str, str]:
    real = [text for text, _ in counts.most_common() if text not in NO_VALUE]
    # In short codes and odd mixtures, such as the genotypes Aa and AaBb, case carries meaning.
    words = {text for text in real if text in (text.lower(), text.upper(), text.title(), text.capitalize())}
    codes = {key(text) for text in real if text not in words or (len(text) <= 2 and text != text.swapcase())}
    commonest, codes = {key(text): text for text in reversed(real)}, codes - {"no", "ok"}
    meaning = {text: text if key(text) in codes else commonest[key(text)] for text in real}
    if all(re.fullmatch("[A-Z]{2,5}", text) for text in real) and {2} & set(map(len, set(real) - {"NO", "OK"})):
        meaning["NA"] = "NA"  # among EU and APAC, North America
    if real and all(re.fullmatch("[A-Z][a-z]?", text) for text in real) and "No" not in real:
        meaning["Na"] = "Na"  # among Fe and Cl, sodium
    return meaning

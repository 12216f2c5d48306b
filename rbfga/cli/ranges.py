"""The text of `--bounds`, `--whole` and `--limit`."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rbfga.design.bounds import bounded, stepped
from rbfga.design.space import Input
from rbfga.errors import InputError
from rbfga.network.notation import Notation
from rbfga.tables import Table
from rbfga.tables.continuing import number_like, spelled
from rbfga.tables.values import Column, is_quantity, key

DIGITS = 4  # beyond the first of an input's range: as many as anyone types into a solver
SHOWN_DIGITS = 6
MINUTE = {"date": 1 / 1440, "time": 1 / 60}


def named_bounds(options: Sequence[str]) -> dict[str, str]:
    pairs = [option.rpartition("=") for option in options]
    for option, (name, _, text) in zip(options, pairs, strict=True):
        if not name.strip() or not text.strip():
            raise InputError(f"--bounds takes speed=1:9, size=2,4,8 or alloy=steel,brass, not {option!r}.")
    return {name.strip(): text.strip() for name, _, text in pairs}


def named_limits(options: Sequence[str]) -> list[tuple[str, bool, str]]:
    """Outputs as `Table.find_all` takes them, whether the limit is an upper one, and its value."""
    return [limit for option in options for limit in _limits_in(option)]


def _limits_in(option: str) -> list[tuple[str, bool, str]]:
    rule = option.strip().replace("≤", "<=").replace("≥", ">=")
    if parts := re.fullmatch(r"(.*\S)\s*([<>])=?\s*([^<>=]+)", rule):
        left, sign, right = parts.groups()
        outer = re.fullmatch(r"([^<>=]*[^<>=\s])\s*([<>])=?\s*(.+)", left)
        if outer is None or not is_quantity([outer[1]])[0]:  # a name may hold a sign too
            is_reversed = is_quantity([left, right]).tolist() == [True, False]
            return [(right, sign == ">", left) if is_reversed else (left, sign == "<", right)]
        if outer[2] == sign:
            return [(outer[3], sign == ">", outer[1]), (outer[3], sign == "<", right)]
    raise InputError(f"--limit takes 'stress<=200', 'life>=1e6' or '50<=stress<=200', in quotes, not {option!r}.")


def limits_for(options: Sequence[str], table: Table, notations: Mapping[str, Notation]) -> dict[str, list[float]]:
    """Where rules overlap, all of them hold."""
    limits: dict[str, list[float]] = {}
    for reference, is_upper, text in named_limits(options):
        for column in table.find_all([reference]):
            ends = limits.setdefault(column.name, [-math.inf, math.inf])
            value = _limit_value(text, column, notations.get(column.name, Notation()))
            ends[is_upper] = (min if is_upper else max)(ends[is_upper], value)
    return limits


def _limit_value(text: str, column: Column, notation: Notation) -> float:
    try:
        return number_like(text, column, notation)
    except InputError as error:
        raise InputError(f"--limit on {column.name!r}: {error}") from error


def input_for(name: str, text: str | None, usual: Input | None, table: Table, notation: Notation, whole: bool) -> Input:
    """With a step that leaves a number no more digits than are of use."""
    try:
        one = bounded(name, text and _given(text, name, usual, table, notation), usual)
    except InputError as error:
        raise InputError(f"--bounds {name}={text}: {error}") from error
    if one.levels or (one.step and not whole):
        return one
    if whole or one.low == one.high:
        return stepped(one, 1.0) if whole else one
    size = min(one.high - one.low, 1000 * one.low) if one.low > 1e-9 * one.high and one.low > 0 else one.high - one.low
    return stepped(one, MINUTE.get(notation.kind, 10.0 ** (math.floor(math.log10(size)) - DIGITS)))


def _given(text: str, name: str, usual: Input | None, table: Table, notation: Notation) -> Any:
    ends = text.split("..") if ".." in text or notation.kind == "time" else text.split(":")
    parts = [part.strip() for part in (ends if len(ends) > 1 else text.split(";" if ";" in text else ","))]
    if usual is not None and usual.is_category:
        known = {key(level): level for level in usual.levels}
        if len(ends) > 1 and key(text) not in known:
            raise InputError(f"It is a category. List some of: {', '.join(usual.levels[:12])}.")
        wanted = [text] if key(text) in known else parts
        return [part if part in usual.levels else known.get(key(part), part) for part in wanted]
    try:
        numbers = [number_like(part, table.named(name), notation) for part in parts]
    except InputError:
        if usual is None and len(ends) == 1:
            return parts
        raise
    if len(ends) == 1:
        return set(numbers)
    if len(ends) > 2 or numbers[0] > numbers[1]:
        raise InputError("Give the low end and then the high one, as in 1:9.")
    is_plain = notation.kind == "date" or not any(re.search(r"\d[.,]\d", part) for part in parts)
    return [int(number) if is_plain and number.is_integer() else number for number in numbers]


def readable(values: Sequence[float], column: Column, notation: Notation, span: float) -> list[str]:
    """With a few digits of each value, or of the `span` that they vary over if that is less."""

    def rounded(value: float) -> float:
        size = min(abs(value), span or math.inf)
        return round(value, max(0, SHOWN_DIGITS - 1 - math.floor(math.log10(size)))) if size else value

    return spelled(np.array(list(map(rounded, values)) if notation.kind == "number" else values), column, notation)


def described(one: Input, table: Table, notation: Notation) -> str:
    if one.is_category:
        return f"{one.name!r} one of {', '.join(one.levels[:12])}{', ...' * (len(one.levels) > 12)}"
    values = readable(one.levels or (one.low, one.high), table.find(one.name), notation, one.high - one.low)
    if one.levels or one.low == one.high:
        return f"{one.name!r} {' or '.join(dict.fromkeys(values))}"
    return f"{one.name!r} {values[0]} to {values[1]}" + " in whole numbers" * (
        one.step == 1 and notation.kind == "number"
    )

"""Inputs that repeat, such as angles and hours of the day."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from rbfga.errors import InputError
from rbfga.network.encoding import Encoding
from rbfga.search.state.settings import check_positive


def check_periods(periods: Any) -> None:
    if not isinstance(periods, dict | None):
        raise InputError(f"periods={periods!r} must be a dict by input, such as {{'angle': 360}}.")
    for key, period in (periods or {}).items():
        check_positive(f"periods[{key!r}]", period)


def with_periods(encoding: Encoding, matrix: np.ndarray, periods: dict[Any, float] | None) -> tuple[Encoding, Any]:
    """Also the matrix within one period, so that 0 and 360 degrees are known for one row."""
    if not periods:
        return encoding, matrix
    columns, matrix = list(encoding.columns), matrix.astype(float)
    for key, period in periods.items():
        column = columns[position := encoding.position(key, "periods")]
        if column.levels is not None or column.period:
            raise InputError(f"Input {column.name!r} is a category, or has two periods. Give one, for a number.")
        values, finite = matrix[:, position], np.isfinite(matrix[:, position])
        start = math.floor(2 * values[finite].min() / period) * period / 2 if finite.any() else 0
        columns[position] = replace(column, fill=(0.0, 0.0), period=float(period), start=float(start))
        values[finite] %= period
    return replace(encoding, columns=tuple(columns)), matrix

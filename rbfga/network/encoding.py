"""From the user's columns to numeric features: categories become indicators, and gaps are filled."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rbfga.errors import InputError


@dataclass(frozen=True)
class Column:
    """One input.

    A number gives one feature, with ``fill[0]`` in place of a gap. A category gives an indicator for each of
    its `levels`, with `fill` (their shares of the training rows) in place of a gap or an unknown level.
    If `had_gaps`, one more feature follows: 1 where the value was missing, otherwise 0.
    """

    name: str
    fill: tuple[float, ...]
    levels: tuple[str, ...] | None = None
    had_gaps: bool = False

    @property
    def feature_names(self) -> list[str]:
        names = [self.name] if self.levels is None else [f"{self.name}={level}" for level in self.levels]
        return names + [f"{self.name} missing"] * self.had_gaps

    def codes(self, values: Any) -> np.ndarray:
        """Each value's position in `levels`: NaN for a gap, -1 for an unknown level."""
        import pandas as pd

        positions = {level: position for position, level in enumerate(self.levels or ())}
        codes, distinct = pd.factorize(pd.Series(values))
        return np.array([*(positions.get(level_text(value), -1) for value in distinct), np.nan])[codes]


def level_text(value: Any) -> str:
    """A category as text, such that 3, 3.0 and "3" are one level."""
    whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value)) if whole else str(value)


def as_numbers(values: Any, name: str) -> np.ndarray:
    if np.iscomplexobj(values):
        raise InputError(f"Complex data not supported: split {name} into its real and imaginary parts.")
    try:
        if hasattr(values, "iloc"):
            return values.to_numpy(dtype=float, na_value=np.nan)
        array = np.asarray(values)
        if array.dtype == object:
            import pandas as pd

            array = np.where(pd.isna(array), np.nan, array)
        return np.asarray(array, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}.") from error


@dataclass(frozen=True)
class Encoding:
    columns: tuple[Column, ...]
    named: bool  # whether the names are the user's, so that a DataFrame is matched by them

    @cached_property
    def owners(self) -> np.ndarray:
        """For each feature, the position of its column."""
        return np.repeat(range(len(self.columns)), [len(column.feature_names) for column in self.columns])

    @cached_property
    def has_categories(self) -> bool:
        return any(column.levels is not None for column in self.columns)

    @cached_property
    def is_plain(self) -> bool:
        """Whether features and columns are the same thing."""
        return not self.has_categories and len(self.owners) == len(self.columns)

    def matrix(self, X: Any) -> np.ndarray:
        """X as (rows, columns) of numbers, with categories as `Column.codes`. Numeric arrays are not copied."""
        if hasattr(X, "columns"):
            values = self._frame_columns(X)
        else:
            array = self._shaped(X)
            if array.dtype.kind in "fiub" and not self.has_categories:
                return array
            values = list(array.T)
        return np.array(
            [
                as_numbers(value, f"Input {column.name!r}") if column.levels is None else column.codes(value)
                for column, value in zip(self.columns, values, strict=True)
            ]
        ).T

    def _frame_columns(self, frame: Any) -> list[Any]:
        labels = {str(label): label for label in frame.columns}
        if not self.named or not any(isinstance(label, str) for label in frame.columns):
            self._check_width(frame.shape)
            return [values for _, values in frame.items()]
        absent = [column.name for column in self.columns if column.name not in labels]
        if absent:
            raise InputError(f"X lacks the input columns {absent}. It has {list(labels)}.")
        values = [frame[labels[column.name]] for column in self.columns]
        if any(len(value.shape) > 1 for value in values):
            raise InputError("X has two columns with the name of one input. Drop or rename one of them.")
        return values

    def _shaped(self, X: Any) -> np.ndarray:
        try:
            array = np.asarray(X, dtype=object if self.has_categories else None)
        except ValueError as error:
            raise InputError("The rows of X differ in length. Give every row one value for each input.") from error
        if array.ndim < 2:
            array = array.reshape((-1, 1) if len(self.columns) == 1 else (1, -1))
        self._check_width(array.shape)
        return array

    def _check_width(self, shape: tuple[int, ...]) -> None:
        if len(shape) != 2 or shape[1] != len(self.columns):
            raise InputError(f"X has shape {shape}, but the network takes (rows, {len(self.columns)}).")

    def features(self, rows: np.ndarray) -> np.ndarray:
        """Rows of `matrix` -> (features, rows)."""
        values = np.ascontiguousarray(rows.T, dtype=float)
        if self.is_plain and np.isfinite(values).all():
            return values
        parts = []
        for column, value in zip(self.columns, values, strict=True):
            if np.isinf(value).any():
                raise InputError(f"Input {column.name!r} contains infinity. Use a number, or NaN for a missing value.")
            gaps, fill = np.isnan(value), np.array(column.fill)[:, None]
            if column.levels is None:
                parts.append(np.where(gaps, fill, value))
            else:
                parts.append(np.where(gaps | (value < 0), fill, value == np.arange(len(fill))[:, None]))
            if column.had_gaps:
                parts.append(gaps[None])
        return np.concatenate(parts)

    def unfamiliar(self, rows: np.ndarray) -> np.ndarray:
        """(rows, columns): an unknown level, or a gap in a column that had none."""
        unknown = np.isnan(rows) & [not column.had_gaps for column in self.columns]
        if self.has_categories:
            unknown |= (rows < 0) & [column.levels is not None for column in self.columns]
        return unknown

"""From the user's columns to numeric features: categories become indicators, and gaps are filled."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rbfga.errors import InputError
from rbfga.network.notation import Notation, as_numbers, check_kind

OTHER = "(other)"  # the last level of a category with scores, if rare levels were pooled


@dataclass(frozen=True)
class Column:
    """One input.

    A number gives one feature, with ``fill[0]`` in place of a gap. A category gives an indicator for each of
    its `levels`, with `fill` (their shares of the training rows) in place of a gap or an unknown level.
    A category with many levels gives its level's few `scores` instead, and then `fill` is the average level's.
    A number with a `period` gives the cosine and the sine of its phase, and `fill` is their means.
    If `had_gaps`, one more feature follows: 1 where the value was missing, otherwise 0.
    """

    name: str
    fill: tuple[float, ...]
    levels: tuple[str, ...] | None = None
    had_gaps: bool = False
    notation: Notation | None = None  # of a number, if it is known
    scores: tuple[tuple[float, ...], ...] | None = None  # (levels, features)
    whole: bool = False  # whether every training value was a whole number
    period: float | None = None
    start: float = 0.0  # of the period that pictures show

    @cached_property
    def table(self) -> np.ndarray:
        """(features, levels): what each level gives."""
        return np.eye(len(self.fill)) if self.scores is None else np.array(self.scores).T

    @property
    def is_strict(self) -> bool:
        """Whether it is a category in which an unknown level is unfamiliar: not so where rare ones were usual."""
        return self.levels is not None and (self.scores is None or OTHER not in self.levels)

    @property
    def feature_names(self) -> list[str]:
        if self.scores is not None:
            names = [f"{self.name} score {number + 1}" for number in range(len(self.fill))]
        elif self.period:
            names = [f"{self.name} cosine", f"{self.name} sine"]
        else:
            names = [self.name] if self.levels is None else [f"{self.name}={level}" for level in self.levels]
        return names + [f"{self.name} missing"] * self.had_gaps

    def on_circle(self, values: np.ndarray) -> np.ndarray:
        """(2, rows). The remainder is exact, so values that are whole periods apart give the same bits."""
        assert self.period is not None
        phase = 2 * np.pi * (values % self.period / self.period)
        circle = np.array([np.cos(phase), np.sin(phase)])
        return np.where(np.abs(circle) < 1e-15, 0.0, circle)  # or sin(pi) would be a value of its own

    def codes(self, values: Any) -> np.ndarray:
        """Each value's position in `levels`: NaN for a gap, -1 for an unknown level."""
        import pandas as pd

        positions = {level: position for position, level in enumerate(self.levels or ())}
        truths = {level.lower(): position for level, position in positions.items()}  # files spell them TRUE or true

        def code(value: Any) -> int:
            text = level_text(value)
            return positions.get(text, truths.get(text.lower(), -1) if isinstance(value, bool | np.bool_) else -1)

        codes, distinct = pd.factorize(plain_series(values))
        return np.array([*map(code, distinct), np.nan])[codes]

    def numbers(self, values: Any) -> np.ndarray:
        check_kind(values, self.notation, f"Input {self.name!r}")
        return as_numbers(values, f"Input {self.name!r}")


def level_text(value: Any) -> str:
    """A category as text, such that 3, 3.0 and "3" are one level."""
    if isinstance(value, float | np.floating):
        return str(int(value) if float(value).is_integer() else float(value))
    return str(value)


def from_arrow(values: Any) -> Any:
    """An Arrow or Polars table or column as pandas holds it; anything else as it is."""
    if hasattr(values, "replace_schema_metadata"):
        # Arrow cannot parse the name that pandas stores for an Arrow dictionary, so only a stored index is heeded.
        index = [name for name in (values.schema.pandas_metadata or {}).get("index_columns", ()) if type(name) is str]
        values = values.drop_columns([name for name in index if name in values.column_names]).replace_schema_metadata()
    return values.to_pandas() if hasattr(values, "to_pandas") else values


def plain_series(values: Any) -> Any:
    """A Series in which an Arrow dictionary has become a `category`."""
    import pandas as pd
    import pyarrow as pa

    series = pd.Series(values)
    if isinstance(series.dtype, pd.ArrowDtype) and pa.types.is_dictionary(series.dtype.pyarrow_dtype):
        return pa.array(series).to_pandas()
    return series


@dataclass(frozen=True)
class Encoding:
    columns: tuple[Column, ...]
    named: bool  # whether the names are the user's, so that a DataFrame is matched by them
    targets: tuple[Notation | None, ...] = ()  # how each target was written; empty if that is not known

    @cached_property
    def owners(self) -> np.ndarray:
        """For each feature, the position of its column."""
        return np.repeat(range(len(self.columns)), [len(column.feature_names) for column in self.columns])

    @cached_property
    def firsts(self) -> np.ndarray:
        """For each column, the position of its first feature."""
        return np.searchsorted(self.owners, range(len(self.columns)))

    @cached_property
    def circles(self) -> tuple[int, ...]:
        """The features that are cosines. Each one's sine follows it."""
        return tuple(int(first) for first, column in zip(self.firsts, self.columns, strict=True) if column.period)

    def position(self, key: Any, setting: str) -> int:
        """Of the input that a setting gives by name or by position."""
        names = [column.name for column in self.columns]
        position = names.index(str(key)) if str(key) in names else int(key) if str(key).isdecimal() else len(names)
        if position >= len(names):
            raise InputError(f"{setting} names {key!r}, which is not an input. The inputs are: {', '.join(names)}.")
        return position

    @cached_property
    def scored(self) -> list[int]:
        """The positions of the columns that have scores."""
        return [position for position, column in enumerate(self.columns) if column.scores is not None]

    @cached_property
    def has_categories(self) -> bool:
        return any(column.levels is not None for column in self.columns)

    @cached_property
    def takes_objects(self) -> bool:
        """Whether a row may hold text, dates or durations."""
        kinds = {column.notation.kind for column in self.columns if column.notation}
        return self.has_categories or bool(kinds - {"number"})

    @cached_property
    def is_plain(self) -> bool:
        """Whether features and columns are the same thing."""
        return not self.has_categories and len(self.owners) == len(self.columns)

    def matrix(self, X: Any) -> np.ndarray:
        """X as (rows, columns) of numbers, with categories as `Column.codes`. Numeric arrays are not copied."""
        if not hasattr(X, "columns") and (X := self._shaped(X)).dtype.kind in "fiub" and not self.has_categories:
            return X
        return np.array(
            [
                column.numbers(value) if column.levels is None else column.codes(value)
                for column, value in zip(self.columns, self.cells(X), strict=True)
            ]
        ).T

    def cells(self, X: Any) -> list[Any]:
        """Each input's values, as they were given."""
        return self._frame_columns(from_arrow(X)) if hasattr(X, "columns") else list(self._shaped(X).T)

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
            # NumPy would turn an array of dates into ticks, and a whole number beside a duration into another.
            array = np.asarray(X, dtype=object if self.takes_objects and not isinstance(X, np.ndarray) else None)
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
                parts.append(np.where(gaps, fill, column.on_circle(value) if column.period else value))
            else:
                known = value >= 0
                parts.append(np.where(known, column.table[:, np.where(known, value, 0).astype(int)], fill))
            if column.had_gaps:
                parts.append(gaps[None])
        return np.concatenate(parts)

    def tangents(self, rows: np.ndarray) -> np.ndarray:
        """(features, rows): each feature's derivative by its own input. Categories and gaps get 0."""
        tangents = np.zeros((len(self.owners), len(rows)))
        for column, first, values in zip(self.columns, self.firsts, rows.T.astype(float), strict=True):
            if column.period:
                cosine, sine = np.nan_to_num(column.on_circle(values)) * (2 * np.pi / column.period)
                tangents[first : first + 2] = -sine, cosine
            elif column.levels is None:
                tangents[first] = ~np.isnan(values)
        return tangents

    def places(self, points: np.ndarray) -> np.ndarray:
        """(points, features) -> (points, columns): where a picture puts them on its numeric inputs."""
        places = points[:, self.firsts]
        for values, first, column in zip(places.T, self.firsts, self.columns, strict=True):
            if column.period:
                turns = np.arctan2(points[:, first + 1], points[:, first]) / (2 * np.pi)
                values[:] = column.start + (turns * column.period - column.start) % column.period
        return places

    def ranges(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """A box of the features -> (columns, 2), for the numeric inputs. A periodic one spans its period."""
        pairs = zip(self.columns, self.firsts, strict=True)
        return np.array([(c.start, c.start + c.period) if c.period else (low[i], high[i]) for c, i in pairs])

    def unfamiliar(self, rows: np.ndarray) -> np.ndarray:
        """(rows, columns): a gap in a column that had none, or an unknown level unless rare ones were usual."""
        unknown = np.isnan(rows) & [not column.had_gaps for column in self.columns]
        if self.has_categories:
            unknown |= (rows < 0) & [column.is_strict for column in self.columns]
        return unknown

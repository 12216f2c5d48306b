"""How a column was written, and the numbers that dates and durations stand for."""

import datetime
import json
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from rbfga.errors import InputError

KINDS = ("number", "date", "time")
_EPOCH = np.datetime64("1899-12-30")  # a spreadsheet's day 0
_ATTRIBUTE = "rbfga.notations"


@dataclass(frozen=True)
class Notation:
    """What new rows of a column are held to. None, or an empty unit, means that the rows did not show it."""

    kind: str = "number"
    unit: str = ""  # from the cells or a row of units; for a time, "h:mm" or "h:mm:ss"
    percent: bool = False  # whether cells had the sign, and so were divided by 100
    decimal: str | None = None
    thousands: bool = False  # whether the other mark grouped digits
    day_first: bool | None = None


def attach(frame: Any, notations: Mapping[str, Notation]) -> None:
    """Let a DataFrame or Series carry notations to a fit. As text, since pandas copies `attrs` at every step."""
    frame.attrs[_ATTRIBUTE] = json.dumps({name: astuple(notation) for name, notation in notations.items()})


def attached(frame: Any) -> dict[str, Notation]:
    stored = json.loads(getattr(frame, "attrs", {}).get(_ATTRIBUTE, "{}"))
    return {name: Notation(*parts) for name, parts in stored.items()}


def cell_kind(cell: Any) -> str:
    if isinstance(cell, datetime.date | np.datetime64):
        return "date"
    return "time" if isinstance(cell, datetime.time | datetime.timedelta | np.timedelta64) else "number"


def kind_of(values: Any, name: str) -> str:
    """Which of `KINDS` a Series or an array holds."""
    if values.dtype.kind != "O":
        return {"M": "date", "m": "time"}.get(values.dtype.kind, "number")
    import pandas as pd

    cells = np.asarray(values).ravel()
    if cells.dtype != object:  # a Categorical
        return kind_of(cells, name)
    if pd.api.types.infer_dtype(cells) in ("floating", "integer", "string"):
        return "number"
    kinds = sorted(set(map(cell_kind, cells[pd.notna(cells)]))) or ["number"]
    if len(kinds) > 1:
        raise InputError(f"{name} mixes {kinds[0]}s and {kinds[1]}s. Give it one type.")
    return kinds[0]


def check_kind(values: Any, known: Notation | None, name: str) -> None:
    """Plain numbers may stand for days or hours, but a date or a time stands for nothing else."""
    if known is not None and (kind := kind_of(values, name)) not in ("number", known.kind):
        raise InputError(f"{name} holds {kind}s, but the model was fitted on {known.kind}s there. Convert it.")


def as_numbers(values: Any, name: str) -> np.ndarray:
    """Floats, with NaN for gaps. Dates are a spreadsheet's day numbers, in UTC; times and durations are hours."""
    if getattr(values, "ndim", 0) == 2 and hasattr(values, "iloc") and values.shape[1]:
        return np.column_stack([as_numbers(column, name) for _, column in values.items()])
    try:
        values = values if hasattr(values, "iloc") else np.asarray(values)
        if values.ndim == 2 and values.dtype == object:
            return np.column_stack([as_numbers(column, name) for column in values.T])
        if np.iscomplexobj(values):
            raise InputError(f"Complex data not supported: split {name} into its real and imaginary parts.")
        if (kind := kind_of(values, name)) != "number":
            flat = values if values.ndim == 1 else values.ravel()
            return (_days(flat) if kind == "date" else _hours(flat)).reshape(values.shape)
        if values.dtype == object:
            import pandas as pd

            values = np.where(pd.isna(values), np.nan, values)
        return values.to_numpy(float, na_value=np.nan) if hasattr(values, "iloc") else np.asarray(values, float)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}.") from error


def as_kind(numbers: np.ndarray, kind: str) -> Any:
    """The inverse of `as_numbers`, to the second."""
    import pandas as pd

    if kind == "number":
        return numbers
    spans = pd.to_timedelta((numbers * (86400 if kind == "date" else 3600)).round().astype("timedelta64[s]"))
    return pd.Timestamp(_EPOCH) + spans if kind == "date" else spans


def _days(values: Any) -> np.ndarray:
    import pandas as pd

    moments = pd.DatetimeIndex(pd.to_datetime(values if values.dtype.kind == "M" else list(values), utc=True))
    return (moments.tz_localize(None).to_numpy("datetime64[us]") - _EPOCH) / np.timedelta64(1, "D")


def _hours(values: Any) -> np.ndarray:
    import pandas as pd

    if values.dtype.kind != "m":
        cells = np.where(pd.isna(values), np.array(None), np.asarray(values, dtype=object))
        values = [cell.isoformat() if isinstance(cell, datetime.time) else cell for cell in cells]
    return pd.TimedeltaIndex(values).to_numpy() / np.timedelta64(1, "h")

"""Read-only arrays for frozen dataclasses."""

from dataclasses import fields
from typing import Any

import numpy as np


class Frozen:
    """Base of a frozen dataclass whose arrays are private, read-only copies, also after unpickling."""

    def __post_init__(self) -> None:
        for name, value in list(vars(self).items()):
            if isinstance(value, np.ndarray):
                object.__setattr__(self, name, read_only(np.array(value, dtype=float, order="C")))

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))  # type: ignore[arg-type]


def read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array

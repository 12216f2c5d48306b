"""Work, counted in the seconds that it would take on a nominal core, so that a seed gives one model."""

import math
import time
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

FLOP = 1 / 90e9  # in a kernel, in double precision; single precision takes half
CALL = 1e-6  # a call from Python to NumPy or to a kernel

_active: ContextVar["Meter | None"] = ContextVar("meter", default=None)


@dataclass
class Meter:
    """Inside `with meter:`, this thread's kernels charge their work to it. If `timed`, it goes by the clock."""

    allowance: float = math.inf
    timed: bool = False
    evaluations: int = 0
    work: float = 0.0
    _clocked: float = 0.0
    _entered: Any = field(default=None, repr=False)

    def __enter__(self) -> "Meter":
        self._entered = time.perf_counter(), _active.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        (since, token), self._entered = self._entered, None
        self._clocked += time.perf_counter() - since
        _active.reset(token)

    @property
    def spent(self) -> float:
        if not self.timed:
            return self.work
        return self._clocked + (time.perf_counter() - self._entered[0] if self._entered else 0)

    @property
    def left(self) -> float:
        return self.allowance - self.spent

    @property
    def late(self) -> bool:
        """Whether even the work that is normally finished should be dropped."""
        return self.allowance < 0 or (self.timed and self.left <= 0)

    def cancel(self) -> None:
        """Ask the thread that is using this meter to stop."""
        self.allowance = -math.inf


def meter() -> Meter:
    """The meter in force; outside any, one without a limit."""
    return _active.get() or Meter()


def charge(seconds: float, evaluations: int = 0) -> None:
    if (active := _active.get()) is not None:
        active.work += seconds
        active.evaluations += evaluations

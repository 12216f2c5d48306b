"""Budgets. Work is counted in the seconds that it would take on a nominal core, so that a seed gives one model."""

import time
from dataclasses import dataclass

FLOP = 1 / 54e9  # in a matrix product
PASS = 0.37e-9  # one value through one elementwise operation
CALL = 1.05e-6  # a NumPy call on a small array


@dataclass
class Meter:
    """What one island or one branch of the front has spent. If `timed`, it goes by the clock."""

    allowance: float
    timed: bool = False
    evaluations: int = 0
    _spent: float = 0.0
    _since: float | None = None

    def charge(self, flops: float = 0, passes: float = 0, calls: float = 0, evaluations: int = 0) -> None:
        self.evaluations += evaluations
        if not self.timed:
            self._spent += cost(flops, passes, calls)

    def __enter__(self) -> "Meter":
        self._since = time.perf_counter() if self.timed else None
        return self

    def __exit__(self, *_: object) -> None:
        self._spent, self._since = self.spent, None

    @property
    def spent(self) -> float:
        return self._spent if self._since is None else self._spent + time.perf_counter() - self._since

    @property
    def left(self) -> float:
        return self.allowance - self.spent


def cost(flops: float = 0, passes: float = 0, calls: float = 0) -> float:
    return flops * FLOP + passes * PASS + calls * CALL


def solve_work(units: int, axes: int, rows: int) -> tuple[float, float, float]:
    """The flops, passes and calls of one evaluation."""
    return rows * units * (4 * axes + units + 12) + units**3, 3 * rows * units, 28

"""The core-seconds of one fit: counted as work, or by the clock."""

import math
import time
from dataclasses import dataclass

from rbfga.core.work import Meter


@dataclass
class Budget:
    total: float
    workers: int
    deadline: float | None = None  # a reading of `time.perf_counter`
    spent: float = 0.0

    @property
    def timed(self) -> bool:
        return self.deadline is not None

    def left(self) -> float:
        return (
            self.total - self.spent if self.deadline is None else (self.deadline - time.perf_counter()) * self.workers
        )

    def each(self, amount: float, jobs: int) -> float:
        """What each of several jobs may spend, out of `amount`. By the clock, an idle worker's time is lost."""
        return max(amount, 0.0) / (self.workers * math.ceil(jobs / self.workers) if self.timed else jobs)

    def meter(self, allowance: float) -> Meter:
        return Meter(max(allowance, 0.0), self.timed)

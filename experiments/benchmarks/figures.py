"""What a benchmark reports, and how it times things."""

import math
import timeit
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from experiments.scope import Scope
from rbfga.study.markup import number


class Figure(NamedTuple):
    """A measured value, the range that it should lie in, if any, and the raw measurements behind it."""

    name: str
    value: float
    detail: str = ""
    least: float = -math.inf
    most: float = math.inf

    @property
    def target(self) -> str:
        bounds = {"at least": self.least, "at most": self.most}
        return ", ".join(f"{words} {bound:g}" for words, bound in bounds.items() if math.isfinite(bound))

    @property
    def verdict(self) -> str:
        return ("met" if self.least <= self.value <= self.most else "MISSED") if self.target else ""


Figures = Iterator[Figure]


def best_seconds(scope: Scope, *calls: Callable[[], object], rounds: int = 5) -> list[float]:
    """Each call's best time. The calls take turns, so that a busy spell hits them all; quick ones run in batches."""
    timers = [timeit.Timer(call) for call in calls]
    if scope.quick:
        return [timer.timeit(1) for timer in timers]
    batches = [math.ceil(0.05 / timer.timeit(1)) for timer in timers]
    times = [[timer.timeit(size) / size for timer, size in zip(timers, batches, strict=True)] for _ in range(rounds)]
    return np.min(times, axis=0).tolist()


def duration(seconds: float) -> str:
    factor, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{number(seconds * factor)} {unit}"


def speed_up(name: str, ours: float, theirs: float, least: float = -math.inf) -> Figure:
    return Figure(f"{name}: times faster", theirs / ours, f"{duration(ours)} against {duration(theirs)}", least=least)


def cost(name: str, ours: float, base: float, most: float = math.inf) -> Figure:
    return Figure(f"{name}: times as long", ours / base, f"{duration(ours)} against {duration(base)}", most=most)


def error_ratio(name: str, ours: float, theirs: float, most: float = math.inf) -> Figure:
    return Figure(f"{name}: times the error", ours / theirs, f"RMSE {number(ours)} against {number(theirs)}", most=most)


def agreement(name: str, ours: np.ndarray, theirs: np.ndarray, most: float = 1e-6) -> Figure:
    """A race means nothing unless both sides computed the same thing."""
    difference = float(np.abs(ours - theirs).max() / np.abs(theirs).max())
    return Figure(f"{name}: relative difference", difference, most=most)

"""One fit, as a method is given it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rbfga.core.work import Meter
from rbfga.parallel.workers import Workers
from rbfga.search.evolve.history import History
from rbfga.search.state.budget import Budget
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.plan import Plan, Profile, make_plan
from rbfga.search.state.task import Fold, Task

Result = TypeVar("Result")


class Adviser(NamedTuple):
    """A model of another kind, which joins the islands' average. Its scores are in the task's units."""

    left_out: np.ndarray  # (outputs, rows)
    scores: Callable[[np.ndarray], np.ndarray]  # of standardised points


@dataclass
class Job:
    task: Task
    profile: Profile
    plan: Plan
    budget: Budget
    history: History
    rng: np.random.Generator
    folds: list[Fold] | None = None  # the user's
    inherited: Chromosome | None = None  # from a warm start
    advisers: Sequence[Adviser] = ()

    @cached_property
    def workers(self) -> Workers:
        # The callback runs in the caller's thread, and may hold what cannot be pickled, such as a progress bar's lock.
        spec = replace(self.task.spec, search=replace(self.task.spec.search, callback=None))
        return Workers(replace(self.task, spec=spec), self.budget.workers)

    def replan(self, **learned: Any) -> None:
        self.profile = replace(self.profile, **learned)
        self.plan = make_plan(self.profile, self.task.spec, self.budget)

    def map(
        self, function: Callable[..., Result], arguments: list[tuple[Any, ...]], allowances: list[float]
    ) -> list[Result]:
        """`function(task, rng, *arguments)` for each of those, on the workers, and each under a meter of its own."""
        meters = [self.budget.meter(allowance) for allowance in allowances]
        calls = list(zip([function] * len(meters), meters, self.rng.spawn(len(meters)), arguments, strict=True))
        results = self.workers.map(_metered, calls, meters)
        self.history.evaluations += sum(meter.evaluations for _, meter in results)
        self.budget.spent += sum(meter.spent for _, meter in results)
        return [result for result, _ in results]


def _metered(
    task: Task, call: tuple[Callable[..., Any], Meter, np.random.Generator, tuple[Any, ...]]
) -> tuple[Any, Meter]:
    function, meter, rng, arguments = call
    with meter, np.errstate(all="ignore"):
        return function(task, rng, *arguments), meter

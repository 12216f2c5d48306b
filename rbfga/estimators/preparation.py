"""What is taken out of the targets before a compact network is searched, and put back into it afterwards."""

import math
import time
from dataclasses import dataclass, replace

import numpy as np

from rbfga.core.link import IDENTITY, Link
from rbfga.dense.plane import best_plane, plane
from rbfga.dense.race import Race
from rbfga.dense.runs import Fixed, Runs
from rbfga.dense.solving import Solved, solved
from rbfga.errors import InputError
from rbfga.network.model import RBFNetwork

TRIAL_ROWS = 1000
TAIL_ROWS = 20_000
FILLING_ROWS = 300  # of each pattern of gaps
DECADES = 1000  # between the first and the last percentile
TREND = 0.15  # of the target's spread: a plane that leaves less is worth following beyond the data
ROWS_PER_TERM = 10  # with fewer, a tail fitted on all the rows would flatter the held-out error


@dataclass(frozen=True, eq=False)
class Preparation:
    link: Link = IDENTITY
    trend: Solved | None = None
    filler: Solved | None = None  # it stands in for missing outputs

    @classmethod
    def of(cls, runs: Runs, fixed: Fixed, chooses: bool, max_time: float | None) -> "Preparation":
        """The link and the tail that are fixed; or, if it `chooses`, those that a plane clearly calls for."""
        if (known := (~np.isnan(runs.targets)).sum(axis=1)).min() < min(len(runs), 2):
            raise InputError(f"Output {known.argmin()} of y is known on fewer than two rows. Drop it.")
        trial, logged = _fair_head(runs, TRIAL_ROWS), fixed.warped("log", runs.inputs)
        chooses = chooses and len(runs) >= ROWS_PER_TERM * len(runs.inputs) and len(runs.inputs) <= TRIAL_ROWS / 10
        link, tail = Link(fixed.link or "identity"), fixed.tail
        if chooses and not fixed.link and np.nanmin(runs.targets) > 0 and _spans_decades(trial):
            link = min(IDENTITY, Link("log"), key=lambda link: _misfit(trial, link))
        if chooses and not tail and (max_time or math.inf) > 0.5:
            residuals = plane(trial, link, fixed.warped("log", trial.inputs), "linear").residuals
            tail = "linear" if trial.rms(residuals).max() < TREND else None
        trend = None
        if tail not in (None, "none"):
            rows = _fair_head(runs, TAIL_ROWS)
            trend = plane(rows, link, logged[np.isin(runs.inputs, rows.inputs)], tail)
        return cls(link, trend, _filler(runs, replace(fixed, link=link.name), max_time))

    def targets(self, columns: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """(outputs, rows) in the user's units -> what the search is to fit."""
        targets = self.link(targets)
        if self.filler is not None and (rows := np.flatnonzero(np.isnan(targets).any(axis=0))).size:
            targets = targets.copy()
            for part in np.array_split(rows, len(rows) // TRIAL_ROWS + 1):
                guess = self.filler.intercept[:, None] + self.filler.group.outputs(columns[:, part])
                targets[:, part] = np.where(np.isnan(targets[:, part]), guess, targets[:, part])
        return targets if self.trend is None else targets - self.tail(columns)

    def tail(self, columns: np.ndarray) -> np.ndarray | float:
        return 0.0 if self.trend is None else self.trend.intercept[:, None] + self.trend.group.outputs(columns)

    def restored(self, network: RBFNetwork) -> RBFNetwork:
        if self.trend is not None:
            groups, intercept = (*network.groups, self.trend.group), network.intercept + self.trend.intercept
            network = replace(network, groups=groups, intercept=intercept)
        return network if self.link.is_identity else replace(network, link=self.link)


def _fair_head(runs: Runs, most: int) -> Runs:
    """The first rows, among which every output is known."""
    return runs if len(runs) <= most else runs.take(np.unique(np.concatenate([r[:most] for r, _ in runs.blocks])))


def _spans_decades(runs: Runs) -> bool:
    low, high = np.nanquantile(runs.targets, [0.01, 0.99], axis=1)
    return bool((high / DECADES > low).all())


def _misfit(runs: Runs, link: Link) -> float:
    """Minus the log likelihood of a row, under a plane."""
    found = plane(runs, link, runs.can_be_logged * (not link.is_identity), None)
    deviations = np.log(found.spread) + np.log(runs.rms(found.residuals))
    return float((deviations - runs.mean(link.log_slope(runs.targets))).mean())


def _filler(runs: Runs, fixed: Fixed, max_time: float | None) -> Solved | None:
    if not np.isnan(runs.targets).any():
        return None
    runs, deadline = _fair_head(runs, FILLING_ROWS), time.perf_counter() + (max_time or math.inf) / 5
    form = Race(runs, Fixed(link=fixed.link), deadline).winner()
    return best_plane(runs, fixed) if form is None else solved(form, runs)

"""The next runs, from a fitted network and the runs behind it."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any

import numpy as np
from scipy.special import log_ndtr

from rbfga.core.bases import Basis
from rbfga.design.belief import Belief, Map
from rbfga.design.bounds import bounded, by_name, warped
from rbfga.design.choosing import Chooser
from rbfga.design.exploring import Explorer
from rbfga.design.failures import is_in_failures
from rbfga.design.ledger import Ledger, as_rows
from rbfga.design.seeking import Seeker, most_promising
from rbfga.design.space import SAME, Input, Space
from rbfga.errors import InputError
from rbfga.limits import DESIGN_RUNS, SUGGESTED_RUNS
from rbfga.network.encoding import OTHER
from rbfga.network.model import RBFNetwork
from rbfga.network.posterior import Kernel, Sites

GOALS = {"explore": 0, "minimize": 1, "maximize": -1}  # with the sign that makes each a minimum
MOST_AXES = 200
NOISY = 0.05  # of the target's spread: with more noise, single runs are no guide to a local step
SURE = 2  # deviations past a limit, from which a run is taken to break it
HOPELESS = 1e11  # the log score that such a run loses: more than any other can have
BELIEVED_RUNS = 1000  # that stand behind the variance of a network that has none of its own


def usual_inputs(network: RBFNetwork, ledger: Ledger) -> list[Input]:
    """Each input as the runs show it: over their range, its whole period, or its levels."""
    assert network.coverage is not None
    inputs, box = [], network.encoding.ranges(network.coverage.low, network.coverage.high)
    for column, values, (low, high) in zip(network.encoding.columns, ledger.matrix.T, box, strict=True):
        if column.levels is not None:
            inputs.append(Input(column.name, levels=tuple(level for level in column.levels if level != OTHER)))
            continue
        if ledger.is_real and not column.period and not np.isnan(values).all():
            low, high = np.nanmin(values), np.nanmax(values)
        step, period = float(column.whole), column.period or 0.0
        inputs.append(Input(column.name, float(low), float(high), step, period=period, span=float(high - low)))
    return inputs


def space_of(network: RBFNetwork, ledger: Ledger, bounds: Any, warp: Any) -> Space:
    given = by_name({} if bounds is None else bounds, network.inputs)
    return checked_space([bounded(one.name, given.get(one.name), one) for one in usual_inputs(network, ledger)], warp)


def checked_space(inputs: list[Input], warp: Any = "auto") -> Space:
    if (space := Space(warped(inputs, warp))).axes > MOST_AXES:
        raise InputError(f"There are {space.axes:,} inputs, counting each category; the limit for runs is {MOST_AXES}.")
    return space


def check_goal(goal: Any) -> None:
    if not isinstance(goal, str) or goal not in GOALS:
        raise InputError(f"The goal is {goal!r}. Use one of: {', '.join(GOALS)}.")


def check_runs(count: Any, is_first: bool) -> None:
    most = DESIGN_RUNS if is_first else SUGGESTED_RUNS
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or not 1 <= count <= most:
        raise InputError(f"Cannot suggest {count!r} runs. Ask for a whole number from 1 to {most:,}.")


def found(space: Space, points: np.ndarray, wanted: int) -> np.ndarray:
    """The points as rows, with a word if the space ran out."""
    remedy = "Widen the bounds; or, if an input need not be a whole number, give them with decimals, as in 1.0 to 9.0."
    if not len(points):
        raise InputError(f"Every run within the bounds has been made. {remedy}")
    if len(points) < wanted:
        warnings.warn(f"Only {len(points)} new run(s) lie within the bounds. {remedy}", stacklevel=4)
    return space.rows(points)


def output_of(network: RBFNetwork, key: Any) -> int:
    if str(key) in network.targets:
        return network.targets.index(str(key))
    if isinstance(key, int | np.integer) and 0 <= key < len(network.targets):
        return int(key)
    raise InputError(f"{key!r} is no output of the model. The outputs are: {', '.join(network.targets[:20])}.")


def limits_of(network: RBFNetwork, limits: Any) -> dict[int, tuple[float, float]]:
    """By output, with infinities for open ends."""
    checked, remedy = {}, "Give (low, high) by output, with None for an open end: {'stress': (None, 200)}."
    if not isinstance(limits, Mapping | None):
        raise InputError(f"limits={limits!r} is no dict. {remedy}")
    for key, ends in (limits or {}).items():
        try:
            low, high = ends
            low, high = float(-np.inf if low is None else low), float(np.inf if high is None else high)
        except (TypeError, ValueError) as error:
            raise InputError(f"The limits of {key!r} are {ends!r}. {remedy}") from error
        if not low < high:
            raise InputError(f"The limits of {key!r} leave no room. The low one must be less than the high one.")
        checked[output_of(network, key)] = low, high
    return checked


@dataclass(eq=False)
class Proposer:
    network: RBFNetwork
    ledger: Ledger
    space: Space
    limits: dict[int, tuple[float, float]]
    goal: str
    target: Any

    def __post_init__(self) -> None:
        free = [output for output in range(len(self.network.targets)) if output not in self.limits]
        if self.target is None and len(free) > 1 and GOALS[self.goal]:
            raise InputError(f"Name the target to {self.goal}: one of {', '.join(self.network.targets[:20])}.")
        self.output = (free or [0])[0] if self.target is None else output_of(self.network, self.target)
        self.sign, self.good = GOALS[self.goal] or 1, ~self.ledger.has_failed
        needed = [*self.limits, *[self.output] * bool(GOALS[self.goal])]
        is_complete = self.good & ~np.isnan(self.ledger.targets[:, needed]).any(axis=1)
        if 2 * is_complete.sum() > self.good.sum():  # otherwise that output is simply measured on few runs
            self.good = is_complete
        self.runs = self._points(self.ledger.matrix)

    def _points(self, matrix: np.ndarray) -> np.ndarray:
        return self.space.points(as_rows(self.network.encoding, matrix))

    def _features(self, points: np.ndarray) -> np.ndarray:
        return self.network.encoding.features(self.network.encoding.matrix(self.space.rows(points)))

    def _sums(self, points: np.ndarray) -> np.ndarray:
        return self.network.sums(self._features(points))[self.output]

    def suggest(self, count: int, pending: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Points. `pending` is a matrix of the runs under way."""
        done = self.runs[self.good]
        chooser = Chooser(self.space, rng, done, self.runs[~self.good], self._points(pending), self._log_chance)
        if self.ledger.is_real and len(done) < len(self.space.inputs) + 2:  # too few to tell more than a plane
            return chooser.filling(count)
        belief = self._belief(done, rng)
        if self.goal == "explore":
            return chooser.batch(count, Explorer(chooser, belief, self._importance).next)
        is_sharp, eligible = self.ledger.is_real and self._noise() < NOISY, self.space.contains(done)
        network, known = self.network, self.ledger.targets[self.good]
        predicted = network.outputs(network.encoding.features(self.ledger.matrix[self.good])).T
        outputs = np.where(np.isnan(known), predicted, known) if is_sharp else predicted
        for output, (low, high) in self.limits.items():
            eligible &= (low <= outputs[:, output]) & (outputs[:, output] <= high)
        values, seeker = self.sign * outputs[:, self.output], Seeker()
        if is_sharp:
            # A batch leads with its local step, which a wide one nearby would otherwise crowd out.
            left = chain([0] * (count > 1), repeat(np.inf))
            return chooser.batch(count, lambda: seeker.next(chooser, values, eligible, next(left), belief))
        leaders = done[eligible][values[eligible].argsort()]
        return chooser.batch(count, lambda: most_promising(chooser, belief, leaders, SAME))  # noise repays close runs

    def _noise(self) -> float:
        """As a share of the spread. For a network without a posterior, that is all of its error."""
        assert self.network.errors is not None
        return float(self.network.errors.local[:, self.output].mean() / self.network.errors.spread[self.output])

    def _importance(self, points: np.ndarray) -> np.ndarray:
        """Errors count in the user's units, not the link's."""
        slopes = self.network.link.mean_slope(self.network.sums(self._features(points)))[self.output]
        return np.square(slopes / (slopes.max() + 1e-300))

    def _log_chance(self, points: np.ndarray) -> np.ndarray:
        """Of keeping the limits, squared: the best runs lie on a limit, and half of them would otherwise break it.

        Runs that are sure to break one come after all others, and among themselves by how far they do.
        """
        network, total = self.network, np.zeros(len(points))
        assert network.errors is not None
        if network.coverage is not None and network.coverage.failures:
            total[is_in_failures(network.coverage, self._features(points))] = -np.inf
        if not self.limits:
            return total
        if len(done := self.runs[self.good]):  # an input that never varied is best guessed to leave the limits alone
            points = np.where(np.ptp(done, axis=0) == 0, done[0], points)
        mean, std = (part.reshape(len(points), -1) for part in network.predict_linked(self.space.rows(points), False))
        for output, ends in self.limits.items():
            for end, side in zip(ends, (-1, 1), strict=True):
                linked = network.link(np.array(end if network.link.is_identity else max(end, 1e-300)))
                room, doubt = side * (linked - mean[:, output]), std[:, output] + 1e-300
                excess = (-room - SURE * doubt).clip(0) / network.errors.spread[output]
                total += 2 * log_ndtr((room / doubt).clip(-SURE, 40)) - HOPELESS * (excess + (excess > 0))
        return total

    def _is_blind(self, done: np.ndarray) -> bool:
        """Whether the bounds allow a category, or a change in a number, that no run has shown."""
        probes = self.space.random(500, np.random.default_rng(0))
        return bool(((np.ptp(probes, axis=0) > 0) & (np.ptp(done, axis=0) == 0)).any())

    def _belief(self, done: np.ndarray, rng: np.random.Generator) -> Belief:
        """The network's mean, and its posterior. Without one, the doubt grows with the distance from the runs."""
        network, output, is_blind = self.network, self.output, self._is_blind(done)
        assert network.errors is not None
        spread, posterior, group = network.errors.spread[output], network.posterior, network.groups[0]

        def mean(points: np.ndarray, _: np.ndarray) -> np.ndarray:
            return self.sign * self._sums(points) / spread

        if posterior is not None and not is_blind:
            known = posterior.known[:, output]
            sites, nuggets = posterior.sites(group).take(known), posterior.nuggets[known]
            kernel, variance = posterior.kernel(group), posterior.variance[output] + 1e-300
            weights = group.weights[known[: len(group.weights)], output]
            return Belief(
                lambda at: group.input_map(self._features(at)).T, kernel, sites, nuggets, variance, mean, weights
            )
        rows = done[rng.permutation(len(done))[:BELIEVED_RUNS]]
        chart = _unrolled(self.space)
        sites = Sites.of(chart(rows))
        kernel = Kernel(Basis("matern52"), np.full(sites.points.shape[1], 0.3 * self.space.axes**0.5), 0.1, 0.0)
        variance = 1.0 if is_blind else (2 * self._noise()) ** 2 + 1e-12
        return Belief(chart, kernel, sites, np.full(len(rows), 0.01), variance, mean)


def _unrolled(space: Space) -> Map:
    """Points about the middle of the space, with each periodic axis as a circle."""
    turns = space.periods > 0
    radii = space.periods[turns] / (2 * np.pi)

    def chart(points: np.ndarray) -> np.ndarray:
        phases = points[:, turns] / radii
        return np.hstack([points[:, ~turns] - 0.5, radii * np.cos(phases), radii * np.sin(phases)])

    return chart

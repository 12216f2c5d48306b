"""The next run toward a minimum: steps in a trust region, and between them a look at the whole space."""

import math
from functools import partial

import numpy as np

from rbfga.design.belief import Belief, log_improvement
from rbfga.design.choosing import Chooser
from rbfga.design.space import SAME
from rbfga.design.surface import Surface

WIDE_EVERY = 3  # of the runs since the last improvement, one in so many looks at the whole space
WIDE_GAP = 0.02  # finer detail is the trust region's
WIDE_RUNS = 150  # that the wide surface is fitted to
BOLDNESS = 0.3  # the share of its deviation that a local step trusts to luck
STRIDE, SURE = 5, 1.5  # a step may go so many radii if it is expected to gain so many deviations
STEEPEST = 1e4
SETTLED = 1e-7  # of the typical run's height: a basin that promises less is finished
HOPELESS = 0.01  # of a basin's height above the best run: the same
BASINS_APART = 0.12  # along each axis, from a run to every better one, for it to lie in a basin of its own


def first_runs(axes: int) -> int:
    """How many space-filling runs come before a surface can be trusted."""
    return 2 * axes + 1


class Seeker:
    """It can start from any runs. What it remembers only saves time, and keeps it out of finished basins."""

    def __init__(self) -> None:
        self.wide, self.near = Surface(upright=2.0), Surface(upright=1.2)
        self.finished: list[int] = []  # the best run of each such basin
        self.idle, self.center = 0, -1

    def next(
        self,
        chooser: Chooser,
        values: np.ndarray,
        eligible: np.ndarray,
        left: float = math.inf,
        overview: Belief | None = None,
    ) -> np.ndarray | None:
        """`values` are those of `chooser.done`, in the order of running, and the best run must be an `eligible` one.

        `left` is what remains of the budget: the last runs are all local. An `overview` stands in for the wide surface.
        """
        axes, count = chooser.space.axes, len(values) + len(chooser.pending)
        order = np.flatnonzero(eligible)[np.argsort(values[eligible], kind="stable")]
        if not len(order) or not np.ptp(values):
            return None if overview is None else most_promising(chooser, overview, chooser.done[order])
        stalled = count - 1 - max([order[0], *[self.center] * (self.center >= 0)])
        is_due = (count < 2 * first_runs(axes) and count % 2) or stalled % WIDE_EVERY == WIDE_EVERY - 1
        is_wide = is_due and left > 2 * axes
        if not is_wide and (center := self._center(chooser, values, order, left <= axes)) is not None:
            point, gain = self._step(chooser, values, center, center != order[0])
            typical, behind = np.median(values) - values.min(), values[center] - values[order[0]]
            is_idle = gain < max(SETTLED * typical, HOPELESS * behind)
            self.idle = self.idle + 1 if is_idle else 0
            if self.idle > 1:
                self.finished, self.idle = [*self.finished, center], 0
            if point is not None and overview is not None and _is_worse(overview, point, chooser.done[center]):
                return most_promising(chooser, overview, chooser.done[order], SAME)
            if point is not None and not (overview and is_idle):
                return point
        return most_promising(chooser, overview or self._overview(chooser, values, order[0]), chooser.done[order])

    def _center(self, chooser: Chooser, values: np.ndarray, order: np.ndarray, is_last: bool) -> int | None:
        """The best run; once its basin is finished, the best that is far from every better one."""
        floor = values[self.finished].min(initial=np.inf) - 100 * SETTLED * (np.median(values) - values.min())
        if is_last or values[order[0]] < floor:
            self.center = -1
            return int(order[0])
        space, points = chooser.space, chooser.done
        for rank, run in enumerate(order[1:WIDE_RUNS], 1):
            gap = space.gaps(points[[run]], points[[*order[:rank], *self.finished]])[0]
            if gap > BASINS_APART * math.sqrt(space.axes):
                if self.center < 0 or space.gaps(points[[run]], points[[self.center]])[0] > 2 * BASINS_APART:
                    self.near = Surface(self.near.upright)
                self.center = int(run)
                return self.center
        return None

    def _overview(self, chooser: Chooser, values: np.ndarray, best: int) -> Belief:
        """Heights above the median are compressed, so that a few huge ones do not flatten the rest."""
        rows = np.argsort(values)[np.linspace(0, len(values) - 1, min(len(values), WIDE_RUNS)).astype(int)]
        heights = np.log1p(_scaled(values[rows] - values.min())[0])
        chart = partial(chooser.space.steps, origin=chooser.done[best])
        return self.wide.fit(chart, chooser.done[rows], heights / heights.mean())

    def _step(
        self, chooser: Chooser, values: np.ndarray, center: int, is_restart: bool
    ) -> tuple[np.ndarray | None, float]:
        """The best point in the trust region, and the improvement to expect there.

        The surface sees more neighbours than a quadratic needs, and the region reaches to the nearest few. So it
        shrinks as steps fail and crowd it, and grows when one succeeds at its rim.
        """
        space, rng, axes, origin = chooser.space, chooser.rng, chooser.space.axes, chooser.done[center]
        chart = partial(space.steps, origin=origin)
        steps = chart(chooser.done) if self.near.metric is None else chart(chooser.done) @ self.near.metric.T
        wanted = min((axes + 1) * (axes + 10) // 2, max(WIDE_RUNS, first_runs(axes)))
        rows = np.argsort(np.square(steps).sum(axis=1))[:wanted]
        if is_restart:  # better runs would pull it back into a finished basin
            own = rows[values[rows] >= values[center]]
            rows = own if len(own) > axes + 1 else rows[: first_runs(axes) + 1]
        rises = values[rows] - values[center]
        if not rises.any():
            return None, 0.0
        heights, unit = _scaled(rises)
        belief = self.near.fit(chart, chooser.done[rows], heights)
        assert self.near.metric is not None
        reaches = np.sort(np.linalg.norm(belief.sites.points, axis=1))
        radius = reaches[min(int(1.5 * axes) + 1, len(rows) - 1)] * (0.5 if is_restart else 0.8)
        shape = np.linalg.inv(self.near.metric) * radius / math.sqrt(axes)
        level, belief = belief.predict(origin[None])[0][0], belief.awaiting(chooser.pending)

        def score(points: np.ndarray) -> np.ndarray:
            mean, std = belief.predict(points)
            reach = np.linalg.norm(belief.chart(points), axis=1) / radius
            is_trusted = (reach <= 1) | ((reach <= STRIDE) & (level - mean > SURE * std))
            return np.where(is_trusted, log_improvement(mean, BOLDNESS * std, level), -np.inf)

        tries = np.exp(rng.uniform(-3, math.log(STRIDE), (150, 1))) * rng.normal(size=(150, axes)) @ shape.T
        point, gain = chooser.best(score, space.allowed(origin + tries), 0.4 * shape, min(3 + axes // 2, 10))
        return point, float(np.exp(gain) * unit)


def _is_worse(belief: Belief, point: np.ndarray, best: np.ndarray) -> bool:
    """Beyond doubt. A fitted network has seen every run, and may know better than a surface of a few."""
    mean, std = belief.predict(np.array([point, best]))
    return bool(mean[0] - mean[1] > 3 * std.sum())


def _scaled(rises: np.ndarray) -> tuple[np.ndarray, float]:
    """In units of the typical one, and that unit. A penalty such as 1e30 is cut down to a steep wall."""
    unit = float(np.quantile(np.abs(rises[rises != 0]), 0.5, method="lower"))
    return (rises / unit).clip(-STEEPEST, STEEPEST), unit


def most_promising(chooser: Chooser, belief: Belief, leaders: np.ndarray, gap: float = WIDE_GAP) -> np.ndarray | None:
    """The greatest expected improvement on the `leaders`, which are the eligible runs, best first."""
    space, rng, belief = chooser.space, chooser.rng, belief.awaiting(chooser.pending)
    points = space.random(300, rng)
    if len(leaders):
        level = belief.predict(leaders[:1])[0][0]
        parents = leaders[rng.integers(max(min(3, len(leaders)), len(leaders) // 3), size=200)]
        steps = rng.uniform(0.02, 0.2, (len(parents), 1)) * rng.normal(size=parents.shape)
        points = np.vstack([points, space.allowed(parents + steps)])
    else:  # any run that keeps the limits is progress
        level = belief.predict(points)[0].max()

    def score(points: np.ndarray) -> np.ndarray:
        return log_improvement(*belief.predict(points), level)

    return chooser.best(score, points, 0.08 * np.eye(space.axes), 4, gap)[0]

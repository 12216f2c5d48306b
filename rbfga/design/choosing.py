"""Finding the allowed run with the best score: one that is new, and away from those that failed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rbfga.design.belief import Map
from rbfga.design.space import SAME, Space

APART = 0.1  # of the inputs' ranges: the least distance between the runs of a batch, while there is room
CANDIDATES = 1000
ELITE, BROOD, NARROWING = 6, 60, 0.55  # of a round of `best`: the parents, their children, and the steps' decay
WARINESS = 8  # the log of the odds against a point that is as near to a failed run as to a good one


@dataclass(eq=False)
class Chooser:
    """All arrays are points of the space."""

    space: Space
    rng: np.random.Generator
    done: np.ndarray
    failed: np.ndarray
    pending: np.ndarray
    log_chance: Map | None = None  # that a run keeps the limits on other outputs

    def log_prospect(self, points: np.ndarray) -> np.ndarray:
        """The log of the chance that a run is of use. It has none where its nearest run is a failed one."""
        total = np.zeros(len(points)) if self.log_chance is None else self.log_chance(points)
        if not len(self.failed) or not len(self.done):
            return total
        ratio = self.space.gaps(points, self.done) / self.space.gaps(points, self.failed).clip(SAME)
        return np.where(ratio < 1, total - WARINESS * ratio**4, -np.inf)

    def _judged(self, score: Map, points: np.ndarray, gap: float) -> np.ndarray:
        is_new = self.space.gaps(points, self.done) > gap
        if len(self.pending):
            is_new &= self.space.gaps(points, self.pending) > APART
        return np.where(
            is_new, np.nan_to_num(score(points) + self.log_prospect(points), nan=-np.inf, neginf=-np.inf), -np.inf
        )

    def best(
        self, score: Map, points: np.ndarray, shape: np.ndarray, rounds: int, gap: float = SAME
    ) -> tuple[np.ndarray | None, float]:
        """The point with the best log `score`, farther than `gap` from the runs, and that score.

        The best `points` breed for some rounds, by their differences and by normal steps ``shape @ z``.
        """
        scores, rng = self._judged(score, points, gap), self.rng
        for generation in range(rounds):
            elite = np.argsort(-scores)[:ELITE]
            points, scores = points[elite], scores[elite]
            sizes = NARROWING**generation * np.exp(rng.uniform(-1.5, 0.5, (BROOD, 1)))
            steps = sizes * rng.normal(size=(BROOD, self.space.axes)) @ shape.T
            first, second = points[rng.integers(len(points), size=(2, BROOD // 2))]
            steps[::2] = rng.uniform(0, 1.2, (BROOD // 2, 1)) * (first - second) + 0.3 * steps[::2]
            steps[::4] += points.mean(axis=0) - points[0]
            children = self.space.allowed(points[0] + steps)
            points, scores = np.vstack([points, children]), np.r_[scores, self._judged(score, children, gap)]
        return points[scores.argmax()] if scores.max() > -np.inf else None, float(scores.max())

    def emptiest(self) -> np.ndarray | None:
        """The point farthest from every run, where it is safe if it can be. None if no new point is to be found."""
        taken = np.vstack([self.done, self.failed, self.pending])
        for count in CANDIDATES, 30 * CANDIDATES:
            points = np.unique(self.space.random(count, self.rng), axis=0)
            gaps = np.concatenate([self.space.gaps(part, taken) for part in np.array_split(points, count // 200)])
            if (new := gaps > SAME).any():
                points, gaps = points[new][: CANDIDATES * 5], gaps[new][: CANDIDATES * 5]
                return points[(np.log(gaps.clip(None, 1e9)) + self.log_prospect(points).clip(-1e6) / WARINESS).argmax()]
        return None

    def batch(self, count: int, choose: Callable[[], np.ndarray | None]) -> np.ndarray:
        """Each run is pending while the next is chosen. There are fewer than `count` only if the space runs out."""
        first = len(self.pending)
        for _ in range(count):
            point = choose()
            if point is None and (point := self.emptiest()) is None:
                break
            self.pending = np.vstack([self.pending, point])
        return self.pending[first:]

    def filling(self, count: int) -> np.ndarray:
        """A Latin hypercube if there are no runs, and otherwise the gaps between them."""
        if not len(self.done) + len(self.failed) + len(self.pending):
            design = self.space.latin(count, self.rng)
            self.pending = design[np.sort(np.unique(design, axis=0, return_index=True)[1])]
            self.batch(count - len(self.pending), lambda: None)
            return self.pending
        return self.batch(count, lambda: None)

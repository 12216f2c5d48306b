"""The region of failed runs, kept among a coverage's holes, so that `outside` marks it wherever the model goes."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import binom, gmean

from rbfga.network.coverage import Coverage

REACH = 0.65  # of the way from a failed run to the nearest good one; past a half, so that neighbours' balls join
MOST_BALLS = 128
BLUR = 0.25  # of its radius: how far a ball is moved, so as not to give a private row away
SMALLEST = 1e-6  # a run that succeeded at a second try has no ball
CHANCE = 0.05


def with_failures(coverage: Coverage, good: np.ndarray, failed: np.ndarray, is_private: bool) -> Coverage:
    """In place of its earlier failures. `good` and `failed` are (features, rows)."""
    coverage, points, rng = without_failures(coverage), coverage.points(failed).T, np.random.default_rng(0)
    tree = KDTree(coverage.points(good).T)
    radii = REACH * tree.query(points)[0]
    balls: list[list[float]] = []
    while len(balls) < MOST_BALLS and radii.max(initial=0) > SMALLEST:
        middle, radius = points[radii.argmax()], radii.max()
        radii[np.linalg.norm(points - middle, axis=1) <= radius / 4] = 0
        if is_private:
            step = rng.normal(size=len(middle))
            middle = middle + BLUR * radius * step / np.linalg.norm(step)
        balls.append([*middle, radius])
    return _with_balls(coverage, np.array(balls))


def carried_over(old: Coverage, new: Coverage, good: np.ndarray) -> Coverage:
    """The new coverage with the old one's failures, whose balls shrink to keep clear of the new `good` runs."""
    if old.holes is None or not old.failures:
        return new
    middles, used = new.points(failed_places(old)).T, list(old.inputs)
    radii = (old.holes[-old.failures :, -1] - old.spacing) * gmean(old.scale[used] / new.scale[used])
    radii = np.minimum(radii, REACH * KDTree(new.points(good).T).query(middles)[0])
    return _with_balls(new, np.c_[middles, radii][radii > SMALLEST])


def _with_balls(coverage: Coverage, balls: np.ndarray) -> Coverage:
    """A point is outside from a spacing deep. A small one keeps the doubt that grows before that off good runs."""
    if not len(balls):
        return coverage
    holes, spacing = balls, min(balls[:, -1].min() / 2, coverage.spacing)
    if coverage.holes is not None:
        holes = np.vstack([coverage.holes, balls])
        holes[: len(coverage.holes), -1] -= coverage.spacing
    holes[:, -1] += spacing
    return replace(coverage, holes=holes, spacing=float(spacing), failures=len(balls))


def without_failures(coverage: Coverage) -> Coverage:
    if coverage.holes is None or not coverage.failures:
        return coverage
    holes = coverage.holes[: -coverage.failures]
    return replace(coverage, holes=holes if len(holes) else None, failures=0)


def failed_places(coverage: Coverage) -> np.ndarray:
    """(features, balls): the middle of each, which is at or near a failed run."""
    points = np.zeros((coverage.failures, len(coverage.offset)))
    if coverage.holes is not None and coverage.failures:
        points[:, list(coverage.inputs)] = coverage.holes[-coverage.failures :, :-1]
    return (coverage.offset + coverage.scale * points).T


def is_in_failures(coverage: Coverage, columns: np.ndarray) -> np.ndarray:
    return coverage.depths(columns)[::-1][: coverage.failures].max(axis=0, initial=0) > 1


def lie_together(coverage: Coverage, good: np.ndarray, failed: np.ndarray) -> bool:
    """Whether a failed run's nearest neighbour has failed too, more often than chance would have it."""
    points, count = coverage.points(np.hstack([failed, good])).T, failed.shape[1]
    neighbours = KDTree(points).query(points[:count][:1000], 2)[1][:, 1]
    # Neighbours come in pairs, so about half as many trials are independent.
    hits, trials = (neighbours < count).sum() // 2, (len(neighbours) + 1) // 2
    return bool(binom.sf(hits - 1, trials, (count - 1) / (len(points) - 1)) < CHANCE)

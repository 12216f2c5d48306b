"""Finding a slow process that was logged in order, so that neighbouring rows share their noise."""

import numpy as np
from scipy.spatial.distance import cdist

STRETCHES, STRETCH_ROWS = 10, 40  # what is examined
FEWEST_ROWS = 50
LONGEST_LOG = 5000  # a longer one is thinned: noise that fades sooner is more than a network can memorise
SLOW = 0.25  # a step's mean square, as a share of that between any two rows
WANDERING_SHARE = 1 / 3  # of the inputs; among many fast ones, neighbours in time are no longer near each other
SHARED = 0.25  # the correlation of successive residuals, from which it is more than chance
FLATTERY = 1.2  # the RMSE on whole stretches, over that on single rows, from which it matters
NEGLIGIBLE = 0.05  # an RMSE, in the target's spreads, that leaves no noise to share


def examined_rows(count: int) -> np.ndarray:
    """(stretches, rows): positions of runs of rows from all along the table."""
    stride = max(1, count // LONGEST_LOG)
    length = min(STRETCH_ROWS, count // STRETCHES)
    return (np.arange(STRETCHES) * count // STRETCHES)[:, None] + stride * np.arange(length)


def is_logged(points: np.ndarray, targets: np.ndarray) -> bool:
    """Whether the inputs wander, and a row is predicted far better with its neighbours in time than without them.

    Both arrays are standardised, and of the shape (stretches, rows, columns).
    """
    if points[..., 0].size < FEWEST_ROWS or _is_sorted(targets):
        return False
    wanders = _wanders(points)
    if not wanders.any() or wanders.mean() < WANDERING_SHARE:
        return False
    if _shared_noise(points, targets) < SHARED:
        return False
    single, whole = _errors(points, targets)
    return whole > max(FLATTERY * single, NEGLIGIBLE)


def _is_sorted(targets: np.ndarray) -> bool:
    steps = np.diff(targets.reshape(-1, targets.shape[2]), axis=0)
    return bool(((steps >= 0).all(axis=0) != (steps <= 0).all(axis=0)).any())


def _wanders(points: np.ndarray) -> np.ndarray:
    """For each input: it moves by small steps that add up, both ways, and not by a grid's even ones."""
    steps = np.diff(points, axis=1).reshape(-1, points.shape[2])
    near, far = np.square(steps).mean(axis=0), np.square(points[:, 4:] - points[:, :-4]).mean(axis=(0, 1))
    wanders = (near < 2 * SLOW * points.var(axis=(0, 1))) & (far > 1.5 * near)
    for axis in np.flatnonzero(wanders):
        moves = steps[steps[:, axis] != 0, axis]
        both_ways = 0.2 < np.mean(moves > 0) < 0.8
        even = np.isclose(np.abs(moves), np.median(np.abs(moves)), rtol=0.01).mean() > 0.5
        turns = np.mean(moves[1:] * moves[:-1] < 0) if len(moves) > 1 else 0.0
        wanders[axis] = len(moves) > len(steps) / 5 and both_ways and (not even or turns > 0.25)
    return wanders


def _shared_noise(points: np.ndarray, targets: np.ndarray) -> float:
    """The largest correlation between successive residuals of a plane, with an offset for each stretch."""
    x, y = ((one - one.mean(axis=1, keepdims=True)).reshape(-1, one.shape[2]) for one in (points, targets))
    left = (y - x @ np.linalg.lstsq(x, y, rcond=None)[0]).reshape(targets.shape)
    return float(((left[:, 1:] * left[:, :-1]).sum(axis=(0, 1)) / (np.square(left).sum(axis=(0, 1)) + 1e-12)).max())


def _errors(points: np.ndarray, targets: np.ndarray) -> tuple[float, float]:
    """The RMSE of kernel ridge regression on single held-out rows, at its best; and then on whole stretches."""
    stretches, length, inputs = points.shape
    flat, y = points.reshape(-1, inputs), targets.reshape(stretches * length, -1)
    squares, own, errors = cdist(flat, flat, "sqeuclidean") / inputs, np.arange(stretches), []
    for width, ridge in (0.5, 0.03), (4.0, 0.1), (4.0, 1e-3):
        inverse = np.linalg.inv(np.exp(-squares / width) + 1 + ridge * np.eye(len(y)))
        weights = inverse @ y
        blocks = inverse.reshape(stretches, length, stretches, length)[own, :, own]
        residuals = weights / inverse.diagonal()[:, None], np.linalg.solve(blocks, weights.reshape(targets.shape))
        errors.append([np.sqrt(np.square(one).mean()) for one in residuals])
    single, whole = min(errors)
    return float(single), float(whole)

"""Noise that varies: curves along an input, or along the prediction, that multiply the size of the errors."""

import numpy as np
from scipy.special import fdtrc

from rbfga.network.coverage import PREDICTION, Curve

ROWS_PER_KNOT, MOST_KNOTS = 25, 8
MOST_CURVES = 3  # for each output
MOST_FEATURES = 64
MOST_VALUES = 60_000  # in the residuals; more would not change the curves
CHANCE = 0.02  # that even noise gets a curve


def _bins(values: np.ndarray, count: int) -> np.ndarray:
    """For each row of `values`, bins of about equal size. Equal values share one."""
    edges = np.sort(values, axis=1)[:, np.arange(1, count) * values.shape[1] // count]
    return sum((values >= edge[:, None] for edge in edges.T), np.zeros(values.shape, int))


def _totals(bins: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """(rows of `bins`, count)."""
    places = (bins + count * np.arange(len(bins))[:, None]).ravel()
    return np.bincount(places, np.broadcast_to(values, bins.shape).ravel(), count * len(bins)).reshape(-1, count)


def curves(columns: np.ndarray, sums: np.ndarray, residuals: np.ndarray) -> list[Curve]:
    """From features, predictions and held-out residuals, each with a column for each row, by forward selection.

    An analysis of variance picks the axis. It is of the residuals' roots, which long tails do not sway.
    """
    rows = slice(max(MOST_VALUES // len(residuals), 4 * ROWS_PER_KNOT * MOST_KNOTS))
    columns, sums, sizes = columns[:MOST_FEATURES, rows], sums[:, rows], np.abs(residuals[:, rows]) + 1e-16
    (outputs, length), found = sizes.shape, list[Curve]()
    count = min(round((length / ROWS_PER_KNOT) ** 0.6) + 1, MOST_KNOTS, length // ROWS_PER_KNOT)
    if count < 2:
        return found
    by_feature, by_sum = _bins(columns, count), _bins(sums, count)
    members = (by_feature[:, None] == np.arange(count)[:, None]).reshape(-1, length).astype(np.float32)
    feature_rows, sum_rows = members.sum(axis=1).reshape(-1, count), _totals(by_sum, np.ones(1), count)
    counts = np.concatenate([np.tile(feature_rows, (outputs, 1, 1)), sum_rows[:, None]], axis=1)
    freedom = ((counts > 0).sum(axis=2) - 1).clip(1)
    for _ in range(MOST_CURVES):
        roots = np.sqrt(sizes / sizes.mean(axis=1, keepdims=True))
        roots -= roots.mean(axis=1, keepdims=True)
        totals = (roots.astype(np.float32) @ members.T).reshape(outputs, -1, count)
        totals = np.concatenate([totals, _totals(by_sum, roots, count)[:, None]], axis=1)
        between = (np.square(totals) / counts.clip(1)).sum(axis=2)
        within = (np.square(roots).sum(axis=1, keepdims=True) - between).clip(1e-9)
        ratios = between / freedom / (within / (length - count))
        is_real = fdtrc(freedom, length - count, ratios) < CHANCE / ratios.shape[1]
        for output in np.flatnonzero(is_real.any(axis=1)):
            axis = int((between[output] * is_real[output]).argmax())
            is_sum = axis == len(columns)
            x, bins = (sums[output], by_sum[output]) if is_sum else (columns[axis], by_feature[axis])
            knots, logs = _fitted(x, bins, sizes[output], 1 - 1 / ratios[output, axis])
            sizes[output] /= np.exp(np.interp(x, knots, logs))
            found.append(Curve(int(output), PREDICTION if is_sum else axis, knots, logs))
        if not is_real.any():
            break
    return found


def _fitted(x: np.ndarray, bins: np.ndarray, sizes: np.ndarray, trust: float) -> tuple[np.ndarray, np.ndarray]:
    """A knot at the mean of each bin that is large enough to summarise; the mean square of the factors is 1."""
    counts = np.bincount(bins)
    used = counts >= ROWS_PER_KNOT // 2
    knots, means = (np.bincount(bins, values)[used] / counts[used] for values in (x, sizes))
    logs = trust * np.log(means / means.max()).clip(-7)
    for end, inner in [(0, 1), (-1, -2)] * (len(knots) > 2):
        if logs[end] > logs[inner]:  # noise that rises toward an end goes on rising, half a bin beyond that one's mean
            knots[end], logs[end] = 1.5 * knots[end] - knots[inner] / 2, 1.5 * logs[end] - logs[inner] / 2
    return knots, logs - np.log(np.exp(2 * np.interp(x, knots, logs)).mean()) / 2

"""On noise-free data, most of a small network's error on new rows lies in the gaps and corners that no row covers.

An interpolant is often far more accurate there, so its answers can stand in for the missing rows.
"""

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.spatial import KDTree

from rbfga.search.state.evaluation import squared_errors
from rbfga.search.state.meter import Meter, cost
from rbfga.search.state.rows import Rows

RADII = (0.7, 1.2, 2.0)  # in units of the data's own
BETTER = 0.1  # the share of the network's held-out MSE that the interpolant must be under
FILLED = 0.6  # extra rows, as a share of the real ones
WEIGHT = 0.3


def filled(rows: Rows, train: Rows, held: Rows, error: float, meter: Meter, rng: np.random.Generator) -> Rows:
    """The rows, with more in their widest gaps if an interpolant clearly beats that held-out `error`."""
    work = (len(RADII) + 1) * len(rows) ** 3, (len(RADII) + 1) * 20 * len(rows) ** 2, 2000
    if error > 1e-3 or cost(*work) > meter.left / 3:
        return rows
    tree = KDTree(rows.points.T)
    points = rng.uniform(tree.mins, tree.maxes, (4 * len(rows), len(rows.points)))
    gaps = tree.query(points)[0]
    # Data on a curve or a surface leaves most of its box empty, and no new row will fall there.
    if np.median(gaps) > 1.3 * np.median(tree.query(rows.points.T, [2])[0]):
        return rows
    meter.charge(*work, evaluations=len(RADII) + 1)
    errors = [held.mean(squared_errors(_interpolated(train, radius, held.points), held)) for radius in RADII]
    if not min(errors) < BETTER * error:
        return rows
    points = points[np.argsort(-gaps)[: int(FILLED * len(rows))]].T
    answers = _interpolated(rows, RADII[int(np.argmin(errors))], points)
    weights = np.r_[np.ones(len(rows)) if rows.weights is None else rows.weights, np.full(points.shape[1], WEIGHT)]
    return Rows(np.hstack([rows.points, points]), np.hstack([rows.targets, answers]), weights)


def _interpolated(rows: Rows, radius: float, points: np.ndarray) -> np.ndarray:
    epsilon = 1 / (radius * np.sqrt(len(points)))
    model = RBFInterpolator(rows.points.T, rows.targets.T, kernel="inverse_quadratic", epsilon=epsilon, smoothing=1e-12)
    return model(points.T).T

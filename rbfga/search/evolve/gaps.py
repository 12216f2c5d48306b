"""On noise-free data, most of a small network's error on new rows lies in the gaps and corners that no row covers.

An interpolant is often far more accurate there, so its answers can stand in for the missing rows.
"""

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.spatial import KDTree

from rbfga.search.state import tuning
from rbfga.search.state.evaluation import mean_squared_errors
from rbfga.search.state.rows import Rows


def filling(train: Rows, held: Rows, error: float, rng: np.random.Generator) -> Rows | None:
    """Rows for the widest gaps, if an interpolant of the training rows has a tenth of that held-out `error`."""
    tree = KDTree(train.points.T)
    points = rng.uniform(tree.mins, tree.maxes, (4 * len(train), tree.m))
    gaps = tree.query(points)[0]
    # Data on a curve or a surface leaves most of its box empty, and no new row will fall there.
    if np.median(gaps) > 1.3 * np.median(tree.query(tree.data, [2])[0]):
        return None
    models = [
        RBFInterpolator(tree.data, train.targets.T, kernel="inverse_quadratic", epsilon=shape, smoothing=1e-12)
        for shape in np.geomspace(0.5, 1.5, 3) / np.sqrt(tree.m)
    ]
    errors = [mean_squared_errors(model(held.points.T).T, held).mean() for model in models]
    if not min(errors) < error / 10:
        return None
    points = points[np.argsort(-gaps)[: len(train) // tuning.FOLDS]]
    return Rows(points.T, models[int(np.argmin(errors))](points).T)

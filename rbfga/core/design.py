"""Squared distances as one matrix product, in NumPy: for work too small to load the kernels for.

Expanding the square gives ``s = K @ [v, v^2, 1]`` for spherical and elliptical units alike.
Arrays here hold one *column* for each row of data, so that every pass runs over contiguous memory.
"""

from collections.abc import Iterator

import numpy as np

CACHED_VALUES = 65_536


def row_blocks(rows: int, width: int, least: int = 256) -> Iterator[slice]:
    """Slices whose (width, rows) arrays stay in cache."""
    step = max(least, CACHED_VALUES // max(width, 1))
    return (slice(start, start + step) for start in range(0, rows, step))


def expand(points: np.ndarray) -> np.ndarray:
    """(axes, rows) -> the features [v, v^2, 1], (2 axes + 1, rows)."""
    axes, rows = points.shape
    features = np.empty((2 * axes + 1, rows), points.dtype)
    features[:axes] = points
    np.square(features[:axes], out=features[axes:-1])
    features[-1] = 1
    return features


def coefficients(centers: np.ndarray, precisions: np.ndarray) -> np.ndarray:
    """K, (units, 2 axes + 1), from centres and 1 / radius^2."""
    units, axes = centers.shape
    K = np.empty((units, 2 * axes + 1))
    pulled = precisions * centers
    np.multiply(pulled, -2, out=K[:, :axes])
    K[:, axes:-1] = precisions
    K[:, -1] = np.vecdot(pulled, centers)
    return K


def point_gradient(by_feature: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Carry a derivative with respect to [v, v^2, 1] back to v."""
    axes = len(features) // 2
    return by_feature[:axes] + 2 * features[:axes] * by_feature[axes : 2 * axes]

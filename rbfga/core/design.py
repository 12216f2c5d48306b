"""The design matrix as one matrix product.

Expanding the square gives ``s = K @ [v, v^2, 1]`` for spherical and elliptical units alike.
Arrays here hold one *column* for each row of data, so that every pass runs over contiguous memory.
"""

from collections.abc import Iterator

import numpy as np

from rbfga.core.bases import Basis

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


def spherical_coefficients(centers: np.ndarray, precisions: np.ndarray) -> np.ndarray:
    """K, (units, axes + 2), for the features [v, |v|^2, 1]."""
    return precisions * np.concatenate(
        [-2 * centers, np.ones_like(precisions), np.vecdot(centers, centers)[:, None]], 1
    )


def fold(K: np.ndarray, basis: Basis) -> np.ndarray:
    """K with the basis's affine step built in, ready for `activations`."""
    a, b = basis.affine
    folded = K * a
    if b:
        folded[:, -1] += b
    return folded


def activations(folded: np.ndarray, features: np.ndarray, basis: Basis, out: np.ndarray | None = None) -> np.ndarray:
    """The design matrix, transposed: (units, rows)."""
    return basis.activate(np.matmul(folded, features, out=out))


def point_gradient(by_feature: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Carry a derivative with respect to [v, v^2, 1] back to v."""
    axes = len(features) // 2
    return by_feature[:axes] + 2 * features[:axes] * by_feature[axes:-1]

"""First centres and radii."""

from functools import cache

import numpy as np
from minisom import MiniSom
from sklearn.cluster import KMeans
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import ThreadpoolController

from rbfga.search.state.chromosome import Start
from rbfga.search.state.rows import Rows

NAMES = ("kmeans", "som", "tree", "subset", "random")


def scattered(rows: Rows, units: int, rng: np.random.Generator) -> Start:
    """Centres on random rows, with random spreads."""
    centers = rows.points[:, rng.integers(len(rows), size=units)].T
    spreads = np.exp(rng.normal(0, 0.3, (units, 1))) * np.full(centers.shape, units ** (-1 / len(rows.points)))
    return Start(centers, spreads)


def place(init: str | np.ndarray, rows: Rows, units: int, rng: np.random.Generator) -> Start:
    points = np.ascontiguousarray(rows.points.T)
    if isinstance(init, np.ndarray):
        centers = init
    elif init == "random":
        centers = rng.uniform(points.min(axis=0), points.max(axis=0), (units, points.shape[1]))
    else:
        distinct = np.sort(np.unique(points @ rng.normal(size=points.shape[1]), return_index=True)[1])
        wanted, seed = min(units, len(distinct)), int(rng.integers(2**31))
        if init == "subset" or wanted == len(distinct):
            centers = points[rng.choice(distinct, wanted, replace=False)]
        else:
            centers = {"kmeans": _kmeans, "som": _kohonen, "tree": _leaves}[init](points, rows, wanted, seed)
        spare = points[rng.choice(distinct, units - len(centers))]
        centers = np.vstack([centers, spare + rng.normal(0, 0.1, spare.shape)])
    return Start(centers, _spreads(points, centers))


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


def _kmeans(points: np.ndarray, rows: Rows, units: int, seed: int) -> np.ndarray:
    # Threads would add their partial sums in varying order.
    with _openmp().limit(limits=1):
        return KMeans(units, n_init=1, random_state=seed).fit(points, sample_weight=rows.weights).cluster_centers_


def _kohonen(points: np.ndarray, rows: Rows, units: int, seed: int) -> np.ndarray:
    sides = [side for side in range(1, units + 1) if units % side == 0 and side * side <= units]
    height = sides[-1] if points.shape[1] > 1 else 1
    width = units // height
    som = MiniSom(
        height,
        width,
        points.shape[1],
        sigma=max(width / 3, 0.5),
        decay_function="linear_decay_to_zero",
        sigma_decay_function="inverse_decay_to_one" if width > 3 else "asymptotic_decay",
        random_seed=seed,
    )
    som.random_weights_init(points)
    som.train(points, 500 + 20 * units, random_order=True)
    # A neighbourhood of one pulls the map in from the data's edges; a last, narrow pass lets it spread out.
    finish = MiniSom(height, width, points.shape[1], sigma=0.5, learning_rate=0.2, random_seed=seed)
    finish.get_weights()[...] = som.get_weights()
    finish.train(points, 200 + 10 * units, random_order=True)
    return finish.get_weights().reshape(units, -1)


def _leaves(points: np.ndarray, rows: Rows, units: int, seed: int) -> np.ndarray:
    if units == 1:
        return points.mean(axis=0, keepdims=True)
    tree = DecisionTreeRegressor(max_leaf_nodes=units, random_state=seed)
    leaves = tree.fit(points, rows.targets.T, sample_weight=rows.weights).apply(points)
    return np.array([points[leaves == leaf].mean(axis=0) for leaf in np.unique(leaves)])


def _spreads(points: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """Each cluster's RMS extent along each axis. Two typical rows are added, so that a small cluster has one too."""
    points = points[: max(2000, 8 * len(centers))]
    nearest = (np.vecdot(centers, centers) - 2 * points @ centers.T).argmin(axis=1)
    squares, sums = np.square(points - centers[nearest]), np.zeros(centers.shape)
    np.add.at(sums, nearest, squares)
    typical = squares.mean(axis=0) + 0.05 * points.var(axis=0) / len(centers) ** (2 / points.shape[1]) + 1e-12
    return np.sqrt((sums + 2 * typical) / (np.bincount(nearest, minlength=len(centers))[:, None] + 2))

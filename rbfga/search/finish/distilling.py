"""Rows on which a student learns the islands' average: the training inputs, and shaken copies of them."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from rbfga.search.state import tuning
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.evaluation import slope_energy
from rbfga.search.state.rows import Rows
from rbfga.search.state.task import Task

# Neighbours, the way to one, and the share of its values; the second is for few rows, from which new ones lie farther.
SHAKING = ((12, 0.5, 0.2), (24, 0.7, 0.35))
MOST_VALUES = 1_000_000  # in the shaken rows and their labels, beyond as many rows as there are real ones


def trimmed_mean(votes: Sequence[np.ndarray], trim: bool) -> np.ndarray:
    """Without the highest and the lowest, so that one champion that swings between the rows cannot carry it."""
    stacked = np.array(votes)
    total = stacked.sum(axis=0, dtype=float)
    if trim and len(votes) > 4:
        return (total - stacked.min(axis=0) - stacked.max(axis=0)) / (len(votes) - 2)
    return total / len(votes)


def shaken_rows(task: Task, champions: list[Chromosome], rng: np.random.Generator) -> Rows:
    """The real inputs, and more mixed with a near neighbour: part of the way to it, or with some of its values.

    Both stay close to whatever surface the data lies on, and the second keeps to a grid's levels.
    The last eighth holds no real row, and can judge a student.
    """
    rows, (copies, least, most) = task.rows, tuning.SHAKEN_ROWS
    most = min(most, max(MOST_VALUES // (len(rows.points) + len(rows.targets)), len(rows) // 2))
    count = min(max(copies * len(rows), min(least, 40 * len(rows))), most)
    energy, sample = np.full(len(rows.points), 1e-12), rows.head(tuning.FEW_ROWS)
    for champion in champions[:4]:
        energy[champion.traits.input_map.positions] += slope_energy(champion, sample)
    importance = (energy / energy.max()) ** 0.25
    axes = np.argsort(-importance)[:8]  # a tree finds neighbours quickly in no more
    located = (np.arcsinh(rows.points[axes]) * importance[axes, None]).T
    neighbours, reach, swapped = SHAKING[len(rows) < tuning.FEW_ROWS]
    near = KDTree(located).query(located, list(range(2, min(neighbours, len(rows) - 1) + 2)), eps=1.0)[1]
    origins = rng.choice(len(rows), count, p=None if rows.weights is None else rows.weights / rows.weights.sum())
    own, other = (
        rows.points.take(at, axis=1) for at in (origins, near[origins, rng.integers(near.shape[1], size=count)])
    )
    shares = np.tile(rng.uniform(-0.3 * reach, reach, count), (len(own), 1))
    # Taking values one by one would break a tight relation between columns.
    spectrum = np.linalg.eigvalsh(np.atleast_2d(np.cov(own[np.argsort(-importance)[: tuning.MANY_INPUTS], :5000])))
    if len(own) > 1 and not np.any((spectrum > 1e-10) & (spectrum < 1e-3)):
        shares[:, ::2] = rng.random(shares[:, ::2].shape) < swapped
    points = np.hstack([rows.points, own + shares * (other - own)])
    order = np.arange(points.shape[1])
    rng.shuffle(order[: len(order) * 7 // 8])
    return Rows(points.take(order, axis=1), np.empty((0, len(order))))

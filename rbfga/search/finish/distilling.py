"""Rows for compression: the training inputs and shaken copies of them, labelled by the islands' average."""

import numpy as np
from scipy.spatial import KDTree

from rbfga.search.finish.front import predictions
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.evaluation import slope_energy
from rbfga.search.state.meter import Meter
from rbfga.search.state.rows import Rows
from rbfga.search.state.task import Task

NEIGHBOURS = 12
NEIGHBOUR_AXES = 8
COPIES = 6
SHAKEN_ROWS = (8000, 60_000)
JUDGES = 3000
KEEP = 0.8  # the share of its own values that a crossed row keeps


def taught_rows(task: Task, champions: list[Chromosome], meter: Meter, rng: np.random.Generator) -> tuple[Rows, Rows]:
    """Rows to fit, and others to judge by."""
    rows = task.rows
    count = int(np.clip(COPIES * len(rows), *SHAKEN_ROWS))
    shaken = _shaken(rows, _importance(rows, champions, meter), count + JUDGES, rng)
    points = np.hstack([rows.points, shaken[:, :count]])[:, rng.permutation(len(rows) + count)]
    points = np.hstack([points, shaken[:, count:]])
    unlabelled = Rows(points, np.empty((0, points.shape[1])))
    votes = np.array([predictions(champion, unlabelled, task.spec, meter) for champion in champions])
    total, voters = votes.sum(axis=0), len(champions)
    if voters > 4 and not task.spec.classes:
        # One champion that swings wildly between the rows must not carry the average with it.
        total, voters = total - votes.min(axis=0) - votes.max(axis=0), voters - 2
    taught = Rows(points, total / voters)
    return taught.take(slice(-JUDGES)), taught.take(slice(-JUDGES, None))


def _importance(rows: Rows, champions: list[Chromosome], meter: Meter) -> np.ndarray:
    energy, sample = np.full(len(rows.points), 1e-12), rows.head(500)
    for champion in champions:
        if champion.traits.view.whitening is None:
            energy[champion.traits.axes] += slope_energy(champion, sample, meter)
    return (energy / energy.max()) ** 0.25


def _shaken(rows: Rows, importance: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Rows mixed with a near neighbour: part of the way towards it, or with some of its values.

    Both stay close to whatever surface the data lies on, and the second keeps to a grid's levels.
    """
    axes = np.argsort(-importance)[:NEIGHBOUR_AXES]
    located = (np.arcsinh(rows.points[axes]) * importance[axes, None]).T
    origins = rng.choice(len(rows), count, p=None if rows.weights is None else rows.weights / rows.weights.sum())
    near = KDTree(located).query(located, list(range(2, min(NEIGHBOURS, len(rows) - 1) + 2)), eps=1.0)[1]
    own, other = rows.points[:, origins], rows.points[:, near[origins, rng.integers(near.shape[1], size=count)]]
    between = own + rng.uniform(-0.15, 0.5, count) * (other - own)
    crossed = np.where(rng.random(own.shape) < KEEP, own, other)
    # Taking values one by one would break a tight relation between columns.
    spectrum = np.linalg.eigvalsh(np.atleast_2d(np.cov(own[:, :5000])))
    collinear = np.any((spectrum > 1e-10) & (spectrum < 1e-3))
    return np.where((rng.random(count) < 0.5) | collinear | (len(own) == 1), between, crossed)

"""The marginal likelihood of the shared genes, and its gradient."""

import math

import numpy as np
from scipy.linalg import lapack

from rbfga.core.bases import Basis
from rbfga.dense.genes import kernel_of, warp
from rbfga.dense.runs import Runs
from rbfga.network.posterior import JITTER, factor
from rbfga.network.process import halved

WHOLE = 500  # rows that are judged in one piece
PATCH, PATCHES = 150, 8  # beyond that: the rows in a local patch, and how many patches are judged
Block = tuple[np.ndarray, np.ndarray]  # rows, and the outputs that are known on them


def tuning_blocks(runs: Runs) -> list[Block]:
    """The three fullest sets of outputs. Many rows give way to local patches, and one scattered sample."""
    blocks, points, varies = [], runs.points, np.nanmax(runs.targets, axis=1) > np.nanmin(runs.targets, axis=1)
    for rows, outputs in [(rows, known[varies[known]]) for rows, known in runs.blocks if varies[known].any()][:3]:
        cells = halved(points, rows, PATCH if len(rows) > WHOLE else WHOLE)
        if len(cells) > 1:
            cells = [cells[i] for i in np.unique(np.linspace(0, len(cells) - 1, PATCHES).astype(int))] + [rows[:PATCH]]
        blocks += [(cell, outputs) for cell in cells]
    return blocks


def inverse(root: np.ndarray) -> np.ndarray:
    """K^-1 from its lower Cholesky factor, which it overwrites. It serves derivatives and held-out rows only."""
    whole = lapack.dpotri(root, lower=1, overwrite_c=1)[0]
    whole += whole.T.copy()
    whole.flat[:: len(root) + 1] /= 2
    return whole


def misfit(
    genes: np.ndarray, basis: Basis, runs: Runs, targets: np.ndarray, blocks: list[Block]
) -> tuple[float, np.ndarray, float]:
    """Minus the log likelihood of an output; its gradient; and the degrees of freedom that the fit spends on a row.

    Blocks count as independent. With each output's variance profiled out, f = n/2 log(y'K^-1 y / n) + log|K| / 2,
    and df = sum(M * dK), where M = (K^-1 - w w' / variance) / 2 and w = K^-1 y.
    """
    kernel, nugget, axes = kernel_of(basis, genes), math.exp(genes[-1]), len(runs.inputs)
    (squares, counts), value, solved = np.zeros((2, targets.shape[1])), 0.0, []
    for rows, outputs in blocks:
        u, by_bend, by_squash = warp(runs.points[rows], genes)
        s, g, nuggets = kernel.distances(u, u), u @ (u.T / axes), nugget / runs.shares[rows]
        K = basis(s)
        slope = basis.slope(s, K)
        K += kernel.tail(g)
        root, y = factor(K, nuggets), targets[rows][:, outputs]
        w = lapack.dpotrs(root, y, lower=1)[0]
        squares[outputs] += (w * y).sum(axis=0)
        counts[outputs] += len(rows)
        value += len(outputs) * np.log(root.diagonal()).sum()
        solved.append((outputs, u, by_bend, by_squash, slope, g, nuggets, root, w))
    variance, gradient, spent = squares / counts.clip(1) + 1e-300, np.zeros_like(genes), []
    for outputs, u, by_bend, by_squash, slope, g, nuggets, root, w in solved:
        M = inverse(root)
        spent.append(1 - (nuggets * M.diagonal()).mean())
        M *= len(outputs) / 2
        M -= np.dot(w / (2 * variance[outputs]), w.T)
        by_nugget = nuggets @ M.diagonal()
        M.flat[:: len(M) + 1] += JITTER * M.trace() / len(M)
        v, D, Mg = u / kernel.radii, M * slope, M * g
        np.fill_diagonal(D, 0)
        by_v = 4 * (D.sum(axis=1)[:, None] * v - D @ v)
        by_u = by_v / kernel.radii + (2 * kernel.linear * (M @ u) + 4 * kernel.quadratic * (Mg @ u)) / axes
        by_variances = [kernel.linear * (M.sum() + Mg.sum()), kernel.quadratic * np.vdot(Mg, g), by_nugget]
        gradient += np.concatenate([*(by.sum(0) for by in (-by_v * v, by_u * by_bend, by_u * by_squash)), by_variances])
    judged = np.count_nonzero(counts)
    return (value + counts @ np.log(variance) / 2) / judged, gradient / judged, float(np.median(spent))

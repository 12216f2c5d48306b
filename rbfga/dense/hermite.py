"""The marginal likelihood of targets together with their slopes, in place of `likelihood`."""

import numpy as np
from scipy.linalg import lapack

from rbfga.core.bases import Basis
from rbfga.dense.genes import kernel_of, split, warp
from rbfga.dense.likelihood import Block, inverse
from rbfga.dense.runs import Runs
from rbfga.network.posterior import JITTER, Pairs, Sites, factor

JUDGED_SITES = 360  # an evaluation then takes about 20 ms
FEWEST_RUNS = 6  # whose slopes are judged, however many inputs there are, if that makes at most three times as many
STEP = 1e-60  # a derivative by a complex step loses no digits


def tuning_blocks(runs: Runs) -> list[Block]:
    """The three fullest sets of outputs. Of many sites, some rows' targets are judged, and fewer rows' slopes."""
    blocks = []
    for sites, outputs in runs.site_blocks[:3]:
        rows, slopes = sites[sites < len(runs)][: JUDGED_SITES // 3], sites[sites >= len(runs)]
        slopes = slopes[runs.sources[slopes].argsort(kind="stable")]
        room = min(max(JUDGED_SITES - len(rows), FEWEST_RUNS * len(runs.inputs)), 3 * JUDGED_SITES)
        if np.ptp(runs.targets[np.ix_(outputs, rows)], axis=1).any():
            blocks.append((np.r_[rows, slopes[:room]], outputs))
    return blocks


def misfit(
    genes: np.ndarray, basis: Basis, runs: Runs, targets: np.ndarray, blocks: list[Block]
) -> tuple[float, np.ndarray, float]:
    """As `likelihood.misfit`. No output is in two blocks."""
    kernel, nuggets, everywhere = kernel_of(basis, genes), runs.nuggets(*np.exp(genes[-2:])), runs.sites(runs.box)
    value, gradient, judged, spent = 0.0, np.zeros_like(genes), 0, []
    for known, outputs in blocks:
        z, along = everywhere.take(known)
        u, *by_warp = warp(z + STEP * 1j * along, genes)  # the imaginary parts carry the directions through
        sites, noise = Sites(u.real, u.imag / STEP), nuggets[known]
        pairs, y = Pairs(kernel, sites, sites), targets[known][:, outputs]
        y = y[:, y.any(axis=0)]
        root = factor(pairs.covariance(), noise)
        w = lapack.dpotrs(root, y, lower=1)[0]
        variance = (w * y).mean(axis=0) + 1e-300
        value += y.shape[1] * np.log(root.diagonal()).sum() + len(y) * np.log(variance).sum() / 2
        M, judged = inverse(root), judged + y.shape[1]
        spent.append(1 - (noise * M.diagonal()).mean())
        M *= y.shape[1] / 2
        M -= np.dot(w / (2 * variance), w.T)
        by_nuggets = np.bincount(~sites.is_value, noise * M.diagonal(), 2)
        M.flat[:: len(M) + 1] += JITTER * M.trace() / len(M)
        by_u, by_t, by_radii, by_tails = _pulled_back(M, pairs, sites)
        by_genes = [(by_u * by.real + by_t * by.imag / STEP).sum(axis=0) for by in by_warp]
        for part, change in zip(split(gradient), (by_radii, *by_genes, np.r_[by_tails, by_nuggets]), strict=True):
            part += change
    return value / judged, gradient / judged, float(np.median(spent))


def _pulled_back(M: np.ndarray, pairs: Pairs, sites: Sites) -> tuple[np.ndarray, ...]:
    """The derivatives of sum(M * K) by the points, the directions, the log radii and the tails' log variances."""
    kernel, (u, t), is_value, axes = pairs.kernel, sites, sites.is_value, sites.points.shape[1]
    v, w, apart = u / kernel.radii, t / kernel.radii, pairs.s > 0
    third = kernel.basis.curvature(pairs.s + 1e-30 + STEP * 1j).imag / STEP
    by_s = pairs.values * pairs.slope + 2 * pairs.curvature * pairs.radial + 4 * third * pairs.p * pairs.q
    by_s *= M * apart
    by_p = 4 * M * (pairs.slope * is_value + 2 * pairs.curvature * pairs.q)
    by_v = 4 * (by_s.sum(axis=1)[:, None] * v - by_s @ v) + by_p.sum(axis=1)[:, None] * w - by_p.T @ w
    by_w = by_p.sum(axis=1)[:, None] * v - by_p @ v - 4 * (M * pairs.slope) @ w
    by_g = M * (pairs.values * pairs.tail_slope + 2 * kernel.quadratic * pairs.polynomial)
    by_h = 2 * M * (pairs.tail_slope * is_value + 2 * kernel.quadratic * pairs.i)
    by_u = by_v / kernel.radii + (2 * by_g @ u + by_h.T @ t) / axes
    by_t = by_w / kernel.radii + (by_h @ u + 2 * (M * pairs.tail_slope) @ t) / axes
    linear = np.vdot(M, pairs.values * (1 + pairs.g) + pairs.polynomial)
    quadratic = np.vdot(M, pairs.g * (pairs.values * pairs.g + 2 * pairs.polynomial) + 2 * pairs.h * pairs.i)
    by_tails = np.array([kernel.linear * linear, kernel.quadratic * quadratic])
    return by_u, by_t, -(by_v * v + by_w * w).sum(axis=0), by_tails

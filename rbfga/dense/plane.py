"""A tail alone: a constant, a plane or a quadratic, or a power law where the inputs and the target are logged."""

from collections.abc import Sequence

import numpy as np

from rbfga.core.bases import GAUSSIAN
from rbfga.core.input_map import InputMap
from rbfga.core.link import Link
from rbfga.dense.runs import Fixed, Runs
from rbfga.dense.solving import Solved
from rbfga.network.group import Group

RIDGES = 10.0 ** np.r_[-15:-3, -3:3.1:0.25]  # for each row
ROUNDING = 1e-24  # a smaller share of the variance is not resolved


def best_plane(runs: Runs, fixed: Fixed, groups: Sequence[np.ndarray] = ()) -> Solved:
    """Of the plain one and, where the signs allow them, an exponential and a power law."""
    logged, free = (fixed.warped(kind, runs.inputs) & runs.can_be_logged for kind in ("log", "auto"))
    links, tail = [link for link in fixed.links(runs.targets) if link.name != "sqrt" or fixed.link], fixed.tail
    rivals = [plane(runs, link, logged, tail, groups) for link in links]
    if links[-1].name == "log" and free.any():
        rivals.append(plane(runs, links[-1], logged | free, tail, groups))
    return min(rivals, key=lambda rival: rival.error)


def plane(runs: Runs, link: Link, logged: np.ndarray, tail: str | None, groups: Sequence[np.ndarray] = ()) -> Solved:
    """Ridge regression, with the most probable ridge. Where no `tail` is asked for, that may leave a constant."""
    input_map = InputMap.logging(runs.columns, runs.inputs, logged)
    u, (targets, middle, spread) = input_map(runs.columns), runs.standardised(link)
    first, second = np.triu_indices(len(u) if tail == "quadratic" else 0)
    terms = np.vstack([u, u[first] * u[second]])
    coefficients, residuals = np.zeros((len(terms) + 1, len(spread))), np.full_like(targets, np.nan)
    for rows, outputs in runs.blocks:
        places = [np.flatnonzero(np.isin(rows, group)) for group in groups]
        coefficients[:, outputs], residuals[np.ix_(rows, outputs)] = _ridge(
            terms[:, rows].T, targets[rows][:, outputs], runs.shares[rows], tail, places
        )
    coefficients *= spread
    quadratic = np.zeros((len(spread), len(u), len(u) if len(first) else 0))
    quadratic[:, first, second] = coefficients[len(u) : -1].T / 2
    linear = coefficients[: len(u)] if coefficients[:-1].any() else None
    symmetric = quadratic + quadratic.transpose(0, 2, 1) if len(first) and linear is not None else None
    none = np.empty((0, len(u)))
    group = Group(GAUSSIAN, input_map, none, none, np.empty((0, len(spread))), linear, symmetric)
    link = link.lifted((residuals * spread).T)
    left_out = link.mean((middle + spread * (targets - residuals)).T)
    return Solved(
        group, middle + coefficients[-1], link, spread, residuals.T, left_out, runs.rms(left_out - runs.targets)
    )


def _ridge(
    terms: np.ndarray, y: np.ndarray, shares: np.ndarray, tail: str | None, groups: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients, with the constant last; and the residuals of rows left out, singly or in the groups."""
    count, roots = len(y), np.sqrt(shares / shares.mean())[:, None]
    middle, level = (np.average(values, axis=0, weights=shares) for values in (terms, y))
    scale = np.sqrt(np.square(roots * (terms - middle)).mean(axis=0))
    scale, y = np.where(scale > 1e-12, scale, np.inf), roots * (y - level)
    left, sizes, right = np.linalg.svd(roots * (terms - middle) / scale, full_matrices=False)
    along = left.T @ y
    ridges = {None: np.r_[RIDGES, np.inf], "none": np.array([np.inf])}.get(tail, RIDGES)[:, None] * count
    kept = 1 / (1 + sizes**2 / ridges)  # the share of each direction that stays in the residual
    squares = np.square(y - left @ along).sum(axis=0) + kept @ along**2 + ROUNDING * count
    misfits = (count - 1) * np.log(squares).mean(axis=1) - np.log(kept).sum(axis=1)
    best = int((misfits + 2 * np.isfinite(ridges[:, 0])).argmin())  # Akaike's price for the ridge itself
    slopes = right.T @ ((sizes / (sizes**2 + ridges[best]))[:, None] * along) / scale[:, None]
    hat = np.c_[left * np.sqrt(1 - kept[best]), roots / np.sqrt(count)]
    fitted = y - hat @ (hat.T @ y)
    residuals = fitted / (1 - np.square(hat).sum(axis=1, keepdims=True)).clip(1e-15)
    for rows in groups:  # (I - H H')^-1, by Woodbury's identity
        inner = np.linalg.pinv(np.eye(hat.shape[1]) - hat[rows].T @ hat[rows], 1e-15, hermitian=True)
        residuals[rows] = fitted[rows] + hat[rows] @ (inner @ (hat[rows].T @ fitted[rows]))
    return np.vstack([slopes, level - middle @ slopes]), residuals / roots

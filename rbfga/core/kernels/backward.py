"""From genes to residuals, and from the objective's derivative by s back to the genes."""

from typing import Any

import numpy as np

from rbfga.core.kernels.arrays import GRADIENT, PRIOR, REST, VALUES, Descent
from rbfga.core.kernels.compiling import inner
from rbfga.core.kernels.forward import design
from rbfga.core.kernels.lanes import exp, lanes, load, store, total, zero
from rbfga.core.kernels.products import NO, START, combine, dots


@inner
def forward(table: np.ndarray, start: Any, count: int, descent: Descent) -> None:
    """The design matrix of the present genes."""
    (centers, own, shared, _, _), (scales, shifts, _, _) = descent.genes, descent.units
    size, axes = centers.shape
    base, flat, low, high = descent.base, descent.flat_scales, descent.limits[0], descent.limits[1]
    if own.shape[1]:
        each_own, each_shared = int(own.shape[1] > 1), int(shared.shape[1] > 1)
        for j in range(size):
            for a in range(axes):
                scales[j, a] = -min(max(base[j, a] + own[j, a * each_own] + shared[0, a * each_shared], low), high)
        for at in range(0, size * axes, lanes(flat)):
            store(flat, 0, at, exp(load(flat, 0, at)))
    for j in range(size):
        for a in range(axes):
            shifts[j, a] = centers[j, a] * scales[j, a]
    design(table, start, count, descent.units, descent.features, descent.H, descent.G)


@inner
def squared_error(count: int, descent: Descent) -> float:
    """Leaves the weighted residuals of `descent.readout` in place of H's targets."""
    H, predicted, size, error = descent.H, descent.residuals, descent.readout.shape[1], 0.0
    combine(descent.readout, H, START, count, predicted, NO)
    for output in range(len(predicted)):
        squares = zero(H)
        for r in range(0, count, lanes(H)):
            residual = load(predicted, output, r) - load(H, size + output, r)
            store(H, size + output, r, residual)
            squares += residual * residual
        error += total(squares)
    return error


@inner
def backward(table: np.ndarray, start: Any, count: int, turned: int, descent: Descent) -> float:
    """Write the genes' gradient, add the priors' pull, and return their penalty.

    The derivative by s is G, times each unit's `gains`, and times each row's last feature. The tilt's gradient is
    estimated from the first `turned` rows.
    """
    centers, scales, v, G, sums = descent.genes.centers, descent.units.scales, descent.features, descent.G, descent.sums
    by_centers, by_own, by_shared, by_turn, _ = descent.slopes
    (size, axes), gains = centers.shape, descent.gains
    for a in range(axes):
        for r in range(0, count, lanes(v)):
            pulled = load(v, a, r) * load(v, 2 * axes, r)
            store(v, axes + a, r, pulled * load(v, a, r))
            store(v, a, r, pulled)
    dots(G, v, START, count, sums, NO, NO)
    for a in range(by_shared.shape[1]):
        by_shared[0, a] = 0
    each_own, each_shared = int(by_own.shape[1] > 1), int(by_shared.shape[1] > 1)
    for a in range(axes):
        by_all = 0.0
        for j in range(size):
            center, twice, first = centers[j, a], 2 * gains[j] * scales[j, a] * scales[j, a], sums[j, a]
            moment = center * sums[j, 2 * axes] - first
            by_radius = twice * (center * (first - moment) - sums[j, axes + a])
            by_centers[j, a], by_all = twice * moment, by_all + by_radius
            if by_own.shape[1]:
                by_own[j, a * each_own] = by_radius if each_own or a == 0 else by_own[j, 0] + by_radius
        if by_own.shape[1]:
            by_shared[0, a * each_shared] += by_all
    if len(by_turn):
        K, by_points = descent.K, descent.by_points
        for a in range(axes):
            for j in range(size):
                K[a, j] = twice = 2 * count / turned * gains[j] * scales[j, a] * scales[j, a]
                K[axes + a, j] = twice * centers[j, a]
        combine(K, G, START, turned, by_points, NO)
        for a in range(axes):
            for r in range(0, turned, lanes(v)):
                level = load(by_points, axes + a, r) * load(v, 2 * axes, r)
                store(by_points, a, r, load(by_points, a, r) * load(v, a, r) - level)
        dots(by_points[:axes], table[:axes], start, turned, sums, NO, NO)
        for a in range(axes):
            for b in range(axes):
                by_turn[a, b] = sums[a, b]
    vectors = descent.vectors
    penalty = zero(vectors)
    for at in range(0, vectors.shape[1], lanes(vectors)):
        distance = load(vectors, VALUES, at) - load(vectors, REST, at)
        pull = load(vectors, PRIOR, at) * distance
        store(vectors, GRADIENT, at, load(vectors, GRADIENT, at) + pull)
        penalty += pull * distance
    return total(penalty) / 2

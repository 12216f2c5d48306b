"""From a chromosome to its weights, its outputs and its error."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from rbfga.core import design
from rbfga.core.bases import Basis
from rbfga.core.solve import SEARCH_PIVOT, Solution, solve, stack
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.meter import Meter, solve_work
from rbfga.search.state.rows import Rows

BLOCK_ROWS = 768
TAME = -250  # a bound on half of each exponent of 2


def geometry(chromosome: Chromosome) -> tuple[np.ndarray, np.ndarray]:
    """Centres, after the tilt, and 1 / radius^2, on the axes in use."""
    traits, centers, log_radii = chromosome.traits, chromosome.centers, chromosome.log_radii
    if traits.inputs is not None:
        centers, log_radii = centers[:, traits.axes], log_radii[:, chromosome.radius_axes]
    return centers if traits.tilt is None else centers @ traits.tilt, np.exp(-2 * log_radii)


def tilted(features: np.ndarray, tilt: np.ndarray | None) -> np.ndarray:
    return features if tilt is None else design.expand(tilt.T @ features[: len(tilt)])


def _parts(chromosome: Chromosome, rows: Rows) -> Iterator[tuple[slice, Callable[[np.ndarray | None], np.ndarray]]]:
    """Blocks of rows, each with a function that writes its activations to the given array, or to a new one."""
    traits, (centers, precisions) = chromosome.traits, geometry(chromosome)
    if traits.shape == "spherical" and traits.tilt is None:
        # A sphere needs only the sum of the squares, which nearly halves the product.
        features, farthest = rows.spherical_features(traits)
        folded = design.fold(design.spherical_coefficients(centers, precisions), traits.basis)
        tame = traits.basis.name == "gaussian" and (folded[:, -1] + farthest * folded[:, -2]).min() > TAME
    else:
        features, tame = rows.features(traits), False
        folded = design.fold(design.coefficients(centers, precisions), traits.basis)
    for part in design.row_blocks(len(rows), len(folded), BLOCK_ROWS):
        yield (
            part,
            partial(
                _tame if tame else design.activations, folded, tilted(features[:, part], traits.tilt), traits.basis
            ),
        )


def _tame(folded: np.ndarray, features: np.ndarray, basis: Basis, out: np.ndarray | None) -> np.ndarray:
    """Gaussians that cannot underflow need no pass to guard against it."""
    out = np.matmul(folded, features, out=out)
    return np.exp2(out, out=out)


def blocks(chromosome: Chromosome, rows: Rows, bias: bool) -> Iterator[np.ndarray]:
    """[H; 1; y], weighted, in pieces that stay in cache."""
    units = chromosome.units
    for part, activate in _parts(chromosome, rows):
        block = stack(units, bias, rows.targets[:, part])
        activate(block[:units])
        if rows.roots is not None:
            block *= rows.roots[part]
        yield block


def activations(chromosome: Chromosome, rows: Rows) -> np.ndarray:
    """(units, rows), in one piece."""
    traits = chromosome.traits
    folded = design.fold(design.coefficients(*geometry(chromosome)), traits.basis)
    return design.activations(folded, tilted(rows.features(traits), traits.tilt), traits.basis)


def fit_weights(
    chromosome: Chromosome, rows: Rows, bias: bool, meter: Meter, least_pivot: float = SEARCH_PIVOT
) -> Solution:
    """Solve, and leave the weights and the training MSE on the chromosome."""
    units = chromosome.units
    if units * len(rows) <= 4 * design.CACHED_VALUES:
        kept = list(blocks(chromosome, rows, bias))
        solution = solve(kept.__iter__, units, bias, chromosome.traits.alpha, least_pivot)
    else:
        solution = solve(lambda: blocks(chromosome, rows, bias), units, bias, chromosome.traits.alpha, least_pivot)
    meter.charge(*solve_work(units, chromosome.axes_in_use, len(rows)), evaluations=1)
    chromosome.weights = solution.weights
    chromosome.error = solution.squared_error / (rows.total_weight * len(rows.targets))
    return solution


def outputs(chromosome: Chromosome, rows: Rows, meter: Meter) -> np.ndarray:
    """(outputs, rows), from the weights that the chromosome holds."""
    units, result = chromosome.units, np.empty((chromosome.weights.shape[1], len(rows)))
    for part, activate in _parts(chromosome, rows):
        result[:, part] = chromosome.weights[:units].T @ activate(None)
    meter.charge(len(rows) * units * (4 * chromosome.axes_in_use + 12), 3 * len(rows) * units, 25)
    return result + chromosome.weights[units:].sum(axis=0)[:, None]


def squared_errors(predicted: np.ndarray, rows: Rows) -> np.ndarray:
    """(rows,), averaged over the outputs."""
    return np.square(predicted - rows.targets).mean(axis=0)


def slope_energy(chromosome: Chromosome, rows: Rows, meter: Meter) -> np.ndarray:
    """The mean squared slope of the outputs along each axis in use."""
    traits, units = chromosome.traits, chromosome.units
    K = design.coefficients(*geometry(chromosome))
    features = tilted(rows.features(traits), traits.tilt)
    factor, slope = traits.basis.slope(activations(chromosome, rows))
    energy = np.zeros(chromosome.axes_in_use)
    for weights in chromosome.weights[:units].T:
        slopes = design.point_gradient((K.T * (factor * weights)) @ slope, features)
        energy += np.square(slopes if traits.tilt is None else traits.tilt @ slopes).mean(axis=1)
    meter.charge(2 * slope.size * len(features) * (1 + len(rows.targets)), 4 * slope.size, 40)
    return energy / len(rows.targets)

"""A chromosome as a set of units: adding the most useful candidates, and dropping the least useful members."""

import numpy as np
from scipy.linalg import blas

from rbfga.core.solve import solve
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.evaluation import activations, blocks, fit_weights
from rbfga.search.state.meter import Meter
from rbfga.search.state.rows import Rows

SCREENED_ROWS = 6000
IGNORED = 3.2  # the log radius along an axis that a new unit all but ignores
CANDIDATES = 18  # for each unit that is wanted
NARROW = (-1.6, 0.9)  # the range of log radii along the axes that it does not ignore
SPARSE = 0.75  # the share of candidates that ignore some axes
TWINS = 0.3


def adopt(
    chromosome: Chromosome,
    count: int,
    rows: Rows,
    bias: bool,
    meter: Meter,
    rng: np.random.Generator,
    offered: Chromosome | None = None,
    seeded: bool = True,
) -> None:
    """Add `count` units by orthogonal least squares, from those `offered` and, if `seeded`, from new random ones."""
    rows, units, alpha = rows.sample(SCREENED_ROWS, rng), chromosome.units, chromosome.traits.alpha
    block = np.hstack(list(blocks(chromosome, rows, bias)))
    solution = solve(lambda: [block], units, bias, alpha)
    size = len(solution.weights)
    residuals = block[size:] - solution.weights.T @ block[:size]
    pool = seedlings(chromosome, (CANDIDATES * count + 20) * seeded, rows, np.square(residuals).sum(axis=0), rng)
    if offered is not None:
        pool.add(offered)
    columns = activations(pool, rows)
    if rows.roots is not None:
        columns *= rows.roots
    overlap = blas.dtrsm(1.0, solution.factor, columns @ block[:size].T, side=1)
    # The floor keeps out units that reach hardly any row, and those that the others already span.
    norms = np.vecdot(columns, columns)
    floor = alpha + 1e-10 * norms + 0.01 * chromosome.error + 1e-12
    novelty = np.nan_to_num(norms - np.vecdot(overlap, overlap)).clip(0, None) + floor
    reach = columns @ residuals.T
    short = np.argsort(-np.vecdot(reach, reach) / novelty)[: 4 * count]
    columns, overlap = columns[short], overlap[short]
    products = np.nan_to_num(columns @ columns.T - overlap @ overlap.T)
    pool.keep(short[_greedy(products, reach[short], floor[short], count)])
    chromosome.add(pool)
    flops = len(norms) * (2 * size + 4 * chromosome.axes_in_use + 10) + size**2 + len(short) ** 2
    meter.charge(len(rows) * flops, 5 * len(rows) * (len(norms) + size), 150 + 12 * count, evaluations=1)


def _greedy(products: np.ndarray, reach: np.ndarray, floor: np.ndarray, count: int) -> list[int]:
    """Forward selection, as a pivoted Cholesky factorisation."""
    chosen: list[int] = []
    novelty, factor = products.diagonal().copy(), np.zeros((count, len(products)))
    for step in range(min(count, len(products))):
        spread = novelty.clip(0, None) + floor
        gains = np.vecdot(reach, reach) / spread
        gains[chosen] = -1
        best = int(gains.argmax())
        chosen.append(best)
        factor[step] = (products[best] - factor[:step, best] @ factor[:step]) / np.sqrt(spread[best])
        reach = reach - np.outer(factor[step], reach[best] / np.sqrt(spread[best]))
        novelty -= factor[step] ** 2
    return chosen


def seedlings(parent: Chromosome, count: int, rows: Rows, misfit: np.ndarray, rng: np.random.Generator) -> Chromosome:
    """Random units, centred on rows that are fitted badly. Many are narrow along a few axes and ignore the rest."""
    traits, dimensions = parent.traits, parent.dimensions
    cumulative = np.cumsum(np.nan_to_num(misfit) + 1e-300)
    places = np.searchsorted(cumulative, cumulative[-1] * rng.random(count)).clip(0, len(rows) - 1)
    centers = traits.view(rows.points[:, places]).T
    log_radii = parent.log_radii[rng.integers(parent.units, size=count)]
    if traits.shape != "fixed":
        log_radii = log_radii + rng.uniform(-1.0, 0.3, (count, 1))
    if traits.shape == "elliptical":
        # Axes along which the parent's units are narrow are the likelier to matter.
        appeal = np.zeros(dimensions)
        appeal[traits.axes] = np.exp(-parent.log_radii[:, traits.axes]).mean(axis=0)
        ranks = (rng.exponential(size=(count, dimensions)) / (appeal + 1e-30)).argsort(axis=1).argsort(axis=1)
        used = np.minimum(rng.geometric(0.35, (count, 1)), parent.axes_in_use)
        narrow = rng.uniform(*NARROW, (count, 1)) + 0.5 * np.log(used) + rng.normal(0, 0.3, ranks.shape)
        ignored = IGNORED + 0.5 * np.log(max(parent.axes_in_use / 8, 1))
        log_radii = np.where(rng.random((count, 1)) < SPARSE, np.where(ranks < used, narrow, ignored), log_radii)
    if not traits.stiffness:
        # A close twin of a unit acts as its derivative, which is what a nearly exact fit lacks.
        twins = rng.random(count) < TWINS
        model = rng.integers(parent.units, size=twins.sum())
        radii, nudge = parent.log_radii[model], 0.05 * 12 ** rng.random((len(model), 1))
        centers[twins] = parent.centers[model] + nudge * np.exp(radii.clip(None, 1)) * rng.normal(
            size=centers[twins].shape
        )
        log_radii[twins] = radii + nudge * rng.normal(size=radii.shape) * (traits.shape != "fixed")
    return Chromosome.of(centers, log_radii, traits)


def prune(chromosome: Chromosome, count: int, rows: Rows, bias: bool, meter: Meter, spared: int = 0) -> None:
    """Drop `count` units, one at a time, sparing the last `spared`. Dropping j costs w_j^2 / (H'H)^-1_jj."""
    if count <= 0:
        return
    solution = fit_weights(chromosome, rows.head(4 * SCREENED_ROWS), bias, meter)
    weights, inverse = solution.weights.copy(), solution.inverse()
    open_to_drop = np.arange(len(weights)) < chromosome.units - spared
    kept = np.ones(chromosome.units, bool)
    for _ in range(count):
        diagonal = inverse.diagonal().clip(1e-300, None)
        losses = np.nan_to_num(np.vecdot(weights, weights) / diagonal, posinf=1e300)
        unit = int(np.where(open_to_drop, losses, np.inf).argmin())
        kept[unit] = open_to_drop[unit] = False
        column = inverse[:, unit] / diagonal[unit]
        weights -= np.outer(column, weights[unit])
        inverse -= np.outer(column, inverse[unit])
    meter.charge(2 * len(weights) ** 3, 3 * count * inverse.size, 20 * count)
    chromosome.keep(kept)

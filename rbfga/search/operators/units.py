"""A chromosome as a set of units: adding the most useful candidates, and dropping the least useful members."""

import numpy as np

from rbfga.core import work
from rbfga.core.kernels import calls
from rbfga.search.operators.context import Context
from rbfga.search.state import tuning
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.evaluation import fit_weights, least_single_ridge, operands, precision
from rbfga.search.state.rows import Rows

SCREENED = 256  # candidates at a time, to bound the memory


def grow(child: Chromosome, context: Context) -> bool:
    spec, rows = context.spec, len(context.rows)
    room = min(spec.most_units, max(2, int(tuning.UNITS_PER_ROW * rows))) - child.units
    if spec.units is not None or room <= 0:
        return False
    boldness = 1.8 if rows > 40 * child.units else 1.0
    count = min(room, 1 + int(child.units * boldness * context.rng.uniform(*tuning.GROWTH)))
    add_units(child, count, context.rows, spec.bias, context.rng)
    return True


def shrink(child: Chromosome, context: Context) -> bool:
    if context.spec.units is not None or child.units == 1:
        return False
    count = int(child.units * (1 - np.exp(-context.rng.uniform(*tuning.SHRINKING))))
    prune(child, max(1, count), context.rows, context.spec.bias)
    return True


def reseed(child: Chromosome, context: Context, donor: Chromosome | None = None) -> bool:
    """Trade a few of the least useful units for new ones, or for the `donor`'s that help most."""
    if donor is None and not context.spec.uses("reseeding"):
        return False
    before, bias = child.units, context.spec.bias
    count = int(context.rng.integers(1, max(min(3, before), before // 4) + 1))
    add_units(child, count, context.rows, bias, context.rng, donor, seeded=donor is None)
    prune(child, child.units - before, context.rows, bias, spared=child.units - before)
    return True


def cross(child: Chromosome, donor: Chromosome, context: Context) -> tuple[Chromosome, Chromosome]:
    if child.traits.view.key == donor.traits.view.key:
        reseed(child, context, donor)
    return child, donor


def add_units(
    chromosome: Chromosome,
    count: int,
    rows: Rows,
    bias: bool,
    rng: np.random.Generator,
    offered: Chromosome | None = None,
    seeded: bool = True,
) -> None:
    """Add `count` units by orthogonal least squares, from those `offered` and, if `seeded`, from new random ones."""
    drawn = tuning.CANDIDATES * (count + (1 if chromosome.traits.noisy else tuning.CANDIDATES)) * seeded
    each_row = (drawn + (offered.units if offered else 0)) * (chromosome.units + calls.design_flops(1, chromosome.axes))
    affordable = max(work.meter().left / tuning.CHILDREN / (each_row * work.FLOP), 4 * (chromosome.units + count))
    rows, trial = rows.sample(int(min(tuning.SAMPLE_ROWS, max(affordable, tuning.FEW_ROWS))), rng), chromosome.clone()
    if trial.traits.noisy:  # a ranking can bear the ridge that single precision needs
        trial.change(alpha=max(trial.traits.alpha, least_single_ridge(trial, rows)))
    solution, length, dtype = fit_weights(trial, rows, bias), len(rows), precision(trial, rows)
    table, units = operands(chromosome, rows, dtype)
    H, size = calls.design(table, units, bias + table.outputs), len(solution.weights)
    residuals = H[size:]
    residuals[:, :length] -= calls.combine(solution.weights.T, H, length)[:, :length]
    misfit = np.square(residuals[:, :length]).sum(axis=0, dtype=float)
    pool = candidates(chromosome, drawn, rows, misfit, rng)
    if offered is not None:
        pool.add(offered)
    pooled = operands(pool, rows, dtype)[1]

    def columns(chosen: np.ndarray | slice) -> np.ndarray:
        return calls.design(table, pooled._replace(scales=pooled.scales[chosen], shifts=pooled.shifts[chosen]))

    def screened(part: np.ndarray) -> np.ndarray:
        return np.column_stack([np.vecdot(part[:, :length], part[:, :length]), calls.dots(part, H, length)])

    products = np.vstack([screened(columns(slice(at, at + SCREENED))) for at in range(0, pool.units, SCREENED)])
    norms, reach, overlap = products[:, 0], products[:, size + 1 :], products[:, 1 : size + 1] @ solution.inverse_root()
    # The floor keeps out units that reach hardly any row, and those that the others already span.
    floor = trial.traits.alpha + max(np.finfo(dtype).eps, 1e-10) * norms + trial.error / 100 + 1e-12
    novelty = np.fmax(norms - np.vecdot(overlap, overlap), 0) + floor
    short = np.argsort(-np.vecdot(reach, reach) / novelty)[: 4 * count]
    listed = columns(short)
    among = np.tril(calls.dots(listed, listed, length, lower=True))
    among += np.tril(among, -1).T - overlap[short] @ overlap[short].T
    pool.keep(short[calls.forward_selection(among, reach[short], floor[short], count)])
    chromosome.add(pool)
    work.charge((pool.genes.shape[1] * 1500 + 4 * size**2) * len(norms) * work.FLOP + 250 * work.CALL)


def candidates(parent: Chromosome, count: int, rows: Rows, misfit: np.ndarray, rng: np.random.Generator) -> Chromosome:
    """Random units, centred on rows that are fitted badly. Many are narrow along a few axes and flat along the rest."""
    traits, axes, cumulative = parent.traits, parent.axes, np.cumsum(np.fmax(misfit, 1e-300))
    places = np.searchsorted(cumulative, cumulative[-1] * rng.random(count)).clip(0, len(rows) - 1)
    centers, models = traits.input_map(rows.points[:, places]).T, rng.integers(parent.units, size=count)
    log_radii = parent.log_radii[models] + rng.uniform(-1.0, 0.3, (count, 1)) * (traits.shape != "fixed")
    if traits.shape == "elliptical":
        # Axes along which the parent's units are narrow are the likelier to matter.
        draws = rng.exponential(size=(count, axes)) / np.exp(-parent.log_radii).mean(axis=0)
        used = np.minimum(rng.geometric(1 / 3, (count, 1)), axes)
        is_narrow = draws <= np.take_along_axis(np.sort(draws), used - 1, axis=1)
        sparse = np.where(is_narrow, rng.uniform(*tuning.NARROW, (count, 1)) + np.log(used) / 2, 0)
        sparse[is_narrow] += rng.normal(0, 0.3, is_narrow.sum())
        sparse[~is_narrow] = tuning.FLAT + np.log(max(axes / 8, 1)) / 2
        log_radii = np.where(rng.random((count, 1)) < tuning.SPARSE, sparse, log_radii)
    if not traits.noisy:
        # A close twin of a unit acts as its derivative, which is what a nearly exact fit lacks.
        twins = slice(count // 3)
        radii, nudge = parent.log_radii[models[twins]], 0.05 * 12 ** rng.random((count // 3, 1))
        steps = nudge * np.exp(radii.clip(None, 1)) * rng.normal(size=centers[twins].shape)
        centers[twins] = parent.centers[models[twins]] + steps
        log_radii[twins] = radii + nudge * rng.normal(size=radii.shape) * (traits.shape != "fixed")
    return Chromosome.of(centers, log_radii, traits)


def prune(chromosome: Chromosome, count: int, rows: Rows, bias: bool, spared: int = 0) -> None:
    """Drop the `count` units that are missed least, sparing the last `spared`."""
    if count > 0:
        units, solution = chromosome.units, fit_weights(chromosome, rows.head(4 * tuning.SAMPLE_ROWS), bias)
        chromosome.keep(calls.backward_elimination(solution.weights, solution.inverse(), units - spared, count)[:units])

"""Learning new rows without the old ones.

Rows drawn from the network's record of where its data lay stand in for that data: there, the correction should be 0.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from rbfga import limits
from rbfga.core.bases import GAUSSIAN
from rbfga.core.design import row_blocks
from rbfga.core.input_map import InputMap
from rbfga.core.losses import SQUARED
from rbfga.core.solve import FINAL_PIVOT, solve, stack
from rbfga.core.work import Meter
from rbfga.errors import InputError
from rbfga.estimators import options, trust
from rbfga.estimators.gradients import with_slopes
from rbfga.estimators.intake import Sample, Targets
from rbfga.estimators.privacy import RowFinder
from rbfga.estimators.resolving import resolved
from rbfga.estimators.scaling import Scaling, runs_for
from rbfga.network.coverage import Coverage
from rbfga.network.model import RBFNetwork
from rbfga.parallel.blas import one_blas_thread
from rbfga.search.finish.leave_one_out import ALPHAS, leave_one_out
from rbfga.search.methods import METHODS
from rbfga.search.operators import starts
from rbfga.search.refine import refine
from rbfga.search.state.chromosome import Chromosome, Traits
from rbfga.search.state.evaluation import fit_weights, outputs
from rbfga.search.state.rows import Rows
from rbfga.search.state.settings import Search
from rbfga.search.state.task import Spec

STAND_INS = 1500
BATCH_ROWS = 50_000
NOVEL_ROWS = 2000
MOST_NEW_UNITS = 32
MOST_DRIFT = 0.003  # of the target's spread, anywhere among the old data
REFINEMENT = 0.02  # seconds of work


def updated(
    network: RBFNetwork, X: Any, given: Targets, weights: np.ndarray | None, settings: dict[str, Any]
) -> RBFNetwork:
    coverage, errors, rng = network.coverage, network.errors, options.generator(settings["random_state"])
    if coverage is None or errors is None:
        raise InputError("This network has no record of its training data's extent, so it cannot be updated.")
    sample = Sample.draw(network.encoding.matrix(X), y := given.values, weights, BATCH_ROWS, rng)
    columns, targets, weights = network.encoding.features(sample.matrix), sample.targets.T, sample.weights
    with one_blas_thread(), np.errstate(all="ignore"):
        if network.posterior is not None:
            runs = runs_for(network.encoding, columns, targets, weights)
            runs = with_slopes(runs, given.gradients, sample, network.encoding)
            fixed = options.fixed_genes(settings, network.encoding, runs, y)
            has_room = network.n_centers + len(runs) <= options.most_units(settings)
            if has_room and (grown := resolved(network, runs, fixed, rng)):
                return grown
            local = np.hypot(errors.local, _doubt(network))
            network = replace(network, posterior=None, errors=(errors := replace(errors, local=local)))
        if given.gradients is not None:
            raise InputError(
                "Only a network with a unit on every row can learn gradients, within max_centers and "
                f"{limits.GRADIENT_SITES:,} rows and derivatives. Fit afresh, or leave them out."
            )
        if not network.link.admits(targets):
            raise InputError(f"The model has a {network.link.name} link, which cannot take y={y.min():g}. Fit afresh.")
        targets = network.link(targets)
        if np.isnan(targets).any():  # a missing output asks for no change
            targets = np.where(np.isnan(targets), -_residuals(network, columns, np.zeros_like(targets)), targets)
        distances = coverage.distances(columns)
        surprise = (
            np.abs(_residuals(network, columns, targets)) / errors.std(distances, 0.0, network.loudness(columns))
        ).max(axis=0)
        novel = coverage.remoteness(columns, distances) > 0
        # The balls hide holes in the old data. Many large errors inside them show that the batch lies in one.
        if (surprise[~novel] > 3).sum() > max(4, 0.2 * (~novel).sum()):
            novel |= surprise > 2
        if not novel.all():
            network = _reweighted(network, coverage, columns[:, ~novel], targets[:, ~novel], weights[~novel], rng)
        if novel.any():
            network = _extended(network, columns[:, novel], targets[:, novel], weights[novel], rng)
    return network


def _doubt(network: RBFNetwork) -> np.ndarray:
    """A dense network's typical deviation between its rows, for when it must go on without its posterior."""
    assert network.process is not None and network.errors is not None
    rows = network.centers[:200].T
    return network.errors.spread * np.sqrt(network.process.variance((rows + rows[:, ::-1]) / 2).mean(axis=1))


def _residuals(network: RBFNetwork, columns: np.ndarray, targets: np.ndarray) -> np.ndarray:
    parts = row_blocks(columns.shape[1], network.n_centers)
    return targets - np.hstack([network.sums(columns[:, part]) for part in parts])


def rows_like(coverage: Coverage, count: int, rng: np.random.Generator) -> np.ndarray:
    """(features, count), spread a little more widely than the old rows, but never outside their box."""
    shares = np.sqrt(coverage.counts)
    balls = rng.choice(len(shares), count, p=shares / shares.sum())
    steps = 1.3 * coverage.spreads[balls] * rng.normal(size=(count, len(coverage.inputs)))
    steps /= np.maximum(np.linalg.norm(steps, axis=1) / coverage.reaches[balls], 1)[:, None]
    points = rng.normal(size=(count, len(coverage.offset)))
    points[:, list(coverage.inputs)] = coverage.means[balls] + steps
    return (coverage.offset + coverage.scale * points).clip(coverage.low, coverage.high).T


def _reweighted(
    network: RBFNetwork,
    coverage: Coverage,
    columns: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> RBFNetwork:
    """Rows among the old data adjust the weights, with the say that their share of all rows gives them."""
    units, count = network.n_centers, max(STAND_INS, min(4 * network.n_centers, 8000))
    residuals = np.pad(_residuals(network, columns, targets), ((0, 0), (0, count)))
    everywhere = np.hstack([columns, rows_like(coverage, count, rng)])
    roots = np.sqrt(np.r_[weights, np.full(count, coverage.counts.sum() / count)] / weights.mean())

    def block(part: slice) -> np.ndarray:
        rows = stack(units, not units, residuals[:, part])
        rows[:units] = np.vstack([group.activations(everywhere[:, part]) for group in network.groups])
        return rows * roots[part]

    change = solve(lambda: map(block, row_blocks(len(roots), units)), units, not units, 0.1).weights
    if not units:  # a tail alone can only shift
        network = replace(network, intercept=network.intercept + change[0])
    ends = np.cumsum([len(group.centers) for group in network.groups])
    groups = [
        replace(g, weights=g.weights + part) for g, part in zip(network.groups, np.split(change, ends), strict=False)
    ]
    gained = np.bincount(coverage.distances(columns).argmin(axis=0), weights, len(coverage.counts))
    return replace(network, groups=tuple(groups), coverage=replace(coverage, counts=coverage.counts + gained))


def _extended(
    network: RBFNetwork, columns: np.ndarray, targets: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> RBFNetwork:
    """Rows beyond the old data widen the coverage, and get Gaussian units of their own if they are predicted badly."""
    old, errors = network.coverage, network.errors
    assert old is not None and errors is not None
    spread, new = errors.spread[:, None], trust.cover(columns, weights, old.offset, old.scale, old.inputs, most=4)
    residuals = _residuals(network, columns, targets)
    expected = errors.std(old.distances(columns), 0.0, network.loudness(columns))
    if np.mean(np.square(residuals / expected)) > 4 + 12 / columns.shape[1]:
        scaling = Scaling(new.offset, new.scale, np.arange(len(columns)), 0 * spread, spread, float(weights.mean()))
        rows = scaling.rows(columns, residuals, weights).head(NOVEL_ROWS)
        # Earlier batches that were too small for a ball are known only by their units.
        added = network.centers[len(network.groups[0].centers) :].T
        stand_ins = [rows_like(old, 3 * STAND_INS, rng), added[:, old.remoteness(added, old.distances(added)) > 0]]
        chromosome, left_out = _local_units(rows, scaling.points(np.hstack(stand_ins)), rng)
        if network.n_centers + chromosome.units > limits.EXACT_ROWS:
            raise InputError(f"Updates would take the network past {limits.EXACT_ROWS:,} units. Fit it afresh.")
        network = replace(network, groups=(*network.groups, scaling.group(chromosome)[0]))
        if found := int(RowFinder(columns, old.scale).on_rows(network)[-chromosome.units :].sum()):
            network = replace(network, centers_on_rows=(network.centers_on_rows or 0) + found)
        residuals = left_out * spread
    local = np.maximum(np.sqrt(np.square(residuals / spread).mean(axis=1)) * errors.spread, errors.local.min(axis=0))
    share, before = weights.sum() / (old.counts.sum() + weights.sum()), network.held_out_error or 0.0
    slopes = network.link.mean_slope(targets).mean(axis=1)
    overall = math.hypot(before * math.sqrt(1 - share), math.hypot(*local * slopes) * math.sqrt(share / len(local)))
    if network.target_errors is not None:
        each = np.hypot(network.target_errors * math.sqrt(1 - share), local * slopes * math.sqrt(share))
        network = replace(network, target_errors=each)
    if columns.shape[1] < trust.FEWEST_ROWS:  # too few to summarise, or to vouch for a region
        return replace(network, held_out_error=overall)
    balls: dict[str, Any] = {
        name: np.concatenate([getattr(old, name), getattr(new, name)])
        for name in ("means", "spreads", "reaches", "counts")
    }
    coverage = replace(old, low=np.minimum(old.low, new.low), high=np.maximum(old.high, new.high), **balls)
    if old.holes is not None:
        empty = old.holes[old.depths(columns).max(axis=1) < 0.5]
        coverage = replace(coverage, holes=empty if len(empty) else None)
    errors = replace(errors, local=np.vstack([errors.local, np.tile(local, (len(new.counts), 1))]))
    return replace(network, coverage=coverage, errors=errors, held_out_error=overall)


def _local_units(rows: Rows, stand_ins: np.ndarray, rng: np.random.Generator) -> tuple[Chromosome, np.ndarray]:
    """Units that fit the rows and vanish at the stand-ins; and the rows' leave-one-out residuals."""
    tree = KDTree(rows.points.T)
    spacing = np.median(tree.query(rows.points.T[:200], [2])[0]) if len(rows) > 1 else 0.0
    gaps = tree.query(stand_ins.T, eps=1.0)[0]
    # Stand-ins that fall among the new rows stand for nothing. Of the others, the nearest are the likeliest to move.
    order = np.argsort(gaps)[np.sort(gaps) > min(1.5 * spacing, np.quantile(gaps, 0.5))]
    guards = stand_ins[:, np.r_[order[:150], rng.permutation(order[150:])[:250]]]
    checks = Rows(stand_ins[:, order], np.zeros((len(rows.targets), len(order))))
    own = np.ones(len(rows)) if rows.weights is None else rows.weights

    def guarded(weight: float) -> Rows:
        zeros = np.zeros((len(rows.targets), guards.shape[1]))
        weights = np.r_[own, np.full(guards.shape[1], weight)]
        return Rows(np.hstack([rows.points, guards]), np.hstack([rows.targets, zeros]), weights)

    both, plain = guarded(1.0), InputMap.identity(len(rows.points))
    units = int(np.clip(round(1.5 * math.sqrt(len(rows))), 1, min(MOST_NEW_UNITS, len(rows))))
    start, tried = starts.place("kmeans", rows, units, rng), []
    extent = np.log(np.maximum(np.linalg.norm(rows.points.std(axis=1)), 0.2 * gaps.min() + 1e-3))
    for width in extent + np.log([0.25, 0.5, 1, 2]):
        candidate = Chromosome.of(
            start.centers, np.full((1, 1), width), Traits(GAUSSIAN, 1.0, "elliptical", plain, plain)
        )
        alpha, residuals = leave_one_out(candidate, both, False, ALPHAS)
        candidate.change(alpha=alpha, noisy=True)
        tried.append((float(np.square(residuals).sum()), candidate))
    chromosome = min(tried, key=lambda pair: pair[0])[1]
    spec = Spec(
        METHODS["gradient"], units, units, "kmeans", GAUSSIAN, "elliptical", None, None, False, SQUARED, Search()
    )
    for weight in 10.0 ** np.arange(5):
        both = guarded(weight)
        if len(rows) >= 4 * units:
            with Meter():
                refine(chromosome, both, spec, rng, REFINEMENT, length=3)
        fit_weights(chromosome, both, False, FINAL_PIVOT)
        drifts = np.abs(outputs(chromosome, checks)).max(axis=0)
        # Where the batch touches the old data, the join has to give a little.
        if drifts.max(initial=0) < MOST_DRIFT or gaps.min() < 3 * spacing:
            break
        guards = np.hstack([guards, checks.points[:, np.argsort(-drifts)[:50]]])
    return chromosome, leave_one_out(chromosome, both, False, np.array([chromosome.traits.alpha]))[1][:, : len(rows)]

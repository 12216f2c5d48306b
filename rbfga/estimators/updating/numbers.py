"""Updating a regressor."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from rbfga import limits
from rbfga.core.design import row_blocks
from rbfga.dense.runs import overall
from rbfga.errors import InputError
from rbfga.estimators import options
from rbfga.estimators.gradients import with_slopes
from rbfga.estimators.intake import Targets
from rbfga.estimators.scaling import Scaling, runs_for
from rbfga.estimators.updating import past
from rbfga.estimators.updating.local import local_units
from rbfga.estimators.updating.merging import merged
from rbfga.estimators.updating.past import STAND_INS, Batch, coverage_of
from rbfga.estimators.updating.resolving import resolved
from rbfga.estimators.updating.terms import changed, terms, with_units
from rbfga.network.coverage import Errors, closeness
from rbfga.network.model import RBFNetwork

LOCAL_ROWS = 2000
PENDING_ROWS = 10
RIDGE = 0.1
WILD = (8.0, 4.0, 0.1)  # a wild residual, in deviations and in the target's spread; and the most rows, as a share
EVIDENCE = 3.0  # in standard errors, or in nats: less is no reason to shift, to forget or to add units
KEPT = 4.0 ** -np.arange(7)  # the shares of the old rows' say that are tried
PRECISE = 0.02  # of the target's spread: below this, errors are the network's own and not noise


class Pending(NamedTuple):
    """A few rows beyond the old data, which are learned again with the next few, until they can vouch for a region."""

    before: RBFNetwork
    rows: Batch
    after: RBFNetwork


def updated(
    network: RBFNetwork,
    X: Any,
    given: Targets,
    weights: np.ndarray | None,
    settings: dict[str, Any],
    pending: Pending | None,
) -> tuple[RBFNetwork, Pending | None]:
    rng = options.generator(settings["random_state"])
    batch, sample = Batch.of(network, X, given, weights, rng)
    if network.posterior is not None:
        runs = runs_for(network.encoding, batch.columns, batch.targets, batch.weights)
        runs = with_slopes(runs, given.gradients, sample, network.encoding)
        fixed = options.fixed_genes(settings, network.encoding, runs, given.values)
        has_room = network.n_centers + len(runs) <= options.most_units(settings)
        if has_room and (grown := resolved(network, runs, fixed, rng)):
            return grown, None
        network = _without_posterior(network)
    if given.gradients is not None:
        raise InputError(
            "Only a network with a unit on every row can learn gradients, within max_centers and "
            f"{limits.GRADIENT_SITES:,} rows and derivatives. Fit afresh, or leave them out."
        )
    if not network.link.admits(batch.targets):
        least = np.nanmin(batch.targets)
        raise InputError(f"The model has a {network.link.name} link, which cannot take y={least:g}. Fit afresh.")
    targets = network.link(batch.targets)  # a missing output asks for no change
    batch = replace(batch, targets=np.where(np.isnan(targets), batch.sums(network), targets))
    known = ~np.isnan(targets)
    if (
        pending
        and pending.after.groups is network.groups
        and pending.after.encoding is network.encoding
        and known.all()
        and batch.is_novel(coverage_of(pending.before)).all()
    ):
        network, batch = pending.before, batch.joined(pending.rows)
        known = np.full(batch.targets.shape, True)
    learned = _learned(network, batch, known, rng)
    if len(batch) < PENDING_ROWS and known.all() and batch.is_novel(coverage_of(network)).all():
        return learned, Pending(network, batch, learned)
    return merged(learned, len(network.groups[-1].centers) * (len(network.groups) > 1), rng), None


def _errors_of(network: RBFNetwork) -> Errors:
    assert network.errors is not None
    return network.errors


def wild_rows(network: RBFNetwork, X: Any, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Few rows that are far off. Many are a change in the process."""
    coverage_of(network)
    sums, std = (values.reshape(y.shape) for values in network.predict_linked(X))
    margin = np.maximum(WILD[0] * std, WILD[1] * _errors_of(network).spread)
    # Below a link's range, a target is wild if it is as far from 0 as one that is too large would be.
    low, high = network.link.inverse(sums - margin), network.link.inverse(sums + margin)
    is_wild = ((y > high) | (y < (low if network.link.is_identity else -network.link.inverse(sums + 2 * std)))).any(
        axis=1
    )
    is_wild &= ~network.outside(X).reshape(len(y)) & (True if weights is None else weights > 0)
    return np.flatnonzero(is_wild & (is_wild.sum() <= max(1, WILD[2] * len(y))))


def _without_posterior(network: RBFNetwork) -> RBFNetwork:
    """A dense network that must go on as a compact one keeps its typical deviation between its rows."""
    assert network.process is not None
    rows, errors = network.centers[:200].T, _errors_of(network)
    doubt = errors.spread * np.sqrt(network.process.variance((rows + rows[:, ::-1]) / 2).mean(axis=1))
    return replace(network, posterior=None, errors=replace(errors, local=np.hypot(errors.local, doubt)))


def _learned(network: RBFNetwork, batch: Batch, known: np.ndarray, rng: np.random.Generator) -> RBFNetwork:
    """A batch from all over the old data changes the weights. One from a region gets units there, if it needs them."""
    coverage, errors = coverage_of(network), _errors_of(network)
    residuals, spans, is_novel = batch.targets - batch.sums(network), batch.spans(coverage), batch.is_novel(coverage)
    if spans:
        network, residuals = _reweighted(network, batch, rng, may_forget=True)
    usual = errors.std(coverage.distances(batch.columns), 0.0, network.loudness(batch.columns))
    is_precise = (errors.local.mean(axis=0) < PRECISE * errors.spread).all()
    surprise = np.square(residuals / usual).mean()
    is_surprise = not spans and surprise > (1 + 3 / len(batch) if is_precise or is_novel.any() else 2 + 12 / len(batch))
    is_apart = is_novel & (not spans)
    if is_surprise or len(batch) >= 10:
        grown, left_out = _with_local_units(network, batch, spans, rng)
        gains = np.square(residuals / usual).sum(axis=0)[:LOCAL_ROWS] - np.square(left_out / usual[:, :LOCAL_ROWS]).sum(
            axis=0
        )
        if is_surprise or gains.mean() > EVIDENCE / 2 * gains.std() / math.sqrt(len(gains)):
            network, is_apart = grown, np.full(len(batch), not spans)
            residuals = np.resize(left_out.T, residuals.T.shape).T if len(batch) >= 3 else residuals * ~is_novel
    if not spans and not is_apart.all():
        network = _reweighted(network, batch.take(~is_apart), rng, may_forget=False)[0]
    residuals = np.where(known, residuals, usual)
    if not is_apart.all():
        network = _retested(network, batch.take(~is_apart), residuals[:, ~is_apart])
    return _extended(network, batch.take(is_apart), residuals[:, is_apart]) if is_apart.any() else network


def _reweighted(
    network: RBFNetwork, batch: Batch, rng: np.random.Generator, may_forget: bool
) -> tuple[RBFNetwork, np.ndarray]:
    """The rows get the say that their share of all rows gives them; or more, where the process has changed.

    Also gives the residuals that it had before, less what a change explains.
    """
    coverage, spread = coverage_of(network), _errors_of(network).spread[:, None]
    count, unit = max(STAND_INS, min(4 * network.n_centers, 8000)), batch.weights.mean()
    residuals, old = (
        (batch.targets - batch.sums(network)) / spread,
        terms(network, past.rows_like(coverage, count, rng)),
    )
    mean = residuals @ batch.shares
    doubt = np.square(residuals - mean[:, None]) @ batch.shares / max(len(batch) - 3, 1)
    shift = mean * (mean**2 > EVIDENCE**2 * doubt) * (may_forget and old[-1, 0])
    residuals = residuals - shift[:, None]
    gram, prior = np.zeros((2, len(old), len(old)))
    prior += old @ old.T * coverage.counts.sum() / unit / count + RIDGE * np.eye(len(old))
    pulls, roots = np.zeros((len(old), len(residuals))), np.sqrt(batch.weights / unit)
    for part in row_blocks(len(batch), len(old)):
        H = terms(network, batch.columns[:, part]) * roots[part]
        gram, pulls = gram + H @ H.T, pulls + H @ (residuals[:, part] * roots[part]).T
    # In these coordinates the prior is the identity and the batch's Gram matrix is diagonal.
    root = solve_triangular(
        np.linalg.cholesky(prior + 1e-12 * prior.trace() * np.eye(len(old))), np.eye(len(old)), lower=True
    )
    sizes, axes = np.linalg.eigh(root @ gram @ root.T)
    along, sizes, total = axes.T @ root @ pulls, sizes.clip(0), np.square(residuals * roots).sum() + 1e-300
    left = (total - (1 / (sizes + KEPT[:, None])) @ np.square(along).sum(axis=1)).clip(1e-12 * total)
    misfits = (len(batch) * np.log(left) + np.log1p(sizes / KEPT[:, None]).sum(axis=1)) / 2 + EVIDENCE * (KEPT < 1)
    kept = KEPT[misfits.argmin() * may_forget]
    # A slow change shows in no one batch, except as errors that keep outrunning their estimate.
    usual = _errors_of(network).std(coverage.distances(batch.columns), 0.0, network.loudness(batch.columns)) / spread
    excess = np.square((residuals + shift[:, None]) / usual.clip(1e-300)).mean(axis=0) @ batch.shares
    fading = 1 / min(excess, 4) if may_forget and excess > 1 + EVIDENCE / math.sqrt(len(batch)) else 1.0
    change = root.T @ axes @ (along / (sizes + kept * fading)[:, None])
    change[-1] += shift
    network = replace(changed(network, change * spread.T), coverage=past.counted(coverage, batch, kept * fading))
    if kept < 1:  # the errors to come are those of rows left out of this solve
        leverage = np.square(terms(network, batch.columns).T @ root.T @ axes * roots[:, None]) @ (1 / (sizes + kept))
        return network, (batch.targets - batch.sums(network)) / (1 - leverage).clip(0.05)
    return network, residuals * spread


def _with_local_units(
    network: RBFNetwork, batch: Batch, spans: bool, rng: np.random.Generator
) -> tuple[RBFNetwork, np.ndarray]:
    """Also the residuals of rows left out. Old rows say nothing against units that a sample of their like calls for."""
    old, spread, batch = coverage_of(network), _errors_of(network).spread[:, None], batch.take(slice(LOCAL_ROWS))
    scaling = Scaling(old.offset, old.scale, np.arange(len(old.scale)), 0 * spread, spread, float(batch.weights.mean()))
    rows = scaling.rows(batch.columns, batch.targets - batch.sums(network), batch.weights)
    stand_ins = (
        batch.columns[:, :0] if spans else np.hstack([past.rows_like(old, 3 * STAND_INS, rng), past.strays(network)])
    )
    chromosome, left_out = local_units(rows, scaling.points(stand_ins), rng)
    return with_units(network, scaling.group(chromosome)[0], batch.columns), left_out * spread


def _retested(network: RBFNetwork, batch: Batch, residuals: np.ndarray) -> RBFNetwork:
    """Rows that were predicted before they were learned are a test, of the error overall and of each ball's."""
    coverage, errors = coverage_of(network), _errors_of(network)
    distances = coverage.distances(batch.columns)
    near = closeness(distances)
    near *= batch.shares / near.sum(axis=0)
    ratios = np.square(residuals / errors.std(distances, 0.0, network.loudness(batch.columns)).clip(1e-300)).clip(
        0, 1e100
    )
    say, usual = past.say(coverage, batch, True), coverage.counts / coverage.counts.sum()
    # Half of what a row shows is taken to hold everywhere, since a ball sees few rows.
    near = say * (near + np.outer(usual, batch.shares)) / 2
    factors = ((1 - say) * usual[:, None] + near @ ratios.T) / ((1 - say) * usual + near.sum(axis=1))[:, None]
    network = replace(network, errors=replace(errors, local=errors.local * np.sqrt(factors)))
    return _with_error(network, batch, residuals, say)


def _extended(network: RBFNetwork, batch: Batch, residuals: np.ndarray) -> RBFNetwork:
    errors, say = _errors_of(network), past.say(coverage_of(network), batch, False)
    quiet = residuals / network.loudness(batch.columns) / errors.spread[:, None]
    local = np.maximum(np.sqrt(np.square(quiet) @ batch.shares) * errors.spread, errors.local.min(axis=0))
    return past.widened(_with_error(network, batch, residuals, say), batch, local)


def _with_error(network: RBFNetwork, batch: Batch, residuals: np.ndarray, say: float) -> RBFNetwork:
    misses = network.link.inverse(batch.targets) - network.link.mean(batch.targets - residuals)
    own = np.hypot.reduce(misses * np.sqrt(batch.shares * say), axis=1, initial=0)
    each = None if network.target_errors is None else np.hypot(network.target_errors * math.sqrt(1 - say), own)
    error = math.hypot((network.held_out_error or 0.0) * math.sqrt(1 - say), overall(own))
    return replace(network, held_out_error=error, target_errors=each)

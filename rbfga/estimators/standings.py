"""The networks that a fit offers, the one that it chooses, and what that one predicted for held-out rows."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from rbfga.dense.runs import Runs, overall
from rbfga.dense.solving import Solved
from rbfga.estimators import trust
from rbfga.estimators.contest import PLANE_ROWS, Contest
from rbfga.estimators.holes import with_holes
from rbfga.estimators.relevance import Relevance
from rbfga.estimators.scaling import Scaling
from rbfga.network.coverage import LEVELS, Coverage
from rbfga.network.model import RBFNetwork


@dataclass(frozen=True, eq=False)
class Winner:
    """It stands in the history for a chosen network that was never a chromosome."""

    units: int
    network: RBFNetwork


@dataclass(frozen=True, eq=False)
class Standings:
    front: tuple[RBFNetwork, ...]
    chosen: RBFNetwork
    held_rows: np.ndarray  # positions among the runs
    held_predictions: np.ndarray  # (outputs, held rows)
    reasons: tuple[str, ...] = ()

    def after(self, contest: Contest, scaling: Scaling) -> "Standings":
        """With the contest's plane on the front, and its winner chosen."""
        compact, runs, coverage = self.chosen, contest.runs, self.chosen.coverage
        assert coverage is not None
        reasons = [contest.entrants.reason] * bool(contest.entrants.reason)
        if contest.designed_folds() and not contest.is_grouped:
            reasons.append("Held out: whole levels or lines of the design.")
        winner = contest.winner(compact.held_out_error or 0.0, self.held_rows, self.held_predictions)
        others = [] if contest.fixed.interpolates else list(self.front)
        if contest.plane is not None and winner is not contest.plane:
            others.append(finished(contest.plane, runs, compact, coverage))
        if winner is None:
            return replace(self, front=joint_front(others or [compact], compact), reasons=tuple(reasons))
        if coverage.inputs != (inputs := winner.group.input_map.inputs):
            coverage = trust.cover(runs.columns, runs.weights, scaling.offset, scaling.scale, inputs)
            coverage = with_holes(coverage, runs.columns)
        chosen = finished(winner, runs, compact, coverage)
        reasons.append(f"Chosen: {'a unit on every row' if chosen.n_centers else 'no units'}.")
        rows, predicted = np.arange(len(runs)), winner.left_out
        if np.isnan(predicted).any():  # where an output was missing, its row was never in the fit
            predicted = np.where(np.isnan(predicted), chosen.outputs(runs.columns), predicted)
        front = joint_front([*others, chosen], chosen)
        return Standings(front, chosen, rows, predicted, tuple(reasons))

    def error_over(self, scale: float) -> float:
        return (self.chosen.held_out_error or 0.0) / scale

    def train_rmse(self, runs: Runs) -> float:
        rows = runs.take(slice(500))
        return rows.rmse(self.chosen.outputs(rows.columns))


def on_users_scale(standings: Standings, runs: Runs) -> Standings:
    """The search measured its errors under the link, and on filled gaps too. `held_predictions` come in as sums."""
    link, sums, held = standings.chosen.link, standings.held_predictions, runs.take(standings.held_rows)
    if link.is_identity and not np.isnan(held.targets).any():
        return standings
    residuals = link(held.targets) - sums
    link = link.lifted(np.where(np.isnan(residuals).all(axis=1, keepdims=True), 0, residuals))
    predicted = link.mean(sums)
    true, searched = held.rms(predicted - held.targets), held.rms(np.nan_to_num(residuals)).clip(1e-300)
    front = tuple(
        replace(
            one,
            link=link,
            held_out_error=one.held_out_error and one.held_out_error * overall(true) / overall(searched),
            target_errors=None if one.target_errors is None else one.target_errors * true / searched,
        )
        for one in standings.front
    )
    return Standings(front, front[standings.front.index(standings.chosen)], standings.held_rows, predicted)


def finished(entrant: Solved, runs: Runs, like: RBFNetwork, coverage: Coverage) -> RBFNetwork:
    """The entrant as a network for the columns of another, with its errors."""
    residuals = entrant.residuals[:, :PLANE_ROWS]
    residuals = np.where(np.isnan(residuals), runs.rms(entrant.residuals)[:, None], residuals)
    errors = trust.local_errors(coverage, runs.columns[:, :PLANE_ROWS], residuals, entrant.spread)
    if entrant.noise is not None:
        quantiles = np.tile(stdtrit(max(len(runs) - 1, 1), (1 + LEVELS) / 2)[:, None], len(entrant.noise))
        if entrant.noise_share > 0.5 and len(runs) >= 100:  # the noise's own shape shows
            quantiles = errors.quantiles
        errors = replace(errors, local=errors.local * np.sqrt(entrant.noise), quantiles=quantiles)
    parts = {"groups": (entrant.group,), "intercept": entrant.intercept, "link": entrant.link}
    trusted = {"coverage": coverage, "errors": errors, "held_out_error": entrant.error, "posterior": entrant.posterior}
    network = replace(like, **parts, **trusted)  # type: ignore[arg-type]
    network = replace(network, target_errors=entrant.errors if len(entrant.errors) > 1 else None)
    return Relevance(like.encoding, runs.columns, entrant.spread[:, None]).marked(network)


def joint_front(networks: list[RBFNetwork], chosen: RBFNetwork) -> tuple[RBFNetwork, ...]:
    """The chosen network, and those that no smaller one beats. None claims less error than a rival that beat it."""
    front, least = [], math.inf
    for network in sorted(networks, key=lambda network: network.n_centers):
        error, floor = network.held_out_error or 0.0, chosen.held_out_error or 0.0
        if network is not chosen:
            if error >= least or (chosen.posterior and network.n_centers >= chosen.n_centers):
                continue
            if (chosen.posterior or not chosen.n_centers) and 0 < error < floor and network.errors is not None:
                errors = replace(network.errors, local=network.errors.local * floor / error)
                network, error = replace(network, held_out_error=floor, errors=errors), 0.0
        front.append(network)
        least = min(least, error)
    return tuple(front)

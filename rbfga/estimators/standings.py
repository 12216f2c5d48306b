"""The networks that a fit offers, the one that it chooses, and what that one predicted for held-out rows."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from rbfga.core.losses import softmax
from rbfga.dense.runs import Runs, overall
from rbfga.dense.solving import Solved
from rbfga.estimators import trust
from rbfga.estimators.contest import PLANE_ROWS, Contest
from rbfga.estimators.holes import with_holes
from rbfga.estimators.relevance import Relevance
from rbfga.estimators.scaling import Scaling
from rbfga.network.coverage import LEVELS, Coverage
from rbfga.network.model import RBFNetwork

LEAST_CHANCE = 1e-6  # so that one mistake cannot make a log loss infinite


@dataclass(frozen=True, eq=False)
class Held:
    """What one network predicted for rows while they were held out."""

    rows: np.ndarray
    predictions: np.ndarray
    log_loss: float | None = None
    recalls: dict[Any, float] | None = None

    @classmethod
    def of_classes(
        cls, rows: np.ndarray, chances: np.ndarray, truth: np.ndarray, weights: np.ndarray, classes: tuple[Any, ...]
    ) -> "Held":
        """`chances` is (classes, rows), and `truth` has positions among the classes."""
        guess, own = chances.argmax(axis=0), chances[truth, np.arange(len(truth))]
        right, total = (np.bincount(truth, weights * part, len(classes)) for part in (guess == truth, 1))
        recalls = {name: float(right[at] / total[at]) if total[at] else np.nan for at, name in enumerate(classes)}
        log_loss = float(np.average(-np.log(own.clip(LEAST_CHANCE)), weights=weights)) if len(rows) else None
        return cls(rows, np.array(classes)[guess], log_loss, recalls)


@dataclass(frozen=True, eq=False)
class Winner:
    """It stands in the history for a chosen network that was never a chromosome."""

    units: int
    network: RBFNetwork


@dataclass(frozen=True, eq=False)
class Standings:
    front: tuple[RBFNetwork, ...]
    chosen: RBFNetwork
    held: dict[int, Held]  # by the number of units; with positions among the runs, and predictions (outputs, rows)
    reasons: tuple[str, ...] = ()

    def after(self, contest: Contest, scaling: Scaling, is_grouped: bool) -> "Standings":
        """With the contest's plane on the front, and its winner chosen."""
        compact, runs, coverage = self.chosen, contest.runs, self.chosen.coverage
        assert coverage is not None
        reasons = [contest.entrants.reason] * bool(contest.entrants.reason)
        reasons += ["Averaged too: a plane, and a network with pooled radii."] * bool(contest.advisers)
        if contest.designed_folds() and not contest.is_grouped:
            reasons.append("Held out: whole levels or lines of the design.")
        held, own = dict(self.held), self.held[compact.n_centers]
        winner = contest.winner(compact.held_out_error or 0.0, own.rows, own.predictions)
        others = [] if contest.fixed.interpolates or runs.slopes else list(self.front)
        if contest.plane is not None and winner is not contest.plane:
            others.append(finished(contest.plane, runs, compact, coverage, is_grouped))
            held[0] = _left_out(contest.plane, others[-1], runs)
        if winner is None:
            return replace(self, front=joint_front(others or [compact], compact), held=held, reasons=tuple(reasons))
        if coverage.inputs != (inputs := winner.group.input_map.inputs):
            coverage = trust.cover(runs.columns, runs.weights, scaling.offset, scaling.scale, inputs)
            coverage = with_holes(coverage, runs.columns)
        chosen = finished(winner, runs, compact, coverage, is_grouped)
        reasons.append(f"Chosen: {'a unit on every row' if chosen.n_centers else 'no units'}.")
        held[chosen.n_centers] = _left_out(winner, chosen, runs)
        return Standings(joint_front([*others, chosen], chosen), chosen, held, tuple(reasons))

    def error_over(self, scale: float) -> float:
        return (self.chosen.held_out_error or 0.0) / scale

    def train_rmse(self, runs: Runs) -> float:
        rows = runs.take(slice(500))
        scores = self.chosen.outputs(rows.columns)
        return rows.rmse(scores if self.chosen.classes is None else softmax(scores, axis=0))


def _left_out(entrant: Solved, network: RBFNetwork, runs: Runs) -> Held:
    predicted = entrant.left_out
    if np.isnan(predicted).any():  # where an output was missing, its row was never in the fit
        predicted = np.where(np.isnan(predicted), network.outputs(runs.columns), predicted)
    return Held(np.arange(len(runs)), predicted)


def on_users_scale(network: RBFNetwork, sums: np.ndarray, held: Runs) -> tuple[RBFNetwork, np.ndarray]:
    """The search measured its errors under the link, and on filled gaps too. Also gives the held-out predictions."""
    link = network.link
    if link.is_identity and not np.isnan(held.targets).any():
        return network, sums
    residuals = link(held.targets) - sums
    link = link.lifted(np.where(np.isnan(residuals).all(axis=1, keepdims=True), 0, residuals))
    predicted = link.mean(sums)
    true, searched = held.rms(predicted - held.targets), held.rms(np.nan_to_num(residuals)).clip(1e-300)
    error = network.held_out_error and network.held_out_error * overall(true) / overall(searched)
    each = None if network.target_errors is None else network.target_errors * true / searched
    return replace(network, link=link, held_out_error=error, target_errors=each), predicted


def finished(entrant: Solved, runs: Runs, like: RBFNetwork, coverage: Coverage, is_grouped: bool = False) -> RBFNetwork:
    """The entrant as a network for the columns of another, with its errors."""
    residuals = entrant.residuals[:, :PLANE_ROWS]
    residuals = np.where(np.isnan(residuals), runs.rms(entrant.residuals)[:, None], residuals)
    sums = np.nan_to_num(entrant.link(runs.targets[:, :PLANE_ROWS]) - entrant.spread[:, None] * residuals)
    errors = trust.local_errors(coverage, runs.columns[:, :PLANE_ROWS], sums, residuals, entrant.spread, is_grouped)
    if entrant.noise is not None:
        quantiles = np.tile(stdtrit(max(len(runs) - 1, 1), (1 + LEVELS) / 2)[:, None], len(entrant.noise))
        if entrant.noise_share > 0.5 and len(runs) >= 100:  # the noise's own shape shows
            quantiles = errors.quantiles
        local = np.maximum(errors.local * np.sqrt(entrant.noise), entrant.unseen_noise * entrant.spread)
        errors = replace(errors, local=local, quantiles=quantiles)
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

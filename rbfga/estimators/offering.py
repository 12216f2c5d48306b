"""The search's front as networks, each with the errors and the predictions that were its own on held-out rows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rbfga.core.losses import LOGISTIC
from rbfga.estimators import trust
from rbfga.estimators.contest import Contest
from rbfga.estimators.fitting import Fitting
from rbfga.estimators.holes import with_holes
from rbfga.estimators.standings import Held, Standings, on_users_scale
from rbfga.network.model import RBFNetwork
from rbfga.search.finish import front
from rbfga.search.finish.front import Outcome
from rbfga.search.state.tuning import TIE

RESIDUAL_VALUES = 100_000  # of all the front's networks together
FEWEST_RESIDUALS = 2000
SKILL = 2.0  # in standard errors: a classifier that beats the commonest class by this much may claim half of that


def offered(fitting: Fitting, outcome: Outcome, optimism: float, is_grouped: bool) -> Standings:
    """A warm start's `optimism` multiplies an RMSE, and adds to a share misclassified."""
    scaling, columns, trend = fitting.scaling, fitting.columns, fitting.preparation.trend
    used = np.unique(
        np.concatenate([one.traits.input_map.positions for each in outcome.front for one in each.chromosomes])
    )
    inputs = tuple(scaling.kept[used].tolist()) if trend is None else trend.group.input_map.inputs
    coverage = with_holes(trust.cover(columns, fitting.sample.weights, scaling.offset, scaling.scale, inputs), columns)
    bare = [replace(fitting.bare_network(*member.chromosomes), coverage=coverage) for member in outcome.front]
    measured = partial(_regressors, is_grouped=is_grouped) if fitting.targets.classes is None else _classifiers
    with np.errstate(all="ignore"):
        pairs = list(measured(fitting, outcome, list(map(fitting.relevance.marked, bare)), optimism))
    unknown: dict[str, Any] = {} if len(fitting.task.rows) > 1 else {"held_out_error": None, "target_errors": None}
    front = tuple(replace(network, **unknown) for network, _ in pairs)
    chosen = front[[member is outcome.chosen for member in outcome.front].index(True)]
    return Standings(front, chosen, {network.n_centers: held for network, held in pairs})


def _regressors(
    fitting: Fitting, outcome: Outcome, networks: list[RBFNetwork], optimism: float, is_grouped: bool
) -> Iterator[tuple[RBFNetwork, Held]]:
    """The networks pass for further outputs of one, so that the work on the rows is done once."""
    task, held, coverage = fitting.task, fitting.runs.take(outcome.held_rows), networks[0].coverage
    assert coverage is not None
    spread, predicted = (
        np.where(fitting.target_spread > 0, fitting.target_spread, 1.0),
        np.array([*outcome.own_predictions(task)]),
    )
    sums = task.target_offset + task.target_scale * predicted + fitting.preparation.tail(held.columns)
    once = np.sort(np.unique(outcome.held_rows, return_index=True)[1])
    once = once[: max(RESIDUAL_VALUES // predicted[..., 0].size, FEWEST_RESIDUALS)]
    rows = task.rows.take(outcome.held_rows[once])
    residuals = predicted[..., once] - rows.targets
    errors = trust.local_errors(
        coverage,
        held.columns[:, once],
        np.vstack(sums[..., once]),
        np.vstack(residuals * task.target_scale / spread[:, None]),
        np.tile(spread, len(networks)),
        is_grouped,
    )
    for place, (network, member) in enumerate(zip(networks, outcome.front, strict=True)):
        own = errors.of_outputs(place * len(spread), (place + 1) * len(spread))
        ratio = np.minimum(member.errors / (rows.mean(np.square(residuals[place])) + 1e-300), 1e200)
        network = replace(
            network,
            errors=replace(own, local=own.local * optimism * np.sqrt(ratio)),
            held_out_error=optimism * task.rmse(member.errors),
            target_errors=optimism * task.target_scale[:, 0] * member.errors**0.5 if len(spread) > 1 else None,
        )
        network, predictions = on_users_scale(network, sums[place], held)
        yield network, Held(outcome.held_rows, predictions)


def _classifiers(
    fitting: Fitting, outcome: Outcome, networks: list[RBFNetwork], optimism: float
) -> Iterator[tuple[RBFNetwork, Held]]:
    for network, member, chances in zip(networks, outcome.front, outcome.own_predictions(fitting.task), strict=True):
        own = front.judged(member.chromosome, chances, fitting.task.rows.take(outcome.held_rows))
        yield _classifier(fitting, network, outcome.held_rows, chances, member.mistakes - own.mistakes + optimism)


def _classifier(
    fitting: Fitting, network: RBFNetwork, rows: np.ndarray, chances: np.ndarray, allowance: float
) -> tuple[RBFNetwork, Held]:
    """Class weights shift the log-odds, and the errors are those of the shifted network on rows as they come."""
    plain, truth = fitting.sample.weights, fitting.task.rows.targets.argmax(axis=0)
    if (shifts := fitting.class_shifts).any():
        network = replace(network, intercept=network.intercept + shifts)
        chances = LOGISTIC.mean(LOGISTIC.scores(chances) + shifts[:, None])
    mistakes = np.average(chances.argmax(axis=0) != truth[rows], weights=plain[rows]) + allowance
    base_rate = 1 - np.bincount(truth, plain).max() / plain.sum()
    error = earned(float(np.clip(mistakes, 0, 1)), base_rate, len(np.unique(rows)))
    held = Held.of_classes(rows, chances, truth[rows], plain[rows], network.classes or ())
    return replace(network, held_out_error=error), held


def with_linear(fitting: Fitting, standings: Standings, contest: Contest) -> Standings:
    """With the contest's linear classifier on the front; and chosen if its log loss is the lower."""
    model, compact, runs = contest.plane, standings.chosen, contest.runs
    assert model is not None
    bare = fitting.relevance.marked(replace(compact, groups=(model.group,), intercept=model.intercept))
    linear, own = _classifier(fitting, bare, np.arange(len(runs)), LOGISTIC.mean(model.left_out), 0.0)
    rival = standings.held[compact.n_centers]
    rows = rival.rows[rival.rows < len(runs)]
    loss = _classifier(fitting, bare, rows, LOGISTIC.mean(model.left_out[:, rows]), 0.0)[1].log_loss or 0.0
    wins = contest.is_whole and loss <= (1 - TIE) * (rival.log_loss or 0) * contest.lead
    least = linear.held_out_error or 0.0
    others = [one for one in standings.front if (one is compact and not wins) or (one.held_out_error or 0.0) < least]
    reasons = (contest.entrants.reason, *["Chosen: no units."] * wins)
    return Standings((linear, *others), linear if wins else compact, standings.held | {0: own}, reasons)


def earned(mistakes: float, base_rate: float, rows: int) -> float:
    """The share misclassified, drawn toward that of always naming the commonest class where luck could explain it."""
    lead = max(base_rate - mistakes, 0.0)
    certainty = (lead**2 * rows / max(base_rate * (1 - base_rate), 1e-12) / SKILL**2) ** 2
    return mistakes + lead / (1 + certainty)

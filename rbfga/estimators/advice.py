"""Simple models that join the islands' average on a small, noisy table; and a linear classifier for the front."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from rbfga.core.input_map import InputMap
from rbfga.core.link import IDENTITY
from rbfga.core.losses import LOGISTIC
from rbfga.dense.plane import plane
from rbfga.dense.pooled import pooled
from rbfga.dense.runs import Fixed, Runs
from rbfga.dense.solving import Solved
from rbfga.search.evolve.job import Adviser
from rbfga.search.state.task import Task
from rbfga.search.state.tuning import MANY_INPUTS
from rbfga.search.state.views import whitening

FLOOR = 0.02  # added to each direction's variance, since radii that are pooled cannot ignore a direction of noise
CALIBRATED_VALUES = 50_000


def advisers(task: Task, groups: Sequence[np.ndarray], deadline: float) -> list[Adviser]:
    """A plane, and networks with pooled radii: on the inputs without their skew, and on those decorrelated."""
    rows, is_labels = task.rows, task.spec.loss is LOGISTIC
    targets = task.target_offset + task.target_scale * rows.targets
    weights, found = np.ones(len(rows)) if rows.weights is None else rows.weights, []
    links = Fixed().links(targets)
    views = [(view, Runs(view(rows.points), targets, weights, np.ones(len(rows.points), bool))) for view in task.views]
    planes = [
        (view, plane(runs, link, np.zeros(len(runs.inputs)), None, groups))
        for view, runs in views
        for link in (links if view is task.views[-1] else links[:1])
    ]
    view, runs = views[-1]
    # Under a logarithm, a few small values would decide the fit; the root is the safer way to even out the noise.
    models = [min(planes, key=lambda pair: pair[1].error), (view, pooled(runs, links[:2], groups, deadline))]
    if len(runs.columns) <= MANY_INPUTS and (mix := whitening(runs.columns, FLOOR)) is not None:
        view, runs = replace(view, mix=mix), replace(runs, columns=mix.T @ runs.columns)
        models.append((view, pooled(runs, [models[1][1].link if models[1][1] else IDENTITY], groups, deadline)))
    for seen, model in models:
        if model is not None:
            found.append(_adviser(as_log_odds(model, runs) if is_labels else model, seen, task))
    return found


def _adviser(model: Solved, view: InputMap, task: Task) -> Adviser:
    def scores(points: np.ndarray) -> np.ndarray:
        means = model.link.mean(model.intercept[:, None] + model.group.outputs(view.mixed(view(points)), compiled=True))
        return (means - task.target_offset) / task.target_scale

    return Adviser((model.left_out - task.target_offset) / task.target_scale, scores)


def linear_classifier(runs: Runs, groups: Sequence[np.ndarray]) -> Solved:
    """Least squares on indicators gives the direction, as in linear discriminant analysis."""
    return as_log_odds(plane(runs, IDENTITY, np.zeros(len(runs.inputs)), None, groups), runs)


def as_log_odds(model: Solved, runs: Runs) -> Solved:
    """A fit to indicators, with the one factor and the biases under which its left-out rows are likeliest."""
    some = slice(max(CALIBRATED_VALUES // len(runs.targets), 1000))
    rates, group = runs.mean(runs.targets), model.group
    scores, truth, shares = model.left_out[:, some] - rates[:, None], runs.targets[:, some], runs.shares[some]
    usual = np.r_[0, np.log(rates + 0.5 / len(runs))]
    prior = np.r_[1e-2, np.full(len(rates), 0.1)]  # it keeps classes that never overlap from infinite odds

    def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
        odds, moves = values[0] * scores + values[1:, None], values - usual
        pulls = LOGISTIC.gradient(odds, truth) * shares
        gradient = np.r_[np.vdot(pulls, scores), pulls.sum(axis=1)] + prior * moves
        return LOGISTIC.value(odds, truth) @ shares + prior @ moves**2 / 2, gradient

    bounds = [(0, None)] + [(None, None)] * len(rates)
    values = minimize(objective, usual, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxfun": 30}).x
    factor, biases = values[0], values[1:] - values[0] * rates
    linear = None if group.linear is None or not factor else factor * group.linear
    return replace(
        model,
        group=replace(group, weights=factor * group.weights, linear=linear),
        intercept=factor * model.intercept + biases,
        left_out=factor * model.left_out + biases[:, None],
    )

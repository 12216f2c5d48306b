"""Updating a classifier: the batch's labels, beside stand-ins that keep the probabilities that they had."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize

from rbfga.core.bases import GAUSSIAN
from rbfga.core.input_map import InputMap
from rbfga.core.losses import LOGISTIC
from rbfga.estimators import options
from rbfga.estimators.intake import Targets
from rbfga.estimators.updating import past
from rbfga.estimators.updating.levels import with_new_levels
from rbfga.estimators.updating.local import apart_from
from rbfga.estimators.updating.past import STAND_INS, Batch, coverage_of
from rbfga.estimators.updating.terms import changed, terms, with_units
from rbfga.network.group import Group
from rbfga.network.model import RBFNetwork
from rbfga.search.operators import starts
from rbfga.search.state.rows import Rows

MOST_VALUES = 8_000_000  # in the design matrix; further rows come in further steps
MOST_UNITS = 24
RIDGE = 0.03
UNSEEN = 8.0  # how far a new class's log-odds start below the others' mean
KEPT = (1.0, 0.1, 0.01)  # the shares of the old rows' say that are tried
EVIDENCE = 2.0  # in standard errors: less is no reason to forget, or to add units


def with_classes(network: RBFNetwork, classes: tuple[Any, ...]) -> RBFNetwork:
    """These include its own. The others are improbable everywhere."""
    assert network.classes is not None
    if classes == network.classes:
        return network
    spread = np.full((len(network.classes), len(classes)), 1 / len(network.classes))
    places = [classes.index(name) for name in network.classes]
    spread[:, places] = np.eye(len(places))
    groups = (
        replace(one, weights=one.weights @ spread, linear=None if one.linear is None else one.linear @ spread)
        for one in network.groups
    )
    intercept = network.intercept @ spread - UNSEEN * ~np.isin(range(len(classes)), places)
    return replace(network, groups=tuple(groups), intercept=intercept, classes=classes)


def updated(
    network: RBFNetwork,
    X: Any,
    given: Targets,
    weights: np.ndarray | None,
    shifts: np.ndarray,
    settings: dict[str, Any],
) -> RBFNetwork:
    """`shifts` are what class weights have added to the log-odds."""
    rng, known = options.generator(settings["random_state"]), network.classes or ()
    assert given.classes is not None
    network = with_new_levels(with_classes(network, given.classes), X, given, weights)
    batch = Batch.of(network, X, given, weights, rng)[0]
    is_known = np.array([name in known for name in given.classes])
    for part in np.array_split(np.arange(len(batch)), len(batch) * (network.n_centers + MOST_UNITS) // MOST_VALUES + 1):
        network = _Step(network, batch.take(part), shifts, rng).learned(bool(batch.targets[~is_known].any()))
    return network


class _Step:
    def __init__(self, network: RBFNetwork, batch: Batch, shifts: np.ndarray, rng: np.random.Generator) -> None:
        self.network, self.batch, self.rng, self.coverage = network, batch, rng, coverage_of(network)
        self.shifts = shifts[:, None]
        self.plain = InputMap.identity(len(batch.columns)).after(self.coverage.offset, self.coverage.scale)
        self.plain = self.plain.keeping(np.array(self.coverage.inputs))
        # Real rows lie on surfaces within the balls, where stand-ins of their full spread would hardly reach.
        widths, self.spans = rng.uniform(0.4, 1.2, (STAND_INS, 1)), batch.spans(self.coverage)
        self.stand_ins = past.rows_like(self.coverage, STAND_INS, rng, 1.3 if self.spans else widths)
        if not self.spans:  # those that fall among the new rows stand for nothing
            rows = Rows(self.plain(batch.columns), batch.targets)
            self.stand_ins = self.stand_ins[:, apart_from(rows, self.plain(self.stand_ins))[0]]

    def learned(self, has_new_class: bool) -> RBFNetwork:
        """A third of the batch judges whether to add units, and how much of the past to keep."""
        network, batch = self.network, self.batch
        is_novel, judges, others = (
            batch.is_novel(self.coverage),
            batch.take(slice(0, None, 3)),
            np.arange(len(batch)) % 3 > 0,
        )
        missed = batch.sums(network).argmax(axis=0) != batch.targets.argmax(axis=0)
        needs_units = has_new_class or bool((missed & is_novel).any() and not self.spans)
        choice = first = (needs_units, KEPT[0])
        if len(batch) >= 15:
            choices = [first, *((True, kept) for kept in KEPT[: 1 + 2 * self.spans] if (True, kept) != first)]
            scores = [judges.sums(self._fitted(batch.take(others), *one)) for one in choices]
            losses = np.array([LOGISTIC.value(one - self.shifts, judges.targets) for one in scores])
            gains = losses[0] - losses
            best = int((gains.mean(axis=1) - EVIDENCE * gains.std(axis=1) / np.sqrt(len(judges))).argmax())
            choice = choices[best]
            if choice != (False, KEPT[0]):  # the earlier network's mistakes are no longer to be expected
                missed = np.resize(scores[best].argmax(axis=0) != judges.targets.argmax(axis=0), len(batch))
        network = self._fitted(batch, *choice)
        say = past.say(self.coverage, batch, self.spans) if choice[1] == 1 else 1.0
        old, new = (one.sums(self.stand_ins).argmax(axis=0) for one in (self.network, network))
        error = (1 - say) * min(
            (network.held_out_error or 0.0) + np.mean(old != new) * (not self.spans), 1
        ) + say * float(missed @ batch.shares)
        is_apart = is_novel & (not self.spans)
        network = replace(
            network, held_out_error=error, coverage=past.counted(self.coverage, batch.take(~is_apart), choice[1])
        )
        return past.widened(network, batch.take(is_apart), None)

    def _units(self, batch: Batch) -> Group:
        rows = Rows(self.plain(batch.columns), batch.targets)
        count = int(np.clip(round(np.sqrt(2 * len(rows))), 1, min(MOST_UNITS, len(rows))))
        centers = starts.place("kmeans", rows, count, self.rng).centers
        extent = (
            max(float(np.linalg.norm(rows.points.std(axis=1))), 0.3) * 1.5 / count ** (1 / max(len(rows.points), 2))
        )
        radii = np.tile(np.where(np.ptp(rows.points, axis=1) > 0, extent, 0.7), (len(centers), 1))
        return Group(GAUSSIAN, self.plain, centers, radii, np.zeros((len(centers), len(batch.targets))))

    def _fitted(self, batch: Batch, with_new_units: bool, kept: float) -> RBFNetwork:
        network = with_units(self.network, self._units(batch), batch.columns) if with_new_units else self.network
        columns, count = np.hstack([batch.columns, self.stand_ins]), self.stand_ins.shape[1]
        H, before = terms(network, columns), network.sums(columns) - self.shifts
        if with_new_units and not self.spans:  # the old terms reach too far for a lesson from one region
            H[: -1 - (network.n_centers - self.network.n_centers)] = H[-1] = 0
        targets = np.hstack([batch.targets, LOGISTIC.mean(before[:, len(batch) :])])
        weights = np.r_[batch.weights, np.full(count, kept * self.coverage.counts.sum() / count)]
        weights /= batch.weights.mean()
        gram = LOGISTIC.curvature * (H * weights) @ H.T
        root = np.linalg.inv(np.linalg.cholesky(gram + (RIDGE + 1e-12 * gram.trace()) * np.eye(len(H))))

        def objective(moves: np.ndarray) -> tuple[float, np.ndarray]:
            change = root.T @ moves.reshape(len(H), -1)
            scores = before + change.T @ H
            gradient = H @ (LOGISTIC.gradient(scores, targets) * weights).T + RIDGE * change
            return LOGISTIC.value(scores, targets) @ weights + RIDGE * np.vdot(change, change) / 2, (
                root @ gradient
            ).ravel()

        moves = minimize(
            objective, np.zeros(len(H) * len(targets)), jac=True, method="L-BFGS-B", options={"maxfun": 40}
        ).x
        return changed(network, root.T @ moves.reshape(len(H), -1))

"""One fit: prepare the rows, run the search, and turn what it found into networks in the user's units."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import joblib
import numpy as np

from rbfga import limits
from rbfga.errors import InputError
from rbfga.estimators import options, trust
from rbfga.estimators.intake import Sample, searched_rows, with_gaps_noted
from rbfga.estimators.scaling import Scaling, moments
from rbfga.network.design import row_blocks
from rbfga.network.encoding import Encoding
from rbfga.network.model import RBFNetwork
from rbfga.network.solve import solve
from rbfga.search import evaluation, plan
from rbfga.search.chromosome import Chromosome
from rbfga.search.classic import plain_traits
from rbfga.search.finishing import Outcome
from rbfga.search.front import Point
from rbfga.search.journal import COLUMNS, Journal
from rbfga.search.meter import Meter
from rbfga.search.plan import Budget
from rbfga.search.run import INTERRUPTED, run
from rbfga.search.task import Task
from rbfga.search.units import prune
from rbfga.search.views import PLAIN, useful_views
from rbfga.search.workers import one_blas_thread

RESIDUAL_ROWS = 20_000
WRAP_UP = 0.012  # seconds kept back from max_time, beside a share of it, for building the networks


@dataclass(frozen=True)
class Targets:
    """`values` is (rows, outputs); for classes, one column of positions in `classes`."""

    values: np.ndarray
    names: tuple[str, ...]
    flat: bool
    classes: tuple[Any, ...] | None = None

    def columns(self, values: np.ndarray) -> np.ndarray:
        """Some of the rows, as (outputs, rows)."""
        return values.T if self.classes is None else (np.arange(len(self.classes))[:, None] == values.T).astype(float)


@dataclass(frozen=True)
class Fit:
    network: RBFNetwork
    front: tuple[RBFNetwork, ...]
    history: dict[str, list[Any]]
    held_rows: np.ndarray
    held_predictions: np.ndarray
    stop_reason: str


class Fitting:
    def __init__(
        self, settings: dict[str, Any], encoding: Encoding, X: Any, targets: Targets, weights: np.ndarray | None
    ) -> None:
        self.settings, self.targets, self.weights = settings, targets, weights
        self.rng = options.generator(settings["random_state"])
        self.matrix, exact = encoding.matrix(X), settings["method"] == "exact"
        encoding = with_gaps_noted(encoding, self.matrix)
        outputs = len(targets.classes or targets.names)
        most = 50 * limits.EXACT_ROWS if exact else searched_rows(len(encoding.owners), outputs, settings["max_time"])
        sample = Sample.draw(self.matrix, targets.values, weights, most, self.rng)
        columns = targets.columns(sample.targets)
        if exact:
            sample = sample.averaged_by_input(columns.T)
            columns = sample.targets.T
            if len(sample.matrix) > limits.EXACT_ROWS or not sample.is_whole:
                raise InputError(
                    f"method='exact' takes at most {limits.EXACT_ROWS:,} distinct rows, since it stores every pair "
                    f"of them; X has {len(self.matrix):,} rows. Use the default method, or 'two-stage'."
                )
        self.sample, self.encoding = sample, sample.filling(encoding)
        self.columns = self.encoding.features(sample.matrix)
        self.scaling = Scaling.learn(
            self.encoding,
            self.columns,
            columns,
            sample.weights,
            standardise=settings["scale"],
            bias=settings["bias"],
            classes=targets.classes is not None,
            one_target_scale=settings["method"] == "ga",
        )
        self.target_spread = moments(columns, sample.weights)[1]
        rows = self.scaling.rows(self.columns, columns, sample.weights)
        spec = options.to_spec(settings, self.scaling, len(rows), targets.classes is not None)
        free = (
            spec.method in ("memetic", "gradient") and spec.shape is None and settings["scale"] and spec.uses("views")
        )
        views = useful_views(rows.points[:, :5000]) if free else [PLAIN]
        self.task = Task(rows, spec, views, self.scaling.target_offset, self.scaling.target_scale)

    def bare_network(self, chromosome: Chromosome) -> RBFNetwork:
        group, intercept = self.scaling.group(chromosome)
        targets = self.targets
        return RBFNetwork(self.encoding, (group,), intercept, targets.names, targets.flat, targets.classes)

    def run(self, X: Any, groups: Any, began: float, previous: RBFNetwork | None) -> Fit:
        settings, task, max_time = self.settings, self.task, self.settings["max_time"]
        labels = self.targets.values[:, 0] if self.targets.values.shape[1] == 1 else self.targets.values
        folds = self.sample.folds(settings["cv"], X, labels, groups, task.spec.classes)
        deadline = None if max_time is None else began + 0.97 * max_time - WRAP_UP - 1e-7 * self.columns.size
        streams = not self.sample.is_whole and not task.spec.classes
        if deadline is not None and streams:
            deadline -= min(0.25 * max_time, 6e-7 * len(self.matrix))
        budget = Budget.of(
            len(self.matrix) if streams else len(task.rows),
            task.spec,
            joblib.effective_n_jobs(settings["n_jobs"]),
            deadline,
        )
        to_network = cache(self.bare_network)
        journal = Journal(task, to_network, began, settings["verbose"])
        inherited = None if previous is None or task.spec.method == "exact" else self._inherit(previous)
        outcome = run(task, budget, journal, self.rng, folds, inherited)
        with one_blas_thread():
            if streams and outcome.stop_reason != INTERRUPTED:
                self._solve_on_every_row(outcome.chosen.chromosome, None if max_time is None else began + max_time)
                journal.evaluations += 1
            journal.close(outcome.chosen)
            front = self._networks(outcome, self._optimism(previous, outcome))
        history = {name: journal.logbook.select(name) for name in COLUMNS}
        history["champion"] = [to_network(champion) for champion in journal.logbook.select("champion")]
        history["champion"][-1] = network = front[[point is outcome.chosen for point in outcome.front].index(True)]
        held = outcome.held_predictions
        if self.targets.classes is None:
            held = (task.target_offset + task.target_scale * held).T
            held = held[:, 0] if self.targets.flat else held
        else:
            held = np.array(self.targets.classes)[held.argmax(axis=0)]
        return Fit(network, front, history, self.sample.positions[outcome.held_rows], held, outcome.stop_reason)

    def _inherit(self, previous: RBFNetwork) -> Chromosome:
        spec, rows, group = self.task.spec, self.task.rows, previous.groups[0]
        if previous.features != tuple(name for column in self.encoding.columns for name in column.feature_names):
            raise InputError(
                f"A warm start needs the same inputs and categories as before: {', '.join(previous.features)}. "
                "Fit afresh instead."
            )
        traits = replace(plain_traits(spec), basis=spec.basis or group.basis)
        if spec.method != "ga" and spec.shape is None:
            traits = replace(traits, shape="elliptical")
        chromosome = self.scaling.chromosome(group, rows.points, traits)
        if spec.alpha is None:
            errors = np.square(self._standardised(previous, slice(5000)) - rows.targets[:, :5000]).mean()
            typical = np.square(group.weights / self.task.target_scale.T).mean() + 1e-12
            loose = spec.method == "ga" or errors < plan.NOISE_FREE
            chromosome.change(alpha=float(min(errors, 1) / typical + 1e-16), stiffness=0.0 if loose else 1.0)
        wanted = spec.units or (spec.most_units if spec.method == "memetic" else chromosome.units)
        prune(chromosome, chromosome.units - wanted, rows, spec.bias, Meter(0))
        return chromosome

    def _standardised(self, network: RBFNetwork, rows: Any) -> np.ndarray:
        scores = network.outputs(self.columns[:, rows])
        if len(scores) != len(self.task.target_scale):
            raise InputError("A warm start needs the same targets or classes as before. Fit afresh instead.")
        if network.classes is not None:
            return np.eye(len(scores))[:, scores.argmax(axis=0)]
        return (scores - self.task.target_offset) / self.task.target_scale

    def _optimism(self, previous: RBFNetwork | None, outcome: Outcome) -> float:
        """A warm start has already seen the rows that are held out now. This is how much that flatters it."""
        if previous is None or previous.held_out_error is None or self.settings["method"] in ("exact", "two-stage"):
            return 1.0
        rows = outcome.held_rows[:RESIDUAL_ROWS]
        errors = np.square(self._standardised(previous, rows) - self.task.rows.targets[:, rows]).mean(axis=1)
        seen = errors.sum() / 2 if self.task.spec.classes else self.task.rmse(errors)
        return float(np.clip(previous.held_out_error / max(seen, 1e-300), 1, 10))

    def _solve_on_every_row(self, chromosome: Chromosome, deadline: float | None) -> None:
        """In blocks, so that memory stays flat. Blocks come in random order, in case the time runs out."""
        parts = list(row_blocks(len(self.matrix), len(self.encoding.owners), 8192))
        taken: list[slice] = []

        def blocks() -> Iterator[np.ndarray]:
            for part in taken or _until(deadline, [parts[i] for i in self.rng.permutation(len(parts))], taken):
                weights = np.ones(1) if self.weights is None else self.weights[part]
                columns = self.encoding.features(self.matrix[part])
                rows = self.scaling.rows(columns, self.targets.values[part].T, np.resize(weights, columns.shape[1]))
                yield from evaluation.blocks(chromosome, rows, self.task.spec.bias)

        solution = solve(blocks, chromosome.units, self.task.spec.bias, chromosome.traits.alpha)
        # Part of a sorted table is no fair sample of it.
        if len(taken) == len(parts) or len(taken) * (parts[0].stop) > 2 * len(self.task.rows) and len(taken) > 50:
            chromosome.weights = solution.weights

    def _networks(self, outcome: Outcome, optimism: float) -> tuple[RBFNetwork, ...]:
        task, scaling = self.task, self.scaling
        coverage = trust.cover(self.columns, self.sample.weights, scaling.offset, scaling.scale)
        held = outcome.held_rows[:RESIDUAL_ROWS]
        residuals = outcome.held_predictions[:, :RESIDUAL_ROWS] - task.rows.targets[:, held]
        spread = np.where(self.target_spread > 0, self.target_spread, 1.0)
        errors = trust.local_errors(
            coverage, self.columns[:, held], residuals * task.target_scale / spread[:, None], spread
        )
        measured = np.average(np.square(residuals), axis=1, weights=self.sample.weights[held]) + 1e-300

        def finished(point: Point) -> RBFNetwork:
            network = self.bare_network(point.chromosome)
            shares = trust.relevance(network, self.columns, task.target_scale)
            network = replace(network, coverage=coverage, input_relevance=shares)
            if task.spec.classes:
                return replace(network, held_out_error=min(optimism * point.mistakes, 1.0))
            own = replace(errors, local=errors.local * optimism * np.sqrt(np.minimum(point.errors / measured, 1e200)))
            return replace(network, errors=own, held_out_error=optimism * task.rmse(point.errors))

        return tuple(finished(point) for point in outcome.front)


def _until(deadline: float | None, parts: list[slice], taken: list[slice]) -> Iterator[slice]:
    for part in parts:
        if taken and deadline is not None and time.perf_counter() > deadline:
            return
        taken.append(part)
        yield part

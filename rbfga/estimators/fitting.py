"""One fit: prepare the rows, run the search, and turn what it found into networks in the user's units."""

import time
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from rbfga.core.input_map import InputMap
from rbfga.estimators import gradients, options, rehearsal, shrinking, wild
from rbfga.estimators.contest import LOGGED_LEAD, Contest
from rbfga.estimators.every_row import finish_on_every_row
from rbfga.estimators.holding import Holding
from rbfga.estimators.intake import (
    Sample,
    Targets,
    class_shifts,
    distinct_inputs,
    searched_rows,
    with_gaps_noted,
)
from rbfga.estimators.offering import offered, with_linear
from rbfga.estimators.periods import with_periods
from rbfga.estimators.preparation import Preparation
from rbfga.estimators.relevance import Relevance
from rbfga.estimators.scaling import Scaling, moments, runs_for
from rbfga.estimators.standings import Held, Standings, Winner
from rbfga.estimators.warm_start import WarmStart, check_matches
from rbfga.network.encoding import Encoding
from rbfga.network.model import RBFNetwork
from rbfga.network.storage import at_most
from rbfga.parallel.blas import one_blas_thread
from rbfga.parallel.cluster import active_client
from rbfga.parallel.workers import count_workers
from rbfga.search.evolve.history import COLUMNS, History
from rbfga.search.evolve.job import Job
from rbfga.search.finish.front import Outcome
from rbfga.search.methods.evolving import INTERRUPTED
from rbfga.search.state import tuning
from rbfga.search.state.budget import Budget
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.plan import Entrants, Plan, Profile, default_work, entrants, make_plan
from rbfga.search.state.rows import Rows
from rbfga.search.state.task import Fold, Task
from rbfga.search.state.views import unskewed

THREADED_EXACT_ROWS = 1000  # from here, `exact` gains enough from BLAS's threads to let them change its rounding
EVERY_ROW_SHARE = 0.4  # of max_time, for a search that saw only a sample
WRAP_UP = 0.022  # seconds kept back from max_time, beside a share of it, for building the networks


@dataclass(frozen=True)
class Fit:
    network: RBFNetwork
    front: tuple[RBFNetwork, ...]
    history: dict[str, list[Any]]
    held: dict[int, Held]  # by the number of units
    stop_reason: str
    plan: Plan | None = None
    groups: np.ndarray | None = None
    suspects: np.ndarray = field(default_factory=lambda: np.arange(0))


class Fitting:
    is_rehearsal = False
    suspects = np.arange(0)
    class_shifts = np.zeros(1)

    @classmethod
    def of(
        cls,
        settings: dict[str, Any],
        encoding: Encoding,
        X: Any,
        targets: Targets,
        weights: np.ndarray | None,
        *more: Any,
    ) -> "Fitting":
        """With the classes weighted, or the wild targets left out."""
        fitting = cls(settings, encoding, X, targets, weights, *more)
        fitting.class_shifts = class_shifts(settings.get("class_weight"), targets, weights)
        if len(suspects := fitting._wild_rows()):
            weights = np.ones(len(X)) if weights is None else weights.copy()
            weights[suspects] = 0
            fitting = cls(settings, encoding, X, targets, weights, *more)
            fitting.suspects = suspects
        return fitting

    def __init__(
        self,
        settings: dict[str, Any],
        encoding: Encoding,
        X: Any,
        targets: Targets,
        weights: np.ndarray | None,
        groups: Any = None,
        previous: RBFNetwork | None = None,
    ) -> None:
        self.settings, self.targets, self.weights = settings, targets, weights
        self.X, self.groups, self.described = X, groups, encoding
        if previous is not None:
            encoding = shrinking.as_before(encoding, previous.encoding)
        elif shrinking.is_allowed(settings):
            encoding = shrinking.marked(encoding, len(X))
        self.rng = options.generator(settings["random_state"])
        encoding, self.matrix = with_periods(encoding, encoding.matrix(X), settings["periods"])
        encoding = with_gaps_noted(encoding, self.matrix)
        if settings["method"] == "exact":
            sample = distinct_inputs(self.matrix, targets, weights, self.rng)
            sample, self.holding = Holding.of(sample, encoding, X, targets, settings, groups)
            columns = sample.targets.T
        else:
            most = searched_rows(len(encoding.owners), len(targets.classes or targets.names), settings["max_time"])
            sample = Sample.draw(self.matrix, targets.values, weights, most, self.rng)
            sample, self.holding = Holding.of(sample, encoding, X, targets, settings, groups)
            columns = targets.columns(sample.targets)
        self.sample, self.encoding = sample, sample.filling(encoding)
        if encoding.scored and previous is None:
            encoding = shrinking.pooled(self.encoding, self.matrix, sample)
            self.encoding, self.columns = shrinking.scored(encoding, sample, columns, self.holding.folds)
        else:
            self.columns = self.encoding.features(sample.matrix)
        columns = self._prepared(columns)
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
        if (logged := self.fixed.warped("log", self.scaling.kept)).any():
            self.scaling = self.scaling.logging(self.columns, sample.weights, logged)
        self.target_spread = moments(columns + self.preparation.tail(self.columns), sample.weights)[1]
        rows = self.scaling.rows(self.columns, columns, sample.weights)
        spec = options.to_spec(settings, self.scaling, rows, targets.classes is not None)
        views, breeding = [InputMap.identity(len(rows.points))], spec.method.breeding
        may_warp = settings["scale"] and spec.uses("views") and self.fixed.warps is None
        if breeding and breeding.refinements and spec.shape is None and may_warp:
            views += filter(None, [unskewed(rows.points[:, :5000])])
        self.task = Task(rows, spec, tuple(views), self.scaling.target_offset, self.scaling.target_scale)
        self.relevance = Relevance(self.encoding, self.columns, self.task.target_scale)

    def _prepared(self, columns: np.ndarray) -> np.ndarray:
        """The targets as the compact search is to fit them."""
        settings, y = self.settings, self.targets.values if self.targets.classes is None else None
        self.runs = runs_for(self.encoding, self.columns, columns, self.sample.weights)
        if self.targets.gradients is not None:
            self.runs = gradients.with_slopes(self.runs, self.targets.gradients, self.sample, self.encoding)
            gradients.check_settings(settings, self.runs)
        self.fixed, self.preparation = options.fixed_genes(settings, self.encoding, self.runs, y), Preparation()
        if y is not None:
            with one_blas_thread(), np.errstate(all="ignore"):
                self.preparation = Preparation.of(
                    self.runs, self.fixed, options.is_open(settings), settings["max_time"]
                )
        return self.preparation.targets(self.columns, columns)

    def _wild_rows(self) -> np.ndarray:
        """Only the default method looks for them: the others are the textbook's."""
        settings, task = self.settings, self.task
        if settings.get("loss") != "auto" or task.spec.method.averaged_breeding is None or task.spec.search.fitness:
            return self.suspects
        unseen = np.ones(len(self.matrix), bool) if self.weights is None else self.weights > 0
        unseen[self.sample.positions] = False
        seconds = wild.WORK_SHARE * (settings["max_time"] or default_work(min(len(task.rows), wild.PILOT_ROWS), task))
        with np.errstate(all="ignore"):
            return wild.wild_rows(task, self.sample.positions, self._read, np.flatnonzero(unseen), seconds)

    def bare_network(self, chromosome: Chromosome | Winner, *partners: Chromosome) -> RBFNetwork:
        if isinstance(chromosome, Winner):
            return chromosome.network
        groups, intercepts = zip(*map(self.scaling.group, (chromosome, *partners)), strict=True)
        intercept = np.sum(intercepts, axis=0) - len(partners) * self.scaling.target_offset[:, 0]
        targets = self.targets
        network = RBFNetwork(self.encoding, groups, intercept, targets.names, targets.flat, targets.classes)
        return self.preparation.restored(network)

    def run(self, began: float, previous: RBFNetwork | None) -> Fit:
        settings, task, max_time = self.settings, self.task, self.settings["max_time"]
        folds, rehearsals = self.holding.shared_out(task.spec.method, self.is_rehearsal)
        if not (folds or rehearsals or self.is_rehearsal):
            rehearsals = rehearsal.for_labels(task, self.rng)
        if rehearsals and max_time is not None and task.spec.method.breeding:
            max_time *= 1 - rehearsal.TIME_SHARE
        streams = not self.sample.is_whole
        to_network = cache(self.bare_network)
        log = History(task, to_network, began, settings["verbose"])
        with one_blas_thread(), np.errstate(all="ignore"):
            warm = self._warm_start(previous)
            inherited = None if warm is None else warm.chromosome(self.rng)
            profile = replace(Profile.of(task.rows, task.spec), is_whole=self.sample.is_whole)
        budget = self._budget(began, max_time, streams)
        contest = self._contest(budget, folds or rehearsals)
        folds, log.evaluations = folds or contest.designed_folds(), contest.evaluations
        budget = contest.left_of(budget)
        job = Job(task, profile, make_plan(profile, task.spec, budget), budget, log, self.rng, folds, inherited)
        job.advisers = contest.advisers
        threaded = settings["method"] == "exact" and len(task.rows) >= THREADED_EXACT_ROWS
        with nullcontext() if threaded else one_blas_thread(), np.errstate(all="ignore"):
            outcome = task.spec.method.fit(job)
        if contest.was_interrupted:
            outcome.stop_reason = INTERRUPTED
        elif self.runs.slopes:
            outcome.stop_reason = "Solved, with the gradients."
        with one_blas_thread():
            try:
                if streams and outcome.stop_reason != INTERRUPTED:
                    end = None if max_time is None else began + 0.95 * max_time - WRAP_UP
                    outcome.chosen.chromosome = finish_on_every_row(
                        outcome.chosen.chromosome, job, self._read, len(self.matrix), end
                    )
                if rehearsals and outcome.stop_reason != INTERRUPTED and not self.runs.slopes:
                    outcome = rehearsal.rehearsed(outcome, task, rehearsals, settings, began, self._rehearse)
                    warm = None  # those fits began afresh, so the earlier network does not flatter them
                standings = self._standings(outcome, warm, contest, log)
            except KeyboardInterrupt:
                outcome.stop_reason = INTERRUPTED
                standings = self._standings(outcome, warm, contest, log)
        history = {name: log.logbook.select(name) for name in COLUMNS}
        history["champion"] = [to_network(champion) for champion in log.logbook.select("champion")]
        history["champion"][-1] = standings.chosen
        found = *self.holding.findings, *shrinking.findings(self.encoding), *self.relevance.findings()
        found += wild.findings(self.suspects)
        slopes = gradients.findings(standings.chosen, self.runs, self.fixed, max_time and began + max_time)
        return Fit(
            standings.chosen,
            standings.front,
            history,
            {units: self._as_users(held) for units, held in standings.held.items()},
            outcome.stop_reason,
            replace(job.plan, reasons=(*job.plan.reasons, *standings.reasons, *found, *slopes)),
            self.holding.groups(self.sample, len(self.matrix)),
            self.suspects,
        )

    def _as_users(self, held: Held) -> Held:
        """With positions in X, and predictions in the shape of y."""
        spared = slice(None if len(self.task.rows) > 1 else 0)  # a single row cannot be held out
        predictions = held.predictions[0] if self.targets.flat else held.predictions.T
        return replace(held, rows=self.sample.positions[held.rows[spared]], predictions=predictions[spared])

    def _rehearse(self, settings: dict[str, Any], fold: Fold, sizes: list[int]) -> np.ndarray:
        """(sizes, outputs, held rows), in the task's units, from a fit to the fold's training rows alone."""
        began, order = time.perf_counter(), fold.train[self.sample.positions[fold.train].argsort()]
        train, held = self.sample.positions[order], self.sample.positions[fold.held]
        X, targets = self.X.iloc if hasattr(self.X, "iloc") else self.X, self.targets
        settings, groups = rehearsal.splitting(settings, self.groups, train)
        part = replace(targets, values=targets.values[train])
        inner = Fitting(
            settings | {"link": self.preparation.link.name},
            self.described,
            X[train],
            part,
            self.sample.weights[order],
            groups,
        )
        inner.is_rehearsal = True
        fit = inner.run(began, None)
        if fit.stop_reason == INTERRUPTED:
            raise KeyboardInterrupt
        least, most = fit.front[0].n_centers, fit.network.n_centers
        networks = [at_most(fit.front, min(max(size, least), most)) for size in sizes]
        if targets.classes is not None:
            return np.array([network.predict_proba(X[held]).T for network in networks])
        columns = fit.network.encoding.features(fit.network.encoding.matrix(X[held]))
        sums = np.array([network.sums(columns) for network in networks])
        sums = sums - self.preparation.tail(self.columns[:, fold.held])
        return (sums - self.task.target_offset) / self.task.target_scale

    def _budget(self, began: float, max_time: float | None, streams: bool) -> Budget:
        jobs = count_workers(self.settings["n_jobs"])
        if len(self.task.rows) < tuning.THREADED_ROWS and active_client() is None:
            jobs = 1
        if max_time is not None:
            deadline = began + 0.97 * max_time - WRAP_UP - 1e-7 * self.columns.size
            deadline -= streams * EVERY_ROW_SHARE * max_time
            return Budget(max(deadline - time.perf_counter(), 1e-3) * jobs, jobs, deadline)
        return Budget(default_work(len(self.matrix) if streams else len(self.task.rows), self.task), jobs)

    def _contest(self, budget: Budget, folds: list[Fold] | None) -> Contest:
        settings, entered = self.settings, Entrants()
        with one_blas_thread(), np.errstate(all="ignore"):
            if not self.is_rehearsal:
                most = options.most_units(settings)
                entered = entrants(self.runs, self.fixed, self.task.spec, budget, most, settings["scale"])
            contest = Contest(self.runs, self.fixed, entered, self.sample.is_whole)
            contest.lead = LOGGED_LEAD if self.holding.in_time and self.holding.labels is not None else 1.0
            contest.run(self.task, folds, 0.7 * budget.total / budget.workers if budget.timed else np.inf)
        return contest

    def _standings(self, outcome: Outcome, warm: WarmStart | None, contest: Contest, log: History) -> Standings:
        optimism = float(self.targets.classes is None) if warm is None else warm.optimism(outcome)
        task, standings = self.task, offered(self, outcome, optimism)
        if self.targets.classes is None:
            with np.errstate(all="ignore"):
                standings = standings.after(contest, self.scaling)
        elif contest.plane is not None:
            standings = with_linear(self, standings, contest)
        if standings.chosen.posterior or not standings.chosen.n_centers or outcome.chosen.partners:
            winner = Winner(standings.chosen.n_centers, standings.chosen)
            log.close(winner, standings.error_over(task.rmse(1.0)) ** 2, standings.train_rmse(self.runs))  # type: ignore[arg-type]
        else:
            log.close(outcome.chosen.chromosome, outcome.chosen.error)
        return standings

    def _warm_start(self, previous: RBFNetwork | None) -> WarmStart | None:
        if previous is None or self.task.spec.method.breeding is None:
            return None
        check_matches(previous, self.encoding, len(self.task.target_scale), self.targets.classes)
        if (
            previous.posterior
            or not len(previous.groups[0].centers)
            or previous.link.name != self.preparation.link.name
        ):
            return None
        return WarmStart(previous, self.task, self.scaling, self.columns, self.preparation)

    def _read(self, part: slice | np.ndarray) -> Rows:
        columns = self.encoding.features(self.matrix[part])
        weights = np.ones(columns.shape[1]) if self.weights is None else self.weights[part]
        return self.scaling.rows(
            columns, self.preparation.targets(columns, self.targets.columns(self.targets.values[part])), weights
        )

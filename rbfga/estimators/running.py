"""One fit: run the contest and the search, and gather what they found."""

import time
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np

from rbfga.estimators import gradients, options, rehearsal, shrinking, wild
from rbfga.estimators.contest import LOGGED_LEAD, Contest
from rbfga.estimators.every_row import finish_on_every_row
from rbfga.estimators.fitting import Fitting
from rbfga.estimators.offering import offered, with_linear
from rbfga.estimators.standings import Held, Standings, Winner
from rbfga.estimators.warm_start import WarmStart, check_matches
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
from rbfga.search.state.plan import Entrants, Plan, Profile, default_work, entrants, make_plan
from rbfga.search.state.task import Fold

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


def run(fitting: Fitting, began: float, previous: RBFNetwork | None) -> Fit:
    settings, task, max_time = fitting.settings, fitting.task, fitting.settings["max_time"]
    folds, rehearsals = fitting.holding.shared_out(task.spec.method, fitting.is_rehearsal)
    if not (folds or rehearsals or fitting.is_rehearsal):
        rehearsals = rehearsal.for_labels(task, fitting.rng)
    if rehearsals and max_time is not None and task.spec.method.breeding:
        max_time *= 1 - rehearsal.TIME_SHARE
    streams = not fitting.sample.is_whole
    to_network = cache(fitting.bare_network)
    log = History(task, to_network, began, settings["verbose"])
    with one_blas_thread(), np.errstate(all="ignore"):
        warm = _warm_start(fitting, previous)
        inherited = None if warm is None else warm.chromosome(fitting.rng)
        profile = replace(Profile.of(task.rows, task.spec), is_whole=fitting.sample.is_whole)
    budget = _budget(fitting, began, max_time, streams)
    contest = _contest(fitting, budget, folds or rehearsals)
    folds, log.evaluations = folds or contest.designed_folds(), contest.evaluations
    budget = contest.left_of(budget)
    job = Job(task, profile, make_plan(profile, task.spec, budget), budget, log, fitting.rng, folds, inherited)
    job.advisers = contest.advisers
    threaded = settings["method"] == "exact" and len(task.rows) >= THREADED_EXACT_ROWS
    with nullcontext() if threaded else one_blas_thread(), np.errstate(all="ignore"):
        outcome = task.spec.method.fit(job)
    if contest.was_interrupted:
        outcome.stop_reason = INTERRUPTED
    elif fitting.runs.slopes:
        outcome.stop_reason = "Solved, with the gradients."
    with one_blas_thread():
        try:
            if streams and outcome.stop_reason != INTERRUPTED:
                end = None if max_time is None else began + 0.95 * max_time - WRAP_UP
                outcome.chosen.chromosome = finish_on_every_row(
                    outcome.chosen.chromosome, job, fitting.read, len(fitting.matrix), end
                )
            if rehearsals and outcome.stop_reason != INTERRUPTED and not fitting.runs.slopes:
                outcome = rehearsal.rehearsed(outcome, task, rehearsals, settings, began, partial(_rehearse, fitting))
                warm = None  # those fits began afresh, so the earlier network does not flatter them
            standings = _standings(fitting, outcome, warm, contest, log)
        except KeyboardInterrupt:
            outcome.stop_reason = INTERRUPTED
            standings = _standings(fitting, outcome, warm, contest, log)
    history = {name: log.logbook.select(name) for name in COLUMNS}
    history["champion"] = [to_network(champion) for champion in log.logbook.select("champion")]
    history["champion"][-1] = standings.chosen
    found = *fitting.holding.findings, *shrinking.findings(fitting.encoding), *fitting.relevance.findings()
    found += wild.findings(fitting.suspects)
    slopes = gradients.findings(standings.chosen, fitting.runs, fitting.fixed, max_time and began + max_time)
    return Fit(
        standings.chosen,
        standings.front,
        history,
        {units: _as_users(fitting, held) for units, held in standings.held.items()},
        outcome.stop_reason,
        replace(job.plan, reasons=(*job.plan.reasons, *standings.reasons, *found, *slopes)),
        fitting.holding.groups(fitting.sample, len(fitting.matrix)),
        fitting.suspects,
    )


def _as_users(fitting: Fitting, held: Held) -> Held:
    """With positions in X, and predictions in the shape of y."""
    spared = slice(None if len(fitting.task.rows) > 1 else 0)  # a single row cannot be held out
    predictions = held.predictions[0] if fitting.targets.flat else held.predictions.T
    return replace(held, rows=fitting.sample.positions[held.rows[spared]], predictions=predictions[spared])


def _rehearse(fitting: Fitting, settings: dict[str, Any], fold: Fold, sizes: list[int]) -> np.ndarray:
    """(sizes, outputs, held rows), in the task's units, from a fit to the fold's training rows alone."""
    began, order = time.perf_counter(), fold.train[fitting.sample.positions[fold.train].argsort()]
    train, held = fitting.sample.positions[order], fitting.sample.positions[fold.held]
    X, targets = fitting.X.iloc if hasattr(fitting.X, "iloc") else fitting.X, fitting.targets
    settings, groups = rehearsal.splitting(settings, fitting.groups, train)
    part = replace(targets, values=targets.values[train])
    inner = Fitting(
        settings | {"link": fitting.preparation.link.name},
        fitting.described,
        X[train],
        part,
        fitting.sample.weights[order],
        groups,
    )
    inner.is_rehearsal = True
    fit = run(inner, began, None)
    if fit.stop_reason == INTERRUPTED:
        raise KeyboardInterrupt
    least, most = fit.front[0].n_centers, fit.network.n_centers
    networks = [at_most(fit.front, min(max(size, least), most)) for size in sizes]
    if targets.classes is not None:
        return np.array([network.predict_proba(X[held]).T for network in networks])
    columns = fit.network.encoding.features(fit.network.encoding.matrix(X[held]))
    sums = np.array([network.sums(columns) for network in networks])
    sums = sums - fitting.preparation.tail(fitting.columns[:, fold.held])
    return (sums - fitting.task.target_offset) / fitting.task.target_scale


def _budget(fitting: Fitting, began: float, max_time: float | None, streams: bool) -> Budget:
    jobs = count_workers(fitting.settings["n_jobs"])
    if len(fitting.task.rows) < tuning.THREADED_ROWS and active_client() is None:
        jobs = 1
    if max_time is not None:
        deadline = began + 0.97 * max_time - WRAP_UP - 1e-7 * fitting.columns.size
        deadline -= streams * EVERY_ROW_SHARE * max_time
        return Budget(max(deadline - time.perf_counter(), 1e-3) * jobs, jobs, deadline)
    return Budget(default_work(len(fitting.matrix) if streams else len(fitting.task.rows), fitting.task), jobs)


def _contest(fitting: Fitting, budget: Budget, folds: list[Fold] | None) -> Contest:
    settings, entered = fitting.settings, Entrants()
    with one_blas_thread(), np.errstate(all="ignore"):
        if not fitting.is_rehearsal:
            most = options.most_units(settings)
            entered = entrants(fitting.runs, fitting.fixed, fitting.task.spec, budget, most, settings["scale"])
        contest = Contest(fitting.runs, fitting.fixed, entered, fitting.sample.is_whole)
        contest.lead = LOGGED_LEAD if fitting.holding.in_time and fitting.holding.labels is not None else 1.0
        contest.run(fitting.task, folds, 0.7 * budget.total / budget.workers if budget.timed else np.inf)
    return contest


def _standings(fitting: Fitting, outcome: Outcome, warm: WarmStart | None, contest: Contest, log: History) -> Standings:
    optimism = float(fitting.targets.classes is None) if warm is None else warm.optimism(outcome)
    is_grouped = fitting.holding.has_few_groups or bool(contest.designed_folds())
    task, standings = fitting.task, offered(fitting, outcome, optimism, is_grouped)
    if fitting.targets.classes is None:
        with np.errstate(all="ignore"):
            standings = standings.after(contest, fitting.scaling, fitting.holding.has_few_groups)
    elif contest.plane is not None:
        standings = with_linear(fitting, standings, contest)
    if standings.chosen.posterior or not standings.chosen.n_centers or outcome.chosen.partners:
        winner = Winner(standings.chosen.n_centers, standings.chosen)
        log.close(winner, standings.error_over(task.rmse(1.0)) ** 2, standings.train_rmse(fitting.runs))  # type: ignore[arg-type]
    else:
        log.close(outcome.chosen.chromosome, outcome.chosen.error)
    return standings


def _warm_start(fitting: Fitting, previous: RBFNetwork | None) -> WarmStart | None:
    if previous is None or fitting.task.spec.method.breeding is None:
        return None
    check_matches(previous, fitting.encoding, len(fitting.task.target_scale), fitting.targets.classes)
    if previous.posterior or not len(previous.groups[0].centers) or previous.link.name != fitting.preparation.link.name:
        return None
    return WarmStart(previous, fitting.task, fitting.scaling, fitting.columns, fitting.preparation)

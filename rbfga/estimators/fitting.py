"""The rows of one fit, prepared for the search; and the way from its chromosomes back to the user's units."""

from typing import Any

import numpy as np

from rbfga.core.input_map import InputMap
from rbfga.estimators import gradients, options, shrinking, wild
from rbfga.estimators.holding import Holding
from rbfga.estimators.intake import (
    Sample,
    Targets,
    class_shifts,
    distinct_inputs,
    searched_rows,
    with_gaps_noted,
)
from rbfga.estimators.periods import with_periods
from rbfga.estimators.preparation import Preparation
from rbfga.estimators.relevance import Relevance
from rbfga.estimators.scaling import Scaling, moments, runs_for
from rbfga.estimators.standings import Winner
from rbfga.network.encoding import Encoding
from rbfga.network.model import RBFNetwork
from rbfga.parallel.blas import one_blas_thread
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.plan import default_work
from rbfga.search.state.rows import Rows
from rbfga.search.state.task import Task
from rbfga.search.state.views import unskewed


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
            return wild.wild_rows(task, self.sample.positions, self.read, np.flatnonzero(unseen), seconds)

    def bare_network(self, chromosome: Chromosome | Winner, *partners: Chromosome) -> RBFNetwork:
        if isinstance(chromosome, Winner):
            return chromosome.network
        groups, intercepts = zip(*map(self.scaling.group, (chromosome, *partners)), strict=True)
        intercept = np.sum(intercepts, axis=0) - len(partners) * self.scaling.target_offset[:, 0]
        targets = self.targets
        network = RBFNetwork(self.encoding, groups, intercept, targets.names, targets.flat, targets.classes)
        return self.preparation.restored(network)

    def read(self, part: slice | np.ndarray) -> Rows:
        columns = self.encoding.features(self.matrix[part])
        weights = np.ones(columns.shape[1]) if self.weights is None else self.weights[part]
        return self.scaling.rows(
            columns, self.preparation.targets(columns, self.targets.columns(self.targets.values[part])), weights
        )

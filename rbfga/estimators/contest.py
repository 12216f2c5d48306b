"""A network with a unit on every row, and one with none, against the compact networks of the search."""

import math
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np

from rbfga.core.losses import LOGISTIC
from rbfga.dense.plane import best_plane
from rbfga.dense.race import Race, seconds_needed
from rbfga.dense.runs import Fixed, Runs, overall
from rbfga.dense.solving import Solved
from rbfga.errors import InputError
from rbfga.estimators.advice import advisers, linear_classifier
from rbfga.search.evolve.job import Adviser
from rbfga.search.methods.exact import MOST_WEIGHT
from rbfga.search.state.budget import Budget
from rbfga.search.state.evaluation import mean_squared_errors
from rbfga.search.state.plan import CAN_HURRY, COMPACT_UNITS, DENSE_ROWS, FIELD_INPUTS, HURRIED_ROWS, Entrants
from rbfga.search.state.task import Fold, Task
from rbfga.search.state.tuning import TIE

MARGIN = 1.5  # by which a compact network must lead on few noise-free rows, where its estimate is lucky and rough
LUCKY_ROWS = 20  # toward this many that margin doubles; on fewer, the estimate says nothing
FEW_FOLDS = 4  # levels or lines; a search can fit so few by luck
NOISY_MARGIN = 1.1  # in its place, on few noisy rows
SEARCH_LUCK = 0.4  # over the root of the rows: the lead on a plane that a search finds in pure noise
CLEAR_GAIN = 0.97  # that more units than a compact network may have must bring
ROUNDING = 1e-6  # of the target's spread: smaller errors are ties
NOISY = 0.25  # of the target's spread: where pooled radii leave more of a table unexplained, free ones fit noise
FEW_RUNS = 40
PRECISE = 0.1  # of the target's spread
LEAST_SPENT = 0.1  # degrees of freedom a row; a field that needs fewer is no case for thousands of units
OUTRUN_SHARE = 0.25  # of its work, for a compact search that a dense network or a plane has clearly beaten
LOGGED_LEAD = 0.6  # on a few stretches of a log; between its rows, the compact network is usually far ahead
PLANE_ROWS = 20_000


class Contest:
    """It keeps the rows in the order of the task's; `plane` and `dense` are None where they did not enter."""

    def __init__(self, runs: Runs, fixed: Fixed, entrants: Entrants, is_whole: bool) -> None:
        self.all_runs, self.runs, self.fixed, self.entrants = runs, runs, fixed, entrants
        self.evaluations, self.is_grouped = 0, False
        self.lead = 1.0  # an entrant's error, over the compact network's, must be below this
        self.is_whole, self.was_interrupted = is_whole, False
        self.plane: Solved | None = None
        self.dense: Solved | None = None
        self.advisers: list[Adviser] = []

    def designed_folds(self) -> list[Fold] | None:
        """Whole levels or lines, for the compact search."""
        rows, groups = np.arange(len(self.all_runs)), self.entrants.designs and self.all_runs.pattern.held_together()
        return [Fold(np.setdiff1d(rows, held), held) for held in groups] if groups else None

    def run(self, task: Task, folds: list[Fold] | None, seconds: float) -> None:
        try:
            self._enter(task, folds, seconds)
        except KeyboardInterrupt:
            if self.runs.slopes:  # no other network could stand in
                raise
            self.was_interrupted = True
        if self.runs.slopes and self.dense is None:
            raise InputError(
                "The gradients could not be fitted. That takes a cv that holds each row out against all others, enough "
                "max_time, and for method='exact' gradients that agree with y. Leave those settings at their defaults."
            )

    def _enter(self, task: Task, folds: list[Fold] | None, seconds: float) -> None:
        """The genes see every row, so folds that train on less than all the others rule both entrants out."""
        entrants, count, deadline = self.entrants, len(self.runs), time.perf_counter() + seconds
        if folds is not None:
            held = np.sort(np.concatenate([fold.held for fold in folds]))
            if not np.array_equal(held, range(count)) or any(len(one.train) + len(one.held) < count for one in folds):
                return
        if count > PLANE_ROWS:
            self.runs, self.is_whole = self.runs.take(slice(PLANE_ROWS)), False
        groups = [fold.held[fold.held < PLANE_ROWS] for fold in folds or ()]
        self.is_grouped = bool(groups)
        if entrants.plane and task.spec.loss is LOGISTIC:
            self.plane = linear_classifier(self.runs, groups)
        elif entrants.plane and all(len(rows) > 1 for rows, _ in self.runs.blocks):
            self.plane = best_plane(self.runs, self.fixed, groups)
        may_advise = entrants.advisers and self.lead == 1 and not self._is_exact(self.plane)
        if may_advise and not self._is_designed:
            self.advisers, may_advise = advisers(task, groups, deadline), False
        errors = [mean_squared_errors(adviser.left_out, task.rows).mean() for adviser in self.advisers]
        is_hopeless = min(errors, default=0) > NOISY**2 and not self.runs.slopes and not self._is_small_field
        if entrants.dense and not self._is_exact(self.plane) and not is_hopeless:
            race = Race(self._tuning_runs(seconds), self.fixed, deadline)
            form, self.evaluations = race.winner(LEAST_SPENT * entrants.must_be_rough), race.evaluations
            race.runs = self.runs
            with suppress(np.linalg.LinAlgError):  # it was tuned on patches, and all the rows may be too many for it
                self.dense = None if form is None else race.solution(form, groups)
        if self.dense and self.fixed.interpolates and not self._passes_through(self.dense):
            self.dense = None
        if self._is_noisy_plane:
            self.dense = None
        if self.is_clearly_won:
            self.advisers = []
        elif may_advise:
            self.advisers = advisers(task, groups, deadline)

    def _tuning_runs(self, seconds: float) -> Runs:
        """Those on which the dense network's genes are tuned: where time is short, a sample."""
        runs, some = self.runs, self.runs.take(slice(HURRIED_ROWS))
        is_hurried = len(runs) in CAN_HURRY and seconds_needed(len(runs), len(runs.inputs)) > seconds
        return some if is_hurried and not runs.slopes and np.array_equal(some.inputs, runs.inputs) else runs

    @property
    def _is_noisy_plane(self) -> bool:
        """Whether a plane explains much, and the dense network hardly more: its detail is then the noise."""
        dense, plane, runs = self.dense, self.plane, self.runs
        if dense is None or plane is None or len(runs) < FEW_RUNS or runs.slopes or dense.is_fooled:
            return False
        return NOISY * runs.spread < dense.error and plane.error < min(NOISY_MARGIN * dense.error, 0.8 * runs.spread)

    @property
    def _is_designed(self) -> bool:
        """Whether the rows may be a solver's runs. On discrete inputs, narrow units pass noise off as signal."""
        runs, pattern = self.runs, self.runs.pattern
        is_continuous = runs.is_number.all() and not pattern.levels
        return bool(pattern.is_grid or len(runs) < FEW_RUNS or is_continuous or runs.crowds is not None)

    @property
    def _is_small_field(self) -> bool:
        """In so few inputs, a dense network has too few genes to fit noise with."""
        runs = self.runs
        return COMPACT_UNITS < len(runs) <= DENSE_ROWS and len(runs.inputs) <= FIELD_INPUTS and all(runs.is_number)

    def _is_exact(self, entrant: Solved | None) -> bool:
        return entrant is not None and entrant.error <= ROUNDING * self.runs.spread

    def _passes_through(self, dense: Solved) -> bool:
        fitted = dense.link.mean(dense.intercept[:, None] + dense.group.outputs(self.runs.columns[:, :500]))
        weights = np.abs(dense.group.weights).sum(axis=0) / dense.spread
        if weights.max() > MOST_WEIGHT and not self.entrants.dense_is_asked_for:
            return False
        return bool(np.nanmax(np.abs(fitted - self.runs.targets[:, :500])) <= ROUNDING * self.runs.spread)

    @property
    def is_clearly_won(self) -> bool:
        """Whether the compact search is left with little to do but fill the front."""
        dense, runs = self.dense, self.runs
        if dense is None:
            return self._is_exact(self.plane)
        is_telling = (runs.is_number.all() and not runs.pattern.levels) or dense.error < PRECISE * runs.spread
        return dense.is_fooled or (dense.noise_share < 0.5 and is_telling)

    def left_of(self, budget: Budget) -> Budget:
        """For the compact search."""
        if self.was_interrupted:
            return Budget(1e-3, 1, time.perf_counter() + 1e-3)
        if self.runs.slopes:  # it cannot use them, and only describes the data
            return Budget(1e-3, 1)
        if budget.timed:
            return replace(budget, total=max(budget.left(), 1e-3))
        return replace(budget, total=budget.total * OUTRUN_SHARE) if self.is_clearly_won else budget

    def winner(self, error: float, held: np.ndarray, predicted: np.ndarray) -> Solved | None:
        """None if the compact network wins, with its stated error and its predictions for the `held` rows."""
        if self.runs.slopes or (self.dense and self.dense.is_fooled and self.runs.crowds is not None):
            return self.dense  # no other network takes slopes, or has an estimate that sees through crowds
        best, dense, plane, error = None, self.dense, self.plane, error * self.lead
        if dense is not None and self._dense_wins(dense, error) and not self._is_misled(dense, held, predicted):
            best, error = dense, dense.error
        if plane is None or not self.is_whole or self._is_misled(plane, held, predicted):
            return best
        if best is not None:
            # The allowance for the genes' optimism is a cautious one, and only half of it counts here.
            allowance = math.sqrt(best.error / max(self.runs.rmse(best.left_out), 1e-300))
            error /= max(allowance, 1)
            if best.link.name == plane.link.name != "identity":  # in the user's units a few large rows would decide
                own, other = (overall(one.spread * self.runs.rms(one.residuals)) for one in (plane, best))
                error = plane.error * allowance * other / max(own, 1e-300)
        elif self.advisers:  # a plane under a link can run away beyond noisy rows, so then it only advises
            error *= (1 + TIE) * (plane.link.is_identity or plane.error < PRECISE * self.runs.spread)
        elif len(self.runs) <= COMPACT_UNITS:
            error *= NOISY_MARGIN
        else:
            error *= 1 + SEARCH_LUCK / math.sqrt(len(self.runs))
        return plane if plane.error <= error + ROUNDING * self.runs.spread else best

    def _dense_wins(self, dense: Solved, error: float) -> bool:
        if self.entrants.dense_is_asked_for or not error < math.inf:
            return True
        if len(self.runs) <= LUCKY_ROWS and not self.fixed.interpolates:
            return True
        # The compact estimate is then fooled too; or it rests on a few levels, by which the search has chosen.
        is_small_grid = self.runs.pattern.is_grid and len(self.runs) <= COMPACT_UNITS
        if dense.is_fooled and not self.is_grouped and (is_small_grid or len(self.designed_folds() or ()) <= FEW_FOLDS):
            return True
        if self._is_small_field and dense.noise_share < 0.5:  # on rough ground, a student errs more than it claims
            return CLEAR_GAIN * dense.error < error
        if len(self.runs) > COMPACT_UNITS and not self.fixed.interpolates:
            return dense.error < CLEAR_GAIN * error
        if self.advisers and dense.error > PRECISE * self.runs.spread:
            return dense.error < CLEAR_GAIN**2 * error
        margin = MARGIN * (1 + LUCKY_ROWS / len(self.runs))
        return dense.error < error * margin * (NOISY_MARGIN / margin) ** dense.noise_share

    def _is_misled(self, entrant: Solved, held: np.ndarray, predicted: np.ndarray) -> bool:
        """Wild targets swamp every RMSE alike. The typical row shows who has been pulled toward them."""
        if self.dense is not None and self.dense.is_fooled:  # the compact network's typical row is then flattered
            return False
        if self._is_exact(entrant):
            return False
        truth, own = self.runs.targets[:, held], entrant.left_out[:, held]
        typical = [np.nanmedian(np.abs(guess - truth)) for guess in (predicted, own)]
        return entrant.noise_share > 0.5 and len(held) >= 30 and bool(MARGIN * typical[0] < typical[1])

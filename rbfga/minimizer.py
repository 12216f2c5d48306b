"""`minimize`: suggest, run, and suggest again, around a Python function."""

import math
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import OptimizeResult

from rbfga import limits
from rbfga.design.bounds import fresh_inputs
from rbfga.design.choosing import Chooser
from rbfga.design.seeking import Seeker, first_runs
from rbfga.design.space import SAME, Space
from rbfga.design.suggesting import checked_space
from rbfga.errors import InputError
from rbfga.estimators.next_runs import as_table
from rbfga.estimators.options import generator
from rbfga.estimators.regressor import RBFRegressor
from rbfga.files import PathLike, check_writable
from rbfga.parallel.blas import one_blas_thread
from rbfga.search.state.settings import check_count
from rbfga.tables import match, read_table, write_table

RUNS_AN_INPUT = 20
INSET = 0.1  # the first runs keep this far from the bounds, where solvers fail most and optima are rarest
FEWEST_TRIES = 10  # failures in a row, before it is believed that the function itself is broken
VALUE, ERROR = "value", "error"
GO_ON = "To go on, pass this result's history, or the same log."
SPENT, EXHAUSTED, ALL_FAILED, INTERRUPTED, BROKE_DOWN = range(5)


def _patience(inputs: int) -> int:
    return max(FEWEST_TRIES, 2 * first_runs(inputs))


def _in_outage(values: np.ndarray, inputs: int) -> np.ndarray:
    """The runs of a long streak of failures. A licence or a bug is the likelier cause, so they tell nothing."""
    has_failed = np.isnan(values)
    streaks = np.cumsum(~has_failed)
    return has_failed & (np.bincount(streaks, has_failed)[streaks] >= _patience(inputs))


class Result(OptimizeResult):
    """Its `model` is fitted when first asked for, so that no result waits for a fit, or is lost in one."""

    def __missing__(self, key: str) -> Any:
        if key != "model":
            raise KeyError(key)
        history, model = self["history"], None
        good, X = history[VALUE].notna(), history.drop(columns=[VALUE, ERROR])
        if good.any():
            X = X if history.attrs["is_named"] else X.to_numpy(float)
            model = RBFRegressor(loss="squared", random_state=0).fit(X[good], history[VALUE][good])
            model.mark_failed(X[~good & ~_in_outage(history[VALUE].to_numpy(), X.shape[1])])
        return self.setdefault(key, model)


def minimize(
    function: Callable[[Any], float],
    bounds: Any,
    *,
    budget: int | None = None,
    x0: Any = None,
    history: pd.DataFrame | None = None,
    log: PathLike | None = None,
    random_state: Any = None,
) -> OptimizeResult:
    """The least value of a costly function that `budget` evaluations can find; by default, 20 an input.

    `bounds` has, for each input: (low, high), a `range` of whole numbers, a set of values, or a list of categories.
    The function takes an array; or a dict, if `bounds` is one. If it raises or gives no finite number, that run has
    failed and its region is avoided; after a long streak of failures it stops. `x0` is tried in place of the middle.

    Every run goes at once to the table `log`. The runs that are there already, or in an earlier result's `history`,
    count toward the budget and are not made again. Ctrl-C ends the search and returns what it has.

    Beside SciPy's `x`, `fun`, `nfev`, `success`, `status` and `message`, the result has `history`, a DataFrame with
    a row for each run, and `model`, an `RBFRegressor` fitted to them.
    """
    if not callable(function):
        raise InputError(f"{function!r} is not a function. Give one that takes the inputs and returns a number.")
    space = checked_space(fresh_inputs(bounds))
    budget = min(RUNS_AN_INPUT * len(space.inputs), limits.EVALUATIONS) if budget is None else budget
    check_count("budget", budget, 1, limits.EVALUATIONS)
    loop = _Loop(function, space, isinstance(bounds, Mapping), None if log is None else Path(log))
    rng, start = generator(random_state), loop.start(x0)
    loop.resume(history)
    try:
        return loop.result(loop.run(budget, start, rng))
    except KeyboardInterrupt:
        return loop.result(INTERRUPTED)
    except BaseException as error:
        error.result = loop.result(INTERRUPTED)  # type: ignore[attr-defined]
        error.add_note(f"The {len(loop.runs)} run(s) so far are in this exception's `result`.")
        raise


class _Loop:
    def __init__(self, function: Callable[[Any], float], space: Space, is_named: bool, log: Path | None) -> None:
        self.function, self.space, self.is_named, self.log = function, space, is_named, log
        self.names = [one.name for one in space.inputs]
        self.runs: list[tuple[np.ndarray, float, str]] = []  # a row, its value, and why it failed
        if clashes := {VALUE, ERROR} & set(self.names):
            raise InputError(f"The history has a column {clashes.pop()!r} of its own. Give that input another name.")

    def start(self, x0: Any) -> np.ndarray:
        """The first row."""
        space = self.space
        if x0 is None:
            return space.rows(space.at(np.full((1, len(self.names)), 0.5)))[0]
        row = np.array([x0.get(name) for name in self.names] if isinstance(x0, Mapping) else x0, object).ravel()
        try:
            if not pd.isna(row).any() and np.allclose(space.allowed(point := space.points(row[None])), point):
                return row
        except (TypeError, ValueError):
            pass
        raise InputError(f"x0={x0!r} is no run within the bounds. Give an allowed value for each input.")

    def resume(self, history: pd.DataFrame | None) -> None:
        columns = [*self.names, VALUE]
        if self.log is not None:
            check_writable(self.log)
            if self.log.is_file() and self.log.stat().st_size:
                table = read_table(self.log, header=True, every_row=True)
                if table.names != columns or history is not None:
                    problem = "holds runs, as the history does" if table.names == columns else "has other columns"
                    raise InputError(f"{self.log} {problem}, and would be overwritten. Choose another log.")
                history = match(table, columns, {one.name: one.levels for one in self.space.inputs if one.is_category})
        if history is None:
            return
        if not isinstance(history, pd.DataFrame) or not set(columns) <= set(history.columns):
            raise InputError(f"history must be a DataFrame with the columns {', '.join(columns)}.")
        values = history[VALUE].to_numpy(float)
        values = np.where(np.isfinite(values), values, np.nan)
        errors = history[ERROR] if ERROR in history else np.where(np.isnan(values), "It failed earlier.", "")
        self.runs = list(zip(history[self.names].to_numpy(object), values, errors, strict=True))

    def run(self, budget: int, start: np.ndarray, rng: np.random.Generator) -> int:
        space, seeker, opening = self.space, Seeker(), first_runs(len(self.names))
        design = space.latin(opening - 1, rng)
        excused, earlier = np.flatnonzero(_in_outage(self._values(), len(self.names))), len(self.runs)
        planned = [start, *space.rows(space.allowed(INSET + (1 - 2 * INSET) * design))][earlier - len(excused) :]
        while not _in_outage(self._values()[earlier:], len(self.names)).any():
            points, values = space.points(self._rows()), self._values()
            if (left := budget + len(excused) - len(values)) <= 0:
                return SPENT
            good, failed = ~np.isnan(values), np.isnan(values)
            failed[excused] = not good.any()  # until a run succeeds, they do say where not to look
            if planned:
                if space.gaps(space.points((row := planned.pop(0))[None]), points)[0] > SAME:
                    self._evaluate(row)
                continue
            chooser, point = Chooser(space, rng, points[good], points[failed], points[:0]), None
            with one_blas_thread(), np.errstate(all="ignore"):
                if good.sum() > 1:
                    point = seeker.next(chooser, values[good], space.contains(chooser.done), left)
                if point is None and (point := chooser.emptiest()) is None:
                    return EXHAUSTED
            self._evaluate(space.rows(point[None])[0])
        return BROKE_DOWN

    def _argument(self, row: np.ndarray) -> Any:
        pairs = zip(self.space.inputs, row, strict=True)
        values = [value if one.is_category else int(value) if one.step == 1 else float(value) for one, value in pairs]
        if self.is_named:
            return dict(zip(self.names, values, strict=True))
        return np.array(values, object if any(one.is_category for one in self.space.inputs) else float)

    def _evaluate(self, row: np.ndarray) -> None:
        try:
            value = float(np.asarray(returned := self.function(self._argument(row))).item())
            error = "" if math.isfinite(value) else f"It returned {returned}."
        except Exception as raised:
            value, error = math.nan, f"{type(raised).__name__}: {raised}"
        self.runs.append((row, math.nan if error else value, error))
        try:
            self._save()
        except KeyboardInterrupt:
            self._save()
            raise

    def _save(self) -> None:
        if self.log is not None:
            write_table(self._history().drop(columns=ERROR), self.log)

    def _rows(self) -> np.ndarray:
        return np.array([row for row, _, _ in self.runs], object).reshape(-1, len(self.names))

    def _values(self) -> np.ndarray:
        return np.array([value for _, value, _ in self.runs], float)

    def _history(self) -> pd.DataFrame:
        frame = as_table(self.space, self._rows(), True)
        frame[VALUE], frame[ERROR] = self._values(), [error for _, _, error in self.runs]
        frame.attrs["is_named"] = self.is_named or any(one.is_category for one in self.space.inputs)
        return frame

    def result(self, status: int) -> Result:
        rows, values, count = self._rows(), self._values(), len(self.runs)
        failures = [error for _, _, error in self.runs if error]
        status = ALL_FAILED if len(failures) == count and status != INTERRUPTED else status
        message = {
            SPENT: f"The budget is spent, after {count} run(s).",
            EXHAUSTED: f"All {count} run(s) within the bounds have been made.",
            ALL_FAILED: "Stopped, since every run failed. Mend the function, and start afresh or raise the budget.",
            BROKE_DOWN: f"Stopped after {count} run(s), since the last {_patience(len(self.names))} failed. {GO_ON}",
            INTERRUPTED: f"Interrupted after {count} run(s). {GO_ON}",
        }[status] + (f" {len(failures)} failed; the last: {failures[-1]}" if failures else "")
        if status in (ALL_FAILED, BROKE_DOWN):
            warnings.warn(message, RuntimeWarning, stacklevel=3)
        values = np.where(self.space.contains(self.space.points(rows)), values, np.nan) if count else values
        best = None if np.isnan(values).all() else int(np.nanargmin(values))
        return Result(
            x=np.full(len(self.names), np.nan) if best is None else self._argument(rows[best]),
            fun=math.nan if best is None else float(values[best]),
            nfev=count,
            success=best is not None and status in (SPENT, EXHAUSTED),
            status=status,
            message=message,
            history=self._history(),
        )

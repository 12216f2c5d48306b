"""An error from whole fits that never saw the held-out rows.

A search chooses among networks by its held-out rows. That flatters it little when they are many and independent, and
greatly when they are one stretch of time. Methods that place their centres on every row hold nothing out at all.
"""

import math
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rbfga.core.losses import LOGISTIC
from rbfga.search.finish import front
from rbfga.search.finish.front import Outcome
from rbfga.search.state.settings import Search
from rbfga.search.state.task import Fold, Task, stratified_folds
from rbfga.search.state.tuning import FEWEST_ROWS

PARTS, ENOUGH_ROWS = 5, 400  # one row in five is held out, until this many have been
TIME_SHARE = 0.5  # of max_time
LEAST_EFFORT = 0.2  # as a share of the search's; with less, a fit is no fair stand-in


def for_labels(task: Task, rng: np.random.Generator) -> list[Fold] | None:
    """Where the labels place the centres and no row is held out, no formula allows for that: noise can be learned."""
    spec, rows = task.spec, task.rows
    is_supervised = not spec.method.breeding.refinements if spec.method.breeding else str(spec.init) == "tree"
    if spec.loss is not LOGISTIC or not is_supervised or spec.method.name == "exact" or len(rows) < FEWEST_ROWS:
        return None
    return stratified_folds(rows, min(PARTS, math.ceil(PARTS * ENOUGH_ROWS / len(rows))), rng, PARTS)


def splitting(settings: dict[str, Any], groups: Any, rows: np.ndarray) -> tuple[dict[str, Any], Any]:
    """The settings and groups for a fit to some of the rows. The user's splits, and size, may not suit so few."""
    if isinstance(settings["init"], str) and np.ndim(settings["radii"]) < 2 and settings["n_centers"] != "auto":
        settings = settings | {"n_centers": min(settings["n_centers"], len(rows))}
    groups = None if groups is None else pd.factorize(np.asarray(groups)[rows], use_na_sentinel=False)[0]
    return settings | {"cv": None}, groups if groups is not None and groups.any() else None


def rehearsed(
    outcome: Outcome,
    task: Task,
    folds: list[Fold],
    settings: dict[str, Any],
    began: float,
    predict: Callable[[dict[str, Any], Fold, list[int]], np.ndarray],
) -> Outcome:
    """The outcome with its errors measured afresh. The fits together cost about as much as the search did.

    `predict` fits with the settings that it is given. For each limit on the units, it answers for the fold's held
    rows in the task's units, with the network that the fit chose or else the largest within the limit.
    """
    search, max_time = settings["search"] or Search(), settings["max_time"]
    search = replace(search, effort=search.effort * max(1 / len(folds), LEAST_EFFORT), callback=None)
    place = [member is outcome.chosen for member in outcome.front].index(True)
    sizes = [*(member.units for member in outcome.front[:place]), sys.maxsize]
    parts: list[np.ndarray] = []
    for fold in reversed(folds):  # in time order, the last split is the most like the real fit
        left = math.inf if max_time is None else began + 0.9 * max_time - time.perf_counter()
        if parts and left <= 0:
            break
        seconds = None if max_time is None else max(left / (len(folds) - len(parts)), 1e-3)
        parts.append(predict(settings | {"search": search, "max_time": seconds, "verbose": 0}, fold, sizes))
    held, predicted = np.concatenate([fold.held for fold in folds[::-1][: len(parts)]]), np.concatenate(parts, axis=2)
    rows = task.rows.take(held)
    members = [
        replace(front.judged(one.chromosome, predicted[min(at, place)], rows), partners=one.partners)
        for at, one in enumerate(outcome.front)
    ]
    return replace(outcome, front=members, chosen=members[place], held_rows=held, held_predictions=predicted[place])

"""An error from whole fits that never saw the held-out rows.

A search chooses among networks by its held-out rows. That flatters it little when they are many and independent, and
greatly when they are one stretch of time. Methods that place their centres on every row hold nothing out at all.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rbfga.search.finish import front
from rbfga.search.finish.front import Outcome
from rbfga.search.state.settings import Search
from rbfga.search.state.task import Fold, Task

TIME_SHARE = 0.5  # of max_time
LEAST_EFFORT = 0.2  # as a share of the search's; with less, a fit is no fair stand-in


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
    predict: Callable[[dict[str, Any], Fold], np.ndarray],
) -> Outcome:
    """The outcome with its errors measured afresh. The fits together cost about as much as the search did.

    `predict` fits with the settings that it is given, and answers for the fold's held rows in the task's units.
    """
    search, parts = settings["search"] or Search(), []
    search = replace(search, effort=search.effort * max(1 / len(folds), LEAST_EFFORT), callback=None)
    for done, fold in enumerate(folds):
        seconds = settings["max_time"]
        if seconds is not None:
            seconds = max((began + 0.95 * seconds - time.perf_counter()) / (len(folds) - done), 1e-3)
        parts.append(predict(settings | {"search": search, "max_time": seconds, "verbose": 0}, fold))
    held, predicted, chosen = np.concatenate([fold.held for fold in folds]), np.hstack(parts), outcome.chosen
    measured = front.judged(chosen.chromosome, predicted, task.rows.take(held))
    # Other sizes keep their distance from the chosen one, where the search found them worse.
    members = [
        replace(
            member,
            errors=measured.errors + (member.errors - chosen.errors).clip(0),
            mistakes=measured.mistakes + max(member.mistakes - chosen.mistakes, 0.0),
        )
        for member in outcome.front
    ]
    chosen = members[[member is chosen for member in outcome.front].index(True)]
    return replace(outcome, front=members, chosen=chosen, held_rows=held, held_predictions=predicted)

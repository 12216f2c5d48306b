"""The classic GA against other optimisers of the same fitness, at equal evaluations."""

import pandas as pd

from experiments.page import Picture, Report, grid, tally
from experiments.scope import Scope
from rbfga import Log, Trial
from rbfga.plots.comparison import curves_figure
from rbfga.study.markup import number
from rbfga.study.tables import tables

QUESTION = "Do other optimisers beat the classic GA?"
REFERENCE = "GA"
KEPT_GENERATIONS = 20


def trials(scope: Scope) -> list[Trial]:
    return scope.study("optimisers", expected_seconds=0.25)


def report(log: Log, summary: pd.DataFrame) -> Report:
    _, tests, ranks = tables(log, REFERENCE)
    yield (
        f"Each minimises the training error of spherical Gaussians in {summary['evaluations'].max():,.0f} evaluations, "
        "from a k-means start. The GA knows that a vector is made of units, and reads its leader's weights and "
        "residuals; the others see only `rbfga.Objective`. Against the GA:"
    )
    yield tally(summary[summary["method"] != REFERENCE])
    wins = tests.numbers[tests.shown["Verdict"] == "better"].itertuples()
    named = "; ".join(f"{row.method} on {row.problem}, {row.size} units ({number(row.ratio)})" for row in wins)
    yield f"After Holm's correction, these beat the GA (with their error ratios): {named or 'none'}."
    yield ranks.caption
    yield ranks.shown
    shown = list(dict.fromkeys(zip(summary["problem"], summary["size"], strict=True)))
    yield Picture("convergence", curves_figure(log, shown, ("evaluations",)))
    yield "Test RMSE:"
    yield grid(summary, ["problem", "size"]).rename(columns={"size": "units"})

"""Five starts: each alone, as the classic GA's start, and as the memetic GA's."""

import pandas as pd

from experiments.page import Picture, Report, geometric_mean, grid, tally
from experiments.scope import Scope
from rbfga import Log, Trial
from rbfga.plots.comparison import intervals_figure
from rbfga.study.markup import number

QUESTION = "Does the start still matter at the end?"
STAGES = ("Two-stage", "GA", "Memetic GA")
REFERENCE = "Two-stage, init=kmeans"
KEPT_GENERATIONS = 2


def trials(scope: Scope) -> list[Trial]:
    return scope.study("initialisation")


def report(log: Log, summary: pd.DataFrame) -> Report:
    medians = summary.groupby([summary["method"].str.partition(",")[0], "problem"])["test_error"]
    gaps = (medians.max() / medians.min()).groupby(level=0).agg(geometric_mean)
    yield (
        f"The worst start has {number(gaps['Two-stage'])} times the best start's error when the centres stay put "
        f"(two-stage), {number(gaps['GA'])} times after the classic GA, and {number(gaps['Memetic GA'])} times after "
        "the memetic GA (geometric means over the problems). Chance alone keeps such a ratio above 1, so here is "
        "each start against the k-means start of the same method:"
    )
    against = {stage: log.summary(f"{stage}, init=kmeans") for stage in STAGES}
    yield pd.concat(
        [tally(rows[rows["method"].str.match(f"{stage}, init=(?!kmeans)")]) for stage, rows in against.items()]
    )
    yield Picture("starts", intervals_figure(summary))
    yield "Test RMSE:"
    yield grid(summary, "method", "problem")

"""Five starts: each alone, as the classic GA's start, and as the memetic GA's."""

import pandas as pd

from experiments.page import Picture, Report, geometric_mean, grid, number, tally
from experiments.scope import Scope
from rbfga import Log, RBFRegressor, Trial, load_problem
from rbfga.plots.comparison import intervals_figure

QUESTION = "Does the start still matter at the end?"
STARTS = {"k-means": "kmeans", "Kohonen": "som", "tree": "tree", "subset": "subset", "random": "random"}
STAGES = {"Two-stage": "two-stage", "GA": "ga", "Memetic GA": "memetic"}
REFERENCE = "Two-stage, k-means start"
SECONDS = 0.5


def trials(scope: Scope) -> list[Trial]:
    return [
        Trial(
            case,
            f"{stage}, {start} start",
            RBFRegressor(
                units, method=method, init=init, max_time=None if method == "two-stage" else scope.seconds(SECONDS)
            ),
            scope.seeds(),
            units,
        )
        for case in scope.cases("mackey-glass", "hwang5", "friedman1", "terrain")
        for units in [load_problem(case.name).units]
        for stage, method in STAGES.items()
        for start, init in STARTS.items()
    ]


def report(log: Log, summary: pd.DataFrame) -> Report:
    medians = summary.groupby([summary["method"].str.partition(",")[0], "problem"])["test_error"]
    gaps = (medians.max() / medians.min()).groupby(level=0).agg(geometric_mean)
    yield (
        f"The worst start has {number(gaps['Two-stage'])} times the best start's error when the centres stay put "
        f"(two-stage), {number(gaps['GA'])} times after the classic GA, and {number(gaps['Memetic GA'])} times after "
        "the memetic GA (geometric means over the problems). Chance alone keeps such a ratio above 1, so here is "
        "each start against the k-means start of the same method:"
    )
    against = {stage: log.summary(f"{stage}, k-means start") for stage in STAGES}
    yield pd.concat([tally(rows[rows["method"].str.match(f"{stage}, (?!k-means)")]) for stage, rows in against.items()])
    yield Picture("starts", intervals_figure(summary))
    yield "Test RMSE:"
    yield grid(summary, "method", "problem")

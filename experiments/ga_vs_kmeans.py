"""Five ways to place the same number of units, in the same time."""

from typing import Any

import pandas as pd

from experiments.page import Picture, Report, grid, number, span, tally
from experiments.scope import Scope
from rbfga import Case, Log, RBFRegressor, Search, Trial, load_problem
from rbfga.plots.comparison import curves_figure, sizes_figure

QUESTION = "Does evolution beat k-means?"
REFERENCE = "k-means"
KEPT_GENERATIONS = 30
RESTARTS = Search(without=["inheritance"])
METHODS: dict[str, dict[str, Any]] = {
    REFERENCE: {"method": "two-stage"},
    "Random search": {"method": "ga", "init": "random", "search": RESTARTS},
    "GA": {"method": "ga"},
    "Gradient restarts": {"search": RESTARTS},
    "Memetic GA": {},
}
PUBLISHED_SIZES = (25, 50, 75, 100, 125, 150)
GRID = [  # problem, sizes, seconds
    ("mackey-glass", (12, *PUBLISHED_SIZES), 1.5),
    ("hwang5", (16, 8, 32), 0.5),
    ("friedman1", (16, 8, 32), 0.5),
    ("terrain", (16, 8, 32), 0.5),
]


def trials(scope: Scope) -> list[Trial]:
    return [
        Trial(
            case,
            method,
            RBFRegressor(units, max_time=None if method == REFERENCE else scope.seconds(seconds), **settings),
            scope.seeds(),
            units,
        )
        for name, sizes, seconds in scope.some(GRID)
        for case in [Case.of(load_problem(name))]
        for units in scope.some(sizes, 2)
        for method, settings in METHODS.items()
    ]


def report(log: Log, summary: pd.DataFrame) -> Report:
    rivals = summary[summary["method"] != REFERENCE]
    yield (
        "k-means has its radius and ridge tuned by leave-one-out error, and ends well within the others' time. It, "
        "random search and the classic GA use spherical Gaussians. Gradient restarts and the memetic GA also choose "
        f"the basis and the units' shape. Against k-means, over {len(summary) // len(METHODS)} problems and sizes:"
    )
    yield tally(rivals)
    yield "What inheritance adds. The GA against random search, and the memetic GA against gradient restarts:"
    pairs = [("GA", "Random search"), ("Memetic GA", "Gradient restarts")]
    yield pd.concat(
        [tally(log.summary(rival).query("method == @method", local_dict={"method": method})) for method, rival in pairs]
    )
    firsts = summary.drop_duplicates("problem")
    yield Picture("convergence", curves_figure(log, list(zip(firsts["problem"], firsts["size"], strict=True))))
    problem, units = firsts["problem"].iloc[0], firsts["size"].iloc[0]
    yield Picture("headline", curves_figure(log, [(problem, units)], ("seconds", "evaluations")))
    yield f"On {problem} with {units} units:"
    yield pd.DataFrame(
        {
            "method": row.method,
            "test RMSE": span(row.test_error, row.low, row.high),
            "ratio to k-means": row.ratio,
            "effect": f"{row.effect:+.2f}",
            "p": number(row.p, 2),
            "parameters": f"{row.parameters:,.0f}",
            "evaluations": f"{row.evaluations:,.0f}",
            "seconds": number(row.seconds, 2),
        }
        for row in summary[(summary["problem"] == problem) & (summary["size"] == units)].itertuples()
    )
    yield Picture("sizes", sizes_figure(summary))
    yield "Test RMSE:"
    yield grid(summary.sort_values(["problem", "size"], kind="stable"), ["problem", "size"]).rename(
        columns={"size": "units"}
    )
    yield from _published(rivals[(rivals["problem"] == "mackey-glass") & rivals["size"].isin(PUBLISHED_SIZES)])


def _published(rows: pd.DataFrame) -> Report:
    yield (
        "Whitehead and Choate (1996) report 50-70% less error than k-means on Mackey-Glass, at 25 to 150 units. Ours "
        "is not a replication; [docs/experiments.md](../docs/experiments.md#whitehead-and-choate) says why. Our "
        "reduction in test RMSE from k-means, negative where k-means wins:"
    )
    yield grid(rows.assign(units=rows["size"], less=(1 - rows["ratio"]).map("{:.0%}".format)), "units", values="less")

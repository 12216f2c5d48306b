"""Five ways to place the same number of units, in the same time."""

from typing import Any

import pandas as pd

from experiments.page import Picture, Report, grid, tally
from experiments.scope import Scope
from rbfga import Log, RBFRegressor, Search, Trial
from rbfga.plots.comparison import curves_figure, sizes_figure
from rbfga.study.markup import number, span

QUESTION = "Does evolution beat k-means?"
REFERENCE = "k-means"
KEPT_GENERATIONS = 30
SPHERICAL = "Memetic GA, spherical"
RESTARTS = Search(without=["inheritance"])
METHODS: dict[str, dict[str, Any]] = {
    REFERENCE: {"method": "two-stage"},
    "Random search": {"method": "ga", "init": "random", "search": RESTARTS},
    "GA": {"method": "ga"},
    SPHERICAL: {"basis": "gaussian", "radii": "spherical"},
    "Gradient restarts": {"search": RESTARTS},
    "Memetic GA": {},
}
PUBLISHED_SIZES = (25, 50, 75, 100, 125, 150)
HEADLINE = ("mackey-glass", 12)
GRID = {  # seconds, by problem and size. An evaluation's cost grows with the square of the size.
    "mackey-glass": {12: 0.8, 25: 1.0, 50: 1.6, 75: 2.0, 100: 2.6, 125: 3.6, 150: 6.0},
    **{name: dict.fromkeys((16, 8, 32), 0.5) for name in ("hwang5", "friedman1", "terrain")},
}
CONTROLS = ("Random search", SPHERICAL)  # these run only at a problem's first size


def trials(scope: Scope) -> list[Trial]:
    return [
        Trial(
            case,
            method,
            RBFRegressor(units, max_time=None if method == REFERENCE else scope.seconds(seconds), **settings),
            scope.seeds(10 if (case.name, units) == HEADLINE else 6),
            units,
        )
        for case in scope.cases(*GRID)
        for position, (units, seconds) in enumerate(scope.some(list(GRID[case.name].items()), 2))
        for method, settings in METHODS.items()
        if position == 0 or method not in CONTROLS
    ]


def report(log: Log, summary: pd.DataFrame) -> Report:
    rivals = summary[summary["method"] != REFERENCE]
    yield (
        "k-means has its radius and ridge tuned by leave-one-out error, and ends well within the others' time. It, "
        "random search and the classic GA use spherical Gaussians. Gradient restarts and the memetic GA also choose "
        "the basis and the units' shape, unless held to spherical Gaussians too. Against k-means, over "
        f"{len(summary) - len(rivals)} problems and sizes (the two controls, over each problem's first size):"
    )
    yield tally(rivals)
    yield "What each step buys, at equal time:"
    steps = [
        ("Evolution, without gradients", "GA", "Random search"),
        ("Gradients", SPHERICAL, "GA"),
        ("Free shapes", "Memetic GA", SPHERICAL),
        ("Evolution, with gradients", "Memetic GA", "Gradient restarts"),
    ]
    yield pd.concat(
        tally(rows[rows["method"] == method]).assign(method=f"{step}: {method} / {rival}")
        for step, method, rival in steps
        for rows in [log.summary(rival)]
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
    yield Picture("sizes", sizes_figure(summary[~summary["method"].isin(CONTROLS)]))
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

"""Error against units, up to one a row; and the units that a given error needs as the inputs grow."""

import numpy as np
import pandas as pd

from experiments.page import Picture, Report, grid
from experiments.scope import Scope
from experiments.synthetic import waves
from rbfga import Case, Log, RBFRegressor, Trial
from rbfga.plots.comparison import sizes_figure
from rbfga.runner import median_interval
from rbfga.study.markup import number

QUESTION = "How many units does it take?"
REFERENCE = "k-means"
KEPT_GENERATIONS = 2
CURVES = ("hwang5", "friedman1")
INPUTS = (1, 5, 2, 3, 10, 20)
SEEDS = 3
TARGET = 0.1  # of the target's spread, which is 1 for `waves`


def _sweep(scope: Scope, case: Case, most_evolved: int, seconds: float) -> list[Trial]:
    sizes = [
        units for units in (2**power for power in range(0, 10, 3 if scope.quick else 1)) if units < case.training_rows
    ]
    evolved = [
        (units, RBFRegressor(units, max_time=scope.seconds(seconds))) for units in sizes if units <= most_evolved
    ]
    return [
        *(
            Trial(
                case,
                REFERENCE,
                RBFRegressor(units, method="two-stage"),
                scope.seeds(SEEDS),
                units,
                expected_seconds=0.01 + units / 1500,
            )
            for units in sizes
        ),
        *(Trial(case, "Memetic GA", model, scope.seeds(SEEDS), units) for units, model in evolved),
    ]


def trials(scope: Scope) -> list[Trial]:
    found = []
    for case in scope.cases(*CURVES):
        exact = Trial(
            case, "Exact", RBFRegressor(method="exact"), scope.seeds(SEEDS), case.training_rows, expected_seconds=0.3
        )
        found += [*_sweep(scope, case, 128, 0.25), exact]
    for inputs in sorted(scope.some(INPUTS, 2)):
        found += _sweep(scope, waves(inputs), 64, 0.15)
    return found


def report(log: Log, summary: pd.DataFrame) -> Report:
    curves = summary[summary["problem"].isin(CURVES)]
    for problem, rows in curves.groupby("problem", sort=False):
        best = rows.sort_values("test_error").drop_duplicates("method").set_index("method")
        kmeans, exact, evolved = (best.loc[method] for method in (REFERENCE, "Exact", "Memetic GA"))
        enough = rows[(rows["method"] == "Memetic GA") & (rows["test_error"] <= kmeans["test_error"])]["size"]
        yield (
            f"On {problem}, k-means is best with {kmeans['size']} units (RMSE {number(kmeans['test_error'])}), and the "
            f"memetic GA with {evolved['size']} ({number(evolved['test_error'])}); it "
            + (f"matches the best k-means with {enough.min()}" if len(enough) else "never matches the best k-means")
            + f". One unit for each of the {exact['size']:,} rows gives {number(exact['test_error'])}."
        )
    yield Picture("error", sizes_figure(curves))
    needed = _needed(log)
    yield (
        f"The fewest units, in powers of two, for a test RMSE of {TARGET:.0%} of the target's spread, on a noise-free "
        "function in which all inputs matter alike (∞: not reached at any size that was tried):"
    )
    yield grid(
        needed.assign(units=needed["units"].map("{:g}".format).str.replace("inf", "∞")), "inputs", values="units"
    )
    yield Picture(
        "inputs", sizes_figure(summary[~summary["problem"].isin(CURVES)], ylabel="Test RMSE / spread of y", line=TARGET)
    )


def _needed(log: Log) -> pd.DataFrame:
    runs = log.runs[~log.runs["problem"].isin(CURVES)]
    runs = runs.assign(reached=runs["size"].where(runs["test_error"] <= TARGET, np.inf))
    fewest = runs.groupby(["problem", "method", "seed"], sort=False)["reached"].min()
    return pd.DataFrame(
        {
            "inputs": log.settings["problems"][problem]["inputs"],
            "method": method,
            "units": median_interval(units).median,
        }
        for (problem, method), units in fewest.groupby(["problem", "method"], sort=False)
    )

"""Each basis with each shape of radius, and the search's own choice, at equal units and time."""

import pandas as pd

from experiments.page import Picture, Report, geometric_mean, grid, tally
from experiments.scope import Scope
from rbfga import Log, RBFRegressor, Trial, load_problem
from rbfga.plots.comparison import intervals_figure
from rbfga.plots.style import BLUE
from rbfga.study.markup import number

QUESTION = "Which basis, and which shape of radius?"
REFERENCE = "gaussian, spherical"
KEPT_GENERATIONS = 2
BASES = ("gaussian", "inverse-multiquadric", "multiquadric")
CHOICES = [*((basis, radii) for radii in ("spherical", "elliptical") for basis in BASES), ("auto", "auto")]
SECONDS = 0.15


def trials(scope: Scope) -> list[Trial]:
    return [
        Trial(
            case,
            f"{basis}, {radii}",
            RBFRegressor(units, basis=basis, radii=radii, max_time=scope.seconds(SECONDS)),
            scope.seeds(),
            units,
        )
        for case in scope.cases("mackey-glass", "hwang5", "friedman1", "terrain")
        for units in [load_problem(case.name).units]
        for basis, radii in CHOICES
    ]


def report(log: Log, summary: pd.DataFrame) -> Report:
    fixed, auto = (rows.set_index("problem") for _, rows in summary.groupby(summary["method"] == "auto, auto"))
    best = fixed.sort_values("test_error").groupby("problem").first().reindex(auto.index)
    yield (
        "The best fixed choice: "
        + "; ".join(f"{method} on {problem}" for problem, method in best["method"].items())
        + f". Leaving both to the search gives {number(geometric_mean(auto['test_error'] / best['test_error']))} times "
        "that choice's error (geometric mean). The memetic GA with each, against spherical Gaussians:"
    )
    yield tally(summary[summary["method"] != REFERENCE])
    yield Picture("bases", intervals_figure(summary, others=BLUE))
    yield "Test RMSE:"
    yield grid(summary, "method", "problem")

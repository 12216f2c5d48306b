"""The default search with each of its parts switched off in turn, at equal time."""

import pandas as pd

from experiments import synthetic
from experiments.page import Picture, Report, grid, number, tally
from experiments.scope import Scope
from rbfga import Case, Log, RBFRegressor, Search, Trial, load_problem
from rbfga.plots.comparison import intervals_figure
from rbfga.plots.style import BLUE

QUESTION = "What does each part of the search buy?"
REFERENCE = "Memetic GA"
KEPT_GENERATIONS = 2
SECONDS = 1.2  # with less, not even a small table has time for several islands, and so for averaging
FIXED_SIZE_SECONDS = 0.6
MOST_ROWS = 2000


def trials(scope: Scope) -> list[Trial]:
    tables = [case for cases in scope.tables.values() for case in cases if len(case.X) <= MOST_ROWS]
    tables = [case for case in tables if not case.classes and case.training_rows >= 100]
    made = [make() for make in scope.some([synthetic.skewed, synthetic.collinear, synthetic.irrelevant])]
    methods = {REFERENCE: Search()} | {f"Without {part}": Search(without=[part]) for part in Search.PARTS}
    # At a small fixed size, a noise-free function tests the search alone.
    sizes: list[tuple[Case, int | str]] = [
        (case, "auto") for case in (scope.some(tables) or scope.cases("diabetes")) + made
    ]
    sizes += [(case, load_problem(case.name).units) for case in scope.cases("mackey-glass", "hwang5")]
    return [
        Trial(
            case,
            method,
            RBFRegressor(
                units, search=search, max_time=scope.seconds(SECONDS if units == "auto" else FIXED_SIZE_SECONDS)
            ),
            scope.seeds(),
        )
        for case, units in sizes
        for method, search in methods.items()
    ]


def report(log: Log, summary: pd.DataFrame) -> Report:
    parts = summary[summary["method"] != REFERENCE]
    yield (
        f"The default fit, at {number(summary['seconds'].median(), 2)} s, without one part. A ratio above 1, and "
        '"worse", mean that the part helps. Without inheritance the search is plain gradient restarts. '
        "Mackey-Glass and Hwang 5 have 12 and 16 units, and half that time; on the other problems the size evolves."
    )
    yield tally(parts)
    ratios = ("ratio", "ratio_low", "ratio_high")
    yield Picture("parts", intervals_figure(parts, ratios, "Test RMSE / the full search's", line=1, others=BLUE))
    yield "The median ratio on each problem; † marks p < 0.05:"
    marked = parts["ratio"].map(number) + (parts["p"] < 0.05).map({True: "†", False: ""})
    yield grid(parts.assign(marked=marked), "method", "problem", "marked")

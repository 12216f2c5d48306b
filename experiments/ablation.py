"""The default fit with each of its parts switched off in turn, at the default budget of counted work."""

from dataclasses import replace

import numpy as np
import pandas as pd

from experiments import synthetic
from experiments.page import Picture, Report, geometric_mean, grid
from experiments.scope import Scope
from rbfga import Case, Log, RBFRegressor, Search, Trial, load_problem
from rbfga.plots.comparison import intervals_figure
from rbfga.plots.style import BLUE
from rbfga.runner import error_ratios, paired_test
from rbfga.runner.statistics import holm
from rbfga.study.markup import number

QUESTION = "What does each part of the search buy?"
REFERENCE = "Memetic GA"
KEPT_GENERATIONS = 2
MOST_ROWS = 2000
STEADY_ROWS = 700  # smaller tables get one seed, like the made-up problems, and larger ones two


def trials(scope: Scope) -> list[Trial]:
    tables = [case for cases in scope.tables.values() for case in cases if len(case.X) <= MOST_ROWS]
    tables = [case for case in tables if not case.classes and case.training_rows >= 100]
    runs: list[tuple[Case, int | str, int]] = [
        *((case, "auto", 1 + (len(case.X) >= STEADY_ROWS)) for case in scope.some(tables) or scope.cases("diabetes")),
        *((make(), "auto", 1) for make in scope.some([synthetic.skewed, synthetic.collinear, synthetic.irrelevant])),
        # At a small fixed size, a noise-free function tests the search alone.
        *((case, load_problem(case.name).units, 1) for case in scope.cases("hwang5")),
    ]
    methods = {REFERENCE: Search(), "With crossover": Search(crossover_rate=0.3)}
    methods |= {f"Without {part}": Search(without=[part]) for part in Search.PARTS if part != "crossover"}
    return [
        Trial(
            case,
            method,
            RBFRegressor(units, search=replace(search, effort=scope.effort)),
            seeds,
            expected_seconds=scope.default_seconds(case),
        )
        for case, units, seeds in runs
        for method, search in methods.items()
    ]


def report(log: Log, summary: pd.DataFrame) -> Report:
    parts = summary[summary["method"] != REFERENCE]
    errors = grid(log.runs, ["problem", "seed"]).drop(columns=["problem", "seed"])
    full = errors.pop(REFERENCE)
    yield (
        "The default fit without one part, on the same counted work. A ratio above 1 means that the part helps. "
        "Crossover is off by default, so its row adds it, and there a ratio below 1 means that. "
        "Without inheritance the search is plain gradient restarts. Hwang 5 has 16 units; on the other problems the "
        f"size evolves. There are few seeds, so the test pairs all {len(full)} runs, and is corrected by Holm's method."
    )
    ratios = {method: error_ratios(errors[method], full) for method in errors}
    corrected = holm([paired_test(errors[method], full).p for method in errors])
    yield pd.DataFrame(
        {
            "method": method,
            "error ratio (geometric mean)": geometric_mean(own),
            "range": f"{number(own.min())} to {number(own.max())}",
            "runs made worse": int(np.sum(own > 1)),
            "runs made better": int(np.sum(own < 1)),
            "p": number(p, 2),
        }
        for (method, own), p in zip(ratios.items(), corrected, strict=True)
    )
    columns = ("ratio", "ratio_low", "ratio_high")
    yield Picture("parts", intervals_figure(parts, columns, "Test RMSE / the default's", line=1, others=BLUE))
    yield "The median ratio on each problem:"
    yield grid(parts, "method", "problem", "ratio")

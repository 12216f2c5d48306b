"""Two workers against one."""

from experiments.benchmarks.figures import Figures, agreement, speed_up
from experiments.benchmarks.fresh import fit_afresh
from experiments.scope import Scope
from rbfga.problems import friedman1

TITLE = "Workers"
SETUP = "Default fits of noisy Friedman 1, once each in a fresh process, with the kernels already loaded."


def measure(scope: Scope) -> Figures:
    for rows, least in scope.some([(200, 1.0), (8000, 1.8)]):
        one, two = (fit_afresh(friedman1(rows), 0.01 if scope.quick else 1, n_jobs=jobs) for jobs in (1, 2))
        name = f"n_jobs=2 against 1, {rows:,} rows"
        yield speed_up(name, two.seconds, one.seconds, least)
        yield agreement(name, two.predicted, one.predicted, most=0)

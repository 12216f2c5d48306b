"""rbfga beside what a user would pick instead, on the built-in problems and on the tables given."""

import re
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from experiments.page import Picture, Report, geometric_mean, grid
from experiments.rivals import classifiers, kernels, regressors
from experiments.rivals.peer import Peer
from experiments.scope import Scope, shortened
from rbfga import Case, Log, RBFClassifier, RBFRegressor, Search, Trial
from rbfga.plots.comparison import intervals_figure
from rbfga.runner import error_ratios, paired_test
from rbfga.study.markup import escaped, number

QUESTION = "How does it compare with other libraries?"
REFERENCE = "rbfga"
KEPT_GENERATIONS = 2
SHORT_SECONDS = 0.5
ROWS = (250, 1000, 3000, 8000, 16_000, 40_000)
# The function that fits it, the library that it needs, and roughly its seconds at each of ROWS.
Entry = tuple[Any, str, tuple[float, ...]]
REGRESSORS: dict[str, Entry] = {
    "Gaussian process": (kernels.gaussian_process, "sklearn", (0.1, 1.5, 6, 12, 16, 18)),
    "LightGBM": (regressors.lightgbm, "lightgbm", (0.3, 0.5, 1, 3, 4, 10)),
    "CatBoost": (regressors.catboost, "catboost", (0.2, 0.6, 1, 1.6, 2.5, 5)),
    "Ridge": (regressors.ridge, "sklearn", (0.01,) * 6),
    "MLP": (regressors.mlp, "sklearn", (0.3, 1, 1.5, 2.5, 7, 15)),
    "SVM": (kernels.svm, "sklearn", (0.2, 2, 3, 6, 8, 10)),
    "Nystroem": (kernels.nystroem, "sklearn", (0.3, 1.5, 1.5, 2, 2.5, 4)),
    "RBFInterpolator": (kernels.interpolator, "scipy", (0.3, 2, 3, 5, 5, 6)),
    "SMT kriging": (kernels.kriging, "smt", (1, 3, 4, 4, 5, 6)),
    "erbf": (regressors.erbf, "erbf", (0.5, 2, 2, 3, 5, 10)),
    "evorbf": (regressors.evorbf, "evorbf", (5, 7, 15, 30, 60, 120)),
}
CLASSIFIERS: dict[str, Entry] = {
    "SVM": (classifiers.svm, "sklearn", (0.1, 0.3, 2, 6, 20, 30)),
    "LightGBM": (classifiers.lightgbm, "lightgbm", (0.2, 0.6, 1, 2.5, 4, 8)),
    "MLP": (classifiers.mlp, "sklearn", (0.3, 0.6, 2, 3, 6, 12)),
}
OUR_SECONDS = (1, 2, 3, 6, 9, 12)
COSTS = {"seconds": "Seconds to fit", "predict_microseconds": "µs a prediction", "parameters": "Numbers in the model"}


def _trials(scope: Scope, case: Case, seeds: int) -> list[Trial]:
    def trial(name: str, model: Any, seconds: tuple[float, ...]) -> Trial:
        guess = float(np.interp(case.training_rows, ROWS, seconds))
        return Trial(case, name, model, scope.seeds(seeds), expected_seconds=min(guess, 0.5) if scope.quick else guess)

    ours, short = RBFClassifier if case.classes else RBFRegressor, scope.seconds(SHORT_SECONDS)
    return [
        trial(REFERENCE, ours(search=Search(effort=scope.effort)) if scope.quick else ours(), OUR_SECONDS),
        Trial(case, f"rbfga, {short:g} s", ours(max_time=short), scope.seeds(seeds)),
        *(
            trial(name, Peer(train, case.classes, library), seconds)
            for name, (train, library, seconds) in (CLASSIFIERS if case.classes else REGRESSORS).items()
            if find_spec(library)
        ),
    ]


def trials(scope: Scope) -> list[Trial]:
    built_in = scope.cases("friedman1", "mackey-glass", "hwang5", "diabetes", "terrain")
    found = [trial for case in built_in for trial in _trials(scope, shortened(case) if scope.quick else case, 3)]
    for cases in scope.tables.values():
        # Small tables get all five folds. Large ones have enough test rows in one.
        found += [trial for case in scope.some(cases) for trial in _trials(scope, case, 5 if len(case.X) < 2000 else 1)]
    return found


def report(log: Log, summary: pd.DataFrame) -> Report:
    ran = set(summary["method"])
    yield (
        "rbfga runs at its defaults, and again with a short `max_time`. Every method has one core, and its time "
        "includes its tuning; [docs/experiments.md](../docs/experiments.md#the-peers) has each set-up and its cap on "
        f"rows. Not installed, so not run: {', '.join(name for name in REGRESSORS if name not in ran) or 'none'}."
    )
    groups = {problem: group for group, problems in log.notes["groups"].items() for problem in problems}
    kinds = summary["problem"].map(lambda problem: log.settings["problems"][problem]["classes"])
    sections = summary.groupby([summary["problem"].map(lambda name: groups.get(name, "built-in")), kinds], sort=False)
    for (group, classes), rows in sections:
        task = "classification" if classes else "regression"
        yield f"### {escaped(group)}: {task}"
        yield from _section(rows, re.sub(r"\W", "-", f"{group}-{task}"), classes)


def _section(rows: pd.DataFrame, name: str, classes: bool) -> Report:
    measure = "Share misclassified" if classes else "Test RMSE"
    errors = grid(rows, "problem").set_index("problem")
    others = errors.loc[:, ~errors.columns.str.startswith(REFERENCE)]
    behind = pd.Series(error_ratios(errors[REFERENCE], others.min(axis=1)), errors.index)
    losses = [
        f"{escaped(problem)} ({number(ratio)} times {others.loc[problem].idxmin()}'s error)"
        for problem, ratio in behind[behind > 1].items()
    ]
    yield (
        f"rbfga is best or level on {(behind <= 1).sum()} of {len(behind)} problems, with "
        f"{number(geometric_mean(behind))} times the error of each problem's best peer (geometric mean). "
        f"It loses on {'; '.join(losses) or 'none'}. Wins are against rbfga, and the test pairs problems."
        " Ratios and costs are geometric means."
    )
    ratios = {method: error_ratios(errors[method], errors[REFERENCE]) for method in errors}
    yield pd.DataFrame(
        {
            "method": method,
            "error / rbfga's": geometric_mean(ratios[method]),
            "wins": int((ratios[method] < 1).sum()),
            "effect": f"{test.effect:+.2f}",
            "p": number(test.p, 2),
        }
        | {heading: geometric_mean(own[column]) for column, heading in COSTS.items()}
        for method, own in rows.groupby("method", sort=False)
        for test in [paired_test(errors[method], errors[REFERENCE])]
    )
    # Folds differ more than methods do, so RMSEs are shown as ratios, fold by fold. Error rates may be zero.
    relative = {"columns": ("ratio", "ratio_low", "ratio_high"), "xlabel": "Test RMSE / rbfga's", "line": 1}
    view: dict[str, Any] = {"xlabel": measure} if classes else relative
    yield Picture(f"{name}-errors", intervals_figure(rows, **view))
    costs = pd.DataFrame(
        {"problem": heading, "method": method, "mean": geometric_mean(own[column])}
        | {"low": own[column].min(), "high": own[column].max()}
        for column, heading in COSTS.items()
        for method, own in rows.groupby("method", sort=False)
    )
    yield Picture(f"{name}-costs", intervals_figure(costs, ("mean", "low", "high"), xlabel=""))
    yield f"The costs' bars span the problems. {measure}, the median of the seeds:"
    yield grid(rows, ["problem", "seeds"])

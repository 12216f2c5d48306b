"""RBF networks against multilayer perceptrons: time to the same error, parameters and prediction speed."""

import numpy as np
import pandas as pd

from experiments.page import Picture, Report, geometric_mean
from experiments.rivals.perceptron import TimedMLP
from experiments.scope import Scope
from rbfga import Log, RBFRegressor, Trial
from rbfga.plots.comparison import curves_figure
from rbfga.runner import median_interval
from rbfga.study.markup import number, span

QUESTION = "Do RBF networks train faster than MLPs, and run slower?"
REFERENCE = "Memetic GA"
KEPT_GENERATIONS = 40
SECONDS, UNITS, KMEANS_UNITS = 0.4, 32, 256
SLACK = 1.1


def trials(scope: Scope) -> list[Trial]:
    seconds = scope.seconds(SECONDS)
    methods = {
        REFERENCE: RBFRegressor(UNITS, max_time=seconds),
        "k-means": RBFRegressor(KMEANS_UNITS, method="two-stage"),
        "MLP, 32 tanh, L-BFGS": TimedMLP((32,), "tanh", "lbfgs", seconds),
        "MLP, 32 tanh, L-BFGS, decay": TimedMLP((32,), "tanh", "lbfgs", seconds, alpha=1.0),
        "MLP, 32x32 tanh, L-BFGS": TimedMLP((32, 32), "tanh", "lbfgs", seconds),
        "MLP, 100x100 ReLU, Adam": TimedMLP((100, 100), "relu", "adam", seconds),
    }
    return [
        Trial(case, method, model, scope.seeds())
        for case in scope.cases("mackey-glass", "hwang5", "friedman1", "terrain")
        for method, model in methods.items()
    ]


def report(log: Log, summary: pd.DataFrame) -> Report:
    best = summary[summary["method"].str.startswith("MLP")].sort_values("test_error").drop_duplicates("problem")
    rival, ours = best.set_index("problem"), summary[summary["method"] == REFERENCE].set_index("problem")
    rival = rival.reindex(ours.index)
    targets = SLACK * np.maximum(ours["test_error"], rival["test_error"])
    reached = log.generations[log.generations["test_error"] <= log.generations["problem"].map(targets)]
    times = log.runs[["problem", "method", "seed"]].merge(
        reached.groupby(["problem", "method", "seed"])["seconds"].min(), "left", ["problem", "method", "seed"]
    )
    arrival = {
        names: median_interval(rows["seconds"].fillna(np.inf)) for names, rows in times.groupby(["problem", "method"])
    }
    lead = [arrival[name, rival["method"][name]].median / arrival[name, REFERENCE].median for name in ours.index]
    textbook = summary[summary["method"] == "k-means"].set_index("problem")
    textbook_speed = rival["predict_microseconds"] / textbook["predict_microseconds"]
    speed = rival["predict_microseconds"] / ours["predict_microseconds"]
    yield (
        f"Each problem's most accurate MLP, against {UNITS} evolved units. The RBF network reaches their common error "
        f"sooner on {sum(ratio > 1 for ratio in lead)} of {len(ours)} problems, and predicts faster on "
        f"{(speed > 1).sum()}. In geometric means, the MLP takes {number(geometric_mean(lead))} times as long to get "
        f"there, ends with {number(geometric_mean(rival['test_error'] / ours['test_error']))} times the error, has "
        f"{number(geometric_mean(rival['parameters'] / ours['parameters']))} times the parameters, and takes "
        f"{number(geometric_mean(speed))} times as long to predict in bulk. Against the textbook's kind of RBF "
        f"network, {KMEANS_UNITS} units from k-means, it takes {number(geometric_mean(textbook_speed))} times as long."
    )
    yield Picture("convergence", curves_figure(log, [(problem, 0) for problem in ours.index]))
    yield f"The common error is {SLACK} times the worse of those two medians (∞: never)."
    yield pd.DataFrame(
        {
            "problem": row.problem,
            "method": row.method,
            "test RMSE": span(row.test_error, row.low, row.high),
            "effect": f"{row.effect:+.2f}",
            "p": number(row.p, 2),
            "seconds to the common error": span(*arrival[row.problem, row.method]),
            "parameters": f"{row.parameters:,.0f}",
            "µs a prediction": row.predict_microseconds,
        }
        for row in summary.itertuples()
    )

"""Noise-free simulators from a few dozen runs, scattered and in designs, beside kriging and its kin."""

from functools import partial
from importlib.util import find_spec
from typing import Any

import pandas as pd

from experiments import simulators
from experiments.page import Report, geometric_mean, grid
from experiments.peers import REGRESSORS
from experiments.rivals.peer import Peer
from experiments.scope import Scope
from rbfga import Log, RBFRegressor, Search, Trial
from rbfga.study.markup import number

QUESTION = "How good is it from a few dozen runs?"
REFERENCE = "rbfga"
KEPT_GENERATIONS = 2
COMPACT = "rbfga, compact only"
PEERS = ("Gaussian process", "RBFInterpolator", "SMT kriging")
DESIGNS: dict[str, Any] = {
    "factorial": simulators.factorial,
    "central composite": simulators.central_composite,
    "uneven table": partial(simulators.factorial, levels=(0, 0.15, 0.5, 1)),
}


def trials(scope: Scope) -> list[Trial]:
    cases = [
        simulators.case(name, f"{each} runs an input", partial(simulators.latin, runs=each * len(ranges)))
        for name, (_, ranges) in simulators.SIMULATORS.items()
        for each in (10, 30)
    ]
    cases += [simulators.case(name, *design) for name in ("oscillator", "beam") for design in DESIGNS.items()]
    models: dict[str, Any] = {REFERENCE: RBFRegressor(), COMPACT: RBFRegressor(search=Search(without=["dense"]))}
    peers = {name: Peer(REGRESSORS[name][0], False, REGRESSORS[name][1]) for name in PEERS}
    models |= {name: peer for name, peer in peers.items() if find_spec(REGRESSORS[name][1])}
    return [
        Trial(case, name, model, 1, expected_seconds=0.4)
        for case in scope.some(cases)
        for name, model in models.items()
    ]


def report(log: Log, summary: pd.DataFrame) -> Report:
    errors = summary.pivot(index="problem", columns="method", values="test_error")
    best = errors.drop(columns=[REFERENCE, COMPACT]).min(axis=1)
    ours, compact = errors[REFERENCE] / best, errors[COMPACT] / best
    yield (
        f"At its defaults rbfga has {number(geometric_mean(ours))} times the error of each case's best peer (geometric "
        f"mean), and at worst {number(ours.max())} times, on {ours.idxmax()}. With compact networks alone it has "
        f"{number(geometric_mean(compact))} times. Each case is one design, tested on random rows. The borehole and "
        "Ishigami functions guided development. Test RMSE:"
    )
    yield grid(summary, "problem")

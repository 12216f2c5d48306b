import re

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel

from experiments import ablation, few_runs, gradients, peers
from experiments.__main__ import EXPERIMENTS, RESULTS, main
from experiments.page import with_block
from experiments.rivals.kernels import evidence
from experiments.scope import Scope
from rbfga import InputError, Log, Search
from rbfga.study.markup import markdown


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    return stop.value.code


def test_all_experiments_run_quickly_and_keep_the_pages_prose(tmp_path):
    (tmp_path / "own").mkdir()
    a, b = np.random.default_rng(0).normal(size=(2, 150))
    kind = np.where(b > 0, "up", "down")
    pd.DataFrame({"a": np.where(b > 2, np.nan, a), "kind": kind, "y": a * b}).to_csv(
        tmp_path / "own/y.csv", index=False
    )
    pd.DataFrame({"a": a, "b": b, "side": (a > b) * 1}).to_csv(tmp_path / "sides.csv", index=False)
    out = tmp_path / "out"
    status = run("all", "--quick", "--out", out, "--data", tmp_path / "own", "--classes", tmp_path / "sides.csv")
    failures = pd.concat([Log.load(out / name).failures for name in EXPERIMENTS])
    assert (status, failures["failure"].tolist()) == (0, [])

    page = (out / "README.md").read_text()
    assert all(f"## {experiment.QUESTION}" in page for experiment in EXPERIMENTS.values())
    assert {out / name for name in re.findall(r"!\[.*?\]\((.*?)\)", page)} == set(out.glob("*/*.png"))
    assert str(tmp_path) not in page + (out / "peers/settings.json").read_text()
    errors = Log.load(out / "peers").summary().set_index(["problem", "method"])
    assert set(errors.loc["sides"].index) >= {"rbfga", "SVM", "MLP"}
    assert (errors.loc["friedman1", "test_error"] < errors.loc["friedman1", "target_spread"]).all()

    edited = page.replace("<!-- end bases -->", "<!-- end bases -->\n\nMy own words.")
    (out / "README.md").write_text(edited.replace("The best fixed choice", "Stale"))
    assert run("bases", "--redraw", "--out", out) == 0
    assert (out / "README.md").read_text() == edited


def test_the_full_grids_have_equal_seconds_and_the_ablation_has_the_default_budget():
    for experiment in set(EXPERIMENTS.values()) - {peers, few_runs, gradients}:
        trials = experiment.trials(Scope())
        timed = {(one.case.name, one.size, one.estimator.max_time) for one in trials if one.estimator.max_time}
        assert len(timed) == len({entry[:2] for entry in timed})
    assert {(one.estimator.max_time, one.estimator.search.effort) for one in ablation.trials(Scope())} == {(None, 1)}
    switched = {part for trial in ablation.trials(Scope()) for part in trial.estimator.search.without}
    assert switched == set(Search.PARTS) - {"crossover"}  # that is off by default, and is switched on instead
    assert any(trial.estimator.search.crossover_rate for trial in ablation.trials(Scope()))


def test_refusals(tmp_path, capsys):
    assert run("all", "--quick", "--out", RESULTS) == 1 and "does not belong" in capsys.readouterr().err
    assert run("pears") == 1 and "peers" in capsys.readouterr().err
    assert run("peers", "--data", tmp_path) == 1 and "holds no table" in capsys.readouterr().err
    with pytest.raises(InputError, match="once"):
        with_block("<!-- begin size: generated -->\nMy own words.", "size", "new")


def test_names_stay_text_on_the_page():
    table = markdown(pd.DataFrame({"<b>": ["a|b $x$ [c](d) power_plant"]}))
    assert table.splitlines()[::2] == [r"| \<b> |", r"| a\|b \$x\$ \[c](d) power_plant |"]


def test_the_gaussian_process_is_tuned_on_scikit_learns_likelihood():
    X = np.random.default_rng(0).normal(size=(40, 2))
    y, logs = np.sin(X[:, 0]) + X[:, 1], np.log([1.5, 3.0, 0.02])
    kernel = Matern([1.5, 3.0], nu=2.5) + WhiteKernel(0.02)
    signal = float(y @ np.linalg.solve(kernel(X), y)) / len(y)
    theirs = GaussianProcessRegressor(signal * kernel, optimizer=None).fit(X, y).log_marginal_likelihood_value_
    loss, gradient = evidence(logs, X, y)
    assert -loss - len(y) / 2 * np.log(2 * np.pi * np.e) == pytest.approx(theirs)
    assert gradient == pytest.approx(approx_fprime(logs, lambda point: evidence(point, X, y)[0], 1e-6), rel=1e-3)

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rbfga import Log, RBFRegressor
from rbfga.plots.comparison import curves_figure
from tests.commands import rbfga_in_empty_folder  # noqa: F401

TINY = ("--max-time", 0.05, "--seeds", 2, "--jobs", 1)
METHODS = [
    "k-means",
    "GA, random start",
    "GA, k-means start",
    "Memetic GA, spherical",
    "Gradient restarts",
    "Memetic GA",
]


def write_rows(name, rows=80):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, rows))
    frame = pd.DataFrame({"$a$": a, "b": b, "side": np.where(a + b > 0, "[bold]", "=low")})
    frame.to_csv(name, index=False)


def test_a_problem_gets_a_table_a_log_and_figures_that_can_be_redrawn(rbfga):
    outcome = rbfga("compare", "sinc", "--seed", 7, *TINY)
    assert outcome.status == 0, outcome.err
    assert all(word in outcome.out for word in [*METHODS, "Test RMSE", "Spread", "Units", "Parameters", "Seconds"])
    runs, summary = (pd.read_csv(f"compare-sinc/{name}.csv") for name in ("runs", "summary"))
    assert runs["seed"].tolist() == [7, 8] * 6 and set(runs["units"]) == {7}
    medians = runs.groupby("method")["test_error"].median()[METHODS]
    assert summary["test_error"].tolist() == pytest.approx(medians.tolist())

    lines = curves_figure(Log.load("compare-sinc"), [("sinc", 7)]).axes[0].lines
    assert [line.get_ydata()[-1] for line in lines] == pytest.approx(medians.tolist())
    assert len({(line.get_color(), line.get_linestyle()) for line in lines}) == 6

    assert rbfga("plot", "compare-sinc", "sinc", "--out", "again").status == 0
    for name in "convergence.png", "fit.png":
        assert Path("again", name).read_bytes() == Path("compare-sinc", name).read_bytes()
    assert rbfga("compare", "sinc", "--seed", 7, *TINY).out == outcome.out  # even the seconds: nothing ran again


def test_breeding_options_reach_every_search_and_the_controls_are_what_they_say(rbfga):
    options = ("--population", 5, "--generations", 2, "--crossover-rate", 0.1, "--mutation-rate", 0.9)
    outcome = rbfga("compare", "franke", "--centers", 3, "--seeds", 1, "--jobs", 1, "--max-time", 20, *options)
    log = Log.load("compare-franke")
    searches = {trial["method"]: trial["estimator"]["search"] for trial in log.settings["trials"]}
    assert {(one["crossover_rate"], one["mutation_rate"]) for one in searches.values()} == {(0.1, 0.9)}
    assert [method for method in searches if searches[method]["without"] == ["inheritance"]] == ["Gradient restarts"]
    assert log.generations.query("phase == 'evolve'")["generation"].max() == 2
    runs = log.runs.set_index("method")
    assert runs.loc["GA, random start", "evaluations"] == 5 + 2 * 10
    assert runs.loc["Memetic GA, spherical", "parameters"] == runs.loc["GA, k-means start", "parameters"] == 3 * 4 + 1
    ratio = runs.loc["Memetic GA", "test_error"] / runs.loc["Gradient restarts", "test_error"]
    assert f"{ratio:#.3g}" in next(line for line in outcome.out.splitlines() if line.startswith("Evolution"))
    assert rbfga("compare", "sinc", "--mutation-rate", 2).refused("mutation_rate", "from 0 to 1")


def test_a_file_of_classes(rbfga):
    write_rows("=sides.csv")
    outcome = rbfga("compare", "=sides.csv", "--out", "log", "--centers", 4, "--format", "svg", *TINY)
    assert outcome.status == 0, outcome.err
    assert "Test error" in outcome.out and Path("log/fit.svg").exists()
    assert Log.load("log").summary()["test_error"].max() < 0.3


def test_a_file_with_categories_as_a_time_series(rbfga):
    write_rows("rows.csv")
    assert rbfga("compare", "rows.csv", "--target", "b", "--time-series", *TINY).status == 0
    assert Log.load("compare-rows").settings["problems"]["rows"]["fixed_test_rows"] == 16
    assert [path.name for path in Path("compare-rows").glob("*.png")] == ["convergence.png"]


def test_failed_runs_are_logged_and_set_the_status(rbfga, monkeypatch):
    monkeypatch.setattr(RBFRegressor, "fit", lambda *_: 1 / 0)
    assert rbfga("compare", "sinc", *TINY).refused("12 run(s) failed", "ZeroDivisionError")
    assert len(Log.load("compare-sinc").failures) == 12


def test_refusals(rbfga):
    write_rows("runs.csv")
    write_rows("few.csv", rows=4)
    before = Path("runs.csv").read_bytes()
    assert rbfga("compare", "runs.csv", "--out", ".").refused("also an input")
    assert rbfga("compare", "sinc", "--out", ".").refused("not from a log")
    assert rbfga("compare", "sinc", "--out", "runs.csv").refused("is a file")
    assert Path("runs.csv").read_bytes() == before
    assert rbfga("compare", "few.csv").refused("needs 5")
    assert rbfga("compare", "sinc", "--max-time", 0).refused("--max-time")
    assert rbfga("compare", "sink").refused("Did you mean 'sinc'")
    assert rbfga("plot", ".").refused("holds no log")

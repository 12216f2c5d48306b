import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from joblib import Parallel, delayed

from rbfga import Basis, InputError, RBFNetwork, RBFRegressor, Search
from rbfga.cli.baselines import LINEAR, baseline_errors
from rbfga.cli.interrupts import one_interrupt
from rbfga.parallel import cluster
from rbfga.tables import Dataset
from tests.commands import rbfga_in_empty_folder  # noqa: F401
from tests.networks import numbers, random_network

QUICK = ("--effort", 0.02, "--jobs", 1)
BARE = (*QUICK, "--no-plots")


@pytest.fixture(autouse=True)
def rows(rbfga):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.uniform(-2, 2, 120), "b": rng.uniform(-2, 2, 120)}).round(3)
    frame["y"] = (np.exp(-(frame["a"] ** 2)) + rng.normal(0, 0.02, 120)).round(4)
    frame.to_csv("d.csv", index=False)
    return frame


def test_fit_reports_saves_and_plots(rbfga, rows):
    outcome = rbfga("fit", "d.csv", *QUICK)
    assert outcome.status == 0, outcome.err
    assert "120 rows, 2 input(s)" in outcome.err
    assert "Fitting" in outcome.err
    assert all(word in outcome.out for word in ("Held-out RMSE", LINEAR, "<- chosen", "Relevance"))
    written = {Path(line.removeprefix("Wrote ")) for line in outcome.err.splitlines() if line.startswith("Wrote ")}
    assert written == {Path("model.json"), *Path("model-plots").iterdir()}
    assert {"held-out-predicted", "held-out-residuals", "convergence", "front"} <= {path.stem for path in written}
    errors = rbfga("predict", "model.json", "d.csv").table["predicted_y"] - rows["y"]
    assert errors.std() < rows["y"].std() / 2


def test_options_give_the_model_that_python_gives(rbfga, rows):
    options = (
        "--centers 3 --method ga --init subset --basis inverse-multiquadric --power 2 --alpha 0 --no-bias --seed 7"
    )
    assert rbfga("fit", "d.csv", *options.split(), "--radii", "spherical", *BARE).status == 0
    settings = {"method": "ga", "init": "subset", "basis": Basis("inverse-multiquadric", 2), "radii": "spherical"}
    model = RBFRegressor(n_centers=3, alpha=0, bias=False, search=Search(effort=0.02), random_state=7, **settings)
    np.testing.assert_equal(
        RBFNetwork.load("model.json").weights, model.fit(rows[["a", "b"]], rows["y"]).network_.weights
    )


def test_a_text_target_means_classes_and_names_stay_text(rbfga, rows):
    labels = np.where(rows["a"] > 0, "=1+1", r"$\bad{$")
    frame = pd.DataFrame({"[/bold] :smile:": rows["a"], "\x1b[31mkind": list("pq") * 60, "$y$": labels})
    frame.to_csv("d.csv", index=False)
    outcome = rbfga("fit", "d.csv", *QUICK)
    assert "[/bold] :smile:" in outcome.out
    assert "\x1b" not in outcome.out + outcome.err
    assert Path("model-plots/held-out-confusion.png").exists()
    assert set(rbfga("predict", "model.json", "d.csv").table["predicted_$y$"]) == {"'=1+1", r"$\bad{$"}


def test_two_targets_by_position_in_a_file_without_a_header(rbfga, rows):
    rows.assign(z=rows["b"] ** 2)[["y", "a", "z", "b"]].to_csv("d.txt", index=False, header=False, sep=" ")
    assert rbfga("fit", "d.txt", "--target", 1, "--target", 3, *BARE).status == 0
    table = rbfga("predict", "model.json", "d.txt").table
    assert list(table) == ["predicted_column_1", "predicted_column_3", "outside"]


def test_codes_become_categories_on_request(rbfga, rows):
    rows.assign(b=[3, 4, 10] * 40).to_csv("d.csv", index=False)
    assert rbfga("fit", "d.csv", "--categorical", "b", *BARE).status == 0
    assert RBFNetwork.load("model.json").features == ("a", "b=10", "b=3", "b=4")
    assert not rbfga("predict", "model.json", "d.csv").table["outside"].any()


@pytest.mark.parametrize("option", [["--groups", "batch"], ["--time-series", "--ignore", "batch"]])
def test_groups_and_time_order_reach_the_estimator(rbfga, rows, option, monkeypatch):
    fitted, fit = [], RBFRegressor.fit
    monkeypatch.setattr(RBFRegressor, "fit", lambda *given, **named: fitted.append(fit(*given, **named)))
    rows.assign(batch=np.arange(120) // 10).to_csv("d.csv", index=False)
    assert rbfga("fit", "d.csv", *option, *BARE).status == 0
    assert RBFNetwork.load("model.json").inputs == ("a", "b")
    held_out = np.unique(fitted[0].held_out_rows_)
    assert set(np.bincount(held_out // 10)) <= {0, 10}
    assert "--groups" in option or held_out.min() >= 20


def test_resume_keeps_the_columns_and_the_earlier_file(rbfga, rows):
    rows[["y", "b", "a"]].to_csv("other.csv", index=False)
    assert rbfga("fit", "d.csv", "--ignore", "b", *BARE).status == 0
    before = Path("model.json").read_bytes()
    assert rbfga("fit", "other.csv", "--resume", "model.json", *BARE).status == 0
    resumed = RBFNetwork.load("model-resumed.json")
    assert (resumed.inputs, resumed.targets) == (("a",), ("y",))
    assert rbfga("fit", "d.csv", "--resume", "model.json", "--target", "b").refused("--resume keeps")
    assert rbfga("fit", "d.csv", "--resume", "model.json", "--out", "model.json").refused("also an input")
    assert Path("model.json").read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_saves_the_best_so_far():
    command = [sys.executable, "-m", "rbfga", "fit", "friedman1", "--effort", "20", "--jobs", "1"]

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Fitting"))
        process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    assert process.returncode == 130
    assert "Saved the best model so far to model.json" in said
    assert "Traceback" not in said
    assert len(RBFNetwork.load("model.json").inputs) == 10


def test_a_second_ctrl_c_does_not_stop_the_saving():
    usual, heard = signal.getsignal(signal.SIGINT), 0
    with one_interrupt():
        for _ in range(2):
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                heard += 1
    assert heard == 1
    assert signal.getsignal(signal.SIGINT) is usual


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("mackey-glas", "Did you mean 'mackey-glass'"),
        ("d.csv --target yy", "Did you mean 'y'"),
        ("d.csv --out d.csv", "also an input"),
        ("d.csv --out absent/m.json", "Cannot write"),
        ("d.csv --plots absent/plots", "Cannot write"),
        ("d.csv --plots model.json", "folder"),
        ("d.csv --method best", "memetic"),
        ("d.csv --alpha -1", "alpha"),
        ("d.csv --radii wide", "radii"),
        ("d.csv --effort 0", "effort"),
        ("d.csv --max-time -3", "max_time"),
        ("d.csv --power 2", "inverse-multiquadric"),
        ("d.csv --scheduler bogus://", "tcp://HOST:PORT"),
        ("d.csv --jobs 0", "--jobs"),
        ("d.csv --groups a --time-series", "one of them"),
        ("d.csv --resume d.csv", "not a model file"),
    ],
)
def test_refusals_come_before_the_search(rbfga, arguments, cause):
    outcome = rbfga("fit", *arguments.split())
    assert outcome.refused(cause), outcome.err
    assert "Fitting" not in outcome.err
    assert list(Path().iterdir()) == [Path("d.csv")]


def test_baselines_find_the_noise_of_a_line_and_the_spread_of_the_target():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(2000, 2)) * [1e-4, 1e4], columns=["x0", "x1"])
    y = 3e4 * X["x0"] + rng.normal(0, 0.5, 2000)
    errors = baseline_errors(Dataset(X, y, "regression", [], []), random_network(numbers(2)))
    assert list(errors.values()) == pytest.approx([0.5, y.std()], rel=0.04)


@pytest.mark.parametrize("listening", [False, True])
def test_an_unreachable_scheduler_is_refused(rbfga, monkeypatch, listening):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listening:
            port.listen()
        outcome = rbfga("fit", "d.csv", "--scheduler", f"tcp://127.0.0.1:{port.getsockname()[1]}")
    assert outcome.refused("Cannot reach", "dask scheduler")


def test_missing_dask_is_named(rbfga, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert rbfga("fit", "d.csv", "--scheduler", "unused").refused("pip install")


def test_work_goes_to_the_cluster_once_it_has_workers(monkeypatch):
    from distributed import LocalCluster, get_worker

    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.2)
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0", "processes": False}
    with LocalCluster(n_workers=0, threads_per_worker=2, **local) as dask:
        with pytest.raises(InputError, match="no workers"), cluster.on_cluster(dask.scheduler_address):
            pass
        dask.scale(1)
        dask.wait_for_workers(1)
        with cluster.on_cluster(dask.scheduler_address):
            addresses = Parallel(-1)(delayed(lambda: get_worker().address)() for _ in range(2))
        assert set(addresses) == {worker.address for worker in dask.workers.values()}

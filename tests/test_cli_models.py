"""The commands that start from a saved model."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rbfga import ModelFile, RBFNetwork, load_problem
from rbfga.network.encoding import Column, Encoding
from tests.commands import rbfga_in_empty_folder  # noqa: F401
from tests.networks import NETWORKS, direct_scores, numbers, random_network, rows_for

FRONT = tuple(
    replace(random_network(numbers(2), [{"units": units}]), held_out_error=1 / units) for units in (1, 2, 4, 8)
)
HISTORY = {"phase": ["a", "a"], "island": [0, 0], "evaluations": [5, 9], "train_rmse": [1.0, 0.1]}
ROWS = rows_for(FRONT[0], gaps=False).assign(y=np.arange(60.0))


@pytest.fixture(autouse=True)
def model_and_rows(rbfga):
    ModelFile(FRONT[2], FRONT, HISTORY).save("m.json")
    ROWS.to_csv("d.csv", index=False)


def save_with_rows(network, **options):
    network.save("m.json")
    rows = rows_for(network, **options)
    rows.to_csv("d.csv", index=False)
    return rows


def plots_in(folder):
    return {path.name for path in Path(folder).iterdir()}


def test_predict_matches_columns_by_name_and_keeps_every_row(rbfga):
    network = NETWORKS["categories and gaps"]
    rows = save_with_rows(network)
    rows.loc[7] = np.nan
    rows.iloc[:, ::-1].assign(id=[f"00{at}" for at in range(60)]).to_csv("d.csv", index=False, sep=";")
    outcome = rbfga("predict", "m.json", "d.csv", "--copy", "id")
    np.testing.assert_allclose(outcome.table["predicted_y"], direct_scores(network, rows)[:, 0], atol=1e-9)
    assert [line.split(",")[0] for line in outcome.out.splitlines()[:3]] == ["id", "000", "001"]
    assert outcome.table["outside"][rows["colour"] == "never seen"].all()
    assert "Missing cells" in outcome.err


def test_predict_marks_far_rows_and_widens_their_interval(rbfga):
    Path("d.csv").write_text("x0,x1\n0,0\n50,0\n")
    table = rbfga("predict", "m.json", "d.csv", "--std", "--interval", 0.9).table
    assert table["outside"].tolist() == [False, True]
    assert table["std_y"][0] == pytest.approx(0.1)
    assert table["upper_y"][0] - table["predicted_y"][0] == pytest.approx(0.1 * np.log(10))
    assert (table["upper_y"] - table["lower_y"]).diff()[1] > 1


def test_predict_gradient_columns_match_finite_differences(rbfga):
    network = NETWORKS["outputs"]
    rows = save_with_rows(network, gaps=False)
    table = rbfga("predict", "m.json", "d.csv", "--gradient").table
    above, below = (direct_scores(network, rows.assign(x2=rows["x2"] + step)) for step in (1e-5, -1e-5))
    np.testing.assert_allclose(table["d(b)/d(x2)"], (above - below)[:, 1] / 2e-5, atol=1e-6)


def test_predict_gives_labels_and_probabilities(rbfga):
    network = NETWORKS["text classes"]
    odds = np.exp(direct_scores(network, save_with_rows(network)))
    table = rbfga("predict", "m.json", "d.csv").table
    assert table["predicted_y"].tolist() == [network.classes[at] for at in odds.argmax(axis=1)]
    np.testing.assert_allclose(table["probability_bee"], odds[:, 1] / odds.sum(axis=1), atol=1e-9)
    assert rbfga("predict", "m.json", "d.csv", "--std").refused("probabilities")


def test_predict_one_row_with_another_point_of_the_front(rbfga):
    ROWS[:1].to_csv("d.csv", index=False)
    assert rbfga("predict", "m.json", "d.csv", "--centers", 3, "--out", "p.parquet").out == ""
    expected = direct_scores(FRONT[1], ROWS[["x0", "x1"]][:1])[:, 0]
    np.testing.assert_allclose(pd.read_parquet("p.parquet")["predicted_y"], expected)


def test_predict_takes_a_problems_test_rows(rbfga):
    random_network((Column("x", (0.0,)),)).save("m.json")
    assert len(rbfga("predict", "m.json", "sinc").table) == len(load_problem("sinc").y_test)


def test_a_model_of_an_array_takes_columns_in_order(rbfga):
    replace(FRONT[0], encoding=Encoding(numbers(2), named=False)).save("m.json")
    ROWS.set_axis(["a", "b", "c"], axis=1).to_csv("d.csv", index=False)
    outcome = rbfga("predict", "m.json", "d.csv")
    np.testing.assert_allclose(outcome.table["predicted_y"], direct_scores(FRONT[0], ROWS[["x0", "x1"]])[:, 0])
    assert "by position" in outcome.err


def test_front_prints_plots_and_picks(rbfga):
    chosen = [line.split() for line in rbfga("front", "m.json").out.splitlines() if "chosen" in line]
    assert [line[:2] for line in chosen] == [["4", "0.2500"]]
    assert plots_in("m-plots") == {"front.png"}
    assert rbfga("front", "m.json", "--centers", 2, "--out", "small.json", "--no-plots").status == 0
    np.testing.assert_equal(RBFNetwork.load("small.json").weights, FRONT[1].weights)
    assert len(ModelFile.load("small.json").front) == len(FRONT)


def test_plot_draws_what_it_can(rbfga):
    assert rbfga("plot", "m.json", "--format", "svg").status == 0
    assert plots_in("m-plots") == {"convergence.svg", "front.svg", "relevance.svg", "fit.svg"}
    network = NETWORKS["number classes"]
    rows = save_with_rows(network)
    rows.assign(y=network.predict(rows)).to_csv("d.csv", index=False)
    assert rbfga("plot", "m.json", "d.csv", "--out", "classes").status == 0
    assert plots_in("classes") == {"confusion.png", "relevance.png"}


def test_export_writes_beside_the_model(rbfga):
    from rbfga.export import export

    assert rbfga("export", "m.json", "--to", "python", "--centers", 1).status == 0
    assert Path("m.py").read_bytes() == export(FRONT[0], "python")
    assert rbfga("export", "m.json", "--to", "c", "--out", "-").out == export(FRONT[2], "c").decode()


def test_explore_writes_a_page_with_the_rows(rbfga):
    assert rbfga("explore", "m.json").status == rbfga("explore", "m.json", "d.csv", "--out", "rows.html").status == 0
    digits = f"{ROWS['x0'][3]:.12f}"[:9]
    assert digits in Path("rows.html").read_text()
    assert digits not in Path("m.html").read_text()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("predict m.json d.csv --out d.csv", "also an input"),
        ("predict m.json d.csv --out m.json", "also an input"),
        ("predict m.json d.csv --out absent/p.csv", "Cannot write"),
        ("predict m.json d.csv --interval 90", "0.9"),
        ("predict m.json absent.csv", "no file"),
        ("predict m.json sinc", "'x0'"),
        ("predict m.json .", "directory"),
        ("predict absent.json d.csv", "absent.json"),
        ("predict d.csv m.json", "not a model file"),
        ("front m.json --centers 2", "--out"),
        ("front m.json --centers 2 --out m.json", "also an input"),
        ("plot m.json --out d.csv", "is a file"),
        ("plot m.json --format doc", "png"),
        ("export m.json --to fortran", "python"),
        ("export m.json --to c --out m.json", "also an input"),
        ("explore m.json d.csv --out d.csv", "also an input"),
    ],
)
def test_refusals_name_the_cause_and_change_nothing(rbfga, command, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert rbfga(*command.split()).refused(cause)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"sklearn", "deap", "matplotlib", "pandas", "numpy"}),
        (["predict", "m.json", "d.csv", "--std", "--gradient"], {"sklearn", "deap", "matplotlib", "scipy"}),
    ],
)
def test_quick_commands_import_no_slow_library(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "rbfga", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip().split(".")[0] for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & unwanted


def test_a_closed_pipe_is_silent():
    pd.concat([ROWS] * 500).to_csv("d.csv", index=False)
    command = [sys.executable, "-m", "rbfga", "predict", "m.json", "d.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"predicted_y,outside\n"
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_one_line(rbfga):
    assert rbfga("predict", "m.json", "d.csv", "--out", "/dev/full").refused("No space left")

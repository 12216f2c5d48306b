"""Earlier files, settings and histories survive, and rows stay private."""

import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fits import regressor, table
from sklearn.model_selection import TimeSeriesSplit

from rbfga import Basis, ModelFile, RBFRegressor, Search
from rbfga.cli import checkpoints
from rbfga.estimators import trust
from tests.commands import rbfga_in_empty_folder  # noqa: F401

BARE = ("--effort", 0.02, "--jobs", 1, "--no-plots")
STRAY = [987.654, -43.21]


@pytest.fixture(autouse=True)
def rows(rbfga):
    X, y = table(60, noise=0.02)
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "run": np.arange(60) // 6, "y": y}).to_csv("d.csv", index=False)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("fit d.csv --method two-stage --no-plots", "model.json"),
        ("fit d.csv --resume m.json --no-plots", "m-resumed.json"),
        *((f"export m.json --to {to}", f"m.{to.replace('python', 'py')}") for to in ("python", "c", "js", "onnx")),
        ("explore m.json", "m.html"),
        ("front m.json", "m-plots/front.png"),
        ("plot m.json --format pdf", "m-plots/front.pdf"),
        ("compare sinc --seeds 1 --max-time 0.02 --jobs 1", "compare-sinc/summary.csv"),
    ],
)
def test_a_default_name_spares_a_users_file_and_can_be_rerun(rbfga, command, name):
    rbfga("fit", "d.csv", "--method", "two-stage", "--out", "m.json", *BARE)
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("import rbfga")
    assert rbfga(*command.split()).refused(name, "--out")
    assert Path(name).read_text() == "import rbfga"
    Path(name).unlink()
    assert [rbfga(*command.split()).status for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("image_format", ["png", "svg", "pdf"])
def test_earlier_models_are_kept_and_their_plots_are_not(rbfga, image_format):
    rbfga("fit", "d.csv", "--centers", 2, *BARE)
    rbfga("plot", "model.json", "--format", image_format)
    Path("model-plots/notes.txt").touch()
    for units in 3, 4:
        rbfga("fit", "d.csv", "--centers", units, *BARE)
    assert [ModelFile.load(path).network.n_centers for path in sorted(Path().glob("*.json"))] == [4, 2, 3]
    assert [path.name for path in Path("model-plots").iterdir()] == ["notes.txt"]


@pytest.mark.skipif(sys.platform == "win32", reason="has no /dev/stdout")
def test_standard_output_is_appended_to(rbfga):
    rbfga("fit", "d.csv", *BARE)
    Path("all.csv").write_text("before\n")
    with Path("all.csv").open("a") as stream:
        code = "from rbfga.cli import main; main('predict model.json d.csv --out /dev/stdout'.split())"
        start = f"import sys; sys.path[:0] = [{str(Path(__file__).parents[1])!r}]; "
        subprocess.run([sys.executable, "-c", start + code], stdout=stream, check=True)
    assert Path("all.csv").read_text() == "before\n" + rbfga("predict", "model.json", "d.csv").out


@pytest.mark.parametrize("holding", ["--groups 3", "--time-series"])
def test_the_hint_goes_on_with_the_same_search(rbfga, monkeypatch, holding):
    options = f"--method ga --centers 4 --no-bias --out m.json {holding}".split()
    with monkeypatch.context() as patch:
        patch.setattr(checkpoints.Checkpoints, "record", interrupting_once())
        outcome = rbfga("fit", "d.csv", *options, *BARE)
    assert outcome.status == 130
    assert rbfga(*shlex.split(outcome.err.splitlines()[-1])[1:]).status == 0
    assert rbfga("fit", "d.csv", "--resume", "m.json", "--out", "plain.json", "--no-plots").status == 0
    first = ModelFile.load("m.json")
    for later in map(ModelFile.load, ("m-resumed.json", "plain.json")):
        assert later.settings == first.settings and later.network.n_centers == 4
        count = len(first.history["evaluations"])
        assert later.history["evaluations"][:count] == first.history["evaluations"]
        assert later.history["evaluations"][count] > first.history["evaluations"][-1]
    rbfga("fit", "d.csv", "--resume", "m.json", "--centers", 5, "--shuffle", "--no-plots")
    assert ModelFile.load("m-resumed.json").settings == first.settings | {
        "n_centers": 5,
        "cv": {"splitter": "KFold", "n_splits": 8, "shuffle": True, "random_state": 0},
        "groups": None,
        "not_saved": [],
    }


def interrupting_once():
    calls = []

    def record(*_):
        calls.append(None)
        if len(calls) == 2:
            raise KeyboardInterrupt

    return record


def test_load_restores_the_parameters_and_warns_of_those_it_cannot():
    X, y = table()
    search = Search(effort=0.02, without=("tilt",), fitness=lambda a, b: np.abs(a - b).mean())
    model = regressor(3, basis=Basis("inverse-multiquadric", 2), cv=TimeSeriesSplit(3, gap=2), search=search)
    model.fit(X, y).save("m.json")
    loaded = RBFRegressor.load("m.json")
    assert repr(loaded) == repr(model.set_params(search=replace(search, fitness=None)))
    with pytest.warns(UserWarning, match="fitness"):
        loaded.set_params(warm_start=True).fit(X, y)


@pytest.mark.parametrize("seed", range(10))
def test_coverage_holds_ordinary_rows_and_nothing_of_a_stray(seed):
    rng = np.random.default_rng(seed)
    columns = rng.normal(size=(2, 200))
    columns[:, rng.integers(200)] = STRAY
    coverage = trust.cover(columns, np.ones(200), columns.mean(axis=1), columns.std(axis=1), (0, 1))
    assert coverage.counts.min() >= 5
    stored = np.vstack([coverage.low, coverage.high, coverage.offset + coverage.scale * coverage.means])
    assert np.abs(stored).max() < 7 and not np.isin(stored, columns).any()
    fresh = np.c_[rng.normal(size=(2, 1000)), STRAY, np.divide(STRAY, 2)]
    outside = coverage.remoteness(fresh, coverage.distances(fresh)) > 0.5
    assert outside[:-2].mean() < 0.03 and outside[-2:].all()


def test_a_small_update_leaves_no_summary_and_is_marked():
    model = regressor().fit(*table())
    before = model.network_
    model.partial_fit([STRAY], [9.0])
    assert model.network_.coverage is before.coverage and model.network_.errors is before.errors
    assert model.network_.centers_on_rows == before.centers_on_rows + 1


def test_commands_say_when_centres_are_rows(rbfga):
    def notices(*options):
        outcomes = [rbfga("fit", "d.csv", *options, *BARE), rbfga("explore", "model.json")]
        return ["training rows" in one.err for one in (*outcomes, rbfga("export", "model.json", "--to", "c"))]

    assert all(notices("--method", "exact"))
    assert ModelFile.load("model.json").network.centers_on_rows == 60
    assert all(notices("--method", "two-stage", "--init", "subset", "--centers", 5))
    assert not any(notices("--method", "two-stage", "--centers", 3))

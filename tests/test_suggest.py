import copy
import pickle
import runpy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from commands import rbfga_in_empty_folder  # noqa: F401
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from scipy.stats import qmc

from rbfga import InputError, RBFRegressor, Search
from rbfga.export import export

SQUARE = [(0.0, 1.0)] * 2


def latin(rows, inputs=2):
    return qmc.LatinHypercube(inputs, seed=0).random(rows)


def bump(X):
    return np.exp(-3 * np.square(X - [0.3, 0.6]).sum(axis=1))


def fit(X, y, **more):
    return RBFRegressor(search=Search(effort=0.3), random_state=0, **more).fit(X, y)


def reloaded(model, folder):
    model.save(folder / "model.json")
    return RBFRegressor.load(folder / "model.json")


@pytest.fixture(scope="module")
def dense():
    model = fit(latin(16), bump(latin(16)))
    assert model.network_.posterior
    return model


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.integers(1, 12), st.floats(-1e6, 1e6), st.floats(1e-3, 1e6), st.integers(-5, 5))
def test_a_first_design_is_a_latin_hypercube_within_its_bounds(runs, low, width, first):
    bounds = {"a": (low, low + width), "n": range(first, first + runs), "kind": ["x", "y"], "held": (3, 3)}
    design = RBFRegressor(random_state=0).suggest(runs, bounds)
    assert sorted(((design["a"] - low) / width * runs).astype(int)) == list(range(runs))
    assert sorted(design["n"]) == list(bounds["n"]) and (design["held"] == 3).all()
    assert abs((design["kind"] == "x").sum() - runs / 2) <= 0.5


@pytest.mark.parametrize("goal", ["explore", "minimize", "maximize"])
def test_a_batch_is_new_spread_out_and_the_same_after_loading(dense, goal, tmp_path):
    batch = dense.suggest(5, SQUARE, goal)
    assert batch.shape == (5, 2) and batch.min() >= 0 and batch.max() <= 1
    assert pdist(batch).min() > 0.1 and cdist(batch, latin(16)).min() > 1e-6
    assert cdist(dense.suggest(2, SQUARE, goal, pending=batch), batch).min() > 0.1
    if goal != "explore":
        best = [0.3, 0.6] if goal == "maximize" else [1, 0]
        assert batch[0] == pytest.approx(best, abs=0.2 if goal == "minimize" else 0.03)
        assert reloaded(dense, tmp_path).suggest(5, SQUARE, goal)[0] == pytest.approx(batch[0], abs=0.03)


def test_exploring_goes_where_no_run_is():
    X = latin(16) * [0.5, 1]
    assert (fit(X, np.sin(6 * X).sum(axis=1)).suggest(3, SQUARE)[:, 0] > 0.55).all()


def test_a_plane_proposes_its_corner_once_and_keeps_its_rows_private(tmp_path):
    X = latin(12)
    model = fit(X, X @ [1, -2])
    assert model.n_centers_ == 0 and X[0].tobytes() not in pickle.dumps(model)
    for one in model, reloaded(model, tmp_path):
        assert one.suggest(1, SQUARE, "minimize").tolist() == [[0, 1]]
    X = np.vstack([X, [0, 1]])
    assert model.partial_fit([[0, 1]], [-2]).suggest(1, SQUARE, "minimize").tolist() != [[0, 1]]
    assert reloaded(model, tmp_path).suggest(1, SQUARE, "minimize", X=X, y=X @ [1, -2]).tolist() != [[0, 1]]


def test_a_compact_network_of_noisy_rows_is_not_led_by_a_lucky_one(tmp_path):
    X = latin(200)
    model = fit(X, bump(X) + 0.1 * np.random.default_rng(0).normal(size=200), n_centers=3)
    for one in model, reloaded(model, tmp_path):
        assert one.suggest(1, goal="maximize")[0] == pytest.approx([0.3, 0.6], abs=0.12)
        assert pdist(one.suggest(4)).min() > 0.1


def test_limits_hold_the_optimum_back():
    X = pd.DataFrame(latin(20), columns=["a", "b"])
    model = fit(X, pd.DataFrame({"load": np.hypot(X.a + 1, X.b + 1), "gain": X.a + X.b}))
    runs = model.suggest(3, SQUARE, "maximize", limits={"load": (None, 1.5 * 2**0.5)})
    assert list(runs) == ["a", "b"] and (np.hypot(runs.a + 1, runs.b + 1) < 1.51 * 2**0.5).all()
    assert runs.iloc[0].sum() == pytest.approx(1, abs=0.02)
    with pytest.raises(InputError, match="Name the target"):
        model.suggest(goal="minimize")


def test_discrete_inputs_run_out_and_a_new_category_is_tried():
    X = pd.DataFrame({"n": [1, 2, 3, 4, 1, 2], "kind": list("aaaabb")})
    model = fit(X, X.n**2 + (X.kind == "b"))
    with pytest.warns(UserWarning, match="Only 2"):
        assert sorted(model.suggest(5, goal="minimize").to_numpy().tolist()) == [[3, "b"], [4, "b"]]
    with pytest.raises(InputError, match="Every run"):
        model.suggest(1, {"kind": ["a"]})
    assert model.suggest(1, {"kind": list("abc")})["kind"][0] == "c"
    assert model.suggest(1, {"n": (1.0, 4.0), "kind": ["a"]})["n"][0] % 1


def test_a_periodic_optimum_is_found_across_the_seam():
    X = latin(18) * [360, 1]
    model = fit(X, np.square(X[:, 1] - 0.5) - np.cos(np.radians(X[:, 0] + 2)), periods={0: 360})
    assert model.suggest(2, goal="minimize")[0] == pytest.approx([358, 0.5], abs=1)


@pytest.mark.parametrize("more", [{}, {"n_centers": 4}])
def test_failed_runs_are_avoided_and_outside_wherever_the_model_goes(more, tmp_path):
    X = latin(40)
    failed = np.hypot(*(X - [0.3, 0.6]).T) < 0.25
    model = fit(X[~failed], bump(X[~failed]), **more).mark_failed(X[failed])
    (tmp_path / "model.py").write_bytes(export(model.network_, "python"))
    assert runpy.run_path(tmp_path / "model.py")["outside"](X.tolist()) == failed.tolist()
    for one in model, reloaded(model, tmp_path):
        for goal in "explore", "maximize":
            batch, knows_runs = one.suggest(4, SQUARE, goal), one is model or one.network_.posterior
            assert cdist(batch, X[failed]).min() > 0.03 and np.hypot(*(batch - [0.3, 0.6]).T).min() > 0.15
            assert not knows_runs or not failed[cdist(batch, X).argmin(axis=1)].any()
        updated = copy.deepcopy(one).partial_fit([[0.9, 0.1]], bump(np.array([[0.9, 0.1]])))
        assert updated.network_.outside(X).tolist() == failed.tolist()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"n_runs": 0}, "from 1 to 500"),
        ({"goal": "best"}, "explore, minimize"),
        ({"bounds": [(0, 1)]}, "1 bounds for 2"),
        ({"bounds": {"z": (0, 1)}}, "no input"),
        ({"limits": {"y": 3}}, "open end"),
        ({"target": "z"}, "no output"),
        ({"X": [[0, 0]]}, "both"),
    ],
)
def test_refusals(dense, arguments, cause):
    with pytest.raises(InputError, match=cause):
        dense.suggest(**arguments)


def test_the_loop_with_a_spreadsheet(rbfga):
    options = "--bounds", "speed=1:9", "--bounds", "blades=2:8", "--whole", "blades", "--effort", 0.3, "--runs"
    aim = "--target", "mass", "--limit", "stress<=30", "--goal", "minimize"
    runs = pd.DataFrame()
    for count in 12, 3, 3:
        runs = pd.concat([runs, rbfga("suggest", "runs.csv", *options, count, *aim).table])
        results = {"mass": (runs.speed - 5) ** 2 + runs.blades, "stress": 20 * runs.speed / runs.blades}
        runs = runs.assign(**{name: values.where(runs.speed < 7.5) for name, values in results.items()})
        runs.to_csv("runs.csv", index=False)
    assert list(runs) == ["speed", "blades", "stress", "mass"] and runs.blades.dtype == int
    assert not runs.duplicated().any() and runs.mass[runs.stress <= 30].min() == pytest.approx(3.25, abs=0.05)
    fitted = rbfga("fit", "runs.csv", "--ignore", "stress", "--no-plots", "--effort", 0.3)
    assert "failed runs" in fitted.err
    assert rbfga("predict", "model.json", "runs.csv").table["outside"].tolist() == runs.mass.isna().tolist()


def test_unmeasured_rows_of_a_noisy_table_are_not_outside(rbfga):
    X, rng = latin(150), np.random.default_rng(0)
    y = np.where(rng.random(150) < 0.2, np.nan, bump(X) + 0.1 * rng.normal(size=150))
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y}).to_csv("table.csv", index=False)
    assert "failed" not in rbfga("fit", "table.csv", "--no-plots", "--centers", 3, "--effort", 0.1).err
    assert not rbfga("predict", "model.json", "table.csv").table["outside"].any()


def test_rows_are_appended_as_the_sheet_writes_them(tmp_path):
    lines = ["Versuch 3", "", "Nr;Größe;Anteil;Datum;Dauer;Stoff;Ergebnis"]
    for row, (a, b) in enumerate(latin(10), 1):
        cells = f"{row};{a - 2:.2f} mm;{50 * b:.1f}%;{12 + row}/03/2024;{row % 4}:15;{'ÖÄ'[row % 2]}l;{a + b:.3f}"
        lines.append(cells.replace(".", ","))
    (path := tmp_path / "runs.csv").write_bytes(old := "\r\n".join(lines).encode("cp1252"))
    with path.open("ab") as file:
        command = "suggest", path, "--runs", "2", "--bounds", "Anteil=10%:20%", "--centers", "1", "--effort", "0.1"
        subprocess.run([sys.executable, "-m", "rbfga", *command], stdout=file, check=True)
    first, *new, last = path.read_bytes().removeprefix(old).decode("cp1252").split("\r\n")
    assert first == last == "" and [line[:3] for line in new] == ["11;", "12;"]
    assert pd.Series(new).str.fullmatch(r"\d+;-1(,\d+)? mm;(1\d|20)(,\d+)?%;[12]\d/03/2024;\d:\d\d;[ÖÄ]l;").all()


def test_a_header_alone_or_only_failed_rows_get_a_design(rbfga, tmp_path):
    (tmp_path / "runs.csv").write_text("a;note;y\n")
    assert rbfga("suggest", "runs.csv", "--bounds", "a=2").out == "a;note;y\n2;;\n"
    (tmp_path / "runs.csv").write_text("a,y\n1,\n3,\n")
    assert rbfga("suggest", "runs.csv", "--bounds", "a=1,2,3").out == "a,y\n2,\n"
    assert rbfga("suggest", "new.csv", "--bounds", "kind=@sum,@sum").out == "kind,result\n'@sum,\n"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["absent.csv"], "--bounds"),
        (["absent.csv", "--bounds", "a=2:1"], "low end"),
        (["absent.csv", "--bounds", "a"], "speed=1:9"),
        (["runs.csv", "--limit", "y=3"], "stress<=200"),
        (["runs.csv", "--out", "runs.csv"], "overwritten"),
        (["runs.csv", "--target", "b", "--target", "y", "--goal", "minimize"], "Only one"),
    ],
)
def test_the_command_refuses(rbfga, tmp_path, options, cause):
    (tmp_path / "runs.csv").write_text("a,b,y\n1,2,3\n2,1,5\n")
    assert rbfga("suggest", *options).refused(cause)


def test_a_noisy_minimum_is_sought_although_runs_crowd_around_it():
    x = np.linspace(0, 1, 120)
    y = -np.exp(-np.square((x - 0.3) / 0.1)) + np.random.default_rng(0).normal(0, 0.15, 120)
    (run,) = RBFRegressor(random_state=0).fit(x[:, None], y).suggest(1, goal="minimize")
    assert abs(run[0] - 0.3) < 0.05 and run[0] not in x


def mass_and_stress(X):
    return np.c_[X.sum(axis=1), 1 / (0.2 + X[:, 0]) + 1 / (0.2 + X[:, 1])]


def test_no_run_is_spent_where_a_limit_is_known_to_break():
    X = latin(14)
    for _ in range(4):
        new = fit(X, mass_and_stress(X)).suggest(4, SQUARE, "minimize", limits={1: (None, 3)})
        X = np.vstack([X, new])
    mass, stress = mass_and_stress(X[18:]).T
    assert stress.max() < 3.05 and mass[stress <= 3].min() == pytest.approx(2 * (2 / 3 - 0.2), abs=0.005)


def test_a_limit_that_cannot_be_kept_is_broken_least():
    new = fit(latin(20), mass_and_stress(latin(20))).suggest(3, SQUARE, "minimize", limits={1: (None, 1)})
    assert mass_and_stress(new)[:, 1].max() < 1.1 * 2 / 1.2


def test_a_run_that_lacks_a_limited_output_has_failed():
    X = latin(20)
    y = np.c_[X.sum(axis=1), np.where(X.sum(axis=1) < 0.7, np.nan, 1 + X[:, 0])]
    new = fit(X, y).suggest(3, SQUARE, "minimize", limits={1: (None, 5)})
    assert not np.isnan(y[cdist(new, X).argmin(axis=1), 1]).any()


def test_a_limit_still_guides_when_a_held_input_is_freed():
    X = np.c_[latin(16), np.full(16, 0.5)]
    new = fit(X, mass_and_stress(X)).suggest(3, [(0.0, 1.0)] * 3, "minimize", limits={1: (None, 3)})
    assert mass_and_stress(new)[:, 1].max() < 3.1


def test_exploring_goes_where_left_out_runs_were_missed():
    def ripples(X):
        return X.sum(axis=1) + 0.3 * np.exp(-20 * np.square(X - 0.25).sum(axis=1)) * np.sin(25 * X[:, 0])

    new = fit(latin(40), ripples(latin(40)), link="identity").suggest(12, SQUARE)
    assert (new < 0.5).all(axis=1).sum() >= 5  # of the 3 that an even spread would give

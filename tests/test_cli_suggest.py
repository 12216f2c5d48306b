"""`rbfga suggest` on the tables that engineers keep."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import qmc

from rbfga import InputError, RBFRegressor
from rbfga.cli import main
from rbfga.cli.options import Columns, Wishes
from rbfga.cli.ranges import limits_for
from rbfga.cli.roles import roles_of
from rbfga.tables import read_table
from rbfga.tables.continuing import empty_table, next_numbers
from tests.commands import rbfga_in_empty_folder  # noqa: F401

QUICK = "--centers", 1, "--effort", 0.05, "--jobs", 1
SQUARE = "--bounds", "a=0:1", "--bounds", "b=0:1"


def runs(count=12):
    a, b = qmc.LatinHypercube(2, seed=0).random(count).T
    return pd.DataFrame({"a": a, "b": b, "stress": 100 * (2 - a - b), "mass": a + 2 * b})


def saved(frame, path="runs.csv"):
    frame.to_csv(path, index=False)
    return path


def led_by(name, cells):
    return pd.concat([pd.DataFrame({name: cells}), runs(len(cells))], axis=1)


def roles(frame, folder, bounds=None, **columns):
    table = read_table(saved(frame, folder / "runs.csv"))
    return table, roles_of(table, Columns(**columns), Wishes(bounds=bounds))


@pytest.fixture
def asked(monkeypatch):
    """The arguments of the last call of the model's `suggest`."""
    given, suggest = {}, RBFRegressor.suggest

    def recording(*arguments, **named):
        given.update(named)
        return suggest(*arguments, **named)

    monkeypatch.setattr(RBFRegressor, "suggest", recording)
    return given


@pytest.mark.parametrize(
    ("name", "cells", "following"),
    [
        ("Run #", [1, 2, 3, 4], 5),
        ("DP", [0, 1, 2, 3], 4),
        ("Essai", [1, 2, 4, 5, 6, 9], 10),
        ("Essai", [4, 7, 1, 2, 6, 3], 8),
        ("Essai", list(range(101, 113)), 113),
        ("run", [5, 40, 12, 12], 41),
        ("Design point", [1, 2, 3, None], 4),
        ("Lauf", [None] * 4, 5),
        ("name", ["R001", "R003", "R002", "R004"], "R005"),
        ("case", ["wing_8.dat", "wing_9.dat", "wing_3.dat"], "wing_10.dat"),
    ],
)
def test_a_run_number_is_no_input_and_counts_on(tmp_path, name, cells, following):
    table, found = roles(led_by(name, cells), tmp_path)
    assert found.unbounded == ["a", "b", "stress"]
    assert [next_numbers(column, table, None, 1) for column in found.numbered] == [[following]]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("blades", range(2, 9)),
        ("rpm", range(1000, 13000, 1000)),
        ("cores", [1, 2, 4, 8, 16]),
        ("plies", [1, 2, 3, 1, 2, 3]),
        ("teeth", np.random.default_rng(0).permutation(range(20, 32))),
        ("angle [deg]", range(12)),
        ("Reynolds number", [1200, 5300, 2100, 800]),
        ("DP", [120, 340, 95, 410]),
        ("bolt", ["M4", "M5", "M6", "M8"]),
    ],
)
def test_a_swept_input_is_no_run_number(tmp_path, name, cells):
    _, found = roles(led_by(name, cells), tmp_path)
    assert not found.numbered and name in found.unbounded


def test_a_count_is_an_input_if_declared_or_alone_in_varying(tmp_path):
    frame = led_by("plies", range(1, 7))
    assert roles(frame, tmp_path)[1].numbered
    assert not roles(frame, tmp_path, keep=["plies"])[1].numbered
    assert not roles(frame, tmp_path, bounds=["plies=1:9"])[1].numbered
    assert not roles(frame.assign(a=2, b=3, stress=4), tmp_path)[1].numbered


def test_remarks_are_neither_inputs_nor_the_target(tmp_path):
    frame = runs().assign(status="ok", mesh=["coarse", "fine"] + [None] * 10)
    _, found = roles(frame, tmp_path)
    assert found.aim == "mass" and list(found.left_out) == ["status", "mesh"]
    assert list(roles(frame, tmp_path, keep=["mesh"])[1].left_out) == ["status"]


def test_a_sorted_sheet_with_a_note_on_a_failed_run(rbfga):
    frame = led_by("Sim", range(1, 13)).drop(4).assign(why=None)
    frame.loc[7, ["stress", "mass", "why"]] = np.nan, np.nan, "tangled mesh"
    frame = frame.sort_values("mass", ignore_index=True)
    new = rbfga("suggest", saved(frame), "--limit", "70<=stress<=110", "--goal", "maximize", "--runs", 2, *QUICK)
    assert new.table["Sim"].tolist() == [13, 14]
    assert list(new.table.dropna(axis=1, how="all")) == ["Sim", "a", "b"]
    best = frame.mass[frame.stress.between(70, 110)].idxmax()
    assert best != frame.mass.idxmax() and f"on line {best + 2}: 'mass' {frame.mass[best]:.6g};" in new.err
    assert f"Bounds: 'a' {frame.a.min():.6g} to {frame.a.max():.6g};" in new.err


def test_runs_that_are_expected_to_break_a_limit_are_counted(rbfga):
    options = "--bounds", "a=0,1", "--bounds", "b=0,1", "--runs", 4, "--effort", 0.05, "--jobs", 1
    said = rbfga("suggest", saved(runs()), "--limit", "stress<=50", *options).err
    assert "3 of the 4 new run(s) are expected to break a limit, on 'stress'" in said  # all corners but (1, 1)
    assert "break" not in rbfga("suggest", "runs.csv", "--limit", "stress<=250", *options).err


@pytest.mark.parametrize(
    ("start", "options", "expected"),
    [
        ("", ["--decimal", ","], "a;result\n1,5;\n"),
        ("", ["--separator", "tab"], "a\tresult\n1.5\t\n"),
        ("", ["--separator", "space"], "a result\n1.5 NA\n"),
        ("", ["--decimal", ",", "--separator", ","], 'a,result\n"1,5",\n'),
        ("", ["--target", "Maß", "--encoding", "cp1252"], "a,Maß\n1.5,\n"),
        ("", ["--ignore", "note", "--ignore", "run", "--gradient", "dy/da"], "run,a,result,dy/da,note\n1,1.5,,,\n"),
        ("DP;a;y;Notiz\n", ["--decimal", ","], "1;1,5;;\n"),
        ("speed,a,y\n", [], ",1.5,\n"),
    ],
)
def test_a_first_design_is_written_as_asked(rbfga, monkeypatch, start, options, expected):
    Path("runs.csv").write_text(start)
    arguments = "suggest", "runs.csv", "--bounds", "a=1.5", *options
    assert rbfga(*arguments).out == start + expected
    with Path("runs.csv").open("a") as file, monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(sys, "stdout", file)
        main(arguments)
    assert Path("runs.csv").read_text("cp1252") == start + expected


def test_a_first_design_keeps_clear_of_pending_runs(rbfga):
    Path("runs.csv").write_text("run,a,b,y\n")
    first = rbfga("suggest", "runs.csv", *SQUARE, "--runs", 4, "--pending", "runs.csv").table
    second = rbfga("suggest", "runs.csv", *SQUARE, "--runs", 4, "--pending", saved(first, "queue.csv")).table
    assert second.run.tolist() == [5, 6, 7, 8] and cdist(first[["a", "b"]], second[["a", "b"]]).min() > 0.2
    assert "4 count as failed" in rbfga("suggest", saved(first), *SQUARE).err
    assert "failed" not in rbfga("suggest", "runs.csv", *SQUARE, "--pending", "queue.csv").err
    for empty in "", "a,b\n":
        Path("queue.csv").write_text(empty)
        assert "4 count as failed" in rbfga("suggest", "runs.csv", *SQUARE, "--pending", "queue.csv").err


def test_pending_rows_have_not_failed(rbfga, asked):
    frame = runs().drop(columns="stress")
    frame.loc[9:, "mass"] = np.nan
    queue = pd.concat([frame.loc[[0, 10, 11], ["b", "a"]], pd.DataFrame({"b": [0.5], "a": [0.25]})])
    assert rbfga("suggest", saved(frame), "--pending", saved(queue, "queue.csv"), *QUICK).status == 0
    assert asked["pending"].to_numpy() == pytest.approx(queue[["a", "b"]][1:].to_numpy())  # the first has finished
    assert asked["X"][asked["y"].mass.isna()].to_numpy() == pytest.approx(frame.loc[[9], ["a", "b"]].to_numpy())
    assert rbfga("suggest", "runs.csv", "--pending", "runs.csv", *QUICK).status == 0
    assert len(asked["pending"]) == 3 and asked["y"].mass.notna().all()


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        (["50<=t1<=100"], {"t1": [50, 100]}),
        (["1e2 > t1 ≥ -5"], {"t1": [-5, 100]}),
        (["50<=t1"], {"t1": [50, np.inf]}),
        (["t4?<=0.1", "t40<=3", "0<t41"], {"t40": [-np.inf, 0.1], "t41": [0, 0.1]}),
        (["t1:t40>=2", "4<1"], {"t1": [2, np.inf], "t40": [2, np.inf], "p>5um": [-np.inf, 1]}),
        (["p>5um<=7"], {"p>5um": [-np.inf, 7]}),
    ],
)
def test_limits(rules, expected):
    assert limits_for(rules, empty_table(["t1", "t40", "t41", "p>5um"]), {}) == expected


def test_a_limit_on_an_input_points_to_bounds(tmp_path, capsys):
    frame = led_by("run", range(1, 13))
    frame.loc[3, ["stress", "mass"]] = np.nan
    table = read_table(saved(frame, tmp_path / "runs.csv"))
    for rule, sign in {"a<=1": "among the inputs", "b<=1": "even where the target is not", "stress<=1": ""}.items():
        roles_of(table, Columns(["mass"], ["stress"] if rule[0] != "s" else None), Wishes(limit=[rule]))
        said = capsys.readouterr().err
        assert sign in said and ("--bounds" in said) == bool(sign)
    assert roles_of(table, Columns(), Wishes(limit=["stress:mass<=1"])).aim == "b"
    assert "If it is an input, give it --bounds" in capsys.readouterr().err
    assert roles_of(table, Columns(ignore=["stress"]), Wishes(limit=["mass<=1"], bounds=["b=0:1"])).aim == "mass"
    for wishes in Wishes(limit=["a<=1"], bounds=["a=0:2"]), Wishes(limit=["a:stress<=1"]):
        with pytest.raises(InputError, match="give it --bounds"):
            roles_of(table, Columns(), wishes)


def test_one_command_with_gradients_serves_in_every_round(rbfga):
    options = *SQUARE, "--target", "lift", "--gradient", "d*/d*", "--effort", 0.05, "--jobs", 1, "--runs"
    first = rbfga("suggest", "runs.csv", *options, 5).table
    assert list(first) == ["a", "b", "lift", "d(lift)/d(a)", "d(lift)/d(b)"]
    a, b = first.a, first.b
    results = {"lift": a * b, "d(lift)/d(a)": b, "d(lift)/d(b)": a, "drag": a - b, "ddrag/da": 1, "ddrag/db": -1}
    second = rbfga("suggest", saved(first.assign(**results)), "--ignore", "drag", *options, 1)
    expected = float(second.err.partition("Expected 'lift': ")[2].split()[0])
    assert expected == pytest.approx(second.table.a[0] * second.table.b[0], abs=0.02)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["runs.csv", "--limit", "1<=stress>=2"], "50<=stress<=200"),
        (["runs.csv", "--limit", "stress<=high"], "--limit on 'stress'"),
        (["queue.csv", "--limit", "mass<=1"], "none in 'why'"),
        (["header.csv"], "--bounds"),
        (["runs.csv", "--pending", "absent.csv"], "for --pending"),
        (["new.csv", *SQUARE, "--pending", "queue.csv"], "--pending: The model needs the column 'b'"),
        (["new.csv", *SQUARE, "--limit", "t*<=1"], "header"),
        (["new.csv", *SQUARE, "--decimal", ";"], "--decimal"),
    ],
)
def test_refusals(rbfga, options, cause):
    saved(runs())
    saved(runs()[["a", "mass"]].assign(why=None), "queue.csv")
    saved(runs()[:0], "header.csv")
    assert rbfga("suggest", *options).refused(cause)

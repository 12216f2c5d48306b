"""A model holds new rows to the way in which its columns were written, on the command line and in Python."""

import datetime
import json
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fits import regressor, table
from numpy.testing import assert_allclose, assert_array_equal
from openpyxl.utils.datetime import to_excel

from rbfga import InputError, RBFNetwork, RBFRegressor
from rbfga.network.notation import Notation
from tests.commands import rbfga_in_empty_folder  # noqa: F401
from tests.networks import category, numbers, random_network

QUICK = "--method", "two-stage", "--centers", 5, "--jobs", 1, "--no-plots"
DAYS = pd.date_range("2024-03-01", periods=12)
MARCH_10 = to_excel(datetime.date(2024, 3, 10))


def rows(cell, top="x,y"):
    return top + "\n" + "".join(f"{cell.format(at)}{top[1]}{at * at}\n" for at in range(1, 10))


# The training file and its options; files to predict, each with the value that it means or a word of its refusal.
FITS = {
    "kg": (rows("{}00 kg"), [], {"x\n500kg": 500, "x\n500": 500, "x\n500 g": "kg", "x\n[g]\n500": "kg", "x\n5%": "kg"}),
    "degrees": (rows("{} °C"), [], {"x\n5°C": 5, "x\n50 °F": "°C"}),
    "row of units": (rows("{}", "x,y\n(kg),m"), [], {"x\nkg\n5": 5, "x\n5 kg": 5, "x\ng\n5": "kg", "x\n5 g": "kg"}),
    "row of percent": (rows("{}", "x,y\n%,m"), [], {"x\n5": 5, "x\n5%": "unit"}),
    "bare": (rows("{}.5"), [], {"x\n5,5": 5.5, "x\n50%": "unit", "x\n2024-01-01": "number", "x\n1:30": "number"}),
    "point": (rows("{}.5"), [], {"x\tz\n2.500\t1": 2.5, "x;z\n2,500;1": "--decimal", "x;z\n2,500;1,5": "--decimal"}),
    "percent": (rows("{}0%"), [], {"x\n50 %": 0.5, "x\n0": 0, "x\n50": "percent", "x\n0.5": "percent"}),
    "thousands": (rows("{}.500", "x;y"), ["--decimal", ","], {"x\n2.500": 2500, "x,z\n2.500,1": 2500}),
    "comma": (rows("{},5", "x;y"), [], {"x\n2,500": 2.5, "x\n2.5": 2.5, "x\n2.500": "--decimal"}),
    "month first": (
        rows("03.0{}.2024"),
        ["--month-first"],
        {"x\n03.10.2024": MARCH_10, "x\n03/10/24": MARCH_10, "x\n25.03.2024": "order", "x\n2024": "date"},
    ),
    "day first": (rows("2{}/03/2024"), [], {"x\n10/03/2024": MARCH_10, "x\n2024-03-10": MARCH_10}),
    "no order": (rows("2024-03-0{}"), [], {"x\n10/03/2024": "--day-first"}),
    "clock": (rows("{}:00:10"), [], {"x\n1:30:00": 1.5, "x\n56:52": "h:mm:ss", "x\n90": "time"}),
}


@pytest.mark.parametrize("name", FITS)
def test_new_rows_are_read_as_the_training_file_was(rbfga, name):
    text, options, cases = FITS[name]
    Path("old.csv").write_text(text)
    assert rbfga("fit", "old.csv", *QUICK, *options).status == 0
    assert rbfga("fit", "old.csv", "--resume", "model.json", "--out", "again.json", *QUICK).status == 0
    network = RBFNetwork.load("model.json")
    assert RBFNetwork.load("again.json").encoding.columns[0].notation == network.encoding.columns[0].notation
    for new, meaning in cases.items():
        Path("new.csv").write_text(new + "\n")
        outcome = rbfga("predict", "model.json", "new.csv")
        if isinstance(meaning, str):
            assert outcome.refused("'x'", meaning), (new, outcome)
        else:
            assert outcome.table["predicted_y"].tolist() == pytest.approx([network.predict([meaning])]), new


def test_an_option_overrides_what_the_model_remembers(rbfga):
    Path("old.csv").write_text(rows("2{}/03/2024"))
    Path("new.csv").write_text("x\n03/10/2024\n")
    rbfga("fit", "old.csv", *QUICK)
    predicted = rbfga("predict", "model.json", "new.csv", "--month-first").table["predicted_y"]
    assert_allclose(predicted, RBFNetwork.load("model.json").predict([MARCH_10]))


@pytest.mark.parametrize("command", [["plot", "model.json"], ["explore", "model.json"], ["fit", "--resume=model.json"]])
def test_targets_are_held_to_their_unit(rbfga, command):
    Path("old.csv").write_text(rows("{}", "x,y\nm,kg"))
    Path("new.csv").write_text(rows("{}", "x,y\nm,g"))
    rbfga("fit", "old.csv", *QUICK)
    assert rbfga(*command, "new.csv").refused("'y'", "'g'", "'kg'")


def test_a_model_that_remembers_nothing_reads_a_file_by_itself(rbfga):
    random_network(numbers(2)).save("m.json")
    document = json.loads(Path("m.json").read_text())
    del document["checksum"], document["settings"], document["network"]["encoding"]["targets"]
    for column in document["network"]["encoding"]["columns"]:
        del column["notation"]
    Path("m.json").write_text(json.dumps(document | {"version": 1}))
    Path("new.csv").write_text("x0,x1\n50%,1:30\n")
    network = RBFNetwork.load("m.json")
    assert_allclose(rbfga("predict", "m.json", "new.csv").table.iloc[:, 0], network.predict([[0.5, 1.5]]))
    frame = pd.DataFrame({"x0": [0.5], "x1": pd.to_timedelta(["90min"])})
    assert_array_equal(network.predict(frame), network.predict([[0.5, 1.5]]))


@pytest.mark.parametrize("last", ["average,2", "max,2", "Total,2", "very high indeed,"])
def test_no_row_to_predict_is_taken_for_a_total(rbfga, last):
    random_network((category("kind", ["low", "high", "average"]), *numbers(1))).save("m.json")
    Path("new.csv").write_text(f"kind,x0\nlow,1\nhigh,3\n{last}\n\nSource: our lab\n")
    assert len(rbfga("predict", "m.json", "new.csv").table) == 3


def test_a_first_row_to_predict_is_not_taken_for_units(rbfga):
    random_network((category("grade", ["1", "2", "A"]),)).save("m.json")
    Path("new.csv").write_text("grade\nA\n1\n2\n")
    assert rbfga("predict", "m.json", "new.csv").refused("unit or a category")


def test_a_failed_run_is_told_how_to_be_marked(rbfga):
    Path("old.csv").write_text(rows("{}") + "10,FAILED\n")
    outcome = rbfga("fit", "old.csv", *QUICK)
    assert outcome.refused("Line 11", "failed run") and "classification" not in outcome.err


def test_copies_are_exact(rbfga):
    random_network(numbers(1)).save("m.json")
    moment = datetime.datetime(2024, 1, 5, 12, tzinfo=datetime.timezone(datetime.timedelta(hours=2)))
    cells = {"id": 1234567890123456789, "at": moment, "sum": Decimal("1.10"), "took": datetime.timedelta(hours=30)}
    source = pa.table({"x0": [1, 2]} | {name: [cell, None] for name, cell in cells.items()} | {"tag": [" a", "b"]})
    pq.write_table(source, "new.parquet")
    copies = [f"--copy={name}" for name in source.column_names]
    rbfga("predict", "m.json", "new.parquet", *copies, "--out", "p.parquet")
    assert pq.read_table("p.parquet").select(source.column_names).equals(source)
    line = rbfga("predict", "m.json", "new.parquet", *copies).out.splitlines()[1]
    assert line.startswith("1,1234567890123456789,2024-01-05 12:00:00.000000+0200,1.10,30:00:00, a,")
    rbfga("predict", "m.json", "new.parquet", *copies, "--out", "p.xlsx")
    _, first, second = openpyxl.load_workbook("p.xlsx").active.values
    assert first[:6] == (1, "1234567890123456789", "2024-01-05 12:00:00+02:00", 1.1, cells["took"], " a")
    assert second[:6] == (2, None, None, None, None, "b")


def test_a_sheets_cells_are_copied_with_their_types(rbfga):
    random_network(numbers(1)).save("m.json")
    book, cells = openpyxl.Workbook(), [1.234, "007", datetime.datetime(2024, 1, 5, 6), None, 1234567890123, True]
    for row in [("x0", "id"), *enumerate(cells)]:
        book.active.append(row)
    book.save("new.xlsx")
    rbfga("predict", "m.json", "new.xlsx", "--copy=id", "--out", "p.xlsx")
    assert [row[0] for row in openpyxl.load_workbook("p.xlsx").active.values][1:] == cells
    lines = rbfga("predict", "m.json", "new.xlsx", "--copy=id").out.splitlines()[1:]
    assert [line.split(",")[0] for line in lines] == ["" if cell is None else str(cell) for cell in cells]


@pytest.mark.parametrize("count", [1, 3000])
def test_a_workbook_on_a_full_disk_is_one_error(tmp_path, count):
    pytest.importorskip("resource")
    random_network(numbers(1)).save(tmp_path / "m.json")
    (tmp_path / "new.csv").write_text("x0\n" + "0.5\n" * count)
    code = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (2000, 2000)); from rbfga.cli import main; main()"
    files = tmp_path / "m.json", tmp_path / "new.csv", "--out", tmp_path / "p.xlsx"
    run = subprocess.run([sys.executable, "-B", "-c", code, "predict", *files], capture_output=True, text=True)
    assert run.returncode == 1 and run.stderr.startswith("Error: ") and run.stderr.count("\n") == 1, run.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.json", "new.csv"]


def test_python_agrees_with_the_command_line_on_dates_and_durations(rbfga):
    Path("old.csv").write_text("day,took,y\n" + "".join(f"{d.date()},{d.day % 5}:30,{d.day}\n" for d in DAYS))
    rbfga("fit", "old.csv", *QUICK)
    model, expected = RBFRegressor.load("model.json"), rbfga("predict", "model.json", "old.csv").table["predicted_y"]
    frame = pd.DataFrame({"day": DAYS, "took": pd.to_timedelta(DAYS.day % 5 + 0.5, "h")})
    plain = np.c_[[to_excel(day) for day in DAYS.to_pydatetime()], DAYS.day % 5 + 0.5]
    for X in (
        frame,
        frame.astype({"day": "M8[s]", "took": "m8[ms]"}),
        frame.assign(day=DAYS.tz_localize("UTC").tz_convert("Asia/Tokyo")),
        frame.assign(day=DAYS.date, took=(DAYS[0] + frame["took"]).dt.time),
        frame.convert_dtypes(dtype_backend="pyarrow"),
        frame.to_numpy().tolist(),
        pa.table(frame),
    ):
        assert_allclose(model.predict(X), expected)
        assert_allclose(model.gradient(X), model.gradient(plain))
        assert_allclose(model.network_.predict(X[:1]), expected[:1])
    assert_array_equal(model.predict(frame.assign(day=pd.NaT)), model.predict(frame.assign(day=np.nan)))
    with pytest.raises(InputError, match="'took' holds dates"):
        model.predict(frame.assign(took=DAYS))


@pytest.mark.parametrize("unit", ["s", "ns"])
@pytest.mark.parametrize("wrap", [np.asarray, pd.Series, pd.Index, pd.DataFrame, pa.array, list])
def test_a_fit_takes_dates_and_durations(unit, wrap):
    hours, X = np.arange(12.0), DAYS.to_numpy(f"M8[{unit}]")[:, None]
    y = hours.astype("m8[h]").astype(f"m8[{unit}]")
    model = regressor(method="exact").fit(X, wrap(y))
    assert_allclose(model.predict([[MARCH_10]]).ravel(), 9, atol=1e-3)
    assert model.score(X, wrap(y)) == pytest.approx(1)
    assert model.network_.encoding.targets == (Notation("time"),)
    with pytest.raises(InputError, match="y holds dates"):
        model.partial_fit(X, DAYS)
    y[3] = np.timedelta64("NaT")
    with pytest.raises(InputError, match="NaN"):
        model.fit(X, wrap(y))


@pytest.mark.parametrize("dtype", ["string", object, pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))])
def test_text_of_digits_is_a_category(dtype):
    X = pd.DataFrame({"code": pd.Series(["01", "02", "10", None] * 3, dtype=dtype)})
    model = regressor(method="exact").fit(X, [1, 5, 2, 7] * 3)
    assert model.network_.encoding.columns[0].levels == ("01", "02", "10")
    for new in X[:4], pa.table(X[:4]):
        assert_allclose(model.predict(new), [1, 5, 2, 7], atol=1e-3)


def test_measurements_held_as_text_are_refused():
    X, y = table()
    with pytest.raises(InputError, match="to_numeric"):
        regressor().fit(pd.DataFrame(X).astype(str), y)


def test_masks_split_as_indices_do():
    (X, y), mask = table(), np.arange(150) % 3 > 0
    splits = [(mask, ~mask)], [(np.flatnonzero(mask), np.flatnonzero(~mask))]
    masked, indexed = (regressor(cv=cv).fit(X, y) for cv in splits)
    assert sorted(masked.held_out_rows_) == list(range(0, 150, 3))
    assert_array_equal(masked.predict(X), indexed.predict(X))

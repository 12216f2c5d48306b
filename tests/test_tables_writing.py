import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest

from rbfga.errors import InputError
from rbfga.tables import match, read_table, write_table

READERS = {
    "csv": lambda path: pd.read_csv(path, engine="pyarrow"),
    "tsv": lambda path: pd.read_csv(path, sep="\t", engine="pyarrow"),
    "xlsx": lambda path: pd.read_excel(path, engine="openpyxl"),
    "parquet": pd.read_parquet,
}
FORMULAS = pd.DataFrame({"=1+1": ["@SUM(A1)", "-2+3", "-2.5", "-", "\x1b[2J"], "y": -1.5})


@pytest.mark.parametrize("suffix", READERS)
def test_values_come_back_exactly(tmp_path, suffix):
    frame = pd.DataFrame(
        {"y": [0.1 + 0.2, -1e-300, np.nan], "a, b": ['say "a",\tb', "é", "é"], "far": [True, False, True]}
    )
    path = tmp_path / f"out.{suffix}"
    write_table(frame, path)
    np.testing.assert_equal(READERS[suffix](path).to_dict("list"), frame.to_dict("list"))
    np.testing.assert_equal(match(read_table(path), ["y"])["y"].tolist(), frame["y"].tolist())
    assert list(tmp_path.iterdir()) == [path]


def test_formulas_stay_text_on_standard_output(capsys):
    write_table(FORMULAS)
    first, second = zip(*csv.reader(capsys.readouterr().out.splitlines()), strict=True)
    assert first == ("'=1+1", "'@SUM(A1)", "'-2+3", "-2.5", "-", r"\x1b[2J")
    assert set(second[1:]) == {"-1.5"}


def test_formulas_stay_text_in_a_workbook(tmp_path):
    write_table(FORMULAS, tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert (sheet["A1"].value, sheet["A1"].data_type, sheet["B2"].value) == ("=1+1", "s", -1.5)


def test_too_many_rows_for_a_sheet_leave_the_old_file(tmp_path):
    path = tmp_path / "out.xlsx"
    path.write_text("old")
    with pytest.raises(InputError, match="parquet"):
        write_table(pd.DataFrame({"y": np.zeros(2**20)}), path)
    assert path.read_text() == "old"

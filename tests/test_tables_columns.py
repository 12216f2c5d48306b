import numpy as np
import pandas as pd
import pytest

from rbfga.errors import InputError
from rbfga.tables import match, read_table, select

NAN = np.nan
MIXED = "Flow Rate,kind,notes,y\n1.5,a,1,10\n,b,2,20\n3,a,oops,NA\n,,,\n4,b,4,40\n"


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "data.csv").write_text(text)
        return read_table(tmp_path / "data.csv", **options)

    return read


def with_first_column(name, values):
    return f"{name},a,y\n" + "".join(f"{value},{at % 3}.5,{at * at}\n" for at, value in enumerate(values))


def test_selection_and_summary(read):
    data = select(read(MIXED), ignore=["NOTES"])
    np.testing.assert_equal(data.X.to_dict("list"), {"Flow Rate": [1.5, NAN, 4], "kind": ["a", "b", "b"]})
    assert data.y.tolist() == [10, 20, 40]
    assert data.summary().splitlines() == [
        "3 rows, 2 input(s): 'Flow Rate', 'kind'",
        "Target: 'y' (regression)",
        "Categories: 'kind' (2)",
        "Missing cells, to be filled: 1 in 'Flow Rate'",
        "Dropped: 'notes' (ignored)",
        "Left out 1 row(s) without a target.",
        "Left out 1 empty row(s).",
    ]


def test_targets(read):
    assert select(read(MIXED), ["4", "flow_rate"], [3]).targets == ["y", "Flow Rate"]
    assert select(read(MIXED), ["kind"], [3]).task == "classification"
    assert select(read(MIXED), categorical=["notes"]).X["notes"].tolist() == ["1", "2", "4"]
    labels = select(read("x,y\n1,1.0\n2,2\n3,-\n4,1\n"), task="classification").y
    assert (labels.tolist(), labels.dtype.kind) == ([1, 2, 1], "i")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"targets": ["flow rat"]}, "Did you mean 'Flow Rate'"),
        ({"targets": ["0"]}, "from 1 to 4"),
        ({"targets": ["y"], "ignore": ["4"]}, "both"),
        ({"targets": ["y", "kind"]}, "one target"),
        ({"targets": ["kind"], "task": "regression"}, "Line 2.*not a number"),
        ({}, "Line 4, column 'notes'.*--categorical"),
    ],
)
def test_bad_selections(read, arguments, message):
    with pytest.raises(InputError, match=message):
        select(read(MIXED), **arguments)


@pytest.mark.parametrize(
    ("name", "values", "kept"),
    [
        ('""', range(1, 9), False),
        ("Unnamed: 0", [7, 0, 12, 3, 5], False),
        ("Id", range(1, 9), False),
        ("PassengerId", [900, 17, 33, 8], False),
        ("Run", [3, 1, 2, 4], False),
        ("name", "abcdefgh", False),
        ("year", range(1990, 1998), True),
        ("time", range(8), True),
        ("x", range(1, 9), True),
        ("acid", range(1, 9), True),
        ("Reynolds number", [100, 200, 300, 400], True),
        ("machine_id", [1, 2, 1, 2], True),
    ],
)
def test_row_indices_are_dropped_and_real_inputs_kept(read, name, values, kept):
    table = read(with_first_column(name, values))
    assert select(table).X.shape[1] == 1 + kept
    assert select(table, keep=[1]).X.shape[1] == 2


def test_a_headerless_count_is_an_index_unless_it_is_the_only_input(read):
    assert list(select(read("1,5,2\n2,4,4\n3,9,1\n")).X) == ["column_2"]
    assert list(select(read("1,2\n2,4\n3,1\n")).X) == ["column_1"]


def test_the_index_that_pandas_stores_last_is_no_target(tmp_path):
    pd.DataFrame({"x": [1.5, 2, 4], "y": [3, 1, 2]}, index=[9, 2, 5]).to_parquet(tmp_path / "data.parquet")
    data = select(read_table(tmp_path / "data.parquet"))
    assert (list(data.X), data.targets) == (["x"], ["y"])


def test_summary_escapes_control_characters(read):
    assert r"'\x1b[2Jx'" in select(read("\x1b[2Jx,y\n1,2\n3,4\n")).summary()


def test_match_by_name_keeps_every_row(read):
    X = match(read(MIXED), ["KIND", "flow rate"], {"KIND": ["A", "B"]})
    X = X.where(X.notna(), NAN)  # pandas 2 has None for missing text
    np.testing.assert_equal(X.to_dict("list"), {"KIND": ["A", "B", "A", NAN, "B"], "flow rate": [1.5, NAN, 3, NAN, 4]})


@pytest.mark.parametrize(
    ("text", "inputs", "levels", "expected"),
    [
        ('x\n\n1\n\n3\n""\n\n', ["x"], None, [[NAN], [1], [NAN], [3], [NAN]]),
        ("id,x\n1,5\n\n2,6\n3,7\n", ["id"], None, [[1], [2], [3]]),
        ("grade,x\n1.0,5\n07,6\n", ["grade"], {"grade": ["1", "2", "3+"]}, [["1"], ["07"]]),
        ("region\nNA\n", ["region"], {"region": ["NA", "EU"]}, [["NA"]]),
        ("b,a\nred,\n", ["a", "b"], {"b": ["red"]}, [[NAN, "red"]]),
        ("500,400\n1,2\n", ["400", "500"], None, [[2, 1]]),
        ("1,,3\n", ["a", "b", "c"], None, [[1, NAN, 3]]),
        ("1,2,\n", ["a", "b"], None, [[1, 2]]),
        ("p,q\n1,2\n", ["column_1", "column_2"], None, [[1, 2]]),
    ],
)
def test_match_small_files(read, text, inputs, levels, expected):
    np.testing.assert_equal(match(read(text, known_names=inputs), inputs, levels).to_numpy().tolist(), expected)


def test_match_by_position_follows_the_training_file(read):
    table = read("9,1,2\n")
    assert match(table, ["a", "b"], targets=["y"], columns=["y", "a", "b"]).iloc[0].tolist() == [1, 2]
    assert match(table, ["column_2", "column_3"], targets=["column_1"]).iloc[0].tolist() == [1, 2]
    with pytest.raises(InputError, match="Add a header"):  # is the extra column the id or the target?
        match(table, ["a", "b"], targets=["y"], columns=["id", "a", "b", "y"])
    with pytest.raises(InputError, match="Add a header"):  # nothing says where the target stood
        match(table, ["a", "b"], targets=["y"])


@pytest.mark.parametrize(
    ("text", "inputs", "message"),
    [
        ("presure,b\n1,2\n", ["pressure"], "Did you mean 'presure'"),
        ("T,b\n1,2\n", ["t", "T"], "needs the column 't'"),
        ("a,a\n1,2\n", ["a"], "More than one"),
        ("a,b\nlow,2\n", ["a"], "Line 2.*not a number"),
    ],
)
def test_bad_matches(read, text, inputs, message):
    with pytest.raises(InputError, match=message):
        match(read(text), inputs)


def test_groups_are_no_input_and_follow_the_rows_that_are_kept(read):
    data = select(read("a,y,batch\n1.5,1,p\n2.5,,\n3.5,3,q\n4.5,4,p\n"), groups="batch")
    assert (list(data.X), data.targets, data.groups.tolist()) == (["a"], ["y"], [0, 1, 0])
    with pytest.raises(InputError, match=r"Line 3.*names no group"):
        select(read("a,y,batch\n1.5,1,p\n2.5,2,\n3.5,3,q\n"), groups="batch")
    with pytest.raises(InputError, match="one group"):
        select(read("a,y,batch\n1.5,1,p\n2.5,2,p\n"), groups="batch")


def test_a_file_without_a_header_matches_the_model_that_ignored_its_last_column(read):
    table = read("1.5,2,3,4\n5.5,6,7,8\n")
    assert match(table, ["column_2", "column_3"], targets=["column_1"]).to_numpy().tolist() == [[2, 3], [6, 7]]
    assert match(table, ["column_2", "column_3", "column_1"]).to_numpy().tolist() == [[2, 3, 1.5], [6, 7, 5.5]]

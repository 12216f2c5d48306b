import datetime
import subprocess
import sys
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.utils.datetime import to_excel

from rbfga.errors import InputError
from rbfga.tables import read_table, sources
from rbfga.tables.table import is_empty

NAN = np.nan
CLEAN = "kind,x,y\nred,1.5,10\nblue,-2.25,20\nred,,30\nblue,4,40\n"
EXPECTED = {"kind": ["red", "blue", "red", "blue"], "x": [1.5, -2.25, NAN, 4], "y": [10, 20, 30, 40]}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


def frame_of(table):
    columns = {
        column.name: column.numbers([], "")[0] if column.is_numeric() else column.categories([])
        for column in table.columns
        if not is_empty(column)
    }
    return pd.DataFrame(columns)[~table.blank].reset_index(drop=True)


def assert_holds(table, expected):
    np.testing.assert_equal(frame_of(table).to_dict("list"), expected)
    assert list(frame_of(table)) == list(expected)


def one_column(read, cells, **options):
    values = frame_of(read("a\tb\n" + "".join(f"{cell}\t7\n" for cell in cells), **options))["a"]
    return [NAN if value is None else value for value in values]  # pandas 2 has None for missing text


SPACED = CLEAN.replace(",,", ",NA,")
SPELLINGS = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "cr": CLEAN.replace("\n", "\r"),
    "crcrlf": CLEAN.replace("\n", "\r\r\n"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces": SPACED.replace(",", "   ").replace("\n", " \n  "),
    "spaces and decimal commas": SPACED.replace(",", " ").replace(".", ","),
    "spaces and tabs": SPACED.replace(",", " \t", 5).replace(",", "\t\t"),
    "numpy header": "# " + SPACED.replace(",", " "),
    "padded": CLEAN.replace(",", " , "),
    "quoted after a space": CLEAN.replace("x,y", ' "x", "y"'),
    "title": "Results, first batch\n\n" + CLEAN,
    "padded title": "Results,,\nYear,2024,\nBy,me,\n,,\n" + CLEAN,
    "groups": "what,measured,measured\n" + CLEAN,
    "units": CLEAN.replace("y\n", "y\n,m/s,[kPa]\n"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("20\n", "20\n\n  \n,,\n") + ",,\n\n",
    "empty columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "comma after rows only": CLEAN.replace("0\n", "0,\n"),
    "footnote": CLEAN + "\nSource: our own lab\n",
    "totals": CLEAN + "Total,3.25,100\n",
    "joined": CLEAN.replace("20\n", "20\nkind,x,y\n"),
    "case": CLEAN.replace("red,,", " RED ,,"),
    **{marker: CLEAN.replace(",,", f",{marker},") for marker in ["NA", "n/a", "?", "-", "#DIV/0!", "nan", "None"]},
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_the_clean_table(read, name):
    assert_holds(read(SPELLINGS[name]), EXPECTED)


@pytest.mark.parametrize(
    ("text", "header", "rows"),
    [
        ("1,2\n3,4\n", False, 2),
        ("M,0.5,7\nF,0.25,9\nF,1,3\n", False, 3),
        ("M,NA,NA\nF,0.25,9\nM,1,3\n", False, 3),
        ("My data\n1.5 2 3\n4.5 5 6\n", False, 2),
        ("1,5;2,5\n3,5;4,25\n", False, 2),
        ("x,2019,2020\n1,5,6\n2,7,8\n", True, 2),
        (",0,1\n0,.5,.7\n1,.3,.2\n", True, 2),
        ("Results of the first run\n1.5 2\n3 4\n", False, 2),
        ("m,s\n1,2\n", True, 1),
        ("day,x\n5 Jan 2024,1\n", True, 1),
        ("colour,size\n" + "red,big\nblue,small\n" * 3, True, 6),
        ("red,big\nblue,small\n" * 3, False, 6),
        ("flow rate\n1,5\n2\n2,25\n", True, 3),
    ],
)
def test_header_is_told_from_data(read, text, header, rows):
    table = read(text)
    assert (table.has_header, len(frame_of(table))) == (header, rows)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "12", "1,000,000"], [1234.5, 12, 1e6]),
        (["1.234,5", "1.000", "0,5"], [1234.5, 1000, 0.5]),
        (["1 234,5", "2\u00a0000", "1'000"], [1234.5, 2000, 1000]),
        (["12%", "0.5 %", "0"], [0.12, 0.005, 0]),
        (["$1,200.50", "-$3", "($4.00)"], [1200.5, -3, -4]),
        (["12 kg", "3.5kg", "4"], [12, 3.5, 4]),
        (["\u22121.5", "+2", "1.0D+03"], [-1.5, 2, 1000]),
        (["12:30", "1:15:00 PM", "12:00 am"], [12.5, 13.25, 0]),
        (["None", "Low", "NA", "low", "Low"], ["None", "Low", NAN, "Low", "Low"]),
        (["EU", "NA", "APAC"], ["EU", "NA", "APAC"]),
        (["AA", "Aa", "AA", "Aa"], ["AA", "Aa", "AA", "Aa"]),
        (["AA"] * 16 + ["Aa"] * 3 + ["aa"], ["AA"] * 16 + ["Aa"] * 3 + ["aa"]),
        (["AABB", "AABB", "AaBb", "aabb"], ["AABB", "AABB", "AaBb", "aabb"]),
        (["C12H₂₂", "R1₂"], ["C12H₂₂", "R1₂"]),
        (["2 m²", "3 m2"], [2, 3]),
        (["15-Jan-70", "15/01/70", "15 Jan 68", "1970-01-15"], [25583, 25583, 61377, 25583]),
        (["5 Jan 2024 14:00 GMT+2", "2024-01-05 06:30 UTC-05:30", "2024-01-05T13:00+01:00"], [45296.5] * 3),
        (["Fri, 5 Jan 2024 12:00:00 GMT", "1/13/2024 12:00 PM", "2024-01-05 14:00 GMT+2"], [45296.5, 45304.5, 45296.5]),
        (["3A", "3C", "+", "-"], ["3A", "3C", "+", "-"]),
    ],
)
def test_values(read, cells, expected):
    np.testing.assert_equal(one_column(read, cells), expected)


@pytest.mark.parametrize(
    "style", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y/%m/%d %H:%M"]
)
def test_dates_are_days_however_they_are_spelled(read, style):
    dates = [datetime.date(2024, 2, 1), datetime.date(1999, 12, 25)]
    expected = [to_excel(date) for date in dates]
    np.testing.assert_equal(one_column(read, [*(date.strftime(style) for date in dates), ""]), [*expected, NAN])


@pytest.mark.parametrize(
    ("text", "message", "option", "first"),
    [
        ("a;b\n1,234;5\n2,500;6\n", "--decimal", {"decimal": ","}, 1.234),
        ("a;b\n1.234;5\n900;6\n", "--decimal", {"decimal": ","}, 1234),
        ("a,b\n01/02/1970,5\n03/04/1970,6\n", "--day-first", {"day_first": True}, 25600),
        ("a\tb\n4.832\t5\n912\t6\n640\t7\n", "--decimal", {"decimal": ","}, 4832),
        ("a b\n4.832 5\n912 6\n640 7\n", "--decimal", {"decimal": "."}, 4.832),
        ("a,b\n24-06-12,5\n24-07-13,6\n", "--day-first", {"day_first": True}, 41084),
        ("a,b\n24.06.12,5\n24.07.13,6\n", "--day-first", {"day_first": True}, 41084),
        ("x,450,500\n1,2,3\n4,5,6\n", "--header", {"header": True}, 1),
        ("400,410,420,class\n" + "0.1,0.2,0.3,a\n0.2,0.3,0.1,b\n" * 6, "--header", {"header": True}, 0.1),
        ("0,1,2\n" + "0.5,0.25,7\n" * 12, "--no-header", {"header": False}, 0),
    ],
)
def test_ambiguity_names_the_option_that_settles_it(read, text, message, option, first):
    with pytest.raises(InputError, match=message):
        _ = frame_of(read(text))
    assert frame_of(read(text, **option)).iloc[0, 0] == first


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\nx,y\n1,2\n\n1O,3\n4,5\n6,7\n", "Line 6, column 'x': '1O' is not a number"),
        ("x,y\n56:52,1\n1:03:14,2\n58:01,3\n", "Line 3.*h:mm"),
        ("x,y\n1:75,1\n1:03,2\n", "Line 2.*not a time"),
        ("x,y\n5,1\n10³,2\n7,3\n", "Line 3.*not a number"),
        ("x,y\n10⁻³,1\n10⁻⁴,2\n", "Line 2.*not a number"),
        ("x,y\n12.5¹,1\n3,2\n", "Line 2.*not a number"),
        ("x,y\n5 Jan 2024 12:00 EST,1\n", "Line 2.*not a date"),
        ("x,y\nkg,m\n5 g,1\n6 g,2\n", "Line 3.*unit"),
        ("x,y\n1,2\ninf,3\n", "Line 3.*infinite"),
        ("x,y\n1 kg,2\n500 g,3\n2 kg,4\n", "Line 3.*unit"),
        ("x,y\n25/01/2024,2\n01/25/2024,3\n", "Line 3.*not a date"),
        ("x,y\n1,2\n1,5,3\n4,5\n6,7\n8,9\n", "Line 3 has 3 cell"),
        ("x y z\n1 2 3\n4 5\n6 7 8\n1 2 3\n", "Line 3 has 2 cell"),
        ("x,y,z\n1,2,3\n4,5,6\n7,8,9\n4,5,6\n7,8", "Line 6 has 2 cell"),
        ('x,y\n1,a\n2,"b\n3,a\n4,b\n', "never closed"),
        ("x,y\n", "no data rows"),
        ("red,1O\nblue,2\nred,3\n", "Line 1.*--no-header"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "2 name.* for 4 columns"),
        ("", "empty"),
        (",,\n,,\n", "empty"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"PAR1 cut short PAR1", "damaged"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\xff", "--encoding"),
    ],
)
def test_bad_files_are_refused_with_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        _ = frame_of(read(text))


def test_names(read):
    assert read("Flow rate   Wall temp\n  1.5   2\n  3   4\n").names == ["Flow rate", "Wall temp"]
    assert read("T °C;a;a;;Größe  m\n1;2;3;4;5\n".encode("cp1252")).names == ["T °C", "a", "a_3", "column_4", "Größe m"]
    assert read('"a" "b"\n"1" 2.5 "x y"\n"2" 3 "z"\n').names == ["column_1", "a", "b"]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Łódź", "cp1250"), ("Wrocław", "cp1250"), ("Muğla", "cp1254"), ("서울", "cp949"), ("Москва", "cp1251")],
)
def test_another_code_page_is_asked_for(read, name, encoding):
    content = f"city,y\n{name},1\nBonn,2\n".encode(encoding)
    with pytest.raises(InputError, match="--encoding"):
        read(content)
    assert frame_of(read(content, encoding=encoding))["city"][0] == name


@pytest.mark.parametrize("name", ["Größe", "T °C", "£k", "m³/h", "µm²", "Año", "medição", "crème", "Città", "€"])
def test_western_text_needs_no_option(read, name):
    assert read(f"{name},y\n1,2\n".encode("cp1252")).names == [name, "y"]


def test_a_quoted_comma_separates_nothing(read):
    assert_holds(read('x,y\n"1,500",2\n"2,500",3\n"12,000",4\n'), {"x": [1500, 2500, 12000], "y": [2, 3, 4]})


def test_typed_cells_are_not_read_as_text(tmp_path):
    took, clock = datetime.timedelta(minutes=90), datetime.time(14, 30)
    cells = {"took": [took, -took], "at": [clock, None], "x": [Decimal("1.234"), None], "note": ["1,2", "3,5"]}
    pd.DataFrame(cells).to_parquet(tmp_path / "data.parquet")
    expected = {"took": [1.5, -1.5], "at": [14.5, NAN], "x": [1.234, NAN], "note": [1.2, 3.5]}
    assert_holds(read_table(tmp_path / "data.parquet"), expected)
    book = openpyxl.Workbook()
    for row in ["x", "took"], [1.234, 20 * took], ["1,2", clock], ["2,5", "1:30"]:
        book.active.append(row)
    book.save(tmp_path / "data.xlsx")
    assert_holds(read_table(tmp_path / "data.xlsx"), {"x": [1.234, 1.2, 2.5], "took": [30, 14.5, 1.5]})


def test_workbook(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "data.xlsx"
    for row in [
        ["Trial 7"],
        [],
        [None, "x", "when"],
        [None, 1.234, datetime.date(1970, 1, 3)],
        [None, "#DIV/0!", "1970-01-05"],
    ]:
        book.active.append(row)
    book.save(path)
    assert_holds(read_table(path), {"x": [1.234, NAN], "when": [25571, 25573]})
    other = book.create_sheet("Other")
    other.append(["a", "b"])
    other.append([1, 2])
    book.save(path)
    with pytest.raises(InputError, match="--sheet"):
        read_table(path)
    assert read_table(path, sheet="other").names == read_table(path, sheet=2).names == ["a", "b"]
    other["XFD1000000"] = 1
    book.save(path)
    with pytest.raises(InputError, match="limit"):
        read_table(path)


def test_parquet(tmp_path):
    frame = pd.DataFrame(EXPECTED).astype({"kind": "category", "x": "float32"})
    frame.assign(when=pd.date_range("1970-01-02", periods=4, tz="UTC")).to_parquet(tmp_path / "data.parquet")
    assert_holds(read_table(tmp_path / "data.parquet"), {**EXPECTED, "when": [25570, 25571, 25572, 25573]})


def test_limits(read, monkeypatch):
    monkeypatch.setattr(sources, "MAX_COLUMNS", 2)
    with pytest.raises(InputError, match="3 columns, and the limit is 2"):
        read(CLEAN)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 3), min_size=1, max_size=8),
    st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,"]),
    st.booleans(),
)
def test_numbers_are_read_exactly(tmp_path_factory, rows, style, header):
    path, frame = tmp_path_factory.mktemp("exact") / "data.txt", pd.DataFrame(rows, columns=list("abc"))
    frame.to_csv(path, sep=style[0], decimal=style[1], header=header, index=False)
    np.testing.assert_array_equal(frame_of(read_table(path)), frame)


def test_no_heavy_library_is_imported(tmp_path):
    (tmp_path / "data.csv").write_text(CLEAN)
    code = (
        "import sys; from rbfga.tables import *; select(read_table(sys.argv[1]));"
        "print({'sklearn', 'scipy', 'deap', 'matplotlib', 'openpyxl'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "data.csv"], text=True).strip() == "set()"

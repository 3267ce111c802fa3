"""A value is read, and written again, as it was typed."""

import re
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from conftest import read_measurements
from dal.errors import DataError
from dal.settings import DatasetSettings
from dal.tables.cells import TEXT
from dal.tables.table import Table
from dal.tables.writing import write_like


def joined(*sources):
    return read_measurements(sources, ["sag"])


def from_texts(*texts):
    for index, text in enumerate(texts):
        Path(f"t{index}.csv").write_text(text)
    return joined(*(f"t{index}.csv" for index in range(len(texts))))


def workbook(cells):
    """`cells` has a value and a number format for each row's result."""
    book = openpyxl.Workbook()
    book.active.append(["gap", "sag"])
    for row, (value, style) in enumerate(cells, start=2):
        book.active.append([row / 2, value])
        book.active.cell(row, 2).number_format = style
    book.save("t.xlsx")
    return "t.xlsx"


def rewrite(path, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert any(re.search(old, content) for content in parts.values())
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, re.sub(old, new, content))


@pytest.mark.parametrize("style", ["0.0_%", '0.0"%"', r"0.0\%", "0.0*%", "[$%-409]0.0"])
def test_a_percent_sign_that_is_only_drawn_does_not_scale(style):
    assert joined(workbook([(42.5, style), (0.5, style)])).results["sag"].tolist() == [42.5, 0.5]


def test_a_plain_number_beside_percentages_is_as_typed_or_refused():
    table = workbook([(0.45, "0%"), (0.6, "0%")])
    assert joined(table, pd.DataFrame({"gap": [9], "sag": [1.8]})).results["sag"][2] == 1.8
    with pytest.raises(DataError, match=r"0\.7% or 70%"):
        joined(table, pd.DataFrame({"gap": [9], "sag": [0.7]}))
    with pytest.raises(DataError, match=r"line 4 of t\.xlsx .* 0\.8% or 80%"):
        joined(workbook([(0.45, "0%"), (0.6, "0%"), (0.8, "General")]))
    with pytest.raises(DataError, match=r"line 3 of t0\.csv could mean 0\.6% or 60%"):
        from_texts("gap,sag\n1,0.45\n2,0.6\n", "gap,sag\n3,70%\n")


@pytest.mark.parametrize(("table", "batch"), [(["20%", "40%"], 0.4), ([0.2, 0.4], "40%")])
def test_an_input_on_the_other_scale_is_refused(table, batch):
    with pytest.raises(DataError, match="percentage"):
        from_texts("gap,sag\n{},3.5\n{},\n".format(*table), f"gap,sag,row\n{batch},2.5,1\n")


def test_a_formula_that_was_stored_as_zero_is_refused_until_it_is_computed():
    table = workbook([("=A2-1", "0.0"), (3.5, "0.0")])
    rewrite(table, rb"<v ?/>|<v></v>", b"<v>0</v>")
    with pytest.raises(DataError, match=r"Cell B2 .* not been computed"):
        joined(table)
    rewrite(table, b'fullCalcOnLoad="1"', b"")  # as a spreadsheet saves it
    assert joined(table).results["sag"].tolist() == [0, 3.5]


def test_a_strict_workbook_is_named():
    table = workbook([(1, "0")])
    transitional = b"schemas.openxmlformats.org/spreadsheetml/2006"
    rewrite(table, transitional, b"purl.oclc.org/ooxml/spreadsheetml")
    with pytest.raises(DataError, match="ordinary xlsx"):
        joined(table)


@pytest.mark.parametrize(
    ("table", "batch", "value"),
    [
        ("gap;sag\n1;2,5\n2;\n", "gap,sag\n2,2.125\n", 2.125),
        ("gap,sag\n1,2.5\n2,\n", "gap;sag\n2;2,125\n", 2.125),
        ("gap\tsag\n1\t2,5\n2\t\n", "gap\tsag\trow\trank\n2\t2,125\t1\t1\n", 2.125),
        ("gap;sag\n1.500;2,5\n2.500;\n", "gap;sag;row;rank\n2.500;7;1;1\n", 7),
        ("gap,sag\n1,$4\n2,\n", "gap,sag\n2,($1.50)\n", -1.5),
    ],
)
def test_each_file_has_its_own_decimal_mark(table, batch, value):
    known = from_texts(table, batch)
    assert known.results["sag"][1] == value and known.inputs.equals(from_texts(table).inputs)


LEVELS = [
    ["1:10", "2:10", "3:10", "5:10", "1:20", "1:40"],
    ["1:10:20", "2:10:20", "10:20:30"],
    ["7732-18-5", "7647-14-5", "7440-02-0"],
    ["2050-08-0", "1918-02-1"],
    ["70/20/10", "60/30/10", "50/25/25"],
    ["PS", "PP", "PPS", "PPO", "PBS", "POP", "PCP", "COP", "PSF", "PBO"],
    ["001", "011", "110"],
]


@pytest.mark.parametrize("levels", LEVELS, ids=lambda levels: levels[0])
def test_codes_are_categories_and_keep_their_spelling(levels):
    rows = "".join(f"{level},{gap},\n" for gap in (2, 4) for level in levels)
    known = from_texts(f"code,gap,sag\n{rows}")
    assert known.inputs["code"].tolist() == levels * 2 and not known.molecules
    batch = known.batch(np.arange(len(levels)), {})
    assert known.typed(batch)[["code", "gap"]].to_numpy().tolist() == [[own, 2] for own in levels]
    assert known.typed(batch)["gap"].dtype == np.int64
    write_like(batch, Path("b.xlsx"), known.table)
    assert [row[0].value for row in openpyxl.load_workbook("b.xlsx").active][1:] == levels


def test_times_and_far_dates_are_still_read():
    days = np.array(["2024-01-05", "2999-12-31"], dtype="datetime64[us]")
    known = joined(pd.DataFrame({"start": ["9:30", "14:00"], "day": days, "sag": [1, 2]}))
    assert known.schema.matrix(known.inputs).tolist() == [[9.5, 19727], [14, 376199]]


def test_whole_numbers_are_written_whole_and_one_column_gets_commas():
    Path("t.csv").write_text("gap\n1.5\n2\n")
    frame = pd.DataFrame({"gap": [172.5, 180], "load": pd.Series([3.0, None], dtype=object)})
    write_like(frame, Path("b.csv"), Table.read("t.csv", DatasetSettings()))
    assert Path("b.csv").read_text() == "gap,load\n172.5,3\n180,\n"


@pytest.mark.parametrize("kind", [object, "string", TEXT])
def test_text_goes_into_a_workbook_alike_whatever_type_pandas_gave_it(kind):
    frame = pd.DataFrame({"gap": ["1.5", "2"], "=code": ["007", "=A1"]}, dtype=kind)
    write_like(frame, Path("b.xlsx"), None), write_like(frame, Path("b.csv"), None)
    rows = list(openpyxl.load_workbook("b.xlsx").active.values)
    assert rows == [("gap", "=code"), (1.5, "007"), (2, "=A1")]
    assert Path("b.csv").read_text() == "gap,'=code\n1.5,007\n2,'=A1\n"

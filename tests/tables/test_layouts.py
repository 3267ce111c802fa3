"""Where the table is in a solver's export or a lab's workbook, and what reading it may cost."""

import datetime
import gzip
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dal
from dal import Campaign
from dal.errors import DataError
from dal.settings import DatasetSettings
from dal.tables.cells import as_text, parse
from dal.tables.table import Table
from dal.tables.writing import write_like

ROWS = [(1.5, 20, 3.25), (2.5, 10, 4.5), (4.0, 30, 9.75), (5.5, 15, 7.0), (7.0, 25, None)]
NAMES = ("gap", "load", "sag")


def lines(separator=",", rows=ROWS):
    return "".join(separator.join(str(cell or "") for cell in row) + "\n" for row in rows)


HEAD, BODY = "gap,load,sag\n", lines()
LAYOUTS = {
    "comments above": f"# beam.inp\n# a, b, c, d, e\n#\n{HEAD}{BODY}",
    "a commented header": f"% Model: beam\n% {HEAD}{BODY}",
    "numpy's header": f"# gap load sag\n{lines(' ')}",
    "comments between": HEAD + lines(rows=ROWS[:2]) + "# 3,4,5\n" + lines(rows=ROWS[2:]),
    "aligned by spaces": "// beam\n    gap   load    sag\n"
    + "".join(f"{a:7} {b:6} {c or '':6}\n" for a, b, c in ROWS),
    "units below": f"{HEAD}mm,kN,mm\n{BODY}",
    "one unit below": f"{HEAD},[kN],-\n{BODY}",
    "units above": f"mm,kN,mm\n{HEAD}{BODY}",
    "groups above": f"Inputs,,Result\n{HEAD}{BODY}",
    "a wide preamble": f"Operator,AB,Rig\nDate,5,May\n\n{HEAD}{BODY}",
    "a legend": f"{HEAD}{BODY}\nFactor,Low,High\ngap,1,8\n",
    "a remark": f"{HEAD}{BODY}Measured on rig 2,,\n",
    "named totals": f"{HEAD}{BODY}Total,100,24.5\nMean,20,6.1\n",
    "bare totals": f"{HEAD}{BODY}20.5,100,24.5\n",
    "a mean of the result": f"{HEAD}{BODY},,6.13\n",
    "a range and a spread": f"{HEAD}{BODY}Min,10,3.25\nMax,30,9.75\nSt. dev.,7.9,2.88\n",
    "a count under a mean": f"{HEAD}{BODY}Average,18.75,6.125\nn,5,4\n",
    "a subtotal": f"{HEAD}{lines(rows=ROWS[:2])}Sum,30,7.75\n{lines(rows=ROWS[2:])}",
    "a title between rounds": f"{HEAD}{lines(rows=ROWS[:2])}\nRound 2\n{lines(rows=ROWS[2:])}",
    "dashes for units": f"{HEAD}-,-,-\n{BODY}",
    "composed units": f"{HEAD}mg/mL,kJ mol-1,wt%\n{BODY}",
    "notes below": f"{HEAD}{BODY}\nNotes\nrig 2 drifts\nchecked by:,AB\n",
    "a total of the result": f"{HEAD}{BODY},,24.5\n",
}


def read(name="t.csv", wanted=("sag",), **declared):
    return Table.read(name, DatasetSettings(**declared), wanted)


def from_text(text, **options):
    Path("t.csv").write_text(text, newline="")
    return read(**options)


def assert_beams(table):
    assert list(table.sheet.cells) == list(NAMES)
    values = [parse(table.cells(name), table.spelling) for name in NAMES]
    np.testing.assert_array_equal(np.transpose(values), np.array(ROWS, dtype=float))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_export_gives_the_clean_table_and_names_what_it_skipped(layout, caplog):
    assert_beams(from_text(LAYOUTS[layout]))
    assert ("Skipped in t.csv: line" in caplog.text) == (layout != "numpy's header")


@pytest.mark.parametrize(
    "text",
    [
        "kind,base,sag\noak,glue,failed\nash,glue,2\noak,nail,3\n",
        "kind,load,sag\n#1,2,3\n#2,4,5\nx,6,\n",
        "a,b,sag\n-1,1,2\n1,-1,3\n-1,-1,4\n1,1,5\n0,0,\n",
        "kind,load,sag\nmax,1,2\nmin,2,3\nmax,3,\n",
        "gap,load,sag\n1,2,3\n2,3,4\n\n3,4,failed\n",
        "kind,sag\nred oak,1\nash,2\nblack walnut,\n",
        "a,b,sag\n-,-,\n+,-,\n-,+,\n+,+,\n",
        "gap,sag\n10,1.5\n20,2.5\n30,2\n60,\n",
        "kind,load,sag\nx,2,1.5\nx,4,2.5\nmean,3,7\nmax,4,9\nmin,8,1\nsum,8,\n",
        "kind,load,sag\noak,2,1.5\nash,4,2.5\nelm,3,2\n",
        "kind,load,sag\noak,2,1.5\nash,4,2.5\nelm,3,3\n#7,5,\n",
        "vial,load,sag\n1,2,1.5\n2,4,2.5\n3,3,3\n\nB1,5,8\nB2,6,\n",
        "kind,glue,sag\noak,pva,1\nash,pva,2\n\noak,hide glue,\nash,hide glue,\n",
        "kind,glue,sag\noak,pva,1\nash,pva,2\n\nelm,epoxy,did not set\n",
        "kind,sag,mass\noak,1,5\nash,2,6\n\nelm,,\nblack walnut veneer,,\n",
        "kind,load,sag,status\npart,2,1.5,done\npart,4,2.5,done\ntotal,3,2,done\n",
        "gap,load,sag\n#N/A,2,3\n1,4,5\n2,5,6\n",
    ],
)
def test_rows_that_only_look_like_units_comments_or_totals_are_kept(text):
    assert len(from_text(text).sheet.cells) == len(text.replace("\n\n", "\n").splitlines()) - 1


@pytest.mark.parametrize(
    "legend",
    [
        "P,hide glue,\nQ,two-part epoxy,\n",
        "Legend\nP,hide glue,\nQ,two-part epoxy,\n",
        "code,meaning,\nP,hide glue,\nQ,two-part epoxy,\n",
        "P = hide glue,,\nQ = epoxy,,\n",
        "```\n",
        "glue,what holds it,\nwood,species,\n",
    ],
)
def test_a_legend_under_columns_of_text_is_no_candidate(legend, caplog):
    table = from_text(f"glue,wood,sag\nP,oak,1\nQ,oak,2\nP,ash,3\nQ,ash,\n\n{legend}")
    assert table.sheet.cells.index.tolist() == [2, 3, 4, 5] and "Skipped in t.csv" in caplog.text


def test_aligned_names_keep_their_units_and_a_gap_keeps_its_column():
    table = from_text(
        "% x      T (K)    sag\n0.5      300      1\n1.5               2\n2  310  3\n"
    )
    assert table.cells("T (K)").tolist() == ["300", "", "310"]
    assert table.cells("sag").tolist() == ["1", "2", "3"]


def test_names_that_are_numbers():
    assert list(from_text("400,410,sag\n1,2,3\n", wanted=["400"]).sheet.cells)[:2] == ["400", "410"]
    assert from_text("0,1,2\n0,1,2\n5,6,7\n").cells("2").tolist() == ["2", "7"]
    assert from_text("x\n400,410\n1,2\n", header=2).cells("410").tolist() == ["2"]


def test_a_stray_quote_or_a_ditto_mark_swallows_nothing():
    table = from_text(
        'load,note,sag\n1,"bent,2\n2,ok,3\n3,6" long,4\n4,"two\nlines",5\n5,"a,b",6\n'
    )
    assert table.cells("note").tolist() == ['"bent', "ok", '6" long', "two\nlines", "a,b"]
    assert table.sheet.cells.index.tolist() == [2, 3, 4, 5, 7]
    table = from_text('kind\tglue\tsag\noak\tPVA\t1\n"\t"\t2\nash\t"\t3\n"\thide\t4\n')
    assert table.cells("kind").tolist() == ["oak", "oak", "ash", "ash"]
    assert table.cells("glue").tolist() == ["PVA", "PVA", "PVA", "hide"]
    with pytest.raises(DataError, match=r"Line 3 of t\.csv opens a quote"):
        from_text('load,note,sag\n1,ok,2\n"2,3\n3,ok,4\n')


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(book, **options):
    book.save("t.xlsx")
    return read("t.xlsx", **options)


def test_the_visible_sheet_with_the_target_is_read_and_the_others_are_named(caplog):
    cover = [("rig", "owner"), (2, "lab")]
    book = workbook(Old=[NAMES, (9, 9, 9)], Cover=cover, Data=[NAMES, *ROWS])
    book["Old"].sheet_state = "hidden"
    assert_beams(saved(book))
    assert "sheet 'Old', 'Cover'" in caplog.text
    assert len(saved(book, sheet=["old"]).sheet.cells) == 1
    with pytest.raises(DataError, match="Did you mean 'Data'"):
        saved(book, sheet=["Dta"])


def test_a_sheet_for_each_round_is_one_table():
    plan = [(*row[:2], None) for row in ROWS[3:]]
    book = workbook(R1=[NAMES, *ROWS[:2]], R2=[NAMES, *ROWS[1:4]], Plan=[NAMES, *plan])
    table = saved(book)
    assert_beams(table)
    assert table.sheet.cells.index[2] == "3 of sheet 'R2'"
    book.create_sheet("Other").append(("gap", "span", "sag")), book["Other"].append((1, 2, 3))
    with pytest.raises(DataError, match="--sheet"):
        saved(book)


def test_merged_cells_unsaved_formulas_and_stray_cells():
    book = workbook(Data=[NAMES, (1, 5, 2), (None, 6, 3), (2, 7, 4)])
    book["Data"].merge_cells("A2:A3")
    book["Data"]["XFD1048576"] = " "
    assert saved(book).cells("gap").tolist() == [1, 1, 2]
    book["Data"]["C3"] = "=A2*B3"
    with pytest.raises(DataError, match=r"Cell C3 of t\.xlsx is a formula"):
        saved(book)


@pytest.mark.parametrize("typed", ["70%", "70"])
def test_percentages_have_one_scale(typed):
    book = workbook(Data=[("gap", "sag"), (1.5, 0.85), (2.5, 0.4), (4.5, None)])
    for cell in ("B2", "B3"):
        book["Data"][cell].number_format = "0%"
    book.save("t.xlsx")
    Path("b.csv").write_text(f"gap,sag\n4.5,{typed}\n")
    assert dal.Campaign("t.xlsx", "b.csv", maximize="sag").best()["sag"].tolist() == [85, 70, 40]


def test_each_file_has_its_own_encoding():
    Path("t.csv").write_text("wood,sag\nchêne,\nash,1\n", "cp1252")
    Path("b.csv").write_text("wood,sag\nchêne,2\n", "utf-8")
    settings = {"dataset": {"encoding": "t.csv=cp1252"}}
    best = dal.Campaign("t.csv", "b.csv", maximize="sag", settings=settings).best()
    assert best["wood"].tolist() == ["chêne", "ash"]
    table = read(encoding="cp1252")
    with pytest.raises(DataError, match="has no '好'"):
        write_like(pd.DataFrame({"grade": ["好"]}), Path("out.csv"), table)


def test_a_small_file_of_huge_extent_is_refused():
    names = ",".join(f"c{i}" for i in range(2001))
    for text, message in ((names + "\n1" * 10**6, "far shorter"), ("1" * 10**7, "characters")):
        Path("t.csv.gz").write_bytes(gzip.compress(text.encode(), 1))
        with pytest.raises(DataError, match=message):
            read("t.csv.gz")


SUFFIXES = [".csv", ".tsv", ".xlsx", ".parquet"]
TEXTS = st.text(" \t\r\n,;|\"'=@_xé好", max_size=6).map(lambda text: f"k{text}z")
NUMBERS = st.floats(-1e9, 1e9, width=32, allow_subnormal=False) | st.just(np.nan)


@pytest.mark.parametrize("suffix", SUFFIXES)
@given(rows=st.lists(st.tuples(TEXTS, st.booleans(), NUMBERS), min_size=1, max_size=6))
def test_any_table_that_we_write_reads_back_the_same(suffix, rows):
    texts = [("=" + text if formula else text) for text, formula, _ in rows]
    numbers = [number for *_, number in rows]
    frame = pd.DataFrame({"load": np.arange(len(rows)) + 0.5, "note": texts, "sag": numbers})
    write_like(frame, Path(f"t{suffix}"), None)
    table = read(f"t{suffix}")
    assert as_text(table.cells("note"), table.spelling).tolist() == texts
    np.testing.assert_allclose(parse(table.cells("sag"), table.spelling), numbers, rtol=1e-14)


def test_a_note_of_several_lines_with_commas_is_one_cell():
    Path("t.csv").write_text('heat,note,sag\n20,"cloudy, then\nclear, cold",3\n30,,4\n')
    assert read("t.csv").cells("note").tolist() == ["cloudy, then\nclear, cold", ""]


def test_an_accent_that_is_stored_apart_is_the_same_level():
    Path("t.csv").write_text("base,y\ne\u0301ther,1\n\u00e9ther,2\neau,3\n", encoding="utf-8")
    assert Campaign("t.csv", target="y").measurements.inputs["base"].nunique() == 2


def test_a_cell_too_long_for_a_workbook_is_told_of(caplog):
    frame = pd.DataFrame({"note": ["x" * 200_000], "sag": [1]})
    write_like(frame, Path("t.csv"), None), write_like(frame, Path("t.xlsx"), None)
    assert len(read().cells("note").iloc[0]) == 200_000 and "'note' are cut" in caplog.text


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_batch_of_parquet_types_comes_back(suffix, dal):
    kinds = {
        "dry": [True, False],
        "wait": [datetime.timedelta(hours=30), datetime.timedelta(minutes=5)],
        "price": [Decimal("1.10"), Decimal("2.25")],
        "day": [datetime.date(2024, 1, 2), datetime.date(2024, 3, 4)],
        "tags": [[1, 2], [3]],
        "code": [b"a", b"b"],
    }
    table = pd.DataFrame({k: v * 6 for k, v in kinds.items()}).assign(gap=np.arange(12) / 7)
    table.assign(sag=np.nan).to_parquet("t.parquet")
    dal(f"suggest t.parquet --target sag --count 3 --out b{suffix}")
    done = dal(f"suggest t.parquet b{suffix} --target sag --count 3 --out c.parquet")
    assert "3 pending and 0 failed; 9 are candidates" in done.out
    batch = pd.read_parquet("c.parquet")
    assert [type(batch[name][0]) for name in kinds] == [
        type(pd.read_parquet("t.parquet")[name][0]) for name in kinds
    ]

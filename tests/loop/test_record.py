"""A loop's table belongs to its user: it is only added to, and loses no result."""

import csv
import io
import json
import random
import zipfile
from datetime import datetime
from itertools import count
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from openpyxl.chart import LineChart, Reference
from openpyxl.comments import Comment
from openpyxl.styles import Font

from dal import Campaign, DalError, SearchSpace


def campaign(*more, space=None, **keywords):
    space = SearchSpace(space or {"x": {"min": 0, "max": 10}})
    return Campaign(space, *more, minimize="y", strategy="random", **keywords)


def double(row):
    return 2 * row["x"]


def ours(name, content=None):
    """A table as a loop leaves it, with its folder."""
    Path(f"{name}.logs").mkdir()
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)


@pytest.mark.parametrize("seed", range(8))
def test_a_text_table_keeps_every_byte(seed):
    draw = random.Random(seed)
    separator, mark = draw.choice([(",", "."), (";", ","), ("\t", "."), ("\t", ",")])
    end, quoting = draw.choice(["\n", "\r\n"]), draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    names = draw.sample(["x", "y", "status", "remark"], 4)
    rows = [
        {
            "x": f"{x}{mark}50",
            "y": draw.choice([f"{x}{mark}2500", f"{x}e-1", f"+{x}"]),
            "status": draw.choice(["done", "Done"]),
            "remark": draw.choice(["", "5 µm", 'a "b", c; d', "two\nlines", "007"]),
        }
        for x in range(1, draw.randint(3, 4))
    ]
    text = io.StringIO()
    writer = csv.DictWriter(text, names, delimiter=separator, lineterminator=end, quoting=quoting)
    writer.writeheader()
    writer.writerows(rows)
    above = draw.choice(["", "\ufeff", f"# rig 4{end}{end}"])
    before = (above + text.getvalue()).removesuffix(draw.choice(["", end])).encode()
    path = ours("runs.csv", before)

    runs = campaign().run(double, len(rows) + 1, out=path)
    grown = path.read_bytes()
    assert grown.startswith(before) and runs["y"].iloc[-1] == 2 * runs["x"].iloc[-1]
    added = grown[len(before) :].decode()
    assert added.endswith(end) and mark in added and added.count(separator) == 3

    campaign().run(lambda row: {"y": 1, "zz": "=new"}, len(rows) + 2, out=path)
    widened = path.read_bytes().decode().replace(f"{separator}zz{end}", end)
    assert widened.endswith(f"{separator}'=new{end}")
    assert widened.replace(separator + end, end).startswith(grown.decode())


def parts(path):
    with zipfile.ZipFile(path) as book:
        return {name: book.read(name) for name in book.namelist()}


def cells(path):
    return {
        (sheet.title, cell.coordinate): (
            cell.value,
            cell.font.b,
            cell.comment and cell.comment.text,
        )
        for sheet in openpyxl.load_workbook(path)
        for row in sheet.rows
        for cell in row
        if cell.value is not None
    }


@pytest.mark.parametrize("seed", range(3))
def test_a_workbook_keeps_every_cell_and_part(seed):
    draw, book, path = random.Random(seed), openpyxl.Workbook(), ours("runs.xlsx")
    book.active["A1"], sheet = "=MIN(Runs!B:B)", book.create_sheet("Runs", draw.randint(0, 1))
    top, left, size = draw.choice([1, 3]), draw.choice([1, 2]), draw.randint(2, 3)
    table = [["x", "y", "status", "remark"], *([n, n / 4, "done", "<b> & c"] for n in range(size))]
    for row, values in enumerate(table, top):
        for column, value in enumerate(values, left):
            sheet.cell(row, column, value).font = Font(bold=draw.random() < 0.5)
    sheet.cell(top + 1, left).comment = Comment("loose clamp", "someone")
    sheet.cell(top + size + draw.randint(1, 3), left + 1).font = Font(italic=True)
    chart = LineChart()
    chart.add_data(Reference(sheet, left + 1, top, left + 1, top + size))
    sheet.add_chart(chart, "J2")
    book.save(path)
    old_parts, old_cells = parts(path), cells(path)

    runs = campaign().run(lambda row: {"y": double(row), "say": "=1+1"}, size + 2, out=path)
    changed = [name for name, content in parts(path).items() if content != old_parts[name]]
    assert changed == [f"xl/worksheets/sheet{book.index(sheet) + 1}.xml"]
    assert cells(path).items() > old_cells.items() and len(cells(path)) == len(old_cells) + 9
    last = openpyxl.load_workbook(path)["Runs"][top + size + 2][left - 1 :]
    x = runs["x"].iloc[-1]
    assert [cell.value for cell in last] == [x, 2 * x, "done", None, "=1+1"]
    assert last[-1].data_type == "s"


def test_dates_and_percentages_keep_their_kind_in_a_workbook():
    book = openpyxl.Workbook()
    book.active.append(["day", "load", "y"])
    for n in (1, 2, 3):
        book.active.append([datetime(2031, 5, n), n / 8, None])
        book.active.cell(n + 1, 2).number_format = "0.0%"
    book.save("t.xlsx")
    Campaign("t.xlsx", minimize="y").run(lambda row: row["load"], 3, out="runs.xlsx")
    found = sorted(row[:3] for row in list(openpyxl.load_workbook("runs.xlsx").active.values)[1:])
    assert found == [(datetime(2031, 5, n), n / 8, 12.5 * n) for n in (1, 2, 3)]


def test_a_parquet_table_keeps_its_columns_and_takes_any_output():
    path = ours("runs.parquet")
    pd.DataFrame({"x": [1], "y": [2], "status": ["done"], "tag": ["12"]}).to_parquet(path)
    outputs = iter([4.5, "diverged"])
    campaign().run(lambda row: {"y": 0.5, "residual": next(outputs)}, 3, out=path)
    found = pd.read_parquet(path).fillna("")
    assert found["y"].tolist() == [2, 0.5, 0.5] and found["tag"].tolist() == ["12", "", ""]
    assert found["residual"].tolist() == ["", "4.5", "diverged"]


@pytest.mark.parametrize("name", ["runs.csv", "runs.xlsx"])
def test_a_summary_under_the_runs_stays_where_it_is(name):
    before = pd.DataFrame({"x": [1, 3, "mean"], "y": [2, 6, 4], "status": ["done", "done", None]})
    write, read = (
        (before.to_csv, pd.read_csv) if "csv" in name else (before.to_excel, pd.read_excel)
    )
    write(ours(name), index=False)
    runs = campaign().run(double, 4, out=name)
    assert runs["y"].tolist() == (2 * runs["x"]).tolist() and len(runs) == 4
    assert read(name)["y"].tolist() == [2, 6, 4, *runs["y"][2:]]


@pytest.mark.parametrize("status", ["done", "signed off"])
def test_a_table_of_the_users_is_never_adopted_but_can_be_learned_from(status):
    Path("mine.csv").write_text(before := f"x,y,status\n1,-5,{status}\n2,4,{status}\n")
    for _ in range(2):
        with pytest.raises(DalError, match="give it after the first one"):
            campaign().run(double, 3, out="mine.csv")
    assert [path.name for path in Path().iterdir()] == ["mine.csv"]
    (learner := campaign("mine.csv")).run(double, 1, out="runs.csv")
    assert learner.best()["y"][0] == -5 and Path("mine.csv").read_text() == before


def test_a_folder_that_is_made_again_lets_only_a_loops_table_go_on():
    assert len(campaign().run(double, 2, out=ours("a.csv", "x,y,status\n1,2,done\n"))) == 2
    with pytest.raises(DalError, match=r"Line 2 .* 'signed off'"):
        campaign().run(double, 2, out=ours("b.csv", "x,y,status\n1,2,signed off\n"))


def editing(edit, budget=5):
    """Runs a loop whose table gets `edit(lines)` during the fourth run. Results count the runs."""
    path, numbers, learner = Path("runs.csv"), count(1), campaign()

    def measure(row):
        if (number := next(numbers)) == 4:
            lines = edit(path.read_text().splitlines(keepends=True))
            path.unlink() if lines is None else path.write_text("".join(lines))
        return number + 0.5

    learner.run(measure, budget, out=path)
    learned = sorted(learner.measurements.results["y"].dropna())
    assert learned == sorted(pd.read_csv(path)["y"])
    return pd.read_csv(path)["y"].tolist()


def corrected(line, result="-7"):
    return line.replace(",1.5,", f",{result},")


@pytest.mark.parametrize(
    ("edit", "results"),
    [
        (lambda lines: list(map(corrected, lines)), [-7, 2.5, 3.5, 4.5, 5.5]),
        (lambda lines: [lines[0], corrected(lines[1])], [-7, 2.5, 3.5, 4.5, 5.5]),
        (lambda lines: lines[:2] + lines[3:], [1.5, 3.5, 4.5, 5.5]),
        (lambda lines: [lines[0], *lines[:0:-1]], [3.5, 2.5, 1.5, 4.5, 5.5]),
        (lambda lines: None, [1.5, 2.5, 3.5, 4.5, 5.5]),
    ],
    ids=["corrected", "saved from an old copy", "deleted", "sorted", "moved away"],
)
def test_an_edit_during_a_run_is_kept_and_learned(edit, results):
    assert editing(edit) == results


def test_results_wait_while_an_edit_cannot_be_read():
    with pytest.raises(DalError, match=r"'1.5x' .* line 2 .* same command"):
        editing(lambda lines: [corrected(line, "1.5x") for line in lines])
    path = Path("runs.csv")
    path.write_text(path.read_text().replace("1.5x", "1.5"))
    assert campaign().run(double, 5, out=path)["y"].tolist() == [1.5, 2.5, 3.5, 4.5, 5.5]


def test_a_slot_is_added_once_and_a_replicate_counts():
    path = ours("runs.csv", "x,y,status\n1.0,2.0,done\n3.0,6.0,done\n")
    line = {"x": 3.0, "y": 6.0, "status": "done"}
    slots = {2: line, 3: line | {"": 1}, 4: line | {"x": 4.0}}  # the first is written already
    for number, slot in slots.items():
        Path(f"runs.csv.logs/{number}.result").write_text(json.dumps(slot) + " " * 99)
    Path("runs.csv.logs/5.result").write_text(" " * 99)
    for _ in range(2):
        runs = (learner := campaign()).run(double, 4, out=path)
        assert runs["x"].tolist() == [1, 3, 3, 4] and len(learner.measurements.measured) == 4
    assert not list(Path("runs.csv.logs").glob("*.result"))


def test_a_campaign_that_goes_on_counts_each_run_once():
    learner = campaign()
    for budget in (1, 2, 4):
        learner.run(double, budget, out="runs.csv")
        assert len(learner.measurements.measured) == budget
    line = pd.read_csv("runs.csv")["y"].argmin() + 2
    assert f"line {line} of runs.csv" in learner.describe()


@pytest.mark.parametrize(("dose", "result"), [("1,25", "1,412"), ("2", "1.412")])
def test_results_are_read_as_they_were_written_in_any_style(dose, result):
    rows = "".join(f"{heat};{dose};größer;\n" for heat in (1, 2, 3))
    Path("t.csv").write_text(f"heat;dose;size;y\n{rows}", "cp1252")
    learner = Campaign("t.csv", minimize="y", encoding="t.csv=cp1252")
    learner.run(lambda row: {"y": 1.412, "mesh": "3,4", "unit": "Ω"}, 3, out="runs.csv")
    assert learner.measurements.results["y"].tolist() == [1.412] * 3
    assert Path("runs.csv").read_text("cp1252").count(f";{dose};größer;{result};") == 3


@pytest.mark.parametrize("name", ["runs.csv", "runs.xlsx", "runs.parquet"])
def test_text_stays_text(name):
    levels = ["=a", "1.50", "12"]
    runs = campaign(space={"k": levels}).run(lambda row: {"y": 1.5, "v": "v2"}, 3, out=name)
    assert sorted(runs["k"]) == sorted(levels)

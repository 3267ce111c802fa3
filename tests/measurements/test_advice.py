"""The flag that a refusal offers settles it, when it is copied from the message."""

import argparse
import re
import shlex
from pathlib import Path

import openpyxl
import pytest

from dal.cli import options
from dal.errors import DalError
from dal.measurements.opening import open_measurements
from dal.problem.space import SearchSpace

TABLE = "kind,load,sag\noak,2,1.5\nash,4,2.5\noak,6,4.5\nash,8,5.5\n"


def opened(line):
    parser = argparse.ArgumentParser()
    options.add_campaign(parser)
    found = options.sources(options.parsed(parser, shlex.split(line)))
    problem, _, known = open_measurements(found.candidates, found.more, found.settings.dataset)
    return problem, known


def offered(line, flag):
    """Each use of this flag in the command's refusal."""
    with pytest.raises(DalError) as refusal:
        opened(line)
    return re.findall(rf"{flag} (?:'[^']*'|\S*[^\s.,])", str(refusal.value))


def following(line, flag):
    return [opened(f"{line} {advice}")[1] for advice in offered(line, flag)]


@pytest.mark.parametrize(
    ("text", "rows", "more"),
    [
        (TABLE + "Total,21,15\n", 4, 1),
        (TABLE + "Moyenne,5,3.5\n", 4, 1),
        ("kind,sag\noak,1.5\nash,2\n\nall were dried overnight\n", 2, 1),
        (TABLE + "max,8,\n", 4, 1),
        (TABLE + "# oak,3,2\n", 4, 1),
        (TABLE + "\nWood,Force,Drop\nelm,3,2\nelm,5,4\n", 4, 2),
        ("load,sag\n1,2\n2,4\n3,6\n6,12\n", 3, 1),
        ("kind,glue,sag\noak,pva,1\nash,pva,2\n\noak,epoxy,\nash,casein,\n", 2, 2),
    ],
)
def test_a_line_with_two_readings_is_kept_or_skipped(text, rows, more):
    Path("my beams.csv").write_text(text)
    line = "'my beams.csv' --target sag"
    assert [len(own.inputs) for own in following(line, "--skip")] == [rows]
    assert [len(own.inputs) for own in following(line, "--keep")] == [rows + more]


def test_skip_is_about_one_file_and_one_worksheet():
    book = openpyxl.Workbook()
    for sheet, loads in ((book.active, (1, 2, 3)), (book.create_sheet("Round 2"), ("low", 5, 6))):
        for row in [("gap", "load", "sag"), *((1.5, load, 2.5) for load in loads)]:
            sheet.append(row)
    book.save("t.xlsx")
    Path("b.csv").write_text("gap,load,sag\n1.5,7,3\n")
    (known,) = following("t.xlsx b.csv --target sag", "--skip")
    assert known.inputs["load"].tolist() == [1, 2, 3, 5, 6, 7]
    with pytest.raises(DalError, match="FILE=LINES"):
        opened("t.xlsx --target sag --skip 2")


def test_a_decimal_mark_is_said_of_one_file():
    Path("t.csv").write_text("load;sag\n1;2,5\n2;3,125\n3;\n")
    Path("b.csv").write_text("load;sag\n3;4.250\n")
    readings = [
        own.results["sag"].tolist() for own in following("t.csv b.csv --target sag", "--decimal")
    ]
    assert readings == [[2.5, 3.125, 4.25], [2.5, 3.125, 4250]]


def test_a_word_among_results_is_failed_pending_or_missing():
    Path("t.csv").write_text(TABLE + "oak,9,tbd\n")
    line = "t.csv --maximize sag"
    assert not offered(line, "--task")
    for flag, state in (
        ("--failed", "failed"),
        ("--pending", "pending"),
        ("--missing", "candidates"),
    ):
        (advice,) = offered(line, flag)
        known = opened(f"{line} {advice.replace('WORD', 'TBD')}")[1]
        assert getattr(known, state).tolist() == [4]
    assert following("t.csv --target sag", "--task")[0].tasks == {"sag": "classification"}


def test_candidates_that_lack_an_input():
    Path("t.csv").write_text(TABLE.replace("load", "dead load") + "oak,,\nash,,\n")
    (known,) = following("t.csv --target sag", "--ignore")
    assert list(known.inputs) == ["kind"] and len(known.candidates) == 2
    assert opened("t.csv --target sag --input 'kind,dead load'")[1].inputs.shape == (6, 2)


@pytest.mark.parametrize("goal", ["--require sag>={}", "--match sag={}", "--bounds sag=0:{}"])
def test_a_goal_on_percentages_is_asked_about(goal):
    Path("t.csv").write_text("load,sag\n1,35%\n2,85%\n3,\n")
    line = f"t.csv --target sag {goal}"
    with pytest.raises(DalError, match=r"Does 0\.9 mean 90%\? Then write 90\."):
        opened(line.format(0.9))
    problem, _ = opened(line.format(90))
    assert "90" in f"{problem.goals} {problem.bounds}"
    problem, _ = opened(line.format("0.9%"))
    assert "0.9" in f"{problem.goals} {problem.bounds}"
    Path("t.csv").write_text("load,sag\n1,0.35\n2,0.85\n3,\n")
    with pytest.raises(DalError, match=r"write 0\.9 if they are shares"):
        opened(line.format("90%"))


@pytest.mark.parametrize(
    "name", ["1,2-dichloroethane", "N,N-dimethylaniline", "butane-1,3-diol", "(S,S)-salen", "0,5"]
)
def test_a_name_with_a_comma_in_a_space_is_quoted(name):
    Path("s.yaml").write_text(f"inputs:\n  base: [{name}, water]\n")
    with pytest.raises(DalError, match=r"line 2: .* Put quotes"):
        SearchSpace.read("s.yaml")
    Path("s.yaml").write_text(f"inputs:\n  base: ['{name}', water]\n")
    assert SearchSpace.read("s.yaml").inputs[0].texts == (name, "water")


@pytest.mark.parametrize(
    "levels", ["1,2,3", "A,B,none", "1:10,1:20,2:10", "2-propanol,1-butanol,x"]
)
def test_a_list_with_no_spaces_is_cut_at_its_commas(levels):
    Path("s.yaml").write_text(f"inputs:\n  base: [{levels}]\n")
    assert SearchSpace.read("s.yaml").inputs[0].size == 3

"""Input decks, and the folder that each run gets."""

import sys
from pathlib import Path

import pandas as pd
import pytest

from conftest import spawn

DECK = b"caf\xe9 {other} ${HOME} { x }\r\nX {x}\r\nMETAL {metal}\r\n"
SOLVER = """
import sys
x = float(open(sys.argv[1], "rb").read().split(b"\\nX ")[1].split()[0])
with open("result", "x") as file:  # fails if another run has been here
    file.write(str(x))
sys.exit(1) if x == 2 else print(2 * x)
"""
LOOP = "loop t.csv --target y --template decks/run.inp --budget 4 --jobs 2 --out runs.csv"


@pytest.fixture(autouse=True)
def solver():
    Path("decks").mkdir()
    Path("decks/run.inp").write_bytes(DECK)
    Path("solver.py").write_text(SOLVER)
    Path("t.csv").write_text("x,metal\n1.50,a b\n2,{x}\n3,\\1\n4,tin\n")


def test_each_run_has_a_folder_whose_deck_differs_only_in_the_values(dal):
    dal(LOOP, "--command", f"{sys.executable} solver.py decks/run.inp")
    assert pd.read_csv("runs.csv").sort_values("x")["y"].fillna(-1).tolist() == [3, -1, 6, 8]
    decks = {path.read_bytes() for path in Path("runs.csv.logs").glob("run-*/run.inp")}
    values = [(b"1.50", b"a b"), (b"2", b"{x}"), (b"3", b"\\1"), (b"4", b"tin")]
    assert decks == {DECK.replace(b"{x}", x).replace(b"{metal}", metal) for x, metal in values}
    (log,) = (own for own in Path("runs.csv.logs").glob("*.log") if "failed" in own.read_text())
    assert Path(log.read_text().split("folder: ")[1].splitlines()[0], "result").read_text() == "2.0"


@pytest.mark.parametrize("executor", ["ray", "slurm --executor-option cluster=local"])
def test_decks_reach_other_workers(executor, local_ray):
    pytest.importorskip("ray" if executor == "ray" else "submitit")
    line = f"{LOOP} --budget 2 --executor {executor} --command"
    errors = (loop := spawn(line, f"{sys.executable} solver.py run.inp")).communicate()[1]
    assert not loop.returncode, errors
    results = {float(own.read_text()) for own in Path("runs.csv.logs").glob("run-*/result")}
    assert len(results) == 2 and results == set(pd.read_csv("runs.csv")["x"])


def test_a_value_that_would_add_a_line_is_refused_before_any_run(dal):
    Path("t.csv").write_text('x,metal\n1,tin\n2,"zinc\nX 9"\n3,tin\n')
    done = dal(LOOP, "--command", f"{sys.executable} solver.py run.inp", status=2)
    assert "would add a line" in done.err and not Path("runs.csv").exists()

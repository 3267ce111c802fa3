"""`dal suggest`, and batches as they come back."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import openpyxl
import pandas as pd
import pytest

from conftest import designs, graded, partly, read_measurements
from dal.errors import DataError

QUICK = "train.steps=150 model.hidden=[32,32]"


@pytest.fixture
def suggest(dal):
    def call(tables, out, *words, status=0):
        return dal(
            f"suggest {tables} --target yield --count 10 --out {out} {QUICK}", *words, status=status
        )

    return call


@pytest.fixture
def batch(suggest):
    """A first batch of a table whose true target is each row's number plus a half."""
    table = designs().assign(
        **{"yield": np.arange(300) + 0.5, "day": pd.date_range("2024-01-01", periods=300)}
    )
    partly(table, 0).assign(id=[f"{i:04d}" for i in range(300)]).to_csv("t.csv", index=False)
    suggest("t.csv", "b1.csv")
    return pd.read_csv("b1.csv", parse_dates=["day"]).assign(
        **{"yield": lambda own: own["row"] + 0.5}
    )


def state(*names, table="t.csv"):
    own = read_measurements([table, *names], ["yield"])
    rows, labels = own.labels("yield")
    return SimpleNamespace(
        labelled=rows, labels=labels, features=own.inputs, candidates=own.candidates
    )


def test_a_batch_holds_the_users_cells_and_our_four_columns(suggest):
    partly(designs()).to_csv("t.csv", index=False)
    before, done = Path("t.csv").read_bytes(), suggest("t.csv", "b.csv")
    batch, truth = pd.read_csv("b.csv"), designs()
    assert list(batch) == [*truth, "row", "rank", "prediction", "uncertainty"]
    pd.testing.assert_frame_equal(
        batch.iloc[:, :4], truth.iloc[batch["row"], :4].reset_index(drop=True)
    )
    assert (
        batch["yield"].isna().all()
        and batch["row"].min() >= 40
        and list(batch["rank"]) == [*range(1, 11)]
    )
    errors = (batch["prediction"] - truth["yield"][batch["row"]].to_numpy()).abs()
    assert (
        errors.mean() < truth["yield"].std() / 2 and (errors < batch["uncertainty"]).mean() >= 0.6
    )
    assert (
        "cross-validation" in done.out
        and "More labels are still helping" in done.out
        and Path("t.csv").read_bytes() == before
    )
    suggest("t.csv", "again.csv"), suggest("t.csv", "other.csv", "--seed", 1)
    assert (
        Path("b.csv").read_text() == Path("again.csv").read_text() != Path("other.csv").read_text()
    )


def test_two_rounds_of_labels_in_another_order_land_on_their_own_rows(batch, suggest):
    batch[::-1].to_csv("b1.csv", index=False)
    suggest("t.csv b1.csv", "b2.csv")
    second = pd.read_csv("b2.csv").sample(frac=1, random_state=0)
    second.assign(**{"yield": second["row"] + 0.5}).to_csv("b2.csv", index=False)
    joined = state("b2.csv", "b1.csv", "b1.csv")
    assert len(joined.labels) == 20 and (joined.labels == joined.labelled + 0.5).all()
    assert not {"row", "rank", "prediction", "uncertainty"} & set(joined.features)


RESAVED = {
    "german.csv": lambda b, to: b.to_csv(
        to, sep=";", decimal=",", date_format="%d.%m.%Y", index=False
    ),
    "american.csv": lambda b, to: b.rename(columns=str.upper).to_csv(
        to, date_format="%m/%d/%y", encoding="utf-8-sig"
    ),
    "rounded.csv": lambda b, to: b.round({"dose": 2}).iloc[:, ::-1].to_csv(to, index=False),
    "two_columns.csv": lambda b, to: b[["row", "yield"]].to_csv(to, index=False),
    "no_row.csv": lambda b, to: b.drop(columns="row").to_csv(to, index=False),
    "book.xlsx": lambda b, to: b.to_excel(to, index=False),
}


@pytest.mark.parametrize("name", RESAVED)
def test_a_batch_saved_again_by_a_spreadsheet(batch, name):
    RESAVED[name](batch, name)
    joined = state(name)
    assert (
        joined.labelled.tolist() == sorted(batch["row"])
        and (joined.labels == joined.labelled + 0.5).all()
    )


def test_blanks_are_pending_and_failures_are_not_labels(batch, suggest):
    batch.assign(**{"yield": [*batch["yield"][:6], "Broke", "", "", "n/a"]}).to_csv(
        "b1.csv", index=False
    )
    assert (
        "'Broke' in column 'yield' on line 8 of b1.csv"
        in suggest("t.csv b1.csv", "b2.csv", status=2).err
    )
    done = suggest("t.csv b1.csv", "b2.csv", "--failed", "broke", "--count", 999)
    assert "6 rows are labelled, 3 pending and 1 failed" in done.out
    assert set(pd.read_csv("b2.csv")["row"]) == set(range(300)) - set(batch["row"])
    assert "'yield'" in suggest("t.csv b1.csv b2.csv", "b3.csv", "--failed", "broke", status=2).err


def test_new_picks_keep_away_from_pending_rows(suggest):
    table = partly(designs(100), 20)
    pd.concat([table, table[20:]]).to_csv("t.csv", index=False)
    suggest("t.csv", "b1.csv"), suggest("t.csv b1.csv", "b2.csv")
    points = [(row - 20) % 80 for name in ("b1.csv", "b2.csv") for row in pd.read_csv(name)["row"]]
    assert len(set(points)) == 20


def test_a_batch_of_row_numbers_alone_must_fit_the_table(batch):
    batch[["row", "yield"]].assign(row=300).to_csv("b2.csv", index=False)
    with pytest.raises(DataError, match="rows 0 to 299"):
        state("b2.csv")


def test_a_file_of_earlier_measurements_adds_rows():
    partly(designs(), 0).to_csv("t.csv", index=False)
    designs(25, seed=9).to_csv("old.csv", index=False)
    joined = state("old.csv")
    assert (
        len(joined.candidates) == 300 and joined.labels.tolist() == designs(25, 9)["yield"].tolist()
    )


def test_a_table_of_bare_candidates_gets_one_row_from_each_cluster(suggest):
    points = 50 * np.eye(5).repeat(30, axis=0) + np.random.default_rng(0).normal(size=(150, 5))
    pd.DataFrame(points).add_prefix("x").to_csv("t.csv", index=False)
    assert "no row counts as labelled" in suggest("t.csv", "b.csv", "--count", 5).err
    assert sorted(pd.read_csv("b.csv")["row"] // 30) == [0, 1, 2, 3, 4]


def test_classes_an_automatic_count_and_overridden_guesses(suggest):
    partly(graded(), 60).assign(note=[f"free text {i}" for i in range(300)]).to_csv(
        "t.csv", index=False
    )
    done = suggest("t.csv", "b.csv", "--count", "auto")
    batch = pd.read_csv("b.csv")
    assert "'note' is set aside" in done.err and "accuracy" in done.out and 6 <= len(batch) <= 60
    assert (
        set(batch["prediction"]) <= {"low", "mid", "high"}
        and batch["uncertainty"].between(0, 1).all()
    )
    assert not suggest("t.csv", "c.csv", "--ignore", "note,dose", "--categorical", "hours").err


def test_the_users_own_row_and_rank_columns_survive(suggest):
    table = designs().rename(columns={"solvent": "Row", "hours": "rank"})
    partly(table).to_csv("t.csv", index=False)
    suggest("t.csv", "b.csv")
    batch = pd.read_csv("b.csv")
    assert batch["rank (table)"].tolist() == table["rank"][batch["row"]].tolist()
    batch.assign(**{"yield": 1.5}).to_csv("b.csv", index=False)
    assert set(batch["row"]) < set(state("b.csv").labelled) and "rank" in state("b.csv").features


def test_output_is_spelt_like_the_input_and_text_stays_text(suggest):
    table = partly(designs()).assign(note="=HYPERLINK(1) é", heat=lambda own: -own["heat"])
    table.to_csv("t.csv", sep=";", decimal=",", encoding="cp1252", index=False)
    (
        suggest("t.csv", "b.csv", "--encoding", "cp1252"),
        suggest("t.csv b.csv", "b.xlsx", "--encoding", "cp1252"),
    )
    batch = pd.read_csv("b.csv", sep=";", decimal=",", encoding="cp1252")
    assert (
        batch["prediction"].dtype == batch["heat"].dtype == float
        and batch["note"][0] == "'=HYPERLINK(1) é"
    )
    cells = openpyxl.load_workbook("b.xlsx").active[2]
    assert (cells[0].data_type, cells[5].data_type, cells[5].value) == ("n", "s", "=HYPERLINK(1) é")


def test_no_file_is_lost(batch, suggest):
    assert "--force" in suggest("t.csv", "b1.csv", status=2).err
    assert "never changed" in suggest("t.csv b1.csv", "b1.csv", "--force", status=2).err
    suggest("t.csv", "b1.csv", "--force", "--count", 3)
    assert len(pd.read_csv("b1.csv")) == 3
    assert "Did you mean 'yield'" in suggest("t.csv", "x.csv", "--target", "yeild", status=2).err


def test_batches_alone_and_batches_merged_into_the_table(batch, suggest):
    batch.to_csv("b1.csv", index=False)
    suggest("t.csv b1.csv", "b2.csv")
    pd.read_csv("b2.csv").assign(**{"yield": 1.25}).to_csv("b2.csv", index=False)
    alone = state("b2.csv", table="b1.csv")
    assert len(alone.labels) == 20 and "prediction" not in alone.features
    merged = (
        pd.read_csv("t.csv")
        .drop(columns="yield")
        .join(batch.set_index("row", drop=False)[["yield", "row", "rank", "prediction"]])
    )
    merged.to_csv("t.csv", index=False)
    assert len(state("b2.csv").labels) == 20 and len(state("b2.csv").candidates) == 280
    suggest("t.csv b2.csv", "b3.csv")
    assert list(pd.read_csv("b3.csv").filter(like="row")) == ["row"]


def test_a_spaces_batch_is_spelt_as_its_file(dal):
    Path("s.yaml").write_text("inputs:\n  heat: [60, 72.5]\n  plies: [3]\n  face: [011]\n")
    dal("suggest s.yaml --maximize yield --count 2 --out b.csv")
    lines = Path("b.csv").read_text().splitlines()[1:]
    assert sorted(line.split(",")[:3] for line in lines) == [
        ["60", "3", "011"],
        ["72.5", "3", "011"],
    ]

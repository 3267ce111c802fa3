"""What a column is, and what a measurement is."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dal
from conftest import designs, partly
from dal.errors import DataError


def campaign(*tables, **declared):
    paths = [f"t{index}.csv" for index in range(len(tables))]
    for table, path in zip(tables, paths, strict=True):
        table.to_csv(path, index=False)
    return dal.Campaign(*paths, target="yield", settings={"dataset": declared})


def test_results_counters_and_notes_are_no_inputs(caplog):
    table = partly(designs(60), 20)
    table = table.assign(purity=table["yield"] / 2, Versuch=range(1, 61), comment="fine")
    own = campaign(table).measurements
    assert list(own.inputs) == ["heat", "hours", "dose", "solvent"]
    assert own.describe_columns().endswith("Results: yield. Set aside: purity, Versuch, comment.")
    assert "'purity' is set aside" in caplog.text
    assert list(campaign(table, inputs=["Versuch"]).measurements.inputs) == ["Versuch"]


@pytest.mark.parametrize(
    "levels", [["Na", "K"], ["CO", "Co"], ["1:10", "1:20"], ["007", "07"], ["None", "salt"]]
)
def test_a_level_stays_as_typed(levels):
    table = partly(designs(40), 10).assign(solvent=levels * 20)
    own = campaign(table, categorical=["solvent"] * (levels[0] == "007"))
    assert own.measurements.inputs["solvent"].tolist() == levels * 20
    assert set(own.suggest(30)["solvent"]) == set(levels)


def test_the_users_own_columns_with_our_names_are_inputs():
    table = partly(designs(40), 10)
    table.columns = ["prediction", "rank", "probability_rain", "solvent", "yield"]
    assert list(campaign(table).measurements.inputs) == list(table)[:4]


def test_a_declared_decimal_mark_holds_or_is_refused():
    Path("t.csv").write_text("x;yield\n1;1.250\n2;2.500\n3;3.5\n")
    with pytest.raises(DataError, match="two ways"):
        dal.Campaign("t.csv", target="yield", settings={"dataset.decimal": "comma"})


def test_full_width_digits_and_a_word_for_failure():
    table = pd.DataFrame({"x": ["\uff11\uff12.5", "3", "4"], "yield": ["1.5", "2", "failed"]})
    with pytest.raises(DataError, match="--failed"):
        campaign(table)
    own = campaign(table, failed=["failed"]).measurements
    assert own.inputs["x"].tolist() == [12.5, 3, 4] and own.failed.tolist() == [2]


def test_an_outlier_is_named_and_does_no_harm():
    table = partly(designs(100), 30)
    table.loc[7, "yield"] = 1e9
    found = campaign(table)
    assert found.score().loc["yield", "error"] < 1
    assert "line 9 of t0.csv is an outlier" in found.describe()


def test_replicates_count_and_give_the_noise(caplog):
    table = partly(designs(60), 20)
    again = table[:8].assign(**{"yield": table["yield"][:8] + 2.0})
    own = campaign(table, again)
    assert own.score().loc["yield", ["labels", "noise"]].tolist() == pytest.approx([28, 2**0.5])
    assert "line 2 of t0.csv and line 2 of t1.csv" in caplog.text and "1.41" in caplog.text


def test_the_setting_that_was_really_used_is_learned_and_its_plan_is_done():
    table = partly(designs(60), 0)
    batch = campaign(table).suggest(4).assign(**{"yield": 1.5, "note": "cloudy", "purity": 99})
    batch["heat"] += 0.3
    own = campaign(table, batch).measurements
    assert len(own.candidates) == 56 and sorted(batch["row"]) == own.measured.tolist()
    assert own.inputs["heat"][batch["row"]].tolist() == pytest.approx(batch["heat"].tolist())


def test_labels_land_by_their_cells_in_a_table_that_has_grown_and_been_sorted():
    table = partly(designs(60), 0)
    batch = campaign(table).suggest(6)
    batch["yield"] = batch["heat"] * 2
    grown = pd.concat([table, partly(designs(20, seed=5), 0)]).sort_values("heat")
    own = campaign(grown, batch).measurements
    rows, labels = own.labels("yield")
    np.testing.assert_allclose(labels, own.inputs["heat"][rows] * 2)
    assert len(rows) == 6 and len(own.candidates) == 74


def test_suggest_and_fit_share_one_schema():
    table = partly(designs(), 25).assign(solvent=[f"s{i % 15}" for i in range(300)])
    own = campaign(table)
    assert own.fit().schema.names == own.state.domain.schema.names == list(table)[:4]

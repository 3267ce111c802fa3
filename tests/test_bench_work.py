"""A real round at the bench: earlier campaigns, known costs, plates, bounds, and the recipe."""

import itertools
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import dal
from dal import Campaign, DalError, SearchSpace

GRID = pd.DataFrame(
    itertools.product(range(20, 100, 10), [1, 2, 4, 8], ["P1", "P2", "P3"]),
    columns=["heat", "hours", "ligand"],
)
RANGES = {
    "heat": {"min": 20, "max": 90},
    "hours": {"min": 1, "max": 8},
    "ligand": ["P1", "P2", "P3"],
}


def rate(rows):
    lift = rows["ligand"].astype(str).map({"P1": 0, "P2": 12, "P3": -8}).astype(float)
    return 70 + lift - (rows["heat"] - 60) ** 2 / 50 - 2 * (np.log2(rows["hours"]) - 2) ** 2


def measured(count, seed=0):
    rows = GRID.sample(count, random_state=seed)
    return rows.assign(rate=rate(rows))


def partly(count):
    return GRID.assign(rate=measured(count)["rate"])


@pytest.mark.parametrize("candidates", [GRID, SearchSpace(RANGES)], ids=["table", "ranges"])
def test_an_earlier_campaign_guides_the_picks_and_is_never_the_best(candidates):
    earlier = measured(40).assign(lot="old")
    campaign = Campaign(candidates, earlier, maximize="rate", given={"lot": "new"})
    batch = campaign.suggest(6)
    assert campaign.best().empty and set(batch["lot"]) == {"new"} and rate(batch).max() > 79
    assert batch["uncertainty"].min() > earlier["rate"].std()
    campaign.add(batch.assign(rate=rate(batch) / 2 - 10))
    assert campaign.best()["rate"].iloc[0] == pytest.approx(rate(batch).max() / 2 - 10)
    assert "Earlier campaigns have 40 labelled rows" in campaign.describe()
    assert campaign.predict(GRID.assign(lot="new"))["prediction"].max() < 45


def test_trust_in_earlier_campaigns_is_learned():
    from dal.surrogates.transfer import correlation_with_earlier

    def trust(rates):
        earlier = measured(60).assign(lot="old", rate=rates)
        campaign = Campaign(
            GRID.assign(lot="new"), earlier, measured(14, 1).assign(lot="new"), maximize="rate"
        )
        return correlation_with_earlier(campaign.surrogates["rate"])

    alike = measured(60)["rate"].to_numpy()
    assert trust(alike) > 0.7 and trust(np.random.default_rng(0).permutation(alike)) < 0.3


def test_a_value_that_all_candidates_share_is_given_unless_by_chance(caplog):
    table = pd.concat([measured(20).assign(lot="old"), GRID.assign(lot="new")])
    assert Campaign(table, maximize="rate").best().empty and "taken as given" in caplog.text
    assert len(Campaign(table, maximize="rate", given="none").best()) == 5
    nearly_done = GRID.assign(rate=rate(GRID).drop([2, 17]))  # both have the ligand P3
    assert Campaign(nearly_done, maximize="rate").best()["ligand"].iloc[0] == "P2"
    fixed = SearchSpace(RANGES | {"hours": 3})
    spread = SearchSpace(RANGES).sample(12)
    assert len(Campaign(fixed, spread.assign(rate=rate(spread)), maximize="rate").best()) == 5


@pytest.mark.parametrize("in_ranges", [False, True])
def test_a_known_cost_is_never_modelled_and_its_limit_is_never_broken(in_ranges):
    space = SearchSpace(RANGES, computed={"cost": "heat * hours / 10 + 5 * (ligand == 'P2')"})
    table = partly(15).eval("cost = heat * hours / 10 + 5 * (ligand == 'P2')")
    sources = (space, measured(15)) if in_ranges else (table,)
    campaign = Campaign(*sources, maximize="rate", require="cost <= 15")
    batch = campaign.suggest(6)
    costs = batch.eval("heat * hours / 10 + 5 * (ligand == 'P2')")
    assert campaign.targets == ["rate"] and costs.max() <= 15
    np.testing.assert_allclose(batch["cost"], costs, rtol=1e-5)
    cheapest = Campaign(*sources, minimize="cost", require="rate >= 70").recommend()
    assert rate(cheapest)[0] >= 69 and cheapest["cost"][0] < 17


@pytest.mark.parametrize("goal", [{"maximize": "rate"}, {"target": "rate"}], ids=str)
@pytest.mark.parametrize("in_ranges", [False, True])
def test_a_batch_shares_a_value_that_is_chosen_for_its_worth(goal, in_ranges):
    sources = (SearchSpace(RANGES), measured(15)) if in_ranges else (partly(15),)
    batch = Campaign(*sources, shared="heat", **goal).suggest(5)
    assert len(batch.drop_duplicates(list(GRID))) == 5 and batch["heat"].nunique() == 1
    assert "target" in goal or abs(batch["heat"][0] - 60) <= 10
    two = Campaign(
        sources[0] if in_ranges else GRID, shared={"heat": 2, "ligand": 1}, **goal
    ).suggest(6)
    assert two[["heat", "ligand"]].nunique().tolist() == [2, 1]


def test_conditional_and_periodic_inputs():
    inputs = {
        "additive": ["none", "KI"],
        "dose": {"min": 0.1, "max": 2, "only_if": 'additive != "none"'},
        "angle": {"min": 0, "max": 360, "periodic": True},
    }
    space = SearchSpace(inputs, ["cost <= 20"], {"cost": "1 + 14 * dose"})

    def gain(row):
        assert (row["dose"] is None) == (row["additive"] == "none")
        return np.cos(np.radians(row["angle"] + 4)) + (row["dose"] or 0)

    campaign = Campaign(space, maximize="gain")
    assert campaign.run(gain, 16, 4)["dose"].max() <= 19 / 14
    ends = campaign.predict(pd.DataFrame({"additive": "KI", "dose": 1, "angle": [0, 360]}))
    assert ends["prediction"][0] == pytest.approx(ends["prediction"][1])
    recipe = campaign.recommend().iloc[0]
    assert np.cos(np.radians(recipe["angle"] + 4)) > 0.99 and recipe["dose"] > 1.3
    assert recipe["angle_low"] > recipe["angle_high"]  # the window runs through 0
    few = SearchSpace({"a": [0, 1], "b": {"values": ["x", "y"], "only_if": "a == 1"}})
    assert len(few.sample(10)) == 3
    parts = {
        "c": ["on", "off"],
        "a": {"min": 0, "max": 9, "only_if": "c == 'on'"},
        "b": {"min": 0, "max": 9},
    }
    mixed = SearchSpace(parts, "a + b == 9").sample(30)
    assert np.allclose(mixed["a"].fillna(0) + mixed["b"], 9) and mixed["c"].nunique() == 2


def test_a_bound_is_learned_as_a_bound_and_shown_as_typed():
    table = pd.DataFrame({"x": np.arange(20.0)}).eval("y = 5 * x + sin(9 * x)")
    typed = (
        table["y"].round(2).astype(str).mask(table["y"] > 60, ">60").mask(table["y"] < 12, "< 12")
    )
    campaign = Campaign(table.assign(y=typed), maximize="y", require="y >= 62")
    low, high = campaign.predict(pd.DataFrame({"x": [0, 17]}))["prediction"]
    assert low < 6 and high > 72 and campaign.best()["y"].iloc[0] == ">60"
    assert "Best so far: y >60" in campaign.describe()
    runs = Campaign(table[["x"]], maximize="y").run(
        lambda row: {"y": "<3" if row["x"] < 9 else row["x"]}, 8
    )
    assert set(runs["status"]) == {"done"}


def test_a_known_error_weighs_a_reading_down():
    x = np.linspace(0, 1, 24)
    table = pd.DataFrame({"x": x, "y": np.sin(3 * x), "sd": np.tile([0.01, 1.0], 12)})
    table["y"] += table["sd"] * np.random.default_rng(0).normal(size=24)
    campaign = Campaign(
        pd.concat([table, pd.DataFrame({"x": [0.5]})]), target="y", noise={"y": "sd"}
    )
    assert np.abs(campaign.predict(table)["prediction"] - np.sin(3 * x)).max() < 0.06
    assert list(campaign.measurements.inputs) == ["x"] and campaign.suggest(1)["sd"].isna().all()


def test_descriptors_predict_an_untried_level_and_are_saved():
    sizes = pd.DataFrame({"ligand": list("abcdefghij"), "size": [3, 9, 1, 7, 5, 0, 8, 2, 6, 4]})
    table = sizes.merge(pd.DataFrame({"heat": [1, 2, 3]}), "cross").eval("y = 2 * size + heat")
    known = table.drop(columns="size").assign(y=table["y"].mask(table["ligand"].isin(["d", "h"])))
    Campaign(known, target="y", descriptors={"ligand": sizes}).fit().save("model")
    assert np.abs(dal.load("model").predict(table)["prediction"] - table["y"]).max() < 1
    with pytest.raises(DalError, match="no row for 'j'"):
        Campaign(known, target="y", descriptors={"ligand": sizes[:-1]})


def test_stereoisomers_differ():
    pytest.importorskip("rdkit")
    tails = ["CC", "CCC", "CCCC", "C(C)C", "CCCCC", "CC(C)C"]
    smiles = [f"C[C{hand}H](O){tail}" for tail in tails for hand in ("@", "@@")]
    table = pd.DataFrame({"smiles": smiles, "y": np.tile([10.0, 80.0], 6) + np.arange(12) / 3})
    first, second = Campaign(table[:10], target="y").fit().predict(table[10:])["prediction"]
    assert first < 25 and second > 70


def test_a_campaign_file_names_the_results_and_flags_override_it(dal):
    Path("lab").mkdir()
    GRID.to_csv("lab/grid.csv", index=False)
    Path("lab/c.yaml").write_text(
        "table: grid.csv\nresults: [round*.csv]\nmaximise: rate\nshared: heat\n"
    )
    for turn in (9, 10):
        assert (
            "will then read" in dal(f"suggest lab/c.yaml --count 6 --out lab/round{turn}.csv").out
        )
        batch = pd.read_csv(f"lab/round{turn}.csv")
        assert batch["heat"].nunique() == 1
        batch.assign(rate=rate(batch)).to_csv(f"lab/round{turn}.csv", index=False)
    assert Campaign("lab/c.yaml").measurements.files[1:] == (
        str(Path("lab/round9.csv")),
        str(Path("lab/round10.csv")),
    )
    assert (
        "12 rows are labelled" in dal("suggest lab/c.yaml --shared hours --count 9 --out b.csv").out
    )
    assert pd.read_csv("b.csv")["hours"].nunique() == 1
    assert "holds 6 labels" in dal("suggest lab/c.yaml --out lab/round10.csv --force", status=2).err


@pytest.mark.parametrize("in_ranges", [False, True])
def test_the_recipe_its_windows_and_the_batch_that_confirms_it(in_ranges):
    sources = (SearchSpace(RANGES), measured(40)) if in_ranges else (partly(40),)
    campaign = Campaign(*sources, maximize="rate")
    recipe, summary = campaign.recommend(), campaign.recipe().summary
    assert abs(rate(recipe)[0] - recipe["prediction"][0]) < 1
    assert rate(recipe)[0] > 81.5 and recipe["ligand_levels"][0] == "P2"
    for end in ("heat_low", "heat_high"):
        assert (
            rate(recipe.assign(heat=recipe[end]))[0] >= rate(recipe)[0] - summary.tolerance[1] - 0.1
        )
    batch = campaign.confirm(4)
    assert (batch[list(GRID)][:2] == recipe[list(GRID)].iloc[0]).all(axis=None)
    campaign.add(batch.assign(rate=rate(batch) + np.arange(4) / 1000))
    assert len(campaign.measurements.measured) == 44
    after = campaign.recipe()
    assert rate(after.table)[0] > 81 and (in_ranges or after.summary.step == "stop")


def test_the_next_step(dal):
    Path("c.yaml").write_text("inputs: {heat: {min: 20, max: 45}}\nmaximize: rate\n")
    table = pd.DataFrame({"heat": [20, 24, 29, 33, 38, 41, 45], "hours": 4, "ligand": "P1"})
    table.assign(rate=rate(table))[["heat", "rate"]].to_csv("t.csv", index=False)
    said = dal("best c.yaml t.csv").out
    assert said.startswith("Recipe: heat = 45.") and "the highest heat" in said
    measured(6).to_csv("few.csv", index=False)
    GRID.to_csv("grid.csv", index=False)
    assert "Next: go on" in dal("best grid.csv few.csv --maximize rate --out recipe.csv").out
    assert len(pd.read_csv("recipe.csv")) == 1


def test_a_loop_stops_at_a_result_or_when_it_stalls():
    space = SearchSpace({"x": {"min": 0, "max": 10}})
    runs = Campaign(space, minimize="y").run(lambda row: (row["x"] - 3) ** 2, 40, until="y <= 0.01")
    assert runs["y"].iloc[-1] <= 0.01 < runs["y"][:-1].min()
    values = iter([5, 4, 6, 3, 7, 8, 9, 1, 1])
    for _ in range(2):  # the same command stays stopped
        runs = Campaign(space, minimize="y").run(
            lambda row: next(values), 9, patience=3, out="r.csv"
        )
        assert len(runs) == 7
    with pytest.raises(DalError, match="--until names 'z'"):
        Campaign(space, minimize="y").run(print, 9, until="z < 1")


def test_a_batch_as_a_workbook_is_ready_for_the_bench(dal):
    partly(12).to_excel("t.xlsx", index=False)
    book = openpyxl.load_workbook("t.xlsx")
    for cell in book.active["A"][1:]:
        cell.number_format = '0.0 "C"'
    book.save("t.xlsx")
    dal("suggest t.xlsx --maximize rate --count 3 --out b.xlsx")
    sheet = openpyxl.load_workbook("b.xlsx").active
    cells = {heading.value: cell for heading, cell in zip(sheet[1], sheet[2], strict=True)}
    assert sheet.freeze_panes == "A2" and cells["heat"].number_format == '0.0 "C"'
    assert len({cells[name].fill.fgColor.rgb for name in ("heat", "rate", "prediction")}) == 3
    assert sheet.column_dimensions[cells["uncertainty"].column_letter].width > len("uncertainty")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--given ligand=P9", "No candidate has ligand = P9"),
        ("--given ligand", "do not share one ligand"),
        ("--given ligan=P1", "Did you mean 'ligand'"),
        ("--shared heat --count 20", "No more than 12"),
        ("--shared heat=60", "use --given heat=60"),
        ("--shared haet", "Did you mean 'heat'"),
        ("--noise rate=sd", "no column 'sd'"),
        ("--periodic ligand=3", "does not hold numbers"),
        ("--require rate_/_cots>3", "names 'cots'"),
    ],
)
def test_a_mistake_is_named_before_any_work(flags, cause, dal, monkeypatch):
    monkeypatch.setattr("dal.state.fit_surrogates", None)
    partly(8).to_csv("t.csv", index=False)
    words = [word.replace("_", " ") for word in flags.split()]
    assert cause in dal("suggest t.csv --maximize rate --out b.csv", *words, status=2).err


def test_a_replay_takes_the_same_flags(dal):
    lots = [
        GRID.assign(lot=lot, rate=rate(GRID) + shift)
        for lot, shift in zip("AB", (30, 0), strict=True)
    ]
    pd.concat(lots).eval("cost = heat * hours").to_csv("t.csv", index=False)
    keys = [
        "given=['lot=B']",
        "shared=[heat]",
        "require=['cost<=200']",
        "inputs=[heat,hours,ligand,cost]",
    ]
    line = "run experiment=best_rows datasets=[] dataset=table dataset.path=t.csv repeats=1 out=a"
    dal(
        f"{line} dataset.maximize=[rate] active.initial=null active.batch=3 active.rounds=2",
        *(f"dataset.{key}" for key in keys),
    )
    picks = pd.read_csv("a/picks.csv").join(pd.read_csv("t.csv"), on="row")
    assert set(picks["lot"]) == {"B"} and picks["cost"].max() <= 200
    assert (picks.groupby(["strategy", "round"])["heat"].nunique() == 1).all()
    assert pd.read_csv("a/metrics.csv").query("strategy == 'best'")["rank"].min() <= 2

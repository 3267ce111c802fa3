"""`dal.Campaign`: the same as the command, silent, and good at its goals."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dal
from conftest import designs, partly
from dal.cli.main import main
from dal.problem.pareto import hypervolume
from dal.surrogates.conditioning import Conditioned

GRID = pd.DataFrame(itertools.product(np.arange(21) / 20, repeat=2), columns=["a", "b"])


@pytest.mark.parametrize("goal", ["target", "maximize"])
def test_python_gives_the_commands_batch_and_prints_nothing(goal, capfd):
    table = partly(designs(), 15)
    table.to_csv("t.csv", index=False)
    campaign = dal.Campaign(table, **{goal: "yield"}, seed=3)
    first, second = campaign.suggest(5), campaign.suggest(5)
    campaign.score(), campaign.predict(table), campaign.fit()
    assert capfd.readouterr() == ("", "")
    main(f"suggest t.csv --{goal} yield --seed 3 --count 5 --out b.csv".split())
    main(f"suggest t.csv b.csv --{goal} yield --seed 3 --count 5 --out c.csv".split())
    for batch, name in ((first, "b.csv"), (second, "c.csv")):
        pd.testing.assert_frame_equal(batch, pd.read_csv(name), check_dtype=False)
    assert ("chance" in first) == (goal == "maximize")


def test_a_first_batch_covers_every_level():
    table = pd.DataFrame(itertools.product("abcdefgh", "klmnop", "wxyz", [10, 20, 30]))
    batch = dal.Campaign(table.add_prefix("c"), maximize="y").suggest(8)
    assert batch.iloc[:, :4].nunique().tolist() == [8, 6, 4, 3]


def test_several_targets_with_gaps():
    table = GRID.eval("y = a + b").eval("z = a * b")
    rows = np.random.default_rng(0).random((2, len(table))) < 0.06
    campaign = dal.Campaign(table.assign(y=table.y[rows[0]], z=table.z[rows[1]]), target=["y", "z"])
    assert campaign.score()["labels"].tolist() == rows.sum(1).tolist()
    assert not rows.any(0)[campaign.suggest(10)["row"]].any()
    for predicted in (campaign.predict(table), campaign.fit().predict(table)):
        np.testing.assert_allclose(
            predicted[["prediction_y", "prediction_z"]], table[["y", "z"]], atol=0.03
        )


def bowl(row):
    return (row["a"] - 0.7) ** 2 + (row["b"] - 0.25) ** 2


@pytest.mark.parametrize(
    ("goals", "best"),
    [
        ({"minimize": "y"}, [0.7, 0.25]),
        ({"minimize": "y", "require": "z <= 0.76"}, [0.6, 0.15]),
        ({"match": {"y": 0}}, [0.7, 0.25]),
    ],
)
def test_the_best_row_is_found_in_a_twentieth_of_the_table(goals, best):
    campaign = dal.Campaign(GRID, **goals)
    campaign.run(lambda row: {"y": bowl(row), "z": row["a"] + row["b"]}, budget=21, batch=3)
    assert campaign.best().iloc[0][["a", "b"]].tolist() == best


def test_trade_offs_are_found():
    table = GRID.eval("y = a").eval("z = 1 - a ** 2 - (b - 0.5) ** 2")
    campaign = dal.Campaign(GRID, maximize=["y", "z"])
    campaign.run(lambda r: {"y": r["a"], "z": 1 - r["a"] ** 2 - (r["b"] - 0.5) ** 2}, 25, batch=5)
    found, whole = (own[["y", "z"]].to_numpy() for own in (campaign.best(), table))
    assert hypervolume(found, np.full(2, 0.3)) > 0.97 * hypervolume(whole, np.full(2, 0.3))


def test_picks_move_away_from_failures():
    campaign = dal.Campaign(GRID, maximize="y")
    runs = campaign.run(lambda r: r["a"] + r["b"] / 9 if r["a"] < 0.6 else np.nan, 40, batch=4)
    assert runs["status"][20:].eq("failed").mean() < 0.45 and runs["y"].max() > 0.6


def test_the_best_row_is_not_merely_the_luckiest():
    x = np.tile(np.arange(20) / 19, 3)
    y = x + 0.25 * np.random.default_rng(0).standard_normal(60)
    table = pd.DataFrame({"x": [*x, 0.4], "y": [*y, 1.25]})
    campaign = dal.Campaign(table, maximize="y")
    assert campaign.best()["x"].iloc[0] > 0.8 and "partly to noise" in campaign.describe()


@pytest.mark.parametrize("surrogate", ["gp", "network"])
def test_a_plate_of_384_with_either_surrogate(surrogate):
    table, settings = designs(2000), {"surrogate": surrogate, "train.steps": 150}
    batch = dal.Campaign(partly(table), maximize="yield", settings=settings).suggest(384)
    assert batch["row"].nunique() == 384 and batch["chance"].between(0, 1).all()
    assert table["yield"][batch["row"]].mean() > table["yield"].quantile(0.7)


def test_conditioning_equals_the_direct_formula():
    campaign = dal.Campaign(partly(designs(), 12), target="yield")
    surrogate, x = campaign.surrogates["yield"], campaign.state.rows.x[20:30]
    whole = Conditioned(surrogate.posterior, x, x[:0], 0)
    k, noise = whole.covariance(whole.rows, whole.rows).numpy(), whole.noise.numpy()
    direct = k - k[:, :3] @ np.linalg.solve(k[:3, :3] + np.diag(noise[:3]), k[:3])
    belief = Conditioned(surrogate.posterior, x, x[:2], 1)
    belief.condition_on(2)
    np.testing.assert_allclose(belief.covariance(belief.rows, belief.rows), direct, atol=1e-6)


def test_hundreds_of_labelled_molecules():
    pytest.importorskip("rdkit")
    sizes = pd.MultiIndex.from_product([range(1, 19)] * 2).to_frame(False, ["left", "right"])
    smiles = [f"N{'C' * left}O{'C' * right}" for left, right in sizes.to_numpy()]
    table = pd.DataFrame({"smiles": smiles, "y": sizes.eval("left + 2 * right")})
    campaign = dal.Campaign(table, target="y", settings={"surrogate": "gp"})
    assert campaign.score()["error"].iloc[0] < 0.1 * table["y"].std()


def test_molecules_are_inputs_and_a_saved_model_knows_new_ones(monkeypatch, caplog):
    pytest.importorskip("rdkit")
    ends = {"O": 3.0, "N": 1.0, "Cl": -1.0, "c1ccccc1": -3.0, "C(=O)O": 5.0}
    rows = [("C" * n + end, value + n / 10) for n in range(2, 9) for end, value in ends.items()]
    table = pd.DataFrame(rows, columns=["compound", "y"])
    campaign = dal.Campaign(table, maximize="y")
    assert "compound (molecules)" in campaign.describe()
    campaign.fit().save("m")
    new = pd.DataFrame({"compound": ["CC(C)CCCO", "OCCCC(C)C", "CC(C)CCCc1ccccc1"]})
    first, second, third = dal.load("m").predict(new)["prediction"]
    assert first == second and first > 2 and third < -1
    with pytest.raises(dal.DalError, match=r"'C1CC\(' in column 'compound' on line 36"):
        dal.Campaign(pd.concat([table, pd.DataFrame({"compound": ["C1CC("]})]), maximize="y")
    monkeypatch.setattr("dal.features.inputs.has_rdkit", lambda: False)
    dal.Campaign(table.assign(x=np.arange(35) / 3), maximize="y")
    assert "install RDKit" in caplog.text


def test_a_strategy_is_found_beside_the_table():
    Path("lab").mkdir()
    partly(designs()).to_csv("lab/t.csv", index=False)
    Path("lab/beside_table.py").write_text(
        "import dal\nfrom dal.active import selectors\n"
        "hottest = dal.Strategy(lambda query, rows: rows[:, :1], selectors.top, needs='inputs')\n"
    )
    batch = dal.Campaign("lab/t.csv", target="yield", strategy="beside_table:hottest").suggest(3)
    assert batch["heat"].tolist() == designs()["heat"][40:].nlargest(3).tolist()


def test_a_long_list_of_molecules_is_compared_by_size_too():
    pytest.importorskip("rdkit")
    smiles = [f"{a}{'C' * n}{b}" for n in range(1, 21) for a in "NOF" for b in ("Br", "S")]
    state = dal.Campaign(pd.DataFrame({"smiles": smiles}), target="y").state
    (column,), x = state.domain.schema.columns, state.domain.x[:, 0]
    assert "size" in column.channels(x)
    same, near, far = column.similarity(x[:1], x[[3, 12, 119]], "size")[0]
    assert same == 1 > near > far

"""Experiments and campaigns choose through the same state, so they pick the same rows."""

import pandas as pd
import pytest

from conftest import designs, noisy
from dal import Campaign
from dal.datasets.splits import split_for_active
from dal.experiments.best_rows import campaign_seed
from dal.seeds import derive
from dal.settings import ActiveSettings

TABLE = noisy(designs(120))
RUN = (
    "dataset=table dataset.path=t.csv baselines=[] active.initial=10 active.batch=4 active.rounds=2"
)


def picked(campaign, truth):
    rows = []
    for _ in range(2):
        batch = campaign.suggest(4)
        campaign.add(batch.assign(**{"yield": truth["yield"].to_numpy()[batch["row"]]}))
        rows += batch["row"].tolist()
    return rows


@pytest.mark.parametrize("goals", [{"maximize": "yield"}, {"match": "yield=90"}], ids=str)
def test_a_search_picks_what_a_campaign_picks(dal, goals):
    TABLE.to_csv("t.csv", index=False)
    ((key, value),) = goals.items()
    dal(f"run experiment=best_rows {RUN} dataset.{key}={value} repeats=2 out=a")
    picks = pd.read_csv("a/picks.csv").query("repeat == 1")["row"].tolist()
    start = TABLE.assign(**{"yield": TABLE["yield"][picks[:10]]})
    campaign = Campaign(start, seed=campaign_seed(0, 1), **goals)
    assert picked(campaign, TABLE) == picks[10:]


def test_active_learning_picks_what_a_campaign_picks(dal):
    TABLE.to_csv("t.csv", index=False)
    dal(f"run experiment=active {RUN} dataset.target=yield repeats=1 out=a")
    split = split_for_active(120, ActiveSettings(initial=10), derive(0, 0, "split"))
    rows = [*split.initial, *split.pool]
    seen = TABLE.iloc[rows].reset_index(drop=True)
    campaign = Campaign(seen.assign(**{"yield": seen["yield"][:10]}), target="yield")
    assert [rows[row] for row in picked(campaign, seen)] == pd.read_csv("a/picks.csv")[
        "row"
    ].tolist()

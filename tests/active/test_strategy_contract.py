"""What every strategy promises, through `dal.select` and in a campaign."""

import copy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import dal
from dal.active.strategies import ACQUISITIONS, STRATEGIES
from dal.cli.listing import choices

FOR_CLASSES = ("margin", "bald", "entropy", "batchbald", "badge", "diverse_margin")
DIVERSE = ("best", "mcdue_diverse", "lcmd", "maxmin", "maxdet", "bait", "coreset", "typiclust")
POOL, LABELLED = np.split(np.random.default_rng(0).normal(size=(135, 4)), [120])


class Residual(nn.Module):
    def __init__(self, outputs):
        super().__init__()
        self.first, self.norm, self.last = nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Linear(4, outputs)

    def forward(self, x):
        h = nn.functional.dropout(self.norm(self.first(x)).relu_(), 0.4, self.training)
        return self.last(h + x)


def network(outputs=1, general=False):
    torch.manual_seed(0)
    layers = nn.Linear(4, 48), nn.ReLU(), nn.Dropout(0.5), nn.Linear(48, outputs)
    return Residual(outputs) if general else nn.Sequential(*layers)


@pytest.fixture(params=[name for name, own in STRATEGIES.items() if own.needs != "posterior"])
def name(request):
    return request.param


@pytest.fixture
def select(name):
    task = "classification" if name in FOR_CLASSES else "regression"

    def call(pool, labelled, count, module=None, **options):
        module = module or network(3 if name in FOR_CLASSES else 1)
        return dal.select(module, pool, labelled, count, name, task=task, **options)

    return call


def test_every_strategy_has_a_config():
    assert set(choices("strategy")) == {"best", *STRATEGIES, *ACQUISITIONS}


@pytest.mark.parametrize("general", [False, True])
@pytest.mark.parametrize("outputs", [1, 3])
def test_picks_are_distinct_seeded_and_change_nothing(select, general, outputs):
    module, pool = network(outputs, general), torch.tensor(POOL, dtype=torch.float32)
    before, state = copy.deepcopy(module.state_dict()), torch.get_rng_state()
    rows = select(pool, LABELLED, 10, module, seed=3)
    assert len(set(rows)) == 10 and set(rows) <= set(range(120))
    assert torch.equal(state, torch.get_rng_state())
    assert rows.tolist() == select(POOL, LABELLED, 10, module, seed=3).tolist()
    assert all(part.training for part in module.modules())
    assert all(part.grad is None and part.requires_grad for part in module.parameters())
    assert all(torch.equal(before[key], value) for key, value in module.state_dict().items())
    assert torch.equal(pool, torch.tensor(POOL, dtype=torch.float32))


def test_classes_work_with_every_strategy(name):
    assert len(set(dal.select(network(5), POOL, LABELLED, 7, name, task="classification"))) == 7


def test_two_distinct_points_still_give_six_rows(select):
    assert len(set(select(POOL[[0, 1] * 5], LABELLED, 6))) == 6


def test_the_end_of_the_pool(select):
    assert sorted(select(POOL[:3], LABELLED, 10)) == [0, 1, 2]
    assert len(select(POOL[:0], LABELLED, 10)) == 0


def test_positions_and_not_index_labels(select, random):
    frame = pd.DataFrame(POOL, index=random.integers(500, 510, 120))
    assert select(frame, LABELLED, 8).tolist() == select(POOL, LABELLED, 8).tolist()


def test_a_row_with_an_empty_cell_can_be_chosen(select):
    pool = POOL[:6].copy()
    pool[2, 1] = np.nan
    assert sorted(select(pool, LABELLED, 6)) == list(range(6))
    assert np.isnan(pool[2, 1])


def test_labels_given_twice_count_once(select):
    assert select(POOL, np.tile(LABELLED, (2, 1)), 8).tolist() == select(POOL, LABELLED, 8).tolist()


@pytest.mark.parametrize(("name", "module"), [*((n, network()) for n in DIVERSE), ("best", None)])
def test_five_clusters_give_a_row_from_each_that_has_no_label(name, module):
    pool = 30 * np.r_[np.eye(4), -np.ones((1, 4))].repeat(24, axis=0) + 0.1 * POOL
    assert sorted(dal.select(module, pool, None, 5, name) // 24) == [0, 1, 2, 3, 4]
    if module:
        assert sorted(dal.select(module, pool, pool[:1], 4, name) // 24) == [1, 2, 3, 4]


@pytest.mark.parametrize("name", sorted({"best", *STRATEGIES, *ACQUISITIONS} - set(FOR_CLASSES)))
def test_in_a_campaign_picks_are_new_distinct_seeded_and_end_with_the_pool(name):
    goal = {"maximize" if name in ("improvement", "ucb") else "target": "y"}
    table = pd.DataFrame(POOL[:30]).add_prefix("x").assign(y=pd.Series(POOL[:15, 0]))
    quick = {"train.steps": 20, "train.min_epochs": 0, "model.hidden": [16]}
    first, twin = (dal.Campaign(table, **goal, strategy=name, settings=quick) for _ in range(2))
    rows = first.suggest(10)["row"].tolist()
    assert rows == twin.suggest(10)["row"].tolist()
    assert sorted([*rows, *first.suggest(10)["row"]]) == list(range(15, 30))


def test_copies_of_the_most_uncertain_row_fill_mcdue_but_not_the_default():
    pool = np.r_[np.full((50, 4), 9.0), POOL]
    assert (dal.select(network(), pool, LABELLED, 10, "mcdue") < 50).all()
    assert (dal.select(network(), pool, LABELLED, 10) < 50).sum() == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"strategy": "mcdoo"}, "Did you mean 'mcdue'"),
        ({"count": -1}, "whole number"),
        ({"labelled": POOL[:, :2]}, r"shape \(4,\)"),
        ({"pool": POOL[:, :2], "labelled": None}, "cannot take rows"),
        ({"pool": [["a"] * 4]}, "numbers only"),
        ({"pool": POOL * np.inf}, "infinite"),
        ({"network": nn.Linear(4, 1), "strategy": "mcdue"}, "needs dropout"),
        ({"strategy": "margin"}, "need classes"),
    ],
)
def test_mistakes_are_named(change, message):
    given = {"network": network(), "pool": POOL, "labelled": LABELLED, "count": 3}
    with pytest.raises(dal.DalError, match=message):
        dal.select(**given | change)


@pytest.mark.skipif(sys.platform != "linux", reason="it limits memory as Linux does")
def test_a_large_pool_needs_no_matrix_and_shows_progress():
    script = """
import resource, torch, dal
from dal import progress
progress.QUIET_SECONDS = 0
layers = torch.nn.Linear(4, 8), torch.nn.ReLU(), torch.nn.Dropout(), torch.nn.Linear(8, 1)
pool, labelled = torch.randn(202_000, 4).split(200_000)
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))  # a matrix would take 1.6 GB
for name in ("best", "mcdue", "maxmin"):
    print(len(set(dal.select(torch.nn.Sequential(*layers), pool, labelled, 2000, name, sketch=16))))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )
    assert done.stdout.split() == ["2000"] * 3, done.stderr
    assert "/200,000" in done.stderr

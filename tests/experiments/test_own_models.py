"""A researcher's own network and arrays in `dal run`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from conftest import without_times
from dal.datasets.loading import load_dataset
from dal.settings import DatasetSettings
from simulated_gpu import simulated

CODE = """
import numpy as np
from torch import nn


def bars():
    random = np.random.default_rng(0)
    y, x = random.integers(2, size=160), random.normal(0, 0.3, (160, 1, 6, 6))
    x[y == 0, :, 2], x[y == 1, :, :, 2] = 1, 1
    return {"x": x[:120], "y": y[:120], "x_test": x[120:], "y_test": y[120:]}


def words():
    x = np.random.default_rng(0).integers(9, size=(120, 5))
    return {"x": x, "y": (x == 0).sum(1) / 2}


def convolution(shape, outputs):
    layers = nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten(), nn.Dropout(0.2)
    return nn.Sequential(*layers, nn.Linear(64, outputs))


class Attention(nn.Module):
    def __init__(self, shape, outputs):
        super().__init__()
        self.embedding, self.last = nn.Embedding(9, 8), nn.Linear(8, outputs)
        self.block = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)

    def forward(self, x):
        return self.last(self.block(self.embedding(x)).mean(1))


class Spy(nn.Linear):
    def __init__(self, shape, outputs):
        super().__init__(36, outputs)

    def forward(self, x):
        if self.training:
            with open("seen", "ab") as file:
                file.write(x.numpy().tobytes())
        return super().forward(x.flatten(1))


def too_wide(shape, outputs):
    return nn.Sequential(nn.Flatten(), nn.Linear(36, outputs + 1))


def wrong_input(shape, outputs):
    return nn.Linear(5, outputs)
"""
SMALL = "budget=smoke repeats=1 active.initial=12 active.batch=4 active.rounds=2"
BARS = f"run experiment=active {SMALL} dataset=lab_code:bars"


@pytest.fixture(autouse=True)
def own_code(tmp_path, monkeypatch):
    Path("lab_code.py").write_text(CODE)
    monkeypatch.syspath_prepend(tmp_path)


def test_a_convolution_learns_with_every_kind_of_strategy_and_runs_repeat(dal):
    line = f"{BARS} model=lab_code:convolution baselines=[badge,batchbald,mcdue,bait,random]"
    state = torch.get_rng_state()
    dal(f"{line} out=a")
    assert torch.equal(state, torch.get_rng_state())
    dal(f"{BARS} model=lab_code:convolution baselines=[random] out=b")
    first, second = (without_times(out).query("strategy == 'random'") for out in "ab")
    assert first["accuracy"].min() > 0.9
    assert first["log_loss"].tolist() == second["log_loss"].tolist()


def test_attention_gets_tokens_and_learns_a_number(dal):
    line = f"run experiment=active {SMALL} dataset=lab_code:words model=lab_code:Attention"
    dal(f"{line} active.initial=60 train.steps=200 baselines=[] active.rounds=1 out=a")
    assert pd.read_csv("a/metrics.csv")["rmse"].iloc[-1] < 0.15  # the mean scores 0.35


def test_the_module_trains_on_rows_as_given_and_never_on_the_fixed_test_set(dal):
    import lab_code

    dal(f"{BARS} model=lab_code:Spy strategy=random baselines=[] out=a")
    seen = {own.tobytes() for own in np.fromfile("seen", np.float32).reshape(-1, 36)}
    assert len(seen) == 20 and seen <= {own.tobytes() for own in np.float32(lab_code.bars()["x"])}


@pytest.mark.parametrize("device", ["cuda", "mps"])
def test_a_module_keeps_a_gpus_rules(dal, device):
    with simulated(device) as gpu:
        quick = "train.steps=3 train.min_epochs=0 active.rounds=1 baselines=[badge]"
        dal(f"{BARS} model=lab_code:convolution {quick} device={device} out=a")
    assert gpu.operations > 100


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("model=lab_code:too_wide", "gives (2, 3) for 2 rows"),
        ("model=lab_code:wrong_input", "fails on rows of shape (1, 6, 6)"),
        ("model=lab_code:absent", "absent"),
        ("model=no_such_module:net", "no_such_module"),
        ("model=lab_code:Spy strategy=mcdue", "needs dropout"),
    ],
)
def test_a_mistake_in_the_model_is_named(dal, words, message):
    assert message in dal(f"{BARS} baselines=[] {words} out=a", status=2).err


X, Y = np.arange(120.0).reshape(30, 2, 2), np.arange(30.0)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": X, "y": Y[1:]}, "Give one label for each row"),
        ({"x": X, "y": np.eye(30)}, "not its one-hot vector"),
        ({"x": np.where(X == 9, np.nan, X), "y": Y}, "row 2 of x holds NaN"),
        ({"x": X, "y": Y, "x_test": X}, "both x_test and y_test"),
        ({"x": X, "y": Y, "x_test": X[:, 0], "y_test": Y}, "must agree"),
        ({"x": X, "y": Y.astype(object)}, "never loaded"),
    ],
)
def test_a_mistake_in_the_arrays_is_named(dal, arrays, message):
    np.savez("a.npz", **arrays)
    assert (
        message
        in dal(
            f"run experiment=active {SMALL} dataset=table dataset.path=a.npz out=a", status=2
        ).err
    )


def test_arrays_from_a_file_keep_their_shape_and_work_with_our_own_models(dal):
    np.savez("a.npz", x=X.astype(np.uint8), y=Y, x_test=X[:5].astype(np.uint8), y_test=Y[:5])
    data = load_dataset(DatasetSettings(name="table", path="a.npz"))
    np.testing.assert_allclose(data.arrays, np.r_[X, X[:5]] / 255, rtol=1e-6)
    assert (data.test_rows, data.task) == (5, "regression")
    dal(f"run experiment=active {SMALL} dataset=table dataset.path=a.npz out=a")
    assert pd.read_csv("a/metrics.csv")["rmse"].max() < 4  # the mean scores 12

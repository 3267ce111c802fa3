"""A CUDA GPU against the CPU."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from test_strategy_contract import FOR_CLASSES, LABELLED, POOL, network
from test_torch_settings import Recurrent, torch_restored
from torch import nn

import dal as package
from conftest import designs, graded, noisy, partly, without_times
from dal.active.strategies import STRATEGIES
from dal.features.targets import RegressionTarget
from dal.nets.device import pick_device
from dal.nets.ensemble import TrainingJob, train_ensembles
from dal.settings import ModelSettings, TrainSettings

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch finds no CUDA GPU")
needs_two = pytest.mark.skipif(torch.cuda.device_count() < 2, reason="torch finds no second GPU")
QUICK = {"train.steps": 60, "train.min_epochs": 0, "model.hidden": [32, 16]}


@pytest.fixture
def memory_limit():
    """Allows this process so many more bytes of the GPU."""

    def allow(size):
        torch.cuda.empty_cache()
        total = torch.cuda.mem_get_info()[1]
        torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + size) / total)

    yield allow
    torch.cuda.set_per_process_memory_fraction(1.0)


def test_workers_take_the_gpus_in_turn(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr("dal.nets.device._gpu_fault", lambda device: None)
    assert [pick_device("auto", worker).index for worker in range(3)] == [0, 1, 0]


@needs_gpu
@pytest.mark.parametrize("gpu", ["cuda", pytest.param("cuda:1", marks=needs_two)])
@pytest.mark.parametrize("graph", [False, True])
def test_training_equals_the_cpus(graph, gpu):
    x, found = torch.tensor(POOL).float(), []
    for device in ("cpu", gpu):
        jobs = [
            TrainingJob(x.to(device), POOL[:, 0], RegressionTarget(0, 1), seed, 40)
            for seed in range(3)
        ]
        model = ModelSettings(hidden=[32, 16], activation="silu", dropout=0.2)
        found.append(
            train_ensembles(jobs, model, TrainSettings(cuda_graph=graph))[2].predict(jobs[0].x)
        )
    np.testing.assert_allclose(*found, atol=2e-3)
    assert torch.cuda.current_device() == 0


@needs_gpu
@pytest.mark.parametrize("name", [k for k, own in STRATEGIES.items() if own.needs != "posterior"])
def test_picks_equal_the_cpus(name):
    task = "classification" if name in FOR_CLASSES else "regression"
    picks = [
        package.select(network(3), POOL, LABELLED, 8, name, task=task, device=d)
        for d in ("cpu", "cuda")
    ]
    assert len(set(picks[0]) & set(picks[1])) >= 7  # rounding may break a near tie


@needs_gpu
@pytest.mark.parametrize("experiment", ["active", "tutor", "tutor_plus"])
@pytest.mark.parametrize("devices", [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_checkpoint_moves_between_devices(dal, monkeypatch, experiment, devices):
    graded().to_csv("t.csv", index=False)
    table = "dataset=table dataset.path=t.csv dataset.target=yield"
    line = f"run experiment={experiment} budget=smoke {table}"
    dal(f"{line} device=cpu out=calm")
    room = iter(range(5))

    def sync(_):
        if next(room, None) is None:
            raise OSError("the disk is full")

    with monkeypatch.context() as full:
        full.setattr(os, "fsync", sync)
        dal(f"{line} device={devices[0]} out=a", status=2)
    dal(f"{line} device={devices[1]} out=a")
    scores = [without_times(out).filter(regex="^(test_)?accuracy").mean() for out in ("a", "calm")]
    np.testing.assert_allclose(*scores, atol=0.05)


@needs_gpu
@pytest.mark.parametrize("goal", ["target", "maximize"])
@pytest.mark.parametrize(("surrogate", "labels"), [("gp", 40), ("network", 40), ("auto", 210)])
def test_a_campaign_equals_the_cpus(surrogate, labels, goal):
    table, found = partly(noisy(designs()), labels), []
    for device in ("cpu", "cuda"):
        settings = QUICK | {"surrogate": surrogate, "device": device}
        campaign = package.Campaign(table, **{goal: "yield"}, settings=settings)
        assert campaign.state.domain.device.type == device
        found.append((campaign.predict(table), campaign.importance(), campaign.suggest(8)["row"]))
    predicted, shares, picks = zip(*found, strict=True)
    np.testing.assert_allclose(*predicted, atol=0.05 * table["yield"].std())
    np.testing.assert_allclose(*shares, atol=0.02)
    assert len(set(picks[0]) & set(picks[1])) >= 6  # rounding may break a near tie


@needs_gpu
@pytest.mark.parametrize("name", ["best", "lcmd", "maxmin"])
@pytest.mark.parametrize(("switch", "on"), [("allow_tf32", True), ("fp32_precision", "tf32")])
def test_copies_stay_equal_when_the_caller_allows_tf32(name, switch, on):
    pool = np.tile(POOL[:40], (30, 1))
    expected = package.select(network(), pool, LABELLED, 40, name, device="cuda")
    with torch_restored():
        setattr(torch.backends.cuda.matmul, switch, on)
        picks = package.select(network(), pool, LABELLED, 40, name, device="cuda")
        assert getattr(torch.backends.cuda.matmul, switch) == on
    assert picks.tolist() == expected.tolist() and sorted(picks % 40) == list(range(40))


@needs_gpu
@pytest.mark.parametrize("name", ["best", "mcdue"])
def test_an_lstm_picks_as_on_the_cpu(name):
    torch.manual_seed(0)
    module = Recurrent()
    expected = package.select(module, POOL, LABELLED, 8, name)
    picks = package.select(module.cuda(), POOL, LABELLED, 8, name)
    assert len(set(picks) & set(expected)) >= 7 and torch.backends.cudnn.enabled


@needs_gpu
def test_estimators_fitted_on_a_gpu_open_without_one():
    light = {"effort": 0.02, "max_params": 3000, "device": "cuda"}
    small = {"model": {"hidden": [32]}}
    models = [
        package.GaussianProcessRegressor(device="cuda").fit(POOL, POOL[:, 0]),
        package.DropoutRegressor(steps=60, device="cuda", settings=small).fit(POOL, POOL[:, 0]),
        package.TutorRegressor(**light).fit(POOL, POOL[:, 0]),
        package.TutorClassifier(**light).fit(POOL, POOL[:, 0] > 0),
    ]
    Path("models").write_bytes(pickle.dumps((models, LABELLED)))
    script = """
import pathlib, pickle, numpy, torch
assert not torch.cuda.is_available()
(*regressors, classifier), x = pickle.loads(pathlib.Path("models").read_bytes())
found = [model.predict(x, return_std=True) for model in regressors]
numpy.save("found.npy", [*found, classifier.predict_proba(x).T])
"""
    no_gpu = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    subprocess.run([sys.executable, "-c", script], env=no_gpu, check=True)
    expected = [model.predict(LABELLED, return_std=True) for model in models[:3]]
    expected.append(models[3].predict_proba(LABELLED).T)
    np.testing.assert_allclose(np.load("found.npy"), expected, atol=0.02)


@needs_gpu
@pytest.mark.parametrize("name", ["best", "mcdue", "ensemble"])
@pytest.mark.parametrize("middle", [nn.Identity(), nn.LayerNorm(8192)], ids=["plain", "general"])
def test_a_wide_network_scores_a_large_pool_in_four_gigabytes(memory_limit, name, middle):
    layers = nn.Linear(4, 8192), middle, nn.ReLU(), nn.Dropout(0.5), nn.Linear(8192, 1)
    pool = torch.randn(140_000, 4)  # one layer's values for all rows take 4.6 GB
    memory_limit(4 << 30)
    picks = package.select([nn.Sequential(*layers)] * 2, pool, LABELLED, 8, name, device="cuda")
    assert len(set(picks)) == 8


@needs_gpu
def test_running_out_of_memory_is_named(dal, memory_limit):
    wide = nn.Sequential(nn.Linear(4, 8192), nn.ReLU(), nn.Linear(8192, 8192), nn.Linear(8192, 1))
    partly(designs()).to_csv("t.csv", index=False)
    line = "suggest t.csv --target yield --count 4 --out b.csv --device cuda"
    memory_limit(64 << 20)
    with pytest.raises(package.DalError, match="ran out of memory"):
        package.select(wide, POOL, LABELLED, 8, device="cuda")
    done = dal(f"{line} surrogate=network model.hidden=[8192,8192]", status=2)
    assert "ran out of memory" in done.err and "Traceback" not in done.err


@needs_gpu
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_default_device_of_cuda_changes_nothing(device):
    module, table = Recurrent(), partly(designs())

    def results():
        settings = QUICK | {"device": device}
        campaign = package.Campaign(table, target="yield", strategy="mcdue", settings=settings)
        model = package.GaussianProcessRegressor(device=device).fit(POOL, POOL[:, 0])
        picks = [package.select(module, POOL, None, 4, s, device=device) for s in ("best", "mcdue")]
        return np.concatenate([*picks, campaign.suggest(4)["row"], model.predict(LABELLED)])

    expected, state = results(), torch.cuda.get_rng_state()
    with torch_restored():
        torch.set_default_device("cuda")
        found = results()
        assert torch.empty(1).is_cuda
    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert torch.equal(state, torch.cuda.get_rng_state())

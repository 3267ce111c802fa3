"""A CUDA GPU against the CPU."""

import os

import numpy as np
import pytest
import torch

import dal as package
from conftest import graded, without_times
from dal.active.strategies import STRATEGIES
from dal.features.targets import RegressionTarget
from dal.nets.device import pick_device
from dal.nets.ensemble import TrainingJob, train_ensembles
from dal.settings import ModelSettings, TrainSettings
from test_strategy_contract import FOR_CLASSES, LABELLED, POOL, network

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch finds no CUDA GPU")


def test_workers_take_the_gpus_in_turn(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr("dal.nets.device._gpu_fault", lambda device: None)
    assert [pick_device("auto", worker).index for worker in range(3)] == [0, 1, 0]


@needs_gpu
@pytest.mark.parametrize("graph", [False, True])
def test_training_equals_the_cpus(graph):
    x, found = torch.tensor(POOL).float(), []
    for device in ("cpu", "cuda"):
        jobs = [
            TrainingJob(x.to(device), POOL[:, 0], RegressionTarget(0, 1), seed, 40)
            for seed in range(3)
        ]
        model = ModelSettings(hidden=[32, 16], activation="silu", dropout=0.2)
        found.append(
            train_ensembles(jobs, model, TrainSettings(cuda_graph=graph))[2].predict(jobs[0].x)
        )
    np.testing.assert_allclose(*found, atol=2e-3)


@needs_gpu
@pytest.mark.parametrize("name", STRATEGIES)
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

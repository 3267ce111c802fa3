"""A caller's torch settings change no result, and are left as they were."""

import threading
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch
from test_strategy_contract import LABELLED, POOL, network
from threadpoolctl import ThreadpoolController
from torch import nn

import dal
from conftest import designs, graded, partly
from dal.nets.device import neutral_torch

BACKENDS = torch.backends
PRECISIONS = (BACKENDS, BACKENDS.cuda.matmul, BACKENDS.mkldnn.matmul)
QUICK = {"train.steps": 10, "train.min_epochs": 0, "model.hidden": [16]}
LIGHT = {"effort": 0.002, "settings": {"teacher": {"members": ["kernel", "networks"]}}}


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.drop = nn.LSTM(8, 8, batch_first=True), nn.Dropout(0.3)
        self.first, self.last = nn.Linear(1, 8), nn.Linear(8, 1)

    def forward(self, x):
        start = torch.zeros(1, len(x), 8)  # on the default device
        return self.last(self.drop(self.lstm(self.first(x[..., None]), (start, start))[0][:, -1]))


@contextmanager
def torch_restored():
    """A block that may change any of torch's process-wide settings."""
    threads = torch.get_num_threads()
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)
        torch.set_default_device(None)
        torch.set_num_threads(threads)
        torch.set_float32_matmul_precision("highest")
        for backend in PRECISIONS:
            backend.fp32_precision = "none"


def state():
    return (
        (torch.get_default_dtype(), torch.get_default_device(), torch.get_num_threads()),
        (torch.is_grad_enabled(), torch.is_inference_mode_enabled()),
        (torch.is_autocast_enabled("cpu"), BACKENDS.cudnn.enabled, BACKENDS.mkldnn.enabled),
        [backend.fp32_precision for backend in (*PRECISIONS, BACKENDS.cudnn.rnn)],
        torch.get_rng_state().numpy().tobytes(),
    )


@cache
def modules():
    return network(), network(general=True), Recurrent()


def selecting():
    names = ("best", "mcdue_diverse", "bait", "maxmin")
    return [dal.select(m, POOL, LABELLED, 4, name, sketch=16) for m in modules() for name in names]


def estimating():
    x, y = POOL[:30], POOL[:30, 0]
    regressors = (
        dal.GaussianProcessRegressor(),
        dal.DropoutRegressor(steps=10, settings={"model": {"hidden": [16]}}),
        dal.TutorRegressor(**LIGHT),
    )
    found = [model.fit(x, y).predict(LABELLED, return_std=True) for model in regressors]
    found += [model.predict_interval(LABELLED) for model in regressors]
    return [*found, dal.TutorClassifier(**LIGHT).fit(x, y > 0).predict_proba(LABELLED)]


def campaigning():
    table, found = partly(designs(60), 20), []
    for surrogate in ("gp", "network"):
        settings = QUICK | {"surrogate": surrogate, "tutor.effort": 0.002, "sampler.rows": 200}
        campaign = dal.Campaign(table, maximize="yield", settings=settings)
        campaign.explain("page.html")
        campaign.fit().save("model")
        model = dal.load("model")
        model.export("model.c")
        found += [campaign.suggest(3)["row"], campaign.predict(table), campaign.importance()]
        found += [campaign.score(), campaign.best()["prediction"], model.predict(table)]
        found += [campaign.describe(), model.describe(), Path("model.c").read_text()]
    space = dal.Campaign(dal.SearchSpace({"x": {"min": 0, "max": 5}}), minimize="y")
    found.append(space.run(lambda row: (row["x"] - 2) ** 2, budget=8, batch=4)["x"])
    classes = dal.Campaign(partly(graded(60), 30), target="yield", settings=QUICK)
    return [*found, classes.suggest(3)["row"]]


def training(stack):
    torch.set_default_dtype(torch.float64)
    torch.set_float32_matmul_precision("medium")
    stack.enter_context(torch.no_grad())


def serving(stack):
    torch.set_default_device("meta")  # which, as a GPU does, refuses to mix with the CPU
    BACKENDS.fp32_precision = "tf32"
    stack.enter_context(torch.inference_mode())
    stack.enter_context(torch.autocast("cpu"))


@pytest.mark.parametrize("work", [selecting, estimating, campaigning])
def test_results_are_the_same_and_settings_are_kept(work):
    expected = work()
    for caller in (training, serving):
        with torch_restored(), ExitStack() as stack:
            caller(stack)
            before, found = state(), work()
            assert state() == before
        for ours, theirs in zip(expected, found, strict=True):
            np.testing.assert_array_equal(ours, theirs)


def test_a_network_and_rows_made_in_inference_mode():
    expected = dal.select(network(general=True), POOL, LABELLED, 4)
    with torch.inference_mode():
        picks = dal.select(network(general=True), torch.tensor(POOL).float(), LABELLED, 4)
    assert picks.tolist() == expected.tolist()


def test_the_number_of_threads_is_kept():
    with torch_restored():
        torch.set_num_threads(2)
        dal.select(network(), POOL, LABELLED, 2, "mcdue")
        dal.Campaign(partly(designs(20), 0), target="yield").suggest(2)
        assert torch.get_num_threads() == 2


@pytest.mark.parametrize("level", ["highest", "high", "medium"])
def test_the_users_module_runs_in_full_precision_by_either_interface(level):
    module, seen = network(), set()

    def note(*_):
        seen.add((torch.get_float32_matmul_precision(), BACKENDS.cuda.matmul.allow_tf32))
        seen.update({backend.fp32_precision for backend in PRECISIONS} - {"none", "ieee"})

    module.register_forward_hook(note)
    with torch_restored():
        torch.set_float32_matmul_precision(level)
        dal.select(module, np.tile(POOL, (10, 1)), LABELLED, 4, sketch=16)
        assert torch.get_float32_matmul_precision() == level
        assert BACKENDS.cuda.matmul.allow_tf32 == (level != "highest")
    assert seen == {("highest", False)}


@pytest.mark.parametrize("mode", ["tf32", "ieee"])
def test_backends_still_follow_the_global_precision(mode):
    with torch_restored():
        BACKENDS.fp32_precision = mode
        dal.select(Recurrent(), np.tile(POOL, (10, 1)), LABELLED, 4, sketch=16)
        BACKENDS.fp32_precision = "none"
        assert [backend.fp32_precision for backend in PRECISIONS] == ["none"] * 3


def test_a_recurrent_layer_is_differentiated_without_cudnn():
    module, seen = Recurrent(), set()
    module.register_forward_hook(
        lambda _, __, out: seen.add((out.requires_grad, BACKENDS.cudnn.enabled))
    )
    with torch_restored():
        BACKENDS.fp32_precision = "ieee"
        dal.select(module, POOL, LABELLED, 4)
    assert seen == {(False, True), (True, False)} and BACKENDS.cudnn.enabled


def test_settings_come_back_only_when_the_last_thread_is_done():
    entered, left, seen = threading.Event(), threading.Event(), []

    @neutral_torch()
    def work():
        entered.set()
        left.wait(10)
        seen.append((torch.get_default_dtype(), torch.get_float32_matmul_precision()))

    with torch_restored():
        torch.set_default_dtype(torch.float64)
        torch.set_float32_matmul_precision("high")
        before, other = state(), threading.Thread(target=work)
        with neutral_torch():
            other.start()
            entered.wait(10)
        left.set()
        other.join()
        assert seen == [(torch.float32, "highest")] and state() == before


def test_numpy_has_one_thread_within_a_call_and_its_own_after_it():
    blas = ThreadpoolController().select(prefix="libscipy_openblas")
    if not blas.info():
        pytest.skip("NumPy has no OpenBLAS of its own")
    with blas.limit(limits=2):
        with neutral_torch():
            assert {own["num_threads"] for own in blas.info()} == {1}
        assert {own["num_threads"] for own in blas.info()} == {2}

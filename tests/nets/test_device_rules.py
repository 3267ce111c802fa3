"""Every surrogate, strategy and TUTOR stage keeps a GPU's rules, on a simulated one."""

import io
import pickle

import numpy as np
import pytest
import torch
from test_strategy_contract import FOR_CLASSES, LABELLED, POOL, network
from test_torch_settings import LIGHT, Recurrent

import dal
from conftest import designs, graded, noisy, partly
from dal.active.strategies import ACQUISITIONS, STRATEGIES
from dal.nets.device import device_for, pick_device
from dal.progress import LOG
from dal.tutor.samplers import SAMPLERS
from simulated_gpu import FLOAT64, GENERATOR, MIXED, NUMPY, DeviceRuleError, simulated

QUICK = {"train.steps": 4, "train.min_epochs": 0, "tutor.effort": 0.001, "sampler.rows": 100}
SMALL = QUICK | {"model.hidden": [16], "strategy.sketch": 16}


@pytest.fixture(params=["cuda", "mps"])
def device(request):
    return request.param


@pytest.fixture
def gpu(device):
    with simulated(device) as own:
        yield own


@pytest.mark.parametrize("general", [False, True])
@pytest.mark.parametrize("name", [k for k, own in STRATEGIES.items() if own.needs != "posterior"])
def test_select_picks_as_on_the_cpu(gpu, device, name, general):
    options = {"task": "classification" if name in FOR_CLASSES else "regression", "sketch": 16}
    found = [
        dal.select(network(3, general), POOL, LABELLED, 5, name, passes=4, **options, device=d)
        for d in ("cpu", device)
    ]
    assert found[0].tolist() == found[1].tolist() and gpu.operations > 1


@pytest.mark.filterwarnings("ignore:PyTorch was compiled without cuDNN")
@pytest.mark.parametrize("name", ["best", "mcdue"])
def test_a_module_makes_its_own_tensors_where_it_lies(gpu, device, name):
    torch.manual_seed(0)
    module = Recurrent()
    expected = dal.select(module, POOL, LABELLED, 5, name, passes=4)
    picks = dal.select(module.to(device), POOL, LABELLED, 5, name, passes=4)
    assert picks.tolist() == expected.tolist() and gpu.operations > 100


@pytest.mark.parametrize("name", ["variance", *ACQUISITIONS])
def test_strategies_that_need_a_posterior(gpu, device, name):
    goal = {"target" if name == "variance" else "maximize": "yield"}
    settings = SMALL | {"device": device, "surrogate": "gp" if device == "cuda" else "network"}
    campaign = dal.Campaign(partly(designs(50), 20), **goal, strategy=name, settings=settings)
    rows = [*campaign.suggest(3)["row"], *campaign.suggest()["row"]]
    assert len(set(rows)) == len(rows) > 3 and min(rows) >= 20 and gpu.operations > 100


@pytest.mark.parametrize("kind", ["GaussianProcess", "NetworkSurrogate", "Blend", "classes"])
def test_every_surrogate_chooses_predicts_and_is_saved(gpu, device, kind, monkeypatch):
    monkeypatch.setattr("dal.surrogates.fitting.FEW_LABELS", 20 if kind == "Blend" else 200)
    table = partly(graded(50) if kind == "classes" else noisy(designs(50)), 25)
    settings = {"Blend": QUICK, "NetworkSurrogate": SMALL | {"surrogate": "network"}}
    settings = settings.get(kind, SMALL) | {"device": device}
    campaign = dal.Campaign(table, target="yield", settings=settings)
    assert kind in ("classes", type(campaign.surrogates["yield"]).__name__)
    assert len(campaign.suggest(3)) == 3 and campaign.score()["error"].item() > 0
    assert campaign.predict(table)["uncertainty"].min() > 0
    assert len(campaign.importance()) == 4
    campaign.fit().save("model")
    assert dal.load("model").predict(table).notna().all(axis=None)
    assert gpu.operations > 100 or (kind, device) == ("GaussianProcess", "mps")


@pytest.mark.parametrize(("device", "surrogate"), [("cuda", "gp"), ("mps", "network")])
def test_goals_limits_and_failures_in_a_search_space(gpu, device, surrogate):
    space = dal.SearchSpace({"x": {"min": 0, "max": 5}, "kind": ["a", "b"]})
    goals = {"minimize": "y", "match": {"z": 2}, "require": "w <= 4"}
    settings = SMALL | {"device": device, "surrogate": surrogate}
    campaign = dal.Campaign(space, **goals, settings=settings)
    runs = campaign.run(
        lambda row: (
            {"y": (row["x"] - 2) ** 2, "z": row["x"], "w": 5 - row["x"]}
            if row["x"] < 4.2
            else np.nan
        ),
        budget=11,
        batch=10,
    )
    assert set(runs["status"]) == {"done", "failed"} and len(runs.drop_duplicates()) == 11
    assert gpu.operations > 100


RECIPES = {  # by sampler: the scheme, the teacher and the way to shrink
    "normal": ("a", "forest", "grow_and_prune"),
    "mixture": ("b", "forest", "gradual"),
    "kde": ("best", "forest", "none"),
    "neighbours": ("student", "blend", "gradual"),
    "local": ("student", "blend", "none"),
}


@pytest.mark.parametrize("sampler", sorted(set(SAMPLERS) - {"ctgan"}))
def test_every_tutor_stage(gpu, device, sampler, monkeypatch):
    """Each recipe meets numbers on one device and classes on the other."""
    monkeypatch.setattr("dal.tutor.fitting.GRID", ([8],))
    monkeypatch.setattr("dal.surrogates.committee.blending.FOLDS", 2)
    classes = (list(RECIPES).index(sampler) + (device == "mps")) % 2
    frame = (graded if classes else designs)(40)
    labels = frame.pop("yield")
    scheme, teacher, shrink = RECIPES[sampler]
    settings = {
        "sampler": {"name": sampler, "rows": 100, "integrity": sampler == "kde"},
        "scheme": {"name": scheme},
        "teacher": {"name": teacher},
        "tutor": {"shrink": shrink},
        "growth": {"iterations": 3, "epochs": 1},
    }
    kind = dal.TutorClassifier if classes else dal.TutorRegressor
    model = kind(effort=0.001, device=device, settings=settings).fit(frame, labels)
    assert np.isfinite(model.score(frame, labels)) and gpu.operations > 100


def test_a_pickled_estimator_holds_nothing_of_the_gpu(gpu, device):
    places = set()

    class Pickler(pickle.Pickler):
        def persistent_id(self, value):
            if isinstance(value, torch.Tensor | torch.device):
                places.add(getattr(value, "device", value).type)

    small = {"model": {"hidden": [16]}}
    for model in (
        dal.GaussianProcessRegressor(device=device),
        dal.DropoutRegressor(steps=4, settings=small, device=device),
        dal.TutorRegressor(**LIGHT, device=device),
    ):
        expected = model.fit(POOL[:20], POOL[:20, 0]).predict(LABELLED, return_std=True)
        Pickler(file := io.BytesIO()).dump(model)
        found = pickle.loads(file.getvalue()).predict(LABELLED, return_std=True)
        np.testing.assert_allclose(found, expected, atol=1e-5)
    assert places == {"cpu"} and gpu.operations > 100


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda x: x + torch.ones(3), MIXED),
        (lambda x: x[1:].T @ torch.ones(2), MIXED),
        (lambda x: torch.cat([x, x.cpu()]), MIXED),
        (lambda x: torch.zeros(()).add_(x.sum()), MIXED),
        (lambda x: torch.ones(3)[x.argmax(1)], MIXED),
        (lambda x: x.__setitem__(x.argmax(1), torch.ones(3, 3)), MIXED),
        (lambda x: x.normal_(generator=torch.Generator()), GENERATOR),
        (lambda x: torch.rand(3, device=x.device, generator=torch.Generator()), GENERATOR),
        (lambda x: x.sum(0).numpy(), NUMPY),
        (np.asarray, NUMPY),
        (lambda x: x.double(), FLOAT64),
        (lambda x: torch.from_numpy(np.ones(3)).to(x.device), FLOAT64),
    ],
)
def test_a_broken_rule_is_flagged(fault, message):
    with simulated("mps"), pytest.raises(DeviceRuleError, match=message):
        fault(torch.eye(3, device="mps"))


def test_what_a_gpu_allows_is_not_flagged():
    with simulated("cuda"):
        host = torch.ones(2, 2)
        x = host.to("cuda")[torch.tensor([0, 1])].double() * torch.tensor(2.0)
        x[0] = host[0]
        assert (x.device.type, x.is_cuda, host.device.type) == ("cuda", True, "cpu")
        assert x.cpu().numpy().tolist() == [[1, 1], [2, 2]]


@pytest.mark.parametrize(
    ("name", "planted", "message"),
    [
        ("nets.sketch.gaussian_matrix", lambda _, *size: torch.randn(size[:2]), MIXED),
        (
            "nets.sketch.gaussian_matrix",
            lambda _, *size: torch.randn(size[:2], device=size[2], generator=torch.Generator()),
            GENERATOR,
        ),
        ("active.api._without_gaps", lambda *rows: [own.numpy() for own in rows], NUMPY),
        ("active.api._without_gaps", lambda *rows: [own.double() for own in rows], FLOAT64),
    ],
)
def test_a_fault_planted_in_the_product_is_found(monkeypatch, name, planted, message):
    monkeypatch.setattr(f"dal.{name}", planted)
    with simulated("mps"), pytest.raises(DeviceRuleError, match=message):
        dal.select(network(), POOL, LABELLED, 5, device="mps")


def test_a_gpu_that_torch_cannot_use_is_passed_over_or_named(monkeypatch, caplog):
    def too_old(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nCompile with more flags.")

    with simulated("cuda"), monkeypatch.context() as patch:
        patch.setattr(torch.cuda, "is_available", lambda: True)
        patch.setattr(LOG, "handlers", [caplog.handler])
        with monkeypatch.context() as old:
            old.setattr(torch, "ones", too_old)
            assert pick_device("auto").type == "cpu"
            with pytest.raises(
                dal.DalError, match=r"no kernel image is available\. Use device=cpu"
            ):
                dal.select(network(), POOL, LABELLED, 5, device="cuda")
        assert "is available. The CPU does the work." in caplog.text
        assert pick_device("auto").type == "cuda"  # a fault may pass, as a full memory does


@pytest.mark.parametrize(
    "where", ["mlp.MLP.predict", "mlp.MLP.tangents", "modules.Wrapped.__init__"]
)
def test_a_full_gpu_is_named(monkeypatch, where):
    def full(*_):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.setattr(f"dal.nets.{where}", full)
    with pytest.raises(dal.DalError, match=r"^The GPU ran out of memory\. Use device=cpu"):
        dal.select(network(general="Wrapped" in where), POOL, LABELLED, 5)


def test_a_module_gets_a_large_pool_in_parts():
    module, sizes = network(), []
    module.register_forward_hook(lambda _, __, out: sizes.append(len(out)))
    with simulated("cuda"):
        dal.select(module, np.tile(POOL, (150, 1)), LABELLED, 1, "lcmd", sketch=4, device="cuda")
    assert max(sizes) <= 16_384 < sum(sizes)


def test_auto_keeps_a_small_table_on_the_cpu(monkeypatch):
    with simulated("cuda") as gpu, monkeypatch.context() as patch:
        patch.setattr(torch.cuda, "is_available", lambda: True)
        campaign = dal.Campaign(partly(graded(50), 25), target="yield", settings=SMALL)
        campaign.suggest(3), campaign.fit()
        assert not gpu.operations
        assert device_for("auto", labels=5000).type == "cuda"
        assert device_for("auto", labels=50, rows=100_000).type == "cuda"
        assert device_for("cuda", labels=50).type == "cuda"

"""The peers' side of the benchmark. It runs in their own environment.

Usage: peers.py JOB IN.npz OUT.npz
"""

import io
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
from networks import paper_network, serve, stopwatch, timed

np.Inf = np.inf  # noqa: NPY201 (bmdal-reg predates NumPy 2)


def baal_mcdue(given):
    from baal.active.heuristics import Variance
    from baal.bayesian.dropout import patch_module
    from baal.modelwrapper import ModelWrapper, TrainingArgs

    pool, device = torch.from_numpy(given["pool"]), str(given["device"])
    rows = torch.utils.data.TensorDataset(pool, torch.zeros(len(pool)))
    network = patch_module(paper_network(pool.shape[1])).to(device)

    def select(replicate):
        options = {"batch_size": 1024, "workers": 0, "use_cuda": device != "cpu"}
        wrapper = ModelWrapper(network, TrainingArgs(replicate_in_memory=replicate, **options))
        return Variance()(wrapper.predict_on_dataset(rows, 25, verbose=False))[: given["count"]]

    ways = [partial(select, replicate) for replicate in (True, False)]
    return {"seconds": timed(*ways)[0]}


def _bmdal(pool, labelled, count, models, **method):
    from bmdal_reg.bmdal.algorithms import select_batch
    from bmdal_reg.bmdal.feature_data import TensorFeatureData

    data = {"train": TensorFeatureData(labelled), "pool": TensorFeatureData(pool)}
    return select_batch(count, models, data, None, **method)[0].cpu().numpy()


LCMD = {"base_kernel": "grad", "kernel_transforms": [("rp", [512])], "selection_method": "lcmd"}
MAXDIST = {"base_kernel": "linear", "kernel_transforms": [], "selection_method": "maxdist"}


def _time_bmdal(given, method):
    device = str(given["device"])
    pool, labelled = (torch.from_numpy(given[name]).to(device) for name in ("pool", "labelled"))
    models = [paper_network(pool.shape[1]).to(device).eval()]
    select = partial(_bmdal, pool, labelled, int(given["count"]), models, **method)
    seconds, picks = timed(select)
    return {"seconds": seconds, "picks": picks}


def bmdal_maxmin(given):
    return _time_bmdal(given, MAXDIST)


def bmdal_lcmd(given):
    return _time_bmdal(given, LCMD)


def coreset(given):
    from skactiveml.pool import CoreSet

    x = np.concatenate([given["pool"], given["labelled"]])
    y = np.r_[np.full(len(given["pool"]), np.nan), np.zeros(len(given["labelled"]))]
    count = int(given["count"])
    seconds, picks = timed(lambda: CoreSet(random_state=0).query(x, y, batch_size=count))
    return {"seconds": seconds, "picks": picks}


def baseline(given):
    """A published selector of scikit-activeml's, on given embeddings and probabilities."""
    from skactiveml import pool
    from skactiveml.classifier import ParzenWindowClassifier

    x, chances, count = given["x"], given["chances"], int(given["count"])
    y = np.where(np.arange(len(x)) < int(given["labelled"]), 0, np.nan)
    rows = {row.tobytes(): index for index, row in enumerate(x.astype(float))}

    class Known(ParzenWindowClassifier):
        def predict_proba(self, x):
            return chances.mean(1)[[rows[row.tobytes()] for row in x.astype(float)]]

    free, known = np.flatnonzero(np.isnan(y)), {"clf": Known(), "fit_clf": False}
    options = {"X": x, "y": y, "batch_size": count}

    def batchbald():
        values = pool.batch_bald(chances[free].transpose(1, 0, 2), count, 1024, 0)
        return free[np.nanargmax(values, 1)]

    select = {
        "entropy": lambda: pool.UncertaintySampling("entropy").query(**options, **known),
        "coreset": lambda: pool.CoreSet(random_state=0).query(**options),
        "typiclust": lambda: pool.TypiClust(random_state=0, k=20).query(**options),
        "badge": lambda: pool.Badge(random_state=0).query(**options, **known),
        "batchbald": batchbald,
    }[str(given["strategy"])]
    seconds, picks = timed(select)
    return {"seconds": seconds, "picks": picks}


def _as_plain_module(network):
    """bmdal-reg's network as torch's own layers, with its factors folded into the weights."""
    layers = []
    for layer in network.layers[::2]:
        linear = torch.nn.Linear(*layer.weight.shape)
        linear.weight.data = (layer.weight_factor * layer.weight.data).T.contiguous()
        linear.bias.data = layer.bias_factor * layer.bias.data
        layers += [linear, torch.nn.ReLU()]
    return torch.nn.Sequential(*layers[:-1])


def bmdal_rounds(given):
    """Its own network, training and input scaling, at its authors' settings for ReLU.

    The rows come from its LCMD, from our selector, or at random. Gives each one's predictions for
    the test rows, (rounds, rows).
    """
    from bmdal_reg.data import DictDataset
    from bmdal_reg.models import create_tabular_model
    from bmdal_reg.train import fit_model

    import dal

    x, test = (5 * torch.tanh(torch.from_numpy(given[name]) / 5) for name in ("x", "test"))
    labels, initial = given["labels"], np.arange(int(given["initial"]))
    batch, seed = int(given["batch"]), int(given["seed"])
    centre, scale = labels[initial].mean(), labels[initial].std()
    data = DictDataset({"X": x, "y": torch.tensor((labels - centre) / scale).float()[:, None]})

    def trained(rows):
        torch.manual_seed(seed)
        model = create_tabular_model(1, x.shape[1], weight_gain=0.2, bias_gain=0.2)
        fit_model(model, data, 1, torch.from_numpy(rows), None, lr=0.375)
        return model.get_single_model(0)

    def select(strategy, network, pool, labelled):
        if strategy == "lcmd":
            return _bmdal(pool, labelled, batch, [network], **LCMD)
        plain = _as_plain_module(network)
        torch.testing.assert_close(plain(labelled), network(labelled), atol=1e-3, rtol=1e-3)
        return dal.select(plain, pool, labelled, batch, strategy, seed, sketch=512)

    first, found = trained(initial), {}
    for strategy in ("best", "lcmd", "random"):
        network, labelled, found[strategy] = first, initial, []
        for _ in range(int(given["rounds"])):
            pool = np.setdiff1d(np.arange(len(x)), labelled)
            labelled = np.r_[labelled, pool[select(strategy, network, x[pool], x[labelled])]]
            network = trained(labelled)
            found[strategy].append(network(test).detach().numpy()[:, 0] * scale + centre)
    return found


def _tabular(given, make, size):
    import pandas as pd

    train, test = (pd.read_csv(io.StringIO(str(given[name]))) for name in ("train", "test"))
    texts = [name for name in train if train[name].dtype.kind not in "iuf"]
    gaps = dict.fromkeys(texts, "missing") | train.drop(columns=texts).median().to_dict()
    train, test = (part.fillna(gaps).astype(dict.fromkeys(texts, object)) for part in (train, test))
    model = make(str(given["task"]) == "classification", texts)
    fit_seconds, _ = stopwatch(lambda: model.fit(train, given["labels"]))
    seconds, predicted = timed(lambda: model.predict(test))
    found = {"fit_seconds": fit_seconds, "predict_seconds": min(seconds), "bytes": size(model)}
    return found | {"predicted": np.ravel(predicted).astype(given["labels"].dtype)}


def catboost(given):
    from catboost import CatBoostClassifier, CatBoostRegressor

    def make(classes, texts):
        kind = CatBoostClassifier if classes else CatBoostRegressor
        threads = torch.get_num_threads()
        return kind(cat_features=texts, verbose=0, allow_writing_files=False, thread_count=threads)

    def size(model):
        with tempfile.TemporaryDirectory() as folder:
            model.save_model(path := Path(folder) / "model.cbm")
            return path.stat().st_size

    return _tabular(given, make, size)


def realmlp(given):
    from pytabkit import RealMLP_TD_Classifier

    def make(classes, texts):
        return RealMLP_TD_Classifier(
            device="cpu", random_state=0, n_threads=torch.get_num_threads()
        )

    def size(model):
        return 4 * sum(part.numel() for part in model.alg_interface_.model.model.parameters())

    return _tabular(given, make, size)


if __name__ == "__main__":
    serve(globals())

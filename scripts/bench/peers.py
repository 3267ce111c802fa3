"""The peers' side of the benchmark. It runs in their own environment, and never imports dal.

Usage: peers.py JOB IN.npz OUT.npz
"""

import contextlib
import io
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from networks import paper_network, timed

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

    return {"seconds": min(timed(lambda r=r: select(r), 2)[0] for r in (True, False))}


def _bmdal(pool, labelled, count, models, **method):
    from bmdal_reg.bmdal.algorithms import select_batch
    from bmdal_reg.bmdal.feature_data import TensorFeatureData

    data = {"train": TensorFeatureData(labelled), "pool": TensorFeatureData(pool)}
    return select_batch(count, models, data, None, **method)[0].cpu().numpy()


LCMD = {"base_kernel": "grad", "kernel_transforms": [("rp", [512])], "selection_method": "lcmd"}
MAXDIST = {"base_kernel": "linear", "kernel_transforms": [], "selection_method": "maxdist"}


def _time_bmdal(given, method, times):
    device = str(given["device"])
    pool, labelled = (torch.from_numpy(given[name]).to(device) for name in ("pool", "labelled"))
    models = [paper_network(pool.shape[1]).to(device).eval()]
    count = int(given["count"])
    seconds, picks = timed(lambda: _bmdal(pool, labelled, count, models, **method), times)
    return {"seconds": seconds, "picks": picks}


def bmdal_maxmin(given):
    return _time_bmdal(given, MAXDIST, 2)


def bmdal_lcmd(given):
    return _time_bmdal(given, LCMD, 1)


def coreset(given):
    from skactiveml.pool import CoreSet

    x = np.concatenate([given["pool"], given["labelled"]])
    y = np.r_[np.full(len(given["pool"]), np.nan), np.zeros(len(given["labelled"]))]
    count = int(given["count"])
    seconds, picks = timed(lambda: CoreSet(random_state=0).query(x, y, batch_size=count), 1)
    return {"seconds": seconds, "picks": picks}


def bmdal_rounds(given):
    """Its own network, training and input scaling, at its authors' settings for ReLU."""
    from bmdal_reg.data import DictDataset
    from bmdal_reg.models import create_tabular_model
    from bmdal_reg.train import fit_model

    torch.manual_seed(0)
    x, test = (5 * torch.tanh(torch.from_numpy(given[name]) / 5) for name in ("x", "test"))
    labels, predictions = given["labels"], []
    labelled = np.arange(int(given["initial"]))
    centre, scale = labels[labelled].mean(), labels[labelled].std()
    data = DictDataset({"X": x, "y": torch.tensor((labels - centre) / scale).float()[:, None]})
    for turn in range(int(given["rounds"]) + 1):
        model = create_tabular_model(1, x.shape[1], weight_gain=0.2, bias_gain=0.2)
        fit_model(model, data, 1, torch.from_numpy(labelled), None, lr=0.375)
        single = model.get_single_model(0)
        predictions.append(single(test).detach().numpy()[:, 0] * scale + centre)
        if turn < given["rounds"]:
            pool = np.setdiff1d(np.arange(len(x)), labelled)
            picks = _bmdal(x[pool], x[labelled], int(given["batch"]), [single], **LCMD)
            labelled = np.r_[labelled, pool[picks]]
    return {"predictions": np.array(predictions)}


def _tabular(given, make, size):
    import pandas as pd

    train, test = (pd.read_csv(io.StringIO(str(given[name]))) for name in ("train", "test"))
    texts = [name for name in train if train[name].dtype.kind not in "iuf"]
    gaps = dict.fromkeys(texts, "missing") | train.drop(columns=texts).median().to_dict()
    train, test = (part.fillna(gaps).astype(dict.fromkeys(texts, object)) for part in (train, test))
    began = time.perf_counter()
    model = make(str(given["task"]) == "classification", texts).fit(train, given["labels"])
    fit_seconds = time.perf_counter() - began
    seconds, predicted = timed(lambda: model.predict(test), 2)
    found = {"fit_seconds": fit_seconds, "predict_seconds": seconds, "bytes": size(model)}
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
    job, source, result = sys.argv[1:]
    torch.set_flush_denormal(True)  # as the dal command does
    with contextlib.redirect_stdout(io.StringIO()):
        np.savez(result, **globals()[job](np.load(source)))

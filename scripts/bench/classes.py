"""Classes and text from few labels, through `Campaign`, beside plain classifiers with margins."""

import time

import numpy as np
import pandas as pd
from harness import answers, ask, judge, one_thread, show
from peer_jobs.margins import by_margins
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.linear_model import LogisticRegression

import dal
from dal.datasets.download import data_folder
from dal.datasets.loading import load_dataset
from dal.features.embeddings import DEFAULT_MODEL, embedder
from dal.seeds import derive
from dal.settings import DatasetSettings

TUNED = ("digits", "pendigits", "satimage", "dna", "sensorless", "adult", "covertype", "letter")
HELD_OUT = ("musk", "seizure", "breast_cancer")
PEERS = ("logistic 1", "logistic 100", "forest", "CatBoost")  # the number is its C
SIZES, SHOWN = list(range(30, 151, 20)), (30, 90, 150)
TEXT_SIZES = list(range(100, 501, 50))
SEEDS = 3  # at most, since CatBoost is slow


def _table(name):
    if load := {"digits": load_digits, "breast_cancer": load_breast_cancer}.get(name):
        x, y = load(return_X_y=True)
        return pd.DataFrame(x).add_prefix("x"), y
    data = load_dataset(DatasetSettings(name))
    return data.features, data.labels


def _split(rows, labels, seed, pool, test):
    order = np.random.default_rng(derive(seed, "classes")).permutation(len(rows))
    held, rest = np.split(order, [min(test, len(rows) // 4)])
    labels = np.char.add("class ", np.asarray(labels, str)).astype(object)
    pool = rest[:pool]
    return rows.iloc[pool].reset_index(drop=True), labels[pool], rows.iloc[held], labels[held]


def _campaign(rows, labels, test, truth, sizes, seed, **keywords):
    """A line for each number of labels. The first rows are the start."""
    start = pd.Series(labels[: sizes[0]])
    campaign = dal.Campaign(rows.assign(label=start), target="label", seed=seed, **keywords)
    for size, then in zip(sizes, [*sizes[1:], None], strict=True):
        began = time.process_time()
        batch = campaign.suggest(then - size if then else sizes[1] - sizes[0])
        line = {"labels": size, "seconds": time.process_time() - began}
        line["dal"] = np.mean(campaign.predict(test)["prediction"].to_numpy() == truth)
        yield line | {"told": 1 - campaign.score()["error"].item()}
        campaign.add(batch.assign(label=labels[batch["row"]]))


def _by_labels(lines, peers):
    """In points. `best peer` is the best of them on each table, as if that were known."""
    table = lines.groupby(["labels", "table"])[["dal", *peers]].mean()
    table["best peer"] = table[list(peers)].max(axis=1)
    gaps = (lines["told"] - lines["dal"]).groupby([lines["labels"], lines["table"]])
    table["told, less true"] = gaps.mean()
    table["its mean distance"] = gaps.agg(lambda own: own.abs().mean())
    found = 100 * table.groupby("labels").mean()
    return found.assign(seconds=lines.groupby("labels")["seconds"].mean()).reset_index()


def main(options):
    lines, tasks = [], {}
    for name in (*TUNED, *HELD_OUT):
        table = _table(name)
        for seed in range(min(options.seeds, SEEDS)):
            rows, labels, test, truth = split = _split(*table, seed, 3000, 1000)
            given = {"rows": rows.to_dict("list"), "labels": labels.tolist(), "sizes": SIZES}
            given |= {"test": test.to_dict("list"), "truth": truth.tolist(), "seed": seed}
            tasks |= {(name, seed, k): ask(options, "classes", model=k, **given) for k in PEERS}
            with one_thread():
                played = list(_campaign(*split, SIZES, seed))
            lines += [{"table": name, "seed": seed} | line for line in played]
    found, lines = answers(options, tasks), pd.DataFrame(lines)
    runs = lines[["table", "seed"]].drop_duplicates().to_numpy().tolist()
    for peer in PEERS:
        lines[peer] = np.concatenate([found[name, seed, peer] for name, seed in runs])
    shown = lines[lines["labels"].isin(SHOWN)]
    parts = {
        group: _by_labels(shown[shown["table"].isin(names)], PEERS)
        for group, names in {"tuned on": TUNED, "held out": HELD_OUT}.items()
    }
    show(options, "classes", pd.concat(parts, names=["tables"]).reset_index(0))
    errors = np.log(1 - lines.groupby("seed")[["dal", *PEERS]].mean())
    ratios = errors[list(PEERS)].min(axis=1) - errors["dal"]
    judge(
        options,
        "classes",
        ("classes need fewer labels", "the best peer's errors over ours", ratios, 1),
    )


def text(options):
    """Logistic regression gets the same embeddings, and counts with the best of three penalties."""
    frame, lines = pd.read_csv(data_folder() / "text/banking77.csv.gz"), []
    penalties = {f"logistic {c}": c for c in (10, 100, 1000)}
    for seed in range(min(options.seeds, SEEDS)):
        rows, labels, test, truth = split = _split(
            frame[["text"]], frame["label"], seed, 8000, 2000
        )
        x, x_test = (embedder(DEFAULT_MODEL)(own["text"].tolist()) for own in (rows, test))
        with one_thread():
            played = pd.DataFrame(_campaign(*split, TEXT_SIZES, seed, text="text"))
        for name, c in penalties.items():
            model = LogisticRegression(C=c, max_iter=300)
            played[name] = by_margins(model, x, labels, x_test, truth, TEXT_SIZES)
        lines.append(played.assign(table="banking77"))
    show(options, "text", _by_labels(pd.concat(lines, ignore_index=True), penalties))

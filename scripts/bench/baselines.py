"""The published selectors beside scikit-activeml's, on the same embeddings and probabilities."""

import numpy as np
import pandas as pd
import torch
from harness import peer, show
from networks import timed
from scipy import special

import dal
from dal.active import baselines

ROWS, LABELLED, CLUSTERS, WIDTH, CLASSES, PASSES = 10_000, 50, 150, 64, 10, 25


def _seeding_cost(errors, x, picks):
    """What BADGE's k-means++ lowers: the mean squared distance to the nearest pick's gradient."""
    gradients = (errors[:, :, None] * x[:, None]).flatten(1)
    return float(torch.cdist(gradients, gradients[picks]).min(1).values.square().mean())


def main(options):
    """The rows form as many clusters as there will be labels, so that TypiClust has one answer."""
    random = np.random.default_rng(0)
    x = random.normal(0, 1, (CLUSTERS, WIDTH))[np.arange(ROWS) % CLUSTERS]
    x = np.float32(x + random.normal(0, 0.1, x.shape))
    weights = random.normal(0, 0.2, (WIDTH, CLASSES)) + random.normal(
        0, 0.1, (PASSES, WIDTH, CLASSES)
    )
    chances = np.float32(special.softmax(np.einsum("rw,pwc->rpc", x, weights), 2))
    labelled, pool = torch.from_numpy(x).split([LABELLED, ROWS - LABELLED])
    passes, count = torch.from_numpy(chances[LABELLED:]), CLUSTERS - LABELLED
    mean = passes.mean(1)
    errors = mean - torch.eye(CLASSES)[mean.argmax(1)]
    logits, same = mean.log(), torch.nn.Linear(CLASSES, CLASSES)
    same.load_state_dict({"weight": torch.eye(CLASSES), "bias": torch.zeros(CLASSES)})
    ours = {
        "entropy": lambda: dal.select(same, logits, None, count, "entropy", task="classification"),
        "coreset": lambda: dal.select(None, pool, labelled, count, "maxmin"),
        "typiclust": lambda: baselines.typiclust(pool, labelled, count, 0).rows,
        "badge": lambda: baselines.badge(errors, pool, count, 0).rows,
        "batchbald": lambda: baselines.batch_bald(passes, 4, 0).rows,
    }
    lines = []
    for name, select in ours.items():
        seconds, picks = timed(select)
        given = {"x": x, "chances": chances, "count": len(picks), "labelled": LABELLED}
        theirs = peer(options, "baseline", strategy=name, **given)
        picks, others = np.asarray(picks), theirs["picks"] - LABELLED
        line = {"strategy": name, "picks": len(picks), "dal, s": min(seconds)}
        line |= {"times faster": min(theirs["seconds"]) / min(seconds)}
        line["same picks"] = np.isin(picks, others).mean()
        if name == "badge":
            costs = [_seeding_cost(errors, pool, own) for own in (picks, others)]
            line["k-means cost over theirs"] = costs[0] / costs[1]
        lines.append(line)
    show(options, "baselines", pd.DataFrame(lines))

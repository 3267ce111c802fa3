"""The paper's two looks at the samplers: t-SNE of real and synthetic rows, and AIC."""

from dataclasses import replace

import numpy as np

from dal.datasets.splits import split_for_tutor
from dal.experiments.study import Study, Tables, each_repeat
from dal.seeds import derive
from dal.tutor import densities, samplers
from dal.tutor.data import prepare

SHOWN = 500
RIDGE = 0.01


def _repeat(study: Study, repeat: int) -> Tables:
    from sklearn.manifold import TSNE

    table, settings = study.data, study.settings
    seed = derive(settings.seed, repeat, "tutor")
    rows, _ = split_for_tutor(len(table), settings.tutor, derive(settings.seed, repeat, "split"))
    given = table.features.iloc[rows], table.labels[rows], table.task
    data = prepare(*given, settings, seed, study.device)[1]
    train, shown = data.x[data.train], max(100, int(SHOWN * min(1, settings.tutor.effort)))
    sets = {"real": train[:shown]}
    for name in samplers.candidates(settings.sampler):
        sets[name] = samplers.draw(name, data, replace(settings.sampler, rows=shown))
    points = TSNE(max_iter=500, random_state=seed).fit_transform(
        np.concatenate(list(sets.values()))
    )
    names = [name for name, own in sets.items() for _ in own]
    fits = {
        count: densities.mixture_of(train, count, RIDGE, seed)
        for count in densities.COMPONENTS
        if 2 * count <= len(train)
    }
    return {
        "metrics": [
            {"components": count, "aic": fit.aic(train)}
            | {"log_likelihood": float(fit.log_density(data.x[data.validation]).mean())}
            for count, fit in fits.items()
        ],
        "tsne": [
            {"point": i, "sampler": name, "x": x, "y": y}
            for i, (name, (x, y)) in enumerate(zip(names, points.tolist(), strict=True))
        ],
    }


def repeats(study: Study) -> None:
    each_repeat(study, lambda repeat: _repeat(study, repeat), {})

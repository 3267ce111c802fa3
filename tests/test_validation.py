import numpy as np
import pytest
import torch
from dal.active.validation import cross_validate

from dal.features.targets import RegressionTarget
from dal.nets.ensemble import TrainingJob
from dal.settings import ModelSettings, TrainSettings


@pytest.mark.parametrize(("rows", "folds"), [(3, 3), (499, 10), (500, 5)])
def test_each_row_is_predicted_once_by_a_fold_that_never_saw_its_label(rows, folds):
    x = torch.randn(rows, 2, generator=torch.Generator().manual_seed(0))
    labels = x.sum(1).double().numpy()
    target = RegressionTarget.fit(labels)

    def validated(y):
        return cross_validate(
            TrainingJob(x, y, target, 0, 5), ModelSettings(hidden=[8]), TrainSettings()
        )

    found = validated(labels)
    assert len(found.held) == folds
    assert sorted(np.concatenate(found.held)) == list(range(rows))
    held, wrong = found.held[0], labels.copy()
    wrong[held] += 5
    moved = validated(wrong).predicted != found.predicted
    assert not moved[held].any()
    assert moved.any()
